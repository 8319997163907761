"""What the viewer can lay over a radiograph. Each entry gets its button, its key and its address."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2

from boneage.clinical.overlay import heat_map_layer
from boneage.clinical.region_marks import regions_layer
from boneage.clinical.wording.labels import heat_map_caption
from boneage.clinical.wording.regions import regions_caption
from boneage.core.languages import N_
from boneage.inference.prediction import Prediction


@dataclass(frozen=True, kw_only=True)
class Overlay:
    label: str
    caption: Callable[[], str]
    key: str
    # A transparent picture's file, over the whole radiograph at the given shape.
    draw: Callable[[Prediction, tuple[int, ...]], bytes]
    media_type: str


def overlays_of(prediction: Prediction | None) -> dict[str, Overlay]:
    """Those that this answer has, by their name in the address."""
    if prediction is None:
        return {}
    offered = [("heat-map", _HEAT_MAP, prediction.heat_map), ("regions", _REGIONS, prediction.regions)]
    return {name: overlay for name, overlay, content in offered if content}


def quarter_turns(prediction: Prediction | None) -> int:
    """By how many the viewer turns a radiograph clockwise, to open it with the fingers up."""
    return round(-prediction.turned_degrees / 90) % 4 if prediction else 0


def _heat_map(prediction: Prediction, shape: tuple[int, ...]) -> bytes:
    assert prediction.heat_map
    layer = heat_map_layer(prediction.heat_map, shape)
    return cv2.imencode(".png", cv2.cvtColor(layer, cv2.COLOR_RGBA2BGRA))[1].tobytes()


def _regions(prediction: Prediction, shape: tuple[int, ...]) -> bytes:
    assert prediction.regions
    return regions_layer(prediction.regions, shape, -90 * quarter_turns(prediction)).encode()


_HEAT_MAP = Overlay(label=N_("Heat map"), caption=heat_map_caption, key="H", draw=_heat_map, media_type="image/png")
_REGIONS = Overlay(label=N_("Regions"), caption=regions_caption, key="O", draw=_regions, media_type="image/svg+xml")
