"""Encoding detection and decoding."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes

from bayes_core.errors import InputError, Note, Remedy
from bayes_core.i18n import format_list, quote_text, tr

ENCODINGS = {
    "utf-8": "UTF-8",
    "cp932": tr("Japanese (Shift-JIS)"),
    "cp1252": tr("Western European"),
    "euc-jp": tr("Japanese (EUC-JP)"),
    "gb18030": tr("Chinese, simplified"),
    "big5hkscs": tr("Chinese, traditional"),
    "cp949": tr("Korean"),
    "cp1250": tr("Central European"),
    "mac-roman": tr("Western European (Mac)"),
    "cp1251": tr("Cyrillic"),
    "cp1253": tr("Greek"),
    "cp1254": tr("Turkish"),
    "cp1255": tr("Hebrew"),
    "cp1256": tr("Arabic"),
    "cp1257": tr("Baltic"),
    "cp874": tr("Thai"),
    "iso8859-2": tr("Central European (ISO)"),
    "koi8-r": tr("Cyrillic (KOI8)"),
    "cp850": tr("Western European (DOS)"),
    "utf-16": "UTF-16",
}
# Each further candidate, such as cp949 or cp1250, misdetects more Japanese and Western files than it fixes.
_CANDIDATES = ("utf_8", "utf_16", "utf_32", "cp1252", "cp932", "euc_jp", "iso2022_jp", "gb18030", "cp1251")
_MAX_ALTERNATIVES = 6


def is_utf8(content: bytes) -> bool:
    with suppress(pa.ArrowInvalid):
        return len(wrap_bytes(content).cast(pa.large_string())) == 1  # validates without the copy that decoding makes
    return False


def wrap_bytes(content: bytes | memoryview) -> pa.Array:
    """Return `content` as a one-element Arrow array, without copying."""
    offsets = pa.py_buffer(np.array([0, len(content)], dtype=np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])


def detect_encoding(content: bytes) -> str | None:
    """Return the Python codec name of `content`, or None if no candidate encoding matches."""
    # charset-normalizer detects UTF-8 with a single € or − as Shift-JIS. UTF-16 and ISO-2022 can be valid UTF-8.
    has_nul = b"\0" in content[:100_000]
    if is_utf8(content) and not has_nul and b"\x1b$" not in content[:100_000]:
        return "utf-8"
    candidates = [*_CANDIDATES] + ["utf_16_le", "utf_16_be"] * has_nul
    match = from_bytes(content, cp_isolation=candidates, threshold=1).best()
    return match.encoding.replace("_", "-") if match else None


def decode_text(content: bytes, name: str, encoding: str | None) -> tuple[str, list[Note]]:
    """Return the text, and a warning that names any lines which `encoding` cannot decode."""
    if encoding is None:
        message = tr(t"{name} is not recognised as text. Set the encoding, or save the file as UTF-8.")
        raise InputError(message, *_offer_encodings(find_non_ascii_sample(content), "ascii"))
    try:
        text = content.decode(encoding, "replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(tr(t"{name} cannot be read with the encoding “{encoding}”. Choose another.")) from error
    if "\ufffd" not in text:
        return text, []
    lines = format_list([f"{number:,}" for number, line in enumerate(text.split("\n"), 1) if "\ufffd" in line])
    label = ENCODINGS.get(encoding, encoding)
    message = tr(
        t"Line {lines} of {name} has damaged characters, which are not {label} text. They are read as “\ufffd”."
    )
    return text, [Note(message, is_warning=True)]


def find_non_ascii_sample(content: bytes) -> bytes:
    """Return the first non-ASCII line, starting at most 20 bytes before its first non-ASCII byte."""
    if not (match := re.search(rb"[\x80-\xff][^\r\n]*", content)):
        return b""
    return content[max(content.rfind(b"\n", 0, match.start()) + 1, match.start() - 20) : match.end()]


def describe_encoding(sample: bytes, name: str, encoding: str | None) -> Iterator[Note]:
    """Yield a note with `sample` decoded by a non-Unicode `encoding`, so that the user can verify it."""
    if sample and encoding and not encoding.lower().startswith("utf"):
        text, label = quote_text(sample.decode(encoding, "replace")), ENCODINGS.get(encoding, encoding)
        message = tr(t"{name} is read as {label} text: {text}. If that looks wrong, choose another encoding.")
        yield Note(message, *_offer_encodings(sample, encoding))


def _offer_encodings(sample: bytes, current: str) -> Iterator[Remedy]:
    by_text = {sample.decode(current, "replace"): current}
    for encoding in ENCODINGS:
        with suppress(UnicodeError):
            by_text.setdefault(sample.decode(encoding), encoding)
    for text, encoding in list(by_text.items())[1 : 1 + _MAX_ALTERNATIVES]:
        start = max(next((index for index, character in enumerate(text) if not character.isascii()), 0) - 2, 0)
        yield Remedy.from_read_options(f"{ENCODINGS[encoding]}: {quote_text(text[start:], 8)}", encoding=encoding)
