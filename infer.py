"""`boneage predict` from a checkout."""

import sys

from boneage.cli import main

if __name__ == "__main__":
    main(["predict", *sys.argv[1:]])
