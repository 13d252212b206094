"""The paper's models and the baselines, as ordinary `torch.nn.Module`s, and their files."""

from usseg.models.autoencoders import VAE, JointVAE
from usseg.models.base import Lesson, MaskModel, ProbabilisticModel
from usseg.models.baselines import MeanMask, ThresholdedHeat
from usseg.models.catalogue import DEFAULT_MODEL, MODELS, build_model
from usseg.models.files import TrainedModel, load_model
from usseg.models.range_net import RangeNet
from usseg.models.unets import CLPUNet, CLPUNetUsualKL, PUNet, UNet

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "VAE",
    "CLPUNet",
    "CLPUNetUsualKL",
    "JointVAE",
    "Lesson",
    "MaskModel",
    "MeanMask",
    "PUNet",
    "ProbabilisticModel",
    "RangeNet",
    "ThresholdedHeat",
    "TrainedModel",
    "UNet",
    "build_model",
    "load_model",
]
