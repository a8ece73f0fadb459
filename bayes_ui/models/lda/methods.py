"""The methods paragraph's sentences on the start, the priors, the choice of K and stability."""

import re
from typing import TYPE_CHECKING, Any

from bayes_core.data.dataset import Dataset
from bayes_core.evaluation.fingerprints import fingerprint_source
from bayes_core.i18n import format_list, tr
from bayes_core.models.lda.initialization import SUBSAMPLE_SHARE
from bayes_core.models.lda.stability import MIN_SEARCH_SHARE, MIN_STABILITY, compute_stable_share
from bayes_ui.app.page import Fit
from bayes_ui.forms.controls import Settings, Text

if TYPE_CHECKING:
    from bayes_core.evaluation.diagnostics import Diagnosis
    from bayes_core.evaluation.grid_search import GridSearchResult

# The source's digest, the least and greatest K tried, the selected K, and whether stability was required of it.
SEARCH_RECORD = Text("search", tr("Search for K"), "", omit_default=True, has_widget=False, max_length=40)
_RECORD_PATTERN = re.compile(r"(\w+)-([0-9]+)-([0-9]+)-([0-9]+)-([01])")
_DIGEST_LENGTH = 8


def record_search(dataset: Dataset, result: GridSearchResult) -> Settings:
    """Return the setting that remembers how "Choose for me" selected K."""
    assert result.best_index is not None
    values, objection = result.grid["n_components"], result.trials[result.best_index].assessment.objection
    is_stable = result.estimator.get_params()["init"] == "spectral" and not objection
    fields = (_get_digest(dataset), values[0], values[-1], result.best_params["n_components"], int(is_stable))
    return {SEARCH_RECORD.key: "-".join(map(str, fields))}


def describe_fit(fit: Fit, diagnosis: Diagnosis) -> str:
    return " ".join(
        [_describe_start(fit), _describe_priors(fit), _describe_topic_count(fit), _describe_stability(diagnosis)]
    )


def _get_digest(dataset: Dataset) -> str:
    return fingerprint_source(dataset.source)[:_DIGEST_LENGTH]


def _describe_start(fit: Fit) -> str:
    if fit.estimator.start_words is not None:
        return tr("It started from the top words of an earlier fit, made before the last edit of the vocabulary.")
    if fit.estimator.has_informed_start:
        return tr(
            "It started from a deterministic estimate of the topics: the varimax rotation of the leading singular "
            "vectors of the scaled word counts, refined by annealed mean-field updates."
        )
    if fit.estimator.init == "clusters":
        return tr("It started from random assignments, a fifth of which followed a k-means clustering of documents.")
    return tr("It started from random assignments.")


def _describe_priors(fit: Fit) -> str:
    if not fit.estimator.learn_doc_topic_prior:
        return tr("Both Dirichlet priors were symmetric.")
    low, high = fit.estimator.doc_topic_prior_.min(), fit.estimator.doc_topic_prior_.max()
    return tr(
        t"The prior on each topic's words was symmetric. The prior on each document's shares had an α for each topic "
        t"({low:.2g} to {high:.2g}), estimated by stochastic EM before the run and then held fixed."
    )


def _describe_topic_count(fit: Fit) -> str:
    match = _RECORD_PATTERN.fullmatch(fit.settings[SEARCH_RECORD.key])
    if match is None or match[1] != _get_digest(fit.dataset):
        return tr("The number of topics was set without a search over other values.")
    low, high, selected, is_stable = map(int, match.groups()[1:])
    if selected != fit.estimator.n_components:
        return tr(t"The number of topics was set by hand, after a search from {low} to {high} selected {selected}.")
    sentence = tr(
        t"The number of topics was selected from values between {low} and {high}, as the smallest whose log "
        t"probability of held-out words was within one standard error of the best."
    )
    if fit.estimator.learn_doc_topic_prior:
        sentence += " " + tr("The search used a symmetric α.")
    condition = tr(
        t"Only values at which stable topics held at least {MIN_SEARCH_SHARE:.0%} of the words in short runs, "
        t"and whose full fit passed the stability check, were eligible."
    )
    return f"{sentence} {condition}" if is_stable else sentence


def _describe_stability(diagnosis: Diagnosis) -> str:
    estimator: Any = diagnosis.best
    n_repeats, unstable = len(diagnosis.fits) - 1, [str(topic + 1) for topic in estimator.get_component_caveats()]
    repeats = tr(t"We repeated the fit {n_repeats} times with other seeds.")
    if estimator.has_informed_start:
        repeats = tr(
            t"We repeated the fit {n_repeats} times with other seeds, each from a start computed on a random "
            t"{SUBSAMPLE_SHARE:.0%} of the documents."
        )
    n_topics, share = estimator.n_components, compute_stable_share(estimator.stability_, estimator.shares_)
    result = tr(
        t"A topic was called stable if its shares of the documents had a median correlation of at least "
        t"{MIN_STABILITY} with those of its one-to-one match in the repeats. Stable topics numbered "
        t"{n_topics - len(unstable)} of {n_topics}, and held {share:.0%} of the words."
    )
    if not unstable:
        return f"{repeats} {result}"
    names = format_list(unstable, max_items=n_topics)
    exceptions = tr(t"Topic {names} was unstable.", t"Topics {names} were unstable.", len(unstable))
    return f"{repeats} {result} {exceptions}"
