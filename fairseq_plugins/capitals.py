"""Telling names by their capitals, and giving lower-case output its capitals back."""

from itertools import pairwise

from .text import SENTENCE_ENDS, UNSPACED, is_plain, spaced_words


def find_names(text: str) -> set[str]:
    """In lower case, the words whose capitals neither a sentence's start nor a heading's style explains."""
    marked = [(word, starts) for _, word, starts in _with_sentence_starts(text) if is_plain(word)]
    if (text.isupper() and len(marked) > 1) or (len(marked) > 3 and not any(word.islower() for word, _ in marked)):
        return set()
    return {
        word.lower()
        for (word, starts), (following, restarts) in pairwise([*marked, ("", True)])
        if word != word.lower() and (not starts or word != word.capitalize() or (following.istitle() and not restarts))
    }


def restore_case(source: str, output: str, draft: str = "") -> str:
    """Case the output of a lower-case model after its source.

    A word that was carried over is written as it was there, and another as in the cased `draft`.
    Sentences start with a capital unless the source has none where it could.
    """
    if source.islower():
        return output
    if source.isupper() and not UNSPACED.search(source):
        return output.upper()
    capitals = not next((character for character in source if character.isalpha()), "").islower()
    forms, cased = _forms(draft, capitals) | _forms(source, capitals), []
    for space, word, starts in _with_sentence_starts(output):
        if seen := forms.get(word):
            word = seen.pop(0) if len(seen) > 1 else seen[0]
        cased.append(space + (word.capitalize() if starts and capitals and word.islower() and is_plain(word) else word))
    return "".join(cased)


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
