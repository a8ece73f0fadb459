"""An upload's default clusters against mclust and k-means, on public tables with known groups, at the true K.

Every method gets the columns that the page selects. The peers get each column's mean in place of a missing value.
mclust chooses its covariance model by BIC. k-means takes the best of ten starts on standardised columns.
`python -m benchmarks.clusters tuning` prints each table of one half.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.support.cluster_panel import LabelledTable, load_tables
from benchmarks.support.measure import Row
from benchmarks.support.uploads import plan_upload

MIN_MARGIN, MIN_AGREEMENT, MIN_AGREEING_SHARE = 0.1, 0.9, 0.9
_R_PREFIX = Path(sys.prefix) / "mclust"


def find_rscript() -> Path:
    """Return an Rscript that has mclust, which is installed from conda-forge on first use."""
    if not (rscript := _R_PREFIX / "bin" / "Rscript").exists():
        if not (micromamba := shutil.which("micromamba")):
            raise SystemExit("This suite installs mclust with micromamba. Put micromamba on PATH.")
        subprocess.run([micromamba, "create", "-qyp", _R_PREFIX, "-c", "conda-forge", "r-mclust"], check=True)
    return rscript


def run_mclust(X: np.ndarray, n_groups: int) -> tuple[float, np.ndarray]:
    """Return the seconds that the fit took in R, and its labels."""
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(path := Path(directory) / f"table.{n_groups}.csv", X, delimiter=",")
        subprocess.run([find_rscript(), Path(__file__).parent / "support" / "mclust_peer.R", directory], check=True)
        output = np.loadtxt(f"{path}.out")
    return output[0], output[1:]


def score_table(table: LabelledTable) -> dict[str, float]:
    fits = [plan_upload("gaussian_mixture", table.source, n_components=table.n_groups, seed=seed) for seed in (0, 1)]
    X, start = fits[0].dataset.X, time.perf_counter()
    first, second = (fit.estimator.fit_predict(X) for fit in fits)
    seconds, impute = (time.perf_counter() - start) / 2, SimpleImputer().fit_transform
    raw = impute(table.source.frame[list(fits[0].settings["columns"])].to_numpy(dtype=float))
    (mclust_seconds, mclust), kmeans = (
        run_mclust(raw, table.n_groups),
        KMeans(table.n_groups, n_init=10, random_state=0),
    )
    labels = {"ours": first, "mclust": mclust, "k-means": kmeans.fit_predict(scale(raw))}
    labels["k-means on our logarithms"] = kmeans.fit_predict(scale(impute(X)))
    scores = {name: adjusted_rand_score(table.labels, values) for name, values in labels.items()}
    return scores | {"agreement": adjusted_rand_score(first, second), "ours s": seconds, "mclust s": mclust_seconds}


def score_half(half: str) -> pd.DataFrame:
    return pd.DataFrame({table.source.name: score_table(table) for table in load_tables(half)}).T


def run_benchmarks() -> Iterator[Row]:
    scores = score_half("held-out")
    means, job = scores.mean(), f"{len(scores)} tables not tuned to"
    for peer in ("mclust", "k-means", "k-means on our logarithms"):
        target = 1 + MIN_MARGIN / means[peer] if peer in ("mclust", "k-means") else None
        differences = scores["ours"] - scores[peer]
        quality = f"margin {differences.mean():.3f} ± {differences.sem():.3f}"
        quality += f"; over 0.05 higher on {(differences > 0.05).sum()} tables, lower on {(differences < -0.05).sum()}"
        yield Row(f"Mean adjusted Rand index, {job}", peer, means["ours"], means[peer], "ARI", target, quality)
    share = (scores["agreement"] >= MIN_AGREEMENT).mean()
    yield Row(f"The same clusters from another seed, {job}", "the goal", share, MIN_AGREEING_SHARE, "share", 1, "")
    medians = scores.median()
    quality = (
        f"in all, {scores['ours s'].sum():.0f} s against {scores['mclust s'].sum():.0f} s; ours includes the chain"
    )
    yield Row(f"Median fit, {job}", "mclust", medians["ours s"], medians["mclust s"], "s", None, quality)


if __name__ == "__main__":
    results = score_half(sys.argv[1] if sys.argv[1:] else "held-out")
    print(pd.concat([results, results.mean().to_frame("Mean").T]).round(3).to_string())
