"""`VideoLayers` and `stel layers`, on planted videos of the kinds that people have."""

import tracemalloc
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from stel_nbs import VideoLayers, load_images, load_model, save_model
from stel_nbs.commands.folders import save_picture
from stel_nbs.commands.layers import filming
from stel_nbs.grids.synthetic import sprite_video
from stel_nbs.reproduce.demo_data import photograph
from stel_nbs.reproduce.filming import sprite_overlaps
from stel_nbs.tasks import shots
from stel_nbs.tasks.shots import Measured, takes
from stel_nbs.vision.arrays import to_bytes
from stel_nbs.vision.synthetic import CROSSING, Actor, planted_film

FILM = planted_film(8, random_state=0)
STILL = {"pan": 0, "zoom": 0, "roll": 0}
STORED = Path(__file__).parent / "format2"


def fit(frames, **parameters):
    return VideoLayers(**{"random_state": 0, "n_jobs": 2} | parameters).fit(frames)


def worst_overlap(model, truth):
    return sprite_overlaps(np.array(model.labels_), truth).min()


@pytest.fixture(scope="module")
def model():
    return fit(FILM.frames)


def test_two_sprites_in_no_order_each_get_a_layer():
    video = sprite_video(20, random_state=5)
    assert worst_overlap(fit(video.colours[video.words]), video.layers) > 85


@pytest.mark.parametrize(
    ("actors", "camera"),
    [
        (CROSSING, STILL),
        ([Actor((0.8, 0.5), (0.002, 0))], STILL),
        ([Actor((0.3, 0.25), (0.03, 0)), Actor((1.4, 0.75), (-0.012, 0))], STILL),
        ([Actor((0.8, 0.5), (0.2, 0.1))], {}),
        ([Actor((0.6, 0.9), (0.02, 0), 0.3)], {}),
    ],
    ids=["a still camera", "slow", "two speeds", "fast", "cut off by the frame"],
)
def test_kinds_of_motion(actors, camera):
    film = planted_film(9, (240, 428), actors, **camera, random_state=1)
    with warnings.catch_warnings(action="error"):
        assert worst_overlap(fit(film.frames), film.layers) > 85


@pytest.mark.parametrize(("large", "small"), [(0.17, 0.08), (0.25, 0.1)])
def test_a_small_sprite_keeps_its_number_as_it_crosses_a_large_one(large, small):
    actors = Actor((0.5, 0.5), (0.04, 0), large), Actor((1.2, 0.5), (-0.038, 0), small)
    film = planted_film(19, (240, 428), actors, random_state=0)
    assert worst_overlap(fit(film.frames), film.layers) > 80


def test_a_fade_and_a_flash_are_no_cuts():
    gains = np.array([0.25, 0.4, 0.6, 0.8, 0.5, 1, 0.5, 0.5])[:, None, None, None]
    found = fit(FILM.frames * gains / 255)
    assert found.cuts_ == [] and worst_overlap(found, FILM.layers) > 85


def test_an_empty_scene_before_and_after_has_no_ghost():
    film = planted_film(5, actors=[Actor((0.4, 0.5), (0.2, 0))], **STILL, random_state=0)
    empty = 8 * [film.backgrounds[0]]
    masks = np.array(fit([*empty, *film.frames, *empty]).masks_)
    assert not masks[:8].any() and not masks[13:].any()
    assert sprite_overlaps(masks[8:13].astype(int), film.layers) > 85


def test_a_creeping_thing_is_not_taken_for_a_row_of_pauses():
    film = planted_film(7, actors=CROSSING[:1], **STILL, random_state=0)
    assert worst_overlap(fit(film.frames.repeat(8, axis=0)), film.layers.repeat(8, axis=0)) > 85


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (120, 2)])
def test_a_plain_backdrop_does_not_follow_the_sprite(level, noise, rng):
    truth = planted_film(6, actors=CROSSING[:1], random_state=0).layers
    frames = np.where(truth, 230, level) + rng.normal(0, noise, truth.shape)
    found = fit(frames / 255)
    assert worst_overlap(found, truth) > 85 and found.panorama_.shape == (120, 214, 4)


def test_a_long_title_is_not_the_panorama():
    assert fit([*20 * [0 * FILM.frames[0]], *FILM.frames[:4]]).panorama_frames_ == (20, 23)


def test_faint_frames_are_named_as_the_cause():
    with pytest.warns(UserWarning, match="Stretch their contrast"):
        fit(FILM.frames[:3].astype(np.uint16) * 16)


def test_the_panorama_is_the_background():
    film = planted_film(12, **STILL, random_state=0)
    panorama = fit(film.frames).panorama_
    assert panorama.shape == (120, 214, 4) and (panorama[..., 3] == 255).mean() > 0.97
    errors = abs(panorama[..., :3].astype(int) - film.backgrounds[0]).max(axis=2)
    assert np.median(errors[film.layers[6] > 0]) < 10


@pytest.mark.parametrize(
    "frames",
    [
        planted_film(6, actors=[], random_state=0).frames,
        planted_film(6, actors=[], **STILL, noise=0.03, random_state=0).frames,
        FILM.frames[[0, 0, 0]],
        np.zeros((3, 2, 2, 3)),
    ],
    ids=["a pan", "noise", "a freeze", "black"],
)
def test_nothing_moves(frames):
    with pytest.warns(UserWarning, match="Nothing moves"):
        found = fit(frames)
    assert np.shape(found.masks_) == frames.shape[:3] and not np.any(found.masks_)
    assert found.panorama_[..., 3].any()


