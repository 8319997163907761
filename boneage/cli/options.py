"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ReportFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the report.", file_okay=False)]
Model = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="DIR", help="A model folder. Default: the bundled model.", exists=True, file_okay=False
    ),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the networks run.")]
Language = Annotated[Literal["en", "pt-BR"], typer.Option(help="The language of the results' text.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting.")]
AgeUnit = Annotated[
    Literal["months", "years"] | None, typer.Option(help="The unit of bare chronological ages in the table.")
]
BoneAgeUnit = Annotated[
    Literal["months", "years"] | None, typer.Option(help="The unit of bare bone ages in the table. Default: months.")
]
MaleCode = Annotated[
    str | None, typer.Option(metavar="CODE", help="The code for male, where the table codes sex as numbers.")
]
