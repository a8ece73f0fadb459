"""Corpora sampled from LDA's generative model, with known topics."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase

import numpy as np
import pandas as pd

from bayes_core import limits
from bayes_core.data.dataset import Source
from bayes_core.errors import InputError
from bayes_core.i18n import tr

# By descending frequency. Words such as "bank", "star" and "pitch" deliberately belong to two themes.
THEMES = {
    "space": "planet star orbit galaxy telescope moon rocket comet gravity astronaut eclipse mercury launch cloud",
    "cooking": "recipe oven butter garlic flour onion sauce pepper simmer dough salt oil chip plate",
    "football": "goal team league striker coach pitch referee penalty stadium score season net tackle match",
    "money": "bank market price loan interest profit invest tax budget share stock bond oil net",
    "music": "song guitar melody band piano concert rhythm album chord pitch score star key organ",
    "medicine": "patient doctor hospital vaccine symptom nurse disease cell surgery virus organ trial fever dose",
    "rivers": "river water bank fish stream flood bridge boat valley salmon reed mud current net",
    "law": "court judge trial jury lawyer verdict witness appeal evidence prison crime bond cell statute",
    "computing": "software computer network server code memory chip database keyboard cloud virus key bug screen",
    "weather": "rain wind storm cloud forecast snow thunder frost sunshine flood fog season mercury drought",
    "gardening": "flower seed soil garden plant root compost weed hedge blossom water frost bug spade",
    "travel": "flight hotel airport passport ticket luggage beach tourist train map island boat budget journey",
}


def planted_words(
    n_documents: int = 500, n_topics: int = 6, length: int = 40, concentration: float = 0.3, data_seed: int = 0
) -> Source:
    """Generate documents of English words.

    Parameters
    ----------
    n_documents : int, default=500
    n_topics : int, default=6
        The number of `THEMES` to use.
    length : int, default=40
        The mean number of tokens per document.
    concentration : float, default=0.3
        The α of the symmetric Dirichlet from which each document's topic shares are drawn.
    data_seed : int, default=0

    Returns
    -------
    Source
        The documents are in the column "text". `truth` has "components" (n_topics, n_words), "words" (n_words,)
        and "labels" (n_documents,), each document's largest topic.
    """
    if not 1 <= n_topics <= len(THEMES):
        raise InputError(tr(t"n_topics must be from 1 to {len(THEMES)}, not {n_topics!r}."))
    themes = {name: THEMES[name].split() for name in list(THEMES)[:n_topics]}
    words = sorted({word for theme in themes.values() for word in theme})
    topics = np.zeros((n_topics, len(words)))
    for topic, theme in zip(topics, themes.values(), strict=True):
        topic[np.searchsorted(words, theme)] = 1 / (np.arange(len(theme)) + 4)
    named_topics = dict(zip(themes, topics, strict=True))
    return _generate_corpus("Words on known themes", named_topics, words, n_documents, length, concentration, data_seed)


def bars(
    n_documents: int = 500, side: int = 5, length: int = 100, concentration: float = 0.3, data_seed: int = 0
) -> Source:
    """Generate documents whose words are the pixels of a square ("a1", "b1", …), and whose topics are bars.

    Parameters
    ----------
    n_documents : int, default=500
    side : int, default=5
        The side of the square, from 2 to 9. Each row and each column is a topic.
    length : int, default=100
        The mean number of tokens per document.
    concentration : float, default=0.3
        The α of the symmetric Dirichlet from which each document's topic shares are drawn.
    data_seed : int, default=0

    Returns
    -------
    Source
        The documents are in the column "text". `truth` has "components" (n_topics, n_words), "words" (n_words,)
        and "labels" (n_documents,), each document's largest topic. "grid" (side, side) holds the words.
    """
    if not 2 <= side <= 9:
        raise InputError(tr(t"side must be from 2 to 9, not {side!r}."))
    rows, columns = np.divmod(np.arange(side * side), side)
    words = [f"{ascii_lowercase[column]}{row + 1}" for row, column in zip(rows, columns, strict=True)]
    topics = {f"row {index + 1}": rows == index for index in range(side)}
    topics |= {f"column {ascii_lowercase[index]}": columns == index for index in range(side)}
    grid = np.reshape(words, (side, -1))
    return _generate_corpus("Bars", topics, words, n_documents, length, concentration, data_seed, grid=grid)


def _generate_corpus(
    name: str,
    topics: Mapping[str, np.ndarray],
    words: Sequence[str],
    n_documents: int,
    length: int,
    concentration: float,
    seed: int,
    **extra_truth: np.ndarray,
) -> Source:
    if n_documents < 1 or length < 1 or not concentration > 0:
        raise InputError(tr("The number of documents, their length and the concentration must all be above zero."))
    limits.check_memory(60 * n_documents * length, tr("Ask for fewer or shorter documents."))
    rng = np.random.default_rng(seed)
    components = np.array([topic / topic.sum() for topic in topics.values()])
    shares = rng.dirichlet(np.full(len(topics), concentration), n_documents)
    counts = rng.multinomial(1 + rng.poisson(length - 1, n_documents), shares @ components)
    surfaces = np.array(words, dtype=object)
    texts = [" ".join(rng.permutation(surfaces.repeat(row))) for row in counts]
    labels = shares.argmax(axis=1)
    frame = pd.DataFrame({"text": texts, "largest true topic": np.array(list(topics))[labels]})
    truth = {"components": components, "words": np.array(words), "labels": labels, **extra_truth}
    return Source(name, frame, truth=truth)
