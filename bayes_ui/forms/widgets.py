"""Controls as Streamlit widgets."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from bayes_core.i18n import tr
from bayes_ui.forms.controls import Choice, Choices, Control, Flag, Number, Text, get_option_label
from bayes_ui.forms.form import Form
from bayes_ui.rendering.markup import escape_markdown

_MAX_SEGMENTED_LABELS_LENGTH = 24  # characters that fit across the sidebar


@dataclass
class _Widget:
    """A mounted widget. A programmatic change of its value replaces it with one that has a new `key`."""

    key: str
    control: Control
    signature: Any
    initial_value: Any
    value: Any


class WidgetForm(Form):
    """A form that draws a Streamlit widget for each visible control."""

    def render_control(self, control: Control, about_data: bool = False) -> Any:
        value = self.resolve_value(control, about_data)
        if control.has_widget and self.is_visible(control):
            storage_key = self.get_storage_key(control, about_data)
            self.show_widget(control, value, partial(self.form_state.user_values.__setitem__, storage_key), storage_key)
        return value

    def render_shortcut(self, control: Control) -> None:
        shortcut = replace(control, key=f"shortcut_{control.key}")
        self.show_widget(shortcut, control.default, lambda value: self.form_state.queue_changes({control.key: value}))

    def render_controls(
        self, controls: Iterable[Control], label: str = "", about_data: bool = False, expander: Any = None
    ) -> None:
        """Render `controls`, with the advanced ones in `expander`, or else in a new expander with `label`."""
        container = st.container()
        for control in controls:
            if control.advanced and self.is_visible(control):
                expander = expander or st.expander(tr(label))
            with expander if control.advanced and expander else container:
                self.render_control(control, about_data)

    def show_widget(self, control: Control, value: Any, store: Callable[[Any], None], storage_key: Any = None) -> None:
        """Draw `control` with `value`, and pass the user's changes to `store`."""
        if control.key in self.form_state.recovered and not self.form_state.is_recovery_deferred:
            recovered_value = _decode_value(control, self.form_state.recovered.pop(control.key), value)
            if recovered_value != value:
                store(recovered_value)
                st.rerun()
        widget = self._get_widget(control, storage_key, value)

        def set_value(new_value: Any) -> None:
            if new_value != widget.value:  # Streamlit can report an old value again
                widget.value = new_value
                self.form_state.clear_transient_state()
                store(new_value)

        _draw_widget(control, widget, set_value)

    def recover_values(self, raw_values: Mapping[str, Any]) -> None:
        """Queue the widget values of an expired session that differ from those restored from the URL."""
        mounted = {key: widget for (owner, key), widget in _get_widgets().items() if owner == id(self.form_state)}
        changed = {
            key: raw_values[key]
            for key, widget in mounted.items()
            if key in raw_values and _decode_value(widget.control, raw_values[key], widget.value) != widget.value
        }
        # Name inputs are keyed by component index, which after a change would refer to another fit.
        unmounted = {key for key in raw_values if key not in mounted and not (changed and key.startswith("name_"))}
        self.form_state.recovered = changed | {key: raw_values[key] for key in unmounted}

    def _get_widget(self, control: Control, storage_key: Any, value: Any) -> _Widget:
        widgets, widget_id = _get_widgets(), (id(self.form_state), control.key)
        signature = storage_key, *(getattr(control, name, None) for name in ("options", "low", "high"))
        widget = widgets.get(widget_id)
        if widget is None or (widget.signature, widget.value) != (signature, value):
            st.session_state["widget_count"] = serial = st.session_state.get("widget_count", 0) + 1
            widget = widgets[widget_id] = _Widget(f"{control.key}-{serial}", control, signature, value, value)
        elif widget.key not in st.session_state:  # Streamlit discards the state of an unmounted widget
            widget.initial_value = value
        return widget


def _get_widgets() -> dict[tuple[int, str], _Widget]:
    widgets: dict[tuple[int, str], _Widget] = st.session_state.setdefault("widgets", {})
    return widgets


def _decode_value(control: Control, raw: Any, fallback: Any) -> Any:
    """Return the value that the browser's widget encodes as `raw`, or `fallback` if it is invalid."""
    items = raw if isinstance(raw, list) else [raw]
    try:
        if isinstance(control, Choice | Choices):
            labels = {value: get_option_label(control.options, value) for value in control.options}
            by_label = {text: value for value, label in labels.items() for text in (label, escape_markdown(label))}
            items = [key for key in labels if raw.get(key)] if isinstance(raw, dict) else [by_label[x] for x in items]
        return control.validate(items if isinstance(control, Choices) else items[0])
    except LookupError, TypeError, ValueError:
        return fallback


def _draw_widget(control: Control, widget: _Widget, set_value: Callable[[Any], None]) -> None:
    def on_change() -> None:
        value = st.session_state.get(widget.key, widget.value)
        set_value(tuple(value) if isinstance(value, list) else value)

    # Module-level controls are declared at import, in English, so their texts are translated here.
    label, help, initial = escape_markdown(tr(control.label)), escape_markdown(tr(control.help)), widget.initial_value
    kwargs: dict[str, Any] = {"key": widget.key, "on_change": on_change, "help": help or None}
    match control:
        case Number(low=low, high=high, step=step):
            dtype = type(low)
            if control.default is None:
                # Streamlit lets an input be cleared only if it was declared empty, so its value is set separately.
                initial, st.session_state[widget.key] = None, widget.value
            args: Any = (low, dtype(high), initial if initial is None else dtype(initial), dtype(step))
            if control.number_input:
                format = "%d" if dtype is int else "%g"
                st.number_input(label, *args, format=format, placeholder=tr("Automatic"), **kwargs)
            else:
                st.slider(label, *args, **kwargs)
        case Choice():
            _draw_choice(control, label, initial, kwargs)
        case Choices(options=options) if control.checkboxes:
            st.caption(label, help=help or None)
            _draw_checkboxes(options, widget, set_value)
        case Choices(options=options):
            st.multiselect(label, list(options), list(initial), partial(get_option_label, options), **kwargs)
        case Flag():
            st.checkbox(label, initial, **kwargs)
        case Text(lines=1):
            st.text_input(label, initial, max_chars=control.max_length, **kwargs)
        case Text(lines=lines):
            st.text_area(label, initial, height=max(24 * lines + 44, 98), max_chars=control.max_length, **kwargs)


def _draw_choice(control: Choice, label: str, initial: Any, kwargs: dict[str, Any]) -> None:
    values, get_label = list(control.options), partial(get_option_label, control.options)
    markdown_kwargs = {**kwargs, "format_func": lambda value: escape_markdown(get_label(value))}
    is_short = 2 <= len(values) <= 3 and sum(len(get_label(value)) for value in values) <= _MAX_SEGMENTED_LABELS_LENGTH
    if control.slider and len(values) > 1:
        st.select_slider(label, values, initial, **markdown_kwargs)
    elif control.hide_label or (is_short and not control.private):
        markdown_kwargs["label_visibility"] = "collapsed" if control.hide_label else "visible"
        st.segmented_control(label, values, default=initial, required=True, **markdown_kwargs)
    else:
        st.selectbox(label, values, values.index(initial) if initial in values else None, get_label, **kwargs)


def _draw_checkboxes(options: Mapping[str, str], widget: _Widget, set_value: Callable[[Any], None]) -> None:
    def on_change() -> None:
        set_value(tuple(option for option in options if st.session_state[f"{widget.key}-{option}"]))

    for option in options:
        label = escape_markdown(get_option_label(options, option))
        st.checkbox(label, option in widget.value, key=f"{widget.key}-{option}", on_change=on_change)
