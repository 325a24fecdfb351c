import copy
import struct
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames

from dicom_io.reading import UnreadableError, group_scans, load_scan, read_object
from dicom_io.reading.limits import MAX_HEADER_BYTES, MAX_SEQUENCE_DEPTH
from dicom_io.simulated import save_datasets
from tests.dicom_io.reading.images import ENCODERS, assert_same, classic, compressed, enhanced, load, slices
from tests.integration.tools import run

PIXEL_DATA = b"\xe0\x7f\x10\x00"
EMPTY_ITEM = b"\xfe\xff\x00\xe0\0\0\0\0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ImagePositionPatient": None}, "Image Position"),
        ({"ImagePositionPatient": [0, 0, 1e9]}, "Image Position"),
        ({"ImagePositionPatient": ["nan", 0, 0]}, "Image Position"),
        ({"ImageOrientationPatient": [0] * 6}, "Image Orientation"),
        ({"ImageOrientationPatient": [1, 0, 0, 1, 0, 0]}, "Image Orientation"),
        ({"PixelSpacing": [0, 0]}, "Pixel Spacing"),
        ({"PixelSpacing": [1]}, "Pixel Spacing"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]}, "mosaic"),
        ({"Columns": 40}, "3,840 bytes, where the header needs 3,200"),
        ({"Rows": 20, "NumberOfFrames": 2}, "2 frames, and the geometry of 0"),
        ({"BitsAllocated": 1}, "Bits Allocated"),
        ({"RescaleSlope": "1e300"}, "Rescale Slope"),
        ({"Rows": 60000}, "limit is 4096"),
        ({"NumberOfFrames": 2_000_000}, "limit is 10,000"),
        ({"NumberOfFrames": 17, "Rows": 4096, "Columns": 4096}, "limit is 268,435,456"),
    ],
)
def test_one_bad_image_refuses_its_scan_by_name_and_cause(tmp_path, change, cause):
    images = classic()
    images[1].update(change)
    with pytest.raises(UnreadableError, match=rf"0002\.dcm: .*{cause}"):
        load(images, tmp_path)


