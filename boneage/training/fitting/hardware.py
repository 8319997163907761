"""The device, precision and processes that training runs on."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Self

import cv2
import torch
import torch.distributed as dist

from boneage.core.cores import usable_cores
from boneage.core.errors import BoneAgeError

# Batch norm needs this many images in each process for usable statistics.
_LEAST_SHARE = 8


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    # None where the device has it, and timing is to decide.
    bfloat16: bool | None
    cores: int
    rank: int = 0
    processes: int = 1

    @classmethod
    def set_up(
        cls, device: Literal["auto", "cpu", "cuda"] = "auto", precision: Literal["auto", "float32", "bfloat16"] = "auto"
    ) -> Self:
        """Choose the device, tune the process for it, and join the other processes under `torchrun`."""
        cuda = device != "cpu" and torch.cuda.is_available()
        if not cuda and (device == "cuda" or (device == "auto" and _gpu_is_hidden_by_a_fault())):
            raise BoneAgeError(
                f"PyTorch {torch.__version__} cannot use a CUDA GPU here: check the driver and the PyTorch build. "
                "To train on the processor, add --set device=cpu."
            )
        cores = max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
        torch.set_num_threads(1 if cuda else cores)  # beside a GPU, the cores are the loader's
        cv2.setNumThreads(1)
        _keep_freed_memory()
        if cuda:
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
            torch.backends.cudnn.deterministic = True
        processes = int(os.environ.get("WORLD_SIZE", 1))
        if processes > 1 and not dist.is_initialized():
            from datetime import timedelta

            # The others wait while the first process decodes the images.
            dist.init_process_group("nccl" if cuda else "gloo", timeout=timedelta(hours=12))
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False) if cuda else _processor_has_bfloat16()
        return cls(
            device=torch.device("cuda", torch.cuda.current_device()) if cuda else torch.device("cpu"),
            bfloat16=None if precision == "auto" and has_bfloat16 else precision == "bfloat16",
            cores=cores,
            rank=int(os.environ.get("RANK", 0)) if processes > 1 else 0,
            processes=processes,
        )

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes files."""
        return self.rank == 0

    @property
    def loader_workers(self) -> int:
        """A GPU would wait on augmentation; a processor has no core to spare for it."""
        return min(self.cores - 1, 16) if self.device.type == "cuda" else 0

    def whole_batch(self, batch_size: int) -> int:
        """The batch of all processes together: the recipe's, unless that leaves each too few images."""
        return max(batch_size, self.processes * min(batch_size, _LEAST_SHARE))

    def from_leader[Value](self, value: Value) -> Value:
        """The first process's value, in every process."""
        values = [value]
        if self.processes > 1:
            dist.broadcast_object_list(values)
        return values[0]

    def wait_for_all(self) -> None:
        if self.processes > 1:
            dist.barrier()

    def fast_arithmetic(self) -> AbstractContextManager[Any]:
        """The context for a forward pass: bfloat16 where it was chosen."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=bool(self.bfloat16))


def _gpu_is_hidden_by_a_fault() -> bool:
    return os.path.exists("/dev/nvidiactl") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _processor_has_bfloat16() -> bool:
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def _keep_freed_memory() -> None:
    """Stop glibc from returning each step's activations to the system, only to fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(trim_threshold, -1)  # never
        libc.mallopt(mmap_max, 0)
