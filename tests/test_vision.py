import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, sparse

from stel_nbs import DenseSift, VisualWords, intersection_kernel, load_images


@pytest.fixture
def levels(rng):
    return rng.integers(256, size=(12, 20), dtype=np.uint8)


def test_every_way_of_saving_a_picture_loads_the_same(tmp_path, levels):
    folder, image = tmp_path / "größe 图片", Image.fromarray(levels)
    (folder / ".ipynb_checkpoints").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    image.save(folder / "naïve.PNG")
    image.convert("RGB").save(folder / "rgb.bmp")
    image.convert("RGBA").save(folder / "opaque.png")
    image.convert("LA").save(folder / "grey and alpha.png")
    image.convert("P").save(folder / "palette.gif")
    image.convert("CMYK").save(folder / "cmyk.tif")
    image.rotate(90, expand=True).save(folder / "turned.png", exif=turned)
    Image.fromarray(levels.astype(np.uint16) * 257).save(folder / "deep.png")
    Image.fromarray((levels.astype(np.uint16) * 257).astype(">u2")).save(folder / "deep.TIFF")
    Image.fromarray(levels / np.float32(255)).save(folder / "float.tif")
    cv2.imencode(".png", np.dstack([levels.astype(np.uint16) * 257] * 3))[1].tofile(
        folder / "deep colour.png"
    )
    image.save(folder / ".ipynb_checkpoints" / "naïve-checkpoint.png")
    for junk in (".DS_Store", "._rgb.bmp", "Thumbs.db", "notes.txt"):
        (folder / junk).write_bytes(b"junk")
    found = load_images(folder)
    assert len(found.images) == 11 and found.target is None
    for name, loaded in zip(found.filenames, found.images):
        np.testing.assert_allclose(loaded, np.dstack([levels / 255] * 3), atol=1e-6, err_msg=name)


def test_transparent_pixels_are_white(tmp_path):
    Image.new("RGBA", (4, 4), (200, 0, 0, 0)).save(tmp_path / "a.png")
    Image.new("P", (4, 4), 0).save(tmp_path / "b.gif", transparency=0)
    assert load_images(tmp_path, (2, 2)).images.min() == 1


def test_classes_order_and_mixed_sizes(tmp_path):
    for name, size in [("b/10.png", (9, 5)), ("b/9.png", (4, 30)), ("a/deeper/1.png", (7, 7))]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size).save(tmp_path / name)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    found = load_images(tmp_path, (6, 8), grey=True)
    assert found.filenames == ["a/deeper/1.png", "b/9.png", "b/10.png"] and found.target.tolist() == [0, 1, 1]
    assert found.images.shape == (3, 6, 8) and found.images.dtype == np.float32
    Image.new("L", (3, 3)).save(tmp_path / "loose.png")
    with pytest.raises(ValueError, match="loose.png"):
        load_images(tmp_path)


@pytest.mark.parametrize("damage", ["cut", "empty", "enormous", "float to 255"])
def test_a_bad_file_is_named(tmp_path, levels, damage):
    path = tmp_path / ("bad.tif" if damage == "float to 255" else "bad.jpg")
    if damage == "enormous":
        Image.new("1", (10_000, 10_000)).save(path, "PNG")
    elif damage == "float to 255":
        Image.fromarray(levels.astype(np.float32)).save(path)
    else:
        Image.fromarray(np.tile(levels, (9, 9))).save(path)
        path.write_bytes(path.read_bytes()[: 2000 * (damage == "cut")])
    with pytest.raises(ValueError, match=path.name):
        load_images(tmp_path)


def test_nothing_to_load(tmp_path):
    with pytest.raises(ValueError, match="no images"):
        load_images(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        load_images(tmp_path / "absent")


def test_video(tmp_path):
    writer = cv2.VideoWriter(
        str(path := tmp_path / "vidéo.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (32, 16)
    )
    for frame in range(40):
        writer.write(np.full((16, 32, 3), (0, 0, 6 * frame), np.uint8))
    writer.release()
    np.testing.assert_allclose(
        load_images(path, (2, 2)).images[:, 0, 0], np.outer(np.arange(40) * 6 / 255, [1, 0, 0]), atol=0.03
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match="cut short"):
        load_images(path)


@pytest.mark.parametrize(("side", "step", "pad"), [(16, 8, False), (12, 3, True), (10, 7, False)])
def test_sift_matches_its_definition(side, step, pad, rng):
    image, sift, cell = rng.random((29, 37)).astype(np.float32), DenseSift(side, step, pad=pad), side / 4
    smooth = ndimage.gaussian_filter(image, side / 20, mode="mirror")
    down, across = (ndimage.correlate1d(smooth, [-0.5, 0, 0.5], axis, mode="mirror") for axis in (0, 1))
    turns = (np.arctan2(down, across)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    planes = np.hypot(down, across)[..., None] * np.maximum(0, 1 - np.abs(turns))

    def tents(length):
        centres = sift.edges(length)[:, None] + ((np.arange(4) + 0.5) * cell).astype(int)
        return np.maximum(0, 1 - np.abs(centres[..., None] - np.arange(length)) / cell)

    raw = np.einsum("riy,cjx,yxd->rcijd", tents(29), tents(37), planes, optimize=True)
    raw = raw.reshape(*raw.shape[:2], 128)
    capped = np.minimum(raw / np.linalg.norm(raw, axis=2, keepdims=True), 0.2)
    np.testing.assert_allclose(
        sift.describe(image), capped / np.linalg.norm(capped, axis=2, keepdims=True), atol=3e-3
    )


def test_sift_on_awkward_images(levels):
    assert not DenseSift().describe(np.full((20, 20), 0.5)).any()
    with pytest.raises(ValueError, match="smaller than a SIFT patch"):
        DenseSift().transform([levels])
    with pytest.raises(ValueError, match="divide by 255"):
        DenseSift(8).transform([levels.astype(float)])


def test_words_do_not_depend_on_threads_or_laziness(rng):
    images, sift = [rng.random((40, 30 + 8 * n)) for n in range(5)], DenseSift(8, 4)
    one = VisualWords(9, tessellation=(2, 1), random_state=0).fit_transform(sift.transform(images))
    two = VisualWords(9, tessellation=(2, 1), random_state=0, n_jobs=2).fit_transform(sift.lazily(images))
    assert np.array_equal(one.toarray(), two.toarray()) and one.sum(axis=1).tolist() == [
        9 * (6 + 2 * n) for n in range(5)
    ]


@given(st.integers(1, 70), st.integers(1, 9), st.sampled_from([1, 15, 16, 17, 1100]))
def test_intersection_kernel(n_a, n_b, n_bins):
    A, B = np.split(np.random.default_rng(n_a).poisson(2, (n_a + n_b, n_bins)), [n_a])
    assert np.array_equal(intersection_kernel(A, sparse.csc_array(B)), np.minimum(A[:, None], B).sum(axis=2))
    assert np.array_equal(intersection_kernel(A, n_jobs=2), np.minimum(A[:, None], A).sum(axis=2))
