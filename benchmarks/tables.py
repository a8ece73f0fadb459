"""Benchmarks of CSV reading and row export, against pandas."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayes_core import read_table
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.tables import read_source
from bayes_core.export.rows import build_rows_workbook, rows_csv
from benchmarks.support.measure import Row, measure_time

type Columns = dict[str, np.ndarray]


def run_benchmarks(megabytes: float = 100, exported_rows: int = 200_000) -> Iterator[Row]:
    generators = {"measurements": _generate_measurements, "counts": _generate_counts, "mixed columns": _generate_mixed}
    for kind, generate in generators.items():
        row_count = int(megabytes * 1e6 / len(_build_csv(generate, 1_000)) * 1_000)
        yield _benchmark_reading(kind, _build_csv(generate, row_count))
    yield from _benchmark_writing(exported_rows)


def _generate_measurements(rng: np.random.Generator, row_count: int) -> Columns:
    return {f"x{number}": rng.normal(size=row_count) for number in range(10)}


def _generate_counts(rng: np.random.Generator, row_count: int) -> Columns:
    return {f"n{number}": rng.poisson(3.0 ** (number % 8), row_count) for number in range(20)}


def _generate_mixed(rng: np.random.Generator, row_count: int) -> Columns:
    return {
        "id": np.arange(row_count) + 1,
        "day": np.datetime64("2020-01-01") + rng.integers(0, 1_500, row_count),
        "city": rng.choice(["Osaka", "Lyon", "Porto Alegre", "Nairobi"], row_count),
        "code": np.char.add("C", rng.integers(0, 10**7, row_count).astype(str)),
        "visits": rng.poisson(4, row_count),
        "income": rng.lognormal(10, 1, row_count).round(2),
        "height": rng.normal(170, 9, row_count).round(1),
        "score": rng.normal(0, 3, row_count).round(3),
    }


def _build_csv(generate: Callable[[np.random.Generator, int], Columns], row_count: int) -> bytes:
    output = io.BytesIO()
    options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(generate(np.random.default_rng(0), row_count)), output, options)
    return output.getvalue()


def _benchmark_reading(kind: str, content: bytes) -> Row:
    our_seconds, ours = measure_time(partial(read_table, content), repeats=2)
    peer_seconds, theirs = measure_time(lambda: pd.read_csv(io.BytesIO(content)), repeats=2)
    numeric = theirs.select_dtypes("number").columns
    is_equal = ours.shape == theirs.shape and np.allclose(ours[numeric], theirs[numeric], rtol=1e-12)
    job = f"read_table, {len(content) / 1e6:.0f} MB of {kind}"
    return Row(job, "pandas.read_csv", our_seconds, peer_seconds, "s", 1, "same numbers" if is_equal else "DIFFERENT")


def _benchmark_writing(row_count: int) -> Iterator[Row]:
    """Our time includes parsing the upload again for its original text; pandas starts from the joined frame."""
    dataset = NumericRecipe(("income", "height")).prepare(
        read_source(_build_csv(_generate_mixed, row_count), "rows.csv")
    )
    rng = np.random.default_rng(0)
    results = pd.DataFrame({"Cluster": rng.integers(1, 4, row_count), "Probability": rng.random(row_count)})
    frame = dataset.source.frame.join(results)

    def write_pandas_workbook() -> bytes:
        frame.to_excel(output := io.BytesIO(), index=False, engine="xlsxwriter")
        return output.getvalue()

    for kind, peer, ours, theirs in (
        ("CSV", "pandas.to_csv", partial(rows_csv, dataset, results), lambda: frame.to_csv(index=False).encode()),
        ("workbook", "pandas.to_excel", partial(build_rows_workbook, dataset, results, {}), write_pandas_workbook),
    ):
        (our_seconds, our_file), (peer_seconds, peer_file) = measure_time(ours), measure_time(theirs)
        quality = f"files of {len(our_file) / 1e6:.0f} MB and {len(peer_file) / 1e6:.0f} MB"
        yield Row(f"{row_count:,} rows out, as a {kind}", peer, our_seconds, peer_seconds, "s", None, quality)
