"""The validation page, section by section. Build it inside `plot_style`."""

from collections.abc import Sequence

from boneage.core.languages import Catalogue
from boneage.reporting.folder import ReportFolder
from boneage.reporting.page import Block, Section, SideBySide, Text
from boneage.validation.about import About
from boneage.validation.analysis import CohortAnalysis
from boneage.validation.cohort import Cohort
from boneage.validation.statistics.verdict import Verdict
from boneage.validation.writing import assessments, checklist, drift, figures, published, tables, verdict
from boneage.validation.writing.methods import methods

_ = Catalogue(__file__)


def opening(findings: Sequence[str], cautions: Sequence[str], reached: Verdict | None = None) -> Section:
    """The first finding takes the colour of the verdict, if one was `reached`."""
    styles = [verdict.style(reached), *["finding"] * (len(findings) - 1)]
    blocks = [*map(Text, findings, styles, strict=False), *(Text(text, "caution") for text in cautions)]
    return Section(_("Findings"), blocks)


def compared(cohort: Cohort) -> str:
    """Which columns were used. The files are not named, since a file's name may be a patient's."""
    predicted, truths = (", ".join(f"'{n}'" for n in names) for names in (cohort.predicted, cohort.reference_columns))
    text = _.plural(
        "Predictions {predicted} against the reference {truths}.",
        "Predictions {predicted} against the mean of {truths}.",
        len(cohort.reference_columns),
        predicted=predicted,
        truths=truths,
    )
    named = len(cohort.models) == 1 and cohort.models[0]
    return text + " " + _("Model: {name}.", name=named) if named else text


def results(cohort: Cohort, analysis: CohortAnalysis, about: About, folder: ReportFolder) -> list[Section]:
    """All that follows the opening. Tables and figures are numbered in the order in which they are made."""
    sections = []
    if analysis.verdict:
        caption = _("The MAE with its 95% interval. The dashed line is the margin.")
        picture = folder.figure("figure-verdict", verdict.figure(analysis.verdict), caption)
        sections.append(Section(_("Verdict"), [picture, folder.table(verdict.table(cohort, analysis.verdict))]))
    if calls := analysis.calls:
        made = [assessments.detection_table(calls), assessments.cross_table(calls, analysis.overall.n)]
        sections.append(Section(_("The clinical call"), list(map(folder.table, made))))
    sections += [
        Section(_("Sample"), _sample(cohort, analysis, folder)),
        Section(_("Agreement"), _agreement(cohort, analysis, folder)),
        Section(_("Groups of patients"), _groups(cohort, analysis, folder)),
    ]
    if analysis.drift.measures:
        sections.append(drift.section(analysis.drift, folder))
    if analysis.model_pairs:
        made = [tables.models(analysis), tables.model_pairs(analysis)]
        sections.append(Section(_("Models"), list(map(folder.table, made))))
    if analysis.readers:
        sections.append(Section(_("Readers"), [folder.table(tables.readers(analysis.readers, analysis.readers_test))]))
    return [
        *sections,
        Section(_("Cases to review"), [folder.table(tables.cases(cohort, analysis), rows_on_page=tables.WORST_CASES)]),
        Section(_("Beside published results"), [folder.table(published.table(analysis.overall))]),
        Section(_("Methods"), [Text(methods(cohort, analysis, about), "paste")]),
        Section(_("Reporting checklist"), list(map(folder.table, checklist.tables(cohort, analysis, about)))),
    ]


def _sample(cohort: Cohort, analysis: CohortAnalysis, folder: ReportFolder) -> list[Block]:
    return [
        folder.figure("figure-flow", figures.flow_chart(cohort.flow), _("Flow chart. Each exclusion has one reason.")),
        folder.table(tables.characteristics(cohort, analysis.overall)),
    ]


def _agreement(cohort: Cohort, analysis: CohortAnalysis, folder: ReportFolder) -> list[Block]:
    regression = _("Regression and the line of identity.")
    limits = _("Bland-Altman plot: bias and limits of agreement with their 95% intervals, and the trend in orange.")
    plots = [
        folder.figure("figure-regression", figures.regression(cohort, analysis.overall), regression),
        folder.figure("figure-bland-altman", figures.bland_altman(cohort, analysis.overall), limits),
    ]
    return [SideBySide(plots), folder.table(tables.overall(analysis))]


def _groups(cohort: Cohort, analysis: CohortAnalysis, folder: ReportFolder) -> list[Block]:
    boxes = _("Median and quartiles, with whiskers to 1.5 IQR. The dashed line is the limit for an outlier.")
    bands = _("Error by age band, with 95% intervals.")
    return [
        folder.table(tables.absolute_errors(analysis)),
        folder.table(tables.signed_errors(analysis)),
        folder.figure("figure-box-plots", figures.box_plots(cohort, analysis), boxes),
        folder.figure("figure-age-bands", figures.error_by_age(cohort, analysis), bands),
        folder.table(tables.age_bands(cohort, analysis)),
    ]
