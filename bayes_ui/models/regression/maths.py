"""Descriptions and equations of both regressions and their algorithms."""

from collections.abc import Iterator

from bayes_core.i18n import tr
from bayes_ui.app.page import Algorithm, Update
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Chart, Heading, Maths
from bayes_ui.rendering.graphical_model import Node, build_graphical_model

LINEAR_ALGORITHMS = {
    "gibbs": Algorithm(
        tr("Gibbs sampling"),
        tr("Draws from the exact posterior."),
        tr("Gibbs sampling, with Metropolis-corrected updates if the errors are Student-t"),
        {
            "weights": Update(
                r"w \sim p(w \mid \lambda, X, Y)", tr("Given the noise, a new curve was drawn that fits the rows.")
            ),
            "precision": Update(
                r"\lambda \sim p(\lambda \mid w, X, Y)",
                tr("Given that curve, the noise was drawn from its errors. The band follows."),
            ),
        },
    ),
    "vi": Algorithm(
        tr("Variational inference"),
        tr("Treats the weights and the noise as independent. Fast, and close to exact."),
        tr("variational inference, with a full-covariance Gaussian for the weights"),
        {
            "weights": Update(
                r"\ln q(w) = \mathbb{E}_{\neg w}[\ln p(Y, w, \lambda \mid X)] + \text{const}",
                tr("The curves closed in on the rows, as far as the current noise allows."),
            ),
            "precision": Update(
                r"\ln q(\lambda) = \mathbb{E}_{\neg \lambda}[\ln p(Y, w, \lambda \mid X)] + \text{const}",
                tr("The noise was fitted to the curves' expected errors. The band follows."),
            ),
        },
    ),
    "exact": Algorithm(
        tr("Exact, one row at a time"),
        tr("Starts from the prior and adds the rows in order. It needs Gaussian errors."),
        tr("exact integration, in closed form over the weights and by quadrature over the noise"),
        {
            "observe": Update(
                r"p(w, \lambda \mid y_{1:n}) \propto p(y_n \mid x_n, w, \lambda)\, p(w, \lambda \mid y_{1:n-1})",
                tr("The last posterior became the prior, and curves that miss the new row lost their weight."),
            )
        },
    ),
}
COUNT_ALGORITHMS = {
    "gibbs": Algorithm(
        tr("Gibbs sampling"),
        tr("Draws from the exact posterior."),
        tr("Metropolis-within-Gibbs sampling, with a Hamiltonian update of the weights"),
        {
            "weights": Update(
                r"P(w \to w') = \min(1,\ e^{-\Delta\mathcal{H}})",
                tr("All the weights moved along the posterior together. If the move was refused, they stayed."),
            ),
            "precision": Update(
                r"P(r \to r') = \min\Big(1,\ "
                r"\frac{p(r' \mid w, Y)\, g(r \mid r')}{p(r \mid w, Y)\, g(r' \mid r)}\Big)",
                tr("Given that curve, a new dispersion was proposed. A Poisson model skips this step."),
            ),
        },
    ),
    "vi": Algorithm(
        tr("Variational inference"),
        tr("One Gaussian for all the weights. Fast, and close to exact unless counts are scarce."),
        tr("variational inference, with a full-covariance Gaussian for the weights"),
        {
            "weights": Update(
                r"\hat\Lambda \leftarrow (1 - \rho) \hat\Lambda + \rho H, \quad "
                r"\hat m \leftarrow \hat m + \rho \hat\Lambda^{-1} \mathbb{E}_q[\nabla_w \ln p]",
                tr("The curves took a Newton step towards rates that explain the counts better."),
            ),
            "precision": Update(
                r"\hat\mu \leftarrow \hat\mu + \rho\, \hat s^2\, \mathbb{E}_q[\partial \ln p / \partial \ln r]",
                tr("The dispersion took its own Newton step. A Poisson model skips it."),
            ),
        },
    ),
}

