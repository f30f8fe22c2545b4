from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.core.errors import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "--format",
        required=True,
        choices=("ctranslate2", "huggingface", "tmx"),
        help="tmx: the sentences that people gave it",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="for tmx, a file")
    parser.add_argument("--to", metavar="LANGUAGE", help="only this target (default: each, in a folder of its own)")
    parser.add_argument("--from", dest="source", metavar="LANGUAGE", help="huggingface: for a model with source tags")
    parser.add_argument("--quantization", choices=("float32", "int8"), default="float32", help="for ctranslate2")
    parser.add_argument("--no-shortlist", action="store_true", help="ctranslate2: let a language use every piece")


def run(args: Namespace) -> None:
    from ..model import Model

    model = Model.open(args.model)
    if args.format == "tmx":
        from ..review.tmx import export_tmx

        print(f"Wrote {args.out}, with {export_tmx(model, args.out):,} units.")
    elif not model.has_network or model.is_export:
        raise UserError(f"{args.model} has no network to export. `serumpun translate` opens it as it is.")
    elif args.format == "ctranslate2":
        from ..export.folders import ctranslate2_folder

        targets = ctranslate2_folder(model, args.out, args.to, args.quantization, not args.no_shortlist)
        print(f"Wrote {args.out}, for {', '.join(targets)}.")
    else:
        from ..export.folders import huggingface_folder

        directions = huggingface_folder(model, args.out, args.to, args.source)
        for source, target in directions if model.spec and model.spec.layout.source_tag else ():
            print(f"The {target} tokeniser tags its input as {source}. Choose another with --from.")
        print(f"Wrote {args.out}, for {', '.join(target for _, target in directions)}.")
        if model.spec and model.spec.draft_weight:
            print("The export is the network alone, as with --draft-weight 0: it cannot lean on the lexicons.")
