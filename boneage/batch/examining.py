"""One file of a batch -> a bone age, or the reason for none."""

from contextlib import suppress
from dataclasses import dataclass, replace

from boneage.batch.journal import Journal, JournalEntry, digest
from boneage.batch.patient_details import complete
from boneage.batch.planning import PlannedFile
from boneage.core.version import __version__
from boneage.imaging.archives import on_disk
from boneage.imaging.radiograph import Header, ImageError, Radiograph, ReaderStartError, UnreadableError
from boneage.imaging.workers import Readers
from boneage.inference.prediction import Prediction
from boneage.inference.predictor import Predictor
from boneage.tables.patient_details import PatientDetails


@dataclass(frozen=True)
class Examination:
    """`header` has the gaps filled. The radiograph is there only where results are to be written from it."""

    planned: PlannedFile
    header: Header
    outcome: Prediction | ImageError
    radiograph: Radiograph | None = None
    from_journal: bool = False


@dataclass(frozen=True, kw_only=True)
class Examiner:
    predictor: Predictor
    readers: Readers
    journal: Journal
    # What --sex, --age and --height-cm give.
    given: PatientDetails
    keeps_pixels: bool
    # Whether each prediction must have regional ages. True only for a model that gives them.
    regions: bool

    def examine(self, planned: PlannedFile) -> Examination:
        file, inputs = planned.file, self._inputs(planned)
        entry, pixels = self.journal.get(file.name, inputs), None
        if self.regions and entry and entry.prediction and not entry.prediction.regions:
            entry = None
        header = replace(planned.header, pixel_digest=entry.pixel_digest if entry else "")
        outcome: Prediction | ImageError
        try:
            if entry is None or (self.keeps_pixels and entry.prediction):
                radiograph = self.readers.read(file.path)
                pixels, header = radiograph.pixels, radiograph.header
            if header.pixel_digest:
                header = complete(complete(header, planned.details, self.given.sex), self.given, source="the command")
            if entry:
                outcome = entry.outcome
            else:
                outcome = self.predictor.predict(replace(radiograph, header=header), regions=self.regions)
        except ImageError as error:
            outcome = error.with_traceback(None)
        except ReaderStartError:
            raise
        except Exception as error:  # whatever one image does to a library, the others still get their rows
            outcome = UnreadableError(f"the image could not be processed ({type(error).__name__})")
        # An error is not kept, and so is tried again: a permission may have been given.
        if entry is None and not isinstance(outcome, UnreadableError):
            self.journal.put(file.name, inputs, JournalEntry.of(outcome, header.pixel_digest))
        kept = Radiograph(pixels, header) if pixels is not None and self.keeps_pixels else None
        return Examination(planned, header, outcome, kept, from_journal=entry is not None)

    def _inputs(self, planned: PlannedFile) -> str:
        stamp = None
        with suppress(OSError):
            status = on_disk(planned.file.path).stat()
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return digest(stamp, planned.details, self.given, self.predictor.identity, __version__)
