"""Patterns of numbers, dates and missing values, valid in both Python's `re` and Arrow's RE2."""

import re

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV", "#WERT!", "#SPILL!")
# In a text column, "None" or "-" can be a value, so only these markers are missing values.
TEXT_MISSING_MARKERS = frozenset(
    ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "?", *_SPREADSHEET_ERRORS)
)
# The next two sets are lowercase, for case-insensitive matching.
ZERO_OR_MISSING = frozenset(("-", "--", "---", "–", "—", "―", "‐", "−", "－", "ー", "none", "nil", "なし"))
NUMERIC_MISSING_MARKERS = ZERO_OR_MISSING | {
    *(marker.lower() for marker in TEXT_MISSING_MARKERS),
    *("n.a.", "n.a", "n.d.", "n/d", "nd", "k.a.", "-nan", "missing", "unknown", "(null)", "(blank)", "no data"),
    *("not available", "(na)", "[x]", "×", "*", "**", "***", ":", "/", "//", "///", ".", "..", "...", "…", "・・・"),
    *("ｎａ", "ｎ／ａ", "欠損", "欠損値", "欠測", "不明", "不詳", "無回答", "未回答", "未記入", "該当なし"),
}

# Not NFKC, which would convert 12² to 122.
CHARACTER_REPLACEMENTS = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("−–‐\u3000\u00a0\u202f\u2009’￥￡μ", "---    '¥£µ"),
}

CURRENCY = r"[A-Z]{0,2}\$|[€£¥₩₹₽₺₫฿\\]|USD|EUR|GBP|JPY|CHF|CNY|kr\.?|zł|Kč|[千万億]?円|元|원"  # Shift-JIS reads ¥ as \
_MEASUREMENT_UNIT = (
    r"(?:[kmµnu]|mc)?g(?:/[dm]?[lL])?|[kcm]?m[²³]?|km/h|mph|[mdcµ][lL]|lbs?|oz|ft|mi|k?cal|k?Wh?|mmHg|h?Pa|[kMGT]B"
    r"|ms|sec|min|hrs?|hours?|days?|yrs?|years?|°[CF]?|℃|[人名個件回歳才点台枚本分秒]|時間| [lLhst]"
)
_SIGN = r"[-+△▲]?"
_DIGITS = r"(?:[0-9][0-9., ']*[0-9]|[0-9]\.?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
NUMBER = (
    rf"^(?P<before>(?:{CURRENCY})?) ?(?P<open>\(?)(?P<sign>{_SIGN}) ?(?P<inside>(?:{CURRENCY})?) ?"
    rf"(?P<digits>{_DIGITS})(?P<minus>-?) ?(?P<after>(?:%|{CURRENCY}|{_MEASUREMENT_UNIT})?)(?P<close>\)?)$"
)
UNIT = re.compile(rf"[(\[（][^\d].*[)\]）]|(?:%|{CURRENCY}|{_MEASUREMENT_UNIT}|[lLhs])(?:/\w+)?")
NOTE_PREFIX = re.compile(
    r"(?i)\s*(?:(?:foot)?notes?|(?:data )?sources?|quelle|fuente|fonte|n\.b\.|remarks?|exported|generated)"
    r"\s*\d*\s*[:：]|\s*[(（]?(?:注|出典|出所|資料|備考)\s*\d*\s*[:：)）.．]|\s*(?:[※†‡©]|\*+\s*\w|# |```)"
)

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d{{4}}[-/]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{{4}})|\d{{4}}[- ]?q[1-4]"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}}|(?:令和|平成|昭和)?\d{{1,4}}年(?:度|\d\d?月(?:\d\d?日)?)?"
)
DATE = rf"(?i)^(?:(?:{_DAY})(?:[ t]{_TIME} ?(?:z|utc|[-+]\d\d:?\d\d)?)?|{_TIME})$"

VALUE_KINDS = ("number", "date", "flag")
_NUMBER_REGEX, _DATE_REGEX, _PLAIN_NUMBER_REGEX = (
    re.compile(NUMBER),
    re.compile(DATE),
    re.compile(r"-?[0-9]+(?:\.[0-9]+)?"),
)
_MAX_VALUE_LENGTH = 40


def classify_cell(cell: str) -> str:
    """Return the kind of a stripped cell: "empty", "missing", "word" or one of `VALUE_KINDS`."""
    if not cell or len(cell) > _MAX_VALUE_LENGTH:
        return "word" if cell else "empty"
    if _PLAIN_NUMBER_REGEX.fullmatch(cell):
        return "number"
    if cell.lower() in NUMERIC_MISSING_MARKERS:
        return "missing"
    normalized = cell if cell.isascii() else cell.translate(CHARACTER_REPLACEMENTS)
    if _DATE_REGEX.match(normalized):
        return "date"
    if _NUMBER_REGEX.match(normalized) or normalized.lower().lstrip("+-") in ("inf", "infinity"):
        return "number"
    return "flag" if normalized.lower() in ("true", "false") else "word"


def get_text_features(cell: str) -> tuple[bool, ...]:
    """Return boolean features that the cells of one text column tend to share."""
    return any(map(str.isdigit, cell)), " " in cell, cell[0].islower(), cell.endswith((".", "。")), cell.isascii()
