"""Other types, layouts, rates, arrays and sizes, beside the best NumPy form for each."""

from functools import partial
from pathlib import Path

import numpy as np
import numpy_forms
import pytest
import scenes

import usseg
from usseg import Rig

ERTIS = Path(__file__).resolve().parents[2] / "shared/data/ertis-echo/rig.toml"

LAYOUTS = {
    "float32": lambda pool: pool,
    "int16": lambda pool: (np.concatenate([pool, pool]) * 32768).astype(np.int16),
    "float64": lambda pool: pool.astype(np.float64),
    "channels first": lambda pool: pool.mT.copy(),
}
RIGS = {
    "250 kHz": lambda: Rig(sample_rate=250_000),
    "450 kHz": lambda: Rig(sample_rate=450_000),
    "500 kHz": lambda: Rig(sample_rate=500_000),
    "8 irregular microphones": lambda: scenes.irregular_rig(8, 0.015),
    "32 irregular microphones": lambda: scenes.irregular_rig(32, 0.03),
    "64 irregular microphones": lambda: scenes.irregular_rig(64, 0.04),
    "eRTIS rig": lambda: Rig.load(ERTIS) if ERTIS.exists() else pytest.skip(f"there is no {ERTIS}"),
    "32×32 image": lambda: Rig(image_size=[32, 32]),
    "480×640 image": lambda: Rig(image_size=[480, 640]),
}


def compare_beamform(compare, what, rig, inputs, block, **options):
    peer, ours = numpy_forms.best_beamformer(rig, block), partial(usseg.beamform, rig=rig)
    assert np.abs(peer(block) - ours(block)).max() < 1e-3 * ours(block).max()
    compare(f"`beamform`, {what}", "best NumPy", ours, peer, inputs, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_beamform_layout(compare, layout):
    pool = LAYOUTS[layout](scenes.blocks(Rig()))
    compare_beamform(compare, layout, Rig(), pool, pool[0])


@pytest.mark.parametrize("name", RIGS)
def test_beamform_rig(compare, name):
    rig = RIGS[name]()
    pool = scenes.blocks(rig)
    compare_beamform(compare, name, rig, pool, pool[0])


def test_beamform_many_blocks(compare):
    stack = scenes.blocks(Rig(), 10_000, Rig().gate[1])
    compare_beamform(compare, "10,000 blocks", Rig(), [stack], stack[0], rounds=3)


@pytest.mark.parametrize("layout", [*LAYOUTS][1:])
def test_bandpass_layout(compare, layout):
    pool, sosfilt = LAYOUTS[layout](scenes.blocks(Rig())), numpy_forms.sosfilt(Rig())
    peer = lambda block: sosfilt((block if block.shape[1] == 16 else block.T).astype(np.float32, copy=False))  # noqa: E731
    compare(f"`bandpass`, {layout}", "SciPy `sosfilt`, float32", usseg.bandpass, peer, pool)


@pytest.mark.parametrize("name", ["500 kHz", *[*RIGS][3:7]])
def test_bandpass_rig(compare, name):
    rig = RIGS[name]()
    ours = partial(usseg.bandpass, rig=rig)
    compare(
        f"`bandpass`, {name}", "SciPy `sosfilt`, float32", ours, numpy_forms.sosfilt(rig), scenes.blocks(rig)
    )
