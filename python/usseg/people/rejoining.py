"""Which doubted person a track carries on, if any. The thresholds were chosen on the tuning set."""

import math
from collections.abc import Sequence

from usseg.people.member import TRUSTED, WALKING, Member, Reading

REACH, LEAVING_REACH, FAR_REACH = 1.1, 1.5, 2.5
"""Metres from someone, for a likely track, for one that heads away from them, and for a sure one."""
WEAK_REACH = 0.8
"""The most for a track that is not `TRUSTED`, which might draw someone faint off to the furniture."""
UNHEARD = -8.0
"""The logit under which the track of someone who is shown may lose their id to one beyond REACH."""
UNLIKE = 0.5
"""Metres that count against someone who sits or lies, if the track does not."""


def rejoined(
    members: Sequence[Member],
    logits: Sequence[float],
    reading: Reading,
    origin: Sequence[float],
    is_sure: bool,
) -> Member | None:
    """For a track that is nobody's, and where it turned up. `logits` are all the tracks'."""

    def distance(member: Member) -> float:
        return math.dist(member.reading.centre, reading.centre)

    def may_be(member: Member) -> bool:
        logit, place = -math.inf if member.row is None else logits[member.row], member.reading.centre
        if logit >= 0 or distance(member) > FAR_REACH:
            return False
        if reading.presence < TRUSTED and member.credit > 0 and distance(member) > WEAK_REACH:
            return False
        # Whoever sits or lies gets up where they are, so a track from elsewhere is someone else.
        if member.is_settled:
            return math.dist(place, origin) < (LEAVING_REACH if _heads_away(reading, place) else REACH)
        return distance(member) < REACH or (is_sure and (logit < UNHEARD or member.credit <= 0))

    def unlikeness(member: Member) -> float:
        return distance(member) + UNLIKE * (member.is_settled and member.posture != reading.posture)

    return min(filter(may_be, members), key=unlikeness, default=None)


def _heads_away(reading: Reading, place: Sequence[float]) -> bool:
    offset = [there - here for here, there in zip(place, reading.centre, strict=True)]
    return math.sumprod(offset, reading.velocity) > WALKING * math.hypot(*offset)
