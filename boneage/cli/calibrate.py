"""`boneage calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from boneage.cli.options import AgeUnit, BoneAgeUnit, MaleCode, Model
from boneage.cli.validate import Exclude, Reference, Tables, Truth, print_findings


def calibrate(
    tables: Tables,
    out: Annotated[Path, typer.Option(metavar="MODEL_DIR", help="The folder for the new model.", file_okay=False)],
    reference: Reference = None,
    model: Model = None,
    truth: Truth = None,
    exclude: Exclude = None,
    age_unit: AgeUnit = None,
    bone_age_unit: BoneAgeUnit = None,
    male_code: MaleCode = None,
) -> None:
    """Fit a model's ages and intervals to local readings, as a new model."""
    from boneage.tables.table import TableOptions
    from boneage.validation import local_model

    options = TableOptions(age_unit=age_unit, bone_age_unit=bone_age_unit, male_code=male_code)
    result = local_model.calibrate(
        tables, out, reference=reference, model=model, truth=truth, exclude=exclude, options=options
    )
    print_findings(result.findings, result.cautions)
    typer.echo(f"Model {result.model.identity} is in {out}. Use it with: boneage predict --model {out}")
