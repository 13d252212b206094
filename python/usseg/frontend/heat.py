"""The paper's front end: the ultrasound image, and whether the ping holds an echo that the room lacks."""

from functools import lru_cache

import numpy as np

from usseg._core.frontend import round_to_half
from usseg.dsp import Ping, cells
from usseg.frontend.base import FrontEnd, View
from usseg.frontend.imaging import Reference, ping_image
from usseg.rig import Rig
from usseg.room import UNKNOWN_CELLS

COARSE_GRID = (16, 24)
"""Rows and columns of the small models' input. The paper's heat map has about 49 degrees of freedom."""
UNCANCELLED = 0.2
"""The most that uneven air and 6 °C leave of the room's strongest echo within a pulse's length, in power."""
NOISE_MARGIN, NOISE_SCATTER = 2, 40
"""Over M channels, one cell in a million has noise above MARGIN + SCATTER / M times `Residual.noise`."""
STILL_MARGIN = 4
"""How many times as strong an echo must be if it does not move, since most such echoes are furniture."""
_WITHIN_A_PULSE = np.arange(-cells.CELLS_A_PULSE, cells.CELLS_A_PULSE + 1)[:, None]


class HeatFrontEnd(FrontEnd):
    """The paper's ultrasound image, as one input channel on `grid` (None keeps the image's size)."""

    def __init__(self, rig: Rig, reference: Reference | None, *, grid: tuple[int, int] | None) -> None:
        if reference is None:
            raise ValueError(
                "this model needs a reference: record the empty room for a second or more with the same rig, "
                "and give it as --reference, as reference= in Python, or in the reference column of clips.csv"
            )
        self._grid = grid
        super().__init__(rig, reference)

    def _describe(self, ping: Ping, profile: np.ndarray) -> View:
        image = ping_image(ping, self._empty)
        inputs = image
        if self._grid:
            down, across = map(_resizer, image.shape, self._grid, strict=True)
            inputs = down @ image @ across.T
        return View(
            ping.time, ping.after_gap, lambda: image, round_to_half(inputs)[None], self._is_present(), profile
        )

    def _is_present(self) -> bool:
        # Scaling a heat map to 0..1 turns an empty room's noise into a blob, so the image cannot tell.
        powers, room = self._room.core.powers(), self._room.core
        gate = np.arange(cells.volume_cells(self._used).start, powers.shape[1] - UNKNOWN_CELLS)
        echoes, motion = powers[::2, gate]
        background = UNCANCELLED * powers[1].take(gate + _WITHIN_A_PULSE, mode="clip").max(axis=0)
        background += room.noise * (NOISE_MARGIN + NOISE_SCATTER / len(self._used.used_channels))
        return bool((echoes > np.where(2 * motion > background, 1, STILL_MARGIN) * background).any())


@lru_cache(maxsize=16)
def _resizer(source: int, target: int) -> np.ndarray:
    """Pillow's linear resizing of one axis as (target, source) weights, which are faster to apply."""
    from PIL import Image

    identity = Image.fromarray(np.eye(source, dtype=np.float32))
    return np.asarray(identity.resize((source, target), Image.Resampling.BILINEAR))
