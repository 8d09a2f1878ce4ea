"""What is read from a video, against the pictures that it was made of."""

import random
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from films import SIZE, scene, shots, write_sound, write_video
from lookalike.errors import ImageError, NotAnImageError
from lookalike.images.decode import decode
from lookalike.images.picture import resize
from lookalike.images.series import video
from lookalike.images.series.frames import Projector
from lookalike.images.series.pictures import outline_of, pictures_in
from lookalike_indexes.store.parts import Part


def kept(path):
    content = Path(path).read_bytes()
    found = (each for section in outline_of(content).sections for each in pictures_in(content, section))
    return {part.time: shown.picture.rgb for part, shown, _ in found}


def error(found, wanted):
    return np.abs(found.astype(int) - wanted).mean()


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        ("mp4", "libx264"),
        ("mov", "libx265"),
        ("webm", "libvpx-vp9"),
        ("mkv", "libsvtav1"),
        ("mp4", "libsvtav1"),
        ("avi", "libx264"),
        ("avi", "mpeg4"),
    ],
)
def test_each_shot_is_kept_once_and_can_be_found_again(tmp_path, monkeypatch, suffix, codec):
    monkeypatch.setattr(video, "SECTION_SECONDS", 2)
    path = write_video(tmp_path / f"a.{suffix}", shots(range(6), 30), 30, codec=codec, options={"g": "60"})
    outline, found = outline_of(Path(path).read_bytes()), kept(path)
    assert (outline.cover.format, outline.duration) == (suffix, pytest.approx(6, abs=0.11))
    assert len(outline.sections) > 1
    assert list(found) == pytest.approx(list(range(6)), abs=0.21)
    for number, (time, picture) in enumerate(found.items()):
        assert error(picture, scene(number)) < 12
        assert np.array_equal(decode(path, part=Part(time)).picture.rgb, picture)


def test_a_shot_of_a_third_of_a_second_is_not_missed(tmp_path):
    path = write_video(tmp_path / "a.mp4", shots([0], 47) + shots([1], 9) + shots([0], 40), 30)
    assert [error(picture, scene(1)) < 8 for picture in kept(path).values()] == [False, True, False]


@pytest.mark.parametrize("x264", ["bframes=0", "bframes=3", "open-gop=1"])
def test_key_frames_alone_serve_where_they_come_often_but_not_across_a_cut(tmp_path, monkeypatch, x264):
    monkeypatch.setattr(video, "_THINNED_PIXELS", 0)
    frames = shots([0], 100) + shots([1], 9) + shots([0], 41) + shots([2], 65)
    path = write_video(
        tmp_path / "a.mp4", frames, 30, options={"x264-params": f"keyint=30:scenecut=0:{x264}"}
    )
    looks, glance = [], Projector.glance
    monkeypatch.setattr(Projector, "glance", lambda *arguments: looks.append(1) or glance(*arguments))
    found = kept(path)
    assert list(found) == pytest.approx([0, 3.4, 3.7, 5], abs=0.15)
    assert all(error(picture, scene(n)) < 8 for picture, n in zip(found.values(), (0, 1, 0, 2), strict=True))
    assert len(looks) < 30


def test_a_short_shot_is_not_missed_where_every_packet_is_large(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "_THINNED_PIXELS", 0)
    frames = np.array(shots([0], 38) + shots([1], 15) + shots([0], 17))
    grainy = (frames + np.random.default_rng(0).normal(0, 12, frames.shape)).clip(0, 255).astype(np.uint8)
    path = write_video(tmp_path / "a.mp4", grainy, 30, options={"x264-params": "keyint=30:scenecut=0"})
    assert [error(picture, scene(1)) < 15 for picture in kept(path).values()] == [False, True, False]


def test_a_minute_of_a_noisy_still_scene_is_one_frame(tmp_path):
    noise = np.random.default_rng(0).normal(0, 8, (7, *scene(0).shape))
    frames = [(scene(0) + noise[at % 7]).clip(0, 255).astype(np.uint8) for at in range(300)]
    assert list(kept(write_video(tmp_path / "a.mp4", frames, 5))) == [0]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("start", [0, 100])
def test_times_count_from_the_start_at_a_variable_rate(tmp_path, suffix, start):
    times = [0, 0.02, 0.04, 0.06, 5, 5.02, 5.04, 9, 9.5, 30]
    frames = [scene(number) for number in (0, 0, 0, 1, 2, 2, 2, 3, 4, 5)]
    path = write_video(tmp_path / f"a.{suffix}", frames, 50, times=[start + time for time in times])
    found = kept(path)
    assert list(found) == pytest.approx([0, 0.06, 5, 9, 9.5, 30], abs=0.05)
    assert error(decode(path, part=Part(8)).picture.rgb, scene(2)) < 8
    assert outline_of(Path(path).read_bytes()).duration < 31


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_display_matrix_is_applied(tmp_path, turns, mirrored):
    def prepare(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)  # anticlockwise, and then mirrored

    decoded = decode(write_video(tmp_path / "a.mp4", shots([0], 2), prepare=prepare))
    wanted = np.rot90(scene(0), turns)[:, :: -1 if mirrored else 1]
    assert (decoded.height, decoded.width) == wanted.shape[:2]
    assert error(decoded.picture.rgb, wanted) < 8


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    decoded = decode(write_video(tmp_path / "a.mp4", [resize(scene(1), (80, 120))], prepare=prepare))
    assert (decoded.width, decoded.height) == SIZE
    assert error(decoded.picture.rgb, scene(1)) < 8


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_looks_like_the_photo_that_it_was_graded_from(tmp_path, transfer):
    levels = scene(2) / 255
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    nits = 203 * light @ np.array([[0.627, 0.329, 0.043], [0.069, 0.92, 0.011], [0.016, 0.088, 0.896]]).T
    if transfer == 16:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        lit = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000 + 1e-9)[..., None] ** (-0.2 / 1.2)
        high = 0.17883277 * np.log((12 * lit - 0.28466892).clip(1e-9)) + 0.55991073
        signal = np.where(lit <= 1 / 12, np.sqrt(3 * lit), high)
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")

    def prepare(stream):
        context = stream.codec_context
        context.pix_fmt, context.color_trc, context.color_primaries = "yuv420p10le", transfer, 9
        context.colorspace = 9

    path = write_video(tmp_path / "a.mp4", [frame], codec="libx265", prepare=prepare, options={"crf": "12"})
    with av.open(path) as container:
        assert error(next(container.decode()).to_ndarray(format="rgb24"), scene(2)) > 15
    assert error(decode(path).picture.rgb, scene(2)) < 6


