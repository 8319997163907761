"""From the trained folds to a model folder. Every figure is measured on the exported weights."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from boneage.model.ensemble import EnsembleOutput
from boneage.model.folder import ANATOMY, ENSEMBLE, LOCATOR, NOVELTY, REGIONAL, ModelFolder
from boneage.model.intervals import Intervals
from boneage.model.manifest import FORMAT_VERSION, Fold, Manifest, TrainingData
from boneage.training.data.cache import ImageCache
from boneage.training.data.folds import CALIBRATION, TEST
from boneage.training.data.framing import HandFinder
from boneage.training.finishing.bench import Bench, months_of
from boneage.training.finishing.comparison import compare_with_source
from boneage.training.finishing.export import export_member, merge_members, with_8_bit_weights
from boneage.training.finishing.hand_check import carry_over_hand_check, fit_hand_check, fitting_anatomy_check
from boneage.training.finishing.records import write_records
from boneage.training.fitting.checkpoint import restore
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe
from boneage.training.run_folder import RunFolder

_MOST_ROUNDING_COST_MONTHS = 0.1
_NOISE_IMAGES = 100


def assemble(
    folder: RunFolder,
    rows: pd.DataFrame,
    recipe: Recipe,
    cache: ImageCache,
    networks: dict[int, AgeNetwork],
    *,
    device: torch.device,
    source: ModelFolder | None,
    anatomy_from: ModelFolder | None,
) -> ModelFolder:
    """Keep the best folds, round their weights if that is harmless, calibrate, and score the test rows."""
    locator = folder.locator.read_bytes()
    bench = Bench(rows, recipe, cache, HandFinder(locator, anatomy_from), None if device.type == "cpu" else device)
    held_out, test = (np.flatnonzero(rows["fold"] == split) for split in (CALIBRATION, TEST))
    training = rows[rows["fold"] > CALIBRATION].assign(bone_age_months=np.nan)
    members = {fold: export_member(network, recipe.preprocessing.shape) for fold, network in networks.items()}
    for fold, content in members.items():
        own = training.index[training["fold"] == fold]
        training.loc[own, "bone_age_months"] = months_of(bench.outputs(f"Measuring fold {fold}", content, own))
    maes = (training["bone_age_months"] - training["months"]).abs().groupby(training["fold"]).mean().dropna()
    kept = sorted(maes.nsmallest(recipe.keep).index)

    ensemble, outputs, figures = _choose_precision(bench, merge_members([members[fold] for fold in kept]), held_out)
    errors = bench.errors(outputs, held_out)
    intervals = Intervals.fit(errors, *_interval_inputs(rows.iloc[held_out], outputs))
    figures |= {
        "calibration_mae": np.abs(errors).mean(),
        "calibration_rmse": np.sqrt((errors**2).mean()),
        "calibration_bias": errors.mean(),
        "guessing_mae": (rows["months"].iloc[held_out] - training["months"].mean()).abs().mean(),
        "mean_half_width": intervals.half_width_months(*_interval_inputs(rows.iloc[held_out], outputs)).mean(),
    }
    scored = {"held-out": _with_predictions(rows.iloc[held_out], outputs, intervals)}
    if len(test):
        on_test = bench.outputs("Scoring the test rows", ensemble, test)
        scored["test"] = _with_predictions(rows.iloc[test], on_test, intervals)
        figures |= {"test_mae": np.abs(bench.errors(on_test, test)).mean(), "test_images": len(test)}
    if source:
        from_source = bench.outputs("Measuring the source", source.read(ENSEMBLE), range(len(rows)))
        figures |= compare_with_source(rows, months_of(from_source), months_of(outputs), source.manifest)
        novelty, hand_check = carry_over_hand_check(source, [from_source[row] for row in held_out], outputs)
    else:
        novelty, hand_check = fit_hand_check(bench, ensemble, training.index, held_out, outputs)

    files = {LOCATOR: locator, ENSEMBLE: ensemble, NOVELTY: novelty.to_bytes()}
    anatomy_check = fitting_anatomy_check(bench, held_out)
    terms, usual_range = recipe.terms_of_use, None
    if anatomy_from and anatomy_check:
        usual_range = anatomy_from.manifest.usual_regional_range_months
        borrowed = [name for name in (ANATOMY, REGIONAL) if name in anatomy_from.manifest.sha256]
        files |= {name: anatomy_from.read(name) for name in borrowed}
        if terms != anatomy_from.manifest.terms_of_use:
            terms += f" The terms of {' and '.join(borrowed)}: {anatomy_from.manifest.terms_of_use}"
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        name=recipe.name,
        terms_of_use=terms,
        preprocessing=recipe.preprocessing,
        mirror=recipe.mirror,
        views=recipe.views,
        source=source.identity if source else None,
        folds=[Fold(fold=fold, mae=mae) for fold, mae in maes.items()],
        folds_optimistic=recipe.shared_epochs > 0 or recipe.teacher is not None,
        members=kept,
        intervals=intervals,
        hand_check=hand_check,
        anatomy_check=anatomy_check,
        usual_regional_range_months=usual_range,
        training_data=_describe(training, len(held_out), recipe, source),
        figures=figures,
        recipe=_other_settings(recipe),
        sha256={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    histories = {fold: restore(folder.checkpoint(fold)).history for fold in range(recipe.folds + 1)}
    write_records(folder.records, scored, training, histories, ModelFolder(folder.out, manifest))
    return ModelFolder.write(folder.out, manifest, files)


def _other_settings(recipe: Recipe) -> dict[str, Any]:
    """A manifest is made to be shared, so it names another model by its identity and not by its path."""
    settings = recipe.model_dump(
        mode="json", exclude={"name", "terms_of_use", "training_data", "preprocessing", "views"}
    )
    if recipe.locator.source:
        settings["locator"]["source"] = ModelFolder.named(recipe.locator.source).identity
    return settings


def _choose_precision(
    bench: Bench, exact: bytes, held_out: NDArray
) -> tuple[bytes, list[EnsembleOutput], dict[str, float]]:
    rounded = with_8_bit_weights(exact)
    from_exact = bench.outputs("Calibrating", exact, held_out)
    from_rounded = bench.outputs("Trying 8-bit weights", rounded, held_out)
    cost = np.abs(bench.errors(from_rounded, held_out)).mean() - np.abs(bench.errors(from_exact, held_out)).mean()
    content, outputs, bits = (
        (rounded, from_rounded, 8) if cost <= _MOST_ROUNDING_COST_MONTHS else (exact, from_exact, 32)
    )
    some = slice(None, None, -(-len(held_out) // _NOISE_IMAGES))
    from_noisy = bench.outputs("Trying noise", content, held_out[some], bench.noisy_hand)
    shift = np.abs(months_of(from_noisy) - months_of(outputs[some])).mean()
    return content, outputs, {"rounding_cost": cost, "noise_shift": shift, "weight_bits": bits}


def _interval_inputs(rows: pd.DataFrame, outputs: list[EnsembleOutput]) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    sd, spread = np.array([(each.sd_months, each.spread_months) for each in outputs]).T
    return months_of(outputs), sd, spread, (rows["sex"] == "male").to_numpy()


def _with_predictions(rows: pd.DataFrame, outputs: list[EnsembleOutput], intervals: Intervals) -> pd.DataFrame:
    months, half_width = months_of(outputs), intervals.half_width_months(*_interval_inputs(rows, outputs))
    return rows.assign(
        bone_age_months=months, lower_months=(months - half_width).clip(0), upper_months=months + half_width
    )


def _describe(training: pd.DataFrame, held_out: int, recipe: Recipe, source: ModelFolder | None) -> TrainingData:
    """A tuned model still knows the ages and the sexes that its source learnt."""
    ages, sexes = training["months"].tolist(), set(training["sex"])
    if source:
        ages += source.manifest.training_data.bone_age_range_months
        sexes.update(source.manifest.training_data.sexes)
    return TrainingData(
        description=recipe.training_data,
        images=len(training),
        calibration_images=held_out,
        bone_age_range_months=(min(ages), max(ages)),
        sexes=sorted(sexes),
    )