_LINEAR_TEXT = tr(r"""
Row $n$ has $M$ features $x_n$, one of them a constant for the intercept, and a number $y_n$. The noise has the
precision $\lambda$, so its sd is $\lambda^{-1/2}$.

$$
\begin{aligned}
w &\sim \mathcal{N}(0, \Lambda^{-1}), \quad \Lambda = I / \sigma^2 \\
\lambda &\sim \mathrm{Gam}(a, b) \\
y_n &\sim \mathcal{N}(w^\top x_n,\ \lambda^{-1})
\end{aligned}
$$

The prior applies to the standardised columns and outcome. Unless you fix the noise, its prior is worth one row.
""")
_STUDENT_TEXT = tr(r"""
Student-t errors give each row its own precision $\lambda u_n$, with $u_n \sim \mathrm{Gam}(\nu / 2, \nu / 2)$. A row
far from the curve explains itself with a small $u_n$, so it hardly moves $w$.
""")
_COUNT_TEXT = tr(r"""
Row $n$ has $M$ features $x_n$, one of them a constant for the intercept, an exposure $t_n$ (1 if there is none), and a
count $y_n$.

$$
\begin{aligned}
w_m &\sim \mathcal{N}(0, \sigma^2) \\
\mu_n &= t_n \exp(w^\top x_n) \\
y_n &\sim \mathrm{Poi}(\mu_n)
\end{aligned}
$$

So a weight multiplies the rate by $e^{w_m}$. The prior applies to the standardised columns, around the pooled rate.
""")
_NEGATIVE_BINOMIAL_TEXT = tr(r"""
The negative binomial multiplies each $\mu_n$ by its own $u_n \sim \mathrm{Gam}(r, r)$, which is integrated out. The
variance becomes $\mu_n + \alpha \mu_n^2$, with the dispersion $\alpha = 1 / r$ and
$\ln \alpha \sim \mathcal{N}(-1, 2.5^2)$.
""")
_FEATURE_TEXTS = {
    "polynomial": tr("Here $x_n$ holds the products of the standardised columns, up to the chosen degree."),
    "radial": tr("Here $x_n$ holds Gaussian bumps, centred on some of the rows."),
    "additive": tr(
        r"Here $x_n$ holds the columns, cosine waves of their ranks, and products of two. The training rows select "
        r"the curves and pairs, and set one $\sigma^2$ for each. Those are then held fixed."
    ),
}
_CONDITIONAL_TEXT = tr(r"""
Given $\lambda$, the weights are Gaussian: $p(w \mid \lambda, X, Y) = \mathcal{N}(\hat m, \hat\Lambda^{-1})$, with

$$
\hat\Lambda = \lambda \sum_n x_n x_n^\top + \Lambda, \qquad \hat m = \hat\Lambda^{-1} \lambda \sum_n y_n x_n.
$$
""")
_CONJUGATE_TEXTS = {
    "gibbs": tr(r"""
Given $w$, the precision is $\mathrm{Gam}\big(a + N/2,\ b + \tfrac12 \sum_n (y_n - w^\top x_n)^2\big)$. A sweep draws
from each in turn.
"""),
    "vi": tr(r"""
It fits $q(w)\, q(\lambda)$. The factor $q(w)$ is that Gaussian with $\mathbb{E}[\lambda]$ for $\lambda$, and

$$
q(\lambda) = \mathrm{Gam}\Big(a + \frac{N}{2},\ b + \frac12 \sum_n \mathbb{E}_q[(y_n - w^\top x_n)^2]\Big).
$$

If the noise is known, $q(w)$ is the exact posterior, and the ELBO is the log evidence.
"""),
    "exact": tr(r"""
Each row adds one term to each sum, so their order does not matter. Integrating $w$ out gives

$$
\ln p(Y \mid \lambda) = -\frac12 \Big( \lambda \sum_n y_n^2 - N \ln \frac{\lambda}{2\pi} -
\hat m^\top \hat\Lambda \hat m + \ln |\hat\Lambda| - \ln |\Lambda| \Big).
$$

One integral over $\lambda$ is left, and a grid computes it. That gives the evidence $p(Y)$, which compares degrees.
"""),
}
_METROPOLIS_TEXT = tr(r"""
Neither conditional has a standard form, so each half of a sweep proposes a move, and Metropolis's rule accepts or
refuses it. That keeps the chain exact. The weights follow a Hamiltonian path from a random push, with the energy
$\mathcal{H}$. The precision comes from a Student-t proposal $g$. A quick variational fit shapes both, so that most
moves are accepted and successive draws are nearly independent.
""")
_STUDENT_VI_TEXT = tr(r"""
It fits Gaussians $q(w)$ and $q(\ln \lambda)$, with each $u_n$ integrated out. The updates have no closed form, so each
is a Newton step towards its optimum, with expectations from Gauss-Hermite quadrature. A step is halved until the ELBO
rises. It starts from a reweighted least-squares fit that already discounts the outliers.
""")
_COUNT_VI_TEXT = tr(r"""
It fits $q(w) = \mathcal{N}(\hat m, \hat\Lambda^{-1})$ and, for the negative binomial,
$q(\ln r) = \mathcal{N}(\hat\mu, \hat s^2)$. Each $w^\top x_n$ is then Gaussian, so the ELBO needs no random draws. For
a Poisson,

$$
\mathbb{E}_q[\mu_n] = t_n \exp\big(\hat m^\top x_n + \tfrac12 x_n^\top \hat\Lambda^{-1} x_n\big), \qquad
H = \sum_n \mathbb{E}_q[\mu_n]\, x_n x_n^\top + I / \sigma^2.
$$

The negative binomial uses Gauss-Hermite quadrature. A step's length $\rho$ is halved until the ELBO rises.
""")
_HEADINGS = {
    "gibbs": tr("How Gibbs sampling fits it"),
    "vi": tr("How variational inference fits it"),
    "exact": tr("The exact posterior"),
}


