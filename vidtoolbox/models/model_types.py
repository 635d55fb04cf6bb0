"""The usual models. Each only names a task, a front end and a decoder, and hands them their settings."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from vidtoolbox.models.decoders.whole_video import WholeVideo
from vidtoolbox.models.front_ends.streams import Streams
from vidtoolbox.models.video_model import VideoModel
from vidtoolbox.registry import MODELS, Settings


@MODELS.register_module()
class Recognizer(VideoModel):
    """Gives a whole video one class, by averaging the scores of its sampled clips and crops."""

    default_task = "classify"

    def __init__(
        self, backbone: Settings, sampling: Settings | None = None, preprocessing: Settings | None = None, **model: Any
    ) -> None:
        front_end = {"type": "SampledClips", "backbone": backbone, "sampling": sampling, "preprocessing": preprocessing}
        super().__init__(**{"front_end": front_end, "decoder": {"type": "WholeVideo"}, **model})


@MODELS.register_module()
class WindowDetector(VideoModel):
    """Scores windows of several lengths, each as its best `labels_per_window` classes (Zhu and Newsam, WACV 2017)."""

    default_task = "detect"

    def __init__(
        self,
        backbone: Settings,
        windows: Settings | None = None,
        labels_per_window: int = 2,
        preprocessing: Settings | None = None,
        decoder: Settings | None = None,
        **model: Any,
    ) -> None:
        front_end = {"type": "WindowClips", "backbone": backbone, "windows": windows, "preprocessing": preprocessing}
        decoder = {"type": "WindowScores", "labels_per_window": labels_per_window, **(decoder or {})}
        super().__init__(**{"front_end": front_end, "decoder": decoder, **model})


@MODELS.register_module()
class ProposalNetwork(WindowDetector):
    """Scores windows as "action", whatever their class."""

    def __init__(self, **detector: Any) -> None:
        super().__init__(**{"decoder": {"type": "WindowProposals"}, **detector})


@MODELS.register_module()
class CascadeDetector(WindowDetector):
    """S-CNN's cascade: a window detector behind a `gate`, which is a ProposalNetwork trained in an earlier stage."""

    def __init__(
        self, backbone: Settings, min_proposal_score: float = 0.7, preprocessing: Settings | None = None, **rest: Any
    ) -> None:
        clips = {"backbone": backbone, "preprocessing": preprocessing}
        gate = {"type": "ProposalNetwork", "heads": {"proposal": {"type": "ProposalHead"}}, **clips}
        decoder = {"type": "GatedWindows", "gate": gate, "min_proposal_score": min_proposal_score}
        super().__init__(**{**clips, "decoder": decoder, **rest})


class StreamsModel(VideoModel):
    """Takes the settings of `Streams` as its own."""

    auto_settings: ClassVar[Mapping[str, str]] = {**VideoModel.auto_settings, **Streams.auto_settings}

    def __init__(
        self,
        streams: Mapping[str, Settings | None] | None = None,
        backbone: Settings | None = None,
        stream_weights: Mapping[str, float] | None = None,
        rate: float = 10.0,
        width: int = 96,
        class_strides: Sequence[int] | None = None,
        **model: Any,
    ) -> None:
        front_end = {"type": "Streams", "streams": streams, "backbone": backbone, "stream_weights": stream_weights}
        super().__init__(
            **{"front_end": {**front_end, "rate": rate, "width": width, "class_strides": class_strides}, **model}
        )


@MODELS.register_module()
class StepRecognizer(StreamsModel):
    """Gives a whole video one class from its steps. Over `max_steps`, it averages the scores of stretches that long."""

    default_task = "classify"
    auto_settings: ClassVar[Mapping[str, str]] = {**StreamsModel.auto_settings, **WholeVideo.auto_settings}

    def __init__(self, max_steps: int = 256, **model: Any) -> None:
        super().__init__(**{"decoder": {"type": "WholeVideo", "max_steps": max_steps}, **model})


@MODELS.register_module()
class OnePassDetector(StreamsModel):
    """Encodes a video once, and lets each point of a temporal pyramid propose a segment."""

    default_task = "detect"

    def __init__(
        self, radius: float = 1.5, reach: Sequence[float] = (2, 4), decoder: Settings | None = None, **model: Any
    ) -> None:
        super().__init__(
            decoder={"type": "PointSegments", "radius": radius, "reach": reach, **(decoder or {})}, **model
        )


@MODELS.register_module()
class Spotter(StreamsModel):
    """Scores every step, and finds instants at the peaks."""

    default_task = "spot"

    def __init__(self, decoder: Settings | None = None, **model: Any) -> None:
        super().__init__(decoder={"type": "Peaks", **(decoder or {})}, **model)


@MODELS.register_module()
class Segmenter(StreamsModel):
    """Scores every step, and joins the steps into bouts."""

    default_task = "segment"

    def __init__(self, decoder: Settings | None = None, **model: Any) -> None:
        super().__init__(decoder={"type": "Bouts", **(decoder or {})}, **model)
