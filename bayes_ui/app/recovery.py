"""The widget state of a browser tab whose session expired, including the change that triggered the new session."""

import re
from typing import Any

from streamlit.runtime.scriptrunner import get_script_run_ctx

_CONTROL_KEY = re.compile(r"(?P<key>\w+)-(?P<serial>\d+)(?:-(?P<option>.+))?")  # see `WidgetForm._get_widget`
_SCALAR_FIELDS = ("bool_value", "double_value", "int_value", "string_value")
_ARRAY_FIELDS = ("double_array_value", "int_array_value", "string_array_value")


def read_client_state() -> dict[str, Any]:
    """Return the raw values of the controls, the open tab and the pressed button that came with this rerun.

    Streamlit gives a value only to a widget with the same key, and a new session generates different keys.
    """
    context = get_script_run_ctx()
    state: dict[str, Any] = {"controls": {}}
    controls = []
    for widget in context.session_state.get_widget_states() if context else ():
        key, field = widget.id.split("-", 2)[-1], widget.WhichOneof("value")
        if field == "trigger_value" and widget.trigger_value:
            state["button"] = key
        elif field in (None, *_SCALAR_FIELDS, *_ARRAY_FIELDS):
            value = field and (list(getattr(widget, field).data) if field in _ARRAY_FIELDS else getattr(widget, field))
            if key.startswith("tabs-"):
                state["tab"] = value
            elif match := _CONTROL_KEY.fullmatch(key):
                controls.append((match, value))
    for match, value in sorted(controls, key=lambda pair: int(pair[0]["serial"])):
        if match["option"]:
            state["controls"].setdefault(match["key"], {})[match["option"]] = value
        else:
            state["controls"][match["key"]] = value
    return state
