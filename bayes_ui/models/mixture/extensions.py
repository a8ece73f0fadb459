"""The part of the Maths tab that says how a mixture departs from the textbook's."""

from collections.abc import Iterator

from bayes_core.i18n import tr
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Heading, Maths
from bayes_ui.rendering.latex import format_display_math


def _build_section(parts: list[str], settings: Settings) -> Iterator[Block]:
    if parts and settings.get("keep_missing"):
        parts.append(tr("**Missing values** are integrated out: a row is weighed by the density of the values it has."))
    if parts:
        yield Heading(tr("What these settings change"))
        yield from map(Maths, parts)
        yield Maths(
            tr(
                "Given these further variables, the updates below apply. Gibbs sampling draws them too. VI gives each "
                "row's variables a factor of $q$, and sets the scales that the clusters share to their best values. "
                "Collapsed Gibbs does not apply, because the parameters can no longer be integrated out."
            )
        )


def explain_gaussian_extensions(settings: Settings) -> Iterator[Block]:
    parts, covariance_type = [], settings.get("covariance_type", "full")
    if settings.get("tail_degrees_of_freedom"):
        text = tr(
            "**Heavy tails.** Each row has a weight $u_n$, which is small for an outlier. That gives Student's t:"
        )
        equation = r"u_n &\sim \mathrm{Gam}(2, 2), \qquad x_n \sim \mathcal{N}(\mu_k, (u_n \Lambda_k)^{-1})"
        parts.append(text + format_display_math(equation))
    if covariance_type != "full":
        text = {
            "pooled": tr(
                "**Similar shapes.** The clusters learn $W$ together, so each covariance is drawn to a common one."
            ),
            "tied": tr("**The same shape.** All clusters have one $\\Lambda$, and $W$ is learned."),
            "diag": tr("**Uncorrelated columns.** Each $\\Lambda_k$ is diagonal, and $W$ is learned."),
        }[covariance_type]
        equation = r"W^{-1} &\sim \mathcal{W}(g, \mathrm{diag}(\tau)^{-1}), \qquad \tau_d, \beta \sim \mathrm{Gam}"
        parts.append(text + format_display_math(equation))
        parts.append(
            tr(
                "**A variance floor.** Each value is blurred by its column's rounding $H$. That adds "
                "$\\mathrm{tr}(\\Lambda_k H)$ to every squared distance, so equal values cannot form a spike."
            )
        )
    return _build_section(parts, settings)


def explain_count_extensions(settings: Settings) -> Iterator[Block]:
    parts = []
    if settings.get("exposure"):
        parts.append(tr("**Exposure.** A row with the exposure $e_n$ has the mean $e_n \\lambda_{kd}$."))
    if settings.get("family", "poisson") != "poisson":
        text = tr("**Negative binomial counts** have a dispersion $r_d$. A Beta prior on $p$ takes the Gamma's place:")
        equation = r"x_{nd} &\sim \mathrm{NB}(r_d e_n / \bar e, p_{kd}), \qquad"
        equation += r" \lambda_{kd} = \frac{r_d\, p_{kd}}{\bar e\, (1 - p_{kd})}"
        parts.append(text + format_display_math(equation))
    if settings.get("zero_inflated"):
        parts.append(
            tr("**Extra zeros.** With probability $\\psi_d \\sim \\mathrm{Beta}(1, 1)$, a count is 0 in any cluster.")
        )
    return _build_section(parts, settings)
