"""Predictions for labelling tools, so that people can correct them and train again."""

import json
import mimetypes
import os
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from vidtoolbox.outputs.base import Labelled, Writer
from vidtoolbox.registry import WRITERS


@WRITERS.register_module(".eaf")
class ELANWriter(Writer):
    """An ELAN file. A tier's annotations may not overlap, so overlapping ones go to further tiers."""

    one_video = is_edited = True

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        (video,) = videos
        document = Element(
            "ANNOTATION_DOCUMENT",
            {
                "AUTHOR": "vidtoolbox",
                "DATE": datetime.now(timezone.utc).isoformat(timespec="seconds"),
                "FORMAT": "3.0",
                "VERSION": "3.0",
                "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
                "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
            },
        )
        header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
        link = {"MEDIA_URL": str(video.source), "MIME_TYPE": mimetypes.guess_type(video.name)[0] or "video/*"}
        if isinstance(video.source, Path):
            relative = Path(os.path.relpath(video.source.resolve(), path.resolve().parent)).as_posix()
            link |= {"MEDIA_URL": video.source.resolve().as_uri(), "RELATIVE_MEDIA_URL": f"./{quote(relative)}"}
        SubElement(header, "MEDIA_DESCRIPTOR", link)

        found = video.in_time_order()
        ends = sorted(
            (round(time * 1000), n, side) for n, f in enumerate(found) for side, time in enumerate((f.start, f.end))
        )
        slots, slot_of = SubElement(document, "TIME_ORDER"), {}
        for number, (time, owner, side) in enumerate(ends, 1):
            slot_of[owner, side] = f"ts{number}"
            SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))

        tiers = {SubElement(document, "TIER", LINGUISTIC_TYPE_REF="action", TIER_ID="actions"): 0.0}  # free from when
        for number, action in enumerate(found):
            tier = next((tier for tier, free in tiers.items() if free <= action.start), None)
            if tier is None:
                tier = SubElement(document, "TIER", LINGUISTIC_TYPE_REF="action", TIER_ID=f"actions {len(tiers) + 1}")
            tiers[tier] = action.end
            times = {"TIME_SLOT_REF1": slot_of[number, 0], "TIME_SLOT_REF2": slot_of[number, 1]}
            entry = SubElement(
                SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", times, ANNOTATION_ID=f"a{number + 1}"
            )
            SubElement(entry, "ANNOTATION_VALUE").text = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", action.label)
        SubElement(
            document, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID="action", TIME_ALIGNABLE="true"
        )
        indent(document)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(document, encoding="unicode")}\n'


@WRITERS.register_module(".ls.json")
class LabelStudioWriter(Writer):
    """Label Studio tasks with pre-annotations, for <Video name="video" frameRate="$fps"> and labels "videoLabels"."""

    def text(self, videos: Sequence[Labelled], path: Path) -> str:
        return json.dumps([self._task(video) for video in videos], indent=1) + "\n"

    @staticmethod
    def _task(video: Labelled) -> dict:
        fps, regions = round(video.result.fps, 6), []
        for number, found in enumerate(video.in_time_order(), 1):
            first = round(found.start * fps) + 1  # frames count from 1, both ends included
            value = {
                "ranges": [{"start": first, "end": max(round(found.end * fps), first)}],
                "timelinelabels": [found.label],
            }
            names = {"id": f"r{number}", "type": "timelinelabels", "from_name": "videoLabels", "to_name": "video"}
            regions.append({**names, "score": found.score, "value": value})
        address = f"/data/local-files/?d={quote(video.name)}" if isinstance(video.source, Path) else video.source
        return {
            "data": {"video": address, "fps": fps},
            "predictions": [{"model_version": "vidtoolbox", "result": regions}],
        }
