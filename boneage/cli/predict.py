import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from boneage.cli.options import Device, HeightReference, Language, Model, TableSettings, print_account, table_options
from boneage.core.errors import UsageError


@table_options(joins=True)
def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Folders, ZIP archives, DICOM files or pictures.", exists=True)],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.", dir_okay=False)] = Path(
        "predictions.csv"
    ),
    model: Model = None,
    table: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each patient's sex, age or measurements.", exists=True, dir_okay=False),
    ] = None,
    sex: Annotated[
        Literal["male", "female"] | None,
        typer.Option(help="Fills in a missing sex. A file of the other sex is an error.", case_sensitive=False),
    ] = None,
    age: Annotated[
        str | None, typer.Option("--age", metavar="AGE", help="For one examination: the age, such as 10y3m.")
    ] = None,
    height_cm: Annotated[float | None, typer.Option(metavar="CM", help="For one examination: the height.")] = None,
    height_reference: HeightReference = "who",
    regions: Annotated[
        bool,
        typer.Option("--regions", help="Add a column for the age of each of the hand's four regions."),
    ] = False,
    reports: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page for each case, and an index.", file_okay=False)
    ] = None,
    dicom_out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a DICOM report and picture for each case.", file_okay=False),
    ] = None,
    language: Language = "en",
    shard: Annotated[str, typer.Option(metavar="I/N", help="Take part I of N, as one job of an array.")] = "1/1",
    device: Device = "auto",
    *,
    table_settings: TableSettings,
) -> None:
    """Give a bone age for each radiograph, or the reason for none."""
    from boneage.batch.run import predict_files
    from boneage.cli.progress import show_progress

    if not (part := re.fullmatch(r"(\d+)/(\d+)", shard)):
        raise UsageError(f"--shard takes I/N, such as 2/8, not '{shard}'.")
    if not table and table_settings.keys() & {"key", "columns"}:
        raise UsageError("--key and --column need --table.")
    options = None
    if table:
        from boneage.tables.table import TableOptions

        options = TableOptions(**table_settings)
    try:
        with show_progress() as progress:
            summary = predict_files(
                inputs,
                out,
                model=model,
                table=table,
                options=options,
                sex=sex,
                age=age,
                height_cm=height_cm,
                height_reference=height_reference,
                regions=regions,
                reports=reports,
                dicom_out=dicom_out,
                language=language,
                shard=(int(part[1]), int(part[2])),
                device=device,
                progress=progress,
            )
    except KeyboardInterrupt:
        typer.echo("Stopped. The finished rows are kept: run the same command to go on.", err=True)
        raise typer.Exit(130) from None
    print_account(summary.account)
    typer.echo(summary)
    if summary.device == "cpu" and Path("/dev/nvidiactl").exists():
        typer.echo("This machine's GPU was not used. It needs onnxruntime-gpu in place of onnxruntime.")
    for results, folder in (("Case pages", summary.index or reports), ("DICOM objects", dicom_out)):
        if folder and summary.ok:
            typer.echo(f"{results}: {folder}")
    if reports and not summary.index:
        typer.echo("  No index was written: the folder has an index.html that is not boneage's.")
    if not summary.ok and summary.rejected + summary.errors:
        raise typer.Exit(1)
