"""The types with which a model declares its page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from bayes_core.base.estimator import Estimator
from bayes_core.data.dataset import Dataset, Recipe, Source
from bayes_core.i18n import tr
from bayes_ui.forms.controls import Control, Settings, Text
from bayes_ui.rendering.blocks import Block
from bayes_ui.rendering.marks import Axis, Content, Panel


@dataclass(frozen=True)
class Loader:
    """A data generator, an example dataset or pasted text.

    Attributes
    ----------
    label : str
    load : callable
        A public function of `bayes_core`, so that an exported script can call it.
    controls : sequence of Control
        Their keys are keyword arguments of `load`.
    arguments : mapping
        The fixed keyword arguments of `load`.
    defaults : mapping
        Defaults of later controls while this loader is selected.
    """

    label: str
    load: Callable[..., Source]
    controls: Sequence[Control] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    defaults: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Sketch:
    """A data source that the user draws on the main chart.

    Attributes
    ----------
    load : callable
        Takes `points`: (x, y, class) triples, or (count, frequency, 0) for a histogram.
    x, y : Axis
        The main chart's axes while drawing.
    initial_points : sequence of tuple
        The points before the first stroke.
    classes : sequence of str
        The brush labels, if points have a class.
    histogram : bool
        Whether the user draws bars instead of points.
    defaults : mapping
        Defaults of later controls while drawing.
    """

    load: Callable[..., Source]
    x: Axis
    y: Axis
    initial_points: Sequence[tuple[float, float, int]]
    classes: Sequence[str] = ()
    histogram: bool = False
    defaults: Settings = field(default_factory=dict)


@dataclass(frozen=True)
class Update:
    """One half step of an algorithm: its LaTeX equation, and a plain-text description."""

    equation: str
    description: str


@dataclass(frozen=True)
class Algorithm:
    """The texts for one value of an estimator's `method`.

    Attributes
    ----------
    label, help : str
    description : str
        A clause for the methods paragraph: "collapsed Gibbs sampling, with … integrated out".
    updates : mapping of str to Update
        The half steps, by `State.update`.
    """

    label: str
    help: str
    description: str
    updates: Mapping[str, Update] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Fit:
    """One algorithm on one dataset.

    Attributes
    ----------
    dataset : Dataset
    settings : mapping
        The value of every control, including "seed" and "max_iter" (None for the method's default).
    estimator : Estimator
        Fitted in the tabs. In the player it may still be running.
    fitted_rows : ndarray of shape (n_fitted_rows,)
        Indices into the dataset: all rows, or the training rows.
    tracked_rows : ndarray of shape (n_tracked_rows,)
        Indices into the dataset of the rows whose assignments each state holds, in that order.
    sketch : Sketch or None
        Set if the data is drawn.
    """

    dataset: Dataset
    settings: Settings
    estimator: Any
    fitted_rows: np.ndarray
    tracked_rows: np.ndarray
    sketch: Sketch | None = None


class Scene(Protocol):
    """The player's view of one fit. It is built after the first state, on another thread: no Streamlit calls."""

    @property
    def panels(self) -> Sequence[Panel]:
        """The main panel, then up to two small ones. A race shows only the main panels."""

    @property
    def note(self) -> str:
        """A caption for the main panel, which names the sample, slice or projection in it."""

    def build_frame(self, state: Any, earlier: Sequence[Any]) -> Sequence[Content]:
        """Return each panel's content for `state`, in about a millisecond. States are relabelled to match Results."""


@dataclass(frozen=True)
class Curve:
    """The curve under the main chart, for a page that does not plot the objective.

    Attributes
    ----------
    title : str
    values : callable
        Maps a fit and a state to the value of each line, by name. A race uses the first line.
    log : bool
        Whether the y axis is logarithmic.
    x_label : str
        The unit in which the run advances.
    caption : callable or None
        Maps a state to the text beside the timeline slider.
    """

    title: str
    values: Callable[[Fit, Any], Mapping[str, float]]
    log: bool = False
    x_label: str = tr("Iteration")
    caption: Callable[[Any], str] | None = None


@dataclass(frozen=True, kw_only=True)
class DataSpec:
    """The data sources that a page offers.

    Attributes
    ----------
    generators, examples : mapping of str to Loader
        By URL value.
    default_source : {"generate", "example"}
        The page opens with the first loader of this kind.
    sketch : Sketch or None
    paste : Loader or None
    read_texts : callable or None
        Takes `files`: the bytes of uploaded .txt files, by name.
    upload_defaults : mapping
        Control defaults for an uploaded file.
    get_source_defaults : callable or None
        Returns control defaults that depend on the rows.
    """

    generators: Mapping[str, Loader]
    examples: Mapping[str, Loader]
    default_source: str = "generate"
    sketch: Sketch | None = None
    paste: Loader | None = None
    read_texts: Callable[..., Source] | None = None
    upload_defaults: Settings = field(default_factory=dict)
    get_source_defaults: Callable[[Source], Settings] | None = None


@dataclass(frozen=True, kw_only=True)
class PreprocessingSpec:
    """The conversion of a source to a dataset.

    Attributes
    ----------
    build_controls : callable
        Returns the controls that select a source's columns.
    advanced_label : str
        The label of the expander for the advanced controls.
    build_recipe : callable
        Returns the recipe for the values of those controls.
    build_preview : callable or None
        Yields extra blocks for the Data tab.
    build_notices : callable or None
        Yields questions about the chosen columns. They appear above the player, even if the recipe then fails.
    build_summary : callable or None
        Yields the first blocks of Results, above the verdict.
    describe_dataset : callable or None
        Returns the sentences on preprocessing for the methods paragraph.
    """

    build_controls: Callable[[Source], Sequence[Control]]
    advanced_label: str = tr("More about the columns")
    build_recipe: Callable[[Source, Settings], Recipe]
    build_preview: Callable[[Dataset, Settings], Iterable[Block]] | None = None
    build_notices: Callable[[Source, Settings], Iterable[Block]] | None = None
    build_summary: Callable[[Dataset, Settings], Iterable[Block]] | None = None
    describe_dataset: Callable[[Dataset], str] | None = None


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """The estimator, its controls and its algorithms.

    Attributes
    ----------
    description : str
        A phrase for the methods paragraph: "a Gaussian mixture with full covariances".
    controls : sequence of Control
        Keyed by estimator parameter name, where one exists.
    build_prior_blocks : callable or None
        Yields the charts of the priors, for the sidebar.
    algorithms : mapping of str to Algorithm
        By method. The first is the default.
    build_estimator : callable
        Returns the unfitted estimator for a method.
    uses_seed : bool
    uses_held_out_split : bool
        Whether a single run, like a race, fits only the training rows.
    build_search_grid : callable or None
        Returns the parameter grid for "Choose for me".
    search_settings : mapping
        Fixed during the grid search, and applied with its result.
    screening_parameters : mapping
        If set, the grid search uses these faster estimator parameters, and confirms its choice by the user's own fit.
    refines_search : bool
        Whether the grid search also tries the integers next to its selected value.
    record_search : callable or None
        Maps the dataset and a finished `GridSearchResult` to settings that are applied with its parameters.
    continue_fit : callable or None
        Takes the previous fit, its last state, a changed dataset and the settings. Returns changes to `controls`.
    describe_checks : callable or None
        Maps a fit and its `Diagnosis` to further sentences of the methods paragraph.
    describe_fit : callable or None
        Returns further sentences on the model for the methods paragraph, or "".
    get_dataset_defaults : callable or None
        Returns defaults of `controls` that depend on the prepared rows.
    get_decision_parameters : callable or None
        Returns the estimator parameters that Results sets without a refit, such as a threshold, for the exports. Its
        second argument returns the user's value of a control.
    """

    description: str
    controls: Sequence[Control]
    build_prior_blocks: Callable[[Dataset, Settings], Iterable[Block]] | None = None
    algorithms: Mapping[str, Algorithm]
    build_estimator: Callable[[Dataset, Settings, str], Estimator[Any]]
    uses_seed: bool = True
    uses_held_out_split: bool = False
    build_search_grid: Callable[[Fit], Mapping[str, Sequence[Any]]] | None = None
    search_settings: Settings = field(default_factory=dict)
    screening_parameters: Settings = field(default_factory=dict)
    refines_search: bool = False
    record_search: Callable[[Dataset, Any], Settings] | None = None
    continue_fit: Callable[[Fit, Any, Dataset, Settings], Settings] | None = None
    describe_checks: Callable[[Fit, Any], str] | None = None
    describe_fit: Callable[[Fit], str] | None = None
    get_dataset_defaults: Callable[[Dataset], Settings] | None = None
    get_decision_parameters: Callable[[Fit, Callable[[Control], Any]], Settings] | None = None


@dataclass(frozen=True, kw_only=True)
class PlaybackSpec:
    """The contents of the player.

    Attributes
    ----------
    select_tracked_rows : callable or None
        Maps the fitted X to the indices of the rows whose assignments each state holds.
    build_view_controls : callable or None
        Returns the controls under the player, which never restart a run.
    build_scene : callable
    build_curve : callable or None
        By default, the curve is the objective.
    ranks_by_curve : bool
        Whether a race is ranked by the curve instead of the held-out score.
    on_word_click : callable or None
        Returns the settings to change when a word is clicked.
    """

    select_tracked_rows: Callable[[Any], np.ndarray] | None = None
    build_view_controls: Callable[[Dataset, Settings], Sequence[Control]] | None = None
    build_scene: Callable[[Fit], Scene]
    build_curve: Callable[[Settings], Curve] | None = None
    ranks_by_curve: bool = False
    on_word_click: Callable[[Settings, str], Settings] | None = None


@dataclass(frozen=True, kw_only=True)
class ModelPage:
    """The declaration of one model's page.

    Attributes
    ----------
    url_path, title : str
    data : DataSpec
    preprocessing : PreprocessingSpec
    model : ModelSpec
    playback : PlaybackSpec
    component : str
        "Cluster" or "Topic", if the user can name the components.
    build_results : callable
        Yields the blocks of the Results tab.
    build_maths : callable
        Yields the blocks of the Maths tab for a method. The algorithm's `updates` are appended to them.
    upgrade_query : callable
        Maps a link's parameters to those that reproduce it, if it is from a release with other defaults.
    """

    url_path: str
    title: str
    data: DataSpec
    preprocessing: PreprocessingSpec
    model: ModelSpec
    playback: PlaybackSpec
    component: str = ""
    build_results: Callable[[Fit], Iterable[Block]]
    build_maths: Callable[[str, Settings], Iterable[Block]]
    upgrade_query: Callable[[Mapping[str, str]], Mapping[str, str]] = dict


def build_name_control(component: str, index: int) -> Text:
    """Return the control for the name of the component at the zero-based `index`."""
    return Text(f"name_{index + 1}", f"{tr(component)} {index + 1}", "", max_length=60, private=True)


def get_component_names(
    settings: Settings, component: str, count: int, caveats: Mapping[int, str] | None = None
) -> list[str]:
    """Return the display names of `count` components: "2. NAME" if the user named one, otherwise "Cluster 2".

    A component's entry in `caveats` follows its number, where truncation of a long name cannot remove it.
    """
    names = []
    for index in range(count):
        name = settings.get(f"name_{index + 1}", "").strip()
        caveat = f" ({caveats[index]})" if caveats and index in caveats else ""
        names.append(f"{index + 1}.{caveat} {name}" if name else f"{component} {index + 1}{caveat}")
    return names
