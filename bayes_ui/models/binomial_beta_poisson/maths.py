"""The algorithm descriptions and the Maths tab."""

from collections.abc import Iterator

from bayes_core.i18n import tr
from bayes_ui.app.page import Algorithm, Update
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Heading, Maths
from bayes_ui.rendering.graphical_model import Node, build_graphical_model
from bayes_ui.rendering.latex import align_equations

_THETA_EQ = r"\theta \sim \mathrm{Beta}\big(a + \Sigma x,\; b + \Sigma (n - x)\big)"
_FAILURES_EQ = align_equations(
    r"& n_m = x_m + z_m, \quad p(z_m) \propto", r"& \tfrac{\lambda^{z_m}}{z_m!}\, B(a + \Sigma x,\, b + \Sigma z)"
)

ALGORITHMS = {
    "gibbs": Algorithm(
        tr("Gibbs sampling"),
        tr("Draws one variable at a time, holding the others still."),
        tr("Gibbs sampling"),
        {
            "x": Update(
                r"x \sim \mathrm{Bin}(n, \theta)", tr("θ and n stood still, and the n trials were tossed again.")
            ),
            "theta": Update(
                _THETA_EQ, tr("x and n stood still, and θ was drawn to suit those successes and failures.")
            ),
            "n": Update(
                r"n = x + z,\quad z \sim \mathrm{Poi}\big(\lambda (1 - \theta)\big)",
                tr("x and θ stood still, and new failures were drawn and added to x to give n."),
            ),
        },
    ),
    "cgs": Algorithm(
        tr("Collapsed Gibbs"),
        tr("Integrates θ out, so the chain takes longer strides."),
        tr("collapsed Gibbs sampling, with θ integrated out and then drawn from its conditional"),
        {
            "x": Update(r"x \sim \mathrm{BetaBin}(n, a, b)", tr("x was drawn given n alone, over every possible θ.")),
            "row": Update(_FAILURES_EQ, tr("One row's failures were drawn given all the other rows', without θ.")),
            "n": Update(_FAILURES_EQ, tr("The remaining failures were drawn without θ, and added to x to give n.")),
            "theta": Update(_THETA_EQ, tr("θ was drawn only to be reported: the next step does not use it.")),
        },
    ),
    "vi": Algorithm(
        tr("Variational inference"),
        tr("Fits θ and n as if they were independent: quick, and too narrow."),
        tr("mean-field variational inference with q(θ) q(n)"),
        {
            "theta": Update(
                r"q(\theta) = \mathrm{Beta}\big(a + \Sigma \langle x \rangle,\; b + \Sigma \langle n - x \rangle\big)",
                tr("q(θ) was fitted to the expected successes and failures."),
            ),
            "n": Update(
                r"q(n - x) = \mathrm{Poi}\big(\lambda\, e^{\langle \ln (1 - \theta) \rangle}\big)",
                tr("The distribution of the unseen counts was fitted to q(θ)."),
            ),
        },
    ),
}

_MODEL = tr(r"""
A row has $n$ trials, and each succeeds with probability $\theta$. We know $\lambda$, $a$ and $b$.

$$
n \sim \mathrm{Poi}(\lambda), \qquad \theta \sim \mathrm{Beta}(a, b), \qquad x \sim \mathrm{Bin}(n, \theta)
$$

Given $\theta$, the successes $x$ and the failures $z = n - x$ are independent Poisson counts, with means
$\lambda\theta$ and $\lambda(1 - \theta)$. So the exact answer is known, and every algorithm can be checked against it.
With no counts, $\theta$ and $n$ keep their priors and $\mathrm{E}[x] = \lambda a / (a + b)$. With $M$ counts that
share $\theta$, each with its own $n$:

$$
p(\theta \mid x) \propto \theta^{a + \sum x - 1} (1 - \theta)^{b - 1} e^{-M \lambda \theta}
$$
""")
_METHODS = {
    "gibbs": tr(r"""
Each update draws one variable from its distribution given the others, which leaves the joint as it is. Observed counts
are not redrawn. $\theta$ depends only on the sum of the failures, so one Poisson draw serves all the rows.
"""),
    "cgs": tr(r"""
Integrating $\theta$ out leaves the Beta function $B(a + \sum x, b + \sum z)$, which ties every row's failures to all
the others'. They are drawn one at a time, and no longer wait for $\theta$ to move.
"""),
    "vi": tr(r"""
VI looks for the closest distribution of the form $q(\theta)\, q(n)$; with no counts, $x$ shares the second factor and
$q(x) = \mathrm{Poi}(\lambda e^{\langle \ln \theta \rangle})$. With counts, a larger $\theta$ really goes with fewer
trials. $q$ cannot say so, and its sd stays near $\sqrt{1 - \theta}$ of the exact one however many rows there are.
"""),
}


def build_maths(method: str, settings: Settings) -> Iterator[Block]:
    has_counts = settings.get("source") != "generate" or settings.get("generator") != "joint"
    nodes = {
        "rate": Node("λ", 0, 0, "fixed"),
        "n": Node("n", 1.4, 0),
        "x": Node("x", 2.8, 0, "observed" if has_counts else "latent"),
        "theta": Node("θ", 4.2, 0, "collapsed" if method == "cgs" else "latent"),
        "shapes": Node("a, b", 5.6, 0, "fixed"),
    }
    edges = [("rate", "n"), ("n", "x"), ("theta", "x"), ("shapes", "theta")]
    yield Heading(tr("The model"))
    yield Maths(_MODEL)
    yield build_graphical_model(tr("Graphical model"), nodes, edges, {"M": ["n", "x"]} if has_counts else {})
    yield Heading(tr("How it is fitted"))
    yield Maths(_METHODS[method])
