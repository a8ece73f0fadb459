"""The SVM's algorithm descriptions and Maths tab."""

from collections.abc import Iterator

import numpy as np

from bayes_core import limits
from bayes_core.i18n import tr
from bayes_ui.app.page import Algorithm, Update
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Heading, Maths

ALGORITHMS = {
    "qp": Algorithm(
        tr("QP (CVXOPT)"),
        tr(
            t"Moves every α at once, in a few large steps. With a kernel, up to {limits.KERNEL_QP_ROWS.maximum:,} rows."
        ),
        tr("CVXOPT's interior-point method for quadratic programmes"),
        {
            "newton": Update(
                r"\begin{pmatrix} Q + D & t \\ t^\top & 0 \end{pmatrix}"
                r"\begin{pmatrix} \Delta\alpha \\ \Delta b \end{pmatrix} = \begin{pmatrix} r \\ 0 \end{pmatrix}",
                tr("One Newton step moved every α together, stopping just short of the bounds."),
            )
        },
    ),
    "smo": Algorithm(
        "SMO",
        tr("Moves two α at a time, in many cheap steps. It suits large data."),
        tr("sequential minimal optimisation with second-order choice of pairs"),
        {
            "pairs": Update(
                r"\alpha_i \mathrel{+}= t_i \delta,\quad \alpha_j \mathrel{-}= t_j \delta,\quad "
                r"\delta = \min\Big(\frac{r_i - r_j}{k_{ii} + k_{jj} - 2 k_{ij}},\ \text{room to the bounds}\Big)",
                tr("The two rows in diamonds disagreed about the intercept, so their α moved to settle it."),
            )
        },
    ),
}

_KERNELS = {
    "linear": tr(r"$k(x, x') = x^\top x'$, so $\phi(x) = x$"),
    "rbf": r"$k(x, x') = \exp(-\gamma \lVert x - x' \rVert^2)$",
    "poly": r"$k(x, x') = (\gamma\, x^\top x' + c_0)^d$",
}
_PROBLEM = tr(r"""
Each row has a class $t_n = \pm 1$, and the boundary is $f(x) = w^\top \phi(x) + b = 0$. The margins $f(x) = \pm 1$ lie
$2 / \lVert w \rVert$ apart, and the SVM makes that as wide as it can. This is the **primal** problem:

$$
PRIMAL
$$

Give each row a multiplier $\alpha_n$. Then $w = \sum_n \alpha_n t_n \phi(x_n)$, and only the products
$k(x, x') = \phi(x)^\top \phi(x')$ remain. Here KERNEL. This is the **dual** problem, which both algorithms solve:

$$
\begin{gathered}
\max_\alpha\ \sum_n \alpha_n - \tfrac12 \sum_i \sum_j \alpha_i \alpha_j t_i t_j\, k(x_i, x_j) \\
\text{with} \quad \sum_n \alpha_n t_n = 0, \quad BOUNDS
\end{gathered}
$$

Every dual value lies below every primal value, and the two meet at the optimum. So the gap in the player says how far
there is to go. An SVM is not Bayesian: it gives one boundary, and no probabilities.
""")
_SOFT_PRIMAL = r"\min_{w, b}\ \tfrac12 \lVert w \rVert^2 + C \sum_n \max\big(0,\ 1 - t_n f(x_n)\big)"
_HARD_PRIMAL = (
    r"\min_{w, b}\ \tfrac12 \lVert w \rVert^2 \qquad \text{with} \quad t_n f(x_n) \ge 1 \ \text{ for every } n"
)
_KKT = tr(r"""
At the optimum every row is in one of three places (the KKT conditions). The small chart in the player shows them.

- Beyond the margin, $t_n f(x_n) \ge 1$, with $\alpha_n = 0$. It could be deleted and nothing would change.
- On the margin, $t_n f(x_n) = 1$, with $0 < \alpha_n < C$.
- Inside the margin or on the wrong side, $t_n f(x_n) \le 1$, with $\alpha_n = C$. A hard margin has none of these.

With more than two classes, each pair has its own SVM and they vote. The curve sums their objectives. Where the
vote is tied the chart is unshaded, and the sum of the decision values picks the class.
""")
_METHODS = {
    "qp": tr(r"""
An interior-point method keeps every $\alpha_n$ strictly inside its bounds, with a barrier that weakens at each step.
Write $Q_{ij} = t_i t_j k(x_i, x_j)$. The barrier adds a diagonal matrix $D$, and $r$ is what is left of the KKT
conditions. The first steps can have a dual below zero, which the curve's logarithmic axis leaves out. No $\alpha_n$
reaches a bound, so the last frame rounds each to the bound that it was heading for, and checks the result.
"""),
    "smo": tr(r"""
Two $\alpha$ are the fewest that can move while $\sum_n \alpha_n t_n = 0$ holds, and their best place has a formula.
Let $r_n = t_n - \sum_j \alpha_j t_j k(x_j, x_n)$, the intercept that would put row $n$ on the margin. SMO takes the row
$i$ with the highest $r$ that can still move, and the partner $j$ with which the dual gains most. On small data each
early frame is one pair; later frames gather more of them.
"""),
}


def build_maths(method: str, settings: Settings) -> Iterator[Block]:
    is_hard, kernel = np.isinf(settings["C"]), _KERNELS[settings["kernel"]]
    primal, bounds = (_HARD_PRIMAL, r"\alpha_n \ge 0") if is_hard else (_SOFT_PRIMAL, r"0 \le \alpha_n \le C")
    yield Heading(tr("The widest margin"))
    yield Maths(_PROBLEM.replace("PRIMAL", primal).replace("KERNEL", kernel).replace("BOUNDS", bounds))
    if settings["class_weight"] == "balanced" and not is_hard:
        yield Maths(
            tr(r"With $D$ equally weighted classes, each row of a class of $N_d$ rows has the cost $C N / (D N_d)$.")
        )
    yield Heading(tr("Support vectors"))
    yield Maths(_KKT)
    yield Heading(ALGORITHMS[method].label)
    yield Maths(_METHODS[method])
