"""Small videos and documents for tests, made of the photos."""

import os
from fractions import Fraction

import av
import numpy as np

from photos import crop

os.environ["SVT_LOG"] = "0"
SIZE = (160, 120)
_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "20"},
    # With B-frames, x265 gives a clip of one or two frames a decoding time from uninitialised memory.
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:bframes=0"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "mpeg4": {"qmax": "3"},
    "libsvtav1": {"preset": "12"},
}


def scene(number, size=SIZE):
    return np.asarray(crop(number, size))


def shots(numbers, frames=10, size=SIZE):
    return [scene(number, size) for number in numbers for _ in range(frames)]


def write_video(path, frames, rate=10, *, codec="libx264", times=None, prepare=None, options=None, **opening):
    """`frames` are RGB arrays or PyAV's own. `prepare` gets the stream before anything is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", **opening) as container:
        stream = container.add_stream(codec, rate, options=_OPTIONS.get(codec, {}) | (options or {}))
        stream.codec_context.thread_count = 1
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        for at, frame in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(frame) if isinstance(frame, np.ndarray) else frame
            if not at:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
                (prepare or id)(stream)
            frame.pts = round(1000 * times[at]) if times else at
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def write_sound(path, cover=None):
    with av.open(str(path), "w", format="mp4") as container:
        sound = container.add_stream("aac", 8000, layout="mono")
        if cover is not None:
            art = container.add_stream("mjpeg", width=SIZE[0], height=SIZE[1], pix_fmt="yuvj420p")
            art.disposition = av.stream.Disposition.attached_pic.value
            container.mux([*art.encode(av.VideoFrame.from_ndarray(cover)), *art.encode()])
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux([*sound.encode(frame), *sound.encode()])
    return str(path)


def write_pages(path, numbers, size=SIZE, **options):
    """A PDF, a TIFF or an animation, by the suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *others = (crop(number, size) for number in numbers)
    first.save(path, save_all=True, append_images=others, icc_profile=None, **options)
    return str(path)
