from bayes_core import GaussianMixture, diagnose
from bayes_core.data.examples import old_faithful

X = old_faithful().frame
result = diagnose(GaussianMixture(2, method="gibbs", random_state=0), X)
print(result.verdict)
print(result.summary)
if not result.converged:
    result = result.run_longer()
print(result.best.means_)

from arviz_base import from_dict  # also exported as arviz.from_dict

from bayes_core import PoissonMixture, diagnose
from bayes_core.data.mixture_data import poisson_clusters

result = diagnose(PoissonMixture(3, method="gibbs", random_state=0), poisson_clusters().frame)
print(from_dict(result.to_arviz()).posterior["rates"].mean(["chain", "draw"]))

from bayes_core import PoissonMixture, diagnose
from bayes_core.data.examples import earthquakes
from bayes_core.predictive import judge_check

X = earthquakes().frame[["Major earthquakes"]]
findings = [judge_check(check) for check in diagnose(PoissonMixture(1, random_state=0), X).checks]
failed = [finding for finding in findings if not finding.healthy]
assert failed  # the counts vary more than one Poisson allows
print(failed[0].sentence, failed[0].advice)

from bayes_core import GaussianMixture, sweep
from bayes_core.data.mixture_data import gaussian_clusters

X = gaussian_clusters(clusters=4, overlap=0).frame
result = sweep(GaussianMixture(random_state=0), X, n_components=range(1, 9))
assert result.best_params == {"n_components": 4}
print(result.reason)
print(result.scores)