@pytest.mark.parametrize(
    ("change", "kind", "cause"),
    [
        ({"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}, "foreign_image", "CT Image Storage"),
        ({"Modality": "CT"}, "foreign_image", "'CT'"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage}, "other", "Secondary Capture"),
        ({"SOPClassUID": uid.RawDataStorage}, "other", "Raw Data"),
        ({"SOPClassUID": "1.3.12.2.1107.5.9.1"}, "other", "private"),
        ({"SamplesPerPixel": 3}, "other", "colour"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "other", "colour"),
        (
            {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Manufacturer": "Scoutmark"},
            "own_output",
            "result",
        ),
    ],
)
def test_what_is_no_mr_image_gives_no_slice_and_harms_no_scan(tmp_path, change, kind, cause):
    images = classic()
    images[2].update(change)
    paths = save_datasets(images, tmp_path)
    assert read_object(paths[2]).header.kind == kind
    assert_same(load_scan(paths).slices, slices()[:2])
    with pytest.raises(UnreadableError, match=rf"0003\.dcm: .*{cause}"):
        load_scan(paths[2:])


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]
)
def test_a_file_cut_anywhere_is_called_truncated(tmp_path, syntax):
    image = enhanced(classic())
    if syntax.is_compressed:
        image.compress(syntax)
    image.file_meta.TransferSyntaxUID = syntax
    [path] = save_datasets([image], tmp_path)
    whole = path.read_bytes()
    for length in [*range(132, 2000, 7), len(whole) // 2, len(whole) - 9]:
        path.write_bytes(whole[:length])
        with pytest.raises(UnreadableError, match=r"0001\.dcm: .*truncated"):
            load_scan([path])


def test_a_whole_copy_makes_up_for_a_truncated_one(tmp_path):
    images = classic()
    paths = save_datasets([*images, images[0]], tmp_path)
    paths[0].write_bytes(paths[0].read_bytes()[:-100])
    assert_same(load_scan(paths).slices, slices())


def test_a_transfer_syntax_without_a_codec_is_named(tmp_path):
    [image] = classic(["axial"], PixelData=encapsulate([b"00"]))
    image.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    with pytest.raises(UnreadableError, match=r"MPEG2.*uncompressed"):
        load([image], tmp_path)


def test_a_scan_past_the_limit_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    monkeypatch.setattr("dicom_io.reading.limits.MAX_FRAMES", 2)
    monkeypatch.delattr("dicom_io.reading.loading.decode")
    with pytest.raises(UnreadableError, match="has 3 frames; the limit is 2"):
        load_scan(save_datasets(classic(), tmp_path))


def with_element(tmp_path, element):
    """An image with encoded bytes put before its pixels."""
    [path] = save_datasets(classic(["axial"]), tmp_path)
    path.write_bytes(path.read_bytes().replace(PIXEL_DATA, element + PIXEL_DATA, 1))
    return path


def nested(depth, defined_lengths):
    start, element = b"\x40\x00\x30\xa7SQ\0\0", b""
    if not defined_lengths:
        opening = start + b"\xff" * 4 + b"\xfe\xff\x00\xe0" + b"\xff" * 4
        return opening * depth + b"\xfe\xff\x0d\xe0\0\0\0\0\xfe\xff\xdd\xe0\0\0\0\0" * depth
    for _ in range(depth):
        element = start + struct.pack("<IHHI", len(element) + 8, 0xFFFE, 0xE000, len(element)) + element
    return element


@pytest.mark.parametrize("defined_lengths", [True, False])
def test_sequence_depth(tmp_path, defined_lengths):
    assert (
        read_object(with_element(tmp_path, nested(MAX_SEQUENCE_DEPTH, defined_lengths))).header.problem
        is None
    )
    for depth in (MAX_SEQUENCE_DEPTH + 1, 5000):
        with pytest.raises(UnreadableError, match="nested more than"):
            load_scan([with_element(tmp_path, nested(depth, defined_lengths))])


@pytest.mark.parametrize(
    ("element", "limit"),
    [
        (bytes(10**6), "10,000 elements"),
        (b"\x40\x00\x30\xa7SQ\0\0\xff\xff\xff\xff" + EMPTY_ITEM * 400_000, "10,000 elements"),
        (b"\x40\x00\x30\xa7SQ\0\0" + struct.pack("<I", 3_200_000) + EMPTY_ITEM * 400_000, "300,000 sequence"),
    ],
    ids=["zeros", "items", "items of a stated length"],
)
def test_endless_headers(tmp_path, monkeypatch, element, limit):
    monkeypatch.setattr("dicom_io.reading.limits.MAX_ELEMENTS", 10_000)
    header = read_object(with_element(tmp_path, element)).header
    assert header.over_limit and f"the limit is {limit}" in header.problem


@pytest.mark.parametrize("place", ["header", "trailer"])
def test_a_deflate_bomb_is_never_inflated(tmp_path, place):
    [image] = classic(["axial"])
    image.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    [path] = save_datasets([image], tmp_path)
    whole = path.read_bytes()
    start = 144 + struct.unpack_from("<I", whole, 140)[0]
    data = zlib.decompress(whole[start:], -15)
    if place == "header":
        data = data[: data.index(PIXEL_DATA)] + b"\x29\x00\x10\x10OB\0\0" + struct.pack("<I", 2**30)
    deflater = zlib.compressobj(wbits=-15)
    head = deflater.compress(data) + deflater.flush(zlib.Z_FULL_FLUSH)
    megabyte = deflater.compress(bytes(2**20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(whole[:start] + head + megabyte * 1024 + deflater.flush())
    tracemalloc.start()
    try:
        if place == "header":
            with pytest.raises(UnreadableError, match="header is too large; the limit is 32 MiB"):
                load_scan([path])
        else:
            assert_same(load_scan([path]).slices, slices(["axial"]))
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_HEADER_BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("program", "marker"), [("dcmcjpeg", b"\xff\xc3"), ("dcmcjpls", b"\xff\xf7")])
def test_a_compressed_frame_larger_than_its_header_says(tmp_path, program, marker):
    [path] = save_datasets(classic(["axial"]), tmp_path)
    run(program, path, coded := tmp_path / "coded")
    whole = coded.read_bytes()
    size = whole.index(marker) + 5
    coded.write_bytes(whole[:size] + b"\xf0\x00" * 2 + whole[size + 4 :])
    with pytest.raises(UnreadableError, match="not of the size that the header gives"):
        load_scan([coded])


@pytest.mark.parametrize("syntax", ENCODERS)
def test_a_damaged_stream_gives_slices_or_a_refusal(syntax):
    [image] = compressed(classic(["axial"]), syntax)
    [stream] = generate_frames(image.PixelData)
    rng = np.random.default_rng(0)
    for _ in range(60):
        data = bytearray(stream)
        data[rng.integers(120)] = rng.integers(256)
        image.PixelData = encapsulate([bytes(data)])
        with suppress(UnreadableError):
            assert load_scan([image]).slices[0].pixels.shape == (40, 48)


@pytest.mark.parametrize("syntax", ENCODERS)
def test_half_a_stream_or_one_of_another_size_is_refused(syntax):
    [image] = compressed(classic(["axial"]), syntax)
    [stream] = generate_frames(image.PixelData)
    for change in ({"Rows": 48, "Columns": 40}, {"Rows": 20}, {"PixelData": encapsulate([stream[:900]])}):
        damaged = copy.deepcopy(image)
        damaged.update(change)
        with pytest.raises(UnreadableError, match="pixel data is damaged"):
            load_scan([damaged])


@pytest.fixture(scope="module")
def victims(tmp_path_factory):
    paths = save_datasets([classic()[0], enhanced(classic())], tmp_path_factory.mktemp("fuzz"))
    return paths[0], [path.read_bytes() for path in paths]


@settings(max_examples=500, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 1),
    st.lists(st.tuples(st.integers(128, 1700), st.binary(min_size=1, max_size=4)), max_size=4),
)
def test_damaged_bytes_give_sound_slices_or_a_refusal(victims, which, edits):
    path, originals = victims
    data = bytearray(originals[which])
    for place, new in edits:
        data[place : place + len(new)] = new
    path.write_bytes(data)
    with suppress(UnreadableError):
        group_scans([read_object(path).header] * 2)
        for found in load_scan([path]).slices:
            assert np.isfinite(found.pixels).all() and np.isfinite(found.corners_mm).all()
