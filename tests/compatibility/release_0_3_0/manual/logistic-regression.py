import numpy as np
from sklearn.datasets import load_iris

from bayes_core import LogisticRegression

X, y = load_iris(return_X_y=True)
model = LogisticRegression(method="gibbs", random_state=0).fit(X, y)
print(model.predict_proba(X[[0, 70]]).round(2))

coef = model.posterior(1_000)["coef"]  # draws × classes × features, in the units of X
petal_width = coef[:, 2, 3] - coef[:, 1, 3]  # virginica against versicolor
print(np.quantile(petal_width, [0.025, 0.975]))
