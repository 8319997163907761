"""What a table and the options add to a file's header."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from boneage.core.person import Sex
from boneage.imaging.radiograph import Header, UnreadableError, agreed_sex
from boneage.imaging.walking import ImageFile
from boneage.tables.patient_details import PatientDetails

if TYPE_CHECKING:
    from boneage.tables.account import Account
    from boneage.tables.details import DetailsTable

# Tables floor or round ages to the month.
_AGE_TOLERANCE_MONTHS = 1.5
_HEIGHT_TOLERANCE_CM = 2


@dataclass(frozen=True)
class TableMatch:
    """Each file's row of `--table`, if it has one."""

    details: Sequence[PatientDetails | None]
    lines_without_file: list[int] = field(default_factory=list)
    account: Account | None = None


def match_table(table: DetailsTable | None, files: Sequence[ImageFile], headers: Sequence[Header]) -> TableMatch:
    if table is None:
        return TableMatch([None] * len(files))
    keys = {
        "instance": [header.sop_instance_uid for header in headers],
        "study": [header.study_instance_uid for header in headers],
        "accession": [header.accession_number for header in headers],
        "patient": [header.patient_id for header in headers],
        "study_month": [header.study_month for header in headers],
    }
    match = table.match([file.bare_id for file in files], keys)
    return TableMatch(match.details, match.unmatched_lines, table.account)


def complete(header: Header, details: PatientDetails, sex: Sex | None = None, *, source: str = "the table") -> Header:
    """The header with its gaps filled. Raises UnreadableError where two sources disagree.

    A weight replaces the header's, which is often that of an earlier visit.
    """
    if details.error:
        raise UnreadableError(details.error)
    sex = agreed_sex(agreed_sex(header.sex, details.sex, source), sex, "--sex")
    ages = [age for age in (header.age, details.age) if age is not None]
    if ages and max(a.months for a in ages) > min(a.months + 12 * a.whole_years for a in ages) + _AGE_TOLERANCE_MONTHS:
        raise UnreadableError(
            f"{source} gives an age of {ages[1].months:.0f} months, which contradicts the recorded {ages[0].months:.0f}"
        )
    height_cm, recorded_cm = details.height_cm or header.height_cm, header.height_cm or 0
    # A header's height that no child has is in the wrong unit, and gives way.
    if height_cm and 30 < recorded_cm < 250 and abs(recorded_cm - height_cm) > _HEIGHT_TOLERANCE_CM:
        raise UnreadableError(
            f"{source} gives a height of {height_cm:g} cm, which contradicts the recorded {recorded_cm:.0f}"
        )
    age = min(ages, key=lambda age: age.whole_years, default=None)
    return replace(header, sex=sex, age=age, height_cm=height_cm, weight_kg=details.weight_kg or header.weight_kg)
