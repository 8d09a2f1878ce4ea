"""Video, through PyAV."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import chain, islice, pairwise
from math import inf
from typing import IO, Any

import av
from av import VideoFrame
from av.stream import Discard, Disposition

from lookalike.errors import ImageError
from lookalike.images.series.boxes import is_cut_off
from lookalike.images.series.frames import Projector
from lookalike.images.series.selection import LOOK_SECONDS, SHORTEST_GAP, Selection, is_blank
from lookalike.images.series.series import Section, Series, Shot, Shrinkage
from lookalike.images.stored import checked_size
from lookalike_indexes.store.parts import Part

MAX_HOURS = 12
MAX_FRAMES_KEPT = 50_000
MAX_FRAME_PIXELS = 8192 * 8192

SECTION_SECONDS = 60
_SECTION_PIXELS = 300 * 1920 * 1080  # in all of its frames
_DEMUXERS = {"mp4": "mov", "mov": "mov", "mkv": "matroska", "webm": "matroska", "avi": "avi"}
# With the demuxer named, no file can pass for a playlist. With no protocol, none can lead to another.
_CONFINED = {"protocol_whitelist": "none", "max_pixels": str(MAX_FRAME_PIXELS)}
_BRIEF_SECONDS = 0.055  # a frame that is shown no longer is decoded only if others are made from it
_REORDERING = 16  # packets: how far the order of decoding can be from that of showing
_UNFILTERED_SHRINKAGE = 3  # from here on, the blocks that deblocking would smooth are too small to see
_WORTH_A_SEEK = 4.0  # seconds
_COVER_SECONDS = 5.0
_EARLIEST_YEAR = 1971  # a clock that was never set gives 1904 or 1970


class Video(Series):
    def __init__(self, file: IO[bytes], format: str, size: int) -> None:
        self._file, self._format = file, format
        if is_cut_off(file, format, size):
            raise EOFError
        self._open()
        self._origin = (self._container.start_time or 0) / av.time_base
        taken = _date_taken(self._container.metadata)
        self._projector = Projector(format, float(self._stream.sample_aspect_ratio or 1), taken)

    @cached_property
    def duration(self) -> float:
        """A header may have none, and some count from 0 where the video starts later."""
        if self._container.duration and abs(self._origin) < _BRIEF_SECONDS:
            return round(float(self._container.duration / av.time_base), 3)
        return self._end

    def sections(self) -> list[Section]:
        """They start at key frames, so no frame is decoded twice."""
        if max(self._end, self.duration) > MAX_HOURS * 3600:
            raise ImageError(f"the video is too long: the limit is {MAX_HOURS} hours")
        pace = float(self._stream.average_rate or 30) * self._stream.width * self._stream.height
        usual = min(SECTION_SECONDS, max(1, _SECTION_PIXELS / pace))
        starts = [0.0]
        for entry in self._stream.index_entries:
            if entry.is_keyframe and starts[-1] + 0.8 * usual <= (time := self._time(entry.timestamp)):
                starts += [time] if time < self._end - usual / 4 else []
        return [
            Section(start, stop, (min(stop, self._end) - start) / usual)
            for start, stop in pairwise([*starts, inf])
        ]

    def read(self, section: Section, shrinkage: Shrinkage) -> Iterator[Shot]:
        if section.parts:
            yield from self.at(section.parts, shrinkage)
            return
        selection, looked = Selection(max(SHORTEST_GAP, self.duration / MAX_FRAMES_KEPT)), -inf
        frames = self._frames(self._packets_of(section), shrinkage)
        for (time, frame), (following, _) in pairwise(chain(frames, [(inf, None)])):
            if frame is not None and (time - looked >= LOOK_SECONDS or following - time >= LOOK_SECONDS):
                looked = time
                if selection.keeps(time, following, glance := self._projector.glance(frame)):
                    yield Shot(Part(time), self._projector.stored(frame, shrinkage), glance)

    def at(self, parts: Sequence[Part], shrinkage: Shrinkage) -> Iterator[Shot]:
        """The frame that is showing at each time."""
        frames: Iterator[tuple[float, VideoFrame]] = iter(())
        showing = coming = None
        for part in parts:
            time = part.time or 0
            if showing is None or self._key_before(time) > showing[0] + _WORTH_A_SEEK:
                showing, frames = self._frames_from(time, shrinkage)
                coming = next(frames, None)
            while coming and coming[0] <= time:
                showing, coming = coming, next(frames, None)
            yield Shot(part, self._projector.stored(showing[1], shrinkage))

    def between(self, start: float, stop: float, shrinkage: Shrinkage) -> Iterator[Shot]:
        first, frames = self._frames_from(start, shrinkage)
        due = start
        for time, frame in chain([first], frames):
            if time > stop:
                break
            if time >= due:
                due = time + _BRIEF_SECONDS
                yield Shot(Part(time), self._projector.stored(frame, shrinkage))

    def cover(self, shrinkage: Shrinkage) -> Shot:
        """The first frame that is not black, if one comes soon."""
        first, frames = self._frames_from(0, shrinkage)
        for time, frame in chain([first], frames):
            if time > _COVER_SECONDS or not is_blank(self._projector.glance(frame)):
                break
        return Shot(Part(time), self._projector.stored(frame, shrinkage))

    def spread(self, count: int) -> list[Part]:
        return [Part(round(self._end * (at + 0.5) / count, 3)) for at in range(count)]

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        self._file.seek(0)
        try:
            self._container: Any = av.open(
                self._file, "r", _DEMUXERS[self._format], dict(_CONFINED), metadata_errors="ignore"
            )
        except av.error.MemoryError as error:
            raise ValueError("its header states impossible sizes") from error
        streams = [s for s in self._container.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams:
            raise ImageError(f"the {self._format.upper()} file has sound only, and no video")
        # A phone's motion photo has a second track of one frame.
        self._stream: Any = max(
            streams, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default))
        )
        if self._stream.codec_context is None:
            raise ImageError("the video is encrypted, or in a codec that FFmpeg lacks")
        checked_size((self._stream.width, self._stream.height))
        for other in self._container.streams:
            other.discard = Discard.default if other is self._stream else Discard.all
        self._stream.codec_context.thread_count = 1
        self._is_at_start = True

    def _time(self, timestamp: int) -> float:
        """As a player counts it, from the start of the file."""
        return max(0.0, round(float(timestamp * self._stream.time_base) - self._origin, 3))

    def _timestamp(self, time: float) -> int:
        return int((time + self._origin + 0.0005) / self._stream.time_base)

    @cached_property
    def _end(self) -> float:
        """Looking for it also makes FFmpeg read, or work out, where the key frames are."""
        packets = self._packets_from(2.0 * MAX_HOURS * 3600)
        ends = (_stamp(packet) + (packet.duration or 0) for packet in packets if not packet.is_discard)
        return max(map(self._time, ends), default=0.0)

    def _key_before(self, time: float) -> float:
        at = self._stream.index_entries.search_timestamp(self._timestamp(time))
        return self._time(self._stream.index_entries[at].timestamp) if at >= 0 else 0

    def _packets_from(self, time: float) -> Iterator[Any]:
        """From the last key frame up to that time, or from the start if the file allows no seeking."""
        is_there = False
        if time > 0:
            with suppress(av.FFmpegError):
                self._container.seek(self._timestamp(time), stream=self._stream)
                is_there = True
        if not is_there and (time > 0 or not self._is_at_start):
            self.close()
            self._open()
        self._is_at_start = False
        return (packet for packet in self._container.demux(self._stream) if packet.size)

    def _packets_of(self, section: Section) -> Iterator[Any]:
        has_begun = not section.start
        for packet in self._packets_from(section.start):
            if packet.is_keyframe:
                if (time := self._time(_stamp(packet))) >= section.stop:
                    return
                has_begun = has_begun or time >= section.start
            if has_begun:
                yield packet

    def _frames_from(
        self, time: float, shrinkage: Shrinkage
    ) -> tuple[tuple[float, VideoFrame], Iterator[tuple[float, VideoFrame]]]:
        """A frame from before that time, and those after it. A seek can land late, or on no key frame."""
        for start in (time, time - _WORTH_A_SEEK, time - SECTION_SECONDS, 0):
            frames = self._frames(self._packets_from(start), shrinkage)
            if (first := next(frames, None)) and (first[0] <= time or start <= 0):
                return first, frames
        raise ImageError("no frame of the video can be decoded: it is damaged or encrypted")

    def _frames(self, packets: Iterator[Any], shrinkage: Shrinkage) -> Iterator[tuple[float, VideoFrame]]:
        """With their times, which rise. Like a player, it passes over a packet that is damaged."""
        decoder, last = self._stream.codec_context, -inf
        if not decoder.is_open:
            is_rough = shrinkage((decoder.width, decoder.height)) >= _UNFILTERED_SHRINKAGE
            decoder.options = _CONFINED | ({"skip_loop_filter": "all"} if is_rough else {})
            decoder.open()
        for packet, is_brief in chain(self._with_briefness(packets), [(None, False)]):
            decoder.skip_frame = "NONREF" if is_brief else "DEFAULT"
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                if last < (time := self._time(_stamp(frame))) <= MAX_HOURS * 3600:
                    yield (last := time), frame

    def _with_briefness(self, packets: Iterator[Any]) -> Iterator[tuple[Any, bool]]:
        """A packet's own duration is no guide: at a variable rate, it is that of another frame."""
        ahead = deque(islice(packets, _REORDERING))
        stamps = deque(map(_stamp, ahead), 2 * _REORDERING)
        brief = int(_BRIEF_SECONDS / self._stream.time_base)
        while ahead:
            own = _stamp(packet := ahead.popleft())
            yield packet, any(own < other <= own + brief for other in stamps)
            for following in islice(packets, 1):
                ahead.append(following)
                stamps.append(_stamp(following))


def _stamp(timed: Any) -> int:
    return int(timed.dts or 0 if timed.pts is None else timed.pts)


def _date_taken(tags: Mapping[str, str]) -> datetime | None:
    """By the camera's clock where the file has that, as an iPhone's does. The usual tag is in UTC."""
    tags = {name.lower(): text for name, text in tags.items()}
    for name in ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date"):
        with suppress(KeyError, ValueError):
            if (taken := datetime.fromisoformat(tags[name].strip())).year >= _EARLIEST_YEAR:
                return taken.replace(tzinfo=None)
    return None
