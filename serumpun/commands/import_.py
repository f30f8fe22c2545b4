from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .shared import add_reading, read_options


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="NAME_OR_DIR", help="a hub name, or a folder from transformers, fairseq or here"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL")
    parser.add_argument(
        "--add-language",
        nargs="+",
        action="extend",
        default=[],
        metavar="NEW=OLD",
        help="a tag that starts as a copy of a relative's. For an encoder, just NEW",
    )
    parser.add_argument(
        "--trim-to",
        nargs="+",
        action="extend",
        type=Path,
        metavar="FILE",
        help="keep the pieces that this training text needs, and add the characters that the model lacks",
    )
    add_reading(parser)


def run(args: Namespace) -> None:
    from fairseq_plugins.core.files import new_folder

    from ..model import Model as Folder
    from ..pretrained.importing import fitted_to_text, open_model, parse_added_languages

    with new_folder(args.out, "import") as folder:
        model = open_model(args.model)
        added = parse_added_languages([item for items in args.add_language for item in items.split(",")], model)
        if args.trim_to:
            model = fitted_to_text(model, partial(_sentences, args), trim=True)
        model = model.with_languages(added)
        model.save(folder)
        if Folder(Path(args.model)).has_network:
            Folder(Path(args.model)).copy_companions(folder)
    languages = ", ".join(model.spec.languages) or "any language"
    print(f"Wrote {args.out}: {len(model.vocabulary)} symbols, for {languages}.")
    if model.spec.untrained_decoder:
        print(f"It is an encoder, and translates only after training: give a recipe --pretrained {args.out}.")


def _sentences(args: Namespace) -> Iterator[str]:
    from fairseq_plugins.text.words import normalise
    from preprocess.readers.base import InputFile
    from preprocess.readers.sources import STRUCTURED, find_sources

    for path in args.trim_to:
        if path.is_dir() or InputFile(path).suffix in STRUCTURED:
            for source in find_sources([path], read_options(args), monolingual=True):
                yield from (normalise(cell) for row in source.rows() for cell in row)
        else:  # plain text, whose language does not matter here
            yield from map(normalise, InputFile(path).lines(args.encoding))
