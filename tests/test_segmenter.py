"""Masks and parts from colours: planted answers, awkward collections, and the command."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from stel_nbs import Segmenter, load_images, load_model, plot_parts, save_model
from stel_nbs.commands.folders import save_picture
from stel_nbs.stels.poses import recentred
from stel_nbs.stels.synthetic import planted_images, posed_images
from stel_nbs.tasks import segmenter
from stel_nbs.vision.arrays import resize, to_bytes, to_grey

DUCKS = posed_images(random_state=3)
STORED = Path(__file__).parent / "format2"


@pytest.fixture(scope="module")
def model():
    return Segmenter(random_state=0).fit(DUCKS.images)


def iou(masks, truths):
    return (masks & truths).sum() / (masks | truths).sum()


def write(folder, images):
    for number, image in enumerate(images):
        save_picture(image, folder / f"{number}.png")
    return folder


@pytest.mark.parametrize("seed", [4, 5, 6])
def test_planted_poses_and_parts_are_found(seed):
    ducks = posed_images(random_state=seed)
    fitted = Segmenter(random_state=0).fit(ducks.images)
    found = list(fitted.segment(ducks.images))
    is_duck = ducks.labels > 0
    assert (fitted.n_stels_, fitted.figure_) == (5, [0, 1, 2, 3])
    assert iou(np.array([each.mask for each in found]), is_duck) > 0.94
    assert (
        adjusted_rand_score(ducks.labels[is_duck], np.array([each.labels for each in found])[is_duck]) > 0.85
    )
    ours = np.array(recentred([each.pose for each in found]))
    truth = np.array(recentred(ducks.poses))
    # A head or a tail may be painted in the ground's colour, and what is left does not say which way it faces.
    is_whole = np.array([iou(each.mask, own) > 0.95 for each, own in zip(found, is_duck)])
    assert is_whole.mean() > 0.7 and len(set((ours[:, 0] == truth[:, 0])[is_whole])) == 1
    assert (np.median(abs(ours - truth), axis=0)[1:] < [0.04, 0.015, 0.015]).all()


def test_a_model_of_one_way_of_facing_labels_the_other():
    facing = np.array(
        [image[:, ::-1] if pose.mirrored else image for image, pose in zip(DUCKS.images, DUCKS.poses)]
    )
    fitted = Segmenter(random_state=0).fit(facing)
    as_seen = fitted.predict(facing)
    mirrored = fitted.predict(facing[:, :, ::-1])[:, :, ::-1]
    assert np.mean((as_seen == mirrored)[np.isin(as_seen, fitted.figure_)]) > 0.95


@pytest.mark.parametrize(
    ("n_parts", "n_channels", "shape"), [(2, 3, "cells"), (3, 1, "cells"), (8, 3, "cells"), (4, 3, "wedges")]
)
def test_parts_that_fill_the_frame_are_counted(n_parts, n_channels, shape):
    planted = planted_images(n_parts, size=40, n_channels=n_channels, shape=shape, random_state=0)
    fitted = Segmenter(random_state=0).fit(planted.images)
    assert fitted.n_stels_ == n_parts and 0 < len(fitted.figure_) < n_parts
    assert adjusted_rand_score(planted.labels.ravel(), fitted.predict(planted.images).ravel()) > 0.95


@pytest.mark.parametrize("n_stels", [2, 3, 9])
def test_a_fixed_count_changes_the_parts_and_not_the_masks(n_stels, model):
    fixed = Segmenter(n_stels=n_stels, random_state=0).fit(DUCKS.images)
    assert fixed.stels_.shape == (n_stels, 64, 64) and np.allclose(fixed.stels_.sum(axis=0), 1, atol=1e-4)
    assert np.array_equal(fixed.masks(DUCKS.images[:4]), model.masks(DUCKS.images[:4]))


def test_a_mask_is_the_stels_that_are_named(model):
    labels = model.predict(DUCKS.images[:3])
    assert np.array_equal(model.masks(DUCKS.images[:3]), np.isin(labels, model.figure_))
    named = pickle.loads(pickle.dumps(model)).set_params(figure=[1, 4])
    assert np.array_equal(named.masks(DUCKS.images[:3]), np.isin(labels, [1, 4]))
    with pytest.raises(ValueError, match="from 0 to 4"):
        named.set_params(figure=[5]).masks(DUCKS.images[:3])


def test_paths_arrays_threads_and_files_agree(model, tmp_path):
    folder = write(tmp_path / "ducks", DUCKS.images)
    expected = model.predict(DUCKS.images)
    save_model(Segmenter(random_state=0, n_jobs=2).fit(folder), tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    for images in (
        folder,
        str(folder),
        load_images(folder),
        [folder / f"{n}.png" for n in range(24)],
        list(to_bytes(DUCKS.images)),
    ):
        assert np.array_equal(loaded.predict(images), expected)
    assert plot_parts(loaded, folder).axes[0].get_title() == "0.png"


def test_a_stored_segmenter_still_opens():
    with np.load(STORED / "segmenter_answers.npz") as stored:
        assert (
            np.mean(load_model(STORED / "segmenter.npz").predict(stored["images"]) == stored["labels"]) > 0.99
        )


def test_a_large_picture_has_edges_of_its_own(model):
    large = posed_images(4, size=1500, random_state=3)
    truths = large.labels > 0
    # The best that enlarging could do, from a small mask without a fault.
    coarse = [resize(resize(truth.astype(np.float32), (256, 256)), truth.shape) > 0.5 for truth in truths]
    assert (model.masks(large.images) != truths).sum() < (coarse != truths).sum() / 2


def test_ignoring_colour_is_the_same_as_having_none():
    pictures = to_bytes(DUCKS.images[:8])
    greys = np.array([to_grey(picture) for picture in pictures])
    expected = Segmenter(random_state=0).fit(greys).predict(greys)
    assert np.array_equal(Segmenter(grey=True, random_state=0).fit(pictures).predict(pictures), expected)
    assert iou(Segmenter(random_state=0).fit(greys).masks(greys), DUCKS.labels[:8] > 0) > 0.6


@pytest.mark.parametrize(("radius", "shift", "floor"), [(5, 25, 1), (10, 25, 1), (10, 25, 0.5), (12, 0, 1)])
def test_a_small_ball_is_followed_even_if_it_never_moved(radius, shift, floor, rng):
    def balls(reach):
        centres = 50 + rng.uniform(-reach, reach, (12, 2, 1, 1))
        masks = np.linalg.norm(np.indices((100, 100)) - centres, axis=1) < radius
        room = np.where(np.arange(100) < 60, 1, floor)[:, None, None]
        return np.where(masks[..., None], (0.8, 0.1, 0.1), room), masks

    fitted = Segmenter(random_state=0).fit(balls(shift)[0])
    images, masks = balls(25)
    assert min(map(iou, fitted.masks(images), masks)) > 0.85
    assert not fitted.masks(np.ones((1, 100, 100))).any()


def test_a_hole_in_a_product_stays_open(rng):
    radii = np.linalg.norm(np.indices((120, 120)) - rng.uniform(45, 75, (8, 2, 1, 1)), axis=1)
    rings = (radii > 18) & (radii < 32)
    images = np.where(rings[..., None], rng.uniform(0, 0.7, (8, 1, 1, 3)), 1)
    assert iou(Segmenter(random_state=0).fit(images).masks(images), rings) > 0.9


def test_two_images_are_enough():
    assert (
        iou(Segmenter(random_state=0).fit(DUCKS.images[:2]).masks(DUCKS.images[:2]), DUCKS.labels[:2] > 0)
        > 0.9
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_images", [2, 6])
def test_blank_images_have_no_figure(n_images):
    blank = np.ones((n_images, 30, 40))
    assert not Segmenter(random_state=0).fit(blank).masks(blank).any()


@pytest.mark.filterwarnings("error")
def test_any_shapes_may_be_mixed(rng):
    images = [rng.random(shape) for shape in [(1, 1), (2, 900), (700, 3, 3), (50, 60, 4)]] + [
        np.zeros((9, 9)),
        *DUCKS.images[:2],
    ]
    labels = Segmenter(random_state=0).fit(images).predict(images)
    assert [each.shape for each in labels] == [image.shape[:2] for image in images]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"features": "sift"}, "'colour' or 'dino'"),
        ({"n_stels": 1}, "from 2 to 64"),
        ({"figure": "head"}, "must name"),
        ({"size": 2}, "at least 4"),
        ({"size": 10**5}, "lower size"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises((ValueError, MemoryError), match=message):
        Segmenter(**parameters).fit(DUCKS.images[:3])


def test_memory_does_not_grow_with_the_folder(model, tmp_path, monkeypatch):
    monkeypatch.setattr(segmenter, "MOST_LEARNT", 8)
    folder = write(tmp_path, np.tile(DUCKS.images[:8], (6, 1, 1, 1)))
    one_picture = 96 * 96 * 3
    tracemalloc.start()
    _, sample = model.survey(folder)
    _, peak_of_survey = tracemalloc.get_traced_memory()
    held = [tracemalloc.get_traced_memory()[0] for _ in model.segment(folder)]
    tracemalloc.stop()
    assert len(sample) == 8 and peak_of_survey < 44 * one_picture
    assert held[47] - held[15] < 8 * one_picture


def test_a_large_folder_is_sampled_without_a_rhythm(tmp_path):
    for number in range(128):
        save_picture(np.ones((4, 4)), tmp_path / f"{number}.jpg")
        save_picture(np.zeros((4, 4)), tmp_path / f"{number}-mask.png")
    names, sample = Segmenter(random_state=0).survey(tmp_path)
    assert (len(names), len(sample)) == (256, 128)
    assert 0.35 < np.mean(sample) / 255 < 0.65  # the share of photographs


def test_the_commands_files(stel, model, tmp_path):
    write(tmp_path / "in", DUCKS.images)
    assert "5 stels; in the figure: 0,1,2,3" in stel("segment", "in")
    (expected,) = model.segment(DUCKS.images[:1])

    def read(kind, out="segments"):
        return np.asarray(Image.open(tmp_path / out / kind / "0.png"))

    assert np.array_equal(read("labels"), expected.labels)
    assert read("masks").dtype == np.uint8 and np.array_equal(read("masks"), 255 * expected.mask)
    assert np.array_equal(read("cutouts")[..., 3], read("masks"))
    assert np.array_equal(read("cutouts")[..., :3], to_bytes(DUCKS.images[0]) * expected.mask[..., None])

    stel("segment", "in", "--model", "segments/model.npz", "--figure", "1,3", "--out", "chosen")
    assert np.array_equal(read("masks", "chosen") > 0, np.isin(expected.labels, [1, 3]))
    assert load_model(tmp_path / "chosen/model.npz").chosen_figure() == [1, 3]
    for options, message in [
        (["--figure", "9"], "from 0 to 4"),
        (["--features", "dino"], "learnt on colour"),
    ]:
        assert message in stel(
            "segment", "in", "--model", "segments/model.npz", "--out", "no", *options, fails=True
        )
    assert sorted(os.listdir(tmp_path)) == ["chosen", "in", "segments"]


def test_the_command_applies_the_papers_model_from_a_file_of_format_1(stel, tmp_path, rng):
    saved = STORED.with_name("format1") / "em.npz"
    images = to_bytes(rng.random((2, 16, 16)))
    stel("segment", write(tmp_path / "in", images), "--model", saved, "--figure", "0")
    labels = np.asarray(Image.open(tmp_path / "segments/labels/1.png"))
    assert np.mean(labels == load_model(saved).predict(images)[1]) > 0.98
    assert np.array_equal(np.asarray(Image.open(tmp_path / "segments/masks/1.png")) > 0, labels == 0)


def test_without_the_extra_one_line_says_what_to_do(tmp_path):
    write(tmp_path / "in", DUCKS.images[:2])
    script = "import sys; sys.modules['transformers'] = None; from stel_nbs.commands.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "segment", "in", "--features", "dino"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode and "pip install torch transformers" in line and os.listdir(tmp_path) == ["in"]
