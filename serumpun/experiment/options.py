"""A recipe's command line. Its help text is the one list of its options."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from fairseq_plugins.core.errors import UserError

Value = str | list[str]

# `  --mono FILE...   what it is for`. An option with no placeholder is a switch.
_HELP_LINE = re.compile(r"^  (--[a-z][a-z-]*)(?: (\S+))?", re.MULTILINE)
_POSITIVE_NUMBER = re.compile(r"[1-9][0-9]*")
_SEEDS = re.compile(r"[0-9]{1,6}(,[0-9]{1,6})*")


def parse_options(help_text: str, words: Sequence[str]) -> dict[str, Value]:
    """The value of each option that was given, by the name of its shell variable.

    What follows `--` is `user_options`, and a switch is "yes".
    """
    placeholders = dict(_HELP_LINE.findall(help_text))
    own, passed_on = split_at_dashes(words)
    values: dict[str, Value] = {"user_options": passed_on}
    for option, arguments in _grouped(own):
        if option not in placeholders:
            raise UserError(f"unknown option '{option}'. See --help.")
        variable = option.removeprefix("--").replace("-", "_")
        if placeholders[option] == "FILE...":
            values[variable] = [*values.get(variable, []), *_files(option, arguments)]
            continue
        value = _single_value(option, placeholders[option], arguments)
        is_repeated = option == "--encoding" and variable in values  # once for each file
        values[variable] = f"{values[variable]},{value}" if is_repeated else value
    return values


def split_at_dashes(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words before the first `--`, and those after it."""
    before = list(takewhile(lambda word: word != "--", words))
    return before, list(words[len(before) + 1 :])


def _grouped(words: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each option, with the words up to the next one."""
    groups: list[tuple[str, list[str]]] = []
    for word in words:
        if word.startswith("--") or not groups:
            option, equals, value = word.partition("=")
            groups.append((option, [value] if equals else []))
        else:
            groups[-1][1].append(word)
    return groups


def _files(option: str, names: list[str]) -> list[str]:
    if not names:
        raise UserError(f"{option} needs a value.")
    for name in names:
        if not Path(name).exists():
            raise UserError(f"{name} does not exist. Check the name after {option}.")
    return [f"./{name}" if name.startswith("-") else name for name in names]


def _single_value(option: str, placeholder: str, arguments: list[str]) -> str:
    expected = 1 if placeholder else 0
    if len(arguments) > expected:
        raise UserError(f"unknown option '{arguments[expected]}', after {option}. See --help.")
    if not placeholder:
        return "yes"
    if not arguments:
        raise UserError(f"{option} needs a value.")
    value = arguments[0]
    if placeholder == "N" and not _POSITIVE_NUMBER.fullmatch(value):
        raise UserError(f"{option} must be a whole number above 0. Found '{value}'.")
    if option == "--seed":
        return _seeds(value)
    return value


def _seeds(text: str) -> str:
    if not _SEEDS.fullmatch(text):
        raise UserError(f"--seed must be a whole number of up to six digits, or several, as in 1,2,3. Found '{text}'.")
    distinct = dict.fromkeys(str(int(seed)) for seed in text.split(","))
    return ",".join(distinct)
