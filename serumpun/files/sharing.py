"""Translating windows of lines. The lexicons use one core, so a large text is shared with other processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from fairseq_plugins.core.cores import available_cores
from fairseq_plugins.engine import Progress

from ..translation import Translation
from ..translator import Translator
from .windows import windows

if TYPE_CHECKING:
    from preprocess.parallel import Helpers

# In characters. A network is quicker on more at once, and holds more in memory.
_NETWORK_WINDOW, _SHARED_WINDOW = 600_000, 3_000_000
_BLOCK = 50_000  # that one process takes at a time
_WORTH_A_PROCESS = 200_000  # each must load the model, and work out the common words for itself


class WindowTranslator(ExitStack):
    """Its processes start when there is enough to do, and end with the `with` block."""

    def __init__(self, translator: Translator, options: dict[str, Any], with_phrases: bool) -> None:
        super().__init__()
        self._translate: Callable[..., list[Translation]] = partial(
            translator.translate_in_detail, with_phrases=with_phrases, **options
        )
        self._is_shared = not translator.may_use_network(options["engine"])
        self.window_size = _SHARED_WINDOW if self._is_shared else _NETWORK_WINDOW
        self._helpers: Helpers[list[str], list[Translation]] | None = None
        self._characters = 0

    def __call__(self, all_windows: Iterable[list[str]], progress: Progress) -> Iterator[list[Translation]]:
        """In order, and before the next window is asked for."""
        for window in all_windows:
            if not self._is_shared:
                yield self._translate(window, progress=progress)
                continue
            self._characters += sum(map(len, window))
            for translations in self._map(list(windows(window, _BLOCK))):
                progress(len(translations))
                yield translations

    def _map(self, blocks: list[list[str]]) -> Iterator[list[Translation]]:
        processes = min(available_cores(), self._characters // _WORTH_A_PROCESS)
        if processes < 2 or len(blocks) < 2:
            return map(self._translate, blocks)
        if not self._helpers:
            from preprocess.parallel import Helpers  # multiprocessing takes a while to import

            self._helpers = self.enter_context(Helpers(self._translate, available_cores() - 1))
        return self._helpers.map(blocks, processes - 1)
