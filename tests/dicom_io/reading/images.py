"""Small MR images for the tests of reading."""

import copy
from functools import partial

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from algorithms.geometry import Slice
from dicom_io.reading import load_scan
from dicom_io.simulated import mr_datasets, save_datasets

DIRECTIONS = {
    "axial": ((1, 0, 0), (0, 1, 0)),
    "coronal": ((1, 0, 0), (0, 0, -1)),
    "sagittal": ((0, 1, 0), (0, 0, -1)),
}
THREE_PLANES = ("axial", "coronal", "sagittal")
ENCODERS = {
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, predictor=1, bitspersample=16),
    uid.JPEGExtended12Bit: partial(imagecodecs.jpeg8_encode, level=100, bitspersample=12),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="J2K", reversible=True),
    uid.HTJ2KLossless: lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True),
}


def slices(planes=THREE_PLANES):
    """Not square, in size or spacing, so that any swap of rows and columns shows."""
    rng = np.random.default_rng(0)
    return [
        Slice(rng.integers(0, 4000, (40, 48)).astype("f4"), (-9, 4, 7.5 * i), *DIRECTIONS[plane], (2, 3), 5)
        for i, plane in enumerate(planes)
    ]


def classic(planes=THREE_PLANES, **attributes):
    return mr_datasets(slices(planes), **attributes)


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return [dataset]


def enhanced(images):
    """Classic images as one object: position and orientation per frame, pixel measures shared."""
    merged = copy.deepcopy(images[0])
    merged.SOPClassUID = merged.file_meta.MediaStorageSOPClassUID = uid.EnhancedMRImageStorage
    merged.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    measures = item(PixelSpacing=merged.PixelSpacing, SliceThickness=merged.SliceThickness)
    merged.SharedFunctionalGroupsSequence = item(PixelMeasuresSequence=measures)
    merged.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=image.ImagePositionPatient),
            PlaneOrientationSequence=item(ImageOrientationPatient=image.ImageOrientationPatient),
        )[0]
        for image in images
    ]
    del (
        merged.ImagePositionPatient,
        merged.ImageOrientationPatient,
        merged.PixelSpacing,
        merged.SliceThickness,
    )
    return merged


def compressed(images, syntax, stored=lambda image: image.pixel_array):
    """`stored` gives the values that go into the stream, whatever the header says of them."""
    for image in images:
        image.PixelData = encapsulate([bytes(ENCODERS[syntax](stored(image)))])
        image.file_meta.TransferSyntaxUID = syntax
    return images


def load(datasets, folder):
    return load_scan(save_datasets(datasets, folder))


def assert_same(found, expected):
    assert len(found) == len(expected)
    for one, other in zip(found, expected, strict=True):
        assert one.pixels.dtype == np.float32
        np.testing.assert_array_equal(one.pixels, other.pixels)
        for name in ("origin_mm", "across", "down", "spacing_mm", "thickness_mm"):
            np.testing.assert_allclose(getattr(one, name), getattr(other, name), err_msg=name)
