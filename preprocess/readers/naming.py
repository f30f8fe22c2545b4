"""Giving each language one name across sources, with a script or a region only where that tells two apart."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import name_languages

from .base import Source


def name_sources(
    sources: Sequence[Source], known: Mapping[str, str] | Sequence[str] = (), only_known: bool = False
) -> list[Source]:
    """`sources` with their languages named together. `known` is as `name_languages` takes it.

    Sources that were read by separate calls, or are to join a model, must pass through here.
    """
    codes = list(dict.fromkeys(source.code(language) for source in sources for language in source.languages))
    names = dict(zip(codes, name_languages(codes, known), strict=True))
    if only_known:
        names = {code: name for code, name in names.items() if name in known}
    renamed = (_renamed(source, names) for source in sources)
    return [source for source in renamed if source.languages]


def codes_of(sources: Sequence[Source]) -> dict[str, str]:
    """Each language's fullest code, by its name."""
    codes: dict[str, str] = {}
    for source in sources:
        for language in source.languages:
            codes[language] = max(codes.get(language, language), source.code(language), key=len)
    return codes


def _renamed(source: Source, names: Mapping[str, str]) -> Source:
    old_codes = [source.code(language) for language in source.languages]
    places: dict[str, list[int]] = defaultdict(list)
    for place, code in enumerate(old_codes):
        if code in names:
            places[names[code]].append(place)
    codes = {name: old_codes[found[0]] if len(found) == 1 else name for name, found in places.items()}
    if len(places) == len(old_codes):
        return replace(source, languages=list(places), codes=codes)

    def only_text(row: tuple[str, ...], name: str) -> str:
        """A translation memory may say en-US in some units and en-GB in others."""
        filled = {row[place]: old_codes[place] for place in places[name] if row[place].strip()}
        if len(filled) > 1:
            raise UserError(
                f"{source.name} has both {' and '.join(filled.values())} for {name}. Which do you mean? "
                "Give one of them, or both, in --languages."
            )
        return next(iter(filled), "")

    def rows() -> Iterator[tuple[str, ...]]:
        for row in source.rows():
            scores = row[len(old_codes) :]
            yield (*(only_text(row, name) for name in places), *scores)

    notes = [f"{source.name}: skipped {code}" for code in old_codes if code not in names]
    return replace(source, languages=list(places), rows=rows, codes=codes, notes=source.notes + notes)
