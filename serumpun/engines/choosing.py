"""Which of a model's engines translates a direction."""

from importlib.util import find_spec

from fairseq_plugins.core.directions import Direction
from fairseq_plugins.core.errors import UserError
from fairseq_plugins.core.languages import language_name
from fairseq_plugins.decoding.options import SearchOptions
from fairseq_plugins.engine import Engine

from ..extras import explaining_missing_extras
from ..knowledge import Knowledge
from ..model import ENGINES, LEXICON, NETWORK


class Engines:
    """The network is opened when it is first needed, since importing torch takes longer than most translations."""

    def __init__(self, knowledge: Knowledge, device: str | None) -> None:
        self.model, self.lexicons, self.device = knowledge.model, knowledge.lexicons, device
        self._given_words = knowledge.given_words
        self._network: Engine | None = None

    def able(self, direction: Direction) -> list[str]:
        spec = self.model.spec
        is_able = {
            LEXICON: self.lexicons and self.lexicons.covers(direction),
            NETWORK: spec and set(direction) <= set(spec.languages),
        }
        return [name for name in ENGINES if is_able[name]]

    def choose(self, direction: Direction, asked: str | None, options: SearchOptions) -> Engine:
        if asked not in (None, *ENGINES):
            raise UserError(f"The engine must be {' or '.join(ENGINES)}, not {asked!r}.")
        needs_network = options.sampling or options.draft_weight is not None
        if needs_network and (asked == LEXICON or not self.model.has_network):
            raise UserError("Sampling and the draft weight are options of a network, not of the lexicons.")
        able = self.able(direction)
        name = asked or (NETWORK if needs_network else self._default(direction, able))
        if name not in able:
            raise UserError(self._why_not(direction, name))
        return self.lexicons if name == LEXICON and self.lexicons else self._open_network()

    def _default(self, direction: Direction, able: list[str]) -> str:
        """Where nothing was measured, the network, as the recipe's own scores were."""
        if len(able) < len(ENGINES):
            return able[0] if able else LEXICON
        can_run_network = find_spec("ctranslate2" if self.model.is_export else "torch") is not None
        return self.model.engine_choice.default.get(str(direction), NETWORK) if can_run_network else LEXICON

    def _open_network(self) -> Engine:
        if not self._network:
            with explaining_missing_extras():
                from .network import open_network

                self._network = open_network(self.model.folder, self.lexicons, self.device, self._given_words)
        return self._network

    def _why_not(self, direction: Direction, engine: str) -> str:
        source, target = map(language_name, direction)
        if engine == NETWORK:
            return f"{self.model.folder} has no network for {source} to {target}. Leave out --engine."
        if self.lexicons and direction in self.lexicons.unrelated:
            return (
                f"{source} and {target} are too unlike for lexicons. Use a network: "
                "serumpun recipe corpus --work NEW_FOLDER --train FILE..."
            )
        return (
            f"{self.model.folder} has no lexicon from {source} to {target}. Give `serumpun learn` some pairs of them."
        )
