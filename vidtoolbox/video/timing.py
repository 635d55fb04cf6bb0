"""When each frame appears, from the times that a file stores with its packets."""

import numpy as np

_LONGEST_REORDER = 16  # packets; H.264 and HEVC hold back no more frames than this


def shown_times(container: str, packets: np.ndarray, shown: np.ndarray, reorder_depth: int) -> np.ndarray:
    """The time of each frame, or NaN, in a file whose order of frames only decoding could tell.

    `packets` holds every packet's "pts" (presentation time), "dts" (decoding time) and "duration". `shown` lists the
    packets in the order in which the decoder shows them, which it does `reorder_depth` packets late.
    """
    if container == "mpegvideo":  # a raw stream, in which frames have lengths but no times
        return np.cumsum([0, *packets["duration"][shown[:-1]]])
    if container == "avi":  # which stores only decoding times
        return _times_out_of_decoder(packets["dts"], shown, reorder_depth)
    pts = packets["pts"]
    dts = pts if container == "matroska" else packets["dts"]  # Matroska stores one time for each packet
    recording = np.searchsorted(_clock_restarts(dts), np.maximum.accumulate(shown), side="right")
    recordings = np.split(shown, np.flatnonzero(np.diff(recording)) + 1)
    return np.concatenate([_recording_times(pts, dts, part, reorder_depth) for part in recordings])


def _clock_restarts(dts: np.ndarray) -> list[int]:
    """The packets at which recordings were joined: the clock steps back, and for longer than reordering explains."""
    timed = np.flatnonzero(~np.isnan(dts))
    clock = dts[timed]
    steps_back = np.flatnonzero(np.diff(clock) < 0) + 1
    return [int(timed[at]) for at in steps_back if clock[at : at + _LONGEST_REORDER + 1].max() <= clock[at - 1]]


def _recording_times(pts: np.ndarray, dts: np.ndarray, shown: np.ndarray, reorder_depth: int) -> np.ndarray:
    times = pts[shown]
    has_time = ~np.isnan(times)
    if (np.diff(times[has_time]) >= 0).all():
        return times
    # The times are stored with the wrong frames, as after a copy from AVI or from a raw stream.
    stored = np.sort(shown)
    if (np.diff(pts[stored]) >= 0).all():  # so they are really decoding times
        return _times_out_of_decoder(dts if (np.diff(dts[stored]) > 0).all() else pts, shown, reorder_depth)
    times[has_time] = np.sort(times[has_time])
    return times


def _times_out_of_decoder(dts: np.ndarray, shown: np.ndarray, reorder_depth: int) -> np.ndarray:
    """A player shows each frame as it leaves the decoder. The last ones leave after the last packet, at no set time."""
    return np.append(dts[np.sort(shown)], [np.nan] * reorder_depth)[reorder_depth:]


def frame_edges(times: np.ndarray, last_duration: float, rate: float) -> np.ndarray:
    """Rising times from 0, then the end of the last frame. `rate` serves where no two frames have times.

    A frame whose time is missing, repeated or steps back follows at the usual interval, or sooner where that would
    delay the next frame that has a time of its own.
    """
    timed = np.flatnonzero(~np.isnan(times))
    anchors = timed[np.diff(times[timed], prepend=np.nan) != 0]  # the frames with a time of their own
    counts, spans = np.diff(anchors), np.diff(times[anchors])
    forward = spans > 0
    usual = float(np.median((spans / counts)[forward])) if forward.any() else 1 / rate
    if len(anchors) == len(times) and forward.all():
        starts = times - times[0]
    else:
        steps = np.full(len(times) - 1, usual)
        for anchor, count, span in zip(anchors[:-1][forward], counts[forward], spans[forward]):
            step = min(usual, span / count)
            steps[anchor : anchor + count] = step
            steps[anchor + count - 1] += span - count * step
        starts = np.cumsum([0, *steps])
    edges = np.append(starts, starts[-1] + (last_duration if last_duration > 0 else usual))
    edges.flags.writeable = False  # shared by every reader of the file
    return edges
