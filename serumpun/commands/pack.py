from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_plugins.core.errors import UserError


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="written by fairseq-train")
    parser.add_argument("--data", required=True, type=Path, help="the prepared folder that it was trained on")
    parser.add_argument("--lexicons", type=Path, help="whose draft the search may lean on")
    parser.add_argument("--draft-weight", type=float, help="how far (default: the best on validation data)")
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL")


def run(args: Namespace) -> None:
    import torch

    from fairseq_plugins.core.files import new_folder
    from fairseq_plugins.core.manifest import Manifest
    from fairseq_plugins.core.spec import ModelSpec
    from fairseq_plugins.core.vocabulary import Vocabulary
    from fairseq_plugins.decoding.decoder import Decoder
    from fairseq_plugins.decoding.options import SearchOptions
    from fairseq_plugins.decoding.search import NetworkSearch
    from fairseq_plugins.lexicon.lexicons import LEXICONS_FILE, Lexicons
    from fairseq_plugins.nn.weights import build_network, network_weights, read_checkpoint, save_model

    from ..evaluation.identifier import Identifier
    from ..evaluation.tuning import choose_draft_weight
    from ..export.shortlist import save_shortlists

    SearchOptions(draft_weight=args.draft_weight)  # refuses a weight that no search would take
    manifest, state = Manifest.load(args.data), read_checkpoint(args.checkpoint)
    try:
        spec = ModelSpec.from_json(state["cfg"]["model"]["spec"])
    except (KeyError, TypeError):
        raise UserError(f"{args.checkpoint} is not a cll_mbart checkpoint. See `serumpun import` for others.") from None
    if spec.fingerprint != manifest.fingerprint:
        raise UserError(f"{args.checkpoint} was trained with another vocabulary than {args.data} has.")
    vocabulary = Vocabulary.load(args.data, spec.lowercase, spec.fingerprint)
    with new_folder(args.out, "pack") as folder:
        lexicons = Lexicons.load(args.lexicons) if args.lexicons else None
        if lexicons and args.draft_weight is None:
            network = build_network(spec, vocabulary, network_weights(state["model"]))
            search = NetworkSearch([network.to("cuda" if torch.cuda.is_available() else "cpu")])
            spec.draft_weight, scores = choose_draft_weight(manifest, Decoder(spec, vocabulary, search, lexicons))
            listed = ", ".join(f"{weight:g}: {score:.2f}" for weight, score in scores.items())
            print(f"Validation BLEU by draft weight: {listed}. Chose {spec.draft_weight:g}.")
        elif lexicons:
            spec.draft_weight = args.draft_weight
        if lexicons and spec.draft_weight:
            lexicons.save(folder / LEXICONS_FILE)
        save_model(folder, spec, vocabulary, network_weights(state["model"]))
        save_shortlists(folder, manifest, vocabulary)
        Identifier.train(manifest).save(folder)
    print(f"Wrote {args.out}.")
