"""Files as cameras, microscopes, editors and file servers leave them."""

import io
import os
import pickle
import struct

import av
import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from stel_nbs import load_images


def test_every_way_of_saving_a_picture_loads_the_same(tmp_path, levels):
    folder = tmp_path / "größe 图片"
    image = Image.fromarray(levels)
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


def test_every_page_is_an_image(tmp_path, rng):
    pages = rng.integers(256, size=(5, 12, 20), dtype=np.uint8)
    first, *rest = map(Image.fromarray, pages)
    for name in ("a.gif", "b.png", "c.tif", "d.webp"):
        first.save(tmp_path / name, save_all=True, append_images=rest, lossless=True)
    tifffile.imwrite(tmp_path / "e.tif", pages.astype(np.uint16) * 257, imagej=True)
    tifffile.imwrite(tmp_path / "f.tif", pages, bigtiff=True, compression="lzw")
    found = load_images(tmp_path, grey=True)
    np.testing.assert_allclose(found.images, np.tile(pages / 255, (6, 1, 1)), atol=1e-6)
    assert (
        found.filenames[4:6] == ["a.gif[4]", "b.png[0]"] and len(load_images(tmp_path / "c.tif").images) == 5
    )


def test_previews_are_not_pages(tmp_path, levels):
    with tifffile.TiffWriter(tmp_path / "scan.tif") as tiff:
        tiff.write(levels[::2, ::2], subfiletype=1)
        tiff.write(levels)
    with tifffile.TiffWriter(tmp_path / "slide.tif") as tiff:
        tiff.write(levels[::2, ::2], subfiletype=1, subifds=1)
        tiff.write(levels)
    photograph = Image.fromarray(levels).convert("RGB")
    photograph.save(tmp_path / "phone.jpg", "MPO", save_all=True, append_images=[photograph.reduce(2)])
    found = load_images(tmp_path, grey=True)
    assert found.filenames == ["phone.jpg", "scan.tif", "slide.tif"] and {
        image.shape for image in found.images
    } == {(12, 20)}


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_files_keep_their_depth_and_share_one_scale(bits, tmp_path, rng):
    white = 2**bits - 1
    bright = rng.integers(white + 1, size=(12, 20, 3), dtype=np.uint16)
    dark = bright // 50
    opaque = np.dstack([dark, np.full((12, 20), 65535, np.uint16)])
    for name, values in [("1.png", dark), ("2.ppm", dark), ("3.png", opaque)]:
        cv2.imencode(name[1:], values[..., [2, 1, 0, 3][: values.shape[2]]])[1].tofile(tmp_path / name)
    tifffile.imwrite(tmp_path / "4.tif", dark.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    tifffile.imwrite(
        tmp_path / "5.tif", opaque, photometric="rgb", extrasamples=["unassalpha"], byteorder=">"
    )
    Image.fromarray(dark[..., 0]).save(tmp_path / "6.png")
    tifffile.imwrite(tmp_path / "7.tif", bright, compression="lzw")
    expected = [dark] * 5 + [dark[..., [0, 0, 0]], bright]
    np.testing.assert_allclose(load_images(tmp_path).images, np.divide(expected, white), atol=1e-6)
    np.testing.assert_allclose(load_images(tmp_path / "1.png", bits=bits).images[0], dark / white, atol=1e-6)
    with pytest.raises(ValueError, match="7.tif: its values need more than bits"):
        load_images(tmp_path, bits=bits - 1)


def test_a_file_that_states_its_depth_is_believed(tmp_path, rng):
    values = rng.integers(4096, size=(64, 64, 3), dtype=np.uint16)
    grey = np.ascontiguousarray(values[..., 0])
    (tmp_path / "1.ppm").write_bytes(b"P6 64 64 4095\n" + values.astype(">u2").tobytes())
    (tmp_path / "2.pgm").write_bytes(b"P5 64 64 4095\n" + grey.astype(">u2").tobytes())
    (tmp_path / "3.jp2").write_bytes(imagecodecs.jpeg2k_encode(grey, bitspersample=12, reversible=True))
    tifffile.imwrite(tmp_path / "4.tif", grey)
    expected = [values, *[values[..., [0, 0, 0]]] * 3]
    np.testing.assert_allclose(load_images(tmp_path).images, np.divide(expected, 4095), atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"truncate": True},
        {"imagej": True, "truncate": True},
        {"volumetric": True, "tile": (16, 16)},
        {"planarconfig": "separate"},
        {"bigtiff": True, "byteorder": ">"},
        {"compression": "png"},
    ],
)
def test_stacks_as_microscopes_write_them(options, tmp_path, rng):
    pages = rng.integers(256, size=(5, 12, 20), dtype=np.uint8)
    tifffile.imwrite(tmp_path / "stack.raw", pages, photometric="minisblack", **options)
    np.testing.assert_allclose(load_images(tmp_path / "stack.raw", grey=True).images, pages / 255, atol=1e-6)


