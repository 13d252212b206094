"""Model files under ONNX Runtime: every kind runs without PyTorch, and none can reach beyond itself."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from test_pinned import scene
from toy_scenes import RIG

from usseg import Rig, Segmenter
from usseg.models import MODELS, TrainedModel, build_model, load_model
from usseg.runtime import model_path, open_model
from usseg.runtime.files import MODEL_FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"
NOT_INSTALLED = "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'scipy']))\n"


def without_torch(code, *arguments):
    command = [sys.executable, "-c", NOT_INSTALLED + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((name, "small") for name in MODELS if name != "follow-net"),
        ("u-net", "published"),
        ("vae", "published"),
    ],
)
def test_every_model_gives_pytorchs_logits(name, size, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    network = build_model(name, size=size).eval()
    network.cut.fill_(0.5)
    inputs = torch.rand(
        network.blank_inputs(RIG.image_size).shape, generator=torch.Generator().manual_seed(0)
    )
    if name == "range-net":
        network.verdict.bias.data[0], inputs[:, 2] = 1, inputs[:, 2] + 1
        network.mask.weight.data.fill_(0.1)
    logits = TrainedModel(network, RIG).compiled().predict(inputs[0].numpy()).logits
    np.testing.assert_allclose(logits, network.predict(inputs.numpy(), RIG.image_size)[0], atol=1e-3)
    assert not network.training and logits.max() > -20


@pytest.mark.parametrize("name", ["follow-net", "range-net", "clpu-net"])
def test_the_shipped_graphs_give_what_the_code_gives_now(name):
    signal, reference = scene()
    stored, traced = (Segmenter(m, reference=reference).process(signal) for m in (name, load_model(name)))
    np.testing.assert_allclose([f.probability for f in stored], [f.probability for f in traced], atol=1e-4)


def test_commands_run_without_pytorch_or_name_the_extra(toy_folder, toy_model, tmp_path):
    code = """
from usseg.cli import main
folder, model, old, out = sys.argv[1:]
recording = [f"{folder}/0.wav", "--reference", f"{folder}/empty.wav", "--rig", f"{folder}/rig.toml"]
assert main(["segment", *recording, "--model", model, "--out", out]) == 0
assert not {"matplotlib", "av"} & set(sys.modules)
assert main(["live", *recording, "--model", model]) == 0
assert main(["evaluate", folder, "--model", model]) == 0
assert main(["simulate", f"{out}.data", "--people", "1", "--pings", "4"]) == 0
assert main(["demo", "--out", f"{out}.demo"]) == 0
print("refusals", file=sys.stderr)
for start in (["train", folder], ["crossval", folder], ["export"], ["segment", *recording, "--model", old]):
    assert main([*start, "--out", out]) == 2
"""
    done = without_torch(code, toy_folder, toy_model, FIXTURES / "model-v1.safetensors", tmp_path / "a.npz")
    assert done.returncode == 0, done.stderr
    refusals = done.stderr.partition("refusals\n")[2].splitlines()
    assert len(refusals) == 4 and all('pip install ".[train]"' in line for line in refusals)
    assert 'pip install ".[train]"' in without_torch("import usseg; usseg.models").stderr.splitlines()[-1]


def test_onnx_runtime_starts_no_thread_and_reports_to_nobody():
    code = """
import os, numpy
before = os.listdir("/proc/self/task")
from usseg.runtime import open_model
open_model("clpu-net").predict(numpy.ones((1, 16, 24)))
assert os.listdir("/proc/self/task") == before
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    done = without_torch("import os; os.environ.pop('ORT_DISABLE_TELEMETRY', None)" + code)
    assert done.returncode == 0, done.stderr


def test_a_model_serves_a_fork_and_survives_pickling():
    model, inputs = open_model("clpu-net"), np.linspace(0, 1, 384).reshape(1, 16, 24)
    expected = model.predict(inputs).logits
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(inputs).logits, expected)
    if (child := os.fork()) == 0:
        os._exit(int(not np.array_equal(model.predict(inputs).logits, expected)))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("name", ["range-net", "clpu-net"])
