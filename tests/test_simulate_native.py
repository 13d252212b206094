"""The simulator's native routines against their NumPy twins, on every instruction set."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from usseg._core import simulate as core
from usseg.reference import simulation as twin
from usseg.simulate.receiver import fast_size
from usseg.simulate.shapes import Solids, rotation
from usseg.simulate.tape import SPREAD

pytestmark = pytest.mark.usefixtures("instruction_set")
few = settings(max_examples=10)
seeds, sizes = st.integers(0, 1 << 32).map(np.random.default_rng), st.integers(1, 70)
keys, transforms = st.integers(0, (1 << 64) - 1), st.integers(3, 300).map(fast_size)
FLOOR, NOWHERE = [0, 1, 0, 1.5], [0, 0, 0, 0]


def solids(rng, *shape):
    axes = rotation(0, rng.uniform(0, 360, shape)) @ rotation(1, rng.uniform(0, 360, shape))
    return Solids(
        rng.normal([0, 0, 2.5], 0.5, (*shape, 3)), axes, rng.uniform(0.03, 0.3, (*shape, 3))
    ).packed()


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def scatter_arguments(rng, parts=5, spots=9, law=0, bounces=(NOWHERE, NOWHERE)):
    return [
        *(
            solids(rng, 2, parts),
            floats(rng, 2, parts, 3),
            floats(rng, 8, spots),
            rng.integers(parts, size=spots),
        ),
        *(floats(rng, 17, parts), law, 4.0, 0.6, np.array(bounces, float), 0.7, np.array([[1, 0, 0, 0.5]])),
        *(np.array([0.1, 0, 0]), 3.0, 0.03),
    ]


def arrive_arguments(rng, count=5, mics=3, rows=3):
    paths = floats(rng, rows, 7, count)
    paths[:, 3], paths[:, 6] = rng.uniform(0, 5, (rows, count)), 0.05 * paths[:, 6]
    return [
        *(np.zeros((mics, 300), np.complex64), paths, rng.random((3, count)), rng.uniform(0, 200, 3)),
        *(
            1 / rng.uniform(330, 350, 3),
            floats(rng, 3, 2).view(np.complex64)[:, 0],
            floats(rng, 3, 4, 2) * [1e-3, 1],
        ),
        *(floats(rng, 4, 3), floats(rng, mics, 6) * [0.1, 0.1, 0.1, 1e-5, 1, 1], SPREAD),
        *(12_000, 20_000, 0.1, 0.5, 0.02, (3, 3.5)),
    ]


@few
@given(
    seeds,
    sizes,
    sizes,
    st.integers(0, 3),
    st.sampled_from([(NOWHERE, NOWHERE), (NOWHERE, FLOOR), (FLOOR, FLOOR)]),
)
def test_scatter(rng, parts, spots, law, bounces):
    arguments = scatter_arguments(rng, parts, spots, law, bounces)
    for native, plain in zip(core.scatter(*arguments), twin.scatter(*arguments), strict=True):
        np.testing.assert_allclose(native, plain, rtol=1e-3, atol=2e-4)


@few
@given(seeds, st.integers(0, 150), sizes, st.sampled_from([1, 3]), st.sampled_from([0.05, 1]))
def test_shadows(rng, count, points, rows, width):
    origin, targets = (
        rng.normal(0, 0.3, 3),
        width * floats(rng, rows, 3, points) + np.float32([[0], [0], [3]]),
    )
    arguments = solids(rng, 3, count), origin, targets, rng.integers(-1, count + 1, points)
    np.testing.assert_allclose(core.clearance(*arguments), twin.clearance(*arguments), atol=1e-3)
    arguments = solids(rng, count), origin, targets, 1.5
    np.testing.assert_allclose(core.first_hit(*arguments), twin.first_hit(*arguments), atol=1e-4)


@few
@given(seeds, sizes, st.integers(1, 40), st.sampled_from([1, 3]))
def test_arrive(rng, count, mics, rows):
    native, *arguments = arrive_arguments(rng, count, mics, rows)
    plain = native.copy()
    core.arrive(native, *arguments)
    twin.arrive(plain, *arguments)
    np.testing.assert_allclose(native, plain, atol=4e-3 * np.abs(plain).max())


def receive_arguments(rng, size=12, outputs=9, mics=3, is_real=False, has_others=True, key=0):
    def values(*shape):
        return floats(rng, *shape, 2).view(np.complex64)[..., 0]

    return [
        *(
            values(mics, size + 7),
            rng.integers(8, size=2),
            values(size) / size,
            values(2, mics, size) if has_others else None,
        ),
        *(0.3, key, values(2, size), rng.integers(-1, 3 * outputs, size)),
        *(np.exp(-2j * np.pi * np.arange(n) / n) for n in (size, outputs)),
        *(outputs - 2, is_real),
    ]


@settings(max_examples=20)
@given(seeds, transforms, transforms, st.integers(1, 40), st.booleans(), st.booleans(), keys)
def test_receive(rng, size, outputs, mics, is_real, has_others, key):
    arguments = receive_arguments(rng, size, outputs, mics, is_real, has_others, key)
    np.testing.assert_allclose(core.receive(*arguments), twin.receive(*arguments), atol=1e-3)


@few
@given(seeds, sizes, keys)
def test_add_noise(rng, count, key):
    native = floats(rng, 3, count)
    plain = native.copy()
    core.add_noise(native, 0.4, key)
    twin.add_noise(plain, 0.4, key)
    np.testing.assert_allclose(native, plain, atol=1e-4)


def test_noise_is_gaussian_white_and_new_for_each_key():
    first, second = np.zeros((2, 1, 1 << 17), np.float32)
    core.add_noise(first, 0.1, 7)
    core.add_noise(second, 0.1, 8)
    assert stats.kstest(10 * first[0], "norm").pvalue > 0.01
    assert np.abs(np.fft.rfft(first, norm="ortho")).max() < 0.4
    assert abs(np.vdot(first, second)) < 0.02 * np.vdot(first, first)


@pytest.mark.filterwarnings("ignore:overflow")
def test_to_halves():
    bits = np.random.default_rng(0).integers(90 << 23, 150 << 23, 20_001, np.uint32)
    bits[::2] &= 0xFFFFF000
    bits[::3] |= 1 << 31
    assert np.array_equal(core.to_halves(bits.view(np.float32), 4), twin.to_halves(bits.view(np.float32), 4))


@few
@given(seeds, st.integers(1, 20), sizes, sizes)
def test_draw(rng, count, rows, columns):
    labels, depths = rng.integers(4, size=count), rng.uniform(1.5, 5, (rows, columns))
    arguments = solids(rng, 2, count), labels, depths, 60.0, rng.normal(0, 0.1, 3)
    assert np.count_nonzero(core.draw(*arguments) != twin.draw(*arguments)) <= 1


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_a_path_that_is_nowhere_writes_nowhere(value):
    tape, paths, *rest = arrive_arguments(np.random.default_rng(0))
    paths[:, 6] = value
    core.arrive(tape, paths, *rest)
    assert not tape.any()


@pytest.mark.parametrize(
    ("routine", "make", "index", "spoil"),
    [
        (core.scatter, scatter_arguments, 3, lambda owners: owners + 5),
        (core.scatter, scatter_arguments, 4, lambda glints: glints[:, 1:]),
        (core.arrive, arrive_arguments, 2, lambda weights: weights[1:]),
        (core.arrive, arrive_arguments, 3, lambda starts: starts + 300),
        (core.arrive, arrive_arguments, 8, lambda mics: mics[1:]),
        (core.receive, receive_arguments, 1, lambda firsts: firsts + 8),
        (core.receive, receive_arguments, 9, lambda twiddles: twiddles[2:]),
    ],
)
def test_arrays_that_do_not_fit_are_refused(routine, make, index, spoil):
    arguments = make(np.random.default_rng(0))
    arguments[index] = spoil(arguments[index])
    with pytest.raises(ValueError, match=r"wrong shape|no part|off the tape|no transform"):
        routine(*arguments)
