"""Reading the lexicons of release 0.1.0, whose counts are nested objects and whose ranker has no names."""

from typing import Any

import numpy as np

from ..core.directions import Direction
from ..text.orthography import Orthography
from ..text.protected import NUMBER
from ..text.words import is_word
from .family import MOVE_DOUBT, Family, Table
from .language import TRANSLATED, Language
from .ranker import Layer, Ranker
from .search import Rankers
from .sparse import Sparse
from .word_list import WordList

_FEATURES = """
    share is_copy count reverse_share nearest_look_alike synonym_of_translation translation_of_synonym
    translation_of_look_alike translation_if_borrowed translation_into_relatives by_spelling by_affixes
    like_word like_spelling like_affixes like_count is_by_parts is_nothing is_phrase added_letters
    in_target is_in_target in_relatives character_model looks_like_target
    word_total word_is_known word_best_share word_in_target word_in_relatives word_looks_like_source word_length
    word_has_hyphen word_best_by_affixes word_best_look_alike word_best_if_borrowed
""".split()


def read(fields: dict[str, Any]) -> tuple[Family, Rankers]:
    words = WordList()
    languages = {name: _language(bigrams, words) for name, bigrams in fields["bigrams"].items()}
    tables = {Direction.named(name): _table(table, words) for name, table in fields["tables"].items()}
    dictionary = {
        Direction.named(name): words.numbered(counts) for name, counts in fields.get("dictionary", {}).items()
    }
    words.keep()
    layers = [Layer(*(np.array(part, np.float32) for part in layer)) for layer in fields.get("ranker", ())]
    return Family(words, languages, tables, dictionary), Rankers(Ranker(_FEATURES, ["exact"], layers))


def _language(bigrams: dict[str, dict[str, float]], words: WordList) -> Language:
    counts = words.numbered(bigrams)
    (number,) = words.ids([NUMBER])
    as_read_today = np.arange(len(words))
    as_read_today[words.ids([word for word in bigrams if word[0].isdigit()])] = number
    counts = Sparse.of(as_read_today[counts.rows], as_read_today[counts.columns], counts.values)
    unigrams = Sparse.of(np.full(len(counts), TRANSLATED), counts.rows, counts.values)
    return Language(Orthography.learn(filter(is_word, bigrams)), unigrams=unigrams, bigrams=counts)


def _table(fields: dict[str, Any], words: WordList) -> Table:
    counts, chances = words.numbered(fields["words"]), words.numbered(fields["moves"])
    return Table(counts, chances.scaled(counts.get(chances.keys) + MOVE_DOUBT))
