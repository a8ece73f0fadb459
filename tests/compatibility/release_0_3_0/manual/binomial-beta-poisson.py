from bayes_core import BinomialBetaPoisson

joint = BinomialBetaPoisson(rate=16, a=2, b=4, random_state=0).fit()
print(joint.posterior(1000)["x"].mean())  # near λa / (a + b) = 5.33

for method in ("gibbs", "cgs", "vi"):
    model = BinomialBetaPoisson(rate=16, method=method, random_state=0).fit([9, 12, 7, 10, 11, 8])
    print(method, model.theta_, model.posterior(1000)["theta"].std())
print("exact", model.model_.mean, model.model_.sd, model.model_.log_evidence)
