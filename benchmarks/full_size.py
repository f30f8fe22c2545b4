"""Import, trim, fine-tune and translate at the released models' full sizes, with random weights.

Usage: python benchmarks/full_size.py NUSAX_DIR TEXT_FILE

TEXT_FILE, of several megabytes, gives the stand-in for IndoBART its 40,000 pieces. mBART-50's
subword model is the real one, which XLM-R shares.
"""

import sys
import tempfile
from pathlib import Path

from huggingface_hub import hf_hub_download
from measure import PLUGIN, ROOT, measure, show

sys.path.append(str(ROOT / "tests"))
from released import subword_model, transformers_model

SHAPES = {
    "indobart": {"width": 768, "ffn": 3072, "heads": 12, "layers": 6},
    "mbart50": {"width": 1024, "ffn": 4096, "heads": 16, "layers": 12},
}


def main(nusax: Path, text: Path) -> None:
    corpus = f"'{nusax / 'train.csv'}' --languages ind,ban"
    steps = {
        "import": "serumpun import original --out whole",
        "add a language and trim": f"serumpun import whole --add-language ban=ind --trim-to {corpus} --out trimmed",
        "prepare": f"serumpun prepare --train {corpus} --vocabulary trimmed --out data",
        "3 updates of CLL+TLP": f"""fairseq-train data {PLUGIN} --arch cll_mbart --pretrained trimmed --lr 1e-5 \
            --criterion tlp_cross_entropy --optimizer adam --max-tokens 200 --max-update 3 --disable-validation \
            --no-save-optimizer-state --save-dir checkpoints""",
        "pack": "serumpun pack checkpoints/checkpoint_last.pt --data data --out model",
        "translate a sentence": "echo Makanannya enak. | serumpun translate model --to ban",
    }
    for family, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if family == "indobart":
                subwords = subword_model(text, indobart=True, size=40_000)
            else:
                subwords = Path(hf_hub_download("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model")).read_bytes()
            transformers_model(folder / "original", subwords, family, shape, initialise=lambda model: model)
            print(f"{family}: {(folder / 'original' / 'pytorch_model.bin').stat().st_size / 1e9:.2f} GB of weights")
            for name, command in steps.items():
                show(name, measure(command, folder))
            print(f"trimmed to {(folder / 'trimmed' / 'dict.txt').read_bytes().count(10) + 4} symbols")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
