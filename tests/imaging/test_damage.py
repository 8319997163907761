import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame

from boneage.demo.phantoms import draw_phantom
from boneage.imaging import workers
from boneage.imaging.radiograph import ImageError, RefusedError, UnreadableError
from boneage.imaging.reading import read_radiograph
from boneage.imaging.workers import Readers
from tests.exports import COMPRESSED, EXPORTS, convert, dicom

PIXELS = draw_phantom(120, "male", rows=200)


@pytest.fixture(scope="module")
def readers():
    with Readers(1, 1024) as readers:
        yield readers


@pytest.mark.parametrize("name", [*COMPRESSED, "plain", "png-8", "png-16", "tiff-16", "jpeg-exif"])
@pytest.mark.parametrize("kept", [0.5, 0.97])
def test_a_cut_file_is_an_error(name, kept, readers, tmp_path):
    path = EXPORTS[name](tmp_path / "image.dcm", PIXELS)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UnreadableError):
        readers.read(path)


@pytest.mark.parametrize("name", [name for name in COMPRESSED if name != "deflated"])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_a_cut_stream_in_a_sound_file_is_an_error(name, ending, readers, tmp_path):
    path = EXPORTS[name](tmp_path / "image.dcm", PIXELS)
    dataset = pydicom.dcmread(path)
    stream = get_frame(dataset.PixelData, 0, number_of_frames=1)
    dataset.PixelData = encapsulate([stream[: len(stream) * 4 // 5] + ending])
    dataset.save_as(path)
    for read in (readers.read, read_radiograph):
        with pytest.raises(UnreadableError):
            read(path)


@pytest.mark.parametrize("name", ["plain", "voi-lut-bytes", "palette", "no-meta-implicit", "png-8", *COMPRESSED])
def test_mutated_files_give_an_image_or_a_reason(name, readers, tmp_path):
    path = EXPORTS[name](tmp_path / "image.dcm", PIXELS)
    sound, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(25):
        content = sound.copy()
        places = rng.integers(0, rng.choice([1400, len(sound)]), rng.integers(1, 6))
        content[places] = rng.choice([0, 255, *rng.integers(0, 256, 2)], len(places))
        path.write_bytes(content[: rng.choice([len(sound), rng.integers(len(sound))], p=[0.8, 0.2])].tobytes())
        try:
            pixels = readers.read(path).pixels
        except ImageError as error:
            assert str(error) and "took more than" not in str(error)
        else:
            assert pixels.dtype == np.uint8 and pixels.ndim == 2


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"Modality": "CT"}, "modality CT"),
        ({"NumberOfFrames": 3}, "multi-frame"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "for processing"),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}, "for processing"),
        ({"SOPClassUID": uid.ComprehensiveSRStorage}, "structured report"),
        ({"SOPClassUID": uid.EncapsulatedPDFStorage, "Rows": None}, "Encapsulated PDF"),
        ({"ManufacturerModelName": "boneage"}, "boneage wrote"),
    ],
)
def test_what_is_no_radiograph_says_so_and_keeps_its_header(attributes, reason, readers, tmp_path):
    with pytest.raises(RefusedError, match=reason) as refused:
        readers.read(dicom(tmp_path / "case.dcm", PIXELS, **attributes))
    assert refused.value.header.patient_id == "case"


def test_a_photograph_is_refused(readers, tmp_path):
    Image.new("RGB", (200, 200), "tomato").save(tmp_path / "photo.png")
    with pytest.raises(RefusedError, match="colour"):
        readers.read(tmp_path / "photo.png")


def test_a_missing_decoder_is_named(readers, tmp_path):
    with suppress(ImportError):
        import libjpeg  # noqa: F401

        pytest.skip("the decoder is installed")
    with pytest.raises(UnreadableError, match="install pylibjpeg-libjpeg"):
        readers.read(convert(dicom(tmp_path / "a.dcm", PIXELS), tmp_path / "b.dcm", "dcmcjpeg +ee"))


def test_an_enormous_header_is_refused_under_a_memory_cap(tmp_path):
    path = dicom(tmp_path / "huge.dcm", PIXELS, Rows=60000, Columns=60000)
    done = subprocess.run(
        [sys.executable, "-c", f"from boneage.imaging.reading import *; read_radiograph({str(path)!r})"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert "over the limit of 100 megapixels" in done.stderr


@pytest.mark.parametrize("fault", [signal.SIGSEGV, signal.SIGSTOP])
def test_a_worker_that_crashes_or_hangs_costs_one_image(fault, readers, tmp_path, monkeypatch):
    path = dicom(tmp_path / "a.dcm", PIXELS)
    readers.read(path)
    process = readers._workers[0].process
    process.send_signal(signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(workers, "DECODE_SECONDS", 0.5)
        if fault == signal.SIGSEGV:
            threading.Timer(0.05, lambda: [process.send_signal(each) for each in (fault, signal.SIGCONT)]).start()
        with pytest.raises(UnreadableError, match=r"crashed|took more than"):
            readers.read(path)
    assert readers.read(path).pixels.shape == PIXELS.shape
