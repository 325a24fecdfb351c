"""What surrounds every picture: the verdict above and the small print below."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from algorithms.result import ADVICE, Tissue, Verdict
from dicom_io.writing.context import OutputContext
from dicom_io.writing.pictures.canvas import (
    BLACK,
    CARD,
    DIM,
    RULE,
    TEAL,
    WHITE,
    YELLOW,
    Canvas,
    Colour,
    Style,
)
from dicom_io.writing.wording import ADVISORY

MARGIN = 24
STRIP_HEIGHT = 44
HEADING = Style(22, bold=True)
SMALL = Style(15, DIM)
_STRIPE = 16


@dataclass(frozen=True)
class Look:
    ground: Colour
    ink: Colour
    sign: str


#: Only a mismatch is bright, so that it stands out on a grey monitor as well.
LOOKS = {
    Verdict.CONFIRMED: Look(TEAL, WHITE, "tick"),
    Verdict.CONTRADICTED: Look(YELLOW, BLACK, "warning"),
    Verdict.UNCHECKED: Look(RULE, WHITE, "question"),
}


def new_page(context: OutputContext, width: int, content_bottom: float, notes: Sequence[str] = ()) -> Canvas:
    """A page with its footer below `content_bottom`."""
    lines = [line for note in notes for line in SMALL.wrap(note, width - 2 * MARGIN)]
    canvas = Canvas(width, round(content_bottom) + len(lines) * SMALL.line_height + 44)
    canvas.box(0, content_bottom, width, canvas.height, CARD)
    y = canvas.lines(MARGIN, content_bottom + 8, lines, SMALL) + 14
    canvas.text(MARGIN, y, ADVISORY, Style(15, bold=True))
    canvas.text(width - MARGIN, y, context.stamp, SMALL, "right")
    return canvas


def outline_notes(tissues: Collection[Tissue]) -> list[str]:
    """The small print for the outlines that a page shows."""
    words = " and ".join({"body": "the body (thin)", "lung": "the lungs (thick)"}[each] for each in tissues)
    return [f"Outlined: {words}.", ADVICE] if tissues else []


def draw_strip(canvas: Canvas, context: OutputContext) -> None:
    """The verdict, small: a viewer may open the series at any picture."""
    look, headline = LOOKS[context.result.verdict], context.statement.headline
    canvas.box(0, 0, canvas.width, STRIP_HEIGHT, look.ground)
    canvas.sign(MARGIN + 14, STRIP_HEIGHT / 2, look.sign, 28, look.ink)
    canvas.text(MARGIN + 40, STRIP_HEIGHT / 2, headline, Style(22, look.ink, bold=True))


def draw_hazard_stripes(canvas: Canvas, top: int, bottom: int) -> None:
    canvas.box(0, top, canvas.width, bottom, YELLOW)
    slant = bottom - top
    for x in range(-slant, canvas.width, 2 * _STRIPE):
        canvas.area(
            [(x, bottom - 1), (x + slant, top), (x + slant + _STRIPE, top), (x + _STRIPE, bottom - 1)], BLACK
        )


def draw_frame(canvas: Canvas, colour: Colour, thickness: int) -> None:
    width, height = canvas.width, canvas.height
    canvas.box(0, 0, thickness, height, colour)
    canvas.box(width - thickness, 0, width, height, colour)
    canvas.box(0, height - thickness, width, height, colour)
