"""The equations of LDA and of each algorithm's updates."""

from collections.abc import Iterator

from bayes_core.i18n import tr
from bayes_ui.app.page import Algorithm, Update
from bayes_ui.forms.controls import Settings
from bayes_ui.rendering.blocks import Block, Chart, Heading, Maths, Row
from bayes_ui.rendering.graphical_model import Node, build_graphical_model
from bayes_ui.rendering.latex import align_equations, format_display_math

_COLLAPSED_CONDITIONAL = align_equations(
    r"& p(z_{dn} = k \mid W, Z_{\setminus dn})",
    r"&\quad \propto (N_{dk} + \alpha)\, \frac{N_{kv} + \beta}{N_k + V\beta}, \quad v = w_{dn}",
)

ALGORITHMS = {
    "cgs": Algorithm(
        tr("Collapsed Gibbs"),
        tr("Redraws one word's topic at a time, given all the others. Exact, and usually the best choice."),
        tr("collapsed Gibbs sampling, with the topics and each document's shares integrated out"),
        {
            "word": Update(
                _COLLAPSED_CONDITIONAL,
                tr(
                    "One word of the sample document drew a topic, favouring those common in this document "
                    "and those that use this word elsewhere."
                ),
            ),
            "assignments": Update(
                _COLLAPSED_CONDITIONAL, tr("The remaining words drew their topics in the same way, one at a time.")
            ),
        },
    ),
    "gibbs": Algorithm(
        tr("Gibbs sampling"),
        tr("Draws every word's topic, then the topics and shares, in turn. Exact, but needs more sweeps."),
        tr("Gibbs sampling, alternating the words' topics with the topics and each document's shares"),
        {
            "assignments": Update(
                r"p(z_{dn} = k) \propto \theta_{dk}\, \phi_{kv}, \quad v = w_{dn}",
                tr("The topics stood still while every word drew one, by its document's shares and the topics' words."),
            ),
            "parameters": Update(
                align_equations(
                    r"\theta_d &\sim \mathrm{Dir}(\alpha + N_{d1}, \dots, \alpha + N_{dK})",
                    r"\phi_k &\sim \mathrm{Dir}(\beta + N_{k1}, \dots, \beta + N_{kV})",
                ),
                tr(
                    "The words kept their colours while the topics and the documents' shares "
                    "were drawn from their counts."
                ),
            ),
        },
    ),
    "vi": Algorithm(
        tr("Variational inference"),
        tr("Fits a simpler distribution to the posterior. It needs few passes, but can settle on poorer topics."),
        tr("mean-field variational inference, with the words' topics independent of the parameters"),
        {
            "assignments": Update(
                align_equations(
                    r"\eta_{dnk} &\propto \exp(\langle \ln \theta_{dk} \rangle + \langle \ln \phi_{kv} \rangle)",
                    r"q(\theta_d) &= \mathrm{Dir}(\hat\alpha_d), \quad \hat\alpha_{dk} = \alpha + N_{dk}",
                ),
                tr("Each document shared its words among the topics, and updated its own shares to match."),
            ),
            "parameters": Update(
                r"q(\phi_k) = \mathrm{Dir}(\hat\beta_k), \quad \hat\beta_{kv} = \beta + N_{kv}",
                tr("Each topic updated its belief about its words from its share of every document."),
            ),
        },
    ),
}

_COUNT_NOTATION = tr(
    "$N_{dk}$ counts the words of document $d$ in topic $k$, $N_{kv}$ the uses of word $v$ in topic $k$, "
    "and $N_k$ all the words in topic $k$."
)


def build_maths(method: str, settings: Settings) -> Iterator[Block]:
    yield Heading(tr("The model"))
    description = tr(
        "A topic $\\phi_k$ gives a probability to each of the $V$ words of the vocabulary. Document $d$ has its own "
        "shares $\\theta_d$ of the $K$ topics. Each of its words picks a topic $z_{dn}$ by those shares, and is then "
        "drawn from that topic. The order of the words plays no part."
    )
    model = format_display_math(
        r"\phi_k &\sim \mathrm{Dir}(\beta)",
        r"\theta_d &\sim \mathrm{Dir}(\alpha)",
        r"z_{dn} &\sim \mathrm{Cat}(\theta_d)",
        r"w_{dn} &\sim \mathrm{Cat}(\phi_k), \quad k = z_{dn}",
    )
    yield Row([_build_model_diagram(collapsed=method == "cgs"), Maths(description + model)])
    if settings["learn_doc_topic_prior"]:
        yield Maths(
            tr(
                "Here each topic has its own $\\alpha_k$, which is estimated before the run and then held fixed. "
                "Below, read $\\alpha_k$ for $\\alpha$, and $\\sum_k \\alpha_k$ for $K\\alpha$."
            )
        )
    yield from {"cgs": _explain_collapsed_gibbs, "gibbs": _explain_gibbs, "vi": _explain_vi}[method]()


