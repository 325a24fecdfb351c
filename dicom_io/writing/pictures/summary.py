"""The picture that a technologist reads in five seconds, and its thumbnail."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.optimize import isotonic_regression

from algorithms.positions import POSITIONS, entry_of, posture_of
from algorithms.result import ADVICE, Landmark, Position, Region, Verdict
from dicom_io.writing import wording
from dicom_io.writing.context import OutputContext
from dicom_io.writing.pictures import page
from dicom_io.writing.pictures.canvas import (
    BLACK,
    CARD,
    DIM,
    MINT,
    RULE,
    SKY,
    WHITE,
    YELLOW,
    Canvas,
    Drawing,
    Style,
)
from dicom_io.writing.pictures.page import LOOKS, MARGIN, SMALL
from dicom_io.writing.pictures.panel import ABOVE, BELOW, Panel, size_px
from dicom_io.writing.pictures.views import View

WIDTH = 1120
THUMBNAIL_SIZE = 160
_BANNER_HEIGHT, _STRIPES_HEIGHT = 112, 14
_TABLE_WIDTH, _TABLE_HEIGHT = 470, 122
_MESSAGES_LEFT = 2 * MARGIN + _TABLE_WIDTH
_MAX_VIEW_HEIGHT = 620
_REGIONS_WIDTH, _LABELS_WIDTH, _GAP = 112, 200, 24
_LABEL_HEIGHT, _LEADER_WIDTH = 46, 26
_REGION = Style(18)

Paragraph = tuple[list[str], Style]


def draw_summary(context: OutputContext) -> Drawing:
    result, views, orientation = context.result, context.views, context.orientation
    mismatch = result.verdict == Verdict.CONTRADICTED
    band_top = _BANNER_HEIGHT + (_STRIPES_HEIGHT if mismatch else 0) + 16
    paragraphs = _paragraphs(context, views)
    band_height = max(_TABLE_HEIGHT, sum(len(lines) * style.line_height + 6 for lines, style in paragraphs))
    views_top = band_top + band_height + 12 + ABOVE

    regions = result.anatomy.regions if views[0].plane != "axial" else ()
    before, between = _REGIONS_WIDTH if regions else 0, _LABELS_WIDTH if result.anatomy.landmarks else _GAP
    heights_mm, widths_mm = np.transpose([view.size_mm for view in views])
    px_per_mm = min(
        _MAX_VIEW_HEIGHT / heights_mm.max(), (WIDTH - 2 * MARGIN - before - between) / widths_mm.sum()
    )
    sizes = [size_px(view, px_per_mm) for view in views]
    height = max(len(result.anatomy.landmarks) * _LABEL_HEIGHT, *(size[1] for size in sizes))

    # The midline only grazes the lungs, so a sagittal view gets no outline.
    outlines = [view.outlines(result.body, () if view.plane == "sagittal" else ("lung",)) for view in views]
    notes = [orientation.note, f"Outlined: the lungs. {ADVICE}" if any(outlines) else ""]
    canvas = page.new_page(context, WIDTH, views_top + height + BELOW, notes)
    _draw_banner(canvas, context)
    _draw_table(canvas, result.position, band_top)
    y: float = band_top
    for lines, style in paragraphs:
        y = canvas.lines(_MESSAGES_LEFT, y, lines, style) + 6

    left = (WIDTH + before - between - sum(size[0] for size in sizes)) // 2
    panels = []
    for view, size, curves in zip(views, sizes, outlines, strict=True):
        panels.append(panel := Panel(canvas, view, left, views_top + (height - size[1]) // 2, px_per_mm))
        panel.draw_image()
        panel.draw_outlines(curves)
        left = panel.right + between
    _draw_regions(panels[0], regions)
    _draw_landmarks(panels, result.anatomy.landmarks, views_top, views_top + height)
    for panel in panels:
        panel.draw_letters(orientation)
        panel.draw_caption()
    if mismatch:
        page.draw_frame(canvas, YELLOW, 8)
    return Drawing("summary", "Summary", canvas.image, context.summary_slices)


def draw_thumbnail(context: OutputContext) -> Image.Image:
    """The views alone, in a frame of the verdict's colour and with its sign."""
    look, canvas, room = (
        LOOKS[context.result.verdict],
        Canvas(THUMBNAIL_SIZE, THUMBNAIL_SIZE),
        THUMBNAIL_SIZE - 12,
    )
    views = context.views
    shown = views if sum(view.size_mm[1] for view in views) <= views[0].size_mm[0] else views[:1]
    heights_mm, widths_mm = np.transpose([view.size_mm for view in shown])
    px_per_mm = room / max(heights_mm.max(), widths_mm.sum())
    canvas.box(0, 0, THUMBNAIL_SIZE, THUMBNAIL_SIZE, look.ground)
    canvas.box(6, 6, 6 + room, 6 + room, BLACK)
    left = round((THUMBNAIL_SIZE - widths_mm.sum() * px_per_mm) / 2)
    for view in shown:
        panel = Panel(canvas, view, left, (THUMBNAIL_SIZE - size_px(view, px_per_mm)[1]) // 2, px_per_mm)
        panel.draw_image()
        left = panel.right
    canvas.box(0, 0, 38, 38, look.ground)
    canvas.sign(19, 19, look.sign, 30, look.ink)
    return canvas.image


def _draw_banner(canvas: Canvas, context: OutputContext) -> None:
    verdict = context.statement
    look = LOOKS[context.result.verdict]
    canvas.box(0, 0, WIDTH, _BANNER_HEIGHT, look.ground)
    canvas.sign(MARGIN + 40, _BANNER_HEIGHT / 2, look.sign, 80, look.ink)
    canvas.text(MARGIN + 104, 39, verdict.headline, Style(52, look.ink, bold=True))
    styles = (Style(size, look.ink) for size in range(26, 0, -1))
    fitting = next(style for style in styles if style.width(verdict.finding) <= WIDTH - 2 * MARGIN - 106)
    canvas.text(MARGIN + 106, 86, verdict.finding, fitting)
    if context.result.verdict == Verdict.CONTRADICTED:
        page.draw_hazard_stripes(canvas, _BANNER_HEIGHT, _BANNER_HEIGHT + _STRIPES_HEIGHT)


def _draw_table(canvas: Canvas, position: Position, top: int) -> None:
    """What was typed beside what the images show, one row for each half of the position."""
    declared = position.declared if position.declared in POSITIONS else None
    typed_x, seen_x = MARGIN + 16, MARGIN + 222
    canvas.box(MARGIN, top, MARGIN + _TABLE_WIDTH, top + _TABLE_HEIGHT, CARD)
    canvas.text(typed_x, top + 19, f"Typed ({declared})" if declared else "Typed", SMALL)
    canvas.text(seen_x, top + 19, "The images show", SMALL)
    rows = (
        (entry_of(declared) if declared else None, position.entry, position.entry_matches),
        (posture_of(declared) if declared else None, position.posture, position.posture_matches),
    )
    for row, (typed, seen, matches) in enumerate(rows):
        y = top + 56 + 42 * row
        if matches is False:
            canvas.box(seen_x - 10, y - 19, MARGIN + _TABLE_WIDTH - 6, y + 19, YELLOW)
        sign, colour = {True: ("tick", MINT), False: ("warning", BLACK), None: ("question", DIM)}[matches]
        canvas.text(
            typed_x, y, wording.POSITION_WORDS[typed].capitalize() if typed else "Not known", Style(22)
        )
        canvas.sign(seen_x + 13, y, sign, 26, colour)
        words = wording.POSITION_WORDS[seen].capitalize() if seen else "Not checked"
        canvas.text(seen_x + 36, y, words, Style(22, WHITE if matches else colour, bold=seen is not None))


def _paragraphs(context: OutputContext, views: Sequence[View]) -> list[Paragraph]:
    verdict, result = context.statement, context.result
    texts = [
        (verdict.swapped, Style(22, YELLOW, bold=True)),
        (verdict.action, Style(19, bold=not result.position.mismatch)),
        *((sentence, Style(19, YELLOW, bold=True)) for sentence in verdict.also),
        (verdict.reason, Style(17, DIM) if result.position.mismatch else Style(19)),
    ]
    if not result.position.mismatch or views[0].plane == "axial":
        texts.append((wording.in_view_words(result), Style(19)))
    return [(style.wrap(text, WIDTH - MARGIN - _MESSAGES_LEFT), style) for text, style in texts if text]


def _draw_regions(panel: Panel, regions: Sequence[Region]) -> None:
    """A bar for each region beside the first view."""
    ends = {region.name: sorted(map(panel.y_of, region.z_mm)) for region in regions}
    spans = sorted((top, bottom, name) for name, (top, bottom) in ends.items() if bottom - top >= 1)
    middles = [(top + bottom) / 2 for top, bottom, _ in spans]
    places = spread(middles, _REGION.size + 2, panel.top, panel.bottom)
    for index, ((top, bottom, name), y) in enumerate(zip(spans, places, strict=True)):
        panel.canvas.box(panel.left - 13, top + 1, panel.left - 6, bottom - 1, RULE if index % 2 else DIM)
        panel.canvas.text(panel.left - 21, y, wording.region_words(name), _REGION, "right")


def _draw_landmarks(panels: Sequence[Panel], landmarks: Sequence[Landmark], top: int, bottom: int) -> None:
    """The marks on each view, led to their names at the right of the first."""
    canvas, left = panels[0].canvas, panels[0].right
    marks = []
    for landmark in landmarks:
        lines = [panel.draw_landmark(landmark) for panel in panels]
        ends = {side: line[1 - side] for side, line in enumerate(lines) if line is not None}
        along = [panel.y_of(landmark.point_mm[2]) for panel in panels if panel.view.plane != "axial"]
        heights = [end[1] for end in ends.values()] or along or [(top + bottom) / 2]
        marks.append((float(np.mean(heights)), landmark, ends))
    if panels[0].view.plane != "axial":
        marks.sort(key=lambda mark: mark[0])
    places = spread([mark[0] + 9 for mark in marks], _LABEL_HEIGHT, top - 20, bottom + 32)
    name = Style(20, SKY, bold=True)
    for (_, landmark, ends), y in zip(marks, places, strict=True):
        words, x = wording.LANDMARK_WORDS[landmark.name], left + _LABELS_WIDTH / 2
        canvas.text(x, y - 9, words, name, "centre")
        canvas.text(x, y + 11, wording.level_words(landmark), SMALL, "centre")
        for side, end in ends.items():
            outward = 1 if side else -1
            reaches = (_LABELS_WIDTH / 2 - _LEADER_WIDTH, name.width(words) / 2 + 8)
            canvas.curves([[end, *((x + outward * reach, y - 9) for reach in reaches)]], SKY, 1.5)


def spread(wanted: Sequence[float], distance: float, low: float, high: float) -> list[float]:
    """Centres in the given order, `distance` apart, as near to `wanted` as least squares puts them."""
    if not wanted:
        return []
    steps = distance * np.arange(len(wanted))
    firsts = isotonic_regression(np.subtract(wanted, steps)).x
    lowest, highest = low + distance / 2, high - distance / 2 - steps[-1]
    if highest < lowest:
        lowest = highest = (lowest + highest) / 2
    return list(map(float, firsts.clip(lowest, highest) + steps))
