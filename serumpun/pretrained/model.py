"""A model in memory, and the edits that adapt it to a corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.spec import ModelSpec, Shape, load_spec
from fairseq_plugins.core.vocabulary import Vocabulary, tag
from fairseq_plugins.nn.layers import INITIAL_GATE
from fairseq_plugins.nn.network import Network
from fairseq_plugins.nn.weights import Weights, build_network, load_weights, save_model
from preprocess.subwords import pieces_in_same_scripts, trim, with_characters

from .embeddings import gathered
from .families import NO_ROW, Family


@dataclass(frozen=True)
class Model:
    spec: ModelSpec
    vocabulary: Vocabulary
    weights: Weights

    @classmethod
    def load(cls, folder: Path) -> "Model":
        return cls(*load_spec(folder), load_weights(folder))

    @classmethod
    def released(cls, name: str, shape: Shape, weights: Weights, family: Family) -> "Model":
        """`weights` have our names, and the released model's embedding rows."""
        vocabulary, languages = family.vocabulary, family.vocabulary.languages
        spec = ModelSpec(shape, family.layout, vocabulary.fingerprint, vocabulary.lowercase, languages=list(languages))
        spec.parent = Path(name).resolve().name if Path(name).exists() else name  # a path would end up in model cards
        spec.parent_languages = list(languages) if family.translates else []
        return cls(spec, vocabulary, weights)._with_rows(vocabulary, family.rows)

    def save(self, folder: Path) -> None:
        save_model(folder, self.spec, self.vocabulary, self.weights)

    def network(self) -> Network:
        return build_network(self.spec, self.vocabulary, self.weights)

    def _with_rows(self, vocabulary: Vocabulary, rows: Sequence[int], **changes: Any) -> "Model":
        """With a vocabulary whose symbol i has the embedding that was at rows[i], and with `changes` to the spec."""
        spec = replace(self.spec, fingerprint=vocabulary.fingerprint, symbols=len(vocabulary), **changes)
        return Model(spec, vocabulary, self.weights | gathered(self.weights, vocabulary, rows))

    def with_languages(self, added: Mapping[str, str | None]) -> "Model":
        """Each new language starts as a copy of its relative: its tag, and its own layers if it has any.

        An encoder has no languages to copy, so there the relative is None.
        """
        old, spec = self.vocabulary, self.spec
        if not added:
            return self
        if existing := [language for language in added if language in old.languages]:
            raise UserError(f"The model has {existing[0]} already. Leave it out of --add-language.")
        tag_rows = [old.control_id(tag(relative)) if relative else NO_ROW for relative in added.values()]
        model = self._with_rows(
            Vocabulary(old.subword_model, [*old.controls, *map(tag, added)], old.lowercase),
            [*range(len(old)), *tag_rows],
            languages=[*spec.languages, *added],
            unseen=[*spec.unseen, *(language for language, relative in added.items() if relative)],
            cll_languages=sorted([*spec.cll_languages, *added]) if spec.cll_languages else [],
        )
        if spec.cll_languages:
            for language, relative in added.items():
                model.weights.update(self._language_layers(language, relative))
        return model

    def _language_layers(self, language: str, relative: str | None) -> Weights:
        """The central language adds nothing, so a copy of it has layers whose output is zero."""
        has_layers = relative in self.spec.cll_languages
        template = f".cll.to_{relative if has_layers else self.spec.cll_languages[0]}."
        layers = {name: weight.clone() for name, weight in self.weights.items() if template in name}
        for name, weight in layers.items():
            if not has_layers and ".fc2." in name:
                weight.zero_()
            elif not has_layers and name.endswith(".gate"):
                weight.fill_(INITIAL_GATE)
        return {name.replace(template, f".cll.to_{language}."): weight for name, weight in layers.items()}

    def with_names(self, names: Mapping[str, str]) -> "Model":
        """Call some languages otherwise, as ace for ace_Latn. It must not have been trained on them here."""
        old, spec = self.vocabulary, self.spec

        def renamed(languages: Sequence[str]) -> list[str]:
            return [names.get(language, language) for language in languages]

        tags = {tag(language): tag(name) for language, name in names.items()}
        return self._with_rows(
            Vocabulary(old.subword_model, [tags.get(symbol, symbol) for symbol in old.controls], old.lowercase),
            range(len(old)),
            languages=renamed(spec.languages),
            parent_languages=renamed(spec.parent_languages),
            unseen=renamed(spec.unseen),
        )

    def with_characters(self, characters: Sequence[str]) -> "Model":
        """Give each of these, which the vocabulary lacks, a piece after the others."""
        old = self.vocabulary
        if not characters:
            return self
        return self._with_rows(
            Vocabulary(with_characters(old.subword_model, characters), old.controls, old.lowercase),
            [*range(old.piece_count), *[NO_ROW] * len(characters), *range(old.piece_count, len(old))],
            added_pieces=self.spec.added_pieces + len(characters),
        )

    def trimmed_to(self, sentences: Iterable[str]) -> "Model":
        """Keep the pieces that these normalised sentences need, all single characters, and all tags.

        A model that translates already knows far more words than they hold, so it keeps their whole scripts.
        """
        old = self.vocabulary
        needed = old.used_ids(sentences, available_cores())
        if self.spec.parent_languages:
            needed = pieces_in_same_scripts(old.pieces, needed)
        subword_model, kept = trim(old.subword_model, needed)
        vocabulary = Vocabulary(subword_model, old.controls, old.lowercase)
        return self._with_rows(vocabulary, [*kept, *range(old.piece_count, len(old))])
