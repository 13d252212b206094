"""Captured motion, in a form that any body can perform."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from usseg.simulate import body
from usseg.simulate.bvh import read_bvh
from usseg.simulate.shapes import rotation

_SIDES = ("left", "right")
# MotionBuilder's name for each joint, and then those of Rigify, Bandai and game engines, best first.
_LIMB_JOINTS = {
    "arm": ("upperarm",),
    "forearm": ("lowerarm",),
    "hand": ("forearm/end", "lowerarm/end"),
    "upleg": ("thigh", "upperleg"),
    "leg": ("shin", "lowerleg", "calf"),
    "foot": (),
    "toebase": ("toe", "toes", "ball", "foot/end"),
}
_TRUNK_JOINTS = {
    "neck": ("neck01", "spine004"),
    "head": ("spine006", "face"),
    "crown": ("head/end", "head", "spine006/end", "spine006", "face"),
}
# The character's name or the bone's layer, as in "mixamorig:Hips", "Character1_Hips" and "DEF-thigh.L".
_PREFIX = r"^(.*[:-]|[a-z]+\d+_(?=[a-z]{2})|mixamorig_?)"
_SHORTEST = 0.5


@dataclass(frozen=True, eq=False)
class Movement:
    """A whole capture, with z up and lengths in leg lengths."""

    bones: np.ndarray
    """(frames, SEGMENTS, 2, 3): each segment's z axis, and a direction near its x axis."""
    hips: np.ndarray
    """(frames, 3), where z is the height over the lowest joint."""
    frame_time: float
    """In seconds."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Movement:
        """Read a BVH file of one human. A leading T-pose is dropped."""
        capture = read_bvh(Path(path))
        joints = _named(capture.joints, path)
        leg = sum(np.linalg.norm(joints[a][0] - joints["leftleg"][0]) for a in ("leftupleg", "leftfoot"))
        if leg < 1e-9:
            raise ValueError(f"{path} has legs of no length; export it with its skeleton's offsets")
        upright = _upright({name: positions / leg for name, positions in joints.items()})
        joints = {name: positions @ upright.T for name, positions in joints.items()}
        bones = _bones(joints)
        start = _end_of_t_pose(bones)
        if (len(bones) - start) * capture.frame_time < _SHORTEST or len(bones) - start < 8:
            raise ValueError(f"{path} holds too little motion; it needs {_SHORTEST} s and 8 frames")
        hips = (joints["leftupleg"] + joints["rightupleg"]) / 2
        hips[:, 2] -= np.min([positions[:, 2] for positions in joints.values()], axis=0)
        return cls(bones[start:], hips[start:] / leg, capture.frame_time)

    @cached_property
    def speed(self) -> float:
        """From start to end over the floor, in leg lengths a second."""
        return float(
            np.linalg.norm(self.hips[-1, :2] - self.hips[0, :2]) / (len(self.hips) * self.frame_time)
        )


@dataclass(frozen=True, eq=False)
class Mocap:
    """Captured motion for an `Actor`, facing +y on average."""

    bones: np.ndarray
    """As for a `Movement`."""
    frame_time: float
    """In seconds."""
    speed: float
    """Over the floor, in leg lengths a second."""
    loops: bool = True
    """False for one that ends unlike its start, such as lying down: that is played once, on the spot."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Mocap:
        """Read a BVH file of one human. A leading T-pose is dropped."""
        return cls.of(Movement.load(path))

    @classmethod
    def of(cls, movement: Movement) -> Mocap:
        """A movement, cut into a loop if it comes back to where it began."""
        x, y, _ = movement.bones[:, body.PELVIS, 1].mean(axis=0)
        bones = movement.bones @ rotation(2, np.degrees(np.arctan2(y, x)))
        if _is_one_way(movement):
            return cls(bones, movement.frame_time, 0.0, loops=False)
        return cls(_loop(bones), movement.frame_time, movement.speed)

    def segments(self, times: np.ndarray) -> np.ndarray:
        """Each segment's rotation at times in seconds, (times, SEGMENTS, 3, 3)."""
        last = len(self.bones) - 1
        frames = times / self.frame_time
        frames, fraction = np.divmod(frames % last if self.loops else np.clip(frames, 0, last - 1e-6), 1)
        before, after = self.bones[frames.astype(int)], self.bones[frames.astype(int) + 1]
        return turns_of(before + (after - before) * fraction[:, None, None, None])


def turns_of(bones: np.ndarray) -> np.ndarray:
    """The (..., 3, 3) rotations that (..., 2, 3) z axes and directions near the x axes stand for."""
    z = _unit(bones[..., 0, :])
    y = _unit(np.cross(z, bones[..., 1, :]))
    return np.stack([np.cross(y, z), y, z], axis=-1)


