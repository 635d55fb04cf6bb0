import numpy as np
import pytest

from vidtoolbox.features.stillness import without_repeats


def computed_for(clips, batch_size=3):
    """For each clip, the number of the one whose vector it got."""

    def numbers(batch):
        return np.array([[next(n for n, clip in enumerate(clips) if np.array_equal(clip, own))] for own in batch])

    batches = (clips[first : first + batch_size] for first in range(0, len(clips), batch_size))
    return [int(number) for (number,) in without_repeats(numbers, batches)]


def room(rng, brightness, noise, count=8):
    scene = rng.uniform(0.5, 1.5, (32, 32, 3)) * brightness
    return (scene + rng.normal(0, noise, (count, 1, 4, 32, 32, 3))).round().astype(np.uint8)


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_empty_room_is_computed_once_and_a_small_visitor_is_not_missed(seed):
    rng = np.random.default_rng(seed)
    clips, batch_size = room(rng, 120, 2), int(rng.integers(1, 9))
    assert computed_for(clips, batch_size) == [0] * 8
    row, column = rng.integers(0, 30, 2)
    clips[5, 0, rng.integers(4), row : row + 3, column : column + 3] = 255
    assert computed_for(clips, batch_size) == [0, 0, 0, 0, 0, 5, 6, 6]


def test_slow_changes_add_up_and_faint_ones_count_in_the_dark():
    rng = np.random.default_rng(0)
    dawn = room(rng, 120, 0) + 2 * np.arange(8, dtype=np.uint8).reshape(8, 1, 1, 1, 1, 1)
    assert computed_for(dawn) == [0, 0, 0, 3, 3, 3, 6, 6]
    night = room(rng, 12, 0, count=2)
    night[1, 0, 0, :4, :4] += 2
    assert computed_for(night) == [0, 1]
