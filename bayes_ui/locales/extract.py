"""Write the gettext template of all user-facing text: `python -m bayes_ui.locales.extract > messages.pot`.

Babel's own extractor cannot derive message IDs from t-strings.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path
from string.templatelib import Interpolation, Template

from babel.messages import Catalog
from babel.messages.pofile import write_po

from bayes_core.i18n import Fields, to_message_id

ROOT = Path(__file__).parents[2]


def extract_messages(source: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Yield the line number and the (singular,) or (singular, plural) message IDs of each translated literal."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Name("tr"), [ast.Constant() | ast.TemplateStr(), *_] as arguments):
                fields: Fields = {}
                yield node.lineno, tuple(to_message_id(_to_template(form), fields) for form in arguments[:2])
            case ast.Call(ast.Name("format_count"), [_, ast.Constant(str(noun))]):
                yield node.lineno, (f"{{0}} {noun}", f"{{0}} {noun}s")
            case ast.Call(ast.Name("Quantity"), [_, ast.Constant(str(pattern)), *_]):
                yield node.lineno, (pattern,)
            case ast.Assign([ast.Name("QUANTITY_PATTERNS")], ast.Dict(values=patterns)):
                yield from ((pattern.lineno, (ast.literal_eval(pattern),)) for pattern in patterns)


def _to_template(node: ast.expr) -> str | Template:
    if not isinstance(node, ast.TemplateStr):
        return str(ast.literal_eval(node))
    return Template(
        *(
            Interpolation(None, ast.unparse(part)) if isinstance(part, ast.Interpolation) else ast.literal_eval(part)
            for part in node.values
        )
    )


def build_catalog() -> Catalog:
    catalog = Catalog(project="Bayescope")
    paths = [path for package in ("bayes_core", "bayes_ui", "pages") for path in (ROOT / package).rglob("*.py")]
    for path in sorted([ROOT / "app.py", *paths]):
        for line, forms in extract_messages(path.read_text(encoding="utf-8")):
            catalog.add(forms if len(forms) > 1 else forms[0], locations=[(path.relative_to(ROOT).as_posix(), line)])
    return catalog


if __name__ == "__main__":
    write_po(sys.stdout.buffer, build_catalog())
