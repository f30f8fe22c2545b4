"""The `serumpun` command. Each subcommand is a module with `arguments` and `run`, imported only when used."""

import argparse
import gc
import logging
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from fairseq_plugins.core.errors import explanation

from .extras import explaining_missing_extras

# Text becomes many small objects that form no cycles. At Python's default of 700, collecting takes much of the time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
COMMANDS = {
    "learn": "make a translator from a spreadsheet in seconds, or add to one",
    "translate": "translate standard input, a text file or a document",
    "serve": "offer a page for correcting translations, and LibreTranslate's API",
    "ask": "list the words of a text whose translations would help the most",
    "forget": "take a wrong sentence or term out of a model",
    "recipe": "run a whole experiment: corpus, nusax, ccmatrix, pretrain, ablation, massive or demo",
    "prepare": "clean and binarise a corpus",
    "score": "BLEU, chrF2 and off-target rate of a file or a folder of translations",
    "import": "convert NLLB-200, M2M-100, mBART-50, IndoBART or XLM-R, add languages, trim the vocabulary",
    "export": "write a model for transformers or CTranslate2",
    "analyse": "compute the papers' analyses of a run",
    "report": "write one HTML page about one or more runs",
    "plugin-dir": "print the folder to give fairseq as --user-dir",
    "lexicons": "recipe stage: learn word lexicons from the training pairs",
    "pack": "recipe stage: turn a checkpoint into a model folder",
    "download": "recipe stage: fetch a file, resumably",
    "recipe-tool": "recipe plumbing: options, settings, the stage cache and grids",
    "demo-corpus": "recipe stage: generate the built-in corpus",
}


def _run(argv: list[str]) -> None:
    if argv == ["--version"]:
        return print("serumpun", import_module("importlib.metadata").version("serumpun"))
    if not argv or argv[0] not in COMMANDS:  # prints the help, or the error
        parser = argparse.ArgumentParser(prog="serumpun", description="Translation between related languages.")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(argv or ["--help"])
    name, *options = argv
    parser = argparse.ArgumentParser(prog=f"serumpun {name}", description=COMMANDS[name])
    module = import_module(f"serumpun.commands.{name.replace('-', '_').replace('import', 'import_')}")
    module.arguments(parser)
    # Only intermixed parsing finds optional files after the options.
    module.run(parser.parse_intermixed_args(options) if name in ("learn", "translate") else parser.parse_args(options))
    sys.stdout.flush()


def main() -> None:
    # Ahead of PYTHONPATH and the working folder, where users often have a preprocess.py of their own.
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        with explaining_missing_extras():
            _run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        sys.exit(141)  # 128 + SIGPIPE, a signal that Windows lacks
    except Exception as error:
        if not (message := explanation(error)):
            raise
        sys.exit(f"error: {message}")
