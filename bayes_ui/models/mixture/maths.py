"""The Maths tab of the mixtures. Each algorithm's text is written once, with placeholders for the family."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from bayes_core.i18n import tr
from bayes_core.models.mixture.inference.sampling import MIN_OVERRELAXED_ROWS
from bayes_ui.app.page import Algorithm, Update
from bayes_ui.forms.controls import Settings
from bayes_ui.models.mixture.extensions import explain_count_extensions, explain_gaussian_extensions
from bayes_ui.rendering.blocks import Block, Chart, Heading, Maths, Row
from bayes_ui.rendering.graphical_model import Node, build_graphical_model
from bayes_ui.rendering.latex import align_equations, format_display_math

_OVERRELAXATION_NOTE = tr(
    t"From {MIN_OVERRELAXED_ROWS:,} rows, most draws are made to fall on the far side of their distribution "
    t"from the last one. This *over-relaxation* leaves the posterior exactly as it is, and crosses "
    t"it in fewer sweeps."
)


@dataclass(frozen=True)
class FamilyDerivation:
    """A family's part of the derivation. In its LaTeX, RESP is cluster k's responsibility for row i."""

    parameter_names: str  # as user-facing text
    description: str
    node: str
    prior_node: str
    symbols: str
    model: tuple[str, ...]
    likelihood: str
    conditional: tuple[str, ...]  # with RELATION for "is drawn from" or "has the factor"
    statistics: tuple[str, ...]
    expected_log_likelihood: str
    expectations: tuple[str, ...]
    predictive_name: str
    predictive_detail: tuple[str, ...]
    extend: Callable[[Settings], Iterable[Block]] = lambda settings: ()  # the departures from the textbook's model

    def build_algorithms(self) -> dict[str, Algorithm]:
        return {"gibbs": self._describe_gibbs(), "cgs": self._describe_cgs(), "vi": self._describe_vi()}

    def _format_factors(self, relation: str) -> str:
        weights = r"\pi &RELATION \mathrm{Dir}(\hat\alpha)"
        return align_equations(*self.conditional, weights).replace("RELATION", relation)

    def _describe_gibbs(self) -> Algorithm:
        assignments = align_equations(
            r"s_n &\sim \mathrm{Cat}(\eta_n)", rf"\eta_{{nk}} &\propto \pi_k\, {self.likelihood}"
        )
        return Algorithm(
            tr("Gibbs sampling"),
            tr("Draws every row's cluster, then every cluster's parameters, in turn. Exact in the long run."),
            tr("Gibbs sampling, alternating the assignments and the parameters"),
            {
                "assignments": Update(
                    assignments,
                    tr("The clusters stood still while each row drew one at random, favouring those that fit it."),
                ),
                "parameters": Update(
                    self._format_factors(r"\sim"),
                    tr(t"The rows kept their colours while each cluster drew its {self.parameter_names} from them."),
                ),
            },
        )

    def _describe_cgs(self) -> Algorithm:
        point = align_equations(
            r"& p(s_n = k \mid X, S_{\setminus n})", r"&\quad \propto (N_k + \alpha)\, p(x_n \mid X_k)"
        )
        caption = tr("One row left its cluster and drew a new one, given where all the others are.")
        return Algorithm(
            tr("Collapsed Gibbs"),
            tr("Moves one row at a time, with the parameters integrated out. Exact, and needs fewer sweeps."),
            tr(t"collapsed Gibbs sampling, with each cluster's {self.parameter_names} integrated out"),
            {"point": Update(point, caption)},
        )

    def _describe_vi(self) -> Algorithm:
        assignments = align_equations(
            r"q(s_n) &= \mathrm{Cat}(\eta_n)",
            r"\ln \eta_{nk} &= \langle \ln \pi_k \rangle + \mathrm{const}",
            rf"&\quad + \langle \ln {self.likelihood} \rangle",
        )
        return Algorithm(
            tr("Variational inference"),
            tr("Fits a simpler distribution to the posterior. Fast, but it can be too sure of itself."),
            tr("mean-field variational inference, with the assignments independent of the parameters"),
            {
                "assignments": Update(
                    assignments, tr("Each row shared itself among the clusters, by how well it expects each to fit.")
                ),
                "parameters": Update(
                    self._format_factors(r"\overset{q}{\sim}"),
                    tr("Each cluster updated its belief about its parameters from its share of the rows."),
                ),
            },
        )

    def build_blocks(self, method: str, settings: Settings) -> Iterator[Block]:
        yield Heading(tr("The model"))
        model = align_equations(r"\pi &\sim \mathrm{Dir}(\alpha)", r"s_n &\sim \mathrm{Cat}(\pi)", *self.model)
        description = tr(t"Each row $x_n$ picks a cluster $s_n$ with the probabilities $\\pi$. {self.description}")
        diagram = self._build_model_diagram(collapsed=method == "cgs")
        yield Row([diagram, Maths(description + format_display_math(model))])
        yield from self.extend(settings)
        yield from {"gibbs": self._explain_gibbs, "cgs": self._explain_cgs, "vi": self._explain_vi}[method]()

    def _format_posterior(self, responsibility: str) -> str:
        counts = r"N_k &= \textstyle\sum_i RESP, \qquad \hat\alpha_k = \alpha + N_k"
        return format_display_math(counts, *self.statistics).replace("RESP", responsibility)

    def _explain_gibbs(self) -> Iterator[Block]:
        yield Heading(tr("How Gibbs sampling fits it"))
        yield Maths(
            tr(
                "If we knew the parameters, each row's cluster would be easy to draw. If we knew the clusters, "
                "so would the parameters be, as the priors are conjugate. Drawing each given the other makes a chain "
                "whose states, in the long run, come from the exact posterior. With $s_{ik} = 1$ where row $i$ is in "
                "cluster $k$, and 0 elsewhere:"
            )
            + self._format_posterior("s_{ik}")
        )
        yield Maths(_OVERRELAXATION_NOTE)

    def _explain_cgs(self) -> Iterator[Block]:
        yield Heading(tr("What is integrated out, and what that couples"))
        explanation = tr(
            t"Conjugacy lets us integrate out $\\pi$ and ${self.symbols}$, which leaves only the assignments "
            t"$S$ to sample. Rows were independent given those parameters, and are so no longer.\n\n"
            t"- Without $\\pi$, every assignment depends on **all the others**, through the cluster sizes.\n"
            t"- Without ${self.symbols}$, every row depends on **the other rows of its cluster**.\n\n"
            t"So rows must move one at a time, but each move takes effect at once. The parameters in the player "
            t"and in Results are recovered from their posterior given $S$."
        )
        yield Row([self._build_dependency_diagram(), Maths(explanation)])
        yield Maths(
            tr(
                "Take row $n$ out, and sum over the other rows $i$, "
                "with $s_{ik} = 1$ for the rows $X_k$ of cluster $k$:"
            )
            + self._format_posterior("s_{ik}")
            + tr(t"and the chance of $x_n$ under cluster $k$ is {self.predictive_name}:")
            + format_display_math(*self.predictive_detail)
        )
        yield Maths(_OVERRELAXATION_NOTE)

    def _explain_vi(self) -> Iterator[Block]:
        yield Heading(tr("How variational inference fits it"))
        variables = rf"S, {self.symbols}, \pi"
        yield Maths(
            tr(
                t"VI looks for the distribution of the form $q(S)\\, q({self.symbols}, \\pi)$ that is closest to the "
                t"posterior. Each update sets one factor to its best, given the other, so this bound never falls:"
            )
            + format_display_math(
                rf"\mathrm{{ELBO}} = \langle \ln p(X, {variables}) - \ln q({variables}) \rangle \le \ln p(X)"
            )
            + tr(
                "Angle brackets are means under $q$. "
                "A row counts towards cluster $k$ by its responsibility $\\eta_{ik}$:"
            )
            + self._format_posterior(r"\eta_{ik}")
            + tr("The responsibilities need these means, where $\\psi$ is the digamma function:")
            + format_display_math(
                align_equations(
                    r"\langle \ln \pi_k \rangle &= \psi(\hat\alpha_k) - \psi(\textstyle\sum_j \hat\alpha_j)",
                    rf"\langle \ln {self.likelihood} \rangle &= {self.expected_log_likelihood}",
                    *self.expectations,
                )
            )
            + tr(
                "The split leaves out how doubt about the assignments feeds doubt about the parameters. Where clusters "
                "overlap, VI's intervals are therefore too narrow."
            )
        )

    def _build_model_diagram(self, collapsed: bool) -> Chart:
        node_kind = "collapsed" if collapsed else "latent"
        nodes = {
            "alpha": Node("α", 0, 1.2, "fixed"),
            "weights": Node("π", 1.2, 1.2, node_kind),
            "s": Node("s<sub>n</sub>", 2.4, 1.2),
            "x": Node("x<sub>n</sub>", 2.4, 0, "observed"),
            "cluster": Node(self.node, 1.2, 0, node_kind),
            "prior": Node(self.prior_node, 0, 0, "fixed"),
        }
        edges = [("alpha", "weights"), ("weights", "s"), ("s", "x"), ("cluster", "x"), ("prior", "cluster")]
        return build_graphical_model(tr("Graphical model"), nodes, edges, {"N": ["s", "x"], "K": ["cluster"]})

    def _build_dependency_diagram(self) -> Chart:
        nodes = {
            "weights": Node("π", 1, 3, "collapsed"),
            "s": Node("s<sub>n</sub>", 0, 2.1),
            "other s": Node("s<sub>i</sub>", 2, 2.1),
            "x": Node("x<sub>n</sub>", 0, 0.9, "observed"),
            "other x": Node("x<sub>i</sub>", 2, 0.9, "observed"),
            "cluster": Node(self.node, 1, 0, "collapsed"),
        }
        edges = [("weights", "s"), ("weights", "other s"), ("s", "x"), ("other s", "other x")]
        edges += [("cluster", "x"), ("cluster", "other x")]
        return build_graphical_model(tr("Any two rows"), nodes, edges, {}, [("s", "other s"), ("x", "other x")])


GAUSSIAN = FamilyDerivation(
    parameter_names=tr("weight, centre and shape"),
    description=tr(
        "It is then drawn from that cluster's Gaussian, which has the mean $\\mu_k$ and the precision matrix "
        "$\\Lambda_k$, the inverse of its covariance."
    ),
    extend=explain_gaussian_extensions,
    node="μ,Λ",
    prior_node="m, β,<br>ν, W",
    symbols=r"\mu, \Lambda",
    model=(
        r"\Lambda_k &\sim \mathcal{W}(\nu, W)",
        r"\mu_k &\sim \mathcal{N}(m, (\beta \Lambda_k)^{-1})",
        r"x_n &\sim \mathcal{N}(\mu_k, \Lambda_k^{-1}), \quad k = s_n",
    ),
    likelihood=r"\mathcal{N}(x_n \mid \mu_k, \Lambda_k^{-1})",
    conditional=(
        r"\Lambda_k &RELATION \mathcal{W}(\hat\nu_k, \hat W_k)",
        r"\mu_k &RELATION \mathcal{N}(\hat m_k, (\hat\beta_k \Lambda_k)^{-1})",
    ),
    statistics=(
        r"\hat\beta_k &= \beta + N_k, \qquad \hat\nu_k = \nu + N_k",
        r"\hat m_k &= (\beta m + \textstyle\sum_i RESP\, x_i) / \hat\beta_k",
        r"\hat W_k^{-1} &= W^{-1} + \textstyle\sum_i RESP\, x_i x_i^\top + \beta m m^\top"
        r" - \hat\beta_k \hat m_k \hat m_k^\top",
    ),
    expected_log_likelihood=r"\tfrac12 \big( \langle \ln |\Lambda_k| \rangle - D \ln 2\pi - D / \hat\beta_k"
    r" - \hat\nu_k (x_n - \hat m_k)^\top \hat W_k (x_n - \hat m_k) \big)",
    expectations=(
        r"\langle \ln |\Lambda_k| \rangle &= \textstyle\sum_{d=1}^D \psi\big(\tfrac{\hat\nu_k + 1 - d}{2}\big)"
        r" + D \ln 2 + \ln |\hat W_k|",
    ),
    predictive_name=tr("Student's t, written with its precision matrix"),
    predictive_detail=(
        r"p(x_n \mid X_k) &= \mathrm{St}\Big(x_n \,\Big|\, \hat m_k,\ \frac{(1 - D + \hat\nu_k) \hat\beta_k}"
        r"{1 + \hat\beta_k} \hat W_k,\ 1 - D + \hat\nu_k\Big)",
    ),
)

POISSON = FamilyDerivation(
    parameter_names=tr("weight and rate"),
    description=tr(
        "Its count in each column $d$ is then Poisson, with that cluster's rate $\\lambda_{kd}$. In the Gamma prior, "
        "$a$ is the shape and $b$ is a rate."
    ),
    extend=explain_count_extensions,
    node="λ<sub>k</sub>",
    prior_node="a, b",
    symbols=r"\lambda",
    model=(
        r"\lambda_{kd} &\sim \mathrm{Gam}(a, b)",
        r"x_{nd} &\sim \mathrm{Poi}(\lambda_{kd}), \quad k = s_n",
    ),
    likelihood=r"\textstyle\prod_d \mathrm{Poi}(x_{nd} \mid \lambda_{kd})",
    conditional=(r"\lambda_{kd} &RELATION \mathrm{Gam}(\hat a_{kd}, \hat b_k)",),
    statistics=(r"\hat a_{kd} &= a + \textstyle\sum_i RESP\, x_{id}, \qquad \hat b_k = b + N_k",),
    expected_log_likelihood=r"\textstyle\sum_d \big( x_{nd} \langle \ln \lambda_{kd} \rangle"
    r" - \hat a_{kd} / \hat b_k - \ln x_{nd}! \big)",
    expectations=(r"\langle \ln \lambda_{kd} \rangle &= \psi(\hat a_{kd}) - \ln \hat b_k",),
    predictive_name=tr("negative binomial in each column"),
    predictive_detail=(
        r"p(x_n \mid X_k) &= \prod_d \mathrm{NB}\Big(x_{nd} \,\Big|\, \hat a_{kd},\ \frac{1}{\hat b_k + 1}\Big)",
        r"\mathrm{NB}(x \mid r, p) &= \frac{\Gamma(x + r)}{x!\, \Gamma(r)} (1 - p)^r p^x",
    ),
)
