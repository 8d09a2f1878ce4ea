"""Finding moments in videos, and what building from videos and PDFs costs beside their decoders alone.

    python tools/benchmarks/video.py DATA [--part accuracy|speed|captions]... [--half odd|even]

DATA has videos/clips, videos/captions.csv and wang: see docs/benchmarks.md. The default part is speed.
`captions` needs the model of `semantic`. A query of `accuracy` is a random frame at three quarters of its
size and JPEG quality 60. Thresholds were set on the even clips. They are small enough for every frame to be
decoded, so they do not test what is skipped in larger videos.
"""

import argparse
import csv
import io
import random
import tempfile
from itertools import count
from pathlib import Path

import av
import cv2
import numpy as np
import pypdfium2
from PIL import Image

from corpus import photos_in
from lookalike import Collection
from lookalike.images.picture import WORKING_PIXELS
from stopwatch import duration, header, lookalike, row, seconds

QUERIES_A_CLIP = 10
SCREENSHOTS_A_CLIP = 2
NEAR_SECONDS = 2
SAME_LEVELS = 8  # two frames show the same if they differ by less, on average and at 32x24
FILM_SECONDS, SHOT_SECONDS, RATE, FULL_HD = 20, 5, 30, (1920, 1080)
FILM_COPIES = 9
PAGES = 1000


def frames_of(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_image()) for frame in container.decode(video=0)]


