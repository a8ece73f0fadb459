"""The default outcome and features of a table, guessed from column names, positions and values."""

import re
from dataclasses import dataclass
from pathlib import PurePath

from bayes_core import limits
from bayes_core.data.column_kinds import ColumnProfile, normalize_name
from bayes_core.data.columns import describe_columns, format_log_name
from bayes_core.data.dataset import Source

_MIN_CONFIDENT_SCORE, _MIN_CONFIDENT_LEAD = 3.5, 1.5
_MAX_CODED_CLASSES = 10
_MIN_PRESENT_SHARE = 0.1  # of a default feature


def _compile_words(words: str, other: str = "$^") -> re.Pattern[str]:
    return re.compile(rf"(^|[^a-z])({words})($|[^a-z])|{other}")


_ROLE_NAME = _compile_words("label|target|outcome|response|dependent", "^(y|class)$|ラベル|クラス|判定|目的変数")
_EVENT_NAME = _compile_words(
    r"species|diagnosis|surviv\w*|churn\w*|default\w*|fraud\w*|attrition|exited|died|deaths?|dead|alive|spam"
    r"|convert\w*|conversion|purchased?|bought|clicked|admit\w*|approv\w*|accept\w*|den(y|ied)|cancel\w*|renew\w*"
    r"|subscribed|responded|readmi\w*|relapse\w*|recur\w*|disease|malignant|success\w*|fail\w*|pass(ed)?|won|win"
    r"|result|decision|choice|vote[d]?|event|bad|left|switch\w*|participat\w*|complet\w*|delinquen\w*|bankrupt\w*",
    "結果|解約|退会|合否|購入|生存|死亡",
)
_AMOUNT_NAME = _compile_words(
    r"price|sales|revenue|profit|wages?|salary|earnings|cost|charges|yield|score|rating|quality|value|mpg|demand|rent"
    r"|claims|visits|count|cases|accidents|incidents|orders|status|grade|risk",
    "価格|売上|件数",
)
_GROUP_NAME = _compile_words("class|category|group|type|cluster|variety|cultivar", "分類|種類|区分")
_COVARIATE_NAME = _compile_words(
    r"sex|gender|male|female|age|race|ethnic\w*|region|state|country|city|married|marital|educ\w*|occupation|religion"
    r"|treat\w*|trt|arm|site|cent(er|re)|year|month|day|season|time|weights?|exposure|population|split|fold",
    "性別|年齢|地域",
)
_COUNT_NAME = _compile_words(
    r"n|no|num|number|counts?|cases|claims|visits|accidents|incidents|orders|deaths|events|calls|trips",
    "件数|回数|人数",
)
_YES_OR_NO = re.compile(r"[01](\.0)?|y(es)?|no?|true|false|はい|いいえ|あり|なし")


@dataclass(frozen=True)
class OutcomeCandidate:
    """A column that could be the outcome.

    Attributes
    ----------
    name : str
    kinds : tuple of {"class", "number", "count"}
        The kinds of outcome that its values allow, the most natural first.
    score : float
        Higher is more probable.
    """

    name: str
    kinds: tuple[str, ...]
    score: float


@dataclass(frozen=True)
class OutcomeGuess:
    """The candidates for one kind of outcome, best first, and the best column of any kind."""

    candidates: list[OutcomeCandidate]
    overall: OutcomeCandidate | None

    @property
    def name(self) -> str:
        return self.candidates[0].name if self.candidates else ""

    @property
    def is_confident(self) -> bool:
        first, second, *_ = [*(candidate.score for candidate in self.candidates), 0.0, 0.0]
        is_clear = first >= _MIN_CONFIDENT_SCORE and first - second >= _MIN_CONFIDENT_LEAD
        return bool(self.overall and self.overall.name == self.name) and (is_clear or len(self.candidates) == 1)


