import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from boneage.core.errors import BoneAgeError
from boneage.training import run as training_run
from boneage.training.finishing.summary import summary_lines
from boneage.training.fitting.loop import DivergedError
from boneage.training.run import train
from tests.training.small_run import RECIPE, SMALL, small_recipe


def test_the_model_keeps_the_best_folds_and_leaves_its_records(trained, run, tmp_path):
    manifest, records = json.loads((trained.path / "manifest.json").read_text()), trained.path / "training"
    assert manifest["members"] == sorted(fold["fold"] for fold in sorted(manifest["folds"], key=lambda f: f["mae"])[:2])
    assert RECIPE.parent.as_posix() not in json.dumps(manifest)
    held_out, folds = (pd.read_csv(records / f"{name}-predictions.csv") for name in ("held-out", "out-of-fold"))
    assert len({*held_out["id"], *folds["id"]}) == len(held_out) + len(folds) == 60
    first, second = (load_file(trained.path / "checkpoints" / f"fold-{fold}.safetensors") for fold in (1, 2))
    for key, frozen in [("layer1.0.conv1.weight", True), ("bn1.running_mean", True), ("layer2.0.conv1.weight", False)]:
        assert first[f"network/backbone.network.{key}"].equal(second[f"network/backbone.network.{key}"]) is frozen
    curves = pd.read_csv(records / "learning-curves.csv")
    assert curves["loss"].iloc[-1] < curves["loss"].iloc[0]
    assert run("validate", records / "held-out-predictions.csv", "--out", tmp_path).status == 0
    mae = json.loads((tmp_path / "summary.json").read_text())["overall"]["mae"]
    assert mae == pytest.approx(manifest["figures"]["calibration_mae"], abs=0.01)


def test_a_killed_run_and_separate_fold_jobs_end_with_the_same_model(data, trained, tmp_path):
    script = (
        "import os, sys; from boneage.training.run import *\n"
        "import boneage.training.fitting.loop as loop; loop.CHECKPOINT_SECONDS = 0\n"
        "def kill(step, done, total): step.startswith('Fold') and done == 3 and os.kill(os.getpid(), 9)\n"
        "train(*sys.argv[1:4], load_recipe(sys.argv[4], sys.argv[5:]), fold=2, progress=kill)"
    )
    assert subprocess.run([sys.executable, "-c", script, *data, tmp_path, RECIPE, *SMALL]).returncode == -signal.SIGKILL
    with pytest.raises(BoneAgeError, match=r"other settings \(learning_rate\)"):
        train(*data, tmp_path, small_recipe("learning_rate=0.1"))
    steps = []
    assert train(*data, tmp_path, small_recipe(), fold=2, progress=lambda *step: steps.append(step)) is None
    name, done, _ = steps[0]
    assert name.startswith("Fold 2 of 3") and done == 4  # the very step after the kill, within an epoch
    assert train(*data, tmp_path, small_recipe()).manifest == trained.manifest


def test_two_torchrun_processes_learn_as_one_does(data, trained, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "-m",
        "boneage",
    ]
    options = ["--images", data[1], "--out", tmp_path, "--config", RECIPE, *(f"--set={each}" for each in SMALL)]
    command, env = [*launch, "train", data[0], *options], os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    ran = subprocess.run(command, env=env, timeout=600, capture_output=True, text=True)
    assert ran.returncode == 0 and "leaked" not in ran.stderr, ran.stderr
    one, two = (pd.read_csv(path / "training" / "learning-curves.csv")["loss"] for path in (trained.path, tmp_path))
    assert two[1:].mean() == pytest.approx(one[1:].mean(), rel=0.1)


def test_every_problem_is_listed_before_training(data, run, tmp_path):
    images = shutil.copytree(data[1], tmp_path / "images")
    (images / "synthetic-001.dcm").unlink()
    (images / "synthetic-002.dcm").write_bytes(b"nothing")
    labels = pd.read_csv(data[0])
    labels.loc[2, "bone_age_months"], labels.loc[3, "id"], labels.loc[6, "sex"] = 900, "synthetic-006", "female"
    labels.to_csv(tmp_path / "labels.csv", index=False)
    outcome = run("train", tmp_path / "labels.csv", "--images", images, "--out", tmp_path / "model")
    assert outcome.status == 1
    for problem in (
        "line 2: image missing",
        "line 3: unreadable",
        "line 4: bone age",
        "lines 5, 7: duplicate",
        "line 8: the image's header says male",
    ):
        assert problem in outcome.err
    assert "synthetic" not in outcome.err


def test_tensorboard_reads_the_learning_curves(trained):
    curves = pd.read_csv(trained.path / "training" / "learning-curves.csv").query("stage == 'fold 2'")
    events = EventAccumulator(str(trained.path / "training" / "tensorboard" / "fold-2")).Reload()
    for name in ("loss", "validation_mae"):
        assert [each.step for each in events.Scalars(name)] == [2, 3, 4]
        assert [each.value for each in events.Scalars(name)] == pytest.approx(curves[name].tolist(), rel=1e-3)


@pytest.mark.parametrize(("mae", "said"), [(33.0, True), (9.0, False)])
def test_a_model_that_has_learnt_nothing_is_called_so(trained, mae, said):
    manifest = trained.manifest.model_copy(update={"figures": {"calibration_mae": mae, "guessing_mae": 34.0}})
    text = " ".join(summary_lines(replace(trained, manifest=manifest)))
    assert "the mean gives 34.00" in text and ("learnt nothing" in text) is said


def test_a_diverged_fold_is_left_out_and_the_locator_is_trained(data, tmp_path, monkeypatch, caplog):
    def fit(network, stage, *arguments, real=training_run.fit):
        if stage.name.startswith("Fold 1"):
            raise DivergedError("Fold 1 diverged.")
        return real(network, stage, *arguments)

    monkeypatch.setattr(training_run, "fit", fit)
    own_locator = ["locator.source=", "locator.pretrained=false", "locator.scenes=64"]
    recipe, steps = small_recipe(*own_locator, "preprocessing.placement=when-needed", "folds=2", "epochs=2"), []
    model = train(*data, tmp_path, recipe, progress=lambda step, *_: steps.append(step))
    assert model.manifest.members == [2] and "Fold 1 diverged. It is left out." in caplog.text
    assert any("validation MAE" in step and "left in the whole run" in step for step in steps)


def test_a_backbone_that_cannot_be_exported_fails_before_the_first_step(data, tmp_path, monkeypatch):
    def export(*_, **__):
        raise torch.onnx.OnnxExporterError("no such operator")

    monkeypatch.setattr(torch.onnx, "export", export)
    with pytest.raises(BoneAgeError, match=r"cannot be exported.*no such operator"):
        train(*data, tmp_path, small_recipe())
    assert not list(tmp_path.rglob("*.safetensors")) and not list(tmp_path.rglob("settings.json"))


def test_an_image_replaced_by_one_of_the_same_size_is_noticed(data, trained, tmp_path):
    images = shutil.copytree(data[1], tmp_path / "images")
    assert train(data[0], images, trained.path, small_recipe()).identity == trained.identity
    content = bytearray((images / "synthetic-001.dcm").read_bytes())
    content[-1] ^= 1
    (images / "synthetic-001.dcm").write_bytes(content)
    with pytest.raises(BoneAgeError, match="the labels or images"):
        train(data[0], images, trained.path, small_recipe())
