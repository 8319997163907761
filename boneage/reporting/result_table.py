"""A table of results, written once and shown twice: rounded on the page, and unrounded as CSV or a data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from numbers import Real
from typing import TYPE_CHECKING, Protocol

from boneage.core.languages import Catalogue
from boneage.reporting.formats import COUNT, MONTHS, shown, with_interval
from boneage.reporting.page import Grid

if TYPE_CHECKING:
    import pandas as pd

_ = Catalogue(__file__)


class WithInterval(Protocol):
    @property
    def value(self) -> float: ...

    @property
    def interval(self) -> tuple[float, float] | None: ...


@dataclass(frozen=True)
class Number:
    """A figure that may not exist, and the form in which the page shows it."""

    figure: WithInterval | float | None
    form: str = MONTHS

    @property
    def parts(self) -> tuple[float | None, ...]:
        """The value, and for a kind of figure that has an interval, its two ends."""
        if self.figure is None or isinstance(self.figure, float | int | Real):
            return (self.figure,)
        return self.figure.value, *(self.figure.interval or (None, None))

    def __str__(self) -> str:
        return with_interval(self.parts[0], [end for end in self.parts[1:] if end is not None], self.form)


Cell = str | int | Number


@dataclass(frozen=True)
class ResultTable:
    """`name` names the CSV file. The first `labels` columns are text."""

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    labels: int = 1

    def grid(self) -> Grid:
        rows = [[_on_page(cell) for cell in row] for row in self.rows]
        for row, above in zip(rows[1:], self.rows, strict=False):
            if self.labels > 1 and row[0] == above[0]:
                row[0] = ""
        return Grid(self.caption, self.header, rows, self.note, self.labels)

    def frame(self) -> pd.DataFrame:
        """A figure with an interval becomes three columns. A share is a fraction."""
        import pandas as pd

        columns: list[pd.Series] = []
        for title, *cells in zip(self.header, *self.rows, strict=True):
            parts = [cell.parts if isinstance(cell, Number) else (None if cell == "" else cell,) for cell in cells]
            names = [title, _("{title}, CI lower", title=title), _("{title}, CI upper", title=title)]
            for name, values in zip(names, list(zip_longest(*parts)) or [()], strict=False):
                counts = {type(value) for value in values} == {int, type(None)}
                columns.append(pd.Series(values, name=name, dtype="Int64" if counts else None))
        return pd.concat(columns, axis=1)


def _on_page(cell: Cell) -> str:
    if isinstance(cell, Number):
        # A narrow column may break before the interval, and nowhere else.
        return str(cell).replace(" ", "\N{NO-BREAK SPACE}").replace("\N{NO-BREAK SPACE}(", " (")
    return shown(cell, COUNT) if isinstance(cell, int) else cell
