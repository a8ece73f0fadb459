from pathlib import Path

from bayes_core import GaussianMixture
from bayes_core.data.examples import old_faithful
from bayes_core.data.numeric import NumericRecipe
from bayes_core.export import saved

source = old_faithful()
dataset = NumericRecipe(tuple(source.frame.columns)).prepare(source)
model = GaussianMixture(2, random_state=0).fit(dataset.X)
analysis = saved.Analysis(model, dataset.recipe, dataset.columns, page="gaussian-mixture")
Path("faithful.bayescope").write_bytes(saved.save(analysis))

opened = saved.load("faithful.bayescope")
new_rows, results = opened.score(source)
