import numpy as np
import pandas as pd
import pytest
import torch

from boneage.imaging import anatomy
from boneage.imaging.anatomy import CARPUS, DIP, FINGERS, MCP, PIP, RADIUS, THUMB, TIP, ULNA
from boneage.imaging.frame import Frame
from boneage.training.anatomy import regions, scenes
from boneage.training.anatomy.joints import read_joints
from boneage.training.anatomy.network import JointNetwork, anatomy_loss
from boneage.training.anatomy.puppet import Puppet, bent, spread
from boneage.training.fitting.hardware import Hardware
from boneage.training.networks.age import AgeNetwork
from tests.skeleton import POINTS, drawn

HAND = scenes.MarkedHand((drawn() * 255).astype(np.uint8), Frame(96, 112, 140, 180), POINTS)


@pytest.mark.parametrize("mirrored", [False, True])
def test_unnumbered_boxes_become_the_right_landmarks(mirrored, tmp_path):
    shares = np.abs([mirrored, 0] - POINTS / 224)
    kinds = {"Wrist": [CARPUS], "Radius": [RADIUS], "Ulna": [ULNA], "DIP": DIP}
    kinds |= {"MCP": [*MCP, THUMB[0]], "PIP": [*PIP, THUMB[1]]}
    boxes = [(kind, *shares[n] - 0.02, *shares[n] + 0.02) for kind, numbers in kinds.items() for n in numbers]
    table = pd.DataFrame(boxes, columns=["joint", "left", "top", "right", "bottom"]).sample(frac=1, random_state=0)
    table.assign(id=1, folder="train", labeller="expert").to_csv(tmp_path / "joints.csv")
    np.testing.assert_allclose(read_joints(tmp_path / "joints.csv")["points"].item(), shares, atol=1e-9)


def test_a_puppet_at_rest_is_the_hand_itself():
    posed = Puppet(drawn(), POINTS).posed(np.zeros((5, 3)), np.ones((5, 3)))
    np.testing.assert_allclose(posed.greys, drawn(), atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_puppets_landmarks_move_with_its_pixels(seed):
    rng, hand = np.random.default_rng(seed), Puppet(drawn(), POINTS)
    for posed in (spread(hand, rng), bent(hand, rng, oblique=True)):
        x, y = posed.points[FINGERS].astype(int).T
        assert posed.greys[y, x].min() > 0.5 and np.abs(posed.points - POINTS).max() > 1
    assert posed.points[TIP[0], 0] > POINTS[TIP[0], 0] + 5  # towards the thumb


def test_a_scenes_targets_read_back_as_the_places_of_its_joints(monkeypatch):
    monkeypatch.setattr(scenes, "through_equipment", lambda greys, *_: greys)
    on_joints, faults = [], np.zeros(4)
    for seed in range(60):
        (greys, _), targets = scenes.make_scene(lambda: HAND, np.random.default_rng(seed))
        found = anatomy.read_maps(np.log(1000 * targets + 1e-9))
        x, y = found.points[found.seen > 0.5].astype(int).T
        on_joints.append(np.median(greys[y, x]) > greys.mean() + 0.5)
        faults += [*targets[anatomy.LANDMARKS :].any((1, 2)), found.seen[RADIUS] < 0.5]
    assert np.mean(on_joints) > 0.8 and faults.min() >= 3


def test_the_loss_is_the_cross_entropy_with_absence_as_one_more_class():
    torch.manual_seed(0)
    inputs, targets = zip(*(scenes.make_scene(lambda: HAND, np.random.default_rng(n)) for n in range(6)), strict=True)
    maps, targets = JointNetwork(pretrained=False)(torch.tensor(np.stack(inputs))), torch.tensor(np.stack(targets))
    maps = torch.cat([maps[:, : anatomy.LANDMARKS], -50 + 0 * maps[:, anatomy.LANDMARKS :]], 1)
    targets[:, anatomy.LANDMARKS :], targets[0, RADIUS] = 0, 0
    logits, wanted = (each[:, : anatomy.LANDMARKS].flatten(2).flatten(0, 1) for each in (maps, targets))
    expected = torch.nn.functional.cross_entropy(
        torch.cat([logits, torch.zeros(len(logits), 1)], 1), torch.cat([wanted, 1 - wanted.sum(1, keepdim=True)], 1)
    )
    assert anatomy_loss(maps, targets).item() == pytest.approx(expected.item(), rel=1e-4)


def test_a_hand_gives_two_different_looks_at_each_region_in_turn():
    hardware, network = Hardware(torch.device("cpu"), False, 1), AgeNetwork(regions.RECIPE, pretrained=False)
    stage = regions.region_stage(network, [HAND], np.ones(1, np.float32), np.full(1, 90, np.float32), hardware)
    tiles, male, months = map(np.array, zip(*stage.examples(0, 0, np.random.default_rng(0)), strict=True))
    assert (male == 1).all() and (months == 90).all() and not (tiles[::2] == tiles[1::2]).all()
    shapes = (tiles[:, 0] != 0).mean(2)  # each row's share inside the outline, which mirroring leaves alone
    apart = np.abs(shapes[::2, None] - shapes[None, 1::2]).mean(2)
    assert apart.diagonal().mean() < apart.mean()
