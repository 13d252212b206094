"""Training, scoring and cross-validation."""

from usseg.learn.evaluate import evaluate
from usseg.learn.metrics import count_pixels, summarise
from usseg.learn.train import TrainConfig, train

__all__ = ["TrainConfig", "count_pixels", "evaluate", "summarise", "train"]
