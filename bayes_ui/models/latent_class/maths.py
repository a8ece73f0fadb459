"""The latent class model's part of the mixtures' Maths tab."""

from bayes_core.i18n import tr
from bayes_ui.models.mixture.maths import FamilyDerivation

DERIVATION = FamilyDerivation(
    parameter_names=tr("weight and profile"),
    description=tr(
        "Given its class, its columns $d$ are independent. A number is Gaussian, a count is Poisson, and a rating or "
        "other category is categorical. A missing value adds no factor, which integrates it out."
    ),
    node="θ<sub>k</sub>",
    prior_node="m, β,<br>a, b, γ",
    symbols=r"\theta",
    model=(
        r"x_{nd} &\sim \mathcal{N}(\mu_{kd}, \lambda_{kd}^{-1}), \quad \mu, \lambda \sim \mathrm{NG}(m, \beta, a, b)",
        r"x_{nd} &\sim \mathrm{Poi}(\lambda_{kd}), \quad \lambda \sim \mathrm{Gam}(a, b)",
        r"x_{nd} &\sim \mathrm{Cat}(\phi_{kd}), \quad \phi \sim \mathrm{Dir}(\gamma)",
    ),
    likelihood=r"\textstyle\prod_d p(x_{nd} \mid \theta_{kd})",
    conditional=(r"\theta_{kd} &RELATION p(\theta_{kd} \mid \hat\tau_{kd})",),
    statistics=(
        r"\hat\tau_{kd} &= \tau_d + \textstyle\sum_i RESP\, t(x_{id})",
        r"t(x) &= (1, x, x^2), \ (1, x) \text{ or } (\delta_{x1}, \dots, \delta_{xC})",
    ),
    expected_log_likelihood=r"\textstyle\sum_d \langle \ln p(x_{nd} \mid \theta_{kd}) \rangle",
    expectations=(
        r"\langle \ln \phi_{kdc} \rangle &= \psi(\hat\gamma_{kdc}) - \psi(\textstyle\sum_j \hat\gamma_{kdj})",
        r"\langle \ln \lambda_{kd} \rangle &= \psi(\hat a_{kd}) - \ln \hat b_{kd}",
    ),
    predictive_name=tr("a product of Student's t, negative binomial and categorical terms"),
    predictive_detail=(
        r"p(x_n \mid X_k) &= \textstyle\prod_d p(x_{nd} \mid \hat\tau_{kd})",
        r"p(x_{nd} = c \mid \hat\tau_{kd}) &= \hat\gamma_{kdc} / \textstyle\sum_j \hat\gamma_{kdj}",
    ),
)
