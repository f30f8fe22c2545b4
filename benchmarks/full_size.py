"""Import, adapt, fine-tune and translate at the released models' full sizes, with random weights.

Usage: python benchmarks/full_size.py NUSAX_DIR TEXT_FILE [nllb|mbart50|indobart]...

TEXT_FILE, of several megabytes, gives the stand-in for IndoBART its 40,000 pieces. mBART-50's
subword model is the real one, which XLM-R shares. NLLB's stand-in is that one too, filled up to NLLB's size.
"""

import logging
import os
import sys
import tempfile
from pathlib import Path

from huggingface_hub import hf_hub_download
from measure import PLUGIN, ROOT, measure

from preprocess.subwords import with_characters

sys.path.append(str(ROOT / "tests"))
from released import nllb_model, subword_model, transformers_model

LARGE = {"width": 1024, "ffn": 4096, "heads": 16, "layers": 12}
BASE = {"width": 768, "ffn": 3072, "heads": 12, "layers": 6}
FILLER = [chr(code) for code in range(0xF0000, 0xF0000 + 6000)]  # private-use characters, which no text has
TRAINING = {
    "nllb": "--lora-rank 16 --checkpoint-activations --max-tokens 1000",
    "mbart50": "--max-tokens 200 --no-save-optimizer-state",
    "indobart": "--max-tokens 200 --no-save-optimizer-state",
}


def write_release(family: str, folder: Path, text: Path) -> None:
    def as_built(model: object) -> object:
        return model

    if family == "indobart":
        transformers_model(folder, subword_model(text, indobart=True, size=40_000), family, BASE, as_built)
        return
    subwords = Path(hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")).read_bytes()
    if family == "nllb":
        nllb_model(folder, with_characters(subwords, FILLER), LARGE, as_built)
    else:
        transformers_model(folder, subwords, family, LARGE, as_built)


def steps(family: str, nusax: Path) -> dict[str, str]:
    corpus = f"--train '{nusax / 'train.csv'}' --languages ind,mad"
    return {
        "import, and add a language": "serumpun import original --add-language mad=ind --out whole",
        "trim and prepare": f"serumpun prepare {corpus} --adapt whole --adapted-out trimmed --out data",
        "3 updates of CLL+TLP": f"""fairseq-train data {PLUGIN} --arch cll_mbart --pretrained trimmed --lr 5e-5 \
            --criterion tlp_cross_entropy --optimizer adam --max-update 3 --disable-validation \
            --save-dir checkpoints {TRAINING[family]}""",
        "pack": "serumpun pack checkpoints/checkpoint_last.pt --data data --out model",
        "translate a sentence": "echo Makanannya enak. | serumpun translate model --from ind --to mad",
    }


def core_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main(nusax: str, text: str, *families: str) -> None:
    logging.disable(logging.INFO)  # importing fairseq turns every library's messages on
    for family in families or TRAINING:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_release(family, folder / "original", Path(text))
            print(f"{family}: {(folder / 'original' / 'pytorch_model.bin').stat().st_size / 1e9:.2f} GB of weights")
            for name, command in steps(family, Path(nusax).resolve()).items():
                before = core_seconds()
                cost = measure(command, folder)
                print(f"{name:30} {core_seconds() - before:7.1f} core-seconds {cost.gigabytes:6.2f} GB", flush=True)
            print(f"trimmed to {(folder / 'trimmed' / 'dict.txt').read_bytes().count(10) + 4} symbols")


if __name__ == "__main__":
    main(*sys.argv[1:])
