"""What scanners, archives and anonymisers do to a series must not change its slices."""

import copy
import subprocess
import sys
from dataclasses import replace
from io import BytesIO

import numpy as np
import pydicom
import pytest
from pydicom import uid

from algorithms.geometry import Slice
from algorithms.suppression import Suppression
from dicom_io.reading import UnreadableError, group_scans, load_scan, read_object
from dicom_io.reading.values import text
from dicom_io.simulated import mr_datasets, save_datasets
from tests.dicom_io.reading.images import (
    ENCODERS,
    assert_same,
    classic,
    compressed,
    enhanced,
    item,
    load,
    slices,
)

LOSSLESS = [syntax for syntax in ENCODERS if syntax != uid.JPEGExtended12Bit]


def one_scan(images):
    assert len(group_scans([read_object(image).header for image in images])) == 1
    return load_scan(images)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_every_codec_and_whether_it_is_lossy(syntax):
    scan = load_scan(compressed(classic(), syntax))
    lossy = syntax not in LOSSLESS
    for found, expected, source in zip(scan.slices, slices(), scan.sources, strict=True):
        np.testing.assert_allclose(found.pixels, expected.pixels, atol=2 * lossy)
        assert source.lossy == lossy


def test_neither_gdcm_nor_pyjpegls_is_needed(tmp_path):
    [rle] = classic(["axial"], PatientID="1", StudyInstanceUID="1.2")
    rle.compress(uid.RLELossless)
    images = [compressed(classic(["axial"], PatientID="1", StudyInstanceUID="1.2"), s)[0] for s in ENCODERS]
    script = (
        "import pathlib, sys; sys.modules.update(gdcm=None, jpeg_ls=None, pylibjpeg=None);"
        "from dicom_io.reading import load_scan;"
        "print(len(load_scan([*map(pathlib.Path, sys.argv[1:])]).slices))"
    )
    paths = save_datasets([rle, *images], tmp_path)
    assert int(subprocess.check_output([sys.executable, "-c", script, *paths])) == len(paths)


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_bits_above_bits_stored_in_a_stream(syntax):
    images = compressed(classic(), syntax, lambda image: image.pixel_array | 0xA000)
    for image in images:
        image.BitsStored, image.HighBit = 12, 11
    assert_same(load_scan(images).slices, slices())


@pytest.mark.parametrize("syntax", LOSSLESS)
def test_an_unsigned_stream_under_a_signed_header(syntax):
    images = compressed(classic(), syntax, lambda image: (image.pixel_array - 2000) & 0x1FFF)
    for image in images:
        image.update({"PixelRepresentation": 1, "BitsStored": 13, "RescaleIntercept": 2000})
    assert_same(load_scan(images).slices, slices())


def test_a_signed_stream_under_an_unsigned_header():
    images = compressed(classic(), uid.JPEG2000Lossless, lambda image: (image.pixel_array * 16).view("i2"))
    assert_same(load_scan(images).slices, [replace(each, pixels=each.pixels * 16) for each in slices()])


@pytest.mark.parametrize(
    ("dtype", "bits", "filling", "ends"),
    [
        ("u2", 16, 65535, [65535]),
        ("u2", 12, 65535, [65535]),
        ("u2", 12, 4095, [4095]),
        ("i2", 16, 32767, [32767]),
        ("i2", 16, -2000, [-2000]),
        ("u2", 16, 60010, [60020, 60000]),
    ],
)
def test_declared_padding_is_air(dtype, bits, filling, ends):
    images, expected = classic(), slices()
    for image, clean in zip(images, expected, strict=True):
        stored = image.pixel_array.astype(dtype)
        stored[:, :9], clean.pixels[:, :9] = filling, 0
        image.set_pixel_data(stored, "MONOCHROME2", 16)
        image.BitsStored = bits
        for keyword, end in zip(("PixelPaddingValue", "PixelPaddingRangeLimit"), ends, strict=False):
            image.add_new(keyword, "US" if dtype == "u2" else "SS", end)
    assert_same(load_scan(images).slices, expected)


@pytest.mark.parametrize("spare", [bytes(2), bytes(640), bytes(3840), b"\xff" * 2048, bytes(range(250))])
def test_spare_bytes_after_the_pixels(spare):
    images = classic()
    for image in images:
        image.PixelData += spare
    assert_same(load_scan(images).slices, slices())


