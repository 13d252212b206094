"""People: their build and clothing, and the ellipsoids that a pose gives them."""

from dataclasses import dataclass

import numpy as np

from usseg.simulate.limits import check_ranges
from usseg.simulate.shapes import Ellipsoids

PELVIS, CHEST, HEAD = range(3)
UPPER_ARM, FOREARM, THIGH, SHIN, FOOT = range(3, 13, 2)
"""Each limb's left segment; the right one follows it."""
SEGMENTS = 13
SEAT = 2
"""Which of a body's ellipsoids rests on a chair."""
SIDES = (-1, 1)
"""The sign of x on the left and on the right."""
BARE_PARTS = 20
"""A body's first ellipsoids, which bear its weight. Any after them are its outfit."""
BREATHING_PARTS = (0, 1, 3, 4, 5)
"""The chest, belly, shoulders, neck and head."""
LAWS = ("woven", "fibrous", "creased", "matte", "napped")
OUTFITS = ("close", "skirt", "hood", "robe")


@dataclass(frozen=True)
class Clothing:
    """How a body's surface returns sound."""

    reflectance: float = 0.2
    """The fraction of the energy that is not absorbed."""
    specular: float = 0.5
    """The fraction of that which leaves as mirror-like glints."""
    sheen: float = 3.0
    """The exponent that gathers the rest around the mirror direction; 0 is Lambert's law."""
    wrinkles: float = 0.7
    """From 0 to 1, how far glints vary between parts and with the angle of view."""
    law: str = "woven"
    """`fibrous` scatters by the Lommel–Seeliger law, mostly from a few bright spots, and has no sheen."""

    def __post_init__(self) -> None:
        check_ranges(self, reflectance=(0, 1), specular=(0, 1), sheen=(0, 100), wrinkles=(0, 1))
        if self.law not in LAWS:
            raise ValueError(f"Clothing.law must be one of {', '.join(LAWS)}, not {self.law!r}")


@dataclass(frozen=True)
class Person:
    """A body. Proportions are factors on an average adult's."""

    height: float = 1.72
    """In metres."""
    girth: float = 1.0
    legs: float = 1.0
    shoulders: float = 1.0
    clothing: Clothing = Clothing()
    pace: float = 1.0
    """A factor on walking and running speed."""
    cadence: float = 1.0
    """A factor on steps a second."""
    arm_swing: float = 1.0
    breath_rate: float = 0.25
    """In Hz."""
    breath_depth: float = 0.005
    """How far the front of the chest travels, in metres."""
    seed: int = 0
    """Chooses where the surface's scatterers lie."""
    head: float = 1.0
    outfit: str = "close"
    """One of `OUTFITS`: what loose clothes add to the outline."""

    def __post_init__(self) -> None:
        check_ranges(self, height=(0.5, 2.5), girth=(0.5, 2), legs=(0.7, 1.3), shoulders=(0.5, 2))
        check_ranges(self, pace=(0, 3), cadence=(0.3, 3), breath_depth=(0, 0.05), head=(0.5, 2))
        if self.outfit not in OUTFITS:
            raise ValueError(f"Person.outfit must be one of {', '.join(OUTFITS)}, not {self.outfit!r}")

    @property
    def leg_length(self) -> float:
        """Metres from hip to ankle."""
        return 0.49 * self.legs * self.height


