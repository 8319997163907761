"""Which image a result is of. Paths repeat from one export to the next, so each page and object carries this."""

import os
from dataclasses import dataclass
from typing import Self

from boneage.batch.examining import Examination
from boneage.batch.journal import digest
from boneage.imaging.masking import unless_identifying


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Digests only. Any that covers a name is salted with the pixels, so that a list of names cannot undo it."""

    # Empty for a file that could not be decoded.
    pixels: str = ""
    # Of the SOP Instance UID.
    instance: str = ""
    # Of the instance with what its row shows of the study and the patient.
    filing: str = ""
    # One for each of its identifiers, and for its path. A correction leaves at least one of them as it was.
    marks: tuple[str, ...] = ()
    details: str = ""

    @classmethod
    def of(cls, examination: Examination) -> Self:
        header, file, salt = examination.header, examination.planned.file, examination.header.pixel_digest
        uid, words = header.sop_instance_uid, sorted(header.identifying_words)
        # A picture has no identifiers, and so the same pixels are the same picture anywhere.
        marks = (uid or "picture", header.study_instance_uid, header.patient_id, os.path.realpath(file.path))
        return cls(
            pixels=salt and digest(salt),
            instance=uid and digest(uid),
            filing=uid and digest(uid, header.study_instance_uid, unless_identifying(header.patient_id, header)),
            marks=tuple(digest(salt, mark)[:16] for mark in marks if mark),
            details=digest(salt, header, words, examination.planned.details),
        )

    def is_same_image(self, other: Provenance) -> bool:
        """Neither UIDs nor pixels decide alone: anonymisers repeat UIDs, and one image may be filed twice."""
        if self.pixels and other.pixels:
            return self.pixels == other.pixels and not set(self.marks).isdisjoint(other.marks)
        if self.filing and other.filing:
            return self.filing == other.filing
        return self.instance == other.instance != ""