def test_spare_bytes_are_told_from_columns_that_the_header_leaves_out():
    rows, columns = np.indices((40, 48))
    disc = Slice(
        1000 * (np.hypot(rows - 20, columns - 24) < 15).astype("f4"),
        (0, 0, 0),
        (1, 0, 0),
        (0, 1, 0),
        (2, 2),
        5,
    )
    [padded], [narrowed] = mr_datasets([disc]), mr_datasets([disc], Columns=44)
    padded.PixelData += bytes(range(160))
    assert_same(load_scan([padded]).slices, [disc])
    with pytest.raises(UnreadableError, match="3,840 bytes, where the header needs 3,520"):
        load_scan([narrowed])


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("manufacturer", ["GE MEDICAL SYSTEMS", ""])
def test_the_phase_real_and_imaginary_images_of_ge(syntax, manufacturer):
    images = [copy.deepcopy(image) for image in classic(Manufacturer=manufacturer) for _ in range(4)]
    for index, image in enumerate(images):
        image.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", index % 4)
        image.InstanceNumber, image.SOPInstanceUID = index, f"1.{index}"
        image.file_meta.TransferSyntaxUID = syntax
    assert_same(one_scan(images).slices, slices())


@pytest.mark.parametrize("phase_label", [1, 0])
def test_signed_phase_is_left_out_even_where_the_labels_are_exchanged(phase_label):
    images = classic(Manufacturer="GE")
    phases = copy.deepcopy(images)
    for image in phases:
        image.set_pixel_data(image.pixel_array.astype("i2") - 2000, "MONOCHROME2", 16)
    for index, image in enumerate(images + phases):
        label = phase_label if index >= len(images) else 1 - phase_label
        image.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", label)
    assert_same(one_scan(images + phases).slices, slices())


def test_another_vendors_element_of_that_number_means_nothing():
    images = classic()
    images[0].private_block(0x0043, "ANOTHER", create=True).add_new(0x2F, "SS", 1)
    assert_same(load_scan(images).slices, slices())


def test_image_type_outweighs_a_stray_component_but_not_that_of_a_frame():
    images = classic(ImageType=["ORIGINAL", "PRIMARY", "M_FFE", "M", "FFE"], ComplexImageComponent="REAL")
    assert_same(load_scan(images).slices, slices())
    image = enhanced(images)
    for groups, component in zip(
        image.PerFrameFunctionalGroupsSequence, ("MAGNITUDE", "MAGNITUDE", "PHASE"), strict=True
    ):
        groups.MRImageFrameTypeSequence = item(ComplexImageComponent=component)
    assert_same(load_scan([image]).slices, slices()[:2])