def build_body(person: Person, segments: np.ndarray, breath: np.ndarray) -> tuple[Ellipsoids, np.ndarray]:
    """A posed body with its hips at the origin, and the (times, 3) point between its ankles.

    `segments` is (times, SEGMENTS, 3, 3): each one's rotation from standing with the arms down, facing +y.
    `breath` is (times,), from 0 with the lungs empty to 1.
    """
    # Lengths below are fractions of the height.
    girth, leg = person.girth, person.leg_length / person.height / 2
    head = person.head
    trunk = (0.78 - 2 * leg - 0.14 * (head - 1)) / 0.29
    broad = girth**0.6 * person.shoulders
    parts: list[tuple[np.ndarray, int, tuple[float, float, float]]] = []

    def step(start: np.ndarray, segment: int, x: float = 0, y: float = 0, z: float = 0) -> np.ndarray:
        return start + segments[:, segment] @ np.array([x, y, z])

    def limb(start: np.ndarray, segment: int, length: float, radius: float) -> np.ndarray:
        parts.append((step(start, segment, z=-0.45 * length), segment, (radius, radius, 0.68 * length)))
        return step(start, segment, z=-length)

    hips = np.zeros((len(segments), 3))
    waist = step(hips, PELVIS, z=0.09 * trunk)
    collar = step(waist, CHEST, z=0.2 * trunk)
    nape = step(collar, CHEST, z=0.04)
    parts += [
        (step(waist, CHEST, z=0.11 * trunk), CHEST, (0.096 * broad, 0.068 * girth, 0.118 * trunk)),
        (step(waist, CHEST, y=0.004), CHEST, (0.088 * girth, 0.063 * girth**1.3, 0.115 * trunk)),
        (step(hips, PELVIS, y=-0.006, z=0.012), PELVIS, (0.1 * girth**0.8, 0.068 * girth, 0.075)),
        (step(collar, CHEST, z=-0.018), CHEST, (0.128 * broad, 0.046 * girth, 0.04)),
        (nape, HEAD, (0.031, 0.033, 0.05)),
        (step(nape, HEAD, y=0.008, z=0.072 * head), HEAD, (0.047 * head, 0.057 * head, 0.068 * head)),
    ]
    ankles, loose = [], []
    if person.outfit == "hood":
        loose.append((step(nape, HEAD, y=-0.025, z=0.045), HEAD, (0.066 * head, 0.05 * head, 0.09 * head)))
    for right, side in enumerate(SIDES):
        slim = girth**0.7
        shoulder = step(collar, CHEST, x=side * 0.108 * broad, z=-0.016)
        elbow = limb(shoulder, UPPER_ARM + right, 0.17, 0.03 * slim)
        wrist = limb(elbow, FOREARM + right, 0.15, 0.025 * slim)
        parts.append((step(wrist, FOREARM + right, z=-0.04), FOREARM + right, (0.013, 0.026, 0.056)))
        knee = limb(step(hips, PELVIS, x=side * 0.052 * slim), THIGH + right, leg, 0.05 * slim)
        parts.append((knee, SHIN + right, (0.033 * slim, 0.034 * slim, 0.055)))
        ankles.append(limb(knee, SHIN + right, leg, 0.036 * slim))
        parts.append((step(ankles[-1], FOOT + right, y=0.035, z=-0.018), FOOT + right, (0.028, 0.08, 0.024)))
        if person.outfit in ("skirt", "robe"):
            loose.append(
                (step(knee, THIGH + right, z=0.06), THIGH + right, (0.085 * slim, 0.062 * slim, 0.17))
            )
        if person.outfit == "robe":
            loose.append((step(elbow, FOREARM + right, z=-0.04), FOREARM + right, (0.034, 0.05, 0.11)))
    parts += loose

    centres = np.stack([centre for centre, _, _ in parts], axis=1) * person.height
    axes = segments[:, [segment for _, segment, _ in parts]]
    radii = np.tile([size for _, _, size in parts], (len(segments), 1, 1)) * person.height
    shapes = Ellipsoids(centres, axes, radii)
    inflate(shapes, person.breath_depth * breath)
    return shapes, (ankles[0] + ankles[1]) / 2 * person.height


def inflate(shapes: Ellipsoids, rise: np.ndarray) -> None:
    """Move the `BREATHING_PARTS` in place, so that the front of the chest rises by (times,) metres."""
    # The chest and belly swell forwards and a little sideways, leaving the back nearly still.
    swell = rise[:, None, None]
    shapes.radii[:, :2] += swell * [0.25, 0.6, 0]
    shapes.centres[:, :2] += 0.4 * swell * shapes.axes[:, :2, :, 1]
    shapes.centres[:, 3:6] += 0.25 * swell * shapes.axes[:, :1, :, 2]
