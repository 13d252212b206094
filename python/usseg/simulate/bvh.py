"""BVH motion-capture files, as joint positions."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from usseg._util.tables import read_text
from usseg.simulate.shapes import rotation

_LARGEST = 1e9
"""Past any length in any unit, and any angle."""


@dataclass(frozen=True)
class Capture:
    """A BVH file in its own units and axes. Names are lower case; a joint's end site is `<name>/end`."""

    joints: dict[str, np.ndarray]
    """Each joint's (frames, 3) positions."""
    frame_time: float
    """In seconds."""


@dataclass
class _Joint:
    name: str
    parent: _Joint | None
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> Capture:
    """Read a BVH file with any up axis, unit and order of rotations."""
    words = read_text(path).lower().split()
    try:
        if "motion" not in words:
            raise ValueError("it has no MOTION")
        split = words.index("motion")
        joints = _hierarchy(words[:split])
        frames, frame_time = int(words[split + 2]), float(words[split + 5])
        values, width = np.array(words[split + 6 :], float), sum(len(joint.channels) for joint in joints)
        if frames < 1 or values.size != frames * width:
            raise ValueError(f"it holds {values.size:,} numbers for {frames:,} frames of {width} channels")
        numbers = (values, *(joint.offset for joint in joints))
        if not (0 < frame_time < 1 and all((np.abs(part) < _LARGEST).all() for part in numbers)):
            raise ValueError("its numbers are out of range")
        return _animate(joints, values.reshape(frames, width), frame_time)
    except (ValueError, IndexError) as error:
        raise ValueError(f"{path} is not a whole BVH file ({error}); export it again") from error


def _hierarchy(words: list[str]) -> list[_Joint]:
    joints: list[_Joint] = []
    parents: list[_Joint] = []
    for index, word in enumerate(words):
        if word in ("root", "joint") and words[index - 1] not in ("root", "joint"):
            joints.append(_Joint(words[index + 1], parents[-1] if parents else None))
        elif word == "site":
            joints.append(_Joint(f"{parents[-1].name}/end", parents[-1]))
        elif word == "{":
            parents.append(joints[-1])
        elif word == "}":
            parents.pop()
        elif word == "offset":
            joints[-1].offset = np.array(words[index + 1 : index + 4], float)
        elif word == "channels":
            joints[-1].channels = words[index + 2 : index + 2 + int(words[index + 1])]
    return joints


def _animate(joints: list[_Joint], values: np.ndarray, frame_time: float) -> Capture:
    columns = iter(values.T)
    positions: dict[str, np.ndarray] = {}
    turns: dict[str, np.ndarray] = {}
    for joint in joints:
        offset, turn = np.tile(joint.offset, (len(values), 1)), np.eye(3)
        for channel in joint.channels:
            axis = "xyz".index(channel[0])
            if channel.endswith("position"):
                offset[:, axis] = next(columns)
            else:
                turn = turn @ rotation(axis, next(columns))
        if joint.parent:
            above = joint.parent.name
            offset = positions[above] + (turns[above] @ offset[..., None])[..., 0]
            turn = turns[above] @ turn
        positions[joint.name], turns[joint.name] = offset, turn
    return Capture(positions, frame_time)
