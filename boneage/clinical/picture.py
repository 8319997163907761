"""The pictures that go to the PACS: a result beside its heat map and regions, or the reason for a refusal."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from boneage.clinical.case import Case
from boneage.clinical.overlay import draw_heat_map
from boneage.clinical.region_marks import COLOURS, outline_regions
from boneage.clinical.summary import Summary, word_estimate
from boneage.clinical.wording.labels import heat_map_caption, refusal_title, research_notice
from boneage.clinical.wording.regions import word_regions
from boneage.core.languages import Catalogue, Language, in_language
from boneage.inference.prediction import RegionalAges

_ = Catalogue(__file__)

_IMAGE_SIDE, _PANEL_WIDTH, _MARGIN = 768, 560, 24
_WHITE, _GREY, _AMBER = (255, 255, 255), (175, 182, 192), (255, 190, 80)
Paragraph = tuple[str, int, tuple[int, int, int]]
"""Text, its size in pixels and its colour."""


def draw_result(case: Case, summary: Summary) -> NDArray[np.uint8]:
    """RGB. It names no patient: a viewer shows that from the header. A reader's bone age leads."""
    wording, regions = summary.leading, case.prediction.regions
    with in_language(summary.language):
        paragraphs: list[Paragraph] = [(wording.figures[0].label, 20, _GREY)]
        paragraphs += [(part, 28, _WHITE) for part in wording.headline.split(" · ")]
        paragraphs += [(line, 17, _AMBER if line in wording.cautions else _WHITE) for line in wording.lines]
        if summary.reader:
            paragraphs.append((word_estimate(summary.finding, summary.model), 17, _GREY))
        paragraphs += _regional_ages(regions) if regions else []
        notes = [*summary.remarks, *[heat_map_caption()] * (case.prediction.heat_map is not None)]
        paragraphs += [(note, 15, _GREY) for note in notes]
        panel = _set_text([*paragraphs, (research_notice(), 17, _AMBER)], _PANEL_WIDTH)

    image = draw_heat_map(case.radiograph.pixels, case.prediction.heat_map, _IMAGE_SIDE)
    if regions:
        outline_regions(image, regions)
    picture = np.zeros((max(len(image), len(panel)), image.shape[1] + _PANEL_WIDTH, 3), np.uint8)
    picture[: len(image), :-_PANEL_WIDTH], picture[: len(panel), -_PANEL_WIDTH:] = image, panel
    return picture


def draw_refusal(reason: str, uid: str, language: Language, *, series: bool = False) -> NDArray[np.uint8]:
    """RGB. `uid` is that of the image that was refused, or of its whole `series`."""
    with in_language(language):
        subject = _("Series: {uid}", uid=uid) if series else _("Image: {uid}", uid=uid)
        paragraphs = [(refusal_title(), 28, _AMBER), (_("Reason: {reason}", reason=reason[:1000]), 20, _WHITE)]
        return _set_text([*paragraphs, (subject, 13, _GREY), (research_notice(), 15, _GREY)], 720)


def _regional_ages(regions: RegionalAges) -> list[Paragraph]:
    """Each in the colour of its outline."""
    words = word_regions(regions)
    paragraphs: list[Paragraph] = [(words.title, 20, _GREY)]
    paragraphs += [(f"{name}: {age}", 17, COLOURS[region]) for region, name, age in words.ages]
    paragraphs += [(words.disagreement, 17, _AMBER)] if words.disagreement else []
    return paragraphs + [(note, 15, _GREY) for note in words.notes]


def _set_text(paragraphs: Sequence[Paragraph], width: int) -> NDArray[np.uint8]:
    """Word-wrapped on black, as tall as the text needs."""
    blocks = [_set_paragraph(*paragraph, width) for paragraph in paragraphs]
    margin = np.zeros((_MARGIN, width, 3), np.uint8)
    return np.vstack([margin, *blocks, margin])


@lru_cache(maxsize=64)  # several paragraphs are the same in every picture
def _set_paragraph(text: str, size: int, colour: tuple[int, int, int], width: int) -> NDArray[np.uint8]:
    placed, left, top, space = [], _MARGIN, 0, round(_font(size).getlength(" "))
    for word in text.split():
        glyphs = _word(word, size, colour)[:, : width - _MARGIN]
        if left > _MARGIN and left + glyphs.shape[1] > width - _MARGIN:
            left, top = _MARGIN, top + len(glyphs)
        placed.append((top, left, glyphs))
        left += glyphs.shape[1] + space
    block = np.zeros((top + round(1.75 * size), width, 3), np.uint8)
    for top, left, glyphs in placed:
        block[top : top + len(glyphs), left : left + glyphs.shape[1]] = glyphs
    return block


@lru_cache(maxsize=2048)  # most words recur in every picture, and rendering them is most of its cost
def _word(word: str, size: int, colour: tuple[int, int, int]) -> NDArray[np.uint8]:
    glyphs = Image.new("RGB", (round(_font(size).getlength(word)) + 1, round(1.3 * size)))
    ImageDraw.Draw(glyphs).text((0, 0), word, fill=colour, font=_font(size))
    return np.asarray(glyphs)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Pillow's own font has no accents. matplotlib ships one, and need not be imported for it.
    package = find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
