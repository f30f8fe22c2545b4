"""The search's bookkeeping. Pruning leaves a sentence one or two hypotheses, for which plain Python is the fastest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.vocabulary import EOS
from .options import Hypothesis, Request, SearchOptions

_LOOKAHEAD_PIECES = 4  # a sentence goes on while so many certain pieces would lift a hypothesis above the ended ones
_CONVERGED_PIECES = 3  # hypotheses that share so many last pieces would go on alike


class Move(NamedTuple):
    """A hypothesis, as the one before it and one more piece."""

    total: float  # its log-probability
    recent: tuple[int, ...]  # its last few pieces
    parent: "Move | None"
    beaten: "list[Move]"  # worse ones that had converged with it, and so stayed behind

    @property
    def piece(self) -> int:
        return self.recent[-1]


class _Ended(NamedTuple):
    score: float
    total: float  # with that of EOS
    last: Move
    cut_off: bool


class Beams:
    """The open hypotheses, one row each in the order of their sentences, and the ended ones."""

    def __init__(self, requests: Sequence[Request], options: SearchOptions) -> None:
        self.options = options
        self.beam = 1 if options.sampling else options.beam
        self.margin = options.margin if options.nbest == 1 else np.inf
        self.length = 0  # of every open hypothesis
        self.max_lengths = [request.max_length for request in requests]
        self.open = {sentence: [Move(0.0, (), None, [])] for sentence in range(len(requests))}
        self.ended: list[list[_Ended]] = [[] for _ in requests]

    def extend(
        self, pieces: list[list[int]], log_probs: list[list[float]], of_ending: list[float]
    ) -> tuple[list[int], list[int]]:
        """Given each row's likeliest next pieces, in order, return the parent row and the piece of each new row."""
        parents, next_pieces, still_open = [], [], {}
        first_row = 0
        for sentence, hypotheses in self.open.items():
            rows = range(first_row, first_row + len(hypotheses))
            first_row = rows.stop
            moves = self._best_moves(hypotheses, rows, pieces, log_probs)
            self._end(sentence, hypotheses, of_ending[rows.start : rows.stop], moves)
            if moves and self._may_improve(sentence, moves[0][0]):
                moves = self._without_converged(moves) if len(moves) > 1 and self.margin < np.inf else moves
                still_open[sentence] = [move for move, _ in moves]
                parents += [row for _, row in moves]
                next_pieces += [move.piece for move, _ in moves]
        self.open = still_open
        self.length += 1
        return parents, next_pieces

    def _best_moves(
        self, hypotheses: list[Move], rows: range, pieces: list[list[int]], log_probs: list[list[float]]
    ) -> list[tuple[Move, int]]:
        """A beam of one sentence's moves that are within the margin, the best first, each with its parent's row."""
        moves = []
        least = -np.inf
        for parent, row in zip(hypotheses, rows, strict=True):
            least = max(least, parent.total + log_probs[row][0] - self.margin)
            recent = parent.recent[1 - _CONVERGED_PIECES :]
            for piece, log_prob in zip(pieces[row], log_probs[row], strict=True):
                if parent.total + log_prob <= least or piece == EOS:  # only sampling draws EOS
                    break
                moves.append((Move(parent.total + log_prob, (*recent, piece), parent, []), row))
        if len(hypotheses) > 1:
            moves = sorted((entry for entry in moves if entry[0].total > least), key=lambda entry: -entry[0].total)
        return moves[: self.beam]

    def _end(
        self, sentence: int, hypotheses: list[Move], of_ending: list[float], moves: list[tuple[Move, int]]
    ) -> None:
        """End the hypotheses for which that is among the best moves, and all that have reached the length limit."""
        if not moves:
            least = -np.inf
        elif self.options.sampling:
            least = np.inf
        else:
            least = moves[-1][0].total if len(moves) == self.beam else moves[0][0].total - self.margin
        ended, is_at_limit = self.ended[sentence], self.length >= self.max_lengths[sentence]
        for hypothesis, log_prob in zip(hypotheses, of_ending, strict=True):
            total = hypothesis.total + log_prob
            if total > least or is_at_limit or not moves:
                ended.append(_Ended(self.options.normalised(total, self.length), total, hypothesis, total <= least))
                ended.sort(key=lambda entry: -entry.score)

    def _may_improve(self, sentence: int, best: Move) -> bool:
        """Whether an open hypothesis could enter the n best, if its next few pieces were certain."""
        if self.length >= self.max_lengths[sentence]:
            return False
        if len(self.ended[sentence]) < self.options.nbest:
            return True
        reachable = self.options.normalised(best.total, self.length + (_LOOKAHEAD_PIECES if self.beam > 1 else 0))
        return reachable > self.ended[sentence][self.options.nbest - 1].score

    def _without_converged(self, moves: list[tuple[Move, int]]) -> list[tuple[Move, int]]:
        kept: dict[tuple[int, ...], tuple[Move, int]] = {}
        for move, row in moves:
            better, _ = kept.setdefault(move.recent, (move, row))
            if better is not move:
                better.beaten.append(move)
        return list(kept.values())

    def hypotheses(self) -> list[list[Hypothesis]]:
        """Each sentence's n best."""
        return [
            [_trace(found, runners_up=ended[self.options.nbest :]) for found in ended[: self.options.nbest]]
            for ended in self.ended
        ]


def _backwards(move: Move) -> Iterator[Move]:
    while move.parent:
        yield move
        move = move.parent


def _pieces(last: Move) -> list[int]:
    return [move.piece for move in _backwards(last)][::-1]


def _trace(found: _Ended, runners_up: list[_Ended]) -> Hypothesis:
    path = list(_backwards(found.last))[::-1]
    ids = [move.piece for move in path]
    log_probs = np.diff([0.0, *(move.total for move in path), found.total]).tolist()
    rivals = [_pieces(beaten) + ids[length:] for length, move in enumerate(path, 1) for beaten in move.beaten]
    rivals += [_pieces(other.last) for other in runners_up]
    return Hypothesis(ids, found.score, log_probs, found.cut_off, rivals)