def test_a_walk_down_a_corridor_is_warned_of():
    y, x = np.mgrid[-120:120, -214:214].astype(np.float32) / 250 + 1e-4
    depth = np.minimum(np.minimum(1.5 / abs(x), 1 / abs(y)), 14)
    walls = to_bytes(photograph("china"))
    frames = [
        cv2.remap(walls, 70 * (depth + 0.08 * t) + 50 * x * depth, 100 * (x + y) * depth + 200, 1, None, 2)
        for t in range(8)
    ]
    with warnings.catch_warnings(record=True, action="always") as said:
        assert np.mean(fit(frames).masks_) < 0.06
    assert any("deep scene" in str(each.message) for each in said)


def test_each_shot_has_its_own_layers():
    other = planted_film(5, (90, 120), CROSSING[:1], random_state=3)
    flash = np.full_like(FILM.frames[0], 255)
    with pytest.warns(UserWarning, match="neither neighbour get empty masks: 1 of 17"):
        found = fit([*other.frames, *FILM.frames, flash, *FILM.frames[:3]])
    assert found.cuts_ == [5, 13, 14] and found.panorama_frames_ == (5, 12)
    assert sprite_overlaps(np.array(found.labels_[:5]), other.layers).min() > 85
    assert sprite_overlaps(np.array(found.labels_[5:13]), FILM.layers).min() > 85


def test_bars_repeats_floats_and_threads_change_nothing(model):
    barred = np.pad(FILM.frames, [(0, 0), (0, 0), (30, 30), (0, 0)]).repeat(2, axis=0) / 255
    found = fit(barred, n_jobs=1)
    assert np.array_equal(found.labels_, np.pad(model.labels_, [(0, 0), (0, 0), (30, 30)]).repeat(2, axis=0))
    assert np.array_equal(found.panorama_, model.panorama_)


def test_grey_frames_and_one_sprite():
    film = planted_film(5, actors=CROSSING[:1], random_state=0)
    assert worst_overlap(fit(film.frames.mean(axis=3) / 255), film.layers) > 80
    lumped = fit(FILM.frames[:4], n_sprites=1)
    assert lumped.n_sprites_ == 1 and worst_overlap(lumped, FILM.layers[:4].clip(max=1)) > 85


def test_a_long_video_keeps_its_numbers_and_its_memory(monkeypatch):
    monkeypatch.setattr(shots, "LONGEST_TAKE", 22)
    monkeypatch.setattr(shots, "AHEAD", 0)
    actors = [Actor((0.3, 0.25), (0.03, 0)), Actor((1.4, 0.75), (-0.04, 0), 0.175)]
    film = planted_film(52, actors=actors, zoom=0, random_state=0)
    peaks = []
    for n_frames in (34, 52):
        tracemalloc.start()
        found = fit(film.frames[:n_frames])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert worst_overlap(found, film.layers) > 85 and peaks[1] < 1.1 * peaks[0]


@given(st.lists(st.integers(1, 260), min_size=1, max_size=4))
def test_every_frame_is_answered_once_within_its_shot(lengths):
    keys = [
        Measured((shot, t), None, "a step" if t < length - 1 else None)
        for shot, length in enumerate(lengths)
        for t in range(length)
    ]
    found = list(takes(keys))
    assert [take[t] for take, answered in found for t in answered] == keys
    assert all(len({each.key[0] for each in take}) == 1 and len(take) <= 100 for take, _ in found)


@pytest.mark.parametrize(
    ("frames", "parameters", "message"),
    [
        ([], {}, "no frame"),
        (FILM.frames[:1], {}, "one frame"),
        (FILM.frames[0], {}, "one colour image"),
        (
            [planted_film(1, random_state=seed).frames[0][::-1] // (1 + seed % 2 * 3) for seed in range(3)],
            {},
            "same scene",
        ),
        (FILM.frames, {"n_sprites": 9}, "number of sprites"),
        (iter(FILM.frames), {}, "must be a list"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_the_last_fit(model, frames, parameters, message):
    again = VideoLayers(**parameters)
    again.panorama_ = model.panorama_
    with pytest.raises(ValueError, match=message):
        again.fit(frames)
    assert again.panorama_ is model.panorama_


def test_saved_models_open(model, tmp_path):
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert np.array_equal(loaded.labels_, model.labels_) and np.array_equal(loaded.panorama_, model.panorama_)

    stored = load_model(STORED / "video_layers.npz")
    truth = planted_film(3, (60, 107), random_state=0).layers
    assert (stored.n_frames_, stored.n_sprites_, stored.cuts_, stored.panorama_frames_) == (3, 2, [], (0, 2))
    assert worst_overlap(stored, truth) > 85 and stored.panorama_.shape[2] == 4


def test_the_command(model, stel, tmp_path):
    for number, frame in enumerate(FILM.frames, 8):
        save_picture(frame, tmp_path / "in" / f"{number}.png")
    assert "8 frames, and 2 sprites" in stel("layers", "in")
    out = tmp_path / "layers"
    assert np.array_equal(Image.open(out / "masks/10.png"), 255 * model.masks_[2])
    assert np.array_equal(Image.open(out / "labels/10.png"), model.labels_[2])
    assert np.array_equal(Image.open(out / "panorama.png"), model.panorama_)
    assert len(load_images(out / "layers.mp4").images) == 8

    assert "one frame" in stel("layers", "in/8.png", "--overwrite", fails=True)
    assert (out / "masks/10.png").exists()

    with filming(tmp_path / "clip.mp4", (120, 214)) as film:
        for frame in FILM.frames[:4]:
            film(frame)
    stel("layers", "clip.mp4", "--overwrite")
    assert sorted(path.name for path in (out / "masks").iterdir()) == [f"clip-{n:06}.png" for n in range(4)]
    assert (np.asarray(Image.open(out / "masks/clip-000001.png")) == 255 * (FILM.layers[1] > 0)).mean() > 0.98
