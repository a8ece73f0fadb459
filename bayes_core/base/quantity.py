"""Structured keys for the scalar quantities of a posterior."""

from typing import Any, Self

from bayes_core.i18n import tr


class Quantity(str):
    """The key of one scalar quantity. It equals its English label, so results can also be indexed by that label.

    Parameters
    ----------
    parameter : str
        The parameter or statistic, such as "weights".
    pattern : str
        The label's format string. `{component}` is the component's number from 1; `{0}`, `{1}` are `columns`.
    component : int or None
        The index of the cluster or topic, from 0.
    columns : tuple of str
        The columns or classes that the quantity refers to.
    """

    parameter: str
    pattern: str
    component: int | None
    columns: tuple[str, ...]

    def __new__(cls, parameter: str, pattern: str, component: int | None = None, columns: tuple[str, ...] = ()) -> Self:
        key = super().__new__(cls, pattern.format(*columns, component=(component or 0) + 1))
        key.parameter, key.pattern, key.component, key.columns = parameter, pattern, component, columns
        return key

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parameter, self.pattern, self.component, self.columns

    def format_label(self, component_name: str = "") -> str:
        """Return the translated label, with `component_name` after the component's number."""
        number = (self.component or 0) + 1
        return tr(self.pattern).format(
            *self.columns, component=f"{number} ({component_name})" if component_name else number
        )
