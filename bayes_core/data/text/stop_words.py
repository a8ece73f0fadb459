"""The standard stop words of each language."""

import tomllib
from functools import cache
from importlib.resources import files

from bayes_core.data.text import english
from bayes_core.data.text.tokens import normalize_text

# Normalised function words and date counters that Sudachi tags as nouns, verbs or adjectives.
_JAPANESE = """
こと 事 もの 物 ため 為 よう 様 とき 時 ところ 所 わけ 訳 はず 筈 ほう 方 うち 内 他 等 際 上 中 後 前 間
的 つもり 積もり 年 月 日 分 度 回 代 年間 者 側 とも 以上 以下 通り 場合 一部 一つ 二つ ひとつ 共 全て 為る
有る 居る 成る 言う 出来る 行う 因る 於く つく 行く 来る 遣る 思う 仕舞う 下さる 頂く 貰う 呉れる 対する 関する
無い 良い 多い 此れ 其れ 彼れ 此処 其処 何
"""
_JAPANESE_AUXILIARIES = "欲しい 致す 御座る おく 過ぎる 為さる いらっしゃる 宜しい"


@cache
def load_stop_words(language: str, revision: int) -> frozenset[str]:
    """Return the normalised stop words of `language` under the tokenisation rules `revision`."""
    if language == "en":
        return english.STOP_WORDS | english.CONTRACTION_FRAGMENTS if revision > 2 else english.STOP_WORDS
    if language == "ja":
        return frozenset(f"{_JAPANESE} {_JAPANESE_AUXILIARIES if revision > 2 else ''}".split())
    if revision <= 2:
        return load_frequent_words(language)
    lists = tomllib.loads(files(__package__).joinpath("stop_words.toml").read_text(encoding="utf-8"))
    return frozenset(normalize_text(lists.get(language, "")).split())


@cache
def load_frequent_words(language: str) -> frozenset[str]:
    """Return stopwordsiso's list. It identifies a language well, but includes content words such as "trabajo"."""
    from stopwordsiso import stopwords

    return frozenset(map(normalize_text, stopwords(language)))
