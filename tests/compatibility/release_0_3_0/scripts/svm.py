"""Reproduces a Bayescope analysis. Run it in the folder that holds any file that you uploaded."""

from pathlib import Path

from bayes_core import SVM
from bayes_core.data.class_data import moons
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.export.rows import rows_csv

source = moons(n_rows=100, noise=0.2, imbalance=0.0, data_seed=0)
dataset = LabelledRecipe(label='class', features=('x1', 'x2'), reference=False).prepare(source)
X, y = dataset.training

model = SVM().fit(X, y)

results = model.row_results(dataset.X, ['A', 'B'])
Path('bayescope-results.csv').write_bytes(rows_csv(dataset, results))
print(results)
