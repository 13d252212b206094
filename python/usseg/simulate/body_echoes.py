"""Echoes from figures: a glint from each part, and diffuse scatterers fixed to the surface."""

from typing import NamedTuple

import numpy as np

from usseg._core import simulate as core
from usseg.simulate.hardware import SIDELOBES
from usseg.simulate.paths import speckle
from usseg.simulate.shapes import NO_MIRROR, Mirror, normalise
from usseg.simulate.stories.figure import Figure
from usseg.simulate.world import Mounting

_SCATTERERS = 800
# Things have fewer, if they are small. Paths that bounce are faint and many, so a sample stands for them all.
_SCATTERERS_PER_M2 = 400
_BOUNCED_SCATTERERS = 128
_CREASES = 4
# The core's laws: a lobe about the mirror direction, Lommel and Seeliger's, one with no cosine, and one
# that is dark face on.
_LAWS = {"woven": 0, "creased": 0, "fibrous": 1, "matte": 2, "napped": 3}
# Creased cloth is facets that lean by about this many radians, and whose lobes are this much narrower.
_FACET_LEAN, _FACET_SHEEN = 0.4, 24


class Route(NamedTuple):
    """What sound bounces off on its way to a figure, and on its way back."""

    out: Mirror = NO_MIRROR
    back: Mirror = NO_MIRROR

    def ends(self, emitter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the figure sees the emitter and the array."""
        return self.out.image(emitter[:, None])[:, 0], 2 * self.back.offset * self.back.normal


def routes(mirrors: list[list[Mirror]]) -> list[Route]:
    """Straight there and back, and by way of one wall, floor or ceiling."""
    return [Route(), *(Route(out, back) for group in mirrors for back in group for out in (NO_MIRROR, back))]


class Surface:
    """One figure's scatterers, which keep their places on it as it moves."""

    def __init__(self, figure: Figure) -> None:
        rng, radii, clothing = np.random.default_rng(figure.seed), figure.radii, figure.clothing
        self._clothing = clothing
        sizes = (radii * np.roll(radii, 1, axis=1)).sum(axis=1)
        shares, area = sizes / sizes.sum(), 4 * np.pi / 3 * sizes.sum()
        count = int(np.clip(area * _SCATTERERS_PER_M2, _BOUNCED_SCATTERERS, _SCATTERERS))
        count = _SCATTERERS if figure.is_person else count
        owners = rng.choice(len(radii), count, p=shares).astype(np.int32)
        facings = spots = normalise(rng.standard_normal((3, count)))[0]
        stretch = radii.prod(axis=1)[owners] * normalise(spots / radii[owners].T)[1]
        areas = 4 * np.pi * stretch / (shares[owners] * count)

        gains = np.sqrt(clothing.reflectance) * rng.lognormal(0, 0.4 * clothing.wrinkles, len(radii))
        amplitudes = speckle(rng, count) * np.sqrt((1 - clothing.specular) * areas / np.pi) * gains[owners]
        if clothing.law in ("fibrous", "creased"):
            amplitudes *= rng.lognormal(-1, 1, count)
        if clothing.law == "creased":
            normals = normalise(spots / radii[owners].T)[0] + rng.normal(0, _FACET_LEAN, (3, count))
            facings = normals * radii[owners].T
        rates = rng.normal(0, 9, (_CREASES, 3, len(radii))) / (2 * np.pi)
        creases = np.concatenate([rates, rng.random((_CREASES, 1, len(radii)))], axis=1)
        glint_gains = np.sqrt(clothing.specular) * gains
        self._glints = np.vstack([*creases, glint_gains], dtype=np.float32)

        def sample(size: int) -> tuple[np.ndarray, np.ndarray]:
            louder = amplitudes * np.sqrt(count / size)
            table = np.vstack([spots, facings, louder.real, louder.imag], dtype=np.float32)
            return table[:, :size].copy(), np.concatenate(
                [owners[:size], np.arange(len(radii), dtype=np.int32)]
            )

        self._direct, self._bounced = sample(count), sample(_BOUNCED_SCATTERERS)

    def scatter(
        self, parts: np.ndarray, slides: np.ndarray, route: Route, walls: np.ndarray, mounting: Mounting
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each echo's part, its (times, 3, n) point, and its (ways, times, 7, n) paths, before any shadow."""
        spots, owners = self._direct if route.back is NO_MIRROR else self._bounced
        clothing = self._clothing
        return owners, *core.scatter(
            parts,
            slides,
            spots,
            owners[: spots.shape[1]],
            self._glints,
            _LAWS[clothing.law],
            clothing.sheen + _FACET_SHEEN * (clothing.law == "creased"),
            clothing.wrinkles,
            np.array([route.out.plane, route.back.plane]),
            route.out.reflection * route.back.reflection,
            walls,
            mounting.rig.emitter,
            mounting.hardware.sharpness,
            SIDELOBES,
        )
