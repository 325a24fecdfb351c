"""The source slice of each landmark, marked, beside a small view that shows where it lies."""

from collections.abc import Iterator

import numpy as np

from algorithms.body.result import ADVICE
from dicom_io.writing import wording
from dicom_io.writing.context import OutputContext
from dicom_io.writing.pictures import page
from dicom_io.writing.pictures.canvas import CARD, DIM, SKY, Drawing, Style
from dicom_io.writing.pictures.orientation import Orientation
from dicom_io.writing.pictures.page import MARGIN, STRIP_HEIGHT
from dicom_io.writing.pictures.panel import ABOVE, BELOW, Panel, size_px
from dicom_io.writing.pictures.views import View, slice_view

WIDTH = 640
MIN_WHITE_RATIO = 0.6  # of the overview's bright end: the slice at the top of the head is mostly noise
_SLICE_SIZE = 420
_OVERVIEW_WIDTH = WIDTH - _SLICE_SIZE - 3 * MARGIN
_TITLE_Y = STRIP_HEIGHT + 26
_TOP = _TITLE_Y + 16 + ABOVE


def draw_landmarks(context: OutputContext, overview: View, orientation: Orientation) -> Iterator[Drawing]:
    result = context.result
    min_white = MIN_WHITE_RATIO * float(np.percentile(overview.image.pixels[::2, ::2], 99))
    notes = [
        orientation.note,
        *(["Outlined: the body (thin) and the lungs (thick).", ADVICE] if result.body else []),
    ]
    for landmark, index in zip(result.anatomy.landmarks, context.landmark_slices, strict=True):
        view, name = (
            slice_view(context.scan.slices, index, orientation),
            wording.LANDMARK_WORDS[landmark.name],
        )
        canvas = page.new_page(context, WIDTH, _TOP + _SLICE_SIZE + BELOW, notes)
        page.draw_strip(canvas, context)
        canvas.text(MARGIN, _TITLE_Y, name, Style(26, SKY, bold=True))
        canvas.text(WIDTH - MARGIN, _TITLE_Y, wording.level_words(landmark), Style(19, DIM), "right")

        located = view.plane == "axial" and overview.plane != "axial"
        px_per_mm = _SLICE_SIZE / float(view.size_mm.max())
        width, height = size_px(view, px_per_mm)
        left = MARGIN + (_SLICE_SIZE - width) // 2 if located else (WIDTH - width) // 2
        panel = Panel(canvas, view, left, _TOP + (_SLICE_SIZE - height) // 2, px_per_mm)
        panel.draw_image(min_white if not overview.slice_indices else 0.0)
        if result.body:
            panel.draw_outlines(result.body, ("body", "lung"))
        if panel.draw_landmark(landmark) is None:
            middle = (panel.left + panel.right) / 2
            canvas.text(
                middle,
                panel.top + 16,
                "The nearest slice: the level lies outside it",
                page.SMALL,
                "centre",
                CARD,
            )
        panel.draw_letters(orientation)
        panel.draw_caption()
        if located:
            px_per_mm = float(min((_SLICE_SIZE, _OVERVIEW_WIDTH) / overview.size_mm))
            width, height = size_px(overview, px_per_mm)
            left = WIDTH - MARGIN - (_OVERVIEW_WIDTH + width) // 2
            small = Panel(canvas, overview, left, _TOP + (_SLICE_SIZE - height) // 2, px_per_mm)
            small.draw_image()
            small.draw_landmark(landmark)
        yield Drawing(f"landmark-{landmark.name}", name, canvas.image, (index,))
