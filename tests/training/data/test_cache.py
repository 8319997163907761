import cv2
import numpy as np
import pandas as pd
import pytest

from boneage import Predictor
from boneage.core.progress import silent
from boneage.model.folder import LOCATOR, ModelFolder
from boneage.training.data.cache import ImageCache
from boneage.training.data.framing import HandFinder


@pytest.mark.parametrize("placement", ["always", "joints"])
def test_a_hand_and_its_negative_are_framed_as_prediction_frames_them(placement, shared_data, tmp_path):
    model, predictor = ModelFolder.open(), Predictor()
    settings = model.manifest.preprocessing.model_copy(update={"placement": placement})
    pixels = cv2.imread(str(shared_data / "rsna" / "clinic" / "1752.jpg"), 0)
    paths = [tmp_path / "positive.png", tmp_path / "negative.png"]
    for path, each in zip(paths, (pixels, ~pixels), strict=True):
        cv2.imwrite(str(path), each)
    cache = ImageCache(tmp_path / "cache", settings, 1, silent)
    assert not cache.decode(pd.DataFrame({"path": paths, "sex": "male", "line": [2, 3]}))
    cache.preprocess(2, HandFinder(model.read(LOCATOR), model))
    np.testing.assert_allclose(cache.hand(1).frame.matrix, cache.hand(0).frame.matrix, atol=0.5)
    np.testing.assert_allclose(cache.hand(1).pixels, cache.hand(0).pixels, atol=1)
    predictor.manifest = model.manifest.model_copy(update={"preprocessing": settings})
    assert predictor.predict(paths[0], "male").heat_map.frame == settings.crop_of(cache.hand(0).frame)
