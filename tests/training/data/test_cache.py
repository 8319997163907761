import cv2
import numpy as np
import pandas as pd

from boneage.imaging.preprocessing import Preprocessing
from boneage.model.folder import LOCATOR, ModelFolder
from boneage.model.runtime import Network
from boneage.training.data.cache import ImageCache


def test_a_negative_is_learnt_as_its_positive(shared_data, tmp_path):
    pixels = cv2.imread(str(shared_data / "rsna" / "clinic" / "1752.jpg"), 0)
    paths = [tmp_path / "positive.png", tmp_path / "negative.png"]
    for path, each in zip(paths, (pixels, ~pixels), strict=True):
        cv2.imwrite(str(path), each)
    cache = ImageCache(tmp_path / "cache", Preprocessing(size=299, placement="always"), 1, lambda *_: None)
    assert not cache.decode(pd.DataFrame({"path": paths, "sex": "male", "line": [2, 3]}))
    cache.preprocess(2, Network(ModelFolder.open().read(LOCATOR)).first_output)
    np.testing.assert_allclose(cache.hand(1).frame.matrix, cache.hand(0).frame.matrix, atol=0.5)
    np.testing.assert_allclose(cache.hand(1).pixels, cache.hand(0).pixels, atol=1)
