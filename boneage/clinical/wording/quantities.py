"""Ages, dates and probabilities in words, in the current language."""

from datetime import date

from boneage.clinical.wording.statements import cache_by_language
from boneage.core.languages import Catalogue
from boneage.core.person import Age

_ = Catalogue(__file__)

# Ages are counted in days, so that a birthday can fall this much short of its whole month.
_BIRTHDAY_SLACK_MONTHS = 0.07


@cache_by_language
def duration(months: float) -> str:
    """To the nearest month, such as "8 years 3 months"."""
    years, rest = divmod(max(round(months), 0), 12)
    in_months = _.plural("{n} month", "{n} months", rest)
    if years and rest:
        return _("{years} {months}", years=_years(years), months=in_months)
    return _years(years) if years else in_months


def short_duration(months: float) -> str:
    """To the nearest month, such as "8 y 3 m"."""
    years, rest = divmod(max(round(months), 0), 12)
    return _("{years} y {months} m", years=years, months=rest)


def chronological_age(age: Age | None) -> str:
    """In completed months, or in completed years where no more is known."""
    if age is None:
        return _.in_context("age", "unknown")
    if age.whole_years:
        return _("{years} (known only to the year)", years=_years(int(age.months // 12)))
    return duration(completed_months(age))


def completed_months(age: Age) -> int:
    return int(age.months + _BIRTHDAY_SLACK_MONTHS)


def calendar_date(day: date) -> str:
    return _("{year}-{month:02}-{day:02}", year=day.year, month=day.month, day=day.day)


def percentage(probability: float) -> str:
    """Never 0% or 100%: the tails of the model's error are not known so well."""
    percent = round(100 * probability)
    return _("over 99%") if percent > 99 else _("under 1%") if percent < 1 else f"{percent}%"


def _years(years: int) -> str:
    return _.plural("{n} year", "{n} years", years) if years else _("under 1 year")
