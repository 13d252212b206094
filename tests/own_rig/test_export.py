import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from usseg import Rig, Segmenter, simulate
from usseg.frontend import FRONT_ENDS
from usseg.learn.export import example_inputs
from usseg.runtime.files import open_model
from usseg.runtime.graphs import onnxruntime
from usseg.runtime.pacing import WORTH_A_LOOK
from usseg.runtime.verdicts import Agenda


@pytest.mark.parametrize("name", ["range-net", "clpu-net"])
def test_onnx_runtime_gives_the_same_probabilities(tmp_path, cli, name):
    cli("export", "--model", name, "--out", tmp_path / "model.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    model, session = open_model(name), onnxruntime.InferenceSession(str(tmp_path / "model.onnx"))
    inputs = example_inputs(model, seed=1)[-1]  # one that the export has not seen
    expected = model.predict(inputs).probability()
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(
        session.run(["probabilities"], {"inputs": inputs[None]})[0][0], expected, atol=1e-4
    )
    assert Rig(**json.loads(session.get_modelmeta().custom_metadata_map["rig"])) == model.rig


@pytest.mark.parametrize(
    "model", ["follow-net", Path(__file__).parents[1] / "fixtures/follow-net-v3.safetensors"]
)
def test_follow_nets_file_carries_its_state_and_gives_the_segmenters_probabilities(
    model, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(Agenda, "is_due", lambda self, row, hunch: hunch > WORTH_A_LOOK)  # as the file does
    cli("export", "--model", model, "--out", tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    session, clip = onnxruntime.InferenceSession(str(tmp_path / "model.onnx")), simulate.demo_clip(0, Rig())
    state = np.zeros(session.get_inputs()[1].shape, np.float32)
    signal = clip.signal[: 25 * Rig().block_length]  # to a step, since usseg does not look between them
    for view in FRONT_ENDS["cues"](Rig(), clip.reference).process(signal):
        told, state = session.run(
            ["probabilities", "next_state"], {"inputs": view.inputs[None], "state": state}
        )
    frame = Segmenter(model, reference=clip.reference).process(signal)[-1]
    assert frame.mask.any()
    np.testing.assert_allclose(told[0], frame.probability, atol=1e-2)
