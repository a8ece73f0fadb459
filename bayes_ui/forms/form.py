"""The resolution of a page's settings from user input, data-dependent defaults and external values."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from bayes_core.i18n import tr
from bayes_ui.forms.controls import Control, Settings

type StorageKey = tuple[Hashable, str]  # a data ID or None, and a control's key

_MAX_URL_VALUE_LENGTH = 4_000


@dataclass(frozen=True)
class _QueryValue:
    text: str


@dataclass
class FormState:
    """The state of a page's controls between reruns.

    Attributes
    ----------
    user_values : dict
        The values that the user set, by storage key.
    pending : dict
        Values from links, lessons, buttons and saved files, by control key, until their controls validate them.
    data_id : hashable
        Identifies the selected data.
    data_defaults : mapping
        The control defaults of that data.
    late_controls : dict
        The controls that are resolved after the URL is written, such as those in tabs, by storage key.
    warnings : list of str
        Shown until the user's next change.
    recovered : dict
        Raw widget values from an expired session, by control key.
    is_recovery_deferred : bool
        True until that session's component names have been attached to their run.
    """

    user_values: dict[StorageKey, Any] = field(default_factory=dict)
    pending: dict[str, Any] = field(default_factory=dict)
    data_id: Hashable = None
    data_defaults: Settings = field(default_factory=dict)
    late_controls: dict[StorageKey, Control] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    recovered: dict[str, Any] = field(default_factory=dict)
    is_recovery_deferred: bool = False

    def queue_changes(self, settings: Settings) -> None:
        """Queue `settings` for validation by their controls."""
        self.clear_transient_state()
        self.pending.update(settings)

    def clear_transient_state(self) -> None:
        """Discard the state that is valid only until the user's next change."""
        self.warnings.clear()
        self.recovered.clear()

    def load_query(self, query: Mapping[str, str]) -> None:
        """Replace the pending values with the URL parameters in `query`."""
        self.pending = {key: _QueryValue(text) for key, text in query.items()}


class Form:
    """One top-down pass over a page's controls, without widgets.

    Parameters
    ----------
    form_state : FormState
        Read and updated by the pass.

    Attributes
    ----------
    values : dict
        The values resolved so far, by control key.
    warnings : list of str
        The same list as `form_state.warnings`.
    has_data : bool
        False while an upload is awaited. Defaults may change with the file, so a link's values are then all stored.
    """

    def __init__(self, form_state: FormState) -> None:
        self.form_state, self.warnings = form_state, form_state.warnings
        self.values: dict[str, Any] = {}
        self.has_data = True
        self._defaults: Settings = {}
        self._query: dict[str, str] = {}
        self._is_data_public, self._is_query_built = True, False

    def use_data(self, data_id: Hashable, defaults: Settings, *, public: bool) -> None:
        """Set the data for the later controls. A new `data_id` resets the controls that have data defaults."""
        state = self.form_state
        if data_id != state.data_id:
            if state.data_id is not None:
                state.clear_transient_state()
            for key in (*defaults, *state.data_defaults):
                state.user_values.pop((None, key), None)
        state.data_id, state.data_defaults = data_id, defaults
        self._defaults, self._is_data_public = defaults, public

    def add_defaults(self, defaults: Settings) -> None:
        """Add `defaults`, with lower precedence than those passed to `use_data`."""
        self._defaults = {**defaults, **self._defaults}

    def get_storage_key(self, control: Control, about_data: bool) -> StorageKey:
        """Return the key under which the user's value is stored. It includes the data ID if `about_data` is true."""
        return self.form_state.data_id if about_data else None, control.key

    def is_visible(self, control: Control) -> bool:
        return control.visible_if is None or control.visible_if(self.values)

    def resolve_value(self, control: Control, about_data: bool = False) -> Any:
        """Compute the value of `control`, and add it to `values` and to the query string.

        Parameters
        ----------
        control : Control
        about_data : bool
            Whether the value refers to the selected data, as column names do. It is then stored per dataset, and is
            written to the URL only if the data is public.

        Returns
        -------
        object
            The first valid one of the pending value, the user's value and the default.
        """
        value = control.default(self.values) if callable(control.default) else control.default
        if control.key in self._defaults:
            value = _validate_or_default(control, self._defaults[control.key], value)
        if self.is_visible(control):
            storage_key, user_values = self.get_storage_key(control, about_data), self.form_state.user_values
            # A value equal to the default is not stored, so it follows the settings that the default depends on.
            if self._apply_pending(control, storage_key) and user_values[storage_key] == value and self.has_data:
                del user_values[storage_key]
            value = _validate_or_default(control, user_values.get(storage_key, value), value)
            if self._is_data_public if about_data else not control.private:
                self._add_to_query(control, storage_key, value)
        self.values[control.key] = value
        return value

    def resolve_fixed_value(self, control: Control, initial: Any) -> None:
        """Like `resolve_value`, for a value that starts at `initial` and never follows a default."""
        storage_key = self.get_storage_key(control, False)
        self._apply_pending(control, storage_key)
        self.values[control.key] = self.form_state.user_values.setdefault(storage_key, initial)
        self._add_to_query(control, storage_key, self.values[control.key])

    def render_control(self, control: Control, about_data: bool = False) -> Any:
        """Return `resolve_value(control, about_data)`. `WidgetForm` also draws the widget."""
        return self.resolve_value(control, about_data)

    def render_shortcut(self, control: Control) -> None:
        """Do nothing. `WidgetForm` draws a second widget, whose changes are queued for the control with this key."""

    def build_query(self, data_parameters: Settings | None = None) -> str:
        """Return the query string. Controls that this pass has not reached contribute their stored or pending values.

        `data_parameters` are included only if the data is public.
        """
        self._is_query_built = True
        state, texts = self.form_state, self._query | dict(data_parameters or {} if self._is_data_public else {})
        for storage_key, control in state.late_controls.items():
            if storage_key[0] in (None, state.data_id) and storage_key in state.user_values:
                with suppress(ValueError):
                    texts.setdefault(control.key, control.to_text(control.validate(state.user_values[storage_key])))
        texts |= {key: value.text for key, value in state.pending.items() if isinstance(value, _QueryValue)}
        return urlencode({key: text for key, text in texts.items() if len(text) <= _MAX_URL_VALUE_LENGTH}, safe=",")

    def report_invalid_value(self, control: Control, error: ValueError) -> None:
        self.warnings.append(tr(t"The setting for “{tr(control.label)}” was not used: {error}."))

    def _add_to_query(self, control: Control, storage_key: StorageKey, value: Any) -> None:
        if self._is_query_built:
            self.form_state.late_controls[storage_key] = control
        elif not (control.omit_default and value == control.default):
            self._query[control.key] = control.to_text(value)

    def _apply_pending(self, control: Control, storage_key: StorageKey) -> bool:
        """Move a valid pending value of `control` to `storage_key`, and return whether there was one."""
        if control.key not in self.form_state.pending:
            return False
        pending = self.form_state.pending.pop(control.key)
        try:
            value = control.from_text(pending.text) if isinstance(pending, _QueryValue) else control.validate(pending)
        except ValueError as error:
            self.report_invalid_value(control, error)
            return False
        self.form_state.user_values[storage_key] = value
        return True


def _validate_or_default(control: Control, value: Any, default: Any) -> Any:
    try:
        return control.validate(value)
    except ValueError:
        return default
