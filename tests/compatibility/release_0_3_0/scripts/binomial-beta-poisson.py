"""Reproduces a Bayescope analysis. Run it in the folder that holds any file that you uploaded."""

from pathlib import Path

from bayes_core import BinomialBetaPoisson
from bayes_core.data.successes import SuccessRecipe
from bayes_core.data.successes import horse_kicks
from bayes_core.export.rows import rows_csv

source = horse_kicks()
dataset = SuccessRecipe(column='Deaths').prepare(source)
X, y = dataset.everything

model = BinomialBetaPoisson(method='vi', random_state=0, rate=2.0).fit(X, y)

results = model.row_results(dataset.X, [])
Path('bayescope-results.csv').write_bytes(rows_csv(dataset, results))
print(results)
