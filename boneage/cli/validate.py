"""`boneage validate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from boneage.cli.options import AgeUnit, BoneAgeUnit, MaleCode, ReportFolder

Tables = Annotated[
    list[Path], typer.Argument(metavar="TABLE...", help="Predictions, as CSV or .xlsx. Several files are one table.")
]
Reference = Annotated[Path | None, typer.Option(metavar="FILE", help="The readings, if they are not in TABLE.")]
Truth = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="The reference readings. Repeat for several readers.")
]
Exclude = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Leave out the rows marked here. Default: 'exclusion'.")
]
# Output that is redirected on Windows has no encoding for these.
_PLAIN = str.maketrans({"−": "-", "≤": "<=", "×": "x"})


def validate(
    tables: Tables,
    out: ReportFolder,
    reference: Reference = None,
    predicted: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="The model's bone ages. Repeat to compare models.")
    ] = None,
    truth: Truth = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Test this grouping too, besides sex, race and age.")
    ] = None,
    exclude: Exclude = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The page's title.")] = None,
    age_unit: AgeUnit = None,
    bone_age_unit: BoneAgeUnit = None,
    male_code: MaleCode = None,
) -> None:
    """Report how well any model's bone ages agree with local readings."""
    from boneage.tables.table import TableOptions
    from boneage.validation import report

    result = report.validate(
        tables,
        out,
        reference=reference,
        predicted=predicted or (),
        truth=truth,
        by=by or (),
        exclude=exclude,
        options=TableOptions(age_unit=age_unit, bone_age_unit=bone_age_unit, male_code=male_code),
        title=title or report.TITLE,
    )
    flow = result.cohort.flow
    excluded = [f"Excluded {count:,} of {flow.examinations:,}: {reason}." for reason, count in flow.reasons.items()]
    print_findings([result.compared, *excluded, *result.findings], result.cautions)
    typer.echo(f"Report: {result.page}")


def print_findings(findings: Sequence[str], cautions: Sequence[str]) -> None:
    for finding in findings:
        typer.echo(finding.translate(_PLAIN))
    for caution in cautions:
        typer.echo(f"Caution: {caution}", err=True)
