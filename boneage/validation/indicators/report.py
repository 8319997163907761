"""A study file -> report.html, its figures and summary.json."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boneage.core.progress import Progress, silent
from boneage.reporting.folder import ReportFolder
from boneage.validation.indicators.statistics.analysis import StudyAnalysis, analyse_study
from boneage.validation.indicators.study import load_study
from boneage.validation.indicators.writing.study_page import write_study_report

if TYPE_CHECKING:
    from boneage.tables.table import Source


def report_study(
    path: str | Path,
    out: str | Path | None = None,
    *,
    counts: Source | None = None,
    counts_table: Mapping[str, Any] | None = None,
    overrides: Iterable[str] = (),
    progress: Progress = silent,
) -> StudyAnalysis:
    """A procedure's error rates from a study file, with a report in the folder `out` if one is given.

    Nothing is written if the sampler does not converge. `load_study` explains the other arguments.
    """
    study = load_study(path, overrides, counts=counts, counts_table=counts_table)
    optional = ["location-difference.png", "location-difference.svg"]
    folder = ReportFolder(out, inputs=[Path(path)], optional=optional) if out else None
    analysis = analyse_study(study, progress=progress)
    if folder:
        write_study_report(analysis, folder)
    return analysis
