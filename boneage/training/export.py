"""PyTorch networks -> ONNX."""

import copy
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from boneage.imaging.placement import VIEW_SIZE
from boneage.training.networks import AgeNetwork, ExportedMember

# Smaller tensors add little to the file, and are the more sensitive.
_LEAST_ROUNDED_WEIGHTS = 8000


def export_member(network: AgeNetwork, shape: tuple[int, int]) -> bytes:
    inputs = {"image": torch.zeros(1, 1, *shape), "male": torch.zeros(1)}
    return _export(ExportedMember(network), inputs, ["months", "sd_months", "features", "heat"])


def export_locator(network: nn.Module) -> bytes:
    """Always with rounded weights: the age networks are trained and measured on this very locator's frames."""
    return with_8_bit_weights(_export(network, {"view": torch.zeros(1, 2, VIEW_SIZE, VIEW_SIZE)}, ["cells"]))


def _export(network: nn.Module, inputs: dict[str, Tensor], outputs: list[str]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter leaves stack traces, with this machine's paths, on everything.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    return model.SerializeToString()


def with_8_bit_weights(content: bytes) -> bytes:
    """The same network at a quarter of the size, with one scale for each output channel.

    Only storage is reduced. The runtime multiplies the weights back to float32 as it loads them, so no int8 kernel
    runs, and none can saturate on a processor without VNNI.
    """
    model = onnx.load_from_string(content)
    graph, restoring = model.graph, []
    for stored in list(graph.initializer):
        weights, name = numpy_helper.to_array(stored), stored.name
        if weights.dtype != np.float32 or weights.ndim < 2 or weights.size < _LEAST_ROUNDED_WEIGHTS:
            continue
        scale = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12) / 127
        stored.CopyFrom(numpy_helper.from_array(np.round(weights / scale).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
        restoring += [
            helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.float", f"{name}.scale"], [name]),
        ]
    for position, node in enumerate(restoring):
        graph.node.insert(position, node)
    return model.SerializeToString()
