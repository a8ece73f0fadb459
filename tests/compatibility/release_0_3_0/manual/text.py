from bayes_core import LDA
from bayes_core.data.tables import read_source
from bayes_core.data.text import TextRecipe, japanese_survey

corpus = TextRecipe("自由回答", language="ja", phrases=("防災無線",)).prepare(japanese_survey())
model = LDA(6, max_iter=300, random_state=0).fit(corpus.X)
for columns in model.top_words(5):
    print([corpus.columns[column] for column in columns])

source = read_source("番号,自由回答\n1,地震と洪水が心配です。\n2,バスの運賃が高い。".encode(), "new.csv")
print(model.transform(corpus.recipe.prepare(source).X).round(2))
