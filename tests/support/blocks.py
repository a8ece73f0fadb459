"""Helpers that expand and index UI blocks."""

import numpy as np
import plotly.graph_objects as go

from bayes_ui.app.page import Fit
from bayes_ui.diagnostics import ComparisonEntry
from bayes_ui.rendering.blocks import Chart, Row, Sections, Table


def flatten_blocks(blocks):
    """Yield the leaf blocks of all rows and sections, validating each chart with Plotly."""
    for block in blocks:
        if isinstance(block, Row):
            yield from flatten_blocks(block.blocks)
        elif isinstance(block, Sections):
            for part in block.parts.values():
                yield from flatten_blocks(part())
        else:
            if isinstance(block, Chart):
                assert "<b>" not in str(go.Figure(block.figure).to_dict())
            yield block


def index_by_title(blocks):
    return {block.title: block for block in flatten_blocks(blocks) if isinstance(block, Chart | Table)}


def make_fit(estimator, dataset, **settings):
    training = np.flatnonzero(~dataset.held_out)
    fitted = estimator if hasattr(estimator, "n_iter_") else estimator.fit(*dataset.training)
    return Fit(dataset, settings, fitted, training, training[:0])


def make_entry(label, estimator, dataset, **settings):
    return ComparisonEntry(label, make_fit(estimator, dataset, **settings), 0.001 * np.arange(1, estimator.n_iter_ + 1))
