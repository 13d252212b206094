"""The simulator's native routines. Solids are (..., 15): a centre, axes as a matrix's columns, and radii."""

import numpy as np


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=-1, keepdims=True)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _norm(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(_dot(vectors, vectors)) + 1e-12


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _norm(vectors)


def _unpack(solids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    solids = solids.astype(float)
    return solids[..., :3], solids[..., 3:12].reshape(*solids.shape[:-1], 3, 3), solids[..., 12:]


def _mirrored(points: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return points - plane[:3] * 2 * (_dot(points, plane[:3]) - plane[3])


def _glints(parts: np.ndarray, source: np.ndarray, receiver: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where each smooth ellipsoid mirrors `source` to `receiver`, its normal there, and the amplitude."""
    centres, axes, radii = _unpack(parts)

    def reach_from(points: np.ndarray) -> np.ndarray:
        return 2 / (1 / _norm(source - points) + 1 / _norm(receiver - points))

    # The mirror point is the nearest one to a viewpoint between the two, found by Newton's method.
    view = _times(axes.mT, _unit(_unit(source - centres) + _unit(receiver - centres)) * reach_from(centres))
    squares, multiplier = radii**2, _norm(radii * view)
    for _ in range(3):
        terms = radii * view / (multiplier + squares)
        total, slope = _dot(terms, terms), _dot(terms, terms / (multiplier + squares))
        multiplier = np.maximum(multiplier + total * (np.sqrt(total) - 1) / slope, 0)
    normals = _unit(view / (multiplier + squares))
    support = _norm(radii * normals)
    local = squares * normals / support
    points = centres + _times(axes, local)
    # The product and the sum of the two radii of curvature set how fast the mirrored wave spreads.
    product = squares.prod(axis=-1, keepdims=True) / support**4
    summed, reach = (_dot(radii, radii) - _dot(local, local)) / support, reach_from(points)
    return points, normals, reach / 2 * np.sqrt(product / (product + reach * summed + reach**2))


def scatter(
    parts: np.ndarray,
    slides: np.ndarray,
    spots: np.ndarray,
    owners: np.ndarray,
    glints: np.ndarray,
    law: int,
    sheen: float,
    wrinkles: float,
    bounces: np.ndarray,
    reflection: float,
    walls: np.ndarray,
    emitter: np.ndarray,
    sharpness: float,
    sidelobes: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The (pings, 3, n) points at which (pings, parts) ellipsoids echo, and the (ways, pings, 7, n) paths.

    The `spots` come first, and then a glint from each part. Unequal `bounces` are taken both ways round.
    """
    source, receiver = _mirrored(emitter, bounces[0]), _mirrored(np.zeros(3), bounces[1])
    centres, axes, radii = _unpack(parts[:, owners])
    places = centres + _times(axes, radii * spots[:3].T)
    normals = _unit(_times(axes, spots[3:6].T / radii))
    ways = _unit(source - places), _unit(receiver - places)
    lit, heard = (np.maximum(_dot(normals, way), 0) for way in ways)
    facing = np.maximum(_dot(normals, _unit(ways[0] + ways[1])), 1e-2)
    power = [
        lit * heard * (1 + sheen / 2) * facing**sheen,
        2 * lit * heard / (lit + heard + 1e-6),
        0.5 * np.minimum(5 * np.minimum(lit, heard), 1),
        2 * np.minimum(lit, heard) * (1 - np.minimum(lit, heard)),
    ][law]
    diffuse = (spots[6] + 1j * spots[7])[:, None] * np.sqrt(power)

    mirror_points, normals, sizes = _glints(parts, source, receiver)
    creases = glints[:-1].reshape(4, 4, 1, -1).transpose(0, 2, 3, 1)  # (creases, 1, parts, rates and phase)
    waves = np.exp(2j * np.pi * (_dot(creases[..., :3], normals) + creases[..., 3:]))
    flicker = np.sqrt(1 - wrinkles**2) + wrinkles * waves.sum(axis=0) / 2

    points = np.hstack([places, mirror_points])
    amplitudes = np.hstack([diffuse, sizes * flicker * glints[-1, :, None]])
    amplitudes *= reflection * (points @ walls[:, :3].T < walls[:, 3]).all(axis=-1, keepdims=True)
    steps = np.hstack([slides[:, owners], slides])
    slide = -_dot(steps, _unit(source - points) + _unit(receiver - points))
    paths = []
    for out, back in [bounces] if np.array_equal(*bounces) else [bounces, bounces[::-1]]:
        leg = _mirrored(points, out) - emitter
        beam = sidelobes + (1 - sidelobes) * np.exp(sharpness * (_unit(leg)[..., 2:] - 1))
        strengths = amplitudes * beam / _norm(leg)
        paths.append(np.dstack([_mirrored(points, back), _norm(leg), strengths.real, strengths.imag, slide]))
    return points.mT, np.array(paths).mT


def _in_units(solids: np.ndarray, origin: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each solid's centre and each ray, (pings, solids, n, 3), where that solid has radius 1."""
    centres, axes, radii = _unpack(solids)
    to_unit = axes / radii[..., None, :]
    return (centres - origin)[..., None, :] @ to_unit, (points.mT - origin)[:, None] @ to_unit


def clearance(
    ellipsoids: np.ndarray, origin: np.ndarray, points: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """How near each line from `origin` to (pings, 3, n) points passes an ellipsoid other than its owner.

    The distance is squared, at most 2, and in units of the ellipsoid's radius: under 1 means through it.
    """
    middles, rays = _in_units(ellipsoids, origin, points)
    misses = rays * np.clip(_dot(rays, middles) / _dot(rays, rays), 0, 1) - middles
    others = np.arange(ellipsoids.shape[1])[:, None] != owners
    return _dot(misses, misses)[..., 0].min(axis=1, initial=2, where=others)


def first_hit(boxes: np.ndarray, origin: np.ndarray, points: np.ndarray, reach: float) -> np.ndarray:
    """The fraction of the way from `origin` to (pings, 3, n) points at which a box is met, up to `reach`."""
    middles, rays = _in_units(boxes, origin, points)
    slowness = 1 / (rays + 1e-20)
    enter = (middles * slowness - np.abs(slowness)).max(axis=-1)
    leave = (middles * slowness + np.abs(slowness)).min(axis=-1)
    return enter.min(axis=1, initial=reach, where=(enter <= leave) & (enter > 0))


def arrive(
    tape: np.ndarray,
    paths: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    slowness: np.ndarray,
    gains: np.ndarray,
    eddies: np.ndarray,
    wavenumbers: np.ndarray,
    mics: np.ndarray,
    spread: np.ndarray,
    rate: float,
    centre: float,
    absorption: float,
    baffle: float,
    faintest: float,
    deaf: tuple[float, float],
) -> None:
    """Add each path's impulse to a (microphones, samples) complex baseband, for pings at `starts` samples.

    A row of `mics` is a position, a delay and a complex gain. `spread` has four taps for each phase, twice.
    """
    paths = paths.astype(float)
    sources, (travelled, real, imaginary, slide) = paths[:, :3].mT, paths[:, 3:].swapaxes(0, 1)
    distances = _norm(sources)[..., 0]
    lengths = travelled + distances
    losses = np.exp(-absorption * lengths) * (1 + baffle * (sources[..., 2] / distances - 1))
    strengths = (real + 1j * imaginary) * losses * weights
    audible = (np.abs(strengths) > faintest * distances) & ((lengths <= deaf[0]) | (lengths >= deaf[1]))
    waves = eddies[:, None, :, 0] * np.cos(2 * np.pi * (sources @ wavenumbers.T + eddies[:, None, :, 1]))
    travelled = travelled + np.sqrt(lengths) * waves.sum(axis=-1)
    for row, mic in zip(tape, mics, strict=True):
        distances = _norm(sources - mic[:3])[..., 0]
        delays = (travelled + distances) * slowness[:, None] + mic[3]
        places = starts[:, None] + (delays + slide * slowness[:, None]) * rate
        values = strengths * gains[:, None] * complex(*mic[4:]) / np.maximum(distances, 0.02)
        values *= np.exp(-2j * np.pi * centre * delays)
        kept = audible & (places >= 1) & (places <= len(row) - 4)
        whole, phases = np.divmod((places[kept] * len(spread)).astype(int), len(spread))
        np.add.at(row, whole[:, None] + np.arange(-1, 3), values[kept][:, None] * spread[phases, ::2])


def _gaussian(count: int, key: int) -> np.ndarray:
    """Complex noise whose parts each have an RMS of 1, from hashed counters."""

    def mixed(x: np.ndarray) -> np.ndarray:
        x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
        x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
        return x ^ x >> 16

    first, salt = map(np.uint32, divmod(key, 1 << 32))
    hashes = mixed(mixed(first + np.arange(count, dtype=np.uint32)) ^ salt)
    sizes, turns = (((bits >> 9) + 0.5) / (1 << 23) for bits in (hashes, mixed(hashes + salt)))
    return np.sqrt(-2 * np.log(sizes)) * np.exp(2j * np.pi * turns)


def receive(
    tape: np.ndarray,
    firsts: np.ndarray,
    sound: np.ndarray,
    others: np.ndarray | None,
    noise: float,
    key: int,
    gains: np.ndarray,
    bins: np.ndarray,
    cut_twiddles: np.ndarray,
    output_twiddles: np.ndarray,
    count: int,
    is_real: bool,
) -> np.ndarray:
    """Cuts of the tape, filtered and resampled, as (cuts, count, 2 × microphones).

    Each cut's transform is multiplied by `sound`, joined by `others` and noise, multiplied by its `gains`,
    and moved to `bins`. A row is a complex sample of each microphone or, if `is_real`, two real rows.
    """
    cuts = tape.T[firsts[:, None] + np.arange(len(cut_twiddles))]
    spectra = np.fft.fft(cuts, axis=1) * sound[:, None] + noise * _gaussian(cuts.size, key).reshape(
        cuts.shape
    )
    spectra = (spectra if others is None else spectra + others.mT) * (gains * (bins >= 0))[..., None]
    times = np.arange(count * (1 + is_real)) / (len(output_twiddles) * (1 + is_real))
    signal = np.exp(2j * np.pi * np.outer(times, bins)) @ spectra
    return (signal.real if is_real else signal.view(float)).reshape(len(cuts), count, -1)


def add_noise(values: np.ndarray, level: float, key: int) -> None:
    """Add white Gaussian noise of this RMS to (samples, channels), and clip them at full scale."""
    noise = _gaussian((values.size + 1) // 2, key).view(float)[: values.size].reshape(values.shape)
    values[:] = np.clip(values + level * noise, -1, 1)


def to_halves(values: np.ndarray, scale: float) -> np.ndarray:
    """The bits of (n,) scaled values as 16-bit floats."""
    return (values * np.float32(scale)).astype(np.float16).view(np.uint16)


def draw(
    parts: np.ndarray, labels: np.ndarray, depths: np.ndarray, focal_length: float, position: np.ndarray
) -> np.ndarray:
    """Each pixel's label, (times, rows, columns): its nearest ellipsoid's, or 0 if none is within `depths`.

    Along one row of pixels, an ellipsoid has the depth of its nearest point there.
    """
    down, across = ((np.arange(size) - (size - 1) / 2) / focal_length for size in depths.shape)
    centres, axes, radii = _unpack(parts)
    metric = (axes / radii[..., None, :] ** 2) @ axes.mT
    pull = _times(metric, centres - position)
    outside = _dot(pull, centres - position) - 1
    # A ray d meets an ellipsoid where dᵀ·cone·d ≥ 0, which along one row is a quadratic in x.
    cone = (pull[..., None] * pull[..., None, :] - outside[..., None] * metric)[..., None]
    a, b = cone[:, :, 0, 0], cone[:, :, 0, 1] * down + cone[:, :, 0, 2]
    c = (cone[:, :, 1, 1] * down + 2 * cone[:, :, 1, 2]) * down + cone[:, :, 2, 2]
    with np.errstate(invalid="ignore"):
        middle, half = -b / a, -np.sqrt(b * b - a * c) / a
        along = pull[..., :1] * middle + pull[..., 1:2] * down + pull[..., 2:]
        depth = np.where(along > 0, outside / (along + half * np.sqrt(-a)), np.nan)[..., None]
    covered = (np.abs(across - middle[..., None]) <= half[..., None]) & (depth < depths)
    return np.where(covered.any(axis=1), labels[np.where(covered, depth, np.inf).argmin(axis=1)], 0)
