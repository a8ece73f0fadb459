"""Uploaded files and their parsing options. A new upload replaces the current one only after it has been parsed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from inspect import signature
from typing import Any

import streamlit as st

from bayes_core.data.tab_delimited import is_tab_delimited
from bayes_core.errors import READ_OPTIONS, InputError
from bayes_core.i18n import tr
from bayes_core.runtime.jobs import Job, to_input_error
from bayes_core.runtime.progress import Progress
from bayes_ui.app.data import read_options
from bayes_ui.app.job_cache import get_job_cache
from bayes_ui.forms.form import FormState
from bayes_ui.rendering.blocks import Paragraph
from bayes_ui.rendering.markup import escape_markdown, render_html

type Reader = Callable[..., Any]


@dataclass(frozen=True)
class SourceSpec:
    """A deferred call of `load`, which returns a source or a saved analysis. `slot` is its job cache slot."""

    load: Reader
    arguments: Mapping[str, Any]
    slot: str = "source"
    upload: Upload | None = field(default=None, compare=False)

    def load_cached(self, slot: str = "") -> Any:
        message = tr("Loading the data") if self.slot == "source" else tr("Reading the file")
        result = get_job_cache().compute(slot or self.slot, self, self._call_load, message)
        if self.upload:
            self.upload.was_read = True
        return result

    def _call_load(self, progress: Progress) -> Any:
        accepts_progress = "progress" in signature(self.load).parameters
        return self.load(**self.arguments, **({"progress": progress} if accepts_progress else {}))


@dataclass(eq=False)
class Upload:
    files: Mapping[str, bytes]
    form_state: FormState = field(default_factory=FormState)  # of the parsing controls
    token: object = field(default_factory=object)  # identifies the upload without keeping its bytes alive
    was_read: bool = False

    @property
    def label(self) -> str:
        name, *others = self.files
        return tr(t"{name} and {len(others)} more") if others else name

    @cached_property
    def is_text_only(self) -> bool:
        is_table = len(self.files) == 1 and is_tab_delimited(*self.files.values())
        return not is_table and all(name.lower().endswith(".txt") for name in self.files)

    @property
    def settings(self) -> dict[str, Any]:
        return {key: value for (_, key), value in self.form_state.user_values.items()}

    @property
    def options(self) -> dict[str, Any]:
        return read_options.convert_to_options(self.settings)

    def apply_options(self, options: Mapping[str, Any]) -> None:
        for key, value in read_options.convert_to_settings(options, self.settings).items():
            if value is None or value == []:
                self.form_state.user_values.pop((None, key), None)
            else:
                self.form_state.user_values[None, key] = value

    def build_source_spec(self, read_table: Reader, read_texts: Reader | None, slot: str) -> SourceSpec:
        if read_texts and self.is_text_only:
            options = {key: value for key, value in self.options.items() if key == "encoding"}
            if unit := self.settings.get(read_options.SPLIT_CONTROL.key):
                options["split"] = False if unit == "file" else unit
            return SourceSpec(read_texts, {"files": self.files, **options}, slot, self)
        (name, content), *others = self.files.items()
        if others:
            message = tr(
                "Several files can be used together only if all are .txt files of documents. Choose one table."
            )
            raise InputError(message)
        return SourceSpec(read_table, {"content": content, "name": name, **self.options}, slot, self)


@dataclass(eq=False)
class UploadManager:
    """The uploads of one file uploader. It outlives the widget, which Streamlit clears on navigation."""

    current: Upload | None = None
    previous: Upload | None = None  # the last parsed upload before `current`
    candidate: Upload | None = None  # received, but not yet parsed
    rejection: InputError | None = None  # the error from parsing `candidate`
    widget_has_files: bool = False

    def show_uploader(self, label: str, types: Sequence[str], key: str, *, multiple: Any = False) -> None:
        files = st.file_uploader(label, types, multiple, key, on_change=partial(self._receive_files, key))
        self.widget_has_files = bool(files)

    def resolve_upload(self, page_state: FormState, build_spec: Callable[[Upload], SourceSpec]) -> Upload | None:
        """Apply the read options pending in `page_state`, try to parse `candidate`, and return the upload to use."""
        if (options := page_state.pending.pop(READ_OPTIONS, None)) and self.current:
            self.current.apply_options(options)
        self.rejection = None
        if self.candidate and self.current and self.current.was_read:
            try:
                spec = build_spec(self.candidate)
                result = spec.load_cached(f"{spec.slot} candidate")
            except Exception as error:
                self.rejection = to_input_error(error)
                return self.current
            get_job_cache().get_or_create(spec.slot, spec, lambda: Job(lambda _: result))
            get_job_cache().drop(f"{spec.slot} candidate")
        if self.candidate:
            self._set_current(self.candidate)
        return self.current

    def show_status(self, key: str) -> None:
        if self.current and (self.rejection or not self.widget_has_files):
            st.html(render_html(Paragraph(tr(t"Using {self.current.label}, from earlier."), "aside")))
        if self.previous and not self.rejection:
            label, restore = tr(t"Go back to {self.previous.label}"), partial(self._set_current, self.previous)
            st.button(escape_markdown(label), f"{key}-back", on_click=restore, type="tertiary", icon=":material/undo:")

    def show_rejection(self, key: str, *, can_correct: bool = True) -> None:
        if not (self.rejection and self.candidate and self.current):
            return
        message = tr(t"{self.rejection} Nothing has changed: {self.current.label} is still in use.")
        st.html(render_html(Paragraph(message, "error")))
        with st.container(horizontal=True, gap="xsmall"):
            for index, remedy in enumerate(self.rejection.remedies):
                apply_remedy = partial(self.candidate.apply_options, remedy.settings.get(READ_OPTIONS, {}))
                st.button(escape_markdown(remedy.label), f"{key}-{index}", on_click=apply_remedy)
            if can_correct:
                label = tr("Switch to it, and correct how it is read")
                st.button(label, f"{key}-switch", on_click=self._set_current, args=(self.candidate,))
            st.button(tr("Dismiss"), f"{key}-dismiss", on_click=setattr, args=(self, "candidate", None))

    def _receive_files(self, key: str) -> None:
        selected = st.session_state[key] or []
        files: dict[str, bytes] = {}
        for file in selected if isinstance(selected, list) else [selected]:
            files[file.name if file.name not in files else f"{len(files) + 1} {file.name}"] = file.getvalue()
        if not files:
            if self.candidate is None:
                self._set_current(None)
            self.candidate = None
        elif known := next((each for each in (self.current, self.previous) if each and each.files == files), None):
            self._set_current(known)
        else:
            self.candidate = Upload(files)
            # Adding or removing a file keeps a corpus's identity, and so its stop words and names.
            if (
                self.current
                and self.current.is_text_only
                and self.candidate.is_text_only
                and isinstance(selected, list)
            ):
                self.candidate.token, self.candidate.form_state = self.current.token, self.current.form_state

    def _set_current(self, upload: Upload | None) -> None:
        if upload is not self.current:
            is_restorable = self.current is not None and self.current.was_read
            self.previous = self.current if is_restorable else None if upload is self.previous else self.previous
        self.current, self.candidate = upload, None


def get_upload_manager() -> UploadManager:
    """Return the session's manager, which the pages of all models share."""
    uploads: UploadManager = st.session_state.setdefault("uploads", UploadManager())
    return uploads
