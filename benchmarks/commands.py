"""Every command and the Python API, on a small input and on one ten times as large.

Usage: python benchmarks/commands.py NUSAX_RUN FLORES200_DIR NTREX_DIR

The corpus is FLORES-200's dev set in four of NusaX's languages, and the text to translate is NTREX's
Indonesian news. Times include start-up.
"""

import sys
import tempfile
from pathlib import Path

import docx
from measure import PLUGIN, measure

LANGUAGES = ("ind", "jav", "sun", "ban")
TRAIN = "--arch cll_mbart_small --criterion tlp_cross_entropy --optimizer adam --lr 2e-3 --max-tokens 1000"
API = "import sys, serumpun; serumpun.Translator.load('learnt').translate(open('news').readlines(), to='jav')"
STEPS = {
    "learn": "serumpun learn train.* --directions centred --languages ind,jav,sun,ban --model learnt",
    "translate, lexicons": "serumpun translate learnt --to jav news",
    "translate, .docx and --review": "serumpun translate learnt news.docx --to jav --out out.docx --review review.xlsx",
    "translate, .md": "serumpun translate learnt news.md --to jav --out out.md",
    "ask": "serumpun ask learnt news.docx --to jav --out questions.xlsx",
    "Translator": f'python -c "{API}"',
    "learn, a ninth more": "serumpun learn valid.* --model learnt",
    "export, tmx": "serumpun export learnt --format tmx --out all.tmx",
    "prepare": "serumpun prepare --train train.* --valid valid.* --test test.* --lowercase --out data",
    "lexicons": "serumpun lexicons data --directions centred --out lexicons.json",
    "fairseq-train, an epoch": f"fairseq-train data {PLUGIN} {TRAIN} --directions centred --max-epoch 1 --no-eval-bleu",
    "pack": "serumpun pack checkpoints/checkpoint_last.pt --data data --out model",
    "prepare for the trained model": "serumpun prepare --train train.* --test test.* --vocabulary trained --out test",
    "fairseq-generate": f"""fairseq-generate test {PLUGIN} --path trained/model.pt --lexicons trained/lexicons.json \
        --directions ind-jav --beam 4 --quiet --hyp-dir run/hyp""",
    "score, a run": "serumpun score --hyp run/hyp --data test --model trained --lowercase --out run",
    "analyse": "serumpun analyse run",
    "report": "serumpun report run --out report.html",
    "translate, network": "serumpun translate trained --to jav --engine network news > output",
    "translate, network alone": "serumpun translate trained --to jav --draft-weight 0 news",
    "translate, export": "serumpun translate fast --to jav --engine network news",
    "score, a file": "serumpun score --hyp output --ref news",
}
ONCE = {
    "--help": "serumpun --help",
    "import, adding a language": "serumpun import trained --add-language min=ind --out added",
    "export, huggingface": "serumpun export trained --format huggingface --out plain",
    "export, ctranslate2": "serumpun export trained --format ctranslate2 --out fast",
    "translate a sentence": "echo Terima kasih. | serumpun translate trained --to jav --engine network",
    "translate a sentence, export": "echo Terima kasih. | serumpun translate fast --to jav --engine network",
}


def write_documents(text: Path) -> None:
    lines, document = text.read_text(encoding="utf-8").splitlines(), docx.Document()
    for line in lines:
        first, _, rest = line.partition(" ")
        paragraph = document.add_paragraph()
        paragraph.add_run(first).bold = True
        paragraph.add_run(f" {rest}")
    document.save(str(text.with_suffix(".docx")))
    text.with_suffix(".md").write_text("\n\n".join(lines), encoding="utf-8")


def main(run: Path, flores: Path, ntrex: Path) -> None:
    def head(source: Path, count: int, target: Path, start: int = 0) -> None:
        target.write_bytes(b"".join(source.read_bytes().splitlines(keepends=True)[start : start + count]))

    def row(name: str, command: str, folders: list[Path]) -> None:
        costs = (measure(command, folder) for folder in folders)
        print(f"{name:32}", *(f"{cost.seconds:8.2f} s {cost.gigabytes:5.2f} GB" for cost in costs), flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        small, large = folders = [Path(scratch) / name for name in ("small", "large")]
        for folder, rows in zip(folders, (90, 900), strict=True):
            folder.mkdir()
            (folder / "trained").symlink_to(run / "model")
            head(ntrex / "newstest2019-ref.ind.txt", 2 * rows, folder / "news")
            write_documents(folder / "news")
            for language in LANGUAGES:
                dev, test = (flores / split / f"{language}_Latn.{split}" for split in ("dev", "devtest"))
                head(dev, rows, folder / f"train.{language}")
                head(dev, rows // 10, folder / f"valid.{language}", start=900)
                head(test, rows, folder / f"test.{language}")
        for name, command in ONCE.items():
            row(name, command, [small])
        (large / "fast").symlink_to(small / "fast")
        print("With 90 rows and 180 lines of news, then with 900 and 1,800:")
        for name, command in STEPS.items():
            row(name, command, folders)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
