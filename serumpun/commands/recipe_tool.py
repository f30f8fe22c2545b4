"""What the recipes ask of Python. A tool that answers prints shell assignments, which recipes/common.sh evaluates."""

import shlex
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairseq_plugins.core.errors import UserError

from ..experiment.options import parse_options, split_at_dashes


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tool", choices=_TOOLS)
    parser.add_argument("words", nargs=REMAINDER)


def run(args: Namespace) -> None:
    _TOOLS[args.tool](*args.words)


def _assign(variables: Mapping[str, Any]) -> None:
    for name, value in variables.items():
        text = f"({shlex.join(map(str, value))})" if isinstance(value, list) else shlex.quote(str(value))
        # A file's name need not be valid UTF-8.
        sys.stdout.buffer.write(f"{name}={text}\n".encode(errors="surrogateescape"))


def options(help_text: str, *words: str) -> None:
    _assign(parse_options(help_text, words))


def make_work(work: str) -> None:
    from ..experiment.workspace import make_work_folder

    _assign({"work": make_work_folder(Path(work))})


def lock(work: str, descriptor: str) -> None:
    from ..experiment.workspace import lock_work_folder

    lock_work_folder(Path(work), int(descriptor))


def stage(*words: str) -> None:
    from ..experiment.fairseq_stages import Generation, Training
    from ..experiment.stages import Scoring, Stage

    parser = ArgumentParser("stage")
    parser.add_argument("name")
    parser.add_argument("--reads", nargs="*", default=[], type=Path)
    for option in ("--writes", "--work", "--run"):
        parser.add_argument(option, required=True, type=Path)
    parser.add_argument("--recipe-command", required=True)
    parser.add_argument("--editable", action="store_true")
    parser.add_argument("--launcher")
    own, command = split_at_dashes(words)
    given = {name: value for name, value in vars(parser.parse_args(own)).items() if value is not None}
    kinds: dict[str, type[Stage]] = {"train": Training, "generate": Generation, "score": Scoring}
    kinds.get(given["name"], Stage)(command=command, **given).bring_up_to_date()


def gather_hypotheses(run: str, *files: str) -> None:
    from ..experiment.fairseq_stages import replace_hypotheses

    replace_hypotheses(Path(run), list(map(Path, files)))


def grid(jobs: str, *words: str) -> None:
    from ..experiment.grid import run_grid

    cells, command = split_at_dashes(words)
    run_grid(command, cells, int(jobs))


def settings(*words: str) -> None:
    from ..experiment.settings import Request, choose_settings

    parser = ArgumentParser("settings")
    for option in ("--conf", "--data", "--parent", "--lexicons"):
        parser.add_argument(option, type=lambda text: Path(text) if text else None)
    for option in ("--directions", "--profile", "--for-large-parent"):
        parser.add_argument(option)
    parser.add_argument("--max-update", type=lambda text: int(text) if text else None)
    parser.add_argument("--second-stage", type=bool)
    parser.add_argument("--denoising", type=bool)
    _assign(choose_settings(Request(**vars(parser.parse_args(words))))._asdict())


def find_splits(folder: str) -> None:
    from ..experiment import corpora

    _assign(corpora.find_splits(Path(folder)))


def find_opus_archives(folder: str, *pairs: str) -> None:
    from ..experiment import corpora

    _assign(corpora.find_opus_archives(Path(folder), pairs))


def opus_pair(first: str, second: str) -> None:
    from ..experiment import corpora

    print(corpora.opus_pair(first, second))


def languages(labels: str) -> None:
    from fairseq_plugins.core.languages import parse_languages

    _assign({"codes": parse_languages(labels)})


def require_pairs(data: str, split: str, directions: str) -> None:
    from fairseq_plugins.core.directions import parse_directions
    from fairseq_plugins.core.manifest import Manifest

    manifest = Manifest.load(Path(data))
    wanted = parse_directions(directions, manifest.languages)
    if missing := [str(direction) for direction in wanted if not manifest.holding(split, *direction)]:
        raise UserError(
            f"The {split} files have no pairs for {', '.join(missing)}. Add some, or choose other languages."
        )


def reverse_directions(data: str, forward: str) -> None:
    from fairseq_plugins.core.manifest import Manifest

    from ..experiment import back_translation

    print(*back_translation.reverse_directions(Manifest.load(Path(data)), forward), sep=",")


def back_translate(model: str, data: str, reverse: str, out: str) -> None:
    from fairseq_plugins.core.directions import Direction
    from fairseq_plugins.core.manifest import Manifest

    from ..experiment import back_translation

    directions = [Direction.named(name) for name in reverse.split(",")]
    back_translation.back_translate(Path(model), Manifest.load(Path(data)), directions, Path(out))


_TOOLS: dict[str, Any] = {
    tool.__name__.replace("_", "-"): tool
    for tool in (
        *(options, make_work, lock, stage, gather_hypotheses, grid, settings),
        *(find_splits, find_opus_archives, opus_pair, languages, require_pairs, reverse_directions, back_translate),
    )
}
