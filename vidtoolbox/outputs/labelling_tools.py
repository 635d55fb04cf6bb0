"""Predictions for labelling tools, so that people can correct them and train again."""

import json
import logging
import mimetypes
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vidtoolbox.annotations.tools.elan import INSTANT_TIER
from vidtoolbox.annotations.unknown import UNKNOWN
from vidtoolbox.outputs.base import Labelled, Writer
from vidtoolbox.registry import WRITERS
from vidtoolbox.runtime.links import file_url, link_from
from vidtoolbox.structures import Prediction

logger = logging.getLogger(__name__)


@WRITERS.register_module(".eaf")
class ELANWriter(Writer):
    """An ELAN file. A tier's annotations may not overlap, so overlapping ones go to further tiers."""

    one_video = True

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        (video,) = videos
        document = Element(
            "ANNOTATION_DOCUMENT",
            {
                "AUTHOR": "vidtoolbox",
                "DATE": datetime.now(UTC).isoformat(timespec="seconds"),
                "FORMAT": "3.0",
                "VERSION": "3.0",
                "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
                "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
            },
        )
        header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
        SubElement(header, "MEDIA_DESCRIPTOR", _media_descriptor(video, path))
        if video.region:
            SubElement(header, "PROPERTY", NAME="region").text = str(video.region)

        # That a model found nothing does not say that nothing happens, until someone has deleted this.
        found = video.in_time_order() or [Prediction(UNKNOWN, 0.0, 0.0, video.result.duration)]
        spans = [video.span_of(action) for action in found]
        ends = sorted((round(time * 1000), n, side) for n, span in enumerate(spans) for side, time in enumerate(span))
        slots, slot_of = SubElement(document, "TIME_ORDER"), {}
        for number, (time, owner, side) in enumerate(ends, 1):
            slot_of[owner, side] = f"ts{number}"
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))

        name = "actions" if found[0].frame is None else INSTANT_TIER
        tiers = {SubElement(document, "TIER", LINGUISTIC_TYPE_REF="action", TIER_ID=name): 0.0}  # free from when
        for number, (action, (start, end)) in enumerate(zip(found, spans)):
            tier = next((tier for tier, free in tiers.items() if free <= start), None)
            if tier is None:
                tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF="action", TIER_ID=f"{name} {len(tiers) + 1}")
            tiers[tier] = end
            times = {"TIME_SLOT_REF1": slot_of[number, 0], "TIME_SLOT_REF2": slot_of[number, 1]}
            entry = SubElement(
                SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", times, ANNOTATION_ID=f"a{number + 1}"
            )
            SubElement(entry, "ANNOTATION_VALUE").text = _fit_for_xml(action.label)
        SubElement(
            document, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID="action", TIME_ALIGNABLE="true"
        )
        indent(document)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, encoding="unicode")}\n'


def _media_descriptor(video: Labelled, path: Path) -> dict[str, str]:
    """ELAN neither writes nor decodes percent escapes in a file's URLs."""
    link = {"MEDIA_URL": str(video.file), "MIME_TYPE": mimetypes.guess_type(str(video.file))[0] or "video/*"}
    if isinstance(video.file, Path):
        link["MEDIA_URL"] = file_url(video.file.resolve())
        relative = link_from(path.parent.resolve(), video.file.resolve())
        if relative != link["MEDIA_URL"]:
            link["RELATIVE_MEDIA_URL"] = relative
    return {name: _fit_for_xml(value) for name, value in link.items()}


def _fit_for_xml(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f]", " ", text)


@WRITERS.register_module(".ls.json")
class LabelStudioWriter(Writer):
    """Label Studio tasks with pre-annotations, for <Video name="video" frameRate="$fps"> and labels "videoLabels"."""

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        addresses = _label_studio_addresses(videos)
        return json.dumps([self._task(video, addresses[video.name]) for video in videos], indent=1) + "\n"

    @staticmethod
    def _task(video: Labelled, address: str) -> dict:
        fps, regions = round(video.result.fps, 6), []
        for number, found in enumerate(video.in_time_order(), 1):
            first = round(found.start * fps) + 1  # frames count from 1, both ends included
            value = {
                "ranges": [{"start": first, "end": max(round(found.end * fps), first)}],
                "timelinelabels": [found.label],
            }
            names = {"id": f"r{number}", "type": "timelinelabels", "from_name": "videoLabels", "to_name": "video"}
            regions.append({**names, "score": found.score, "value": value})
        region = {"region": str(video.region)} if video.region else {}
        return {
            "data": {"video": address, "fps": fps, **region},
            "predictions": [{"model_version": "vidtoolbox", "result": regions}],
        }


def _label_studio_addresses(videos: Sequence[Labelled]) -> dict[str, str]:
    """By name. Label Studio serves a local file only from a storage folder that lies below its document root."""
    addresses = {video.name: str(video.file) for video in videos}
    files = {v.name: Path(os.path.normpath(v.file.absolute())) for v in videos if isinstance(v.file, Path)}
    if not files:
        return addresses
    folders = {file.parent for file in files.values()}
    above = next(iter(files.values())).parents
    storage = next((folder for folder in above if all(other.is_relative_to(folder) for other in folders)), None)
    for name, file in files.items():
        below_root = file.relative_to(storage.parent if storage else file.anchor).as_posix()
        addresses[name] = f"/data/local-files/?d={quote(below_root, errors='surrogateescape')}"
    if storage is None:
        logger.warning("The videos lie on several drives, and Label Studio serves the files of only one.")
    else:
        logger.info(
            "To play the videos, start Label Studio with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and "
            "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT=%s, and give the project a Local files storage at %s.",
            storage.parent,
            storage if storage.name else "each folder of videos",
        )
    return addresses
