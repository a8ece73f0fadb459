import numpy as np
from bayes_core import GaussianMixture
from bayes_core.data.examples import old_faithful

X = old_faithful().frame
model = GaussianMixture(2, method="gibbs", random_state=0).fit(X)
print(model.weights_, model.means_)
print(np.percentile(model.posterior(1000)["means"], [2.5, 97.5], axis=0))

for state in GaussianMixture(2, init_params="random", random_state=0).iterate(X):
    print(state.iteration, state.objective, state.weights)
