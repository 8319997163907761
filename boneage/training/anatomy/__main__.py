"""`python -m boneage.training.anatomy joints|regions RSNA_FOLDER OUT`"""

import sys
from pathlib import Path

from boneage.training.anatomy.regions import train_regions
from boneage.training.anatomy.run import train_anatomy

rsna, out = map(Path, sys.argv[2:])
print(train_regions(rsna, out) if sys.argv[1] == "regions" else train_anatomy(rsna, out))
