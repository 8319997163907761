"""Saving and opening model.json. Opening it runs none of its content."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from boneage.age_groups.model.fitted import AgeGroupModel
from boneage.core.errors import BoneAgeError
from boneage.core.files import write_text

MODEL_FILE = "model.json"
_MAX_BYTES = 2_000_000_000


class _ModelFileHeader(BaseModel):
    format_version: int


class _ModelFile(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format_version: Literal[2]
    model: AgeGroupModel

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        model, groups = self.model, len(self.model.groups)
        try:
            fits = [model.on_selected, model.on_all, *model.on_all_without_fold]
            whole = (
                model.values.shape == (len(model.labels), len(model.features))
                and model.held_out_scores.shape == (len(model.folds), groups) == (len(model.labels), groups)
                and set(model.labels) == set(range(groups)) == set(range(len(model.calibration.intercepts)))
                and set(model.folds) == set(range(len(model.on_all_without_fold)))
                and all(fit.scores(model.features, model.values[:1]).shape == (1, groups) for fit in fits)
            )
        except IndexError, TypeError, ValueError:
            whole = False
        if not whole:
            raise ValueError("its parts do not fit together")
        return self


def save_model(model: AgeGroupModel, path: str | Path) -> None:
    write_text(Path(path), _ModelFile(format_version=2, model=model).model_dump_json() + "\n")


def model_file(path: str | Path) -> Path:
    """The file itself, given it or the report folder that holds it."""
    return Path(path) / MODEL_FILE if Path(path).is_dir() else Path(path)


def load_model(path: str | Path) -> AgeGroupModel:
    path = model_file(path)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise BoneAgeError(f"{path} is larger than the limit of {_MAX_BYTES // 1_000_000} MB for a model.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        version = _ModelFileHeader.model_validate_json(text).format_version
        if version > 2:
            raise BoneAgeError(f"{path} was saved by a later release of boneage. Update boneage.")
        if version == 2:
            return _ModelFile.model_validate_json(text).model
        from boneage.age_groups.fitting.version_1 import ModelFileVersion1

        return ModelFileVersion1.model_validate_json(text).fit()
    except OSError as error:
        raise BoneAgeError(
            f"Cannot read {path}: {error.strerror}. Give a folder made by boneage age-groups."
        ) from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise BoneAgeError(f"{path} is damaged, or not a model from boneage age-groups ({cause}).") from error
