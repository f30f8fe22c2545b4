from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.core.errors import UserError

_MOST_TARGETS = 20  # of a model as imported: NLLB-200's would take 500 GB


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
    else:
        _export_network(args)


def _export_network(args: Namespace) -> None:
    from fairseq_plugins.core.files import new_folder
    from fairseq_plugins.core.languages import find_language

    from ..export.shortlist import load_shortlists
    from ..model import CTRANSLATE2_FOLDER
    from ..model import Model as ModelFolder
    from ..pretrained.model import Model

    model = Model.load(args.model)
    spec = model.spec
    targets = [find_language(args.to, spec.languages)] if args.to else spec.languages
    if len(targets) > _MOST_TARGETS and not spec.directions:
        raise UserError(f"Each of the model's {len(targets)} languages would get a whole copy of it. Choose with --to.")
    with new_folder(args.out, "export") as folder:
        if args.format == "huggingface":
            from ..export.huggingface import export_huggingface, usual_source

            scores = ModelFolder(args.model).engine_choice.validation
            for target in targets:
                source = find_language(args.source, spec.languages) if args.source else usual_source(spec, target)
                if spec.layout.source_tag:
                    print(f"The {target} tokeniser tags its input as {source}. Choose another with --from.")
                export_huggingface(model, source, target, folder if args.to else folder / target, scores)
        else:
            from ..export.ctranslate2 import export_ctranslate2

            shortlists = {} if args.no_shortlist else load_shortlists(args.model)
            for label in dict.fromkeys(map(spec.layout.label, targets)):
                shortlist = {
                    p for name, pieces in shortlists.items() if spec.layout.label(name) == label for p in pieces
                }
                export_ctranslate2(model, label, folder / CTRANSLATE2_FOLDER / label, args.quantization, shortlist)
            spec.save(folder, model.vocabulary)
            ModelFolder(args.model).copy_companions(folder)
    print(f"Wrote {args.out}, for {', '.join(targets)}.")
    if spec.draft_weight and args.format == "huggingface":
        print("The export is the network alone, as with --draft-weight 0: it cannot lean on the lexicons.")
