from pathlib import Path
from typing import Annotated

import typer

from boneage.cli.indicators import PRIOR_FORMS, OptionalReport
from boneage.cli.options import AgeUnit, BoneAgeUnit, MaleCode


def indicators_bone_age(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A predictions.csv, or any table of bone age, age and sex.")
    ],
    at_least: Annotated[
        list[float], typer.Option(metavar="YEARS", help="The bone age that classes someone as an adult; may repeat.")
    ],
    prior: Annotated[
        str, typer.Option("--prior", metavar="PRIOR", help=f"The ages of those to be examined: {PRIOR_FORMS}.")
    ],
    legal_age: Annotated[float, typer.Option(metavar="YEARS", help="The age of adulthood.")] = 18,
    column: Annotated[str | None, typer.Option("--column", metavar="COLUMN", help="The column of bone ages.")] = None,
    age_unit: AgeUnit = None,
    bone_age_unit: BoneAgeUnit = None,
    male_code: MaleCode = None,
    out: OptionalReport = None,
) -> None:
    """Give the error rates of "adult if bone age is at least X"."""
    from boneage.tables.table import TableOptions
    from boneage.validation.indicators.ages import parse_age_prior
    from boneage.validation.indicators.curve_reports import bone_age_findings, report_bone_age

    options = TableOptions(age_unit=age_unit, bone_age_unit=bone_age_unit, male_code=male_code)
    found = report_bone_age(
        table, at_least, parse_age_prior(prior), legal_age_years=legal_age, column=column, options=options, out=out
    )
    typer.echo("\n".join(bone_age_findings(found)))
    if out:
        typer.echo(f"Report: {out / 'report.html'}")
