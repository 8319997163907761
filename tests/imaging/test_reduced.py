"""JPEG 2000 at a lower resolution, against the uncompressed image halved."""

import io

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame

from boneage.demo.phantoms import draw_phantom
from boneage.imaging.frame import halve
from boneage.imaging.radiograph import ImageError, UnreadableError
from boneage.imaging.reading import as_radiograph, read_radiograph
from boneage.imaging.workers import Readers
from tests.exports import EXPORTS, convert, dicom, eight_bits

PIXELS = draw_phantom(120, "male", rows=643)
SIDE = 400
REDUCED = [
    *("plain", "8-bits", "10-bits", "16-bits", "signed", "monochrome1", "monochrome1-window", "rescale"),
    *("modality-lut", "window", "windows-first-hides", "voi-lut-bytes"),
]


def compressed(source, stream=None):
    """A JPEG 2000 copy by GDCM, or one that holds this stream."""
    path = source.with_name("compressed.dcm")
    if stream is None:
        return convert(source, path, "gdcmconv --j2k")
    dataset = pydicom.dcmread(source)
    dataset.PixelData = encapsulate([bytes(stream)])
    dataset["PixelData"].VR, dataset.file_meta.TransferSyntaxUID = "OB", uid.JPEG2000
    dataset.save_as(path)
    return path


def encoded(pixels, **options):
    return imagecodecs.jpeg2k_encode(pixels, **{"codecformat": "j2k", "bitspersample": 12} | options)


def by_pillow(pixels, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG2000", no_jp2=True, **options)
    return stream.getvalue()


def assert_is_nearly_halved(path, source, part=np.s_[:]):
    greys, expected = as_radiograph(path, SIDE).pixels, halve(read_radiograph(source).pixels, SIDE)
    assert greys.shape == expected.shape
    greys, expected = greys[part], expected[part]
    # The networks' input is standardised, so the scale of the greys may differ.
    slope, intercept = np.polyfit(expected.ravel(), greys.ravel(), 1)
    assert 0.85 < slope < 1.15
    assert np.std(greys - (slope * expected + intercept)) < 1.6


def assert_is_read_whole(path):
    found, expected = as_radiograph(path, SIDE), read_radiograph(path)
    assert np.array_equal(found.pixels, expected.pixels) and found.header == expected.header


@pytest.mark.parametrize("name", REDUCED)
def test_an_export_comes_as_its_uncompressed_copy_halved(name, tmp_path):
    source = EXPORTS[name](tmp_path / "a.dcm", PIXELS)
    assert_is_nearly_halved(compressed(source), source)


def test_a_marker_far_brighter_than_the_hand_does_not_set_the_scale(tmp_path):
    source = EXPORTS["marker"](tmp_path / "a.dcm", PIXELS)
    assert_is_nearly_halved(compressed(source), source, np.s_[50:])


@pytest.mark.parametrize(
    ("pixels", "encode"),
    [
        (PIXELS, lambda pixels: encoded(pixels, reversible=False, level=70)),
        (eight_bits(PIXELS), lambda pixels: by_pillow(pixels, tile_size=(101, 128), progression="RPCL")),
    ],
    ids=["lossy", "tiled"],
)
def test_other_kinds_of_stream(pixels, encode, tmp_path):
    source = dicom(tmp_path / "a.dcm", pixels)
    assert_is_nearly_halved(compressed(source, encode(pixels)), source)


def test_a_high_throughput_stream(tmp_path):
    path = EXPORTS["jpeg-2000-high-throughput"](tmp_path / "a.dcm", PIXELS)
    assert_is_nearly_halved(path, path)


@pytest.mark.parametrize(("side", "block"), [(400, 2), (200, 4)])
def test_each_pixel_lies_where_the_mean_of_its_block_does(side, block, tmp_path):
    down, across = np.ogrid[:640, :640]
    waves = np.rint(2000 + 900 * np.sin(down / block / 9) + 900 * np.sin(across / block / 7)).astype(np.uint16)
    greys = as_radiograph(compressed(dicom(tmp_path / "a.dcm", waves), encoded(waves)), side).pixels
    means = waves.reshape(640 // block, block, -1, block).mean(axis=(1, 3))
    assert np.corrcoef(greys[2:-2, 2:-2].ravel(), means[2:-2, 2:-2].ravel())[0, 1] > 0.9999


@pytest.mark.parametrize("rows", [640, 641, 642, 643])
@pytest.mark.parametrize(("side", "least_halvings"), [(643, 0), (639, 1), (321, 1), (319, 1), (161, 1)])
def test_any_size_keeps_the_resolution_that_the_model_asks_for(rows, side, least_halvings, tmp_path):
    pixels = PIXELS[:rows, :512].copy()
    greys = as_radiograph(compressed(dicom(tmp_path / "a.dcm", pixels), encoded(pixels)), side).pixels
    assert len(greys) <= rows >> least_halvings
    assert halve(greys, side).shape == halve(pixels, side).shape


@pytest.mark.parametrize(("levels", "rows"), [(0, 640), (1, 320), (2, 160)])
def test_a_stream_with_few_levels_gives_those_that_it_has(levels, rows, tmp_path):
    pixels = PIXELS[:640, :512].copy()
    path = compressed(dicom(tmp_path / "a.dcm", pixels), by_pillow(pixels, num_resolutions=levels + 1))
    assert len(as_radiograph(path, 200).pixels) == rows


@pytest.mark.parametrize("name", ["padding", "collimation", "palette", "rgb"])
def test_values_that_are_more_than_a_brightness_are_not_mixed(name, tmp_path):
    assert_is_read_whole(compressed(EXPORTS[name](tmp_path / "a.dcm", PIXELS)))


@pytest.mark.parametrize("negative", [False, True])
def test_a_black_surround_is_no_obstacle_but_a_white_one_is(negative, tmp_path):
    def write(surround):
        pixels = np.pad(PIXELS, 20, constant_values=surround)
        attributes = {"PhotometricInterpretation": "MONOCHROME1"} if negative else {}
        pixels, surround = (4095 - pixels, 4095 - surround) if negative else (pixels, surround)
        return dicom(tmp_path / "a.dcm", pixels, PixelPaddingValue=surround, **attributes)

    assert_is_nearly_halved(compressed(source := write(0)), source)
    assert_is_read_whole(compressed(write(4095)))


@pytest.mark.parametrize(
    ("attributes", "stream"),
    [
        ({"PixelAspectRatio": [2, 1]}, encoded(PIXELS)),
        (
            {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [320, 250], "RadiusOfCircularShutter": 190},
            encoded(PIXELS),
        ),
        ({}, encoded(PIXELS | (np.arange(PIXELS.shape[1]) % 50 == 1).astype("u2") << 15, bitspersample=16)),
        ({}, encoded(PIXELS + 2000, bitspersample=16)),
        ({"PixelRepresentation": 1}, encoded((PIXELS - 2048) % 4096)),
        ({}, encoded(PIXELS, codecformat="jp2")),
        ({}, by_pillow(PIXELS, offset=(3, 5), tile_size=(1024, 1024))),
    ],
    ids=["oblong pixels", "shutter", "overlay", "too few bits stored", "sign only in the header", "boxed", "offset"],
)
def test_what_else_is_read_whole(attributes, stream, tmp_path):
    assert_is_read_whole(compressed(dicom(tmp_path / "a.dcm", PIXELS, **attributes), stream))


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.99])
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_a_cut_stream_is_an_error_although_the_coarse_bands_are_there(kept, ending, tmp_path):
    source = dicom(tmp_path / "a.dcm", PIXELS)
    stream = get_frame(pydicom.dcmread(compressed(source)).PixelData, 0)
    with pytest.raises(UnreadableError):
        as_radiograph(compressed(source, stream[: int(kept * len(stream))] + ending), SIDE)


