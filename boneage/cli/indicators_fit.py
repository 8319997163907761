from pathlib import Path
from typing import Annotated, Literal

import typer

from boneage.cli.indicators import OptionalReport
from boneage.cli.options import AgeUnit, MaleCode


def indicators_fit(
    table: Annotated[
        Path,
        typer.Argument(metavar="TABLE", help="Ages and stages, counts by age band, or each stage's age quantiles."),
    ],
    from_stage: Annotated[
        list[str] | None,
        typer.Option(metavar="STAGE", help="Fit this stage or later; repeat for several. Default: the last stage."),
    ] = None,
    column: Annotated[str | None, typer.Option("--column", metavar="COLUMN", help="The column of stages.")] = None,
    age: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of ages or age bands.")] = None,
    order: Annotated[str | None, typer.Option(metavar="A,B,C", help="The stages, from the youngest.")] = None,
    sex: Annotated[Literal["male", "female", "both"] | None, typer.Option(help="The rows to use.")] = None,
    missing: Annotated[list[str] | None, typer.Option(metavar="VALUE", help="A code that means no data.")] = None,
    age_unit: AgeUnit = None,
    male_code: MaleCode = None,
    out: OptionalReport = None,
) -> None:
    """Fit a probit curve to a published study, for use as a prior."""
    from boneage.tables.table import TableOptions
    from boneage.validation.indicators.curve_reports import fit_findings, prior_lines, report_fit

    fit, reading = report_fit(
        table,
        from_stages=from_stage or (),
        out=out,
        age_column=age,
        stage_column=column,
        order=[stage.strip() for stage in order.split(",")] if order else (),
        sex=sex,
        missing=missing or (),
        options=TableOptions(age_unit=age_unit, male_code=male_code),
    )
    typer.echo("\n".join([*reading.notes, *fit_findings(fit), "", prior_lines(fit)]))
    if out:
        typer.echo(f"\nReport: {out / 'report.html'}")
