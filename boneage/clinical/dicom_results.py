"""A result as DICOM objects in its source's study: a Structured Report and a Secondary Capture picture."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ComprehensiveSRStorage, ExplicitVRLittleEndian, SecondaryCaptureImageStorage

from boneage.clinical.case import Case
from boneage.clinical.content_items import make_dataset
from boneage.clinical.dicom_source import DicomSource, derive_uid, read_source
from boneage.clinical.picture import draw_refusal, draw_result
from boneage.clinical.signature import Signature
from boneage.clinical.structured_report import PRIVATE_SCHEME, measurement_report
from boneage.clinical.summary import Summary, summarise
from boneage.clinical.wording.labels import refusal_title, title
from boneage.core.errors import BoneAgeError
from boneage.core.files import atomic_path
from boneage.core.languages import Language, in_language
from boneage.core.version import __version__
from boneage.imaging.dicom.files import open_dicom
from boneage.imaging.radiograph import OWN_MODEL_NAME

# High, so that viewers list the results after the images.
_PICTURE_SERIES, _REPORT_SERIES = 9001, 9002
# A series of these has up to hundreds of images, and gets one refusal for all of them.
_STACKED_MODALITIES = {"CT", "MR", "NM", "PT", "US"}


def write_dicom_results(case: Case, folder: Path, *, language: Language = "en") -> list[Path]:
    """Write `folder`/<id>.sr.dcm and <id>.sc.dcm.

    Raises BoneAgeError where the source lacks the UIDs needed, or one of these files is no result of the same image.
    """
    paths, source = [folder / f"{case.id}.{kind}.dcm" for kind in ("sr", "sc")], read_source(case.path)
    for path in paths:
        if path.exists() and image_of_result(path) != source.sop_instance_uid:
            raise BoneAgeError(f"{path} is no result of this image, and would be overwritten. Choose another id.")
    for path, result in zip(paths, build_results(case, source, language), strict=True):
        save_object(result, path)
    return paths


def image_of_result(path: Path) -> str | None:
    """The SOP Instance UID of the image that one of our objects is about. None for any other file."""
    with suppress(Exception):  # pydicom raises many kinds on a file that is not ours
        result = open_dicom(path, pixels=False)
        if result.ManufacturerModelName == OWN_MODEL_NAME:
            return next(str(each.value) for each in result.iterall() if each.keyword == "ReferencedSOPInstanceUID")
    return None


def save_object(result: Dataset, path: Path) -> None:
    with atomic_path(path) as temporary:
        result.save_as(temporary, enforce_file_format=True)


def build_results(case: Case, source: DicomSource, language: Language = "en") -> list[Dataset]:
    """The Structured Report and the picture. With a signature the report is verified, and its result the reader's."""
    summary, seed = summarise(case, language), _seed(source, source.sop_instance_uid, language, *_inputs(case))
    with in_language(language):
        description = title()
    report = _report(source, summary, seed, description, case.signature if summary.reader else None)
    text = " ".join([*summary.text.splitlines(), *summary.remarks])
    picture = _picture(source, draw_result(case, summary), seed, description, text)
    picture.SourceImageSequence = [source.reference()]
    for element in source.lossy:
        picture.add(element)
    return [report, picture]


def build_refusal(source: DicomSource, reason: str, model: str, language: Language = "en") -> Dataset:
    """A picture that says why an image got no bone age."""
    stacked = source.modality in _STACKED_MODALITIES
    uid = source.series_uid if stacked else source.sop_instance_uid
    pixels = draw_refusal(reason, uid, language, series=stacked)
    with in_language(language):
        picture = _picture(source, pixels, _seed(source, uid, language, model, reason), refusal_title(), reason)
    if not stacked:
        picture.SourceImageSequence = [source.reference()]
    return picture


def _inputs(case: Case) -> list[object]:
    """All that a result follows from. Not the estimate, whose last digits differ between processors."""
    header, prediction, signature = case.radiograph.header, case.prediction, case.signature
    numbers = (header.height_cm, case.weight_kg, case.mother_cm, case.father_cm, case.reader_bone_age_months)
    return [
        hashlib.sha256(np.ascontiguousarray(case.radiograph.pixels).data).hexdigest(),
        (prediction.model, str(prediction.sex), case.height_reference, case.another_in_study),
        header.age and (float(header.age.months), bool(header.age.whole_years)),
        [None if number is None else float(number) for number in numbers],
        signature and (signature.name, signature.signed_at.timestamp()),
        *(["regions"] if prediction.regions else []),
    ]


