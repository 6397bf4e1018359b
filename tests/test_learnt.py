"""The real network. These need the extra and its weights, and are run by `make test-learnt`."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import data
from sklearn.pipeline import make_pipeline

from stel_nbs import DinoFeatures, Mapper, Segmenter, VisualWords, load_model, save_model
from stel_nbs.commands.folders import save_picture
from stel_nbs.reproduce.demo_data import photograph
from stel_nbs.stels.poses import Pose
from stel_nbs.vision import dino
from stel_nbs.vision.arrays import resize, to_bytes

pytestmark = pytest.mark.learnt
SMALL = DinoFeatures(size=(224, 224))


@pytest.fixture(scope="module")
def horses():
    """One silhouette in coats of many colours, on gravel and on grass; every second one is mirrored."""
    rng = np.random.default_rng(0)
    canvas = np.pad(resize(np.float32(~data.horse()), (200, 200)), 180)
    pictures = []
    masks = []
    for number in range(10):
        (mask,) = Pose(number % 2, rng.uniform(0.8, 1.1), *rng.uniform(-0.08, 0.08, 2)).view(
            canvas[None], (240, 300)
        )
        texture = (data.grass if number % 3 else data.gravel)()[20 * number :][:240, :300, None] / 255
        ground = (0.6 + 0.4 * texture) * rng.uniform(0.6, 1, 3)
        pictures.append(to_bytes(np.where(mask[..., None] > 0.5, rng.uniform(0, 0.4, 3), ground)))
        masks.append(mask > 0.5)
    return np.array(pictures), np.array(masks)


def test_features_and_attention_are_the_networks_own():
    import torch
    from transformers import AutoModel

    picture = resize(data.chelsea(), (140, 196))
    pixels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    plain = AutoModel.from_pretrained(dino.WEIGHTS, attn_implementation="eager")
    with torch.inference_mode():
        output = plain(torch.tensor(pixels).float().permute(2, 0, 1)[None], output_attentions=True)
    features = output.last_hidden_state[0, 5:].numpy()
    attention = output.attentions[-1][0, :, 0, 5:].numpy()
    attention = 140 * (attention / attention.sum(axis=1, keepdims=True)).mean(axis=0)

    (ours,) = DinoFeatures(size=(140, 196)).describe([picture])
    assert ours.features.shape == (10, 14, 384)
    cosines = (ours.features.reshape(140, -1) * features).sum(axis=1) / np.linalg.norm(features, axis=1)
    assert np.allclose(cosines, 1, atol=0.02)  # bfloat16 has three digits
    assert abs(ours.attention.ravel() - attention).mean() < 0.1


def test_masks_mirrors_and_parts(horses, monkeypatch, tmp_path):
    pictures, truths = horses
    batches = []
    run = dino._run
    monkeypatch.setattr(
        dino, "_run", lambda network, batch, *rest: batches.append(len(batch)) or run(network, batch, *rest)
    )
    model = Segmenter(SMALL, random_state=0).fit(pictures)
    found = list(model.segment(pictures))
    masks = model.masks(pictures)
    assert batches == [8, 2]
    assert (masks & truths).sum() / (masks | truths).sum() > 0.9
    assert len({each.pose.mirrored == number % 2 for number, each in enumerate(found)}) == 1
    # The highest point of this silhouette is an ear, and the lowest a hoof.
    inside = [each.labels[each.mask & truth] for each, truth in zip(found, truths)]
    ((ear, hoof),) = {(labels[20], labels[-20]) for labels in inside}
    assert ear != hoof

    save_model(model, tmp_path / "model.npz")
    assert len(pickle.dumps(model)) < 10**6
    assert (
        np.mean(load_model(tmp_path / "model.npz").predict(pictures) == [each.labels for each in found])
        > 0.999
    )


def test_a_stored_segmenter_still_opens(horses):
    pictures, truths = horses
    masks = load_model(Path(__file__).parent / "format2/learnt.npz").masks(pictures[:2])
    assert (masks & truths[:2]).sum() / (masks | truths[:2]).sum() > 0.9


def test_other_weights_are_refused(horses):
    model = load_model(Path(__file__).parent / "format2/learnt.npz")
    model.network_.weights = "facebook/dinov2-small"
    with pytest.raises(ValueError, match="not those"):
        model.masks(horses[0][:1])


def test_images_that_share_no_object_are_reported():
    with pytest.warns(UserWarning, match="share no object"):
        Segmenter(SMALL).fit(
            [data.chelsea(), data.coffee(), data.rocket(), data.astronaut(), data.coins(), data.page()]
        )


def test_in_a_pipeline_with_grey_images_and_a_series():
    images = pd.Series([data.camera(), data.chelsea(), data.coins()], index=[2, 0, 1])
    bags = make_pipeline(DinoFeatures(size=70), VisualWords(4, random_state=0)).fit_transform(images)
    assert np.ravel(bags.sum(axis=1)).tolist() == [25] * 3


def test_the_command_with_weights_in_a_folder_and_no_network(horses, stel, tmp_path):
    from transformers import AutoModel

    AutoModel.from_pretrained(dino.WEIGHTS).save_pretrained(tmp_path / "weights")
    for number, picture in enumerate(horses[0][:2]):
        save_picture(picture, tmp_path / f"in/{number}.jpg")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "nothing")}
    _, line = stel("segment", "in", "--features", "dino", env=offline, fails=True).splitlines()
    assert "--weights" in line
    said = stel("segment", "in", "--weights", "weights", env=offline)
    assert "sheet.png" in said and "leaked" not in said
    mask = np.asarray(Image.open(tmp_path / "segments/masks/1.png")) > 0
    assert (mask & horses[1][1]).sum() / (mask | horses[1][1]).sum() > 0.9

    (tmp_path / "weights").rename(tmp_path / "moved")
    stel(
        "segment", "in", "--model", "segments/model.npz", "--weights", "moved", "--out", "again", env=offline
    )
    assert np.mean((np.asarray(Image.open(tmp_path / "again/masks/1.png")) > 0) == mask) > 0.999


def test_a_map_of_learnt_words_puts_its_pictures_back(tmp_path):
    whole = [photograph(name) for name in ("coffee", "chelsea", "rocket")]
    pictures = [each[shift:, 2 * shift :] for each in whole for shift in (0, 20, 40, 60)]
    mapper = Mapper("dino", random_state=0).fit(pictures)
    assert set(mapper.similar(4, 3).index) == {5, 6, 7}
    save_model(mapper, tmp_path / "map.npz")
    again = load_model(tmp_path / "map.npz")
    assert np.array_equal(again.transform(pictures[::-5]), mapper.positions_[::-5])
    assert again.search(whole[2][:, ::-1]).index[0] >= 8
