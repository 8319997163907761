"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from boneage.core.errors import UsageError

if TYPE_CHECKING:
    from boneage.tables.account import Account

ReportFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the report.", file_okay=False)]
Model = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="DIR", help="A model folder. Default: the bundled model.", exists=True, file_okay=False
    ),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where the networks run.")]
Language = Annotated[Literal["en", "pt-BR"], typer.Option(help="The language of the results' text.")]
HeightReference = Annotated[
    Literal["who", "cdc"], typer.Option(help="The reference for height for age.", case_sensitive=False)
]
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

Command = Callable[..., None]
TableSettings = dict[str, Any]
"""The keywords for `TableOptions`, which is slow to import."""

# By the names of the fields of `TableOptions`.
_TABLE_OPTIONS: dict[str, Any] = {
    "columns": Annotated[
        list[str] | None,
        typer.Option("--column", metavar="ROLE=NAME", help="The column for a role, as in sex=Gender. Repeatable."),
    ],
    "key": Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column to join by. Default: the most specific one.")
    ],
    "sheet": Annotated[str | None, typer.Option(metavar="NAME", help="The sheet, where a workbook has several.")],
    "age_unit": AgeUnit,
    "bone_age_unit": BoneAgeUnit,
    "years_notation": Annotated[
        Literal["decimal", "years.months"] | None,
        typer.Option(help="Whether 12.6 in the table is decimal years, or 12 years and 6 months."),
    ],
    "date_order": Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="Whether the table's dates have the day or the month first.")
    ],
    "male_code": MaleCode,
    "missing": Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="A code for a missing age or measurement, such as 0. Repeatable."),
    ],
    "skip_hidden_rows": Annotated[
        bool | None, typer.Option("--skip-hidden-rows", help="Leave out a workbook's hidden and filtered rows.")
    ],
}


def table_options(
    *, joins: bool = False, bare_column: str | None = None, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command the options that settle a table. It gets those that were set as its parameter `table_settings`.

    `joins` adds `--key`. `bare_column` is the role that `--column NAME` names. `without` are the fields of
    `TableOptions` that mean nothing to the command. A command's own option comes first.
    """

    def decorate(command: Command) -> Command:
        own = dict(inspect.signature(command).parameters)
        del own["table_settings"]
        left_out = {*own, *without, *([] if joins else ["key"])}
        added = {name: kind for name, kind in _TABLE_OPTIONS.items() if name not in left_out}

        @functools.wraps(command)
        def with_settings(*arguments: Any, **keywords: Any) -> None:
            settings = {name: value for name in added if (value := keywords.pop(name, None))}
            if "columns" in settings:
                settings["columns"] = _roles_and_names(settings["columns"], bare_column)
            command(*arguments, **keywords, table_settings=settings)

        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = [*own.values()]
        parameters += [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in added.items()]
        with_settings.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_settings.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_settings

    return decorate


def print_account(*accounts: Account | None) -> None:
    """Say how each table was read. It goes to standard error, so that a command's result can be piped."""
    for account in filter(None, accounts):
        typer.echo(str(account), err=True)


def _roles_and_names(given: list[str], bare_column: str | None) -> dict[str, str]:
    columns = {}
    for text in given:
        role, equals, name = text.partition("=") if "=" in text or not bare_column else (bare_column, "=", text)
        if not equals:
            raise UsageError(f"--column takes ROLE=NAME, such as sex=Gender, not '{text}'.")
        if role.strip() in columns:
            raise UsageError(f"--column names two columns for '{role}'.")
        columns[role.strip()] = name.strip()
    return columns
