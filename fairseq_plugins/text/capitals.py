"""Telling names by their capitals, and giving lower-case output its capitals back."""

from itertools import pairwise

from .words import SENTENCE_ENDS, UNSPACED, is_plain, spaced_words


def find_names(text: str) -> set[str]:
    """In lower case, the words whose capitals neither a sentence's start nor a heading's style explains."""
    marked = [(word, starts) for _, word, starts in _with_sentence_starts(text) if is_plain(word)]
    if (text.isupper() and len(marked) > 1) or (len(marked) > 3 and not any(word.islower() for word, _ in marked)):
        return set()
    return {
        word.lower()
        for (word, starts), (following, restarts) in pairwise([*marked, ("", True)])
        if not _is_usual(word, starts) or (word != word.lower() and following.istitle() and not restarts)
    }


def has_inner_capitals(text: str) -> bool:
    """As in a name or a heading."""
    return any(not _is_usual(word, starts) for _, word, starts in _with_sentence_starts(text) if is_plain(word))


def restore_case(source: str, output: str, draft: str = "") -> str:
    """Case the output of a lower-case model after its source.

    A word that was carried over is written as it was there, and another as in the cased `draft`.
    Each sentence starts as its source does or, if they differ in number, as the first one does.
    """
    if source.islower():
        return output
    if source.isupper() and not UNSPACED.search(source):
        return output.upper()
    capitals = not next((character for character in source if character.isalpha()), "").islower()
    forms, cased = _forms(draft, capitals) | _forms(source, capitals), []
    initials = _initials(source)
    is_capital = (not letter.islower() for letter in (initials if len(initials) == len(_initials(output)) else ()))
    for space, word, starts in _with_sentence_starts(output):
        if seen := forms.get(word):
            word = seen.pop(0) if len(seen) > 1 else seen[0]
        if starts and word[0].isalnum() and next(is_capital, capitals) and word.islower() and is_plain(word):
            word = word.capitalize()
        cased.append(space + word)
    return "".join(cased)


def _initials(text: str) -> list[str]:
    """Of its sentences."""
    return [word[0] for _, word, starts in _with_sentence_starts(text) if starts and word[0].isalnum()]


def _is_usual(word: str, starts: bool) -> bool:
    return word == word.lower() or (starts and word == word.capitalize())


def _forms(text: str, capitals: bool) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for _, word, starts in _with_sentence_starts(text):
        only_initial = starts and word == word.capitalize()
        forms.setdefault(word.lower(), []).append(word.lower() if only_initial and capitals else word)
    return forms


def _with_sentence_starts(text: str) -> list[tuple[str, str, bool]]:
    marked, after_end = [], True
    for position, (space, word) in enumerate(spaced_words(text)):
        marked.append((space, word, after_end and (bool(space) or position < 2)))
        after_end = word.endswith(SENTENCE_ENDS) or (after_end and not word[0].isalnum())
    return marked
