import argparse
import importlib
import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from boneage.core.cores import usable_cores

PARTS = [
    "prediction",
    "jpeg_2000",
    "training",
    "commands",
    "reading_room",
    "accuracy",
    "steadiness",
    "refusal",
    "anatomy",
    "regions",
    "tuning",
    "quality",
    "validation",
    "indicators",
    "age_groups",
]

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Prints Markdown tables. Run it on a quiet machine."
)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}. Default: all")
parser.add_argument(
    "--data", type=Path, default=Path("../shared/data"), help="the public data sets (docs/benchmarks.md)"
)
parser.add_argument("--only", nargs="+", metavar="COMMAND", help="in the part `commands`, time these alone")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"unknown part: {', '.join(unknown)}")
if not (arguments.data / "rsna").is_dir():
    parser.error(f"{arguments.data} has no rsna folder; docs/benchmarks.md describes the data")

info = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
name = re.search(r"model name\s*: (.*)", info)
features = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16") if f" {flag} " in info]
print(f"{name[1] if name else platform.processor()} ({', '.join(features)}), {usable_cores()} cores;", end=" ")
print(f"Python {platform.python_version()},", ", ".join(f"{each} {version(each)}" for each in ("torch", "onnxruntime")))
for part in arguments.parts or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        only = [arguments.only] if arguments.only and part == "commands" else []
        importlib.import_module(f"benchmarks.{part}").run(arguments.data.resolve(), Path(scratch), *only)
