"""The regional ages in words, in the current language."""

from dataclasses import dataclass

from boneage.clinical.wording.quantities import duration
from boneage.core.languages import N_, Catalogue
from boneage.imaging.regions import Region
from boneage.inference.prediction import RegionalAge, RegionalAges

_ = Catalogue(__file__)

_NAMES = {
    "carpals": N_("Carpals"),
    "radius_ulna": N_("Radius and ulna"),
    "metacarpals": N_("Metacarpals"),
    "phalanges": N_("Phalanges"),
}


@dataclass(frozen=True, kw_only=True)
class RegionsWording:
    title: str
    # Each region with its name and its age, from the fingers down.
    ages: tuple[tuple[Region, str, str], ...]
    # Empty where the regions agree.
    disagreement: str
    # What a regional age is, and which say little.
    notes: tuple[str, ...]


def word_regions(regions: RegionalAges) -> RegionsWording:
    by_region = {age.region: age for age in regions.ages}
    ages = [by_region[region] for region in ("phalanges", "metacarpals", "carpals", "radius_ulna")]
    notes = [
        _(
            "A regional age is the whole hand's bone age as the model judges it from that region alone, not a rating "
            "of those bones. It is less exact than the whole hand's, and has no interval."
        )
    ]
    if by_region["carpals"].says_little:
        notes.append(_("* The carpals are mature by this bone age, so their age says little and is not compared."))
    return RegionsWording(
        title=regions_title(),
        ages=tuple((age.region, region_name(age), duration(age.months)) for age in ages),
        disagreement=_disagreement(ages) if regions.disagree else "",
        notes=tuple(notes),
    )


def regions_title() -> str:
    return _("Regional ages")


def regions_caption() -> str:
    return _("The whole hand's age, as judged from each region alone.")


def region_name(age: RegionalAge) -> str:
    """With an asterisk where its age says little, which one of the notes explains."""
    return _(_NAMES[age.region]) + "*" * age.says_little


def _disagreement(ages: list[RegionalAge]) -> str:
    youngest, *_between, oldest = sorted((age for age in ages if not age.says_little), key=lambda age: age.months)
    return _(
        "The regions disagree by more than in 95% of hands: {youngest} {low}, {oldest} {high}. Radiologists look for "
        "this in endocrine disease; it is no diagnosis.",
        youngest=region_name(youngest).lower(),
        low=duration(youngest.months),
        oldest=region_name(oldest).lower(),
        high=duration(oldest.months),
    )
