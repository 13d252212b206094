"""People's positions as a map: each cell has a logit for a centre, the offset to it in cells, and its z.

Positions here are metres from the camera, and `edges` are the x/z and y/z of the image's edges.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from usseg.models.base import Terms

ANOTHER_PERSON = 0.35
"""The probability at which a second peak counts."""
CLOSEST = 0.4
"""Metres over the floor between two people's centres."""
SURFACE_TO_CENTRE = 0.1


def centre_loss(centres: Tensor, people: Tensor, edges: Tensor, present: Tensor) -> Terms:
    """For (batch, 4, rows, columns) against (batch, people, 3), in which NaN is nobody or unknown."""
    batch, _, rows, columns = centres.shape
    known = people.isfinite().all(dim=2) & present[:, None]
    people = torch.where(known[..., None], people, 1.0)
    depth, sides = people[..., 2:].clamp(min=0.2), people.new_tensor([columns, rows])
    place = (people[..., :2] / depth / edges[:, None] + 1) * sides / 2 - 0.5
    cells = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy")).to(people)
    # A centre outside the image is claimed by the nearest cells inside.
    inside = torch.minimum(place.clamp(min=0), sides - 1)
    bumps = (-(inside[..., None, None] - cells).square().sum(dim=2) / 2).exp() * known[..., None, None]
    target, nearest = bumps.max(dim=1, keepdim=True)
    wanted = (
        torch.cat([place, depth], dim=2)
        .mT.gather(2, nearest.flatten(2).expand(-1, 3, -1))
        .view(batch, 3, rows, columns)
    )

    cell_size = 2 * edges[:, :1, None, None] / columns * wanted[:, 2:]
    sideways = (centres[:, 1:3] + cells - wanted[:, :2]).abs().sum(dim=1, keepdim=True) * cell_size
    metres = (sideways + (centres[:, 3:] - wanted[:, 2:]).abs()).clamp(max=3)
    labelled = (known.any(dim=1) | ~present)[:, None, None, None]
    detection = functional.binary_cross_entropy_with_logits(centres[:, :1], target, reduction="none")
    return {
        "centres": 4 * (labelled * detection).mean(),
        "position": 0.5 * (target.square() * metres).sum() / (math.pi * batch),
    }


def fill_in_positions(people: Tensor, masks: Tensor, depth: Tensor, edges: Tensor) -> Tensor:
    """Where a mask of one person comes with no position, take its middle, just behind the echoes' `depth`."""
    profiles = masks[:, 0].sum(dim=1), masks[:, 0].sum(dim=2)
    occupied = functional.pad(profiles[0] > 0.5, (1, 0))
    alone = (occupied[:, 1:] & ~occupied[:, :-1]).sum(dim=1) == 1
    middles = [
        (profile * (torch.arange(profile.shape[1], device=masks.device) + 0.5)).mean(dim=1)
        / profile.sum(dim=1)
        for profile in profiles
    ]
    z = depth + SURFACE_TO_CENTRE
    guess = torch.cat([(2 * torch.stack(middles, dim=1) - 1) * edges * z, z], dim=1)
    wanted = alone & ~people.isfinite().all(dim=2).any(dim=1)
    return torch.cat([torch.where(wanted[:, None], guess, people[:, 0])[:, None], people[:, 1:]], dim=1)


def decode_centres(centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Float32 (people, 3) from one (4, rows, columns) map, surest first. There is always at least one."""
    scores = 1 / (1 + np.exp(-centres[0].clip(-30, 30)))
    sides = np.array(scores.shape[::-1])
    found: list[np.ndarray] = []
    for cell in np.argsort(-scores, axis=None)[: max(np.count_nonzero(scores > ANOTHER_PERSON), 1)].tolist():
        row, column = divmod(cell, scores.shape[1])
        top, left = max(row - 1, 0), max(column - 1, 0)
        around = scores[top : row + 2, left : column + 2]
        if scores[row, column] < around.max():
            continue
        votes = centres[1:, top : row + 2, left : column + 2].copy()
        votes[:2] += np.indices(around.shape)[::-1]
        across, down, z = (votes * around**3).sum(axis=(1, 2)) / (around**3).sum()
        position = (
            np.append((2 * np.array([left + across + 0.5, top + down + 0.5]) / sides - 1) * edges, 1) * z
        )
        if all(np.hypot(*(position - other)[::2]) >= CLOSEST for other in found):
            found.append(position)
    return np.array(found, np.float32)
