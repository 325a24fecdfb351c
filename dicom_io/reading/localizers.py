"""Whether a series looks like a localizer, for nodes to which whole studies are forwarded."""

from collections.abc import Sequence
from dataclasses import dataclass

from dicom_io.reading.facts import Facts

THICKNESS_PER_PIXEL = 4.0  # a slice is coarse through its plane when this much thicker than a coarse pixel
PROJECTION_MM = 30.0  # thicker images are slabs and projections of ducts or vessels


@dataclass(frozen=True)
class LocalizerRule:
    """Any one of the three signs is enough."""

    #: Sought in Series Description, Protocol Name and Image Type, in any case. One of up to three
    #: letters must be a word of its own, so that "loc" finds "3-Plane Loc" and not "velocity".
    names: tuple[str, ...] = (
        "localiz", "localis", "lokalis", "lokaliz", "locator", "loc", "scout", "survey", "scano", "pilot",
        "prescan", "pre-scan", "fastview", "3-plane", "3 plane", "3plane", "3pl", "reperage", "repérage",
    )  # fmt: skip
    several_planes: bool = True
    coarse_pixel_mm: float | None = 4.5  #: diffusion and functional images have up to 4 mm


def localizer_sign(images: Sequence[Facts], rule: LocalizerRule) -> str | None:
    """Which sign the images of one series or scan show: "name", "planes", "pixels", or None."""
    texts = {
        text for image in images for text in (image.series_description, image.protocol_name, image.image_type)
    }
    text = "\n".join(texts).casefold()
    words = "".join(c if c.isalnum() else " " for c in text).split()
    words += [word.strip("0123456789") for word in words]
    if any(name in (words if len(name) <= 3 else text) for name in map(str.casefold, rule.names)):
        return "name"
    if rule.several_planes and len({plane for image in images for plane in image.planes}) > 1:
        return "planes"
    if rule.coarse_pixel_mm and any(_coarseness_mm(image) >= rule.coarse_pixel_mm for image in images):
        return "pixels"
    return None


def _coarseness_mm(image: Facts) -> float:
    thickness = image.thickness_mm or 0.0
    return max(image.pixel_mm or 0.0, thickness / THICKNESS_PER_PIXEL if thickness < PROJECTION_MM else 0.0)
