"""Checks the weight mapping and the search on real BART weights, against transformers. Downloads 1.6 GB.

Usage: python benchmarks/real_weights.py
"""

from pathlib import Path
from types import SimpleNamespace

import torch
import transformers
from huggingface_hub import snapshot_download

from fairseq_plugins.core.layout import Frame, Layout
from fairseq_plugins.core.spec import ModelSpec
from fairseq_plugins.core.vocabulary import BOS, EOS, PAD, UNK
from fairseq_plugins.decoding.options import Request, SearchOptions
from fairseq_plugins.decoding.search import NetworkSearch
from fairseq_plugins.nn.weights import build_network
from serumpun.pretrained.checking import Probe, difference
from serumpun.pretrained.hub import read_config, read_weights, translator_shape
from serumpun.pretrained.weight_names import from_bart

NAME = "facebook/bart-large-cnn"
TEXT = (
    "Indonesia has more than seven hundred languages, and most have almost no written translations. Related "
    "languages share many words, so a single model can learn several of them from a few hundred sentences."
)


class BartSymbols(SimpleNamespace):
    """Stands in for a Vocabulary, since BART's tokeniser is not a SentencePiece model."""

    def __len__(self) -> int:
        return self.size

    def never_generated(self) -> list[int]:
        return [BOS, PAD, UNK]


def main() -> None:
    folder = Path(snapshot_download(NAME, allow_patterns=["*.json", "*.safetensors", "*.txt"]))
    shape = translator_shape(read_config(folder, NAME, ("bart",)), NAME)
    weights = from_bart(read_weights(folder), shape)
    symbols = BartSymbols(size=len(weights["embed_tokens"]), languages=["eng"])
    network = build_network(ModelSpec(shape, Layout(), "", False), symbols, weights)
    original, probe = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder), Probe.of(range(len(symbols)))
    print(f"largest difference in logits, relative: {difference(probe.ours(network), probe.theirs(original)):.1e}")

    source = transformers.AutoTokenizer.from_pretrained(folder)(TEXT).input_ids
    request = Request(source, Frame([], [], [EOS, BOS], 0), 60)
    ((ours,),) = NetworkSearch([network])([request], SearchOptions(beam=1, precision="fp32"))
    plain = {"num_beams": 1, "min_length": 0, "no_repeat_ngram_size": 0, "max_length": 63, "bad_words_ids": [[BOS]]}
    theirs = original.generate(torch.tensor([source]), **plain)[0, 2:-1].tolist()
    print(f"greedy output of {len(theirs)} pieces: {'identical' if ours.ids == theirs else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
