"""The page of `browse`."""

from collections.abc import Iterable
from html import escape

import numpy as np

from vidtoolbox.recipes.browsing import ShownSample
from vidtoolbox.report.pictures import data_url

_MOST_PICTURES = 20
_STYLE = """
:root { color-scheme: light dark; font: 14px/1.4 system-ui, sans-serif; }
section { border-top: 1px solid #8884; margin: 0 12px; padding-bottom: 8px; overflow-wrap: anywhere; }
h1 { font-size: 22px; margin: 12px; } h2 { font-size: 14px; margin: 8px 0 0; } p { margin: 4px 0; opacity: .7; }
figure { display: inline-block; margin: 0 2px 2px 0; font-size: 11px; text-align: center; }
img { display: block; height: 96px; max-width: 90vw; image-rendering: pixelated; }
"""


def samples_page(title: str, samples: Iterable[ShownSample]) -> str:
    sections = "\n".join(
        f"<section><h2>{escape(sample.caption)}</h2>"
        + "".join(f"<p>{escape(f'{name} of {sample.video}')}</p>{_row(own)}" for name, own in sample.pictures.items())
        + "</section>"
        for sample in samples
    )
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
    return (
        f'<!doctype html>\n<html lang="en">{head}<style>{_STYLE}</style><h1>{escape(title)}</h1>\n{sections}</html>\n'
    )


def _row(pictures: np.ndarray) -> str:
    """Each under its number in the sample."""
    shown = np.unique(np.linspace(0, len(pictures) - 1, _MOST_PICTURES).round().astype(int))
    return "".join(f'<figure><img alt="" src="{data_url(pictures[number])}">{number}</figure>' for number in shown)
