"""One printable page for a case."""

import base64
import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
from numpy.typing import NDArray

from boneage.clinical.case import Case
from boneage.clinical.charts.bone_age_chart import bone_age_caption, bone_age_marks, draw_bone_age_chart
from boneage.clinical.charts.growth_chart import GrowthChart, can_be_charted, growth_caption
from boneage.clinical.finding import OLDEST_BONE_AGE_MONTHS, Finding
from boneage.clinical.follow_up import make_visit
from boneage.clinical.overlay import draw_heat_map
from boneage.clinical.region_marks import draw_close_up
from boneage.clinical.summary import Summary, find_for, summarise, word_estimate
from boneage.clinical.wording import plain, state_finding
from boneage.clinical.wording.follow_up import word_follow_up, word_visit
from boneage.clinical.wording.labels import heat_map_caption, research_notice, sex_name, title
from boneage.clinical.wording.quantities import calendar_date, chronological_age
from boneage.clinical.wording.regions import word_regions
from boneage.clinical.wording.statements import Statement
from boneage.core.files import write_text
from boneage.core.languages import Catalogue, Language, in_language
from boneage.imaging.frame import halve
from boneage.imaging.masking import unless_identifying
from boneage.inference.prediction import HeatMap
from boneage.reporting.page import Page, Picture, render

_ = Catalogue(__file__)

# Each picture is halved until it fits, which is several times as fast as reducing it to one exact size.
_IMAGE_SIDE, _MAP_SIDE = 1400, 700


def write_case_report(case: Case, folder: Path, *, language: Language = "en", earlier: Sequence[Finding] = ()) -> Path:
    """Write `folder`/<id>.html."""
    path = folder / f"{case.id}.html"
    write_text(path, render_case_page(case, language, earlier=earlier))
    return path


def render_case_page(case: Case, language: Language = "en", *, earlier: Sequence[Finding] = ()) -> str:
    """The page's HTML. `earlier` holds the findings of the child's earlier examinations, oldest first."""
    with in_language(language):
        summary = summarise(case, language)
        leading = summary.reader_finding or summary.finding
        growth_chart = GrowthChart(leading, earlier) if can_be_charted(leading) else None
        page = Page(title=f"{title()} · {case.id}", subtitle=_patient(case))
        pixels, regions = halve(case.radiograph.pixels, _IMAGE_SIDE), case.prediction.regions
        return render(
            page,
            "clinical/case.html",
            _=_,
            summary=summary,
            pictures=_pictures(pixels, case.prediction.heat_map),
            regions=regions and word_regions(regions),
            close_up=regions and draw_close_up(pixels, case.prediction),
            bone_age_chart=draw_bone_age_chart(leading, language, earlier=earlier, model=summary.finding),
            bone_age_caption=bone_age_caption(),
            growth_chart=growth_chart and growth_chart.draw(leading),
            growth_caption=growth_caption(leading),
            follow_up=word_follow_up([*earlier, leading], language) if earlier else None,
            # What is signed is not typed over.
            readings=None if case.signature else _every_reading(case, summary, earlier, growth_chart),
        )


def _patient(case: Case) -> str:
    header = case.radiograph.header
    details = {
        _("Patient ID"): unless_identifying(header.patient_id, header),
        _("Accession number"): unless_identifying(header.accession_number, header),
        _("Examined"): calendar_date(header.study_date) if header.study_date else "",
        _("Sex"): sex_name(case.prediction.sex),
        _("Age"): chronological_age(header.age),
    }
    return " · ".join(f"{label} {value}" for label, value in details.items() if value)


def _pictures(pixels: NDArray, heat_map: HeatMap | None) -> list[Picture]:
    pictures = [_jpeg(_("Radiograph, reduced in size."), pixels)]
    if heat_map is not None:
        overlay = draw_heat_map(halve(pixels, _MAP_SIDE), heat_map)
        pictures.append(_jpeg(heat_map_caption(), cv2.cvtColor(overlay, cv2.COLOR_RGB2BGR)))
    return pictures


def _jpeg(caption: str, pixels: NDArray) -> Picture:
    return Picture(caption, cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes(), "image/jpeg")


def _every_reading(case: Case, summary: Summary, earlier: Sequence[Finding], growth_chart: GrowthChart | None) -> str:
    """What the page shows for each month that a reader may type, so that its script holds no clinical rule.

    Most statements recur, so each is listed once and a reading gives their numbers. Packed, which also keeps a search
    for "delayed" from finding every page.
    """
    numbers: dict[Statement, int] = {}
    readings = []
    for months in range(OLDEST_BONE_AGE_MONTHS + 1):
        finding = find_for(case, months)
        said = [numbers.setdefault(statement, len(numbers)) for statement in state_finding(finding)]
        marks = [bone_age_marks(finding, earlier), growth_chart.marks(finding) if growth_chart else ""]
        readings.append((said, marks, word_visit(make_visit(finding, earlier)) if earlier else []))
    content = {
        "statements": [(plain(line), figure, caution) for line, figure, caution in numbers],
        "byMonth": readings,
        "closing": [word_estimate(summary.finding, summary.model), research_notice()],
    }
    return base64.b64encode(zlib.compress(json.dumps(content, check_circular=False).encode(), 1)).decode()
