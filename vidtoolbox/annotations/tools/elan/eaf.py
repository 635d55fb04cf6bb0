"""ELAN's own .eaf files."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from vidtoolbox.annotations.base import parsing, read_text
from vidtoolbox.annotations.tools.elan.document import Annotation, Document, Link
from vidtoolbox.errors import DataError
from vidtoolbox.regions import Region
from vidtoolbox.structures import Span


def read_eaf(file: Path) -> Document:
    root = _parse(file)
    with parsing(file, "its tiers", "annotations that name time slots or other annotations"):
        region = root.findtext("HEADER/PROPERTY[@NAME='region']")
        return Document(file, file.stem, _links(root), _annotations(root), Region.parse(region) if region else None)


def _parse(file: Path) -> ElementTree.Element:
    text = read_text(file)
    if "<!DOCTYPE" in text:  # entities could expand without limit
        raise DataError(f"{file} has a DOCTYPE, which ELAN never writes.")
    try:
        document = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise DataError(f"{file} is not valid XML: {error}.") from error
    if document.tag != "ANNOTATION_DOCUMENT":
        raise DataError(f"{file} is not an ELAN file.")
    return document


def _links(document: ElementTree.Element) -> list[Link]:
    return [
        Link(urls, media.get("MIME_TYPE", ""), int(media.get("TIME_ORIGIN", 0)) / 1000)
        for media in document.iter("MEDIA_DESCRIPTOR")
        if (urls := tuple(filter(None, (media.get("RELATIVE_MEDIA_URL"), media.get("MEDIA_URL")))))
    ]


def _annotations(document: ElementTree.Element) -> list[Annotation]:
    """A referring annotation takes its parent's times."""
    times = {slot.attrib["TIME_SLOT_ID"]: slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")}
    entries = {
        entry.attrib["ANNOTATION_ID"]: (tier.attrib["TIER_ID"], entry)
        for tier in document.iter("TIER")
        for entry in tier.iterfind("ANNOTATION/*")
    }
    # Siblings that subdivide one parent have no times of their own.
    children = Counter((tier, entry.get("ANNOTATION_REF")) for tier, entry in entries.values())

    def span(identifier: str) -> Span | None:
        for _ in range(64):
            tier, entry = entries[identifier]
            if entry.tag == "ALIGNABLE_ANNOTATION":
                start, end = times[entry.attrib["TIME_SLOT_REF1"]], times[entry.attrib["TIME_SLOT_REF2"]]
                return None if start is None or end is None else (int(start) / 1000, int(end) / 1000)
            identifier = entry.attrib["ANNOTATION_REF"]
            if children[tier, identifier] > 1:
                return None
        raise ValueError("annotations refer to each other in a circle")

    return [
        Annotation(tier, (entry.findtext("ANNOTATION_VALUE") or "").strip(), span(key), f"tier {tier}, {key}")
        for key, (tier, entry) in entries.items()
    ]