def test_mutated_streams_give_an_image_or_a_reason(tmp_path):
    source, sound = dicom(tmp_path / "a.dcm", PIXELS), np.frombuffer(encoded(PIXELS), np.uint8)
    rng = np.random.default_rng(0)
    with Readers(1, SIDE) as readers:
        for _ in range(40):
            stream = sound.copy()
            stream[rng.integers(0, 150, 2)] = rng.integers(0, 256, 2)
            try:
                assert readers.read(compressed(source, stream)).pixels.shape == (321, 257)
            except ImageError as error:
                assert str(error) and "crashed" not in str(error)


def test_a_stream_of_another_size_than_the_header_is_an_error(tmp_path):
    with pytest.raises(UnreadableError, match="the header says"):
        as_radiograph(compressed(dicom(tmp_path / "a.dcm", PIXELS), encoded(PIXELS[:-2])), SIDE)


def test_readers_take_the_short_cut_and_read_radiograph_does_not(tmp_path):
    path = compressed(dicom(tmp_path / "a.dcm", PIXELS), encoded(PIXELS))
    with Readers(1, SIDE) as readers:
        assert np.array_equal(readers.read(path).pixels, as_radiograph(path, SIDE).pixels)
    assert read_radiograph(path).pixels.shape == PIXELS.shape


def test_the_digest_follows_the_image_and_not_the_size_or_the_header(tmp_path):
    def digest(pixels, side, **attributes):
        path = compressed(dicom(tmp_path / "a.dcm", pixels, **attributes), encoded(pixels))
        return as_radiograph(path, side).header.pixel_digest

    assert digest(PIXELS, 400) == digest(PIXELS, 200, sex="female") != digest(PIXELS[::-1].copy(), 400)