def _short_text(text: str, source: DicomSource) -> str:
    """For a value of at most 64 characters, in which a backslash would start another."""
    return " ".join(re.sub(r"[\\\x00-\x1f]", " ", source.encodable(text)).split()).encode()[:63].decode(errors="ignore")


def _person_name(name: str, source: DicomSource) -> str:
    """A name as it was typed, in the first component. Without a caret it would have a retired form."""
    return _short_text(re.sub("[=^]", " ", source.encodable(name)), source) + "^"


def _seed(source: DicomSource, *inputs: object) -> str:
    return derive_uid(__version__, source.study_uid, source.fingerprint, *inputs)


def _new_object(source: DicomSource, kind: str, seed: str, series_number: int, description: str) -> Dataset:
    """The patient, study, series and equipment that both kinds have (PS3.3 A.8.1 and A.35.3)."""
    result = make_dataset(
        SOPClassUID=kind,
        SOPInstanceUID=derive_uid(seed, series_number, 1),
        InstanceNumber=1,
        SeriesInstanceUID=derive_uid(seed, series_number),
        SeriesNumber=series_number,
        SeriesDescription=source.encodable(f"{description} ({OWN_MODEL_NAME})"),
        Manufacturer=OWN_MODEL_NAME,
        ManufacturerModelName=OWN_MODEL_NAME,
        SoftwareVersions=__version__,
    )
    result.file_meta = FileMetaDataset(make_dataset(TransferSyntaxUID=ExplicitVRLittleEndian))
    source.copy_details_to(result)
    return result


def _report(source: DicomSource, summary: Summary, seed: str, description: str, signature: Signature | None) -> Dataset:
    signer = _person_name(signature.name, source) if signature else None
    series = make_dataset(SeriesInstanceUID=source.series_uid, ReferencedSOPSequence=[source.reference()])
    report = _new_object(source, ComprehensiveSRStorage, seed, _REPORT_SERIES, description)
    report.update(measurement_report(source, summary, derive_uid(seed, "tracking"), signer))
    report.update(
        make_dataset(
            Modality="SR",
            CompletionFlag="COMPLETE",
            PreliminaryFlag="FINAL" if signature else "PRELIMINARY",
            VerificationFlag="VERIFIED" if signature else "UNVERIFIED",
            CurrentRequestedProcedureEvidenceSequence=[
                make_dataset(StudyInstanceUID=source.study_uid, ReferencedSeriesSequence=[series])
            ],
            CodingSchemeIdentificationSequence=[
                make_dataset(CodingSchemeDesignator=PRIVATE_SCHEME, CodingSchemeName=OWN_MODEL_NAME)
            ],
            ReferencedPerformedProcedureStepSequence=[],
            PerformedProcedureCodeSequence=[],
        )
    )
    if signature:
        observer = make_dataset(
            VerifyingObserverName=signer,
            VerifyingObserverIdentificationCodeSequence=[],
            VerifyingOrganization=_short_text(source.institution, source) or "Not stated",
            VerificationDateTime=f"{signature.signed_at.astimezone(source.time_zone):%Y%m%d%H%M%S%z}",
        )
        report.VerifyingObserverSequence = [observer]
    return report


def _picture(source: DicomSource, pixels: NDArray[np.uint8], seed: str, description: str, comment: str) -> Dataset:
    picture = _new_object(source, SecondaryCaptureImageStorage, seed, _PICTURE_SERIES, description)
    picture.update(
        make_dataset(
            Modality="OT",
            ImageType=["DERIVED", "SECONDARY", "OTHER"],
            ConversionType="WSD",
            PatientOrientation=None,
            Laterality=source.laterality if source.laterality in ("L", "R") else None,
            # Whatever the source claims: the picture shows any label on the radiograph, and ages, UIDs or a signer.
            BurnedInAnnotation="YES",
            ImageComments=source.encodable(comment)[:10_000],
        )
    )
    picture.set_pixel_data(pixels, "RGB", 8, generate_instance_uid=False)
    return picture
