"""A stage's batches, made ahead of a GPU by other processes or threads."""

import math
import mmap
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from boneage.core.threads import map_in_order
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.stage import Stage

# Windows cannot fork and macOS not safely, and starting afresh would run the caller's script again.
_FORKS = sys.platform == "linux"
_AHEAD = 2
Batch = list[NDArray]


def steps_per_epoch(rows: int, batch_size: int, hardware: Hardware) -> int:
    return math.ceil(rows / hardware.whole_batch(batch_size))


def batches(stage: Stage, first_epoch: int, first_step: int, hardware: Hardware) -> Iterator[list[Tensor]]:
    """From that place to the stage's end. An epoch's last batch is filled up from its first.

    Each process takes its share of every batch.
    """
    steps = steps_per_epoch(len(stage.rows), stage.batch_size, hardware)

    @lru_cache(2)
    def rows_of(epoch: int) -> NDArray[np.int64]:
        return np.resize(_drawn_rows(stage, epoch), (steps, hardware.whole_batch(stage.batch_size)))

    def make(number: int) -> Batch:
        epoch, step = divmod(number, steps)
        rows = rows_of(epoch)[step]
        examples = [
            example
            for place in range(hardware.rank, len(rows), hardware.processes)
            for example in stage.examples(int(rows[place]), epoch, stage.random(epoch, step, place, 1))
        ]
        return [np.stack(parts) for parts in zip(*examples, strict=True)]

    numbers, workers = range(first_epoch * steps + first_step, stage.epochs * steps), hardware.loader_workers
    made = (_forked if _FORKS else map_in_order)(make, numbers, workers) if workers else map(make, numbers)
    return ([_on_device(part, hardware.device) for part in batch] for batch in made)


def _on_device(array: NDArray, device: torch.device) -> Tensor:
    """From pinned memory the copy does not wait for the GPU to finish the step before."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.clone()


def _drawn_rows(stage: Stage, epoch: int) -> NDArray[np.int64]:
    """Systematic sampling: a row of weight 2.3 comes two or three times."""
    rng = stage.random(epoch)
    order = rng.permutation(len(stage.rows))
    if stage.weights is not None:
        copies = np.diff(np.floor(np.cumsum(stage.weights[order]) + rng.random()), prepend=0)
        order = rng.permutation(np.repeat(order, copies.astype(int)))
    return np.asarray(stage.rows)[order]


def _forked(make: Callable[[int], Batch], numbers: Sequence[int], workers: int) -> Iterator[Batch]:
    """Each batch is valid until the next is asked for.

    They come back through anonymous shared memory: a pipe is too slow for a fast GPU, and the /dev/shm that PyTorch
    would use is tiny in a container.
    """
    count, largest = _AHEAD * workers + 2, make(numbers[-1])  # images may grow during a stage
    slots = [np.frombuffer(mmap.mmap(-1, count * part.nbytes), part.dtype).reshape(count, -1) for part in largest]
    loader = DataLoader(
        _IntoSlots(make, slots),
        batch_size=None,
        sampler=numbers,
        num_workers=workers,
        prefetch_factor=_AHEAD,
        multiprocessing_context="fork",
    )
    for number, shapes in zip(numbers, loader, strict=True):
        yield [
            each[number % count, : math.prod(shape)].reshape(shape) for each, shape in zip(slots, shapes, strict=True)
        ]


@dataclass(frozen=True)
class _IntoSlots(Dataset):
    make: Callable[[int], Batch]
    # For each part of a batch, a row for each batch that can be under way.
    slots: list[NDArray]

    def __getitem__(self, number: int) -> list[tuple[int, ...]]:
        batch = self.make(number)
        for slots, part in zip(self.slots, batch, strict=True):
            slots[number % len(slots), : part.size] = part.ravel()
        return [part.shape for part in batch]
