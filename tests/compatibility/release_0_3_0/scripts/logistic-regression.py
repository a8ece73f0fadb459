"""Reproduces a Bayescope analysis. Run it in the folder that holds any file that you uploaded."""

from pathlib import Path

from bayes_core import LogisticRegression
from bayes_core.data.class_data import iris
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.export.rows import rows_csv

source = iris()
dataset = LabelledRecipe(
    label='species',
    features=('sepal length (cm)', 'sepal width (cm)', 'petal length (cm)', 'petal width (cm)'),
).prepare(source)
X, y = dataset.training

model = LogisticRegression(
    class_names=('setosa', 'versicolor', 'virginica'),
    prior_variance=4.0,
    random_state=0,
).fit(X, y)

results = model.row_results(dataset.X, ['setosa', 'versicolor', 'virginica'])
Path('bayescope-results.csv').write_bytes(rows_csv(dataset, results))
print(results)
