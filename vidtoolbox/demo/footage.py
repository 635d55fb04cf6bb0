"""Generated videos of a disc whose classes differ only in how it moves."""

from pathlib import Path

import numpy as np

from vidtoolbox.runtime.files import write_text
from vidtoolbox.video.writing import write_video

FPS = 25
SIZE = 64
CLIP_MOTIONS = {"rise": (-1, 0), "fall": (1, 0), "slide_left": (0, -1), "slide_right": (0, 1)}  # down, across
LONG_MOTIONS = {"rise": (-1, 0), "fall": (1, 0)}


def render(positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A disc of random colour and size at each (row, column), on a random background. It wraps around the edges."""
    background = np.kron(rng.integers(20, 110, (8, 8, 3)), np.ones((SIZE // 8, SIZE // 8, 1)))
    colour, radius = rng.integers(150, 256, 3), rng.uniform(7, 11)
    offsets = (np.arange(SIZE) - positions[:, :, None] + SIZE / 2) % SIZE - SIZE / 2  # (frames, 2, SIZE)
    distance = np.hypot(offsets[:, 0, :, None], offsets[:, 1, None, :])
    inside = np.clip(radius - distance, 0, 1)[..., None]
    return (background + inside * (colour - background)).astype(np.uint8)


def save(path: Path, steps: np.ndarray, rng: np.random.Generator) -> None:
    """The video of a disc that starts anywhere and takes these (frames, 2) steps."""
    frames = render(rng.uniform(0, SIZE, 2) + np.cumsum(steps, axis=0), rng)
    write_video(path, frames, np.arange(len(frames) + 1) / FPS)


def make_clips(folder: str | Path, train: int = 16, val: int = 6, seed: int = 0) -> Path:
    """Class folders, with this many clips of each class."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    for subset, count in (("train", train), ("val", val)):
        for label, direction in CLIP_MOTIONS.items():
            for number in range(count):
                steps = np.tile(np.multiply(direction, rng.uniform(1, 2)), (int(rng.integers(28, 44)), 1))
                save(folder / subset / label / f"{label}_{number:02}.mp4", steps, rng)
    return folder


def make_moving_then_still(folder: Path) -> list[Path]:
    """One video of a disc that moves for two seconds and then rests, and one in which nothing ever moves."""
    rng, resting = np.random.default_rng(0), np.zeros((2 * FPS, 2))
    save(folder / "moving.mp4", np.concatenate([np.tile([1, 0.5], (2 * FPS, 1)), resting]), rng)
    save(folder / "still.mp4", resting, rng)
    return [folder / "moving.mp4", folder / "still.mp4"]


def make_long_videos(
    folder: str | Path, train: int = 12, val: int = 3, actions: int = 3, seed: int = 0, as_instants: bool = False
) -> Path:
    """Videos in which the disc rests between its `actions`. Returns their table, perhaps of their starts alone."""
    folder, rng = Path(folder), np.random.default_rng(seed)
    rows = ["video,start,end,label,split"]
    for subset, count in (("train", train), ("val", val)):
        for name in (f"{subset}_{number:02}.mp4" for number in range(count)):
            steps = np.zeros((rng.integers(20, 60), 2))
            for label in rng.permutation(list(LONG_MOTIONS) * actions)[:actions]:
                moving = np.tile(
                    np.multiply(LONG_MOTIONS[label], rng.uniform(0.8, 1.2)), (int(rng.integers(50, 80)), 1)
                )
                stop = len(steps) if as_instants else len(steps) + len(moving)
                rows.append(f"{name},{len(steps) / FPS},{stop / FPS},{label},{subset}")
                steps = np.concatenate([steps, moving, np.zeros((rng.integers(40, 90), 2))])
            save(folder / name, steps, rng)
    write_text(folder / "segments.csv", "\n".join(rows) + "\n")
    return folder / "segments.csv"
