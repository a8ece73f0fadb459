from bayes_core import GaussianMixture, diagnose, sweep
from bayes_core.data.examples import old_faithful

X = old_faithful().frame.to_numpy()
model = GaussianMixture(n_components=2, method="gibbs", random_state=0).fit(X)
print(model.weights_, model.means_)
print(diagnose(model, X).verdict)
print(sweep(GaussianMixture(method="vi", random_state=0), X, n_components=[1, 2, 3, 4]).best_params)

for state in GaussianMixture(2, method="vi", init_params="random", random_state=0).iterate(X):
    print(state.iteration, state.objective, state.weights)

before = model.n_iter_
for state in model.resume(X, n_iter=500):
    pass
assert model.n_iter_ == before + 500
