"""One person's age, from a study file or from reference curves, with a report if one is wanted."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boneage.core.errors import UsageError
from boneage.core.person import Sex
from boneage.core.progress import Progress, silent
from boneage.tables.spellings import require_sex
from boneage.validation.indicators.ages import AgeDistribution
from boneage.validation.indicators.opinion import AgeOpinion, form_opinion
from boneage.validation.indicators.person import PersonResult, assess_person, check_person
from boneage.validation.indicators.posterior import sample_posterior
from boneage.validation.indicators.references import load_references
from boneage.validation.indicators.statistics.skeletal_age import BoneAgeFinding, ReadBy
from boneage.validation.indicators.study import load_study
from boneage.validation.indicators.writing.person_page import person_folder, write_opinion, write_person

if TYPE_CHECKING:
    from boneage.tables.table import Source, TableOptions


def report_person(
    path: str | Path,
    stages: Mapping[str, str],
    prior: AgeDistribution | None,
    *,
    missing_is_evidence: bool = False,
    counts: Source | None = None,
    counts_table: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    title: str = "",
    overrides: Iterable[str] = (),
    progress: Progress = silent,
) -> PersonResult:
    """`assess_person` from a study file, with a report in the folder `out` if one is given."""
    study = load_study(path, overrides, counts=counts, counts_table=counts_table).for_one_person()
    check_person(study, stages, prior)
    folder = person_folder(out, [path, study.counts_table and study.counts_table.path]) if out else None
    posterior = sample_posterior(study, progress=progress)
    progress("Other priors", 0, 1)
    result = assess_person(posterior, stages, prior, missing_is_evidence=missing_is_evidence)
    if folder:
        write_person(result, posterior, title, folder)
    return result


def report_opinion(
    stages: Mapping[str, str],
    prior: AgeDistribution,
    *,
    sex: Sex | None = None,
    bone_age_months: float | None = None,
    read_by: ReadBy | None = None,
    predictions: Source | None = None,
    image_id: str | None = None,
    options: TableOptions | None = None,
    references: Iterable[str | Path] = (),
    legal_age_years: float = 18,
    out: str | Path | None = None,
    title: str = "",
) -> AgeOpinion:
    """One person's age from the bundled reference curves and those in the files `references`.

    A bone age comes as a number with `read_by`, or from the row `image_id` of the table `predictions`, which may give
    the sex too.
    """
    sex, bone_age, account = None if sex is None else require_sex(sex), None, None
    references = [references] if isinstance(references, str | Path) else list(references)
    if predictions is not None:
        from boneage.tables.table import TableOptions, read_table  # pandas is slow to import
        from boneage.validation.indicators.reading.bone_ages import read_bone_age

        if bone_age_months is not None:
            raise UsageError("Give --bone-age or --predictions, not both.")
        table = read_table(predictions, options or TableOptions())
        bone_age = read_bone_age(table, image_id, sex, read_by or "model")
        sex, account = bone_age.sex, table.account
    elif image_id is not None:
        raise UsageError("--id names a row of --predictions, which is not given.")
    if sex is None:
        raise UsageError("Add --sex: the sexes mature at different ages.")
    if bone_age_months is not None:
        if read_by is None:
            raise UsageError("Add --read-by model or --read-by reader: their bone ages level off at different ages.")
        bone_age = BoneAgeFinding(bone_age_months, sex, read_by)
    curves = load_references(sex, references)
    opinion = form_opinion(stages, curves, prior, sex=sex, bone_age=bone_age, legal_age_years=legal_age_years)
    if out:
        write_opinion(opinion, title, person_folder(out, [*references, predictions]))
    return replace(opinion, account=account)
