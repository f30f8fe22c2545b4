"""Learning a language's punctuation, and the words that it joins to the next with an apostrophe."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairseq_plugins.text.orthography import Orthography
from fairseq_plugins.text.punctuation import ROLES, role_at
from fairseq_plugins.text.sentence import Sentence
from fairseq_plugins.text.words import is_word

_SENTENCES = 2000  # enough to show what is usual
_LEAST_MARKS, _LEAST_SHARE = 10, 0.1  # of a role, and of a mark among them
# A proclitic stands before several words that also stand alone. Letters before an apostrophe rarely do so by chance.
_LEAST_HOSTS, _LEAST_SHARE_OF_HOSTS, _SHORTEST_HOST = 5, 0.25, 3
_LONGEST_PROCLITIC = 5  # letters, as in jusqu'


def with_conventions(orthography: Orthography, sample: Sequence[str]) -> Orthography:
    sentences = [Sentence.read(line, orthography) for line in sample[:_SENTENCES]]
    words = {word for sentence in sentences for word in sentence.words}
    return replace(orthography, proclitics=_proclitics(words, orthography), punctuation=_punctuation(sentences))


def _proclitics(words: set[str], orthography: Orthography) -> frozenset[str]:
    if not orthography.apostrophe or orthography.apostrophe_is_letter:
        return frozenset()
    hosts = defaultdict(list)
    for word in words:
        start, apostrophe, host = word.partition(orthography.apostrophe)
        if 0 < len(start) <= _LONGEST_PROCLITIC and host:
            hosts[start + apostrophe].append(len(host) >= _SHORTEST_HOST and host in words)
    return frozenset(
        start for start, found in hosts.items() if sum(found) >= max(_LEAST_HOSTS, _LEAST_SHARE_OF_HOSTS * len(found))
    )


def _punctuation(sentences: list[Sentence]) -> tuple[str, ...]:
    marks: dict[int | None, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for place, token in enumerate(sentence.words):
            if not is_word(token):
                marks[role_at(sentence, place)][token] += 1
    return tuple(_usual(marks[role]) for role in ROLES)


def _usual(counts: Counter[str]) -> str:
    if counts.total() < _LEAST_MARKS:
        return ""
    return "".join(mark for mark, count in counts.most_common() if count >= _LEAST_SHARE * counts.total())
