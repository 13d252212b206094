"""Echoes from people: a glint from each part, and diffuse scatterers fixed to the surface."""

from collections.abc import Iterator, Sequence

import numpy as np

from usseg.simulate.body import SEGMENTS, Person, build_body
from usseg.simulate.paths import Paths, scattered, speckle
from usseg.simulate.scene import Scene
from usseg.simulate.shapes import NO_MIRROR, Boxes, Ellipsoids, Mirror, dot, normalise

_SCATTERERS = 800
# Paths that bounce are fainter and many, so a sample of the scatterers stands for them all.
_BOUNCED_SCATTERERS = 128
_CREASES = 4


def glints(parts: Ellipsoids, source: np.ndarray, receiver: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where each rigid, smooth ellipsoid mirrors `source` to `receiver`, by geometrical acoustics.

    Returns the (times, 3, parts) points, their normals in each part's own frame, and their amplitudes.
    """
    to_source, out = normalise((source - parts.centres).swapaxes(1, 2))
    to_receiver, back = normalise((receiver - parts.centres).swapaxes(1, 2))
    # The mirror point is the nearest one to a viewpoint between the two.
    between = normalise(to_source + to_receiver)[0] * (2 * out * back / (out + back))[:, None]
    view = np.einsum("tpij,tip->tjp", parts.axes, between)
    squares = parts.radii.swapaxes(1, 2) ** 2
    weights = squares * view**2
    multiplier = np.sqrt(weights.sum(axis=1, keepdims=True))
    for _ in range(3):
        terms = weights / (multiplier + squares) ** 2
        total = terms.sum(axis=1, keepdims=True)
        slope = (terms / (multiplier + squares)).sum(axis=1, keepdims=True)
        multiplier = np.maximum(multiplier + total * (np.sqrt(total) - 1) / slope, 0)
    normals, _ = normalise(view / (multiplier + squares))
    support = np.sqrt(dot(squares * normals, normals))
    local = squares * normals / support[:, None]
    points = parts.centres.swapaxes(1, 2) + np.einsum("tpij,tjp->tip", parts.axes, local)

    # The product and the sum of the two radii of curvature set how fast the mirrored wave spreads.
    product = squares.prod(axis=1) / support**4
    summed = (squares.sum(axis=1) - dot(local, local)) / support
    out, back = (normalise(points - end[:, None])[1] for end in (source, receiver))
    reach = 2 * out * back / (out + back)
    return points, normals, reach / 2 * np.sqrt(product / (product + reach * summed + reach**2))


class Surface:
    """One person's scatterers, which keep their places on the body as it moves."""

    def __init__(self, person: Person) -> None:
        rng = np.random.default_rng(person.seed)
        self._clothing = clothing = person.clothing
        radii = build_body(person, np.tile(np.eye(3), (1, SEGMENTS, 1, 1)), np.zeros(1))[0].radii[0]
        sizes = (radii * np.roll(radii, 1, axis=1)).sum(axis=1)
        shares = sizes / sizes.sum()
        self.owners = rng.choice(len(radii), _SCATTERERS, p=shares)
        """The part that each scatterer lies on."""
        spots, _ = normalise(rng.standard_normal((3, _SCATTERERS)))
        stretch = radii.prod(axis=1)[self.owners] * normalise(spots / radii[self.owners].T)[1]
        areas = 4 * np.pi * stretch / (shares[self.owners] * _SCATTERERS)

        # One product with this matrix carries every scatterer along with its own part.
        layout = np.zeros((len(radii), 4, _SCATTERERS), np.float32)
        layout[self.owners, :, np.arange(_SCATTERERS)] = np.vstack([spots, np.ones(_SCATTERERS)]).T
        self._layout = layout.reshape(-1, _SCATTERERS)

        self._part_gains = np.sqrt(clothing.reflectance) * rng.lognormal(
            0, 0.4 * clothing.wrinkles, len(radii)
        )
        amplitudes = speckle(rng, _SCATTERERS) * np.sqrt((1 - clothing.specular) * areas / np.pi)
        if clothing.law == "fibrous":
            amplitudes *= rng.lognormal(-1, 1, _SCATTERERS)
        self._amplitudes = (amplitudes * self._part_gains[self.owners]).astype(np.complex64)
        self._crease_rates = rng.normal(0, 9, (_CREASES, 1, 3, len(radii)))
        self._crease_phases = rng.uniform(0, 2 * np.pi, (_CREASES, 1, len(radii)))

    def place(self, parts: Ellipsoids) -> tuple[np.ndarray, np.ndarray]:
        """The scatterers' positions and normals, each (times, 3, n) float32."""

        def carry(axes: np.ndarray, centres: np.ndarray) -> np.ndarray:
            maps = np.concatenate([axes, centres[..., None]], axis=-1).swapaxes(1, 2)
            return maps.reshape(len(maps), 3, -1).astype(np.float32) @ self._layout

        radii = parts.radii[..., None, :]
        normals, _ = normalise(carry(parts.axes / radii, np.zeros_like(parts.centres)))
        return carry(parts.axes * radii, parts.centres), normals

    def diffuse(self, normals: np.ndarray, to_source: np.ndarray, to_receiver: np.ndarray) -> np.ndarray:
        """The (times, n) amplitudes of the first n scatterers, scaled to stand for them all."""
        lit, heard = (np.maximum(dot(normals, way), 0) for way in (to_source, to_receiver))
        if self._clothing.law == "fibrous":
            power = 2 * lit * heard / (lit + heard + 1e-6)
        else:
            facing = np.maximum(dot(normals, normalise(to_source + to_receiver)[0]), 1e-2)
            power = lit * heard * (1 + self._clothing.sheen / 2) * facing**self._clothing.sheen
        count = normals.shape[-1]
        return self._amplitudes[:count] * np.sqrt(power * (_SCATTERERS / count))

    def shine(self, normals: np.ndarray) -> np.ndarray:
        """The (times, parts) complex factors on glints with these normals: creases make them flicker."""
        creases = np.exp(1j * (dot(self._crease_rates, normals) + self._crease_phases)).sum(axis=0)
        wrinkles = self._clothing.wrinkles
        flicker = np.sqrt(1 - wrinkles**2) + wrinkles * creases / np.sqrt(_CREASES)
        return np.sqrt(self._clothing.specular) * self._part_gains * flicker


class BodyEchoes:
    """Traces a scene's people, directly and by way of one wall, floor or ceiling."""

    def __init__(self, scene: Scene, longest: float) -> None:
        """Routes over `longest` metres are left out."""
        self._scene, self._longest = scene, longest
        self._surfaces = [Surface(actor.person) for actor in scene.actors]
        groups = scene.room.mirrors(*scene.hardware.placement())
        mirrors = [mirror for group in groups for mirror in group if mirror.reflection]
        self._routes = [(NO_MIRROR, NO_MIRROR)]
        self._routes += [(out, back) for back in mirrors for out in (NO_MIRROR, back)]

    def trace(self, bodies: Sequence[Ellipsoids], furniture: Boxes) -> Iterator[Paths]:
        """The echoes of each actor's body, which other parts, other people and the furniture can hide."""
        for index, (surface, parts) in enumerate(zip(self._surfaces, bodies, strict=True)):
            # Its own parts come first, so that a scatterer's owner indexes them.
            blockers = Ellipsoids.join([parts, *bodies[:index], *bodies[index + 1 :]])
            placed = surface.place(parts)
            for out, back in self._routes:
                yield from self._route(surface, parts, placed, (out, back), blockers, furniture)

    def _route(
        self,
        surface: Surface,
        parts: Ellipsoids,
        placed: tuple[np.ndarray, np.ndarray],
        route: tuple[Mirror, Mirror],
        blockers: Ellipsoids,
        furniture: Boxes,
    ) -> Iterator[Paths]:
        out, back = route
        source = out.image(self._scene.rig.emitter[:, None])[:, 0]
        receiver = back.image(np.zeros((3, 1)))[:, 0]
        shortest = np.min(sum(np.linalg.norm(parts.centres - end, axis=-1) for end in (source, receiver)))
        if shortest > self._longest + 0.4:
            return
        count = _SCATTERERS if back is NO_MIRROR else _BOUNCED_SCATTERERS
        spots, normals = (array[..., :count] for array in placed)
        ways = [normalise(end[:, None].astype(np.float32) - spots)[0] for end in (source, receiver)]
        glint_points, glint_normals, glint_amplitudes = glints(parts, source, receiver)
        points = np.concatenate([spots, glint_points], axis=-1, dtype=np.float32)
        amplitudes = np.concatenate(
            [surface.diffuse(normals, *ways), glint_amplitudes * surface.shine(glint_normals)],
            axis=-1,
            dtype=np.complex64,
        )

        owners = np.concatenate([surface.owners[:count], np.arange(glint_points.shape[-1])])
        heard = _visibility(receiver, points, owners, blockers, furniture)
        lit = heard if out is back else _visibility(source, points, owners, blockers, furniture)
        amplitudes *= lit * heard * (out.reflection * back.reflection)
        pings, kept = np.nonzero(amplitudes)
        points, amplitudes = np.ascontiguousarray(points[pings, :, kept].T), amplitudes[pings, kept]
        yield scattered(self._scene, pings, out.image(points), back.image(points), amplitudes)
        if out is not back:
            yield scattered(self._scene, pings, back.image(points), out.image(points), amplitudes)


def _visibility(
    viewpoint: np.ndarray, points: np.ndarray, owners: np.ndarray, blockers: Ellipsoids, furniture: Boxes
) -> np.ndarray:
    """From 0 to 1, the share of the pressure that passes between a viewpoint and (times, 3, n) points."""
    clearance = blockers.clearance(viewpoint, points)
    clearance[:, owners, np.arange(len(owners))] = np.inf
    visibility = np.clip((clearance.min(axis=1) - 0.7) / 0.5, 0, 1)
    nearby = furniture.select(_may_hide(furniture, viewpoint, points))
    return visibility * (nearby.first_hit(viewpoint, points) > 1)


def _may_hide(furniture: Boxes, viewpoint: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which boxes overlap, along their own axes, the bounds of the viewpoint and the points."""
    low, high = points.min(axis=(0, 2)), points.max(axis=(0, 2))
    unit = furniture.to_unit()
    eye, middle = ((unit @ (p - furniture.centres)[..., None])[..., 0] for p in (viewpoint, (low + high) / 2))
    spread = np.abs(unit) @ ((high - low) / 2)
    return ((np.minimum(eye, middle - spread) < 1) & (np.maximum(eye, middle + spread) > -1)).all(axis=1)
