"""Reproduces a Bayescope analysis. Run it in the folder that holds any file that you uploaded."""

from pathlib import Path

from bayes_core import PoissonMixture
from bayes_core import diagnose
from bayes_core.data.examples import earthquakes
from bayes_core.data.numeric import NumericRecipe
from bayes_core.export.rows import rows_csv

source = earthquakes()
dataset = NumericRecipe(columns=('Major earthquakes',), counts=True).prepare(source)
X, y = dataset.everything

model = PoissonMixture(n_components=3, random_state=0).fit(X, y)
model = diagnose(model, X, y).best

results = model.row_results(dataset.X, ['Cluster 1', 'Cluster 2', 'Cluster 3'])
Path('bayescope-results.csv').write_bytes(rows_csv(dataset, results))
print(results)