def build_linear_maths(method: str, settings: Settings) -> Iterator[Block]:
    """Yield the graphical model, and the equations of the linear model and of `method`."""
    is_gaussian = settings["errors"] == "gaussian"
    yield Heading(tr("The model"))
    yield _build_graph(Node("λ", 2.8, 1.3, "fixed" if settings["noise_sd"] else "latent"))
    yield Maths(
        "\n".join([_LINEAR_TEXT, "" if is_gaussian else _STUDENT_TEXT, _FEATURE_TEXTS.get(settings["basis"], "")])
    )
    yield Heading(tr(_HEADINGS[method]))
    if is_gaussian:
        yield Maths(_CONDITIONAL_TEXT + _CONJUGATE_TEXTS[method])
    else:
        yield Maths(_METROPOLIS_TEXT if method == "gibbs" else _STUDENT_VI_TEXT)


def build_count_maths(method: str, settings: Settings) -> Iterator[Block]:
    """Yield the graphical model, and the equations of the count model and of `method`."""
    is_poisson = settings["family"] == "poisson"
    yield Heading(tr("The model"))
    yield _build_graph(None if is_poisson else Node("r", 2.8, 1.3))
    family_text = "" if is_poisson else _NEGATIVE_BINOMIAL_TEXT
    yield Maths("\n".join([_COUNT_TEXT, family_text, _FEATURE_TEXTS.get(settings["basis"], "")]))
    yield Heading(tr(_HEADINGS[method]))
    yield Maths(_METROPOLIS_TEXT if method == "gibbs" else _COUNT_VI_TEXT)


def _build_graph(precision: Node | None) -> Chart:
    nodes = {
        "variance": Node("σ²", 0, 0, "fixed"),
        "weights": Node("w", 1.2, 0),
        "outcome": Node("y<sub>n</sub>", 2.8, 0, "observed"),
        "features": Node("x<sub>n</sub>", 4, 0, "observed"),
    }
    edges = [("variance", "weights"), ("weights", "outcome"), ("features", "outcome")]
    if precision:
        nodes["precision"] = precision
        edges.append(("precision", "outcome"))
    return build_graphical_model(tr("Graphical model"), nodes, edges, {"N": ["outcome", "features"]})
