"""Where training runs: the device, and the other processes under `torchrun`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Cluster:
    """This process's place among those that train one model."""

    device: torch.device
    rank: int
    size: int

    @classmethod
    def current(cls) -> Cluster:
        """CUDA if there is one, and the process group if one has been joined."""
        cuda = torch.cuda.is_available()
        device = torch.device("cuda", torch.cuda.current_device()) if cuda else torch.device("cpu")
        if distributed.is_available() and distributed.is_initialized():
            return cls(device, distributed.get_rank(), distributed.get_world_size())
        return cls(device, 0, 1)

    @property
    def leads(self) -> bool:
        """Whether this is the one process that reads and writes files."""
        return self.rank == 0

    @property
    def fast_dtype(self) -> torch.dtype:
        """The narrowest float type that this device has hardware for."""
        if self.device.type == "cuda":
            return (
                torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
            )
        # Older versions of torch cannot tell, and emulated bfloat16 is far slower than float32.
        capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
        return torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32

    def share(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite every process's tensors with the leader's."""
        if self.size > 1:
            for tensor in tensors:
                sent = tensor.detach().to(self.device).contiguous()
                distributed.broadcast(sent, src=0)
                tensor.detach().copy_(sent)


@contextmanager
def launched_cluster() -> Iterator[Cluster]:
    """Join the other processes that `torchrun` started, if it started this one."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Cluster.current()
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield Cluster.current()
    finally:
        distributed.destroy_process_group()
