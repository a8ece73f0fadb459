"""A fitted analysis as a file: a ZIP archive of JSON, NumPy arrays and Parquet, with no pickle.

docs/saved-analyses.md describes the format.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from pyarrow import parquet

from bayes_core import limits
from bayes_core.base.estimator import Estimator
from bayes_core.data.columns import get_logged_column
from bayes_core.data.dataset import Dataset, Recipe, Source
from bayes_core.data.tables import read_source
from bayes_core.data.value_checks import compute_bounds
from bayes_core.errors import InputError, Remedy
from bayes_core.export import saved_header
from bayes_core.i18n import format_quoted_list, quote_text, tr
from bayes_core.runtime.progress import Progress, scale_progress, silent

FORMAT, VERSION = "bayescope-analysis", 2
_CORRUPT_FILE_MESSAGE = tr(
    "This file is damaged, or is not a saved Bayescope analysis. Save it again from the Export tab."
)


@dataclass(frozen=True, eq=False)
class Analysis:
    """A fitted estimator with its fitted recipe.

    Parameters
    ----------
    estimator : Estimator
    recipe : Recipe
    columns : tuple of str
        Names of the columns of the estimator's `X`.
    data_name : str
        Name of the training source.
    read_options : mapping
        Reading options of the training source. Only "split" is saved.
    names : tuple of str
        Names of the clusters, topics or classes.
    page : str
        URL path of the model's page.
    settings : mapping
        Values of the page's controls.
    verdict : str
    tables : mapping of str to DataFrame
        Result tables, by title.
    dataset : Dataset, optional
        The training data, if it is to be saved.
    training_only : bool
        Whether the fit excluded the held-out rows.
    """

    estimator: Estimator[Any]
    recipe: Recipe
    columns: tuple[str, ...]
    data_name: str = ""
    read_options: Mapping[str, Any] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    page: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    verdict: str = ""
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    dataset: Dataset | None = None
    training_only: bool = False

    @property
    def contents(self) -> str:
        """How much training data the analysis contains: "all rows", "some rows" or "no rows"."""
        return "all rows" if self.dataset else "some rows" if self.estimator.snapshot_holds_rows else "no rows"

    @property
    def input_columns(self) -> list[str]:
        """The columns that a table needs in order to be scored."""
        schema = self.recipe.schema
        return [name for name in schema if not get_logged_column(schema, name)]

    def read(self, content: bytes, name: str, progress: Progress = silent, **options: Any) -> Source:
        """Parse a new file with the training schema.

        Parameters
        ----------
        content : bytes
        name : str
            File name, for messages.
        progress : callable
        **options
            The options of `read_table`.

        Returns
        -------
        Source
        """
        return read_source(content, name, progress, trained=self.recipe.schema, **options)

    def score(self, source: Source, progress: Progress = silent) -> tuple[Dataset, pd.DataFrame]:
        """Preprocess and score new rows. A row with an invalid cell is excluded.

        Parameters
        ----------
        source : Source
            An upload that was not parsed by `read` is parsed again.
        progress : callable

        Returns
        -------
        dataset : Dataset
        results : DataFrame of shape (n_rows, n_results)
            One row per row of `dataset.X`.
        """
        if source.content is not None and self.recipe.schema and not source.is_read_for_scoring:
            source = self.read(source.content, source.name, **source.read_options)
        recipe: Any = self.recipe
        if self.recipe.schema:
            source = self._match_columns(source)
        if getattr(recipe, "frequency", ""):  # each row gets one result, regardless of its frequency
            recipe = replace(recipe, frequency="")
        dataset = recipe.prepare(source, scale_progress(progress, 0, 0.5))
        progress(0.5, tr("Scoring the rows"))
        return dataset, self.estimator.row_results(dataset.X, self.names)

    def _match_columns(self, source: Source) -> Source:
        expected = self.input_columns
        absent = [name for name in expected if name not in source.frame]
        if absent and source.content is None and len(expected) == 1 and "text" in source.frame:
            return replace(source, frame=source.frame.rename(columns={"text": expected[0]}))  # text files, or pasted
        if absent:
            unmatched = [name for name in source.frame if name not in self.recipe.schema]
            similar = get_close_matches(absent[0], unmatched, 3, 0) if source.content is not None else []
            message = tr(
                t"{source.name} has no column {format_quoted_list(absent)}. If it has another name there, "
                t"say which (option “rename”); otherwise check the header row."
            )
            renames = [(tr(t"Use {quote_text(name)}"), {name: absent[0]}) for name in similar]
            raise InputError(message, *(Remedy.from_read_options(label, rename=rename) for label, rename in renames))
        return source


def summarize_scores(analysis: Analysis, dataset: Dataset, results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return summary tables of the scored rows by sheet title. They contain no training data."""
    source, first = dataset.source, results.iloc[:, 0]
    facts = [(tr("Scored file"), source.name), (tr("Model fitted to"), analysis.data_name)]
    facts += [(tr("Rows scored"), f"{len(results):,}")]
    facts += [(tr(t"Left out: {reason}"), f"{len(rows):,}") for reason, rows in dataset.excluded_rows.items()]
    facts += [(tr("Note"), str(note)) for note in (*source.notes, *dataset.notes)]
    tables = {"About the scoring": pd.DataFrame(facts, columns=["Item", "Value"])}
    if first.dtype.kind != "f":
        counts = first.value_counts().sort_index().rename("Scored rows").reset_index()
        tables["Scored rows by result"] = counts.assign(Share=counts["Scored rows"] / len(first))
    return tables


