"""Labelled clips as network inputs and masks. Nothing here needs torch."""

from usseg.data.dataset import Batch, Dataset

__all__ = ["Batch", "Dataset"]
