"""Descriptions and equations of the model and its three algorithms."""

from collections.abc import Iterator

from bayes_core.i18n import tr
from bayes_ui.app.page import Algorithm, Update
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Heading, Maths
from bayes_ui.rendering.graphical_model import Node, build_graphical_model

_MEAN_UPDATE = Update(
    r"\mu \leftarrow \mu - \rho\, H^{-1} \Big( \sum_n \mathbb{E}_q[p_n - y_n] \otimes x_n + \mu / \sigma^2 \Big)",
    tr("The centre of q took a Newton step towards weights that explain the labels better."),
)
ALGORITHMS = {
    "gibbs": Algorithm(
        tr("Gibbs sampling"),
        tr("Draws from the exact posterior."),
        tr("Pólya-Gamma Gibbs sampling, over-relaxed or with a Metropolis-corrected Hamiltonian move in each sweep"),
        {
            "omega": Update(
                r"\omega_{nd} \sim \mathrm{PG}(1,\ w_d^\top x_n - c_{nd})",
                tr("Each row drew its ω. Rings mark the larger ones, which tend to lie near the boundary."),
            ),
            "weights": Update(
                r"w_d \sim \mathcal{N}(\hat m_d,\ \hat\Lambda_d^{-1})",
                tr("Given ω, one class's weights are Gaussian, and a new boundary was drawn from that."),
            ),
            "hmc": Update(
                r"P(W \to W') = \min(1,\ e^{-\Delta\mathcal{H}})",
                tr("All the weights glided along the posterior together. If the move was refused, they stayed."),
            ),
            "shift": Update(
                r"\bar w \sim \mathcal{N}(0,\ \sigma^2 I / D)",
                tr("The classes' mean weight was redrawn. No boundary depends on it."),
            ),
        },
    ),
    "vi": Algorithm(
        tr("Mean-field VI"),
        tr("An independent Gaussian for each weight. It misses their correlations."),
        tr("mean-field Gaussian variational inference, with reparameterised draws"),
        {
            "mean": _MEAN_UPDATE,
            "precision": Update(
                r"s_{md}^{-2} \leftarrow (1 - \rho)\, s_{md}^{-2} + \rho \Big( \sigma^{-2} + "
                r"\sum_n \mathbb{E}_q[p_{nd}(1 - p_{nd})]\, x_{nm}^2 \Big)",
                tr("Each weight's width moved towards what the rows near the boundary allow."),
            ),
        },
    ),
    "vi-full": Algorithm(
        tr("Full VI"),
        tr("One Gaussian for all the weights. Fast, and usually close to exact."),
        tr("full-covariance Gaussian variational inference, with reparameterised draws"),
        {
            "mean": _MEAN_UPDATE,
            "precision": Update(
                r"\Sigma^{-1} \leftarrow (1 - \rho)\, \Sigma^{-1} + \rho\, H",
                tr("The shape of q moved towards the posterior's curvature, correlations included."),
            ),
        },
    ),
}