def save(analysis: Analysis, progress: Progress = silent) -> bytes:
    """Serialize an analysis.

    Parameters
    ----------
    analysis : Analysis
    progress : callable

    Returns
    -------
    bytes
        The contents of a .bayescope file.
    """
    dataset, estimator = analysis.dataset, analysis.estimator
    plain_fields = ("columns", "data_name", "names", "page", "settings", "verdict", "training_only")
    header = {
        "format": FORMAT,
        "version": VERSION,
        "contains": analysis.contents,
        "estimator": saved_header.encode_estimator(estimator),
        "recipe": saved_header.encode_recipe(analysis.recipe),
        "read_options": {key: value for key, value in analysis.read_options.items() if key == "split"},
        **{name: getattr(analysis, name) for name in plain_fields},
        "tables": list(analysis.tables),
        "credit": dataset.source.credit if dataset else "",
    }
    snapshot = estimator.snapshot() if dataset else estimator.snapshot_for_scoring()
    arrays = {f"model/{name}": array for name, array in snapshot.items()}
    frames = {f"tables/{index}": _convert_for_parquet(frame) for index, frame in enumerate(analysis.tables.values())}
    if dataset:
        arrays |= {"data/kept": dataset.rows, "data/held_out": dataset.held_out}
        arrays |= {f"truth/{name}": array for name, array in dataset.source.truth.items()}
        arrays |= {} if dataset.source.row_numbers is None else {"data/lines": dataset.source.row_numbers}
        frames["data/rows"] = dataset.source.frame
    members, buffer = {**arrays, **frames}, io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        encoded = saved_header.encode_value(header)
        archive.writestr("analysis.json", json.dumps(encoded, ensure_ascii=False, indent=1, allow_nan=False))
        for index, (name, part) in enumerate(members.items()):
            progress(index / len(members), tr("Saving the analysis"))
            if isinstance(part, pd.DataFrame):
                archive.writestr(f"{name}.parquet", part.to_parquet(index=False), zipfile.ZIP_STORED)
            else:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, part, allow_pickle=False)
    return buffer.getvalue()


def load(file: bytes | str | Path, progress: Progress = silent) -> Analysis:
    """Deserialize an analysis in any format up to `VERSION`.

    Parameters
    ----------
    file : bytes, str or Path
        The contents or the path of a .bayescope file.
    progress : callable

    Returns
    -------
    Analysis

    Raises
    ------
    InputError
        If the file is corrupt, too large, or in a newer format.
    """
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    limits.FILE_MEGABYTES.check(len(content) / 1e6, tr("This file"))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            analysis, source, split = _read_archive(archive)
    except InputError:
        raise
    except Exception as error:  # zipfile, NumPy and Arrow raise many types on a corrupt archive
        raise InputError(_CORRUPT_FILE_MESSAGE) from error
    if source is None:
        return analysis
    dataset, (rows, held_out) = analysis.recipe.prepare(source, progress), split
    # A fitted recipe also returns rows that were excluded from training, such as those without a label.
    is_kept = np.isin(dataset.rows, rows)
    if held_out.shape != (is_kept.sum(),):
        raise InputError(_CORRUPT_FILE_MESSAGE)
    y = None if dataset.y is None else dataset.y[is_kept]
    dataset = replace(dataset, X=dataset.X[is_kept], y=y, rows=rows, held_out=held_out)
    return replace(analysis, recipe=_fill_bounds(analysis.recipe, dataset), dataset=dataset)


