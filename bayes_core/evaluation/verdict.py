"""The user-facing convergence verdict, and the recommended action."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayes_core.base.estimator import Estimator
from bayes_core.base.findings import Finding
from bayes_core.errors import Remedy
from bayes_core.evaluation.convergence import ESS_LIMIT, LOG_JOINT, R_HAT_LIMIT, Trace
from bayes_core.i18n import format_count, tr

_MULTIMODAL_R_HAT = 1.2  # from this value, the chains may be in different modes
_APPROXIMATE_R_HAT = 1.1  # below this value, chains or half-chains explore the same region
_EXTRAPOLATION_FACTOR = 10  # a difference this many times a fit's recent change is treated as permanent


@dataclass(frozen=True)
class Verdict:
    """The combined result of the convergence checks. `str` joins `headline`, `reasons` and `advice`.

    Attributes
    ----------
    run_findings : tuple of Finding
        From comparing the chains or initialisations.
    model_findings : tuple of Finding
        From the model's own checks.
    mild_headline : str
        If set, the headline when only `run_findings` has failures.
    """

    run_findings: tuple[Finding, ...]
    model_findings: tuple[Finding, ...]
    mild_headline: str = ""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.run_findings + self.model_findings

    @property
    def healthy(self) -> bool:
        return all(finding.healthy for finding in self.findings)

    @property
    def headline(self) -> str:
        failed = [finding for finding in self.findings if not finding.healthy]
        if not failed:
            return (self.findings[0].headline if self.findings else "") or tr("This fit has converged.")
        if all(finding.healthy or finding.headline for finding in self.model_findings):
            is_mild = self.mild_headline or all(finding.healthy for finding in self.run_findings)
            headline = next((finding.headline for finding in failed if finding.headline and is_mild), "")
            return headline or self.mild_headline or tr("Do not rely on this fit yet.")
        return tr("Do not rely on this fit yet.")

    @property
    def remedy(self) -> Remedy | None:
        """The parameters that address the first failure which has any."""
        return next((finding.remedy for finding in self.findings if finding.remedy and not finding.healthy), None)

    @property
    def needs_longer_run(self) -> bool:
        """Whether a convergence check failed that more iterations can pass."""
        return any(finding.needs_longer_run and not finding.healthy for finding in self.run_findings)

    @property
    def reasons(self) -> str:
        """The sentences of the failed `run_findings`, or of all if none failed, then those of `model_findings`."""
        run_findings = [finding for finding in self.run_findings if not finding.healthy] or self.run_findings
        return " ".join(finding.sentence for finding in (*run_findings, *self.model_findings))

    @property
    def advice(self) -> str:
        """The recommended actions. Empty if every check passed."""
        return " ".join(dict.fromkeys(f.advice for f in self.findings if f.advice and not f.healthy))

    def __str__(self) -> str:
        return f"{self.headline} {self.reasons} {self.advice}".strip()


def assess_chains(traces: Mapping[str, Trace], model_findings: Sequence[Finding]) -> Verdict:
    """Return a sampler's verdict from the R-hat and bulk ESS of `traces`, which include `LOG_JOINT`."""
    is_mild = all(trace.is_constant or trace.r_hat < _APPROXIMATE_R_HAT for trace in traces.values())
    headline = tr("The broad picture holds, but the exact figures need a longer run.") if is_mild else ""
    return Verdict(tuple(_check_chains(traces)), tuple(model_findings), headline)


def assess_starts(fits: Sequence[Estimator[Any]], model_findings: Sequence[Finding]) -> Verdict:
    """Return an optimiser's verdict: whether `fits[0]` converged, and no other fit has a higher objective."""
    if len(fits) == 1 and model_findings:  # a convex problem has its own optimality check
        return Verdict((), tuple(model_findings))
    if finding := _check_local_optimum(fits):
        return Verdict((finding,), tuple(model_findings), tr("The answer depends on the start."))
    return Verdict(tuple(_check_starts(fits)), tuple(model_findings))


def _check_chains(traces: Mapping[str, Trace]) -> list[Finding]:
    chains = tr(t"The {_spell_number(len(traces[LOG_JOINT].values))} chains")
    for key, trace in traces.items():
        if not np.isfinite(trace.draws).all():
            return [Finding(False, tr(t"Some draws of “{key}” are not finite."), tr("Use a less extreme prior."))]
        if not trace.is_valid:
            return [Finding(False, tr(t"{chains} are too short to judge."), tr("Run longer, or shorten the burn-in."))]
    if not any(trace.is_varying for trace in traces.values()):
        return [Finding(True, tr(t"{chains} agree exactly: every quantity is constant."))]
    r_hat_key, ess_key = find_worst_traces(traces)
    r_hat, ess = traces[r_hat_key].r_hat, traces[ess_key].ess_bulk

    for key in (r_hat_key, LOG_JOINT):
        if _is_multimodal(traces[key]):
            value = format_r_hat(traces[key].r_hat)
            advice = tr("Running longer is unlikely to help. Try another start or algorithm, or a simpler model.")
            sentence = tr(t"{chains} have settled on different answers (R-hat {value} for “{key}”).")
            return [Finding(False, sentence, advice)]
    advice = _recommend_run_length(ess)
    detail = tr(t"R-hat {format_r_hat(r_hat)} for “{r_hat_key}”; it should be under {R_HAT_LIMIT}")
    if r_hat < R_HAT_LIMIT:
        agreement = Finding(True, tr(t"{chains} agree (R-hat {format_r_hat(r_hat)})."))
    else:
        status = tr("nearly agree") if r_hat < _APPROXIMATE_R_HAT else tr("do not agree yet")
        agreement = Finding(False, tr(t"{chains} {status} ({detail})."), advice, needs_longer_run=True)
    if r_hat >= _APPROXIMATE_R_HAT:  # the ESS of unmixed chains is redundant with R-hat
        return [agreement]
    if ess > ESS_LIMIT:
        return [agreement, Finding(True, tr(t"They are worth at least {ess:,.0f} independent draws (bulk ESS)."))]
    clause = tr(t"The draws of “{ess_key}” are worth only {ess:,.0f} independent ones")
    return [
        agreement,
        Finding(False, tr(t"{clause} (bulk ESS; it should be over {ESS_LIMIT})."), advice, needs_longer_run=True),
    ]


