"""A report's folder: report.html, summary.json, figures, tables, and `private/` for what identifies a patient."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from boneage.core.csv_files import write_frame
from boneage.core.files import check_not_inputs, check_writable, write_bytes, write_json, writing
from boneage.core.languages import Catalogue
from boneage.reporting.page import Grid, Page, Picture, write_page
from boneage.reporting.plots import COLOURS, figure_files
from boneage.reporting.result_table import ResultTable

if TYPE_CHECKING:
    import pandas as pd

_ = Catalogue(__file__)

PAGE = "report.html"
PRIVATE = "private"


class ReportFolder:
    """Collects a report's parts, and writes them only when all are made, so that a failure leaves an old report whole.

    Make it before the work starts, for a bad destination to fail at once. `optional` names, as glob patterns, the
    files that only some runs make: an earlier run's are removed, since they would pass for this one's. `banner` is
    shown on the page and on each figure, and `numbered` starts the captions with "Table 1." and "Figure 1.".
    """

    def __init__(
        self,
        path: str | Path,
        *,
        inputs: Iterable[Path | None] = (),
        optional: Iterable[str] = (),
        banner: str = "",
        numbered: bool = False,
        summary_name: str = "summary.json",
    ) -> None:
        self.path, self.page = Path(path), Path(path) / PAGE
        # Every table that was added, by its name.
        self.frames: dict[str, pd.DataFrame] = {}
        self._summary = self.path / summary_name
        self._inputs, self._banner, self._numbered = list(inputs), banner, numbered
        self._earlier = {file for pattern in optional for file in self.path.glob(pattern)}
        self._figures: dict[Path, bytes] = {}
        self._tables: dict[Path, pd.DataFrame] = {}
        self._counts: Counter[str] = Counter()
        check_not_inputs([self.page, self._summary, *self._earlier], self._inputs)
        check_writable(self.path)

    def figure(self, stem: str, figure: Figure, caption: str) -> Picture:
        """Add `stem`.png and `stem`.svg, and give the picture for the page. Call it inside `plot_style`."""
        if self._banner:
            figure.suptitle(self._banner, color=COLOURS[1], fontweight="bold", fontsize=9)
        png, svg = figure_files(figure)
        self._figures |= {self.path / f"{stem}.png": png, self.path / f"{stem}.svg": svg}
        return Picture(self._number(_("Figure {number}. {caption}"), caption), png, width_inches=figure.get_figwidth())

    def table(self, table: ResultTable, *, rows_on_page: int | None = None) -> Grid:
        """Add table-`name`.csv, and give the table, or its first rows, for the page."""
        self.data(table.name, table.frame())
        caption = self._number(_("Table {number}. {caption}"), table.caption)
        return replace(table, caption=caption, rows=table.rows[:rows_on_page]).grid()

    def data(self, name: str, frame: pd.DataFrame, *, private: bool = False) -> None:
        """Add table-`name`.csv, which the page does not show. One that holds an id or free text must be `private`."""
        self.frames[f"{PRIVATE}/{name}" if private else name] = frame
        self._tables[(self.path / PRIVATE if private else self.path) / f"table-{name}.csv"] = frame

    def write(self, page: Page, summary: Mapping[str, object]) -> None:
        """Write everything, the page last."""
        check_not_inputs([*self._figures, *self._tables], self._inputs)
        for path, content in self._figures.items():
            write_bytes(path, content)
        for path, frame in self._tables.items():
            write_frame(path, frame)
        with writing(self.path):
            for path in self._earlier - {*self._figures, *self._tables}:
                path.unlink(missing_ok=True)
        write_json(self._summary, {"banner": self._banner, **summary} if self._banner else summary)
        write_page(self.page, replace(page, banner=page.banner or self._banner))

    def _number(self, pattern: str, caption: str) -> str:
        self._counts[pattern] += 1
        return pattern.format(number=self._counts[pattern], caption=caption) if self._numbered else caption
