"""When to tell that someone fell, and that they got up."""

EVIDENCE = 1.0
"""Seconds × the network's logit of a fall. Chosen on the tuning set."""
AT_EASE = 2.0
"""The most that stands against it, for someone who has been seen to lie down."""
RISEN = 1.0
"""Seconds of standing, after which someone who fell has got up."""


class FallWatch:
    """One person's. A fall is told once, and not again until they have got up."""

    def __init__(self) -> None:
        self._evidence, self._standing, self.is_down = 0.0, 0.0, False

    def update(self, elapsed: float, fell: float, posture: str | None) -> str | None:
        """Take the next ping's logit of a fall and posture, and return the kind of any event."""
        least = -AT_EASE if posture == "lying" else 0
        self._evidence = min(max(self._evidence + fell * elapsed, least), 2 * EVIDENCE)
        self._standing = self._standing + elapsed if posture == "standing" else 0
        if self.is_down:
            self.is_down = self._standing < RISEN or self._evidence > 0
            return None if self.is_down else "got_up"
        self.is_down = self._evidence > EVIDENCE and posture == "lying"
        return "fell" if self.is_down else None
