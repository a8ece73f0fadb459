"""Download buttons. Small files are generated immediately, and large ones on request as cancellable jobs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from bayes_core.data.dataset import Dataset
from bayes_core.i18n import tr
from bayes_core.runtime.jobs import Job
from bayes_core.runtime.progress import Progress
from bayes_ui.app.job_cache import get_job_cache, wait_for_job
from bayes_ui.rendering.blocks import Paragraph
from bayes_ui.rendering.renderer import Renderer

type FileBuilder = Callable[[Progress], bytes | str]

_TYPICAL_RESULT_COLUMNS = 10
_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "text/html",
    "bayescope": "application/zip",
    "py": "text/x-python",
}
# A file with this many cells takes about a second to generate.
_MAX_EAGER_CELLS = {"xlsx": 500_000, "csv": 3_000_000, "bayescope": 1_000_000}


class DownloadManager:
    """Call `add_file` for each file, render the rest of the page, then call `show_buttons`.

    `version` is the files' cache key, so it must change whenever the results do.
    """

    def __init__(self, renderer: Renderer, stem: str, version: Any, dataset: Dataset) -> None:
        self._renderer, self._stem, self._version, self._jobs = renderer, stem, version, get_job_cache()
        self._row_count, column_count = dataset.source.frame.shape
        text_cell_count = len(dataset.source.content or b"") // 20
        self._cell_count = self._row_count * (column_count + _TYPICAL_RESULT_COLUMNS) + text_cell_count
        self._started: list[tuple[Any, str, str, Job[bytes | str]]] = []

    def add_file(self, label: str, extension: str, build: FileBuilder, variant: Any = None) -> None:
        slot, key = f"about download {extension}", (self._version, variant)
        container, job = st.container(gap=None), self._jobs.peek(slot, key)
        start_job = partial(self._start_job, slot, key, build)
        if job is None:
            self._jobs.drop(slot)  # a stale file
            job = start_job() if self._cell_count <= _MAX_EAGER_CELLS.get(extension, self._cell_count) else None
        if job is None or job.cancelled:
            icon = ":material/hourglass_top:"
            container.button(tr(t"Make {label}"), f"order-{extension}", on_click=start_job, icon=icon)
        else:
            self._started.append((container, label, extension, job))

    def add_row_files(self, build_csv: FileBuilder, build_workbook: FileBuilder) -> None:
        if not self._row_count:
            self._renderer.show(Paragraph(tr("This run has no rows of data.")))
            return
        self._renderer.show(Paragraph(tr("Every row, in order and unchanged. Any that was left out says why.")))
        self.add_file(tr("the CSV"), "csv", build_csv)
        self.add_file(tr("the Excel workbook"), "xlsx", build_workbook)

    def show_buttons(self) -> None:
        """Wait for each started job and show its download button, finished jobs first."""
        for container, label, extension, job in sorted(self._started, key=lambda item: not item[-1].wait(0.05)):
            with container, self._renderer.report_errors():
                wait_for_job(job, tr(t"Making {label}"))
                if job.cancelled:
                    st.rerun()
                file = job.result(), f"{self._stem}.{extension}", _MEDIA_TYPES[extension]
                key, icon = f"download-{extension}", ":material/download:"
                st.download_button(tr(t"Download {label}"), *file, key, on_click="ignore", icon=icon)

    def _start_job(self, slot: str, key: Any, build: FileBuilder) -> Any:
        self._jobs.drop(slot)
        return self._jobs.get_or_create(slot, key, lambda: Job(build))
