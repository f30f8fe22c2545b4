"""Shared vocabulary and vocabulary leak: Table 2 and section 6.2 of Poncelas and Effendi."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.manifest import Manifest
from fairseq_plugins.text.tokens import tokenise
from fairseq_plugins.text.words import is_word


def word_types(sentences: Iterable[str]) -> set[str]:
    chunks: set[str] = set()
    for sentence in sentences:  # tokenising each distinct chunk once is far quicker on a large corpus
        chunks.update(sentence.lower().split())
    return {token.word for chunk in chunks for token in tokenise(chunk) if is_word(token.word)}


def target_vocabularies(manifest: Manifest, directions: Sequence[Direction]) -> dict[str, set[str]]:
    """The words of each target's side of the training pairs of `directions`, or else of all its text."""
    vocabularies = {}
    for target in dict.fromkeys(direction.target for direction in directions):
        into = [direction for direction in directions if direction.target == target]
        # With several sources, the target's pairs are all its text, which is then read only once.
        own = word_types(text for _, text in manifest.pairs("train", into[0])) if len(into) == 1 else set()
        vocabularies[target] = own or word_types(manifest.sentences("train", target))
    return vocabularies


def overlap(vocabularies: Mapping[str, set[str]]) -> dict:
    return {
        "sizes": {language: len(found) for language, found in vocabularies.items()},
        "shared": {f"{a}-{b}": len(vocabularies[a] & vocabularies[b]) for a, b in combinations(vocabularies, 2)},
    }


def leak(hypotheses: Iterable[str], target: str, vocabularies: Mapping[str, set[str]]) -> dict:
    """Output words that the target's training text lacks and a sibling target's has."""
    output = Counter(token.word for line in hypotheses for token in tokenise(line))
    unknown = (item for item in output.most_common() if item[0] not in vocabularies[target])
    leaked = {word: count for word, count in unknown if any(word in known for known in vocabularies.values())}
    return {"types": len(leaked), "tokens": sum(leaked.values()), "words": leaked}
