import numpy as np
from bayes_core import LDA

rng = np.random.default_rng(0)
topics = np.kron(np.eye(3), np.full(10, 0.1))
counts = rng.multinomial(50, rng.dirichlet([0.1] * 3, 200) @ topics)  # documents × words, dense or sparse

model = LDA(3, method="cgs", random_state=0).fit(counts[:160])
print(model.top_words(5))  # columns, best first
print(model.transform(counts[160:163]).round(2))  # unseen documents' topic shares
print(model.perplexity(counts[160:]), model.coherence(counts))
