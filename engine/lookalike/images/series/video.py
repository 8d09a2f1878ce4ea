"""Video, through PyAV."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import chain, pairwise
from math import inf, prod
from typing import IO, Any

import av
from av import VideoFrame
from av.stream import Discard, Disposition

from lookalike.errors import ImageError
from lookalike.images.series.boxes import is_cut_off
from lookalike.images.series.frames import Projector
from lookalike.images.series.packets import BRIEF_SECONDS, stamp_of, thinned, with_briefness
from lookalike.images.series.selection import LOOK_SECONDS, SHORTEST_GAP, Selection, is_blank
from lookalike.images.series.series import Section, Series, Shot, Shrinkage
from lookalike.images.stored import checked_size
from lookalike_indexes.store.parts import Part

MAX_HOURS = 12
MAX_FRAMES_KEPT = 50_000
MAX_FRAME_PIXELS = 8192 * 8192

SECTION_SECONDS = 60
_SECTION_PIXELS = 300 * 1920 * 1080  # in all of its frames
_MOST_SCANS = 16  # sections of a file without an index, each of which FFmpeg finds by reading all before it
_DEMUXERS = {"mp4": "mov", "mov": "mov", "mkv": "matroska", "webm": "matroska", "avi": "avi"}
# With the demuxer named, no file can pass for a playlist. With no protocol, none can lead to another.
_CONFINED = {"protocol_whitelist": "none", "max_pixels": str(MAX_FRAME_PIXELS)}
_THINNED_PIXELS = 1280 * 720  # a smaller video is quick to decode whole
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
        if self._container.duration and abs(self._origin) < BRIEF_SECONDS:
            return round(float(self._container.duration / av.time_base), 3)
        return self._end

    def sections(self) -> list[Section]:
        """They start at key frames, so no frame is decoded twice."""
        listed = self._listed_end()
        if max(self._end, self.duration) > MAX_HOURS * 3600:
            raise ImageError(f"the video is too long: the limit is {MAX_HOURS} hours")
        pace = float(self._stream.average_rate or 30) * self._pixels
        usual = min(SECTION_SECONDS, max(1, _SECTION_PIXELS / pace))
        shortest = max(0.8 * usual, self._end / _MOST_SCANS if listed < self._end / 2 else 0)
        starts = [0.0]
        for entry in self._stream.index_entries:
            if entry.is_keyframe and starts[-1] + shortest <= (time := self._time(entry.timestamp)):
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
        packets, is_large = self._packets_of(section), self._pixels >= _THINNED_PIXELS
        frames = self._frames(thinned(packets, self._unit) if is_large else packets, shrinkage)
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
                due = time + BRIEF_SECONDS
                yield Shot(Part(time), self._projector.stored(frame, shrinkage))

    def cover(self, shrinkage: Shrinkage) -> Shot:
        """The first frame that is not blank, if one comes soon."""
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
            self._container: Any = av.open(self._file, "r", _DEMUXERS[self._format], dict(_CONFINED))
        except av.error.MemoryError as error:
            raise ValueError("its header states impossible sizes") from error
        streams = [s for s in self._container.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams:
            raise ImageError(f"the {self._format.upper()} file has sound only, and no video")
        # A phone's motion photo has a second track of one frame.
        self._stream: Any = max(
            streams, key=lambda s: (s.frames != 1, bool(s.disposition & Disposition.default))
        )
        if (decoder := self._stream.codec_context) is None:
            raise ImageError("the video is encrypted, or in a codec that FFmpeg lacks")
        self._pixels = prod(checked_size((decoder.width, decoder.height)))
        self._unit = float(self._stream.time_base or 1)
        for other in self._container.streams:
            other.discard = Discard.default if other is self._stream else Discard.all
        decoder.thread_count = 1
        self._is_at_start = True

    def _time(self, timestamp: int) -> float:
        """As a player counts it, from the start of the file."""
        return max(0.0, round(timestamp * self._unit - self._origin, 3))

    def _timestamp(self, time: float) -> int:
        return int((time + self._origin + 0.0005) / self._unit)

    @cached_property
    def _end(self) -> float:
        """Looking for it also makes FFmpeg read, or work out, where the key frames are."""
        packets = self._packets_from(2.0 * MAX_HOURS * 3600)
        ends = (stamp_of(packet) + (packet.duration or 0) for packet in packets if not packet.is_discard)
        return max(map(self._time, ends), default=0.0)

    def _listed_end(self) -> float:
        """The last key frame's time in the file's own index, which a seek loads. Ask before `_end`."""
        self._packets_from(BRIEF_SECONDS)
        return self._key_before(2.0 * MAX_HOURS * 3600)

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
                if (time := self._time(stamp_of(packet))) >= section.stop:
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
        """With their times, which rise."""
        decoder, last = self._stream.codec_context, -inf
        if not decoder.is_open:
            is_rough = shrinkage((decoder.width, decoder.height)) >= _UNFILTERED_SHRINKAGE
            decoder.options = _CONFINED | ({"skip_loop_filter": "all"} if is_rough else {})
            decoder.open()
        for frame in _decoded(decoder, with_briefness(packets, self._unit)):
            if last < (time := self._time(stamp_of(frame))) <= MAX_HOURS * 3600:
                yield (last := time), frame


def _decoded(decoder: Any, packets: Iterator[tuple[Any, bool]]) -> Iterator[VideoFrame]:
    """Like a player, it passes over a packet that is damaged."""

    def frames_of(packet: Any) -> Any:
        with suppress(av.FFmpegError):
            return decoder.decode(packet)
        return ()

    follows_a_key = False
    for packet, is_brief in packets:
        if packet.is_keyframe and follows_a_key:  # what was between them may have been left out
            yield from frames_of(None)
            decoder.flush_buffers()
        decoder.skip_frame, follows_a_key = "NONREF" if is_brief else "DEFAULT", packet.is_keyframe
        yield from frames_of(packet)
    yield from frames_of(None)


def _date_taken(tags: Mapping[str, str]) -> datetime | None:
    """By the camera's clock where the file has that, as an iPhone's does. The usual tag is in UTC."""
    tags = {name.lower(): text.split(";")[0] for name, text in tags.items()}  # FFmpeg joins a repeated tag
    for name in ("com.apple.quicktime.creationdate", "creation_time", "date_recorded", "date"):
        with suppress(KeyError, ValueError):
            if (taken := datetime.fromisoformat(tags[name].strip())).year >= _EARLIEST_YEAR:
                return taken.replace(tzinfo=None)
    return None
