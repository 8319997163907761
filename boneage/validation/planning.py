"""`plan`: how large a validation study must be to reach a verdict."""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from boneage.core.errors import UsageError
from boneage.validation.statistics.sample_size import MAX_PATIENTS, POWER, chance_to_pass, patients_needed

if TYPE_CHECKING:
    import pandas as pd

# Real models: 1.34 in São Paulo and in Georgia, 1.37 and 1.41 on RSNA's validation set. Normal errors give 1.25.
RMSE_PER_MAE = 1.37
_SHARES_OF_MARGIN = (0.6, 0.7, 0.8, 0.9)
_MAX_MARGIN_MONTHS = 120


@dataclass(frozen=True, kw_only=True)
class StudySize:
    """With one examination of each of this many patients, a model of this true MAE passes with the chance `power`."""

    mae_months: float
    rmse_months: float
    examinations: int
    power: float


@dataclass(frozen=True, repr=False)
class StudyPlan:
    margin_months: float
    sizes: list[StudySize]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        import pandas as pd

        return {"sizes": pd.DataFrame(map(asdict, self.sizes))}

    def __repr__(self) -> str:
        return "\n".join(
            f"{size.examinations:,} examinations give a {min(size.power, 0.99):.0%} chance to pass a margin of "
            f"{self.margin_months:g} months, if the true MAE is {size.mae_months:.3g} and the RMSE "
            f"{size.rmse_months:.3g}."
            for size in self.sizes
        )


def plan(margin: float, *, mae: float | None = None, rmse: float | None = None, power: float = POWER) -> StudyPlan:
    """The size that gives a pass with the chance `power`, if the true MAE is `mae`. All are in months.

    Without `mae`, there is a size for each of several MAEs below the margin.
    """
    check_margin(margin)
    if not 0.5 <= power <= 0.99:
        raise UsageError(f"--power must be from 0.5 to 0.99, such as 0.8, not {power:g}.")
    if mae is not None and not 0 < mae < margin:
        raise UsageError(f"--mae must be above 0 and below the margin of {margin:g}: no study passes any other model.")
    if rmse is not None and (mae is None or not mae < rmse <= 2 * mae):
        raise UsageError("--rmse needs --mae, and must be above it and at most twice as large.")
    maes = [mae] if mae else [share * margin for share in _SHARES_OF_MARGIN]
    return StudyPlan(margin, [_size(margin, each, rmse or RMSE_PER_MAE * each, power) for each in maes])


def check_margin(margin: float) -> None:
    if not 0 < margin <= _MAX_MARGIN_MONTHS:
        raise UsageError(f"--margin is in months, above 0 and at most {_MAX_MARGIN_MONTHS}, not {margin:g}.")


def _size(margin: float, mae: float, rmse: float, power: float) -> StudySize:
    sd = math.sqrt(rmse**2 - mae**2)
    if (needed := patients_needed(margin, mae, sd, power)) is None:
        raise UsageError(f"An MAE of {mae:g} is so close to the margin that {MAX_PATIENTS:,} patients would not do.")
    return StudySize(
        mae_months=mae, rmse_months=rmse, examinations=needed, power=chance_to_pass(needed, margin, mae, sd)
    )
