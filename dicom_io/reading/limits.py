"""What is refused, and the error that says why. Each limit lies well above what scanners write."""

MAX_HEADER_BYTES = 32 * 2**20  # an enhanced object of 4,000 frames has about 20 MB
MAX_ELEMENTS = 10_000  # at the top level; scanners write a few hundred
MAX_SEQUENCE_ITEMS = 300_000  # an enhanced object has about 20 for each frame
MAX_SEQUENCE_DEPTH = 32  # enhanced objects nest 5 deep
MAX_FRAME_SIDE = 4096  # pixels; MR stays below 2,048
MAX_FRAMES = 10_000  # in one object, and in one scan
MAX_PIXELS = 2**28  # in one object, and in one scan: 1 GiB once decoded to float32
MAX_COORDINATE_MM = 10_000.0  # no table travels so far
PIXEL_SPACING_MM = (0.01, 100.0)


class UnreadableError(ValueError):
    """Files that give no slices. The message is for the user, and holds no patient name or ID."""


class NotDicomError(UnreadableError):
    """A file that does not even begin like DICOM."""
