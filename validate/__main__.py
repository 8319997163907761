import sys

from boneage.cli import main

main(["validate", *sys.argv[1:]])