def load_movements(folder: Path, *, nested: bool = False) -> tuple[Movement, ...]:
    """Every BVH file in a folder, in order of name."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; give --mocap one that holds .bvh files")
    found = folder.rglob("*") if nested else folder.iterdir()
    paths = [path for path in found if path.suffix.lower() == ".bvh" and path.name[0] != "."]
    if not paths:
        raise ValueError(f"{folder} holds no .bvh files; give --mocap a folder that does")
    return tuple(Movement.load(path) for path in sorted(paths))


def load_mocaps(folder: Path) -> tuple[Mocap, ...]:
    """Every BVH file in a folder, in order of name."""
    return tuple(map(Mocap.of, load_movements(folder)))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def _named(joints: dict[str, np.ndarray], path: object) -> dict[str, np.ndarray]:
    """The joints that matter, under MotionBuilder's names."""
    plain: dict[str, np.ndarray] = {}
    for name, positions in joints.items():
        name = re.sub(r"^(.*)[._]l(?=/|$)", r"left\1", re.sub(_PREFIX, "", name))
        plain.setdefault(re.sub(r"[._]", "", re.sub(r"^(.*)[._]r(?=/|$)", r"right\1", name)), positions)
    wanted = {
        side + joint: [side + name for name in (joint, *others)]
        for side in _SIDES
        for joint, others in _LIMB_JOINTS.items()
    }
    named = {}
    for joint, names in (
        {joint: [joint, *others] for joint, others in _TRUNK_JOINTS.items()} | wanted
    ).items():
        if not (found := [plain[name] for name in names if name in plain]):
            raise ValueError(
                f"{path} has no joint {joint!r}; export it with MotionBuilder's or Rigify's names"
            )
        named[joint] = found[0]
    return named


def _upright(joints: dict[str, np.ndarray]) -> np.ndarray:
    """The rotation that takes the file's up axis to z. A rest pose may lie along any, so the motion tells."""
    ways = np.vstack([np.eye(3), -np.eye(3)])
    floors = (np.array(list(joints.values())) @ ways.T).min(axis=0)
    tallest = ((joints["head"] - (joints["leftfoot"] + joints["rightfoot"]) / 2) @ ways.T).max(axis=0)
    # Up is a way along which the body is stretched out at times, over a floor that stays put near zero.
    possible = tallest > 0.8 * tallest.max()
    # Someone may never leave the floor, and then the format's own y is up.
    possible[1] |= -0.03 < floors[:, 1].mean() < 0.15
    doubts = floors.std(axis=0) + np.minimum(np.abs(floors.mean(axis=0)), 0.2)
    way = int(np.where(possible, doubts, np.inf).argmin())
    sign = ways[way].sum()
    return np.roll(np.eye(3), 2 - way % 3, axis=0) * np.array([[1], [sign], [sign]])


def _bones(joints: dict[str, np.ndarray]) -> np.ndarray:
    hip_line, shoulder_line = (_unit(joints[f"right{n}"] - joints[f"left{n}"]) for n in ("upleg", "arm"))
    hips, shoulders = ((joints[f"right{n}"] + joints[f"left{n}"]) / 2 for n in ("upleg", "arm"))
    bones = {
        body.PELVIS: (shoulders - hips, hip_line),
        body.CHEST: (shoulders - hips, shoulder_line),
        body.HEAD: (joints["crown"] - joints["neck"], shoulder_line),
    }
    for right, side in enumerate(_SIDES):
        shoulder, elbow, wrist, hip, knee, ankle, toe = (joints[side + name] for name in _LIMB_JOINTS)
        for segment, bone in ((body.UPPER_ARM, shoulder - elbow), (body.FOREARM, elbow - wrist)):
            bones[segment + right] = (bone, _carried(shoulder_line, _unit(shoulders - hips), _unit(bone)))
        bones[body.THIGH + right] = (hip - knee, hip_line)
        bones[body.SHIN + right] = (knee - ankle, hip_line)
        # The toe lies below the ankle, so a flat sole is this much above the line between them.
        bones[body.FOOT + right] = (
            _unit(np.cross(hip_line, toe - ankle)) - 0.3 * _unit(toe - ankle),
            hip_line,
        )
    return _unit(np.array([bones[segment] for segment in range(body.SEGMENTS)]).transpose(2, 0, 1, 3))


def _carried(vector: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """`vector`, at right angles to `start`, after the shortest rotation from `start` to `end`."""
    along, cosine = ((a * end).sum(axis=-1, keepdims=True) for a in (vector, start))
    return vector - (start + end) * along / (1.001 + cosine)


def _end_of_t_pose(bones: np.ndarray) -> int:
    arms = bones[:, body.UPPER_ARM : body.FOREARM + 2, 0]
    spread = np.abs((arms * bones[:, body.CHEST, 1:]).sum(axis=-1)).min(axis=1) > 0.85
    return int(np.append(spread, False).argmin())


def _is_one_way(movement: Movement) -> bool:
    """Whether it ends at another height than it began, or starts, stops or turns a corner on its way."""
    first, _, last = (part[-1] - part[0] for part in np.array_split(movement.hips[:, :2], 3))
    changes_pace = np.linalg.norm(last - first) > max(0.4, 0.35 * np.linalg.norm([first, last], axis=1).max())
    return bool(changes_pace or abs(movement.hips[-1, 2] - movement.hips[0, 2]) > 0.2)


def _loop(bones: np.ndarray) -> np.ndarray:
    """The stretch between the two most alike frames near the ends, bent so that it closes."""
    margin = min(len(bones) // 4, 200)
    poses = bones[:, :, 0].reshape(len(bones), -1)
    # Comparing velocities too tells a leg swinging forwards from one swinging back.
    states = np.hstack([poses, 10 * np.gradient(poses, axis=0)])
    gaps = np.linalg.norm(states[:margin, None] - states[-margin:], axis=-1)
    first, last = np.unravel_index(gaps.argmin(), gaps.shape)
    cut = bones[first : len(bones) - margin + last + 1]
    return cut - np.linspace(0, 1, len(cut))[:, None, None, None] * (cut[-1] - cut[0])
