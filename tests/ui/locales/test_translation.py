import ast
import io
from gettext import GNUTranslations

import numpy as np
import pytest
from babel.messages import Catalog
from babel.messages.mofile import write_mo

from bayes_core import InputError, limits
from bayes_core.base.quantity import Quantity
from bayes_core.i18n import TRANSLATIONS, format_count, format_list, format_rows, tr
from bayes_core.runtime.jobs import Job
from bayes_ui.locales.extract import ROOT, build_catalog, extract_messages

SOURCE_PATHS = [path for package in ("bayes_core", "bayes_ui", "pages") for path in (ROOT / package).rglob("*.py")]


def compile_catalog(locale, translations):
    catalog, stream = Catalog(locale), io.BytesIO()
    for message_id, translation in translations.items():
        catalog.add(message_id, translation)
    write_mo(stream, catalog)
    stream.seek(0)
    return TRANSLATIONS.set(GNUTranslations(stream))


def test_english_output_equals_the_f_string():
    name, count = "{0} %s", 1200
    assert tr(t"{name!r} has {count:,} {{rows}} of {name}") == f"{name!r} has {count:,} {{rows}} of {name}"
    assert tr("{literal}") == "{literal}"
    assert [tr(t"One row", t"{n:,} rows", n) for n in (0, 1, np.int64(2000))] == ["0 rows", "One row", "2,000 rows"]


def test_a_translation_can_reorder_values_and_never_translates_them():
    column, count = "Results", 3
    with compile_catalog("ja", {"{0} is missing in {1} rows": "{1} 行で {0} が欠測", "Results": "結果"}):
        assert tr(t"{column} is missing in {count} rows") == "3 行で Results が欠測"
        assert (tr("Results"), tr("Untranslated"), tr("")) == ("結果", "Untranslated", "")
    assert tr("Results") == "Results"


def test_the_catalog_selects_the_plural_form():
    with compile_catalog("pl", {("{0} row", "{0} rows"): ("{0} wiersz", "{0} wiersze", "{0} wierszy")}):
        assert [format_count(n, "row") for n in (1, 22, 25)] == ["1 wiersz", "22 wiersze", "25 wierszy"]


def test_a_background_job_uses_the_catalog_of_its_caller():
    with compile_catalog("ja", {"Results": "結果"}):
        job = Job(lambda progress: tr("Results"))
    assert (job.result(), Job(lambda progress: tr("Results")).result()) == ("結果", "Results")


def test_extraction_numbers_the_placeholders_across_plural_forms():
    source = 'tr(t"{a} has one {{x}}", t"{n:,} in {a}, {n}", n); tr(label); format_count(n, "row"); tr("Plain")'
    expected = [("{0} has one {{x}}", "{1} in {0}, {2}"), ("{0} row", "{0} rows"), ("Plain",)]
    assert [forms for _, forms in extract_messages(source)] == expected


def test_extracted_ids_are_those_looked_up_at_run_time():
    marked = {
        message.id: tuple(f"<{form}>" for form in message.id) if message.pluralizable else f"<{message.id}>"
        for message in build_catalog()
        if message.id
    }
    with compile_catalog("en", marked):
        assert format_list(["a", "b"]) == "<a and b>"
        assert format_rows(np.array([4, 5])) == "<rows <4 to 5>>"
        assert Quantity("weights", "Cluster {component}: weight", 1).format_label("Tax") == "<Cluster 2 (Tax): weight>"
        with pytest.raises(InputError, match=r"^<.*>$"):
            limits.ROWS.check(10**9, "x")


def test_no_error_or_note_bypasses_translation():
    violations = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCE_PATHS
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and node.args
        and (name := ast.unparse(node.func)) in {"InputError", "Note", "Remedy", "Remedy.from_read_options", "tr"}
        and any(character.isalpha() for character in get_literal_text(node.args[0], is_translated=name == "tr"))
        and path.name != "i18n.py"
    ]
    assert violations == []


def get_literal_text(node, is_translated):
    """Return the literal text of `node` that no catalog can replace. An f-string is formatted before the lookup."""
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value for part in node.values if isinstance(part, ast.Constant))
    return node.value if isinstance(node, ast.Constant) and not is_translated else ""