def test_a_stale_mosaic_word_beside_geometry_for_each_frame():
    assert_same(
        load_scan([enhanced(classic(ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"]))]).slices, slices()
    )


def test_two_enhanced_echoes_are_one_scan():
    first = enhanced(classic())
    second = copy.deepcopy(first)
    second.update({"SeriesInstanceUID": "1.2", "SOPInstanceUID": "1.3", "SeriesNumber": 2})
    for image, echo_ms in ((first, 2.3), (second, 4.6)):
        image.SharedFunctionalGroupsSequence[0].MREchoSequence = item(EffectiveEchoTime=echo_ms)
    assert read_object(second).header.echo_time_ms == 4.6
    assert len(one_scan([first, second]).slices) == 6


@pytest.mark.parametrize(
    ("word", "geometry"), [("SCREEN SAVE", True), ("SCREEN SAVE", False), ("OTHER", False)]
)
def test_a_derived_picture_among_the_slices(word, geometry):
    images = classic()
    images[2].ImageType = ["DERIVED", "SECONDARY", word]
    if not geometry:
        del images[2].ImagePositionPatient, images[2].ImageOrientationPatient
    assert_same(one_scan(images).slices, slices()[:2])


@pytest.mark.parametrize(
    "keywords", [["SeriesInstanceUID"], ["FrameOfReferenceUID"], ["SeriesInstanceUID", "FrameOfReferenceUID"]]
)
def test_a_uid_for_each_slice(keywords):
    images = classic(["axial"] * 4)
    for number, image in enumerate(images):
        image.update(dict.fromkeys(keywords, f"1.{9 - number}"))
    scan = one_scan(images)
    assert_same(scan.slices, slices(["axial"] * 4))
    assert (scan.origin.frame_of_reference_uid is None) == ("FrameOfReferenceUID" in keywords)


@pytest.mark.parametrize("added", [{"IssuerOfPatientID": "ARCHIVE"}, {"PatientName": "Test^Case^^^=^^"}])
def test_the_same_instances_again_from_an_archive(added):
    images = classic()
    again = copy.deepcopy(images)
    for image in again:
        image.update(added)
    for order in (images + again, again[1:] + images):
        scan = one_scan(order)
        assert_same(scan.slices, slices())
        assert scan.header.get("IssuerOfPatientID") == added.get("IssuerOfPatientID")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("terms", "stored", "name"),
    [
        ("ISO_IR 203", b"\xa6imon^\xbcuf", "Šimon^Œuf"),
        ("\\ISO 2022 IR 203", b"\x1b-b\xa6imon", "Šimon"),
        ("\\ISO 2022 IR 58", b"Zhang^San=\x1b$)A\xd5\xc5^\x1b$)A\xc8\xfd", "Zhang^San=张^三"),
        ("\\ISO 2022 IR 87", b"Yamada=\x1b$B;3ED\x1b(B", "Yamada=山田"),
        ("ISO_IR 144", b"\xb8\xd2\xd0\xdd", "Иван"),
    ],
)
def test_a_name_is_read_rightly_and_its_bytes_are_kept(terms, stored, name):
    stored += b" " * (len(stored) % 2)
    [plain] = classic(["axial"], PatientName=name)
    other, file = copy.deepcopy(plain), BytesIO()
    other.SpecificCharacterSet, other.PatientName = terms, "#" * len(stored)
    other.save_as(file, enforce_file_format=True)
    data = file.getvalue().replace(b"#" * len(stored), stored)
    assert read_object(data).header.patient_key == read_object(plain).header.patient_key
    for source in (data, pydicom.dcmread(BytesIO(data))):
        header = load_scan([source]).header
        assert (text(header, "PatientName"), header.get_item("PatientName").value) == (name, stored)


def test_burned_in_annotation_and_earlier_lossy_compression_are_noted():
    images = classic()
    images[0].BurnedInAnnotation, images[1].LossyImageCompression = "YES", "01"
    noted = [(source.burned_in_annotation, source.lossy) for source in load_scan(images).sources]
    assert noted == [(True, False), (False, True), (False, False)]


def test_a_large_scan_is_coarsened_in_its_true_place(tmp_path, monkeypatch):
    monkeypatch.setattr("dicom_io.reading.signal.FULL_DETAIL_PIXELS", 2000)
    monkeypatch.setattr("dicom_io.reading.signal.REDUCED_PIXELS", 2000)
    scan = load(classic(PixelSpacing=[1, 2], ScanOptions="FS"), tmp_path)
    found, fine = scan.slices[0], slices()[0]
    assert (scan.sources[0].merged, found.spacing_mm, found.origin_mm) == ((2, 1), (2, 2), (-9, 4.5, 0))
    np.testing.assert_allclose(found.pixels, (fine.pixels[::2] + fine.pixels[1::2]) / 2)
    assert found.suppression == Suppression.FAT


@pytest.mark.filterwarnings("ignore")
def test_the_awkward_series_give_the_clean_slices(shared):
    clean = one_scan(sorted((shared / "awkward/clean").iterdir())).slices
    folders = [path for path in (shared / "awkward").iterdir() if not path.name.startswith("reformat")]
    assert len(folders) >= 14
    for folder in folders:
        found = one_scan(sorted(folder.iterdir())).slices
        assert len(found) == len(clean), folder.name
        for one in found:
            [other] = [each for each in clean if (each.origin_mm, each.plane) == (one.origin_mm, one.plane)]
            kept = one.pixels > 0 if folder.name == "bright_padding" else ...
            assert np.abs(one.pixels - other.pixels)[kept].max() <= 20 * (folder.name == "jpeg_12_bit"), (
                folder.name
            )
