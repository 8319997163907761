"""The `boneage` command. Each command's file parses, calls the library and prints; heavy imports wait until then."""

import atexit
import gc
import io
import sys
import warnings
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from boneage.core.errors import BoneAgeError, UsageError
from boneage.core.version import __version__

# Each is the function of that name, with underscores, in the module of that name.
COMMANDS = {
    "To try it": ["demo"],
    "For a radiology department": ["predict", "serve"],
    "For a radiologist or endocrinologist": ["app", "interpret"],
    "For a clinical lead": ["plan", "validate", "calibrate"],
    "For a researcher": ["train", "check-gpu"],
    "For a forensic analyst": [
        "indicators",
        "indicators-new",
        "indicators-person",
        "indicators-opinion",
        "indicators-fit",
        "indicators-bone-age",
        "age-groups",
        "classify",
    ],
}


class _ByUser(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for user, names in COMMANDS.items():
            with formatter.section(user):
                formatter.write_dl([(name.ljust(19), self.commands[name].get_short_help_str(200)) for name in names])


def build_app() -> typer.Typer:
    # Plain help: importing rich would triple the time that --help takes.
    app = typer.Typer(
        cls=_ByUser, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_root)
    for name in chain(*COMMANDS.values()):
        function = name.replace("-", "_")
        app.command(name)(getattr(import_module(f"boneage.cli.{function}"), function))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"boneage {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Bone age from hand radiographs, and how far the estimate can be trusted.

    Research software, not a medical device.
    """


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # PyTorch's compiler, which lists its uncollected objects as leaks
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when the run finished, 1 when nothing usable came of it, and 2 for a wrong call."""
    # The libraries' imports make many objects and little garbage, so collect seldom.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    warnings.filterwarnings("ignore", module="pydicom")  # they quote header values
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.startswith("cp"):
        sys.stdout.reconfigure(encoding="utf-8")  # redirected on Windows, whose code pages lack even the minus sign
    try:
        build_app()(arguments, prog_name="boneage")
    except BoneAgeError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
