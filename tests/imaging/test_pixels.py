import numpy as np
import pytest
from PIL import Image

from boneage.demo.phantoms import draw_phantom
from boneage.imaging.reading import read_radiograph
from tests.exports import EXPORTS, convert, dicom

PIXELS = draw_phantom(120, "male", rows=320)
MIDDLE = np.s_[50:-10, 20:-20]


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_shows_the_same_image_in_most_of_the_grey_levels(name, tmp_path):
    greys = read_radiograph(EXPORTS[name](tmp_path / "image.dcm", PIXELS)).pixels
    assert greys.shape == PIXELS.shape
    assert np.corrcoef(greys[MIDDLE].ravel(), PIXELS[MIDDLE].ravel())[0, 1] > 0.999
    assert np.ptp(greys[MIDDLE]) > 180


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize("function", ["LINEAR", "SIGMOID"])
def test_rescale_window_and_polarity_agree_with_dcmtk(photometric, function, tmp_path):
    ramp = np.add.outer(np.arange(200), np.arange(200)) * 8 + np.random.default_rng(0).integers(0, 900, (200, 200))
    source = dicom(
        tmp_path / "ramp.dcm",
        ramp,
        PhotometricInterpretation=photometric,
        RescaleSlope=2,
        RescaleIntercept=-1000,
        WindowCenter=3000,
        WindowWidth=5000 if function == "LINEAR" else 2000,
        VOILUTFunction=function,
    )
    expected = np.asarray(Image.open(convert(source, tmp_path / "ramp.pgm", "dcm2pnm +Wi 1")), float)
    assert np.abs(read_radiograph(source).pixels - expected).max() <= 2
