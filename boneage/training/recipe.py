"""A training recipe: every setting that shapes a model. docs/training.md describes the keys."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from boneage.core.errors import UsageError
from boneage.core.settings import load_settings
from boneage.imaging.preprocessing import Preprocessing, View, plain_views
from boneage.model.folder import ModelFolder

RECIPES = Path(__file__).with_name("recipes")


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class AugmentationRecipe(_Section):
    probability: float = Field(default=0.9, ge=0, le=1)
    rotation_degrees: float = Field(default=15, ge=0, le=180)
    zoom: float = Field(default=0.1, ge=0, lt=1)
    aspect: float = Field(default=0, ge=0, lt=1)
    shift: float = Field(default=0.03, ge=0, lt=0.5)
    flip: bool = True
    gamma: float = Field(default=1.7, ge=1)
    sharpness: float = Field(default=0.7, ge=0, le=1)
    equipment: float = Field(default=0.8, ge=0, le=1)


class LocatorRecipe(_Section):
    # None follows the recipe, so that pretrained = false asks for no download at all.
    pretrained: bool | None = None
    # A model folder, or "bundled", whose locator is taken in place of training one.
    source: str = ""
    images: int = Field(default=4000, ge=1)
    scenes: int = Field(default=160_000, ge=64)
    rounds: int = Field(default=4, ge=1, le=20)


class TeacherRecipe(_Section):
    """A network too slow to ship, whose readings of the training hands the folds learn beside the labels."""

    backbone: str
    epochs: int = Field(default=16, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)
    drop_path: float = Field(default=0.2, ge=0, lt=1)
    share: float = Field(default=0.5, gt=0, le=1)


class Recipe(_Section):
    name: str = Field(default="custom", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")
    training_data: str = ""
    terms_of_use: str = "The terms of the training data apply. Research software, not a medical device."

    backbone: str = "resnet34.a1_in1k"
    pretrained: bool = True
    folds: int = Field(default=5, ge=2, le=20)
    keep: int = Field(default=4, ge=1)
    calibration_fraction: float = Field(default=0.1, gt=0, le=0.5)
    calibration_young: int = Field(default=0, ge=0)
    epochs: int = Field(default=40, ge=1)
    shared_epochs: int = Field(default=0, ge=0)
    frozen_before: str = ""
    start_scale: float = Field(default=1, gt=0, le=1)
    batch_size: int = Field(default=32, ge=2)
    learning_rate: float = Field(default=1e-3, gt=0)
    schedule: Literal["linear", "restart", "constant"] = "linear"
    weight_decay: float = Field(default=0.05, ge=0)
    drop_path: float = Field(default=0, ge=0, lt=1)
    agreement: float = Field(default=0, ge=0)
    age_balance: float = Field(default=0.5, ge=0, le=1)
    anatomy: bool = True
    mirror: bool = True
    views: tuple[View, ...] = Field(default=(), max_length=16)
    seed: int = Field(default=0, ge=0)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    preprocessing: Preprocessing = Preprocessing()
    augmentation: AugmentationRecipe = AugmentationRecipe()
    locator: LocatorRecipe = LocatorRecipe()
    teacher: TeacherRecipe | None = None

    @model_validator(mode="after")
    def _settings_fit_together(self) -> Self:
        if self.keep > self.folds:
            raise ValueError(f"keep ({self.keep}) cannot be more than folds ({self.folds})")
        return self

    @property
    def all_views(self) -> tuple[View, ...]:
        return self.views or plain_views(self.mirror)


def for_source(recipe: Recipe, source: ModelFolder | None) -> Recipe:
    """The recipe with what a model that is being tuned fixes, and with what it suggests."""
    if source is None:
        if recipe.frozen_before and not recipe.shared_epochs:
            raise UsageError("frozen_before needs shared_epochs, which train the layers that it freezes.")
        return recipe
    manifest, members = source.manifest, len(source.manifest.members)
    given = {key: getattr(recipe, key) for key in recipe.model_fields_set}
    fixed = {key: getattr(manifest, key) for key in ("preprocessing", "mirror", "views", "terms_of_use")}
    fixed |= {"backbone": manifest.recipe["backbone"], "shared_epochs": 0, "folds": max(members, 2), "keep": members}
    if clashes := [key for key, value in fixed.items() if given.get(key, value) != value]:
        raise UsageError(f"--from takes {', '.join(clashes)} from its model. Leave that out, or use --config tune.")
    suggested = {
        "frozen_before": manifest.recipe["frozen_before"],
        "training_data": f"Local images, after: {manifest.training_data.description}",
    }
    return Recipe(**suggested | given | fixed)


def load_recipe(name_or_file: str | Path = "default", overrides: Iterable[str] = ()) -> Recipe:
    """A built-in recipe by name, or a TOML file, with `KEY=VALUE` overrides."""
    built_in = {path.stem: path for path in RECIPES.glob("*.toml")}
    path = built_in.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise UsageError(f"--config {name_or_file} is neither a file nor one of: {', '.join(sorted(built_in))}.")
    return load_settings(Recipe, path, overrides)
