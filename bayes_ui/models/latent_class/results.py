"""The Results tab of the latent class page."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayes_core.i18n import format_count, format_list, tr
from bayes_core.models.mixture.visualization import marginals
from bayes_ui.app.page import Fit
from bayes_ui.models.latent_class.scene import list_category_names
from bayes_ui.models.mixture.results import MixtureResults
from bayes_ui.rendering.blocks import Block, Table


def describe_model(fit: Fit) -> str:
    types = list(fit.estimator.column_types_)
    counts = {
        tr(t"{types.count('number')} Gaussian"): "number" in types,
        tr(t"{types.count('count')} Poisson"): "count" in types,
        tr(t"{types.count('category')} categorical"): "category" in types,
    }
    kinds = format_list([text for text, is_present in counts.items() if is_present])
    return tr(t"The model treats its {format_count(len(types), 'column')} as independent within each class: {kinds}.")


class LatentClassResults(MixtureResults):
    """Builds the blocks of the Results tab for one fit."""

    def describe_model(self) -> str:
        return describe_model(self.fit)

    def build_parameter_blocks(self) -> Iterator[Block]:
        names, types = self.fit.dataset.columns, np.array(self.estimator.column_types_)
        numbers, counts, categorical = (
            np.flatnonzero(types == each).tolist() for each in ("number", "count", "category")
        )
        items = {
            "means": [(d, tr("mean")) for d in numbers],
            "sds": [(d, tr("sd")) for d in numbers],
            "rates": [(d, tr("rate")) for d in counts],
            "probabilities": [
                (d, tr(t"share of {name}")) for d in categorical for name in list_category_names(self.fit, d) or [""]
            ],
        }
        rows = [item for each in items.values() for item in each]
        order = np.argsort([d for d, _ in rows], kind="stable")
        estimates = np.hstack([getattr(self.estimator, f"{key}_") for key in items])
        low, high = marginals.compute_intervals(np.concatenate([self.draws[key] for key in items], axis=-1))
        table = self.build_index_columns(tr("Column"), np.array([names[rows[index][0]] for index in order]))
        table[tr("Parameter")] = np.tile([rows[index][1] for index in order], len(self.occupied))
        for heading, values in ((tr("Estimate"), estimates), (tr("95% from"), low), (tr("95% to"), high)):
            table[heading] = values[self.occupied][:, order].ravel()
        yield Table(tr("Cluster parameters"), pd.DataFrame(table), self.describe_intervals())
