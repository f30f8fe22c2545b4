"""Translating for many requests at once. An engine takes much less time over one batch than over its lines apart."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from ..translation import Translation
from ..translator import Translator

_TURN = 100  # texts of one request, after which the others get their turn


class Order(NamedTuple):
    texts: Sequence[str]
    result: Future[list[Translation]]


class Batcher:
    """Nothing waits for a batch to fill. What arrives while the translator is busy is the next batch."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._worker = ThreadPoolExecutor(1)
        self._waiting: dict[tuple[str, str | None], list[Order]] = {}  # by target and source
        self._lock = threading.Lock()

    def translate(self, texts: Sequence[str], to: str, source: str | None) -> list[Translation]:
        """A language that the model lacks is refused even with no texts."""
        turns = [texts[start : start + _TURN] for start in range(0, len(texts), _TURN)] or [[]]
        return [translation for turn in turns for translation in self._order(turn, to, source).result()]

    def _order(self, texts: Sequence[str], to: str, source: str | None) -> Future[list[Translation]]:
        order = Order(texts, Future())
        with self._lock:
            if (to, source) not in self._waiting:
                self._worker.submit(self._translate_waiting, to, source)
            self._waiting.setdefault((to, source), []).append(order)
        return order.result

    def _translate_waiting(self, to: str, source: str | None) -> None:
        with self._lock:
            orders = self._waiting.pop((to, source))
        self._fill(orders, to, source)

    def _fill(self, orders: list[Order], to: str, source: str | None) -> None:
        texts = [text for order in orders for text in order.texts]
        try:
            translations = iter(self._translator.translate_in_detail(texts, to, source))
        except Exception as error:
            if len(orders) == 1:
                return orders[0].result.set_exception(error)
            for order in orders:  # so that one request's fault is not another's
                self._fill([order], to, source)
            return
        for order in orders:
            order.result.set_result(list(islice(translations, len(order.texts))))