def _explain_gibbs() -> Iterator[Block]:
    yield Heading(tr("How Gibbs sampling fits it"))
    explanation = tr(
        "Given $\\Theta$ and $\\Phi$, the words' topics are independent of each other. Given those topics, $\\Theta$ "
        "and $\\Phi$ are Dirichlet again, with counts added to the priors. Drawing each given the other makes a chain "
        "whose states, in the long run, come from the exact posterior."
    )
    yield Maths(f"{explanation} {_COUNT_NOTATION}")


def _explain_collapsed_gibbs() -> Iterator[Block]:
    yield Heading(tr("What is integrated out, and what that couples"))
    explanation = tr(
        "Conjugacy lets us integrate out $\\Theta$ and $\\Phi$, which leaves only the words' topics $Z$ to sample. "
        "Words were independent given those parameters, and are so no longer.\n\n"
        "- Without $\\theta_d$, a word's topic depends on **the other words of its document**.\n"
        "- Without $\\phi_k$, a word depends on **the other words of its topic**, in every document.\n\n"
        "So words must move one at a time, but each move takes effect at once."
    )
    yield Row([_build_coupling_diagram(), Maths(explanation)])
    note = tr("A word is left out of them while its topic is drawn. The parameters are recovered from the counts:")
    means = format_display_math(
        r"\langle \phi_{kv} \rangle &= \frac{N_{kv} + \beta}{N_k + V\beta}, \qquad "
        r"\langle \theta_{dk} \rangle = \frac{N_{dk} + \alpha}{N_d + K\alpha}"
    )
    yield Maths(f"{_COUNT_NOTATION} {note}{means}")


def _explain_vi() -> Iterator[Block]:
    yield Heading(tr("How variational inference fits it"))
    yield Maths(
        tr(
            "VI looks for the distribution of the form $q(Z)\\, q(\\Theta, \\Phi)$ that is closest to the posterior, "
            "by raising this bound:"
        )
        + format_display_math(
            r"\mathrm{ELBO} &= \langle \ln p(W, Z, \Theta, \Phi) - \ln q(Z, \Theta, \Phi) \rangle \le \ln p(W)"
        )
        + tr(
            t"Angle brackets are means under $q$. A word counts towards topic $k$ by "
            t"$\\eta_{{dnk}} = q(z_{{dn}} = k)$, so the counts are fractions: {_COUNT_NOTATION}"
            t" With $\\psi$ the digamma function:"
        )
        + format_display_math(
            r"\langle \ln \theta_{dk} \rangle &= \psi(\hat\alpha_{dk}) - \psi(\textstyle\sum_j \hat\alpha_{dj})",
            r"\langle \ln \phi_{kv} \rangle &= \psi(\hat\beta_{kv}) - \psi(\textstyle\sum_u \hat\beta_{ku})",
        )
        + tr("The bound has many local peaks, so another seed can give other topics.")
    )


def _build_model_diagram(collapsed: bool) -> Chart:
    parameter_kind = "collapsed" if collapsed else "latent"
    nodes = {
        "alpha": Node("α", 0, 1.6, "fixed"),
        "shares": Node("θ<sub>d</sub>", 1.3, 1.6, parameter_kind),
        "z": Node("z<sub>dn</sub>", 2.5, 1.6),
        "w": Node("w<sub>dn</sub>", 3.6, 1.6, "observed"),
        "topic": Node("φ<sub>k</sub>", 3.6, 0.1, parameter_kind),
        "beta": Node("β", 2.4, 0.1, "fixed"),
    }
    edges = [("alpha", "shares"), ("shares", "z"), ("z", "w"), ("topic", "w"), ("beta", "topic")]
    plates = {"D": ["shares", "z", "w"], "N": ["z", "w"], "K": ["topic"]}
    return build_graphical_model(tr("Graphical model"), nodes, edges, plates)


def _build_coupling_diagram() -> Chart:
    nodes = {
        "shares": Node("θ<sub>d</sub>", 1, 3, "collapsed"),
        "z": Node("z<sub>dn</sub>", 0, 2.1),
        "other z": Node("z<sub>di</sub>", 2, 2.1),
        "w": Node("w<sub>dn</sub>", 0, 0.9, "observed"),
        "other w": Node("w<sub>di</sub>", 2, 0.9, "observed"),
        "topic": Node("φ<sub>k</sub>", 1, 0, "collapsed"),
    }
    edges = [("shares", "z"), ("shares", "other z"), ("z", "w"), ("other z", "other w")]
    edges += [("topic", "w"), ("topic", "other w")]
    couplings = [("z", "other z"), ("w", "other w")]
    return build_graphical_model(tr("Two words of one document"), nodes, edges, {}, couplings)
