"""A row of predictions.csv."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from boneage.clinical.finding import OLDEST_BONE_AGE_MONTHS, Finding, make_finding
from boneage.core.person import HeightReference
from boneage.imaging.masking import unless_identifying
from boneage.imaging.radiograph import Header, ImageError, RefusedError
from boneage.imaging.regions import REGIONS
from boneage.inference.prediction import Prediction
from boneage.tables.mask_key import MaskedColumn
from boneage.tables.patient_details import PatientDetails


@dataclass(frozen=True, kw_only=True)
class PredictionRow:
    id: str = ""
    file: str = ""
    status: Literal["ok", "rejected", "error"]
    reason: str = ""
    sex: str = ""
    chronological_age_months: float | None = None
    bone_age_months: float | None = None
    lower_months: float | None = None
    upper_months: float | None = None
    z_score: float | None = None
    assessment: str = ""
    patient_id: str = ""
    accession_number: str = ""
    sop_instance_uid: str = ""
    manufacturer: str = ""
    model: str = ""
    # Set in place of chronological_age_months where only the completed years are known.
    chronological_age_years: int | None = None
    note: str = ""
    study_month: str = ""
    study_instance_uid: str = ""
    scanner: str = ""
    reader_bone_age_months: float | None = None
    page: str = ""
    carpals_months: float | None = None
    radius_ulna_months: float | None = None
    metacarpals_months: float | None = None
    phalanges_months: float | None = None


# A table has these after the others, and only if they were asked for.
REGION_COLUMNS = [f"{region}_months" for region in REGIONS]
COLUMNS = [field.name for field in fields(PredictionRow) if field.name not in REGION_COLUMNS]


def make_row(
    header: Header,
    outcome: Prediction | ImageError,
    model: str,
    reader_bone_age_months: float | None = None,
    *,
    details: PatientDetails = PatientDetails(),
    another_in_study: bool = False,
) -> PredictionRow:
    """Without `id`, `file` and `page`. The bone age, z-score and assessment are the model's, whatever a reader says."""
    age = header.age
    row = PredictionRow(
        status="ok",
        sex=header.sex or "",
        chronological_age_months=round(age.months, 2) if age and not age.whole_years else None,
        chronological_age_years=int(age.months // 12) if age and age.whole_years else None,
        patient_id=unless_identifying(header.patient_id, header),
        accession_number=unless_identifying(header.accession_number, header),
        sop_instance_uid=_uid(header.sop_instance_uid, header),
        manufacturer=header.manufacturer,
        model=model,
        study_month=header.study_month or details.study_month,
        study_instance_uid=_uid(header.study_instance_uid, header),
        scanner=header.scanner,
        reader_bone_age_months=None if reader_bone_age_months is None else float(reader_bone_age_months),
    )
    if isinstance(outcome, ImageError):
        return replace(row, status="rejected" if isinstance(outcome, RefusedError) else "error", reason=str(outcome))
    finding = leading_finding(header, outcome, replace(details, reader_bone_age_months=None))
    notes = [
        finding.note,
        "this study holds another radiograph of a hand" if another_in_study else "",
        f"turned upright by {abs(outcome.turned_degrees):.0f} degrees" if outcome.turned else "",
        "inverted grey levels restored" if outcome.inverted else "",
    ]
    regional: dict[str, Any] = {}
    if outcome.regions:
        regional = {f"{age.region}_months": round(age.months, 2) for age in outcome.regions.ages}
    return replace(
        row,
        bone_age_months=round(outcome.bone_age_months, 2),
        lower_months=round(outcome.lower_months, 2),
        upper_months=round(outcome.upper_months, 2),
        z_score=finding.interpretation.z_score,
        assessment=finding.interpretation.assessment,
        note="; ".join(filter(None, notes)),
        **regional,
    )


def leading_finding(
    header: Header, prediction: Prediction, details: PatientDetails, reference: HeightReference = "who"
) -> Finding:
    """That of the reader's bone age, if `details` has one within the atlas, and else the model's."""
    months, interval = details.reader_bone_age_months, None
    if months is None or not 0 <= months <= OLDEST_BONE_AGE_MONTHS:
        months, interval = prediction.bone_age_months, (prediction.lower_months, prediction.upper_months)
    return make_finding(
        bone_age_months=months,
        interval_months=interval,
        sex=prediction.sex,
        age=header.age,
        height_cm=header.height_cm,
        weight_kg=header.weight_kg,
        mother_cm=details.mother_cm,
        father_cm=details.father_cm,
        height_reference=reference,
    )


def masked_cells(row: PredictionRow, own_id: str, header: Header) -> dict[MaskedColumn, str]:
    """The text behind each of the row's masked cells."""
    texts: dict[MaskedColumn, str]
    texts = {"id": own_id, "patient_id": header.patient_id, "accession_number": header.accession_number}
    return {column: text for column, text in texts.items() if text != getattr(row, column)}


def _uid(text: str, header: Header) -> str:
    """A true UID's digits may spell any date by chance. Other text may be a name."""
    return text if text.replace(".", "").isdigit() else unless_identifying(text, header)


class _TwoDecimals(float):
    """Still a number to the CSV writer, which guards text that starts with a minus sign."""

    def __repr__(self) -> str:
        return f"{self:z.2f}"


def cells(row: PredictionRow, columns: Sequence[str] = COLUMNS) -> list[object]:
    values = (getattr(row, column) for column in columns)
    return [_TwoDecimals(value) if isinstance(value, float) else value for value in values]
