"""Declarative controls. One declaration drives the widget, the URL parameter and the validation of external values."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import orjson

from bayes_core.i18n import tr

type Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Control:
    """The declaration of one setting.

    Attributes
    ----------
    key : str
        The URL parameter, unique on its page.
    label : str
        Plain text.
    default : object or callable
        A value, or a function of the settings resolved before this one.
    help : str
        One line of plain text.
    advanced : bool
        Whether the widget is placed in an expander.
    private : bool
        Whether the value can contain the user's data, and so is never written to the URL.
    omit_default : bool
        Whether the URL omits a value that equals `default`.
    has_widget : bool
        False for a value that only buttons and the page set. It is kept in links and saved analyses, but not listed.
    visible_if : callable or None
        A predicate on the earlier settings. A hidden control has its default value.
    """

    key: str
    label: str
    default: Any
    help: str = ""
    _: KW_ONLY
    advanced: bool = False
    private: bool = False
    omit_default: bool = False
    has_widget: bool = True
    visible_if: Callable[[Settings], bool] | None = None

    def validate(self, value: Any) -> Any:
        """Return `value` in canonical form. Raise ValueError if the widget could not have produced it."""
        raise NotImplementedError

    def to_text(self, value: Any) -> str:
        """Serialize `value` for the URL."""
        return str(value)

    def from_text(self, text: str) -> Any:
        """Parse and validate the URL parameter value `text`."""
        return self.validate(text)

    def format_value(self, value: Any) -> str:
        """Return `value` as display text."""
        return self.to_text(value)


@dataclass(frozen=True, kw_only=True)
class Number(Control):
    """A number. A `default` of None means "automatic", and requires `number_input`.

    Attributes
    ----------
    low, high : int or float
        Inclusive bounds. The value is an integer if `low` is.
    step : int or float
    number_input : bool
        Whether the widget is an input field instead of a slider.
    """

    low: float
    high: float
    step: float = 1
    number_input: bool = False

    def validate(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if not isinstance(value, int | float) or not self.low <= value <= self.high:
            raise ValueError(tr(t"it must be from {self.low:g} to {self.high:g}"))
        if isinstance(self.low, int) and value != int(value):
            raise ValueError(tr("it must be a whole number"))
        return type(self.low)(value)

    def to_text(self, value: Any) -> str:
        return "auto" if value is None else str(value)

    def from_text(self, text: str) -> Any:
        try:
            value = None if text == "auto" else float(text)
        except ValueError:
            value = math.nan
        return self.validate(value)


@dataclass(frozen=True, kw_only=True)
class Choice(Control):
    """A single selection.

    Attributes
    ----------
    options : mapping
        Plain-text labels, by value.
    slider : bool
        Whether the widget is a slider, for ordered values such as powers of ten.
    hide_label : bool
        Whether the widget is a row of buttons without a visible label.
    """

    options: Mapping[Any, str]
    slider: bool = False
    hide_label: bool = False

    def validate(self, value: Any) -> Any:
        return self._find_option(lambda option: option == value)

    def from_text(self, text: str) -> Any:
        return self._find_option(lambda option: str(option) == text)

    def format_value(self, value: Any) -> str:
        return get_option_label(self.options, value)

    def _find_option(self, predicate: Callable[[Any], bool]) -> Any:
        for option in filter(predicate, self.options):
            return option
        raise ValueError(tr("it is not one of the choices"))


@dataclass(frozen=True, kw_only=True)
class Choices(Control):
    """A multiple selection, whose value is a tuple.

    Attributes
    ----------
    options : mapping of str to str
        Plain-text labels, by value.
    checkboxes : bool
        Whether the widget is one checkbox per option instead of a multiselect.
    """

    options: Mapping[str, str]
    checkboxes: bool = False

    def validate(self, value: Any) -> Any:
        if not isinstance(value, list | tuple) or not all(isinstance(v, str) and v in self.options for v in value):
            raise ValueError(tr("it names something that is not on offer"))
        return tuple(dict.fromkeys(value))

    def to_text(self, value: Any) -> str:
        return orjson.dumps(value).decode() if any("," in item or "[" in item for item in value) else ",".join(value)

    def from_text(self, text: str) -> Any:
        return self.validate(orjson.loads(text) if text.startswith("[") else [item for item in text.split(",") if item])

    def format_value(self, value: Any) -> str:
        return ", ".join(get_option_label(self.options, item) for item in value)


@dataclass(frozen=True)
class Flag(Control):
    """A Boolean, which is "on" or "off" in the URL."""

    def validate(self, value: Any) -> Any:
        if not isinstance(value, bool):
            raise ValueError(tr("it must be on or off"))
        return value

    def to_text(self, value: Any) -> str:
        return "on" if value else "off"

    def from_text(self, text: str) -> Any:
        return self.validate({"on": True, "off": False}.get(text))


@dataclass(frozen=True, kw_only=True)
class Text(Control):
    """A string.

    Attributes
    ----------
    lines : int
        The widget's height in lines.
    max_length : int
        In characters.
    """

    lines: int = 1
    max_length: int = 20_000

    def validate(self, value: Any) -> Any:
        if not isinstance(value, str) or len(value) > self.max_length:
            raise ValueError(tr(t"it must be text of at most {self.max_length:,} characters"))
        return value


def to_options(values: Iterable[Any]) -> dict[Any, str]:
    """Return options in which each of `values` is its own label."""
    return {value: f"{value:g}" if isinstance(value, float) else str(value) for value in values}


def get_option_label(options: Mapping[Any, str], value: Any) -> str:
    """Return the translated label of `value`. A value that is its own label, such as a column name, is data."""
    label = str(options.get(value, value))
    return label if label == str(value) else tr(label)
