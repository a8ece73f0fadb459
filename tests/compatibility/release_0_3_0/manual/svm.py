from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bayes_core import SVM

X, y = load_wine(return_X_y=True)
pipeline = make_pipeline(StandardScaler(), SVM("smo", C=1, kernel="rbf")).fit(X, y)
print(pipeline.score(X, y), len(pipeline[-1].support_))

for state in SVM("qp", kernel="linear").iterate(StandardScaler().fit_transform(X), y):
    print(state.iteration, state.objective, state.primal)  # the dual and the primal close in
