"""Sources from text files and from pasted text."""

from collections.abc import Mapping

import pandas as pd

from bayes_core import limits
from bayes_core.data.dataset import Source
from bayes_core.data.decoding import decode_text, describe_encoding, detect_encoding, find_non_ascii_sample
from bayes_core.data.text.splitting import split_documents
from bayes_core.errors import InputError, Note
from bayes_core.i18n import format_count, tr
from bayes_core.runtime.progress import Progress, silent

_MIN_FILES = 20  # fewer documents than this are too few for topic inference
_MAX_NOTES = 5


def read_texts(
    files: Mapping[str, bytes],
    split: bool | str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Source:
    """Read plain text files as documents.

    Parameters
    ----------
    files : mapping of str to bytes
        The content of each file, by name.
    split : bool or {"paragraph", "line"}, optional
        False makes each file a document. "paragraph" splits the files at blank lines, "line" at line breaks, and True
        at whichever fits each file. By default, True for fewer than 20 files.
    encoding : str, optional
        The encoding of the files that are not Unicode. By default it is detected.
    progress : callable, optional
        Called with the completed fraction and a message.

    Returns
    -------
    Source
        The columns are "file", "text" and, if any file was split, "paragraph".
    """
    limits.FILE_MEGABYTES.check(sum(map(len, files.values())) / 1e6, tr("The text"))
    split = len(files) < _MIN_FILES if split is None else split
    unit, rows = split if isinstance(split, str) else "", []
    notes: list[Note] = []
    for index, (name, content) in enumerate(files.items()):
        progress(index / len(files), tr("Reading the files"))
        detected = detect_encoding(content)
        is_unicode = detected is not None and detected.startswith("utf")
        file_encoding = detected if is_unicode else encoding or detected
        text, file_notes = decode_text(content, name, file_encoding)
        text = _normalize_newlines(text)
        notes += [*file_notes, *describe_encoding(find_non_ascii_sample(content), name, file_encoding)]
        if "\0" in text:
            raise InputError(tr(t"{name} is not plain text. Save it as a .txt file in UTF-8."))
        parts = split_documents(text, unit, may_be_wrapped=len(files) > 1) if split else [text]
        rows += [(name, number, part) for number, part in enumerate(parts or [""], 1)]
    if not any(text for _, _, text in rows):
        raise InputError(tr("The files hold no text. Choose others."))
    limits.ROWS.check(len(rows), tr("The text"))
    frame = pd.DataFrame(rows, columns=["file", "paragraph", "text"])
    name = next(iter(files)) if len(files) == 1 else format_count(len(files), "text file")
    note = tr(t"Each of the {len(rows):,} paragraphs is one document.")
    if unit == "line":
        note = tr(t"Each of the {len(rows):,} lines is one document.")
    if len(rows) == len(files):
        frame, note = frame.drop(columns="paragraph"), tr("Each file is one document.")
    notes.sort(key=lambda note: not note.is_warning)
    return Source(name, frame, notes=(note, *notes[:_MAX_NOTES]), read_options={"split": split})


def pasted_text(text: str, unit: str = "") -> Source:
    """Read each paragraph or line of `text` as a document.

    Parameters
    ----------
    text : str
    unit : {"", "paragraph", "line"}
        Split at blank lines, or at line breaks. By default, at whichever fits the text.

    Returns
    -------
    Source
        The documents are in the column "text".
    """
    parts = split_documents(_normalize_newlines(text.encode(errors="replace").decode()), unit)
    if not parts:
        raise InputError(tr("Paste your documents into the box, one to a line or with blank lines between them."))
    note = tr(t"Read as {format_count(len(parts), 'document')}.")
    return Source(tr("Pasted text"), pd.DataFrame({"text": parts}), notes=(note,))


def get_file_label(source: Source, row_index: int) -> str:
    """Return the file name and any paragraph number of a row from `read_texts`, or "" for any other source."""
    if list(source.frame) not in (["file", "text"], ["file", "paragraph", "text"]):
        return ""
    row = source.frame.iloc[row_index]
    return tr(t"{row['file']}, paragraph {row['paragraph']}") if "paragraph" in row else str(row["file"])


def _normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
