"""Reproduces a Bayescope analysis. Run it in the folder that holds any file that you uploaded."""

from pathlib import Path

from bayes_core import LDA
from bayes_core.data.text.generators import planted_words
from bayes_core.data.text.recipe import TextRecipe
from bayes_core.export.rows import rows_csv

source = planted_words(n_topics=6, n_documents=100, length=40, concentration=0.3, data_seed=0)
dataset = TextRecipe(column='text').prepare(source)
X, y = dataset.everything

model = LDA(doc_topic_prior=0.3, method='vi', n_components=6, random_state=0).fit(X, y)

results = model.row_results(dataset.X, ['Topic 1', 'Topic 2', 'Topic 3', 'Topic 4', 'Topic 5', 'Topic 6'])
Path('bayescope-results.csv').write_bytes(rows_csv(dataset, results))
print(results)
