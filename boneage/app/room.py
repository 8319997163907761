"""Everything that changes a case: adding, completing, reading blind, signing and deleting."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import filelock

from boneage.app.errors import NoSuchCaseError
from boneage.app.records.database import Database
from boneage.app.records.images import Images
from boneage.app.records.record import (
    Action,
    Answer,
    Entered,
    Event,
    Record,
    Refusal,
    RefusalKind,
    Signed,
    without_names,
)
from boneage.batch.patient_details import complete
from boneage.clinical.finding import OLDEST_BONE_AGE_MONTHS
from boneage.core.errors import BoneAgeError, UsageError
from boneage.core.files import check_writable, writing
from boneage.core.languages import Catalogue
from boneage.core.person import HeightReference
from boneage.imaging.limits import MAX_PIXELS
from boneage.imaging.masking import identifies
from boneage.imaging.radiograph import Header, ImageError, Radiograph, RefusedError, UnreadableError
from boneage.imaging.workers import Readers
from boneage.inference.predictor import Predictor
from boneage.tables.ids import IMAGE_SUFFIX
from boneage.tables.patient_details import PatientDetails

_ = Catalogue(__file__)


@contextmanager
def open_room(folder: Path, model: str | Path | None, height_reference: HeightReference) -> Iterator[Room]:
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    check_writable(folder)
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / ".room.lock", blocking=False))
        except filelock.Timeout:
            raise BoneAgeError(f"Another reading room is using {folder}. Use its link, or stop it.") from None
        database = stack.enter_context(closing(Database(folder / "records.sqlite")))
        # Two, so that a case opens while a folder is being added; and at full size, for the viewer.
        readers = stack.enter_context(Readers(2, MAX_PIXELS))
        yield Room(folder, database, readers, Predictor(model), height_reference)


class Room:
    """Each change names its author, and the revision of the case that they saw. Safe to share between threads."""

    def __init__(
        self,
        folder: Path,
        database: Database,
        readers: Readers,
        predictor: Predictor,
        height_reference: HeightReference = "who",
    ) -> None:
        self.database, self._predictor = database, predictor
        self.images = Images(folder, lambda sha256: bool(database.find(sha256=sha256)))
        # The last validation report, and a lock for whoever writes or removes it.
        self.report_folder, self.reporting = folder / "blind-validation", threading.Lock()
        self._readers, self._first_details = readers, Entered(height_reference=height_reference)
        self._read = lru_cache(4)(lambda sha256: readers.read(self.images.path(sha256)))

    @property
    def blind(self) -> bool:
        """Whether the cases that are added now are sealed until they are read."""
        return bool(self.database.setting("blind"))

    def radiograph(self, record: Record) -> Radiograph:
        """At full size, with the details that were entered."""
        if not record.has_image:
            raise NoSuchCaseError(_("This file has no image to show."))
        return _completed(self._read(record.sha256), record.entered)

    def add(self, source: IO[bytes], file_name: str, name: str, *, from_node: bool = False) -> tuple[Record, bool]:
        """The file's case, and whether it is new."""
        with self.images.staged(source) as staged:
            known = self.database.find(sha256=staged.name)
            record = known[0] if known else self._examine(staged, file_name).changed(from_node=from_node)
            with self.database.transaction():
                known = self.database.find(sha256=staged.name)  # another upload may have been quicker
                if not known:
                    # One's answer gives away the others'.
                    twins = self.database.with_same_pixels(record)
                    sealed = all(twin.sealed for twin in twins) if twins else self.blind
                    record = self.database.add(record.changed(sealed=sealed), _event("added", name))
            self.images.keep(staged)
        return known[0] if known else record, not known

    def enter_details(self, number: int, revision: int, name: str, entered: Entered) -> None:
        """A signature covers the details, so it is withdrawn. A reading holds only for the sex that it was made for."""
        record = self.database.get(number, revision)
        if entered.patient_id and record.file_header.person_key:
            raise UsageError(_("This file says whose it is, so its patient ID cannot be changed."))
        if entered.age == record.file_header.age:
            entered = entered.model_copy(update={"age": None})
        if not (changes := {key: value for key, value in entered if value != getattr(record.entered, key)}):
            return
        radiograph = self.radiograph(record.changed(entered=entered))
        update: dict[str, Any] = {"header": without_names(radiograph.header)}
        if radiograph.header.sex != record.header.sex:
            update |= self._predict(radiograph) | {"reading_months": None, "blind_months": None}
        events = [_event("details", name, changes=Entered(**changes))]
        if record.signed:
            events.append(_event("withdrawn", name))
        self._change(number, revision, *events, entered=entered, signed=None, unsent=False, **update)

    def read_blind(self, number: int, revision: int, name: str, months: int) -> None:
        """Keep the reader's bone age for good, and unseal the model's."""
        record = self.database.get(number, revision)
        if record.state != "blind":
            raise UsageError(_("This case is not waiting for a blind reading."))
        _check_bone_age(months)
        # It is not blind if the model's answer for the same image, or the child's other hand, has been shown.
        study = self.database.in_same_study(record) if record.header.person_key else []
        unseen = all(each.sealed for each in (*self.database.with_same_pixels(record), *study))
        event = _event("blind reading", name, bone_age_months=months)
        self._change(
            number, revision, event, sealed=False, reading_months=months, blind_months=months if unseen else None
        )

    def sign(self, number: int, revision: int, name: str, months: int) -> None:
        record = self.database.get(number, revision)
        if record.state == "blind" or not record.readable:
            raise UsageError(_("This case cannot be signed yet."))
        _check_bone_age(months)
        event = _event("signed", name, bone_age_months=months)
        signed, unsent = Signed(name=name, at=event.at), record.from_node and record.prediction is not None
        self._change(number, revision, event, reading_months=months, signed=signed, unsent=unsent)

    def mark_sent(self, sent: Record) -> None:
        """No new revision: a reader who has the case open is not overtaken by this."""
        with self.database.transaction():
            if self.database.find(number=sent.number) == [sent]:
                self.database.save(sent.changed(unsent=False), _event("sent", ""))

    def delete(self, number: int, revision: int, name: str) -> None:
        with self.reporting, self.database.transaction():
            record = self.database.get(number, revision)
            self.database.delete(number, _event("deleted", name))
            # Before the commit: a kill then leaves a case to delete again, and never an image that no list shows.
            self.images.remove(record.sha256)
            shutil.rmtree(self.report_folder, ignore_errors=True)
        self._read.cache_clear()

    def _change(self, number: int, revision: int, *events: Event, **changes: object) -> None:
        with self.database.transaction():
            record = self.database.get(number, revision)
            self.database.save(record.changed(revision=revision + 1, **changes), *events)

    def _examine(self, path: Path, file_name: str) -> Record:
        try:
            radiograph = self._readers.read(path)
            header, outcome, has_image = radiograph.header, self._predict(radiograph), True
        except ImageError as error:
            # A decoder that crashed sends no header.
            header = self._readers.header(path) if error.header == Header() else error.header
            outcome = self._refused("rejected" if isinstance(error, RefusedError) else "error", str(error))
            has_image = False
        if not file_name or identifies(file_name, header.identifying_words):
            file_name = f"image-{path.name[:8]}"
        return Record(
            id=IMAGE_SUFFIX.sub("", file_name) or file_name,
            file_name=file_name,
            sha256=path.name,
            added_at=_now(),
            has_image=has_image,
            file_header=without_names(header),
            header=without_names(header),
            entered=self._first_details,
            **outcome,
        )

    def _predict(self, radiograph: Radiograph) -> dict[str, Any]:
        try:
            return {"answer": Answer.of(self._predictor.predict(radiograph, regions=True)), "refusal": None}
        except RefusedError as error:
            return self._refused("rejected", str(error))
        except UnreadableError:  # all that a radiograph can still lack once it is read
            return self._refused("sex", "sex unknown")

    def _refused(self, kind: RefusalKind, reason: str) -> dict[str, Any]:
        return {"answer": None, "refusal": Refusal(kind=kind, reason=reason, model=self._predictor.identity)}


def _completed(radiograph: Radiograph, entered: Entered) -> Radiograph:
    """A typed height or weight replaces the file's, which may be stale. Sex and age must agree with the file's."""
    try:
        header = complete(radiograph.header, PatientDetails(sex=entered.sex, age=entered.age), None)
    except ImageError:
        raise UsageError(_("This sex or age contradicts the file's.")) from None
    typed = entered.model_dump(include={"patient_id", "height_cm", "weight_kg"}, exclude_none=True)
    return replace(radiograph, header=replace(header, **typed))


def _check_bone_age(months: int) -> None:
    if not 0 <= months <= OLDEST_BONE_AGE_MONTHS:
        raise UsageError(_("The atlas ends at {years} years.", years=OLDEST_BONE_AGE_MONTHS // 12))


def _event(action: Action, name: str, **content: Any) -> Event:
    return Event(action=action, name=name, at=_now(), **content)


def _now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)
