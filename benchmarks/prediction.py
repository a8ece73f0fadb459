"""An upload's default classifier against gradient boosting, on the held-out rows of public tables.

Run this module for each table's figures. Both libraries get the same columns and rows, and their own defaults. The peer
sees missing values and categories natively, and is also run with early stopping, which suits small tables better.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss, roc_auc_score

from bayes_core import LogisticRegression
from bayes_core.data.labelled import LabelledRecipe, get_labelled_recipe
from bayes_core.data.outcome_guess import guess_outcome, suggest_predictors
from benchmarks.support.measure import Row, measure_time
from benchmarks.support.outcome_tables import OutcomeTable, list_tables

PEERS = {"boosting": "HistGradientBoostingClassifier", "stopped": "The same, with early stopping"}
MAX_AUC_SHORTFALL = 0.01


def score_table(table: OutcomeTable) -> dict[str, float]:
    """Return each model's held-out AUC, log loss and fitting time, and whether the outcome was guessed."""
    source = table.read()
    features = tuple(name for name in suggest_predictors(source, table.outcome) if name not in table.leaks)
    dataset = LabelledRecipe(table.outcome, features, impute=True).prepare(source)
    recipe, X, y, held_out = get_labelled_recipe(dataset), dataset.X, np.asarray(dataset.y), dataset.held_out
    decoded = np.column_stack([recipe.decode_feature(feature, X) for feature in features])
    is_categorical = [bool(categories) for categories in recipe.categories]
    models = {
        "additive": LogisticRegression(features="additive", column_groups=recipe.column_groups, random_state=0),
        "straight": LogisticRegression(random_state=0),
        "boosting": HistGradientBoostingClassifier(categorical_features=is_categorical, random_state=0),
        "stopped": HistGradientBoostingClassifier(
            categorical_features=is_categorical, early_stopping=True, random_state=0
        ),
    }
    guess = guess_outcome(source, "class")
    scores: dict[str, float] = {"guessed": guess.name == table.outcome, "confident": guess.is_confident}
    for name, model in models.items():
        inputs = decoded if name in PEERS else X
        scores[f"{name} s"], _ = measure_time(lambda: model.fit(inputs[~held_out], y[~held_out]))  # noqa: B023
        probabilities = model.predict_proba(inputs[held_out])[:, 1]
        scores[f"{name} AUC"] = roc_auc_score(y[held_out], probabilities)
        scores[f"{name} loss"] = log_loss(y[held_out], probabilities)
    return scores


def score_half(half: str) -> pd.DataFrame:
    LogisticRegression(random_state=0).fit([[0], [1]], [0, 1]).predict_proba([[0]])  # load the kernels
    return pd.DataFrame([score_table(table) for table in list_tables(half)], [each.name for each in list_tables(half)])


def run_benchmarks() -> Iterator[Row]:
    for half in "test", "tuning":
        scores = score_half(half)
        means, job = scores.mean(), f"{len(scores)} tables ({half} half)"
        for key, peer in (PEERS | {"straight": "Our straight model"}).items():
            is_met = means["additive AUC"] >= means[f"{key} AUC"] - MAX_AUC_SHORTFALL
            quality = (
                f"Mean AUC {means['additive AUC']:.4f} / {means[f'{key} AUC']:.4f}{'' if is_met else ' **missed**'}; "
                f"lower log loss on {(scores['additive loss'] < scores[f'{key} loss']).sum()} tables"
            )
            target = 1.0 if key == "boosting" else None
            yield Row(
                f"Held-out log loss, {job}", peer, means["additive loss"], means[f"{key} loss"], "nats", target, quality
            )
        guesses = f"Outcome guessed on {scores['guessed'].sum()} tables"
        guesses += f"; wrong without asking on {(scores['confident'] & ~scores['guessed']).sum()}"
        yield Row(f"Mean fit, {job}", PEERS["boosting"], means["additive s"], means["boosting s"], "s", None, guesses)


if __name__ == "__main__":
    results = score_half(sys.argv[1] if sys.argv[1:] else "test").astype(float)
    print(pd.concat([results, results.mean().to_frame("Mean").T]).round(4).to_string())
