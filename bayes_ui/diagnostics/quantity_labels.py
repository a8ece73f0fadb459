"""Labels of quantities, with the user's names for clusters and topics."""

from collections.abc import Collection, Generator

from bayes_core.base.quantity import Quantity
from bayes_ui.app.page import build_name_control
from bayes_ui.forms.controls import Choice, Settings


def format_quantity(key: str, settings: Settings) -> str:
    """Return the label of a `Quantity`, with its component's name from `settings`. A plain string is its own label."""
    if not isinstance(key, Quantity):
        return key
    name = "" if key.component is None else settings.get(build_name_control("", key.component).key, "")
    return key.format_label(name.strip())


def select_quantity(
    control_key: str, label: str, hint: str, keys: Collection[str], default: str, settings: Settings
) -> Generator[Choice, None, str]:
    """Yield a control if there are several `keys`, then return the selected element of `keys`."""
    if len(keys) > 1:
        options = {key: format_quantity(key, settings) for key in keys}
        yield Choice(control_key, label, default, hint, options=options, private=True)
    # A restored setting is a plain string, so return the equal `Quantity` instead.
    return next((key for key in keys if key == settings.get(control_key)), default)
