"""The training loop: the same for every network, and resumable at any step."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn

from boneage.core.errors import BoneAgeError
from boneage.core.progress import Progress
from boneage.training.fitting.batches import batches, steps_per_epoch
from boneage.training.fitting.checkpoint import Position, restore, save
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.stage import History, Stage

CHECKPOINT_SECONDS = 300
# Looking at the gradient makes the processor wait for a GPU, so it is not done at every step.
_STEPS_BETWEEN_CHECKS = 20
# bfloat16 is less exact, so it must be clearly the faster.
_LEAST_BFLOAT16_GAIN = 1.1

Watcher = Callable[[Stage, int, int, History], None]
"""Called after each step with the steps done, the steps in all, and the finished epochs."""


class DivergedError(BoneAgeError):
    """The loss is no longer a number, and further steps cannot mend that."""


def reporting_to(progress: Progress) -> Watcher:
    """For a stage that keeps no learning curves."""
    return lambda stage, done, steps, _: progress(stage.name, done, steps)


def fit(network: nn.Module, stage: Stage, checkpoint: Path, hardware: Hardware, watch: Watcher) -> History:
    """Train `network` in place, going on from `checkpoint` if there is one."""
    steps = steps_per_epoch(len(stage.rows), stage.batch_size, hardware)
    optimizer = _prepare(network, stage, steps, hardware)
    position = restore(checkpoint, network, optimizer)
    if hardware.bfloat16 is None and len(position.history) < stage.epochs:
        if position.bfloat16 is None:
            position.bfloat16 = _bfloat16_is_faster(network, stage, hardware)
        hardware = replace(hardware, bfloat16=position.bfloat16)
    hardware.wait_for_all()
    runner = nn.parallel.DistributedDataParallel(network) if hardware.processes > 1 else network
    # A batch that had to grow takes larger steps, by the square-root rule for Adam (Malladi et al., NeurIPS 2022).
    boost = math.sqrt(hardware.whole_batch(stage.batch_size) / stage.batch_size)
    coming = batches(stage, len(position.history), position.step, hardware)
    for epoch in range(len(position.history), stage.epochs):
        _start_training(network, stage)
        saved = time.monotonic()
        started = saved - position.seconds
        total, norms = (torch.tensor(start, device=hardware.device) for start in (position.loss, 0.0))
        for step, (*inputs, target) in enumerate(islice(coming, steps - position.step), position.step):
            torch.manual_seed(int(stage.random(epoch, step, hardware.rank, 2).integers(2**31)))
            for group in optimizer.param_groups:
                group["lr"] = boost * stage.learning_rate(epoch + step / steps)
            optimizer.zero_grad()
            total += backward(runner, stage, inputs, target, hardware)
            # The gradient is the same in every process, so all of them stop together.
            norms += nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
            optimizer.step()
            if (step % _STEPS_BETWEEN_CHECKS == 0 or step + 1 == steps) and not norms.isfinite():
                raise DivergedError(f"{stage.name} diverged in epoch {epoch + 1}: its loss is no longer a number.")
            if hardware.leads and time.monotonic() - saved >= CHECKPOINT_SECONDS and norms.isfinite():
                saved = time.monotonic()
                reached = replace(position, step=step + 1, loss=total.item(), seconds=saved - started)
                save(checkpoint, network, optimizer, reached)
            watch(stage, epoch * steps + step + 1, stage.epochs * steps, position.history)
        figures = {"epoch": epoch + 1, "loss": total.item() / steps, "seconds": time.monotonic() - started}
        position = Position([*position.history, figures], bfloat16=position.bfloat16)
        if hardware.leads:
            network.eval()
            # The last epoch is measured later, in its exported form.
            if stage.validate and epoch + 1 < stage.epochs:
                figures["validation_mae"] = stage.validate()
            save(checkpoint, network, optimizer, position)
        watch(stage, (epoch + 1) * steps, stage.epochs * steps, position.history)
    hardware.wait_for_all()
    network.eval()
    return position.history


def backward(network: nn.Module, stage: Stage, inputs: list[Tensor], target: Tensor, hardware: Hardware) -> Tensor:
    """One batch's loss, with its gradients added to the network's."""
    with hardware.fast_arithmetic():
        output = network(*inputs)
    loss = stage.loss(output, target)
    loss.backward()
    return loss.detach()


def _prepare(network: nn.Module, stage: Stage, steps: int, hardware: Hardware) -> torch.optim.Optimizer:
    network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in stage.frozen:
        for parameter in layer.parameters(recurse=False):
            parameter.requires_grad = False
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            # Statistics from the last ten batches alone would shift every answer by their chance ages and contrasts.
            layer.momentum = min(max(20 / (stage.epochs * steps), 0.01), 0.1)
    return torch.optim.AdamW(
        [
            {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": stage.weight_decay},
            {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
        ],
        fused=True,
    )


def _start_training(network: nn.Module, stage: Stage) -> None:
    network.train()
    for layer in stage.frozen:
        layer.training = False  # so that batch norms keep their statistics


def _bfloat16_is_faster(network: nn.Module, stage: Stage, hardware: Hardware) -> bool:
    """Having the instructions does not settle it: depthwise networks can be far slower in bfloat16."""
    _start_training(network, stage)
    trial, (*inputs, target) = copy.deepcopy(network), next(batches(stage, 0, 0, replace(hardware, cores=1)))
    seconds = {False: math.inf, True: math.inf}
    for bfloat16 in (False, True) * 3:
        started = time.perf_counter()
        backward(trial, stage, inputs, target, replace(hardware, bfloat16=bfloat16)).item()
        seconds[bfloat16] = min(seconds[bfloat16], time.perf_counter() - started)
    return hardware.from_leader(seconds[False] > _LEAST_BFLOAT16_GAIN * seconds[True])
