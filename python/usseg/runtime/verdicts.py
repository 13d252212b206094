"""Which tracks the examiner looks at in a step, and what becomes of two that are one person."""

import math
from collections.abc import Sequence

from usseg.runtime.pacing import WORTH_A_LOOK

DISMISSED = -9.0
"""The logit of a track that was not looked at, or that repeats another."""
SAME, POOLING = 0.4, 1.0
"""Metres within which two tracks are one person, and the logits that a sure one adds to the other."""
PLAUSIBLE = -1.5
"""The examiner's logit over which it keeps a track in place and looks again, whatever the tracker thinks."""
REJECTED, RESPITE, RISE = -2.5, 5, 1.5
"""Under this logit, a track is passed over for so many steps, unless the tracker's own rises by so much."""


class Agenda:
    """Most likely tracks are furniture or someone's ghost, and looking at them is most of the work."""

    def __init__(self) -> None:
        self._looks: dict[int, tuple[float, float, float]] = {}
        self._steps = 0

    def is_due(self, row: int, hunch: float) -> bool:
        """For a track and the tracker's logit of it."""
        step, earlier, verdict = self._looks.get(row, (-math.inf, 0, DISMISSED))
        is_stale = verdict > REJECTED or self._steps > step + RESPITE or hunch > min(earlier + RISE, 0)
        return verdict > PLAUSIBLE or (hunch > WORTH_A_LOOK and is_stale)

    def note(self, row: int, hunch: float, verdict: float) -> None:
        """Take the tracker's logit and the examiner's."""
        self._looks[row] = self._steps, hunch, verdict

    def keep(self, rows: Sequence[int]) -> None:
        """End a step, and say which of its tracks the next step's first rows will be."""
        self._looks = {new: self._looks[old] for new, old in enumerate(rows) if old in self._looks}
        self._steps += 1


def without_repeats(reports: list[list[float]]) -> list[list[float]]:
    """Dismiss, in place, each track that lies on a likelier one.

    Only one of them can be the person, so the examiner shares out the odds, and the likelier takes them back.
    """
    kept: list[list[float]] = []
    for report in sorted((report for report in reports if report[0] > WORTH_A_LOOK), reverse=True):
        if same := next((other for other in kept if math.dist(report[1:4], other[1:4]) < SAME), None):
            same[0], report[0] = same[0] + POOLING / (1 + math.exp(-report[0])), DISMISSED
        else:
            kept.append(report)
    return reports
