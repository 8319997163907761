"""Pictures for the viewer, and the files that a reader takes away."""

import io
from typing import Literal

import cv2
from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from boneage.app import exports
from boneage.app.errors import NoSuchCaseError
from boneage.app.web.overlays import overlays_of
from boneage.app.web.parameters import TheRecord, TheRoom
from boneage.core.languages import Catalogue
from boneage.imaging.frame import shrink

_ = Catalogue(__file__)
router = APIRouter()

_OVERLAY_SIDE = 768
# A report is one file, with its styles and script inside. The sandbox keeps that script away from the room.
_REPORT = {
    "Content-Security-Policy": "sandbox allow-scripts allow-modals; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"
}


@router.get("/cases/{number}/radiograph")
def radiograph(room: TheRoom, record: TheRecord) -> Response:
    """Uncompressed: over loopback, that is the quickest form that loses nothing."""
    return Response(cv2.imencode(".bmp", room.radiograph(record).pixels)[1].tobytes(), media_type="image/bmp")


@router.get("/cases/{number}/overlays/{name}")
def overlay(room: TheRoom, record: TheRecord, name: str) -> Response:
    if (prediction := record.prediction) is None or (layer := overlays_of(prediction).get(name)) is None:
        raise NoSuchCaseError(_("This case has no result of the model's to show."))
    shape = shrink(room.radiograph(record).pixels, _OVERLAY_SIDE).shape
    return Response(layer.draw(prediction, shape), media_type=layer.media_type)


@router.get("/cases/{number}/page")
def page(room: TheRoom, record: TheRecord) -> Response:
    """Without the page's own fields for a reading, which would not be saved."""
    html = exports.case_page(room, record).replace(
        "</head>", "<style>form[data-readings] { display: none }</style></head>", 1
    )
    return HTMLResponse(html, headers=_REPORT)


@router.get("/cases/{number}/{kind}.dcm")
def dicom_object(room: TheRoom, record: TheRecord, kind: Literal["sr", "sc"]) -> Response:
    report, picture = exports.dicom_objects(room, record)
    (report if kind == "sr" else picture).save_as(content := io.BytesIO(), enforce_file_format=True)
    return _attachment(content.getvalue(), f"case-{record.number}.{kind}.dcm", "application/dicom")


@router.get("/predictions.csv")
def predictions(room: TheRoom) -> Response:
    return _attachment(exports.predictions_csv(room), "predictions.csv", "text/csv")


@router.get("/validation")
def validation(room: TheRoom) -> Response:
    return HTMLResponse(exports.validation_report(room), headers=_REPORT)


def _attachment(content: bytes, name: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
