"""Captured motion, cut into a loop that any body can perform."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from usseg.simulate import body
from usseg.simulate.bvh import read_bvh
from usseg.simulate.shapes import rotation

_SIDES = ("left", "right")
_LIMB_JOINTS = ("arm", "forearm", "hand", "upleg", "leg", "foot", "toebase")
_JOINTS = ("neck", "head", *(side + joint for side in _SIDES for joint in _LIMB_JOINTS))
_SHORTEST = 0.5


@dataclass(frozen=True, eq=False)
class Mocap:
    """A loop of captured motion, facing +y on average."""

    bones: np.ndarray
    """(frames, SEGMENTS, 2, 3): each segment's z axis, and a direction near its x axis."""
    frame_time: float
    """In seconds."""
    speed: float
    """Over the floor, in leg lengths a second."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Mocap":
        """Read a BVH file whose joints have MotionBuilder's names. A leading T-pose is dropped."""
        capture = read_bvh(Path(path))
        if missing := [name for name in _JOINTS if name not in capture.joints]:
            raise ValueError(f"{path} has no joint {missing[0]!r}; export it with MotionBuilder's names")
        upright = _upright(capture.rest["head"] - capture.rest["leftfoot"])
        joints = {name: positions @ upright.T for name, positions in capture.joints.items()}
        bones = _bones(joints)
        start = _end_of_t_pose(bones)
        if (len(bones) - start) * capture.frame_time < _SHORTEST or len(bones) - start < 8:
            raise ValueError(f"{path} holds too little motion; it needs {_SHORTEST} s and 8 frames")
        hips = (joints["leftupleg"] + joints["rightupleg"])[start:, :2] / 2
        leg = sum(np.linalg.norm(joints[a][0] - joints["leftleg"][0]) for a in ("leftupleg", "leftfoot"))
        speed = np.linalg.norm(hips[-1] - hips[0]) / leg / (len(hips) * capture.frame_time)
        x, y, _ = bones[start:, body.PELVIS, 1].mean(axis=0)
        facing = rotation(2, np.degrees(np.arctan2(y, x)))
        return cls(_loop(bones[start:] @ facing), capture.frame_time, float(speed))

    def segments(self, times: np.ndarray) -> np.ndarray:
        """Each segment's rotation at times in seconds, (times, SEGMENTS, 3, 3)."""
        frames, fraction = np.divmod(times / self.frame_time % (len(self.bones) - 1), 1)
        before, after = self.bones[frames.astype(int)], self.bones[frames.astype(int) + 1]
        bones = before + (after - before) * fraction[:, None, None, None]
        z = _unit(bones[:, :, 0])
        y = _unit(np.cross(z, bones[:, :, 1]))
        return np.stack([np.cross(y, z), y, z], axis=-1)


def load_mocaps(folder: Path) -> tuple[Mocap, ...]:
    """Every BVH file in a folder, in order of name."""
    paths = [path for path in folder.iterdir() if path.suffix.lower() == ".bvh" and path.name[0] != "."]
    if not paths:
        raise ValueError(f"{folder} holds no .bvh files; give --mocap a folder that does")
    return tuple(Mocap.load(path) for path in sorted(paths))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


def _upright(foot_to_head: np.ndarray) -> np.ndarray:
    """The rotation that takes the file's up axis to z."""
    axis = int(np.abs(foot_to_head).argmax())
    sign = np.sign(foot_to_head[axis])
    return np.roll(np.eye(3), 2 - axis, axis=0) * np.array([[1], [sign], [sign]])


def _bones(joints: dict[str, np.ndarray]) -> np.ndarray:
    hip_line, shoulder_line = (_unit(joints[f"right{n}"] - joints[f"left{n}"]) for n in ("upleg", "arm"))
    hips, shoulders = ((joints[f"right{n}"] + joints[f"left{n}"]) / 2 for n in ("upleg", "arm"))
    crown = joints.get("head/end", joints["head"])
    bones = {
        body.PELVIS: (shoulders - hips, hip_line),
        body.CHEST: (shoulders - hips, shoulder_line),
        body.HEAD: (crown - joints["neck"], shoulder_line),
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