def _check_local_optimum(fits: Sequence[Estimator[Any]]) -> Finding | None:
    """Return a failure if `fits[0]` is below the best fit, and has converged or is too slow to reach it."""
    first, objectives, is_best = fits[0], get_final_objectives(fits), find_best_starts(fits)
    deficit = objectives.max() - objectives[0]
    max_gain = _EXTRAPOLATION_FACTOR * first.n_iter_ * np.ptp(first.objective_[-2:]) if first.n_iter_ > 1 else np.inf
    if is_best[0] or not (first.converged_ or deficit > max_gain):
        return None
    sentence = tr(
        t"The first start is stuck in a local optimum: start {objectives.argmax() + 1} of {len(fits)} reached an "
        t"{first.objective_name} higher by {deficit:,.1f}."
    )
    if is_best.sum() == 1:
        advice = tr("Use the best start's answer. No other start confirms it, so try another seed too.")
    else:
        n_best, n_starts = _spell_number(is_best.sum()), _spell_number(len(fits))
        advice = tr(t"Use the best start's answer, which {n_best} of the {n_starts} starts reach.")
    return Finding(False, sentence, advice)


def _check_starts(fits: Sequence[Estimator[Any]]) -> list[Finding]:
    iterations, name = format_count(fits[0].n_iter_, "iteration"), fits[0].objective_name
    if not fits[0].converged_:
        return [
            Finding(
                False,
                tr(t"It was still improving when it stopped, after {iterations}."),
                tr("Run longer."),
                needs_longer_run=True,
            )
        ]
    sentences, n_starts = [tr(t"It came to rest after {iterations}.")], _spell_number(len(fits))
    if n_lower := (~find_best_starts(fits)).sum():
        sentences.append(
            tr(t"None of {n_starts} starts reaches a higher {name}, though {_spell_number(n_lower)} stopped lower.")
        )
    elif len(fits) > 1:
        sentences.append(tr(t"All {n_starts} starts reach the same {name}."))
    return [Finding(True, sentence) for sentence in sentences]


def find_worst_traces(traces: Mapping[str, Trace]) -> tuple[str, str]:
    """Return the keys with the highest R-hat and the lowest bulk ESS. At least one trace must be non-constant."""
    keys = [key for key, trace in traces.items() if trace.is_varying]
    return max(keys, key=lambda key: traces[key].r_hat), min(keys, key=lambda key: traces[key].ess_bulk)


def get_final_objectives(fits: Sequence[Estimator[Any]]) -> np.ndarray:
    return np.array([fit.objective_[-1] if len(fit.objective_) else np.nan for fit in fits])


def find_best_starts(fits: Sequence[Estimator[Any]]) -> np.ndarray:
    """Return a mask, shape (n_fits,), of the fits whose final objective is within tolerance of the highest."""
    objectives = get_final_objectives(fits)
    last_changes = np.array([np.ptp(fit.objective_[-2:]) if fit.converged_ and fit.n_iter_ else 0.0 for fit in fits])
    tolerance = np.maximum(max(1.0, 1e-4 * abs(objectives.max())), _EXTRAPOLATION_FACTOR * last_changes)
    return np.asarray(~(objectives < objectives.max() - tolerance))


def format_r_hat(r_hat: float) -> str:
    """Format `r_hat`, rounding down near `R_HAT_LIMIT` so that a passing value is never displayed as the limit."""
    if r_hat >= 100:
        return tr("over 100")
    return f"{math.floor(r_hat * 1000) / 1000:.3f}" if 1.005 <= r_hat < 1.02 else f"{r_hat:.2f}"


def _spell_number(count: int) -> str:
    return tr("no,one,two,three,four,five,six,seven,eight,nine").split(",")[count] if count < 10 else str(count)


def _is_multimodal(trace: Trace) -> bool:
    """Return whether R-hat is high, and the chains are each stationary or drift too slowly to meet."""
    if not trace.r_hat >= _MULTIMODAL_R_HAT:
        return False
    first_half, second_half = (half.mean(axis=1) for half in np.array_split(trace.draws, 2, axis=1))
    if np.ptp(second_half) > _EXTRAPOLATION_FACTOR * abs(second_half - first_half).max():
        return True
    chains = (replace(trace, values=values[None]) for values in trace.values)
    return all(chain.is_constant or chain.r_hat < _APPROXIMATE_R_HAT for chain in chains)


def _recommend_run_length(ess: float) -> str:
    factor = 1.5 * ESS_LIMIT / ess  # R-hat seldom passes at `ESS_LIMIT` itself
    if factor <= 2:
        return tr("Run longer: twice the iterations should be enough.")
    if factor <= 10:
        return tr(t"Run longer: about {math.ceil(factor)} times the iterations should be enough.")
    return tr(
        "The chains move very slowly, and need over ten times the iterations. "
        "Run much longer, or try another algorithm or a simpler model."
    )
