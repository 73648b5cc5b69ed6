"""Perception that is trained before the agent, and what else a run may start with."""

import itertools

import numpy as np
import PIL.Image
import pytest
import torch

from cell_core.errors import UserError
from cell_core.policies import Policy
from cell_geometry.games import RecordedGame, write_game
from cell_geometry.steering import Steering
from cell_geometry.wires import Wire, random_wire
from cell_learn import runs
from cell_learn.agents.encoders import as_tensors
from cell_learn.agents.networks import Actor
from cell_learn.attention import attention_sheet, grad_cam
from cell_learn.checkpoints import load_checkpoint
from cell_learn.collection.pool import Pool
from cell_learn.environments.wire_loop.camera import ToolCamera
from cell_learn.environments.wire_loop.examples import outline
from cell_learn.environments.wire_loop.game import WireLoop
from cell_learn.environments.wire_loop.settings import Appearance
from cell_learn.head_start import HeadStart
from cell_learn.perception.network import Perception, as_pictures
from cell_learn.perception.pretraining import Pretraining, mirrored
from cell_learn.perception.rollout import Warp
from cell_learn.runner import Order, train
from cell_learn.training import Trainer

PLAIN = Appearance(**dict.fromkeys(Appearance.model_fields.keys() - {"palette"}, 0))
TINY = (
    "steps=310",
    "updates_after=0",
    "collection.random_steps=0",
    "evaluation={episodes: 1, final_episodes: 1}",
    "network.perception={examples: 100, epochs: 1}",
)


@pytest.fixture
def tiny(recipe):
    return lambda *changes: recipe(*TINY, *changes, name="wire_loop_polar_3")


def test_the_outline_of_a_circle():
    radius, stations = 0.05, np.arange(8) * 0.009
    wire = Wire([(0.2, 1 / radius)])
    short, left, *crowding = np.split(0.01 * outline(wire, 0, np.array([0, 0.003, 0])), 4)
    assert short == pytest.approx(stations - radius * np.sin(stations / radius), abs=1e-6)
    assert left == pytest.approx(radius * (1 - np.cos(stations / radius)) - 0.003, abs=1e-6)
    assert np.abs(crowding).max() < 1e-6


def test_a_mirrored_example_is_that_of_the_mirrored_wire():
    arcs = np.array([(0.03, 2), (0.06, 40), (0.16, -29), (0.06, 40), (1.2, 0.5)])
    pair = []
    for side in (1, -1):
        wire, end = Wire(arcs * (1, side)), np.array([0.04, 0.004 * side, 0.3 * side])
        picture = ToolCamera(wire, 40, PLAIN, 0, np.random.default_rng(0)).classes(end)
        example = {"outline": outline(wire, 0.04, end), "segmentation": picture}
        example["motion"] = np.append(end, 0.1 * side)
        pair.append(as_tensors({name: each[None] for name, each in example.items()}))
    assert pair[0]["outline"][0, 16:].max() > 0.5
    for name in ("outline", "motion"):
        assert mirrored(name, pair[0][name]).numpy() == pytest.approx(
            pair[1][name].numpy(), abs=1e-5
        )
    assert (mirrored("segmentation", pair[0]["segmentation"]) != pair[1]["segmentation"]).sum() < 25


def test_the_warp_shows_the_wire_where_the_camera_would_see_it():
    game = WireLoop(appearance=PLAIN.model_dump(), lead=0.02)
    errors = []
    for example in itertools.islice(game.examples(0, ["later"]), 40):
        now, later = (as_pictures(torch.tensor(example[name][None])) for name in ("image", "later"))
        warped = Warp(40)(now, torch.tensor(example["motion"][None]))
        errors.append([(each - later)[..., 14:24, 10:30].abs().mean() for each in (warped, now)])
    warped, unwarped = np.median(errors, axis=0)
    assert warped < unwarped / 3


def test_pretraining_learns_where_the_wire_is(tiny):
    chosen = tiny("network.perception={examples: 1500, epochs: 6}")
    pool, settings = Pool(chosen), chosen.network.perception
    examples = pool.examples(0, 1500, ["outline"])
    short, left, *_ = np.split(examples["outline"] - examples["outline"].mean(0), 4, axis=1)
    torch.manual_seed(0)
    figures = Pretraining(Perception(pool.describe()[0], settings), settings, 40).fit(examples)
    assert figures["outline_error_mm"] < 0.5 * 10 * np.hypot(short, left).mean()


@pytest.mark.parametrize(
    ("target", "rollout", "figure"),
    [
        ("outline", "motion", "outline_error_mm"),
        ("picture", "warp", "picture_error"),
        ("segmentation", "model", "rollout_error"),
        ("segmentation", "none", "wire_overlap"),
    ],
)
def test_each_perception_is_trained_frozen_and_exported(tiny, tmp_path, target, rollout, figure):
    chosen = tiny(f"network.perception={{target: {target}, rollout: {rollout}}}")
    assert train(Order(chosen, "tiny", 0, tmp_path)).status == "finished"
    stored = load_checkpoint(tmp_path / runs.PERCEPTION)
    assert figure in stored["figures"]
    networks = load_checkpoint(tmp_path / runs.CHECKPOINT)["trainer"]["levels"][0]["agent"][
        "networks"
    ]
    for name, values in stored["weights"].items():
        np.testing.assert_array_equal(networks[f"actor.encoder.perception.{name}"], values)

    policy = Policy(tmp_path / runs.POLICY)
    actor = Actor(policy.layout, chosen.network, chosen.agent).eval()
    actor.load_state_dict({k: torch.tensor(networks[f"actor.{k}"]) for k in actor.state_dict()})
    seen = next(WireLoop().examples(0, []))
    batch = {name: values[None] for name, values in seen.items()}
    assert policy(seen) == pytest.approx(actor(as_tensors(batch)).detach().numpy()[0], abs=1e-3)
    assert attention_sheet(tmp_path).shape == (320, 8 * 160, 3)


