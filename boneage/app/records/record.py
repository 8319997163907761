"""One case as it is stored.

These classes are the records' format: any change but a new field with a default needs a migration.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict

from boneage.core.person import Age, HeightReference, Sex
from boneage.imaging.frame import Frame
from boneage.imaging.masking import unless_identifying
from boneage.imaging.radiograph import Header
from boneage.inference.prediction import HeatMap, Prediction, RegionalAges

State = Literal["incomplete", "refused", "blind", "unread", "signed"]
RefusalKind = Literal["sex", "rejected", "error"]
Action = Literal["added", "details", "blind reading", "signed", "withdrawn", "sent", "deleted"]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entered(_Stored):
    """What a reader typed to complete the file's header."""

    # Only for a file whose header does not say whose it is. It joins the case to the child's others.
    patient_id: str | None = None
    sex: Sex | None = None
    age: Age | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    mother_cm: float | None = None
    father_cm: float | None = None
    height_reference: HeightReference = "who"


class Answer(_Stored):
    """A Prediction in plain numbers."""

    bone_age_months: float
    lower_months: float
    upper_months: float
    sex: Sex
    model: str
    turned_degrees: float
    inverted: bool
    heat_map: tuple[list[list[float]], Frame, tuple[int, ...]] | None
    # Absent from the answers of a model without regions, and of earlier releases.
    regions: RegionalAges | None = None

    @classmethod
    def of(cls, prediction: Prediction) -> Answer:
        heat = prediction.heat_map
        plain = heat and (heat.cells.tolist(), heat.frame, heat.image_shape)
        return cls.model_validate(vars(prediction) | {"heat_map": plain})

    def as_prediction(self) -> Prediction:
        heat = self.heat_map and HeatMap(np.array(self.heat_map[0], np.float32), *self.heat_map[1:])
        return Prediction(**self.model_dump(exclude={"heat_map", "regions"}), heat_map=heat, regions=self.regions)


class Refusal(_Stored):
    """Why there is no answer. Only a `sex` can be supplied; the others are the statuses of predictions.csv."""

    kind: RefusalKind
    reason: str
    model: str


class Signed(_Stored):
    name: str
    at: AwareDatetime


class Event(_Stored):
    """One line of a case's history. `name` is empty for what the room did by itself."""

    action: Action
    name: str
    at: AwareDatetime
    bone_age_months: int | None = None
    # For "details": each one that changed, as it is from now on.
    changes: Entered | None = None


class Record(_Stored):
    # Running numbers: the case's in the room, and that of its changes.
    number: int = 0
    revision: int = 0
    id: str
    file_name: str
    sha256: str
    added_at: AwareDatetime
    from_node: bool = False
    has_image: bool
    # Both without the patient's name and birth date. `header` is `file_header` completed by `entered`.
    file_header: Header
    header: Header
    entered: Entered = Entered()
    # Read `prediction` instead, which withholds the answer while the case is `sealed` for blind reading.
    answer: Answer | None = None
    sealed: bool = False
    refusal: Refusal | None = None
    # The reader's latest bone age, which counts once it is signed, and the one given before the model's was shown.
    reading_months: int | None = None
    blind_months: int | None = None
    signed: Signed | None = None
    # Signed, and not yet handed to the node that the image came from.
    unsent: bool = False

    @property
    def prediction(self) -> Prediction | None:
        """The only way to the model's answer, so that no page, list or export can show a sealed one."""
        return None if self.sealed or self.answer is None else self.answer.as_prediction()

    @property
    def signed_months(self) -> int | None:
        return self.reading_months if self.signed else None

    @property
    def readable(self) -> bool:
        """A reader may sign a hand that the model refused, too."""
        return self.has_image and self.header.sex is not None

    @property
    def patient_id(self) -> str:
        """Empty where it is masked, and so tells no two children apart."""
        return "" if self.header.patient_id == "masked" else self.header.patient_id

    @property
    def state(self) -> State:
        if self.signed:
            return "signed"
        if self.refusal:
            return "incomplete" if self.refusal.kind == "sex" else "refused"
        return "blind" if self.sealed else "unread"

    def changed(self, **changes: object) -> Record:
        return self.model_copy(update=changes)


def without_names(header: Header) -> Header:
    return replace(
        header,
        patient_id=unless_identifying(header.patient_id, header),
        accession_number=unless_identifying(header.accession_number, header),
        identifying_words=frozenset(),
    )
