"""Reproduces a Bayescope analysis. Run it in the folder that holds any file that you uploaded."""

from pathlib import Path

from bayes_core import GaussianMixture
from bayes_core import diagnose
from bayes_core.data.numeric import NumericRecipe
from bayes_core.data.tables.reader import read_source
from bayes_core.export.rows import rows_csv

source = read_source(
    content=Path('parcels.csv').read_bytes(),
    name='parcels.csv',
    encoding='utf-8',
    separator=';',
    header=3,
    header_rows=1,
)
dataset = NumericRecipe(columns=('Größe', 'Gewicht')).prepare(source)
X, y = dataset.everything

model = GaussianMixture(max_iter=200, method='gibbs', random_state=0).fit(X, y)
model = diagnose(model, X, y).run_longer().best
model = model.with_burn_in(0.3)

results = model.row_results(dataset.X, ['Cluster 1', 'Cluster 2'])
Path('bayescope-results.csv').write_bytes(rows_csv(dataset, results))
print(results)