def _fill_bounds(recipe: Any, dataset: Dataset) -> Recipe:
    """Compute from `dataset` the column bounds that version 1 did not store."""
    schema, frame = dict(recipe.schema), dataset.source.frame
    for name, format in recipe.schema.items():
        if format.type == "number" and format.bounds is None and frame[name].dtype.kind in "iuf":
            schema[name] = replace(format, bounds=compute_bounds(frame[name].to_numpy(dtype=float)[dataset.rows]))
    return cast(Recipe, replace(recipe, schema=schema))


def _read_archive(archive: zipfile.ZipFile) -> tuple[Analysis, Source | None, Any]:
    limits.UNPACKED_MEGABYTES.check(sum(member.file_size for member in archive.infolist()) / 1e6, tr("This file"))
    header = json.loads(archive.read("analysis.json"))
    if header["format"] != FORMAT:
        raise InputError(_CORRUPT_FILE_MESSAGE)
    if header["version"] > VERSION:
        raise InputError(
            tr(
                t"This analysis was saved by a newer Bayescope, in format {header['version']}. "
                t"This one reads up to format {VERSION}: upgrade it to open the file."
            )
        )
    header = saved_header.decode_value(header)
    if header["version"] == 1:
        header = saved_header.migrate_version_1(header)

    def read_arrays(prefix: str) -> dict[str, np.ndarray]:
        names = [name for name in archive.namelist() if name.startswith(prefix) and name.endswith(".npy")]
        return {name[len(prefix) : -4]: np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in names}

    estimator = saved_header.decode_estimator(header["estimator"])
    estimator._validate_parameters()
    analysis = Analysis(
        estimator.restore(read_arrays("model/")),
        saved_header.decode_recipe(header["recipe"]),
        tuple(map(str, header["columns"])),
        str(header["data_name"]),
        dict(header["read_options"]),
        tuple(map(str, header["names"])),
        str(header["page"]),
        dict(header["settings"]),
        str(header["verdict"]),
        {str(title): _read_frame(archive, f"tables/{number}") for number, title in enumerate(header["tables"])},
        training_only=bool(header["training_only"]),
    )
    if header["contains"] != "all rows":
        return analysis, None, None
    data_arrays, rows = read_arrays("data/"), _read_frame(archive, "data/rows")
    if len(data_arrays.get("lines", rows)) != len(rows):
        raise InputError(_CORRUPT_FILE_MESSAGE)
    truth, credit = read_arrays("truth/"), str(header["credit"])
    source = Source(analysis.data_name, rows, credit, truth=truth, row_numbers=data_arrays.get("lines"))
    return analysis, source, (data_arrays["kept"], data_arrays["held_out"].astype(bool))


def _read_frame(archive: zipfile.ZipFile, name: str) -> pd.DataFrame:
    file = parquet.ParquetFile(io.BytesIO(archive.read(f"{name}.parquet")))
    limits.ROWS.check(file.metadata.num_rows, tr("The saved table"))
    limits.check_memory(8 * file.metadata.num_rows * file.metadata.num_columns, tr("Open it on a larger machine."))
    return file.read().to_pandas()


def _convert_for_parquet(table: pd.DataFrame) -> pd.DataFrame:
    """Make the column names unique, and cast object columns to strings."""
    names = [str(name) + " " * list(table.columns[:index]).count(name) for index, name in enumerate(table.columns)]
    table = table.set_axis(names, axis=1)
    return table.astype({name: "str" for name in names if table[name].dtype == object})
