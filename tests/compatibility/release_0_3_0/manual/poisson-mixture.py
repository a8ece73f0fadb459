import numpy as np
from bayes_core import PoissonMixture
from bayes_core.data.examples import earthquakes

X = earthquakes().frame[["Major earthquakes"]]
model = PoissonMixture(3, method="cgs", random_state=0).fit(X)
print(model.weights_, model.rates_)
print(np.percentile(model.posterior(1000)["rates"], [2.5, 97.5], axis=0))
print(model.predict_proba(X.head()))
