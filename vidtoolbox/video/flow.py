"""What moves in a video, with the camera's motion, the lighting and the scene taken out."""

import threading

import cv2
import numpy as np

_DOUBT = 8.0  # flow counts for half where it explains this many times the picture's usual error


class MotionMaps:
    """Dense flow between two frames, on a `grid` x `grid` map, in short sides of the frame."""

    def __init__(self, height: int, width: int, grid: int, quick: bool = False) -> None:
        self._size, self._grid, self._quick = (width, height), (grid, grid), quick
        self._of_thread = threading.local()  # OpenCV's object holds its working buffers
        self._pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
        across, down = np.meshgrid(np.linspace(-1, 1, grid), np.linspace(-1, 1, grid))
        self._plane = np.stack([np.ones(grid * grid), across.ravel(), down.ravel()], axis=1)

    @staticmethod
    def prepare(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An RGB frame in grey of standard brightness and contrast: sharp for the flow, and smoothed to judge it."""
        grey = cv2.sqrt(cv2.transform(frame.astype(np.float32), np.array([[1 / 3, 1 / 3, 1 / 3, 4]])))  # lifts shadows
        mean, spread = (value.item() for value in cv2.meanStdDev(grey))
        standard = np.clip((grey - mean) * (45 / (spread + 0.1)) + 128, 0, 255)
        return standard.astype(np.uint8), cv2.GaussianBlur(standard, (0, 0), 1.0)

    def between(self, first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """(2, grid, grid): across and down, from two prepared frames."""
        flow = self._flow(first[0], second[0])
        coarse = self._shrink(flow)
        camera = self._camera(coarse)
        # On plain or striped walls flow is noise, whose pattern would give the room away.
        # So keep it only as far as it matches the frames better than the camera's motion alone.
        with_camera, with_flow = (
            self._mismatch(first[1], second[1], f) for f in (cv2.resize(camera, self._size), flow)
        )
        gain = np.maximum(with_camera - with_flow, 0)
        trust = gain / (gain + _DOUBT * (_median(with_flow) + 1))
        return (coarse - camera).transpose(2, 0, 1) * (trust / min(self._size))

    def _flow(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if not hasattr(self._of_thread, "search"):
            self._of_thread.search = search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
            search.setFinestScale(0)  # distant people are a few pixels wide
            if self._quick:  # the grid averages what refinement would smooth
                search.setVariationalRefinementIterations(0)
                search.setPatchStride(6)
        return self._of_thread.search.calc(first, second, None)

    def _shrink(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, self._grid, interpolation=cv2.INTER_AREA)

    def _camera(self, flow: np.ndarray) -> np.ndarray:
        """The affine motion that most of the picture follows, by reweighted least squares."""
        plane, seen = self._plane[::5], flow.reshape(-1, 2)[::5]
        rest = seen - [_median(seen[:, 0]), _median(seen[:, 1])]
        for _ in range(4):
            errors = np.hypot(rest[:, 0], rest[:, 1])
            weighted = plane / ((1 + (errors / (_median(errors) + 1e-3)) ** 2) ** 2)[:, None]
            motion = np.linalg.solve(weighted.T @ plane + 1e-6 * np.eye(3), weighted.T @ seen)
            rest = seen - plane @ motion
        return (self._plane @ motion).astype(np.float32).reshape(flow.shape)

    def _mismatch(self, first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> np.ndarray:
        moved = cv2.remap(second, self._pixels + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        return cv2.GaussianBlur(self._shrink((moved - first) ** 2), (0, 0), 1.0)


def _median(values: np.ndarray) -> float:
    """The middle value, several times quicker than np.median on arrays this small."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])