def test_a_perception_is_borrowed_only_if_it_fits(tiny, tmp_path):
    train(Order(tiny(), "tiny", 0, first := tmp_path / "first"))
    borrowing = f"network.perception.folder={first}"
    train(Order(tiny(borrowing), "tiny", 1, second := tmp_path / "second"))
    assert (first / runs.PERCEPTION).stat().st_size == (second / runs.PERCEPTION).stat().st_size
    np.testing.assert_equal(*(load_checkpoint(each / runs.PERCEPTION) for each in (first, second)))
    with pytest.raises(UserError, match=r"has target outline.* the recipe has target picture"):
        train(Order(tiny(borrowing, "network.perception.target=picture"), "", 0, second, 1, True))
    assert (second / runs.POLICY).exists()


def test_perception_needs_the_wire_loop(recipe, tmp_path):
    with pytest.raises(UserError, match="needs the wire loop's observations"):
        train(Order(recipe("network.perception={}"), "tiny", 0, tmp_path))


def test_recorded_games_fill_the_buffer_and_earn_updates(tiny, tmp_path):
    frames = list(itertools.islice(WireLoop().examples(0, []), 5))
    observations = {name: np.stack([each[name] for each in frames]) for name in frames[0]}
    game = RecordedGame(Steering(), observations, np.zeros((4, 5), np.float32), touched=True)
    write_game(game, tmp_path / "a.safetensors")
    chosen = tiny(f"experience.folder={tmp_path}", "network.perception=null")
    trainer = Trainer(chosen, 0, pool := Pool(chosen))
    HeadStart(chosen, trainer, pool, None).give(0, tmp_path)
    stored = trainer.levels[0].memory.standard.batch(np.arange(4))
    assert stored.rewards == pytest.approx([-0.1, 1, -0.1, -1])
    assert stored.terminated.tolist() == [False, False, False, True]
    assert (stored.next_observations["image"] == observations["image"][1:]).all()
    assert (trainer.levels[0].updates_owed, trainer.counts.steps) == (8, 0)
    other = tiny(f"experience.folder={tmp_path}", "environment.options.actions=cartesian")
    with pytest.raises(UserError, match="was played with actions='polar'"):
        HeadStart(other, trainer, pool, None)


def test_grad_cam_marks_what_moves_an_action_in_either_direction(tiny):
    chosen = tiny("network.perception=null")
    torch.manual_seed(0)
    actor = Actor(Pool(chosen).describe()[0], chosen.network, chosen.agent)
    for layer in actor.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.bias.data.zero_()
    image = np.zeros((1, 40, 40, 3), np.uint8)
    image[0, 4:10, 28:34] = 255
    seen = {"image": image, "motion": np.zeros((1, 4), np.float32)}
    (heat,) = grad_cam(actor, seen)
    assert heat[:4, 6:].sum() == pytest.approx(heat.sum())
    assert heat.max() > 0
    for name in ("weight3", "bias3"):
        actor.head.get_parameter(name).data.neg_()
    assert grad_cam(actor, seen)[0] == pytest.approx(heat)


@pytest.fixture
def palette(tmp_path):
    photo, mask = np.zeros((20, 30, 3), np.uint8), np.zeros((20, 30), np.uint8)
    photo[:], photo[:, 10:14], mask[:, 10:14] = (10, 90, 10), (250, 20, 200), 1
    PIL.Image.fromarray(photo).save(tmp_path / "Photo.PNG")
    PIL.Image.fromarray(mask).save(tmp_path / "mask.png")
    return tmp_path


def test_a_palette_gives_each_kind_its_photographed_colours(palette):
    look = Appearance(texture=0, noise=0, light=0, palette={"folder": str(palette)})
    rng = np.random.default_rng(0)
    for _ in range(3):
        camera = ToolCamera(random_wire(rng), 40, look, 1, rng)
        picture, kinds = camera.picture(np.zeros(3)), camera.classes(np.zeros(3))
        assert np.median(picture[kinds == 0], axis=0).tolist() == [10, 90, 10]
        assert np.median(picture[kinds == 1], axis=0) == pytest.approx([250, 20, 200], abs=8)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.zeros((20, 30)), "has 1 shades"),
        (np.arange(600).reshape(20, 30) % 9, "has 9 shades"),
        (np.eye(20), "differ in size"),
        (None, "one image named mask"),
    ],
)
def test_a_mask_that_cannot_be_used_is_named(palette, mask, message):
    (palette / "mask.png").unlink()
    if mask is not None:
        PIL.Image.fromarray(mask.astype(np.uint8)).save(palette / "mask.png")
    with pytest.raises(UserError, match=message):
        WireLoop(appearance={"palette": {"folder": str(palette)}}).reset(seed=0)
