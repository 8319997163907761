"""The records' values as the templates show them. A table's texts go through `_` where they are used."""

import re
from datetime import date, datetime

from babel.dates import format_date

from boneage.app.records.record import Entered, Event, Record
from boneage.app.records.worklist import Filter
from boneage.clinical.wording.quantities import completed_months, short_duration
from boneage.core.languages import N_, Catalogue, current_language, number
from boneage.core.person import Age

_ = Catalogue(__file__)

STATES = {
    "unread": N_("Unread"),
    "blind": N_("Blind"),
    "signed": N_("Signed"),
    "incomplete": N_("Sex missing"),
    "refused": N_("Refused"),
}
ASSESSMENTS = {"delayed": N_("Delayed"), "normal": N_("Normal"), "advanced": N_("Advanced")}
SEXES = {"female": N_("Female"), "male": N_("Male")}
REFERENCES = {"who": N_("WHO"), "cdc": N_("CDC")}
MEASUREMENTS = {
    "height_cm": N_("Height (cm)"),
    "weight_kg": N_("Weight (kg)"),
    "mother_cm": N_("Mother's height (cm)"),
    "father_cm": N_("Father's height (cm)"),
}
_ACTIONS = {
    "added": N_("Added"),
    "details": N_("Details"),
    "blind reading": N_("Blind reading"),
    "signed": N_("Signed"),
    "withdrawn": N_("Signature withdrawn"),
    "sent": N_("Handed to the node"),
}


def filters() -> dict[Filter, str]:
    return {
        "all": _("All"),
        "unread": _("To read"),
        "signed": _.in_context("cases", "Signed"),
        "abnormal": _("Delayed or advanced"),
        "uncertain": _.in_context("cases", "Uncertain"),
        "incomplete": _("No sex or age"),
        "refused": _.in_context("cases", "Refused"),
    }


def reference(record: Record) -> str:
    """What tells a case from the others under its heading, which is the patient ID or else the file's name."""
    return record.header.accession_number or (record.id if record.patient_id else "")


def short_age(age: Age) -> str:
    return _("{years} y", years=int(age.months // 12)) if age.whole_years else short_duration(completed_months(age))


def unbroken(text: str) -> str:
    """No line ends between a number and its unit."""
    return re.sub(r"(?<=\d) (?=[a-z])", "\N{NO-BREAK SPACE}", text)


def day(value: date) -> str:
    """With the month's name, which no country reads the wrong way round."""
    return format_date(value, "d MMM y", locale=current_language().replace("-", "_")).replace(".", "")


def moment(value: datetime) -> str:
    return f"{day(value.date())}, {value:%H:%M}"


def happening(event: Event) -> str:
    if event.bone_age_months is not None:
        return f"{_(_ACTIONS[event.action])}: {short_duration(event.bone_age_months)}"
    return _(_ACTIONS[event.action]) + (f": {'; '.join(_changes(event.changes))}" if event.changes else "")


def _changes(entered: Entered) -> list[str]:
    shown = {
        "patient_id": (_("Patient ID"), entered.patient_id),
        "sex": (_("Sex"), entered.sex and _(SEXES[entered.sex])),
        "age": (_("Age"), entered.age and short_age(entered.age)),
        "height_reference": (_("Growth reference"), _(REFERENCES[entered.height_reference])),
    }
    for key, label in MEASUREMENTS.items():
        shown[key] = (_(label), (value := getattr(entered, key)) and number(value, "g"))
    return [f"{label} → {text or '–'}" for key, (label, text) in shown.items() if key in entered.model_fields_set]