def test_other_deep_tiffs(tmp_path, rng):
    colour = rng.random((12, 20, 3))
    tifffile.imwrite(tmp_path / "1.tif", colour, photometric="rgb")
    deep = (colour[..., 0] * 65535).round().astype(np.uint16)
    tifffile.imwrite(tmp_path / "2.tif", ~deep, photometric="miniswhite")
    half = np.dstack([colour / 2, np.full((12, 20), 0.5)]).astype(np.float32)
    tifffile.imwrite(tmp_path / "3.tif", half, photometric="rgb", extrasamples=["assocalpha"])
    expected = [colour, colour[..., [0, 0, 0]], colour / 2 + 0.5]
    np.testing.assert_allclose(load_images(tmp_path).images, expected, atol=1e-4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_format_is_turned_upright(orientation, tmp_path, levels):
    tags = Image.Exif()
    tags[0x0112] = orientation
    Image.fromarray(levels).save(tmp_path / "a.png", exif=tags)
    Image.fromarray(levels).save(tmp_path / "b.webp", exif=tags, lossless=True)
    for number, (values, compression) in enumerate(
        [(levels, None), (levels, "lzw"), (levels * np.uint16(257), None)]
    ):
        extra = [(0x0112, "H", 1, orientation)]
        tifffile.imwrite(tmp_path / f"{number}.tif", values, compression=compression, extratags=extra)
    with Image.open(tmp_path / "a.png") as stored:
        upright = np.asarray(ImageOps.exif_transpose(stored)) / 255
    np.testing.assert_allclose(load_images(tmp_path, grey=True).images, [upright] * 5, atol=1e-6)


def test_a_phones_formats(tmp_path):
    picture = np.zeros((64, 96, 3), np.uint8)
    picture[:32, :48] = 200, 90, 40
    tags = Image.Exif()
    tags[0x0112] = 6
    on_its_side = Image.fromarray(np.rot90(picture))
    on_its_side.save(tmp_path / "a.avif", exif=tags.tobytes())
    on_its_side.save(tmp_path / "b.jpg", exif=tags)
    pillow_heif.from_pillow(on_its_side).save(tmp_path / "IMG_1.HEIC", exif=tags.tobytes())
    errors = np.abs(load_images(tmp_path).images - picture / 255).mean(axis=(1, 2, 3))
    assert len(errors) == 3 and errors.max() < 0.02


def test_odd_exif_is_no_obstacle(tmp_path):
    def exif(*entries):
        return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + b"".join(entries) + bytes(4)

    turned = struct.pack("<HHII", 0x0112, 3, 1, 6)
    text_for_a_number = struct.pack("<HHI4s", 0x011A, 2, 4, b"abc\0")
    pointer_to_nowhere = struct.pack("<HHII", 0x8769, 4, 1, 10**8)
    odd = [exif(turned, text_for_a_number), exif(turned, pointer_to_nowhere), b"Exif\0\0garbled tags"]
    for number, tags in enumerate(odd):
        Image.new("L", (20, 12)).save(tmp_path / f"{number}.jpg", exif=tags)
    assert [image.shape for image in load_images(tmp_path, grey=True).images] == [
        (20, 12),
        (20, 12),
        (12, 20),
    ]


def test_what_servers_leave_is_not_read(tmp_path, levels):
    litter = [
        "@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg",
        "cats/@eaDir/2.jpg",
        "#recycle/3.png",
        "$RECYCLE.BIN/S-1-5/$R1.png",
        "System Volume Information/4.png",
        "@Recycle/5.png",
        "cats/.@__thumb/6.png",
        "#snapshot/7.png",
        "lost+found/8.png",
        "__MACOSX/cats/9.png",
        "cats/AlbumArtSmall.jpg",
        "cats/~$1.png",
    ]
    for name in ["@home/1.png", "cats/#1.png", *litter]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(levels).save(tmp_path / name)
    assert load_images(tmp_path).filenames == ["@home/1.png", "cats/#1.png"]


def test_links_that_lead_in_a_circle_end(tmp_path, levels):
    for here, there in ["ab", "ba"]:
        (tmp_path / here).mkdir()
        (tmp_path / here / "link").symlink_to(tmp_path / there)
        Image.fromarray(levels).save(tmp_path / here / "1.png")
    assert load_images(tmp_path).filenames == ["a/1.png", "a/link/1.png", "b/1.png", "b/link/1.png"]


def test_all_bad_files_are_named_or_skipped(tmp_path, levels):
    for name in ("2.png", "9.png"):
        Image.fromarray(levels).save(tmp_path / name)
    (tmp_path / "1.jpg").write_text("<html>Not found</html>")
    (tmp_path / "3.heic").touch()
    (tmp_path / "4.png").symlink_to("nowhere")
    os.mkfifo(tmp_path / "5.png")
    with tifffile.TiffWriter(stack := io.BytesIO()) as tiff:
        for _ in range(6):
            tiff.write(levels, contiguous=False)
    (tmp_path / "6.tif").write_bytes(stack.getvalue()[: len(stack.getvalue()) * 7 // 12])
    bad = ["1.jpg", "3.heic", "4.png", "5.png", "6.tif"]
    with pytest.raises(ValueError, match="(?s)" + ".*".join(["5 of the 7", *bad, "skip_unreadable"])):
        load_images(tmp_path)
    with pytest.warns(UserWarning, match="(?s)" + ".*".join(bad)):
        found = load_images(tmp_path, skip_unreadable=True)
    _, filenames, _, _ = found
    assert filenames == ["2.png", "9.png"] and list(pickle.loads(pickle.dumps(found)).skipped) == bad
    with pytest.raises(ValueError, match="1.jpg"):
        load_images(tmp_path / "1.jpg", skip_unreadable=True)


def write_video(path, n_frames=60, first_shown=0, **options):
    """Frame n is a noisy grey of 4n. Those before `first_shown` are hidden by an edit list, as trimming hides them."""
    noise = np.random.default_rng(0).integers(8, size=(n_frames, 32, 48, 3))
    with av.open(str(path), "w", options=options) as video:
        stream = video.add_stream("mpeg4", 10, width=48, height=32, bit_rate=10**6)
        for number in range(n_frames):
            frame = av.VideoFrame.from_ndarray((4 * number + noise[number]).astype(np.uint8), "rgb24")
            frame.pts = number - first_shown
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def frame_numbers(path):
    return (load_images(path, (1, 1), grey=True).images.ravel() * 255 - 3.5) / 4


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_a_video_is_read_whole_or_called_cut(suffix, tmp_path):
    path = write_video(
        tmp_path / f"clip{suffix}", **({"movflags": "faststart"} if suffix in (".mp4", ".mov") else {})
    )
    np.testing.assert_allclose(frame_numbers(path), range(60), atol=0.9)
    whole = path.read_bytes()
    for share in (0.02, 0.4, 0.7):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(ValueError, match="cut short"):
            load_images(path)


def test_a_header_that_counts_other_frames_is_no_fault(tmp_path):
    trimmed = write_video(tmp_path / "trimmed.mp4", first_shown=25)
    with av.open(str(trimmed)) as video:
        assert video.streams.video[0].frames == 60
    np.testing.assert_allclose(frame_numbers(trimmed), range(25, 60), atol=0.9)
    avi = write_video(tmp_path / "overstated.avi")
    data = bytearray(avi.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, 200)
    avi.write_bytes(data)
    with av.open(str(avi)) as video:
        assert video.streams.video[0].frames == 200
    np.testing.assert_allclose(frame_numbers(avi), range(60), atol=0.9)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda frame: np.rot90(frame, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_a_video_is_turned_as_a_player_turns_it(matrix, shown, tmp_path):
    path = tmp_path / "upright.mp4"
    stored = np.zeros((32, 48, 3), np.uint8)
    stored[:16, :16] = 255
    with av.open(str(path), "w") as video:
        stream = video.add_stream("mpeg4", 10, width=48, height=32)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")) + stream.encode())
    unturned = struct.pack(">9i", 2**16, 0, 0, 0, 2**16, 0, 0, 0, 2**30)
    a, b, c, d = (entry * 2**16 for entry in matrix)
    turned = struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 2**30)
    path.write_bytes(turned.join(path.read_bytes().rsplit(unturned, 1)))
    np.testing.assert_allclose(load_images(path).images[0], shown(stored) / 255, atol=0.1)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"), [("slow.wmv", "wmv2", "yuv420p"), ("deep.mkv", "ffv1", "gray16le")]
)
def test_a_time_lapse_of_one_frame_a_second(name, codec, pixels, tmp_path):
    white = 4095 if codec == "ffv1" else 65535
    with av.open(str(tmp_path / name), "w") as video:
        stream = video.add_stream(codec, 1, width=48, height=32, pix_fmt=pixels)
        for number in range(5):
            frame = av.VideoFrame.from_ndarray(np.full((32, 48), white * number // 4, np.uint16), "gray16le")
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    np.testing.assert_allclose(
        load_images(tmp_path / name, (1, 1), grey=True).images.ravel(), np.arange(5) / 4, atol=0.02
    )


def test_a_title_that_is_not_utf8(tmp_path):
    with av.open(str(tmp_path / "clip.avi"), "w") as video:
        video.metadata["title"] = "holiday"
        stream = video.add_stream("mpeg4", 10, width=48, height=32)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 48), np.uint8), "gray")))
        video.mux(stream.encode())
    stored = (tmp_path / "clip.avi").read_bytes()
    assert b"holiday" in stored
    (tmp_path / "clip.avi").write_bytes(stored.replace(b"holiday", b"f\xeate d\xe9"))
    assert len(load_images(tmp_path / "clip.avi").images) == 1


def test_names_that_are_not_text(tmp_path, levels):
    latin = os.fsdecode(b"vid\xe9o")
    video = write_video(tmp_path / "clip.mp4", 5).rename(tmp_path / f"{latin}.mp4")
    assert load_images(video).filenames[4] == f"{latin}-000004"
    tifffile.imwrite(tmp_path / f"{latin}.tif", levels * np.uint16(257))
    assert load_images(tmp_path).filenames == [f"{latin}.tif"]


@pytest.mark.parametrize("name", ["notes.txt", "list.ffconcat"])
def test_text_is_no_video(name, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", 5)
    (tmp_path / name).write_text(f"ffconcat version 1.0\nfile {clip.name}\n" * 50)
    with pytest.raises(ValueError, match="not an image or a video"):
        load_images(tmp_path / name)
