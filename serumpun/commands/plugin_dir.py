from argparse import ArgumentParser, Namespace
from pathlib import Path

import fairseq_plugins


def arguments(parser: ArgumentParser) -> None:
    """It has none."""


def run(args: Namespace) -> None:
    print(Path(fairseq_plugins.__file__).resolve().parent)
