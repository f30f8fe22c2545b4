"""SIL's phrase-based engine, with HMM alignment and monotone decoding. Needs: pip install 'sil-machine[thot]'"""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

IS_INSTALLED = find_spec("thot") is not None


class Thot:
    """Learns and translates in lower case."""

    def __init__(self, pairs: Sequence[tuple[str, str]], folder: Path) -> None:
        from machine.corpora import DictionaryTextCorpus, MemoryText, TextRow
        from machine.tokenization import LatinWordDetokenizer, LatinWordTokenizer
        from machine.translation.thot import ThotSmtModel, ThotSmtModelTrainer, ThotSmtParameters

        def corpus(lines: Sequence[str]) -> DictionaryTextCorpus:
            rows = [TextRow("text", number, [line]) for number, line in enumerate(lines)]
            return DictionaryTextCorpus(MemoryText("text", rows))

        for name in ("tm", "lm"):
            (folder / name).mkdir(parents=True)
        parameters = ThotSmtParameters(str(folder / "tm" / "src_trg"), str(folder / "lm" / "trg.lm"))
        sources, targets = map(corpus, zip(*pairs, strict=True))
        reading = {"source_tokenizer": LatinWordTokenizer(), "target_tokenizer": LatinWordTokenizer()}
        reading |= {"lowercase_source": True, "lowercase_target": True}
        with ThotSmtModelTrainer("hmm", sources.align_rows(targets), parameters, **reading) as trainer:
            trainer.train()
            trainer.save()
            self.model = ThotSmtModel("hmm", trainer.parameters, target_detokenizer=LatinWordDetokenizer(), **reading)

    def translate(self, lines: Sequence[str]) -> list[str]:
        return [self.model.translate(line).translation for line in lines]

    def learn(self, source: str, translation: str) -> None:
        self.model.train_segment(source, translation)
