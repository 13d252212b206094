"""The same scene, as a rig would hear it that is aimed a little elsewhere."""

import torch
from torch import Tensor

from usseg.frontend.cues import CONTEXT, FLAT

PAN, DIP = 0.22, 0.1
"""The most radians by which it turns about the vertical, and up or down."""
TURNED = 0.75
"""The share of cases."""
RIM = 0.3
"""Metres from the view's edge, within which a turn might change whether someone is in view."""
_TILT, _IS_WIDE, _EDGE_X = (CONTEXT.index(name) for name in ("tilt", "is_wide", "edge_x"))


def random_turns(context: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """(n, 3, 3) rotations to put after positions, and the new tilts.

    From the inputs' last rows, (n, cues), and the (n, 3) places that must stay well in view.
    """
    pan, dip, chance = 2 * context.new_empty(3, len(context)).uniform_() - 1
    # A wide array's grating lobes do not turn with their source.
    share, tilt = 1 - 0.6 * context[:, _IS_WIDE], context[:, _TILT]
    dipped = tilt + DIP * share * dip
    turns = _about(0, tilt) @ _about(1, PAN * share * pan) @ _about(0, -dipped)
    both = torch.stack([centres, (centres[:, None] @ turns)[:, 0]], 1)
    is_inside = both[..., :2].abs() + RIM < both[..., 2:] * context[:, None, _EDGE_X : _EDGE_X + 2]
    is_turned = is_inside.flatten(1).all(1) & (context[:, :2] > FLAT).all(1) & (chance < 2 * TURNED - 1)
    still = torch.eye(3, device=context.device)
    return torch.where(is_turned[:, None, None], turns, still), torch.where(is_turned, dipped, tilt)


def _about(axis: int, angles: Tensor) -> Tensor:
    first, second = (other for other in range(3) if other != axis)
    turns = torch.eye(3, device=angles.device).repeat(len(angles), 1, 1)
    turns[:, first, first] = turns[:, second, second] = angles.cos()
    turns[:, first, second], turns[:, second, first] = -angles.sin(), angles.sin()
    return turns