def degraded(image):
    encoded = io.BytesIO()
    image.resize((image.width * 3 // 4, image.height * 3 // 4)).save(encoded, "jpeg", quality=60)
    return encoded.getvalue()


def is_near(frames, at, time):
    """Whether a frame that shows the same as the one `at` is close to that time."""
    small = [np.asarray(image.resize((32, 24), Image.Resampling.BOX), float) for _, image in frames]
    same = (
        when
        for (when, _), other in zip(frames, small, strict=True)
        if abs(other - small[at]).mean() < SAME_LEVELS
    )
    return any(abs(when - time) <= NEAR_SECONDS for when in same)


def frames_kept(index, key):
    with index.reading() as reading:
        return len(reading.snapshot.parts_of_file(reading.item(str(key)).id))


def percent(outcomes):
    return f"{100 * np.mean(outcomes):.1f}"


def accuracy(data, scratch, half):
    clips = sorted((data / "videos" / "clips").resolve().iterdir())
    asked = {"even": clips[::2], "odd": clips[1::2], None: clips}[half]
    first, near, sourced, sourced_near, strays = [], [], [], [], []
    with Collection.create(scratch / "clips.index") as index:
        index.add(clips[0].parent, progress=False)
        for clip in asked:
            frames, chance = frames_of(clip), random.Random(clip.name)
            for number in range(QUERIES_A_CLIP):
                query = degraded(frames[at := chance.randrange(len(frames))][1])
                (hit,) = index.search(query, k=1)
                first.append(hit.key == str(clip))
                near.append(first[-1] and is_near(frames, at, hit.time))
                if number < SCREENSHOTS_A_CLIP:
                    matches = index.originals(query, progress=False).matches
                    sourced.append(bool(matches) and matches[0].key == str(clip))
                    sourced_near.append(sourced[-1] and is_near(frames, at, matches[0].time))
                    strays.append(any(match.key != str(clip) for match in matches))
        kept = sum(frames_kept(index, clip) for clip in clips)
        minutes = sum(index[clip].duration for clip in clips) / 60
    header(
        f"{len(asked)} of {len(clips)} clips", "queries", "right clip first", f"and within {NEAR_SECONDS} s"
    )
    row("search", len(first), percent(first), percent(near))
    row("duplicates --of", len(sourced), percent(sourced), percent(sourced_near))
    print(f"\n--of named another clip for {sum(strays)}. Frames kept: {kept / minutes:.0f} a minute")

    still = np.asarray(Image.open(photos_in(data / "wang")[0]).convert("RGB").resize((640, 360)))
    noise = np.random.default_rng(0).normal(0, 4, (11, *still.shape))
    noisy = (still + noise).clip(0, 255).astype(np.uint8)
    encode(scratch / "still.mp4", (noisy[at % len(noisy)] for at in range(60 * RATE)), (640, 360))
    with Collection.create(scratch / "still.index", ["histogram"]) as index:
        index.add(scratch / "still.mp4", progress=False)
        print(f"Kept of a minute of a still, noisy scene: {frames_kept(index, scratch / 'still.mp4')}")


def captions(data, scratch, _half):
    videos = (data / "videos").resolve()
    with open(videos / "captions.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    with Collection.create(scratch / "words.index", ["semantic"]) as index:
        index.add(videos / "clips", progress=False)
        ranks = [
            [hit.key for hit in index.search_text(each["caption"], k=len(index))].index(
                str(videos / each["path"])
            )
            for each in rows
        ]
    header("captions", "clip first", "among the first 5")
    row(len(rows), percent(np.less(ranks, 1)), percent(np.less(ranks, 5)))


def encode(path, frames, size, **options):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", RATE, {"preset": "veryfast", **options}, width=size[0], height=size[1]
        )
        stream.codec_context.thread_type = "AUTO"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())


def pans(photos):
    """Each photo is a shot, with grain that moves along with it."""
    (width, height), steps = FULL_HD, SHOT_SECONDS * RATE
    grain = np.random.default_rng(0).integers(0, 16, (height + steps, width + 3 * steps, 1), np.uint8)
    for path in photos:
        wide = cv2.add(
            np.asarray(Image.open(path).convert("RGB").resize(grain.shape[1::-1])), grain.repeat(3, 2)
        )
        yield from (
            np.ascontiguousarray(wide[at : at + height, 3 * at : 3 * at + width]) for at in range(steps)
        )


def repeated(source, path, times):
    """Encoding is slow, so a film is a shorter one several times over."""
    with av.open(str(path), "w") as film:
        for turn in range(times):
            with av.open(str(source)) as short:
                stream = film.streams[0] if turn else film.add_stream_from_template(short.streams[0])
                for packet in filter(lambda packet: packet.size, short.demux()):
                    shift = int(turn * FILM_SECONDS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    film.mux(packet)


def decode_all(path):
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def render_all(path):
    with pypdfium2.PdfDocument(path) as document:
        for page in document:
            page.render((WORKING_PIXELS / np.prod(page.get_size())) ** 0.5).to_numpy()


def pages(photos):
    """As a scanner gives them: A4 at 100 dots an inch, with a photo and lines of text."""
    for number, path in enumerate(photos):
        page = np.full((1169, 827, 3), 255, np.uint8)
        page[80:520, 80:740] = Image.open(path).convert("RGB").resize((660, 440))
        for line in range(20):
            cv2.putText(
                page, f"Line {line} of page {number}, below its photo", (80, 570 + 28 * line), 0, 0.8, 0
            )
        yield Image.fromarray(page)


def write_book(path, photos):
    with pypdfium2.PdfDocument.new() as book:
        for page in pages(photos):
            page.save(single := io.BytesIO(), "pdf", resolution=100)
            with pypdfium2.PdfDocument(single.getvalue()) as leaf:
                book.import_pages(leaf)
        book.save(path)


def speed(data, scratch, _half):
    photos, numbers = photos_in(data / "wang"), count()
    film, phone = scratch / "film.mp4", scratch / "phone.mp4"
    for path, options in (film, {}), (phone, {"g": str(RATE), "bf": "0"}):
        encode(scratch / "short.mp4", pans(photos[::100][: FILM_SECONDS // SHOT_SECONDS]), FULL_HD, **options)
        repeated(scratch / "short.mp4", path, FILM_COPIES)
    write_book(book := scratch / "book.pdf", photos[:PAGES])

    def build(path):
        lookalike("index", path, "--index", scratch / f"{next(numbers)}.index")

    header("a first build with `fisher`, as a whole process", "build", "the decoder alone", "ratio")
    for name, path, floor in (
        (f"{FILM_COPIES * FILM_SECONDS} s of 1080p H.264 at {RATE} frames a second", film, decode_all),
        ("the same as a phone writes it: a key frame a second, no B-frames", phone, decode_all),
        (f"a PDF of {PAGES:,} scanned pages", book, render_all),
    ):
        ours, bare = seconds(build, path), seconds(floor, path)
        row(name, duration(ours), duration(bare), f"{ours / bare:.2f}")


PARTS = {"accuracy": accuracy, "speed": speed, "captions": captions}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument(
        "--half", choices=["even", "odd"], help="query with only these clips; all are indexed"
    )
    arguments = parser.parse_args()
    for part in arguments.part or ["speed"]:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](arguments.data, Path(folder).resolve(), arguments.half)
