import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.errors import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="written by fairseq-train")
    parser.add_argument("--data", required=True, type=Path, help="the prepared folder that it was trained on")
    parser.add_argument("--lexicons", type=Path, help="default: those that it was trained with")
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL")


def run(args: Namespace) -> None:
    from fairseq_plugins.files import new_folder
    from fairseq_plugins.lexicon import LEXICONS_FILE, Lexicons
    from fairseq_plugins.manifest import Manifest
    from fairseq_plugins.model_folder import read_checkpoint, save_model
    from fairseq_plugins.spec import ModelSpec
    from fairseq_plugins.vocabulary import Vocabulary

    from ..identifier import Identifier

    manifest, state = Manifest.load(args.data), read_checkpoint(args.checkpoint)
    try:
        spec = ModelSpec.from_dict(json.loads(state["cfg"]["model"]["spec"]))
    except (KeyError, TypeError):
        raise UserError(f"{args.checkpoint} is not a cll_mbart checkpoint. See `serumpun import` for others.") from None
    if spec.fingerprint != manifest.fingerprint:
        raise UserError(f"{args.checkpoint} was trained with another vocabulary than {args.data} has.")
    with new_folder(args.out) as folder:
        save_model(folder, spec, Vocabulary.load(args.data, spec.lowercase, spec.fingerprint), state["model"])
        Identifier.train(manifest).save(folder)
        if spec.draft_weight:
            Lexicons.load(args.lexicons or Path(state["cfg"]["task"]["lexicons"])).save(folder / LEXICONS_FILE)
    print(f"Wrote {args.out}.")