_MODEL_TEXT = tr(r"""
Row $n$ has $M$ features $x_n$, one of them a constant for the intercept, and one of $D$ classes $y_n$.

$$
\begin{aligned}
w_{md} &\sim \mathcal{N}(0, \sigma^2) \\
y_n &\sim \mathrm{Cat}(p_n), \quad p_n = \mathrm{softmax}(W^\top x_n)
\end{aligned}
$$

Adding one vector to every class's weights changes no probability, so results are differences between classes.
A prediction is $\mathrm{softmax}(W^\top x)$ averaged over the posterior, so it fades where the draws disagree.
""")
_FEATURE_TEXTS = {
    "polynomial": tr("Here $x_n$ holds the products of the standardised columns, up to the chosen degree."),
    "radial": tr(r"Here $x_{nm} = \exp(-\lVert u_n - c_m \rVert^2 / 2\ell^2)$: bumps at $c_m$, among the rows $u_n$."),
    "additive": tr(r"""
Here $x_n$ holds each column, waves $\cos(k \pi u)$ of a column $u$ that is mapped to $[0, 1]$ mostly by rank, and
products of two columns' waves. The terms of one column, curve or interaction $g$ share a shrinkage prior,
$w_m \sim \mathcal{N}(0, \tau_g^2 / k^2)$, so fast waves cost more. A curve or an interaction enters only if its
posterior odds exceed 1, and each $\tau_g$ comes from the marginal likelihood (empirical Bayes). Both are settled under
a Laplace approximation before the run, and the intervals take them as given.
"""),
}
_GIBBS_TEXT = tr(r"""
Against the rest, class $d$ is a two-class problem with the offset
$c_{nd} = \log \sum_{j \ne d} e^{w_j^\top x_n}$. A Pólya-Gamma variable $\omega_{nd}$ for each row makes its likelihood
Gaussian in $w_d$, with

$$
\begin{aligned}
\hat\Lambda_d &= \sum_n \omega_{nd}\, x_n x_n^\top + \tau I, \quad \tau = \frac{D - 1}{D \sigma^2} \\
\hat\Lambda_d \hat m_d &= \sum_n \big(y_{nd} - \tfrac12 + \omega_{nd} c_{nd}\big) x_n + \tau\, \bar w_{-d}
\end{aligned}
$$

The classes' mean weight $\bar w$ is integrated out for this draw, so the prior is centred on the mean of the other
classes, $\bar w_{-d}$. These steps are short where classes are rare or well apart. So each sweep adds one Hamiltonian
move, a glide from a random push. Metropolis's rule, on the change in its energy $\mathcal{H}$, keeps the chain exact.
Where two large classes overlap widely, a cheaper trick replaces the glide: each draw of $w_d$ is made to fall on the
far side of $\hat m_d$ from the last one, which is called over-relaxation.
""")
_VI_TEXT = tr(r"""
$$
\mathrm{ELBO} = \sum_n \mathbb{E}_q[\log p(y_n \mid x_n, W)] - \mathrm{KL}(q \,\Vert\, p)
$$

The first term is averaged over standard normal draws $\varepsilon$, each used with both signs. The cross entropy's
gradient is $(p_{nd} - y_{nd})\, x_{nm}$, and the expected curvature is

$$
H = \sum_n \mathbb{E}_q[\mathrm{diag}(p_n) - p_n p_n^\top] \otimes x_n x_n^\top + I / \sigma^2.
$$

A step's length $\rho$ is halved until the ELBO rises, so there is no learning rate to tune.
""")
_METHOD_NAMES = {"gibbs": tr("Gibbs sampling"), "vi": tr("mean-field VI"), "vi-full": tr("full VI")}
_FAMILY_TEXTS = {
    "vi": tr(
        r"It fits $q(W) = \prod_{m,d} \mathcal{N}(\mu_{md}, s_{md}^2)$ through "
        r"$W = \mu + s \odot \varepsilon$. Its ellipse in weight space cannot tilt."
    ),
    "vi-full": tr(r"It fits $q(W) = \mathcal{N}(\mu, \Sigma)$ through $W = \mu + \Sigma^{1/2} \varepsilon$."),
}


def build_maths(method: str, settings: Settings) -> Iterator[Block]:
    """Yield the graphical model, and the equations of the model and of `method`."""
    nodes = {
        "variance": Node("σ²", 0, 0, "fixed"),
        "weights": Node("w<sub>d</sub>", 1.2, 0),
        "label": Node("y<sub>n</sub>", 2.8, 0, "observed"),
        "features": Node("x<sub>n</sub>", 4, 0, "observed"),
    }
    edges = [("variance", "weights"), ("weights", "label"), ("features", "label")]
    row_nodes = ["label", "features"]
    if method == "gibbs":
        nodes["omega"] = Node("ω<sub>n</sub>", 2.8, 1.1)
        edges += [("weights", "omega"), ("features", "omega")]
        row_nodes.append("omega")
    yield Heading(tr("The model"))
    yield build_graphical_model(tr("Graphical model"), nodes, edges, {"D": ["weights"], "N": row_nodes})
    yield Maths(_MODEL_TEXT + "\n" + _FEATURE_TEXTS.get(settings["basis"], ""))
    yield Heading(tr(t"How {_METHOD_NAMES[method]} fits it"))
    yield Maths(_GIBBS_TEXT if method == "gibbs" else _FAMILY_TEXTS[method] + "\n" + _VI_TEXT)
