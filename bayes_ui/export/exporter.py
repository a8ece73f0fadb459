"""The conversion of a finished analysis to files. It does not call Streamlit."""

import copy
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from bayes_core.base.estimator import Estimator
from bayes_core.data.dataset import Source
from bayes_core.export import rows, saved
from bayes_core.export.script import FileContent, PostFitSteps, generate_script
from bayes_core.i18n import tr
from bayes_core.runtime.progress import Progress, scale_progress
from bayes_ui.app.page import Fit, ModelPage, get_component_names
from bayes_ui.forms.controls import Control
from bayes_ui.forms.form import Form, FormState
from bayes_ui.playback.session import PlaybackSession
from bayes_ui.rendering.blocks import Block, Heading, Row, Sections, Table


@dataclass(frozen=True, eq=False)
class AnalysisExporter:
    """A finished analysis, with a method for each file format.

    Attributes
    ----------
    page : ModelPage
    load, arguments
        The function and keyword arguments that loaded the source.
    session : PlaybackSession
    track_index : int
        The exported track of `session`.
    fit : Fit
        The fit that Results shows.
    diagnosis : Diagnosis
    steps : PostFitSteps
        The steps from the track's estimator to that of `fit`.
    form_state : FormState
        Holds the values of the controls inside the tabs.
    """

    page: ModelPage
    load: Callable[..., Source]
    arguments: Mapping[str, Any]
    session: PlaybackSession
    track_index: int
    fit: Fit
    diagnosis: Any
    steps: PostFitSteps
    form_state: FormState

    @property
    def training_only(self) -> bool:
        return len(self.fit.fitted_rows) < len(self.fit.dataset.rows)

    @property
    def cache_key(self) -> Any:
        """Equal for two exporters only if they generate the same files."""
        settings = dict(self.fit.settings), dict(self.form_state.user_values)
        return self.session.token, self.track_index, self.steps.doublings, settings

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the components or classes."""
        if self.page.component:
            count, caveats = self.fit.estimator.n_components, self.fit.estimator.get_component_caveats()
            return tuple(get_component_names(self.fit.settings, self.page.component, count, caveats))
        return tuple(getattr(self.fit.dataset.recipe, "classes", ()))

    def expand_blocks(self, build_blocks: Callable[[Fit], Iterable[Block]]) -> list[Block]:
        """Return the blocks of all sections, using the user's values for the controls among them."""
        form = self._copy_form()
        return list(flatten_blocks(build_blocks(replace(self.fit, settings=ChainMap(form.values))), form))

    @cached_property
    def result_blocks(self) -> list[Block]:
        return self.expand_blocks(self.page.build_results)

    def build_csv(self, progress: Progress) -> bytes:
        return rows.rows_csv(self.fit.dataset, self._compute_row_results(progress), scale_progress(progress, 0.2, 1))

    def build_workbook(self, progress: Progress) -> bytes:
        results, tables = self._compute_row_results(progress), self._collect_tables(with_rows=True)
        return rows.build_rows_workbook(self.fit.dataset, results, tables, scale_progress(progress, 0.05, 1))

    def build_script(self) -> str:
        arguments, source = dict(self.arguments), self.fit.dataset.source
        if "content" in arguments:
            arguments = {"content": FileContent(source.name), "name": source.name, **source.read_options}
        if "files" in arguments:
            arguments["files"] = {name: FileContent(name) for name in arguments["files"]}
        recipe = self.page.preprocessing.build_recipe(source, self.fit.settings)
        estimator, training_only = self.session.tracks[self.track_index].fit.estimator, self.training_only
        estimator = self._apply_decision(estimator)
        return generate_script(
            self.load, arguments, recipe, estimator, training_only=training_only, steps=self.steps, names=self.names
        )

    def build_saved_file(self, progress: Progress, *, with_data: bool) -> bytes:
        """Return the contents of a .bayescope file, which includes the rows if `with_data` is true."""
        progress(0, tr("Working out the tables"))
        dataset = self.fit.dataset
        # Pasted text is a setting, but must not leak into a file that is saved without data.
        paste_keys = {control.key for control in self.page.data.paste.controls} if self.page.data.paste else set()
        settings, state = dict(self.fit.settings), self.form_state
        if with_data:  # Results is rebuilt from the data, so it needs the controls of sections that are not on screen
            settings = {key: value for (id, key), value in state.user_values.items() if id == state.data_id} | settings
        analysis = saved.Analysis(
            self._apply_decision(self.fit.estimator),
            dataset.recipe,
            dataset.columns,
            dataset.source.name,
            dataset.source.read_options,
            self.names,
            self.page.url_path,
            {key: value for key, value in settings.items() if key not in paste_keys},
            str(self.diagnosis.verdict),
            self._collect_tables(with_rows=with_data),
            dataset if with_data else None,
            self.training_only,
        )
        return saved.save(analysis, scale_progress(progress, 0.3, 1))

    def _copy_form(self) -> Form:
        form = Form(replace(self.form_state, user_values=dict(self.form_state.user_values), pending={}))
        form.values.update(self.fit.settings)
        return form

    def _apply_decision(self, estimator: Estimator[Any]) -> Estimator[Any]:
        """Return `estimator`, or a copy with the parameters that the user set in Results."""
        if (get_parameters := self.page.model.get_decision_parameters) is None:
            return estimator
        parameters = get_parameters(self.fit, partial(self._copy_form().resolve_value, about_data=True))
        decided: Estimator[Any] = copy.copy(estimator).set_params(**parameters)
        return decided

    def _collect_tables(self, *, with_rows: bool) -> dict[str, pd.DataFrame]:
        blocks = [
            each for block in self.result_blocks for each in (block.blocks if isinstance(block, Row) else [block])
        ]
        tables = [block for block in blocks if isinstance(block, Table)]
        return {table.title: table.frame for table in tables if with_rows or not table.contains_rows}

    def _compute_row_results(self, progress: Progress) -> pd.DataFrame:
        progress(0, tr("Working out each row's results"))
        return self._apply_decision(self.fit.estimator).row_results(self.fit.dataset.X, self.names)


def flatten_blocks(blocks: Iterable[Block], form: Form) -> Iterator[Block]:
    """Yield `blocks` with every section expanded under a heading. Controls are resolved in `form` and omitted."""
    for block in blocks:
        match block:
            case Control():
                form.resolve_value(block, about_data=True)
            case Sections(_, builders):
                for title, build_section in builders.items():
                    yield Heading(title)
                    yield from flatten_blocks(build_section(), form)
            case Row(children):
                yield Row(list(flatten_blocks(children, form)))
            case _:
                yield block
