"""The built-in corpus: an invented family of five languages, whose truth is known.

They share most roots, through regular sound changes, and differ in affixes, function words and
the place of adjectives. They borrow NusaX's language codes, and have nothing else in common with it.
"""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

from fairseq_plugins.core.files import new_folder


@dataclass(frozen=True)
class Language:
    sounds: dict[str, str]
    possessive: str
    active: str
    function_words: tuple[str, str, str, str]  # in, and, not, already
    adjective_first: bool = False


FAMILY = {
    "ind": Language({}, "nya", "me", ("di", "dan", "tak", "telah")),
    "sun": Language({"w": "b", "u": "eu"}, "na", "nga", ("dina", "jeung", "henteu", "geus")),
    "ban": Language({"r": "h", "p": "f"}, "ne", "ma", ("ring", "lan", "sing", "suba"), adjective_first=True),
    "mad": Language({"a": "e", "b": "bh"}, "epon", "a", ("e", "ben", "enje", "ella")),
    "jav": Language({"a": "o", "d": "dh"}, "e", "ng", ("ing", "karo", "ora", "wis")),
}
_ROOTS = {"noun": 50, "verb": 25, "adjective": 15}
_OWN_ROOT = 0.25  # how often a language has replaced the family's root


def _root(rng: random.Random) -> str:
    syllables = (rng.choice("bdgklmnprstw") + rng.choice("aaiu") for _ in range(rng.choice((2, 2, 3))))
    return "".join(syllables) + rng.choice(("", "", "n", "k", "r"))


def _lexicon(rng: random.Random) -> dict[str, list[dict[str, str]]]:
    """For each part of speech, each meaning's word in each language."""

    def cognates(root: str) -> dict[str, str]:
        roots = {name: _root(rng) if rng.random() < _OWN_ROOT else root for name in FAMILY}
        return {name: roots[name].translate(str.maketrans(language.sounds)) for name, language in FAMILY.items()}

    return {kind: [cognates(_root(rng)) for _ in range(count)] for kind, count in _ROOTS.items()}


def _sentence(lexicon: dict[str, list[dict[str, str]]], name: str, meaning: int) -> str:
    """The same `meaning` makes the same random choices in every language."""
    rng, language = random.Random(meaning), FAMILY[name]
    inside, conjunction, negation, perfect = language.function_words

    def word(kind: str) -> str:
        return rng.choices(lexicon[kind], [1 / (rank + 5) for rank in range(_ROOTS[kind])])[0][name]

    def noun_phrase() -> list[str]:
        phrase = [word("noun") + (language.possessive if rng.random() < 0.25 else "")]
        if rng.random() < 0.3:
            phrase.insert(0 if language.adjective_first else 1, word("adjective"))
        return [str(rng.randint(2, 20)), *phrase] if rng.random() < 0.08 else phrase

    def clause() -> list[str]:
        words = noun_phrase() + rng.choice([[], [], [negation], [perfect]])
        words += [language.active + word("verb"), *noun_phrase()] if rng.random() < 0.7 else [word("verb")]
        return [*words, inside, *noun_phrase()] if rng.random() < 0.4 else words

    words = [*clause(), conjunction, *clause()] if rng.random() < 0.3 else clause()
    return " ".join(words).capitalize() + rng.choice("...?!")


def write_corpus(out: Path, sentences: int, seed: int) -> None:
    rng = random.Random(seed)
    lexicon = _lexicon(rng)
    with new_folder(out, "demo-corpus") as folder:
        for split, count in (("valid", 40), ("test", 60), ("train", sentences)):
            meanings = [rng.getrandbits(64) for _ in range(count)]
            with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
                rows = ([_sentence(lexicon, name, meaning) for name in FAMILY] for meaning in meanings)
                csv.writer(file).writerows([list(FAMILY), *rows])