@pytest.mark.parametrize(
    ("tags", "taken"),
    [
        ({"creation_time": "2021-03-04T05:06:07Z"}, datetime(2021, 3, 4, 5, 6, 7)),
        (
            {
                "creation_time": "2021-03-04T05:06:07Z",
                "com.apple.quicktime.creationdate": "2021-03-04T14:06:07+0900",
            },
            datetime(2021, 3, 4, 14, 6, 7),
        ),
        ({"creation_time": "1970-01-01T00:00:01Z"}, None),
        ({}, None),
    ],
)
def test_the_date_is_the_cameras_own(tmp_path, tags, taken):
    path = write_video(
        tmp_path / "a.mov",
        shots([0], 1),
        prepare=lambda stream: stream.container.metadata.update(tags),
        container_options={"movflags": "use_metadata_tags"},
    )
    assert decode(path).taken == taken


@pytest.mark.parametrize("suffix", ["avi", "mkv"])
def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path, suffix):
    def name(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "summer?"

    write_video(path := tmp_path / f"a.{suffix}", shots([0], 1), prepare=name)
    clean = decode(path).picture.rgb
    path.write_bytes(path.read_bytes().replace(b"summer?", "l'été !".encode("latin-1")))
    assert np.array_equal(decode(path).picture.rgb, clean)


@pytest.mark.parametrize(
    ("suffix", "flags"),
    [
        ("mp4", {}),
        ("mp4", {"movflags": "faststart"}),
        ("mp4", {"movflags": "frag_keyframe"}),
        ("mkv", {}),
        ("avi", {}),
    ],
)
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_a_cut_off_video_is_refused(tmp_path, suffix, flags, share):
    path = write_video(tmp_path / f"a.{suffix}", shots(range(4), 3), container_options=flags)
    content = Path(path).read_bytes()
    with pytest.raises(ImageError, match=f"^the {suffix.upper()} file is truncated$"):
        decode(content[: int(share * len(content))])


def test_a_recording_with_no_duration_and_no_index_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "SECTION_SECONDS", 2)
    path = write_video(
        tmp_path / "a.mkv", shots(range(6)), options={"g": "10"}, container_options={"live": "1"}
    )
    assert outline_of(Path(path).read_bytes()).duration == pytest.approx(6, abs=0.11)
    assert list(kept(path)) == list(range(6))


@pytest.mark.parametrize(
    ("suffix", "flags", "sections"),
    [("mkv", {"live": "1"}, 15), ("mkv", {}, 60), ("mp4", {}, 60), ("avi", {}, 60)],
)
def test_a_file_without_an_index_is_scanned_only_so_often(tmp_path, monkeypatch, suffix, flags, sections):
    monkeypatch.setattr(video, "SECTION_SECONDS", 1)
    options = {"g": "2", "bf": "0"}
    path = write_video(
        tmp_path / f"a.{suffix}", shots(range(60), 2), 2, options=options, container_options=flags
    )
    assert len(outline_of(Path(path).read_bytes()).sections) == sections
    assert [int(time) for time in kept(path)] == list(range(60))


@pytest.mark.parametrize("cover", [None, scene(0)], ids=["plain", "with cover art"])
def test_sound_alone_is_no_video(tmp_path, cover):
    with pytest.raises(ImageError, match="has sound only"):
        decode(write_sound(tmp_path / "a.mp4", cover))


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile other.mp4\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp4\n"],
)
def test_a_list_of_other_files_is_not_followed(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", shots([0]))
    with pytest.raises(NotAnImageError):
        decode(text.encode())
    with pytest.raises(ImageError):
        decode(b"\0\0\0\x10ftypisom\0\0\0\0" + text.encode())


def test_a_video_past_the_limit_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mkv", shots([0, 1], 1), times=[0, 13 * 3600])
    with pytest.raises(ImageError, match="the limit is 12 hours"):
        kept(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
def test_damage_gives_pictures_or_one_line_and_prints_nothing(tmp_path, capfd, suffix):
    path, chance = Path(write_video(tmp_path / f"a.{suffix}", shots(range(3), 3, (48, 32)))), random.Random(0)
    sound, refused = path.read_bytes(), []
    for _ in range(60):
        damaged = bytearray(sound)
        for _ in range(12):
            damaged[chance.randrange(16, len(sound))] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            kept(path)
        except ImageError as failure:
            refused.append(str(failure))
    assert len(refused) < 60
    assert not any("\n" in line for line in refused)
    assert capfd.readouterr().err == ""