def guess_outcome(source: Source, kind: str, excluded: tuple[str, ...] = ()) -> OutcomeGuess:
    """Rank the columns of `source`, except `excluded`, as an outcome of `kind`: "class", "number" or "count"."""
    columns = [column for column in describe_columns(source).values() if column.name not in excluded]
    usable = [(column, kinds) for column in columns if (kinds := list_outcome_kinds(source, column.name))]
    binary_count = sum(_is_binary(column) for column, _ in usable)
    class_count = sum(kinds[0] == "class" for _, kinds in usable)
    candidates = []
    for position, (column, kinds) in enumerate(usable):
        score = _score_name(source, column, kinds) - 3 * (column.distinct_count > 1) * column.missing / len(
            source.frame
        )
        # Spreadsheets put the outcome last, and statistics packages first.
        score += 2.0 if position == len(usable) - 1 else 1.75 if position == 0 else 0.0
        if _is_binary(column):
            score += 0.5 + 1 / binary_count + 0.5 * _has_yes_or_no_values(source, column)
        if kinds[0] == "class":
            score += 1 / class_count - 1.5 * (column.distinct_count > _MAX_CODED_CLASSES)
        candidates.append(OutcomeCandidate(column.name, kinds, score))
    candidates = sorted(candidates, key=lambda candidate: candidate.score)[::-1]  # the last column wins ties
    suitable = [candidate for candidate in candidates if kind in candidate.kinds]
    suitable.sort(key=lambda each: 2.5 * ((each.kinds[0] == "class") != (kind == "class")) - each.score)
    return OutcomeGuess(suitable, next(iter(candidates), None))


def list_outcome_kinds(source: Source, name: str) -> tuple[str, ...]:
    """Return the kinds of outcome that the column `name` can be, the most natural first."""
    column, row_count = describe_columns(source)[name], len(source.frame)
    if column.kind not in ("category", "count", "number") or not (column.distinct_count > 1 or _is_binary(column)):
        return ()
    has_few_values = column.distinct_count <= min(limits.CLASSES.maximum, max(row_count / 2, 5))
    if column.kind == "category" or column.distinct_count <= 2:
        return ("class",) if has_few_values else ()
    normalized = normalize_name(name)
    is_coded = column.distinct_count <= min(_MAX_CODED_CLASSES, row_count / 4)
    if column.kind == "number":
        return ("class", "number") if is_coded and column.distinct_count == 3 else ("number",)
    is_tally = bool(_COUNT_NAME.search(normalized))
    kinds = ("count", "number") if is_tally or not column.is_positive else ("number", "count")
    is_named = any(pattern.search(normalized) for pattern in (_ROLE_NAME, _EVENT_NAME, _GROUP_NAME))
    if is_coded and not is_tally and (is_named or column.distinct_count <= 5):
        return ("class", *kinds)
    return (*kinds, "class") if has_few_values else kinds


def suggest_predictors(source: Source, outcome: str) -> tuple[str, ...]:
    """Return default feature columns for predicting `outcome`, given that missing values are imputed."""
    row_count = len(source.frame)
    max_categories = min(limits.CLASSES.maximum, max(row_count // 3, 2))
    return tuple(
        column.name
        for column in describe_columns(source).values()
        if column.kind in ("number", "count", "category")
        and outcome not in (column.name, format_log_name(column.name))
        and format_log_name(outcome) != column.name
        and format_log_name(column.name) not in source.frame
        and (column.kind != "category" or column.distinct_count <= max_categories)
        and (
            _is_binary(column) if column.distinct_count == 1 else column.missing <= (1 - _MIN_PRESENT_SHARE) * row_count
        )
    )


def _is_binary(column: ColumnProfile) -> bool:
    """Return whether `column` has two values, or one value and blanks."""
    return column.distinct_count == 2 or (column.distinct_count == 1 and column.missing > 0)


def _has_yes_or_no_values(source: Source, column: ColumnProfile) -> bool:
    return all(_YES_OR_NO.fullmatch(str(value).casefold()) for value in source.frame[column.name].dropna().head(5))


def _score_name(source: Source, column: ColumnProfile, kinds: tuple[str, ...]) -> float:
    name, file_name = normalize_name(column.name), normalize_name(PurePath(source.name).stem)
    if name == "y" and "x" in map(normalize_name, source.frame) and kinds[0] != "class":  # may be a coordinate
        return 1.5
    if _ROLE_NAME.search(name):
        return 5.0
    if (stem := re.fullmatch(r"(\D+)\d+", column.name)) and f"{stem[1]}2" in source.frame:  # one of a numbered series
        return -2.0
    score = 2.0 * (len(name) > 2 and len(file_name) > 3 and (name in file_name or file_name in name))
    if _EVENT_NAME.search(name):
        return score + (3.5 if kinds[0] == "class" else 1.5) - 0.5 * (len(re.findall("[a-z]+", name)) > 2)
    if _COVARIATE_NAME.search(name):
        return score - 2.5
    return score + (2.0 if _AMOUNT_NAME.search(name) else 1.0 if _GROUP_NAME.search(name) else 0.0)
