"""Which of a video's packets need not be decoded, as far as their times and sizes tell."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

BRIEF_SECONDS = 0.055  # a frame that is shown no longer is decoded only if others are made from it
SHORT_GROUP_SECONDS = 1.1  # from one key frame to the next, as phones and cameras write them

_REORDERING = 16  # packets: how far the order of decoding can be from that of showing
_FEWEST_IN_A_GROUP = 10
# A cut between key frames shows as a packet this much larger than most, and this large beside the key frame.
_CUT_OVER_USUAL = 2.5
_CUT_OVER_KEY = 0.05
_PICTURE_OVER_KEY = 0.5  # a packet this large may be a new picture, even if fast motion makes them all so


def stamp_of(timed: Any) -> int:
    """Of a packet or a frame, in its stream's units."""
    return int(timed.dts or 0 if timed.pts is None else timed.pts)


def with_briefness(packets: Iterator[Any], unit: float) -> Iterator[tuple[Any, bool]]:
    """A packet's own duration is no guide: at a variable rate, it is that of another frame."""
    ahead, brief = deque(islice(packets, _REORDERING)), BRIEF_SECONDS / unit
    stamps = deque(map(stamp_of, ahead), 2 * _REORDERING)
    while ahead:
        own = stamp_of(packet := ahead.popleft())
        yield packet, any(own < other <= own + brief for other in stamps)
        for following in islice(packets, 1):
            ahead.append(following)
            stamps.append(stamp_of(following))


def thinned(packets: Iterator[Any], unit: float) -> Iterator[Any]:
    """Of a short group with no cut in it, only the key frame."""
    group: list[Any] = []
    for packet in packets:
        if packet.is_keyframe:
            is_short = group and (stamp_of(packet) - stamp_of(group[0])) * unit <= SHORT_GROUP_SECONDS
            yield from group[:1] if is_short and _is_one_shot(group) else group
            group = [packet]
        elif not group:
            yield packet
        elif 0 < (stamp_of(packet) - stamp_of(group[0])) * unit <= SHORT_GROUP_SECONDS:
            group.append(packet)
        elif stamp_of(packet) > stamp_of(group[0]):  # an earlier one is made from the group before
            yield from (*group, packet)
            group = []
    yield from group


def _is_one_shot(group: list[Any]) -> bool:
    if len(group) < _FEWEST_IN_A_GROUP:
        return False
    sizes = sorted(packet.size for packet in group[1:])
    usual, key = sizes[len(sizes) * 4 // 5], group[0].size
    return bool(sizes[-1] <= min(max(_CUT_OVER_USUAL * usual, _CUT_OVER_KEY * key), _PICTURE_OVER_KEY * key))
