"""A radiograph as the rest of the package sees it, whatever file it came from."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from boneage.core.errors import BoneAgeError
from boneage.core.person import Age, Sex

# In the Manufacturer's Model Name of every DICOM object that we write, so that none is taken as input.
OWN_MODEL_NAME = "boneage"


@dataclass(frozen=True, kw_only=True)
class Header:
    """What a file says besides its pixels. It holds no birth date."""

    sex: Sex | None = None
    age: Age | None = None
    height_cm: float | None = None
    weight_kg: float | None = None
    study_date: date | None = None
    patient_id: str = ""
    accession_number: str = ""
    study_instance_uid: str = ""
    sop_instance_uid: str = ""
    manufacturer: str = ""
    # The manufacturer, the model and the station.
    scanner: str = ""
    # A digest that one child's examinations share. Empty where the header could as well be another child's.
    person_key: str = field(default="", repr=False)
    # Of the stored pixels, so a corrected header leaves it as it is. Only a reader sets it. Where JPEG 2000 is decoded
    # at a lower resolution, it is of the compressed stream.
    pixel_digest: str = field(default="", repr=False)
    # Kept only to mask paths that repeat the patient's name or birth date.
    identifying_words: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def study_month(self) -> str:
        """YYYY-MM. The day, with the age, would give the birth date."""
        return f"{self.study_date:%Y-%m}" if self.study_date else ""

    @property
    def study_key(self) -> Hashable:
        """What one study's images share, or None. With the patient, since some anonymisers give all one UID."""
        return (self.study_instance_uid, self.patient_id, self.identifying_words) if self.study_instance_uid else None


@dataclass(frozen=True)
class Radiograph:
    """`pixels` are grey levels as a viewer shows them, (rows, columns). A reader gives them in 8 bits, stretched."""

    pixels: NDArray[np.uint8]
    header: Header = Header()


class ImageError(BoneAgeError):
    """Why one image gets no bone age, with as much of its header as could be read."""

    def __init__(self, reason: str, header: Header = Header()) -> None:
        super().__init__(reason)
        self.header = header


class UnreadableError(ImageError):
    """A damaged file, or facts that are missing or contradict each other: an `error` row."""


class UnknownSexError(UnreadableError):
    """A hand that would be answered if its sex were given."""

    def __init__(self, reason: str = "sex unknown: give it in the header, with --table or with --sex") -> None:
        super().__init__(reason)


class RefusedError(ImageError):
    """A sound file that is not a radiograph of one whole hand: a `rejected` row."""


class ReaderStartError(BoneAgeError):
    """A reader or a decoder that cannot be loaded: the fault of the installation, and of no image."""


def agreed_sex(known: Sex | None, given: Sex | None, source: str) -> Sex | None:
    if known and given and known != given:
        raise UnreadableError(f"{source} says {given}, which contradicts the recorded sex ({known})")
    return known or given
