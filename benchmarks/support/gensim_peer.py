# /// script
# requires-python = "==3.13.*"
# dependencies = ["gensim>=4.4"]
# ///
"""Time gensim's LDA in its own environment, because gensim does not build on Python 3.14.

Reads `counts.npz` and `settings.json` from the directory in `argv[1]`, and writes `result.npz` there.
Settings with `num_models` are for `EnsembleLda`, whose weights are its stable topics. Others are for `LdaModel`.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from gensim.matutils import Sparse2Corpus
from gensim.models import EnsembleLda, LdaModel
from scipy import sparse

directory = Path(sys.argv[1])
X = sparse.csr_matrix(sparse.load_npz(directory / "counts.npz"))
settings = json.loads((directory / "settings.json").read_text())
documents = list(Sparse2Corpus(X, documents_columns=False))
words = {word: str(word) for word in range(X.shape[1])}
start_time = time.perf_counter()
if "num_models" in settings:
    ensemble, candidates = EnsembleLda(corpus=documents, id2word=words, eval_every=None, **settings), []
    for eps in np.arange(1, 11) / 20:  # the default of 0.1 can leave no topic, so keep the radius that finds the most
        ensemble.recluster(eps=eps)
        candidates.append(ensemble.get_topics())
    weights = max(candidates, key=len)
else:
    weights = LdaModel(documents, id2word=words, eval_every=None, **settings).state.get_lambda()
np.savez(directory / "result.npz", seconds=time.perf_counter() - start_time, weights=weights)
