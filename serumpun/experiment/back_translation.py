"""Pairs from text without translations: a model of the reverse direction writes their sources."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fairseq_plugins.core.directions import Direction, parse_directions
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.files import new_folder, stored_lines, write_lines
from fairseq_plugins.core.manifest import Manifest

_LINES_AT_ONCE = 5000
_BEAM = 1  # a wider one writes duller sources, which teach less (Edunov et al., 2018)


def reverse_directions(manifest: Manifest, forward: str) -> list[Direction]:
    """The reverse of each `forward` direction (by default, all with pairs) whose target has monolingual text."""
    directions = parse_directions(forward, manifest.languages) if forward else manifest.directions("train")
    found = [direction.reversed() for direction in directions if _monolingual_files(manifest, direction.target)]
    if not found:
        targets = ", ".join(dict.fromkeys(direction.target for direction in directions))
        raise UserError(f"--back-translate needs --mono text in a target language ({targets}), and found none.")
    return found


def back_translate(model: Path, manifest: Manifest, reverse: list[Direction], out: Path) -> None:
    """Write a folder for each direction, named so that `prepare --synthetic` uses it from the machine's side only."""
    from ..translator import Translator

    translator = Translator.load(model)

    def translations(direction: Direction) -> Iterator[str]:
        sentences, done = _monolingual_text(manifest, direction.source), 0
        while lines := list(islice(sentences, _LINES_AT_ONCE)):
            yield from translator.translate(lines, to=direction.target, source=direction.source, beam=_BEAM)
            done += len(lines)
            print(f"  {direction}: translated {done} sentences", flush=True)

    with new_folder(out, "back-translate") as folder:
        for direction in reverse:
            pair = folder / f"{direction.target}-to-{direction.source}"
            write_lines(pair / f"text.{direction.source}", _monolingual_text(manifest, direction.source))
            write_lines(pair / f"text.{direction.target}", translations(direction))


def _monolingual_files(manifest: Manifest, language: str) -> list[Path]:
    """As `prepare` left them: clean, and without the sentences of validation and test."""
    corpora = [corpus for corpus in manifest.holding("train") if corpus.languages == [language]]
    return [corpus.path(manifest.folder, language, "txt") for corpus in corpora]


def _monolingual_text(manifest: Manifest, language: str) -> Iterator[str]:
    for path in _monolingual_files(manifest, language):
        yield from filter(None, stored_lines(path))
