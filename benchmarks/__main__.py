"""Run each benchmark suite in a subprocess, and print Markdown tables.

Arguments select suites, such as `svm` for one thread or `svm:2` for two.
"""

import os
import subprocess
import sys
from importlib import import_module

from benchmarks.support.measure import Row

_MODEL_SUITES = ("mixture", "lda", "logistic", "svm")
_ONE_THREAD_SUITES = (
    "clusters",
    "latent_class",
    "regression",
    "prediction",
    "stability",
    "binomial_beta_poisson",
    "text",
    "tables",
    "growth",
)
_TWO_THREAD_SUITES = (*_MODEL_SUITES, "tables", "frames", "waits")
SUITES = (*_MODEL_SUITES, *_ONE_THREAD_SUITES, *(f"{s}:2" for s in _TWO_THREAD_SUITES))
_HEADER = "| Job | Peer | Ours / theirs | Ratio | Target | Quality | Peak memory |\n" + "|---" * 7 + "|"


def format_row(row: Row) -> str:
    ours, theirs = (f"{value:,.0f}" if value >= 1_000 else f"{value:.3g}" for value in (row.ours, row.theirs))
    target = "" if row.target is None else f"{row.target:.3g}×{'' if row.ratio >= row.target else ' **missed**'}"
    ratio = f"{row.ratio:,.{0 if row.ratio >= 20 else 2}f}×"
    cells = (row.job, row.peer, f"{ours} / {theirs} {row.unit}", ratio, target, row.quality, row.memory)
    return f"| {' | '.join(cells)} |"


def run_suite(name: str, n_threads: int) -> None:
    if hasattr(os, "sched_setaffinity"):  # unlike environment variables, this limits every library
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-n_threads:])
    for row in import_module(f"benchmarks.{name}").run_benchmarks():
        print(format_row(row), flush=True)


def main(suites: list[str]) -> int:
    failure_count = 0
    for suite in suites or SUITES:
        name, _, count = suite.partition(":")
        n_threads = int(count or 1)
        print(f"\n### {name}, {n_threads} {'thread' if n_threads == 1 else 'threads'}\n\n{_HEADER}", flush=True)
        libraries = () if name in ("frames", "waits") else ("OPENBLAS", "OMP", "MKL")  # the app sets its own limits
        environment = os.environ | {f"{library}_NUM_THREADS": str(n_threads) for library in libraries}
        command = [sys.executable, "-c", f"from benchmarks.__main__ import run_suite; run_suite({name!r}, {n_threads})"]
        failure_count += subprocess.run(command, env=environment, check=False).returncode != 0
    return failure_count


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
