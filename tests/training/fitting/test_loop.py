"""The loop, with the parts that only a GPU or a newer processor would choose forced on any processor."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from boneage.imaging.frame import Frame
from boneage.imaging.preprocessing import FramedHand
from boneage.training.fitting import batches, loop
from boneage.training.fitting.age_stages import LabelledHands, age_stage, age_weights
from boneage.training.fitting.checkpoint import restore
from boneage.training.fitting.hardware import Hardware
from boneage.training.fitting.teacher import taught_months
from boneage.training.networks.age import AgeNetwork
from boneage.training.recipe import Recipe

CPU = Hardware(torch.device("cpu"), bfloat16=False, cores=1)
MONTHS = np.linspace(20, 200, 24, dtype=np.float32)


class WithWorkers(Hardware):
    loader_workers = 2


def disc(row):
    """It grows with age."""
    pixels = 100 * (np.hypot(*np.indices((64, 64)) - 32) < MONTHS[row] / 8)
    pixels = (pixels + np.random.default_rng(row).normal(50, 5, pixels.shape)).astype(np.float32)
    return FramedHand(pixels, Frame.around(pixels), (1, 1), (80, 50))


def prepared(**changes):
    settings = {"epochs": 6, "batch_size": 8, "learning_rate": 3e-3, "preprocessing": {"size": 64}} | changes
    recipe = Recipe(backbone="ice", **settings)
    torch.manual_seed(0)
    network, hands = AgeNetwork(recipe, pretrained=False), LabelledHands(disc, np.ones_like(MONTHS), MONTHS)
    return network, age_stage("fold", network, hands, recipe, CPU, rows=range(24), held_out=[0, 23])


def losses(checkpoint, hardware=CPU, **changes):
    return [epoch["loss"] for epoch in loop.fit(*prepared(**changes), checkpoint, hardware, lambda *_: None)]


def test_the_loss_falls(tmp_path):
    first, *_, last = losses(tmp_path / "plain")
    assert last < 0.9 * first


@pytest.mark.parametrize("forks", {batches._FORKS, False})
def test_loader_processes_or_threads_change_nothing_and_need_no_dev_shm(forks, monkeypatch):
    monkeypatch.setattr(batches, "_FORKS", forks)
    _, stage = prepared()
    plain, ahead = (list(batches.batches(stage, 1, 1, each)) for each in (CPU, WithWorkers(CPU.device, False, 1)))
    torch.testing.assert_close(ahead, plain, rtol=0, atol=0)
    assert len(ahead) == 14 and not ahead[0][0].is_shared()


def test_bfloat16_changes_a_steps_loss_and_gradients_little():
    results = []
    for bfloat16 in (False, True):
        network, stage = prepared()
        torch.nn.init.normal_(network.head.weight, std=0.02)
        *inputs, target = next(batches.batches(stage, 0, 0, CPU))
        # With fixed statistics: those of so small a batch magnify any rounding.
        loss = loop.backward(network.eval(), stage, inputs, target, replace(CPU, bfloat16=bfloat16))
        results.append((loss.item(), torch.cat([each.grad.flatten() for each in network.parameters()])))
    (exact, exact_gradient), (reduced, reduced_gradient) = results
    assert reduced == pytest.approx(exact, rel=0.01) and not reduced_gradient.equal(exact_gradient)
    assert torch.cosine_similarity(exact_gradient, reduced_gradient, dim=0) > 0.98


@pytest.mark.parametrize(("seconds", "chosen"), [(0.5, True), (0.95, False), (2, False)])
def test_bfloat16_is_chosen_only_where_it_is_clearly_faster(seconds, chosen, tmp_path, monkeypatch):
    clock, used, backward = [0.0], [], loop.backward

    def step(*arguments):
        used.append(arguments[-1].bfloat16)
        clock[0] += seconds if used[-1] else 1
        return backward(*arguments[:-1], CPU)

    monkeypatch.setattr(loop, "backward", step)
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    losses(tmp_path / "run", replace(CPU, bfloat16=None), epochs=1)
    assert used[-3:] == [chosen] * 3 and restore(tmp_path / "run").bfloat16 is chosen


def test_a_loss_that_is_no_number_stops_the_stage_and_spoils_no_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    network, stage = prepared()
    stage = replace(stage, learning_rate=lambda epoch: 1e-3 if epoch < 1 else 1e30)
    with pytest.raises(loop.DivergedError, match="epoch 2"):
        loop.fit(network, stage, tmp_path / "run", CPU, lambda *_: None)
    restore(tmp_path / "run", network)
    assert all(each.isfinite().all() for each in network.parameters())


@pytest.mark.parametrize(("batch", "processes", "each"), [(32, 1, 32), (32, 2, 16), (32, 8, 8), (4, 8, 4)])
def test_batch_norm_gets_eight_images_in_each_process(batch, processes, each):
    _, stage = prepared(batch_size=batch)
    images, *_ = next(batches.batches(stage, 0, 0, replace(CPU, rank=processes - 1, processes=processes)))
    assert len(images) == each


def test_agreement_shows_each_hand_twice_and_costs_only_where_the_views_differ():
    network, stage = prepared(agreement=1)
    images, _, months = next(batches.batches(stage, 0, 0, CPU))
    assert len(images) == 16 and months[::2].equal(months[1::2]) and not images[0].equal(images[1])
    logits = torch.randn(8, len(network.bin_months))
    assert network.disagreement(logits.repeat_interleave(2, 0)) == 0 < network.disagreement(logits)


def test_rare_ages_are_drawn_as_often_as_their_weight_says():
    months = np.repeat([24.0, 150.0], [4, 20])
    weights = age_weights(months, 0.5)
    assert weights[0] / weights[-1] == pytest.approx(5**0.5) and weights.mean() == pytest.approx(1)
    stage = replace(prepared()[1], weights=weights)
    drawn = Counter(row for epoch in range(300) for row in batches._drawn_rows(stage, epoch))
    np.testing.assert_allclose([drawn[row] / 300 for row in range(24)], weights, atol=0.08)


def test_a_fold_learns_from_the_labels_and_the_teacher_in_their_shares():
    recipe = Recipe(backbone="ice", preprocessing={"size": 64}, teacher={"backbone": "ice", "share": 0.75})
    network, hands = AgeNetwork(recipe, pretrained=False), LabelledHands(disc, np.ones_like(MONTHS), MONTHS, MONTHS + 9)
    stage = age_stage("fold", network, hands, recipe, CPU, rows=range(24), held_out=[0])
    *_, targets = next(batches.batches(stage, 0, 0, CPU))
    logits, labels = torch.randn(len(targets), len(network.bin_months)), targets[:, 0]
    expected = 0.25 * network.loss(logits, labels) + 0.75 * network.loss(logits, labels + 9)
    assert stage.loss(logits, targets).item() == pytest.approx(expected.item())


def test_a_teacher_is_trained_once_and_reads_every_hand(tmp_path):
    teacher = {"backbone": "ice", "epochs": 30, "learning_rate": 3e-3}
    recipe = Recipe(batch_size=8, preprocessing={"size": 64}, augmentation={"equipment": 0}, teacher=teacher)
    hands, steps = LabelledHands(disc, np.ones_like(MONTHS), MONTHS), []
    first, again = (
        taught_months(hands, range(0, 24, 2), recipe, CPU, tmp_path, lambda *step: steps.append(step)) for _ in range(2)
    )
    assert np.corrcoef(first[1::2], MONTHS[1::2])[0, 1] > 0.8
    assert (first == again).all() and steps.count(("Teacher", 1, 60)) == 1
