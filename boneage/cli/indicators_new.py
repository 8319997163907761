from pathlib import Path
from typing import Annotated

import typer


def indicators_new(study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The file to write.")]) -> None:
    """Write a study file to start from: Sweden's of 2017."""
    from boneage.validation.indicators.study import write_starter_study

    write_starter_study(study)
    typer.echo(f"Wrote {study}. Edit it, or run it as it is: boneage indicators {study} --out report")
