"""`python -m benchmarks.calibrate` prints the tables of docs/calibration.md, and exits with 1 if a target is missed."""

import argparse
import sys
from collections.abc import Mapping, Sequence

import pandas as pd
from joblib import parallel_config
from threadpoolctl import threadpool_limits

from benchmarks.calibrate.choices import compute_choice_table
from benchmarks.calibrate.coverage import build_studies, compute_coverage_table
from benchmarks.calibrate.mixture_extensions import build_extension_experiments
from benchmarks.calibrate.ranks import FAMILYWISE_ERROR_RATE, build_experiments, compute_rank_table
from benchmarks.calibrate.regression import build_regression_experiments, build_regression_studies

TABLES = ("ranks", "coverage", "choices")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibrate", description=__doc__)
    parser.add_argument("--only", choices=TABLES, help="compute one table")
    parser.add_argument("--simulations", type=int, default=500, help="for each sampler's ranks")
    parser.add_argument("--data-sets", type=int, default=100, help="for coverage and choices")
    options = parser.parse_args(arguments)
    selected = [options.only] if options.only else TABLES
    passed = True
    with threadpool_limits(1), parallel_config(n_jobs=1):  # these fits are too small to gain from threads
        if "ranks" in selected:
            experiments = build_experiments() | build_extension_experiments() | build_regression_experiments()
            table = compute_rank_table(experiments, options.simulations)
            passed &= bool(table.Nominal.all())
            limit = f"{FAMILYWISE_ERROR_RATE / len(table):.4f}"
            _print_table(
                f"{options.simulations} simulations for each sampler. A row is nominal when p is over {limit}.",
                table.assign(Nominal=table.Nominal.map({True: "yes", False: "NO"})),
                {"In 50%": ".1%", "In 95%": ".1%", "p": ".3f"},
            )
        if "coverage" in selected:
            table = compute_coverage_table(build_studies() | build_regression_studies(), options.data_sets)
            _print_table(
                f"Coverage over {options.data_sets} data sets, ± one standard error.", _pivot_by_method(table), {}
            )
        if "choices" in selected:
            table = compute_choice_table(options.data_sets)
            passed &= bool((table.Count >= table.Target).all())
            _print_table(f"Counts out of {options.data_sets} data sets.", table, {})
    return 0 if passed else 1


def _pivot_by_method(coverage: pd.DataFrame) -> pd.DataFrame:
    cells = coverage.Coverage.map("{:.1%}".format) + (100 * coverage["Standard error"]).map(" ± {:.1f}".format)
    table = coverage.assign(cell=cells).pivot_table("cell", ["Model", "Parameter"], "Method", "first", sort=False)
    return table.fillna("").reset_index()


def _print_table(caption: str, table: pd.DataFrame, formats: Mapping[str, str]) -> None:
    rows = [[format(value, formats.get(name, "")) for name, value in row.items()] for row in table.to_dict("records")]
    lines = [f"| {' | '.join(cells)} |" for cells in (table.columns, ["---"] * table.shape[1], *rows)]
    print(caption, "", *lines, "", sep="\n", flush=True)


if __name__ == "__main__":
    sys.exit(main())