def test_a_version_2_file_gives_the_same_masks_and_converts(name, command, tmp_path):
    arrays, header = MODEL_FORMAT.read(model_path(name))
    weights = {key: array for key, array in arrays.items() if array.dtype == np.float32}
    kept = {key: header[key] for key in ("name", "settings", "rig", "training")}
    MODEL_FORMAT.write(tmp_path / "old", weights, kept | {"format_version": 2})
    command("export", "--model", tmp_path / "old", "--out", tmp_path / "new.safetensors")
    assert MODEL_FORMAT.read(tmp_path / "new.safetensors")[1].items() >= kept.items()
    signal, reference = scene()
    old, new, shipped = (
        np.array([frame.mask for frame in Segmenter(model, reference=reference).process(signal)])
        for model in (tmp_path / "old", tmp_path / "new.safetensors", name)
    )
    assert np.array_equal(old, new) and (old != shipped).sum() < 3 < old.sum()


@pytest.mark.parametrize("version", [2, 3, 4])
def test_a_small_stored_file_of_each_version_opens(version):
    model = open_model(FIXTURES / f"model-v{version}.safetensors")
    assert model.rig == Rig() and model.training == {"note": "kept"}
    np.testing.assert_allclose(model.predict(np.ones((1, 16, 24))).logits, 4.75, atol=1e-5)


def external_data(graph):
    tensor = graph.initializer.add(name="outside", dims=[1], data_type=1, data_location=1)
    tensor.external_data.add(key="location", value="beside")


def adding(*arguments, **attributes):
    return lambda graph: graph.node.append(helper.make_node(*arguments, **attributes))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (external_data, "never run"),
        (adding("Relu", ["inputs"], ["x"], domain="com.example"), "never run"),
        (adding("Loop", ["", ""], ["x"], body=helper.make_graph([], "body", [], [])), "never run"),
        (adding("RandomNormalLike", ["inputs"], ["x"]), "'RandomNormalLike', which is never run"),
        (adding("Relu", ["absent"], ["x"]), "does not fit"),
    ],
)
def test_a_graph_may_only_do_arithmetic(change, complaint, tmp_path):
    arrays, header = MODEL_FORMAT.read(FIXTURES / "model-v3.safetensors")
    graph = onnx.GraphProto.FromString(arrays["graph/draw"].tobytes())
    change(graph)
    arrays["graph/draw"] = np.frombuffer(graph.SerializeToString(), np.uint8)
    MODEL_FORMAT.write(tmp_path / "model", arrays, header)
    with pytest.raises(ValueError, match=complaint):
        open_model(tmp_path / "model")


@pytest.mark.parametrize("opener", [open_model, load_model])
@pytest.mark.parametrize("key", ["mics", "pulse"])
def test_a_files_rig_may_name_no_other_file(opener, key, tmp_path):
    np.savetxt(tmp_path / "mics.csv", Rig().mics, delimiter=",")
    arrays, header = MODEL_FORMAT.read(FIXTURES / "model-v3.safetensors")
    header["rig"][key] = str(tmp_path / "mics.csv")
    MODEL_FORMAT.write(tmp_path / "model", arrays, header)
    with pytest.raises(ValueError, match="names another file"):
        opener(tmp_path / "model")


@pytest.mark.parametrize("model", ["range-net", "clpu-net"])
@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"pulse": "upchirp"}, "burst at 62000 Hz, not a 5 ms chirp"),
        ({"pulse": "none"}, 'pulse = "none"'),
        ({"mics": [[0, 0, 0]]}, "one microphone"),
    ],
)
def test_a_rig_that_the_model_cannot_serve_is_refused_by_name(model, keys, named):
    with pytest.raises(ValueError, match=named):
        Segmenter(model, rig=Rig(**keys))


def test_a_frame_makes_its_image_late_and_still_pickles():
    signal, reference = scene()
    segmenter = Segmenter(reference=reference)
    at_once = segmenter.process(signal[:48_000])[0].image
    segmenter.reset()
    first = segmenter.process(signal)[0]
    assert np.array_equal(pickle.loads(pickle.dumps(first)).image, at_once) and first.image is first.image
