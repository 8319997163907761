"""The worklist and the case."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse

from boneage.app.exports import remarks_on, signature_of, visits_of
from boneage.app.records.findings import findings_of
from boneage.app.records.record import Record
from boneage.app.records.worklist import Selection, list_cases, place_of
from boneage.app.room import Room
from boneage.app.web.overlays import overlays_of, quarter_turns
from boneage.app.web.parameters import TheRecord, TheRoom
from boneage.app.web.rendering import render
from boneage.clinical.charts.bone_age_chart import bone_age_caption, draw_bone_age_chart
from boneage.clinical.charts.growth_chart import draw_growth_chart, growth_caption
from boneage.clinical.summary import report_text
from boneage.clinical.wording import word_finding
from boneage.clinical.wording.follow_up import word_follow_up
from boneage.clinical.wording.regions import word_regions
from boneage.core.languages import current_language

router = APIRouter()
TheSelection = Annotated[Selection, Query()]


@router.get("/")
def worklist(request: Request, room: TheRoom, selection: TheSelection) -> Response:
    return render(
        request,
        "worklist.html",
        state=state(room),
        selection=selection,
        worklist=list_cases(room.database, selection),
        blind=room.blind,
        following=request.app.state.following,
    )


@router.get("/state", response_class=PlainTextResponse)
def state(room: TheRoom) -> str:
    """Another text whenever the worklist has changed."""
    return f"{room.database.last_change()} {room.blind}"


@router.get("/cases/{number}")
def case(request: Request, room: TheRoom, record: TheRecord, selection: TheSelection) -> Response:
    return render(
        request,
        "case.html",
        record=record,
        selection=selection,
        place=place_of(room.database, selection, record.number),
        history=room.database.history(record.number),
        overlays=overlays_of(record.prediction),
        quarters=quarter_turns(record.prediction),
        result=_result(room, record),
    )


def _result(room: Room, record: Record) -> dict[str, object] | None:
    findings, prediction, language = findings_of(record), record.prediction, current_language()
    if findings.leading is None:
        return None
    model = word_finding(findings.model, language, model=prediction.model) if findings.model and prediction else None
    wording = word_finding(findings.reader, language, signature=signature_of(record)) if findings.reader else model
    beside = findings.model if findings.reader else None
    visits = visits_of(room, record)
    others = [finding for case, finding in visits if case.number != record.number]
    assert wording
    return {
        "wording": wording,
        "assessment": findings.leading.interpretation.call,
        "remarks": remarks_on(room, record),
        "regions": word_regions(prediction.regions) if prediction and prediction.regions else None,
        "model": model if beside else None,
        "text": report_text(wording, beside, language, model=prediction.model if prediction else None),
        "bone_age_chart": draw_bone_age_chart(findings.leading, language, earlier=others, model=beside),
        "growth_chart": draw_growth_chart(findings.leading, language, earlier=others),
        "bone_age_caption": bone_age_caption(),
        "growth_caption": growth_caption(findings.leading),
        "visits": [case for case, finding in visits],
        "follow_up": word_follow_up([finding for case, finding in visits], language) if others else None,
    }
