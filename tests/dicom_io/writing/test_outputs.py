import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image

from algorithms.body.result import ADVICE
from dicom_io.reading import read_object
from dicom_io.writing import ObjectKind, Options, Revision
from tests.dicom_io.writing.cases import UNDETERMINED, case, dicom_paths, scan_of, with_body, write
from tests.integration.tools import dciodvfy_errors, run


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    return write(
        *with_body(),
        tmp_path_factory.mktemp("outputs"),
        options=Options(frozenset(ObjectKind), simple_report=True, body_files=True),
    )


def test_the_summary_comes_first_then_each_landmark_from_head_to_toe(everything):
    titles = [picture.title for picture in everything.pictures]
    assert titles[:4] == ["Summary", "Top of head", "Neck", "Lung apex"]
    assert titles[-3:] == ["End of feet", "Body model", "SAR limits by table position"]
    captures = [pydicom.dcmread(file.path) for file in everything.captures]
    assert [capture.InstanceNumber for capture in captures] == list(range(1, 12))
    assert {(capture.SeriesNumber, capture.SeriesDescription) for capture in captures} == {
        (9901, "POSITION MATCHES - Scoutmark pictures")
    }
    assert len({capture.SeriesInstanceUID for capture in captures}) == 1


def test_each_file_has_the_uids_that_the_node_is_told(everything):
    files = [everything.report, everything.simple_report, *everything.captures]
    for file in files:
        dataset = pydicom.dcmread(file.path)
        assert dataset.SOPClassUID == dataset.file_meta.MediaStorageSOPClassUID == file.sop_class_uid
        assert dataset.SOPInstanceUID == dataset.file_meta.MediaStorageSOPInstanceUID == file.sop_instance_uid
        assert dataset.SeriesInstanceUID == file.series_instance_uid
    assert len({file.sop_instance_uid for file in files}) == len(files)


def test_the_encoding_is_byte_for_byte_pydicoms(everything, tmp_path):
    for file in (everything.report, everything.captures[1]):
        dataset = pydicom.dcmread(file.path)
        assert list(dataset.iterall())  # parses each element, so that none is copied as it was read
        dataset.save_as(tmp_path / "again.dcm")
        assert (tmp_path / "again.dcm").read_bytes() == file.path.read_bytes()


def test_no_output_has_a_dciodvfy_error(everything):
    assert [error for path in dicom_paths(everything) for error in dciodvfy_errors(path)] == []


def test_dsrdump_reads_both_reports_without_a_warning(everything):
    assert [run("dsrdump", file.path).stderr for file in (everything.report, everything.simple_report)] == [
        "",
        "",
    ]


def test_dcm2pnm_gives_the_same_pixels_as_the_png(everything, tmp_path):
    for capture, picture in zip(everything.captures, everything.pictures, strict=True):
        run("dcm2pnm", capture.path, tmp_path / "capture.ppm")
        with Image.open(tmp_path / "capture.ppm") as shown, Image.open(picture.path) as png:
            assert np.array_equal(shown, png)


def test_a_capture_names_its_source_slice_and_has_no_geometry(everything):
    scan, result = with_body()
    capture = pydicom.dcmread(everything.captures[2].path)
    (reference,) = capture.SourceImageSequence
    index = [source.sop_instance_uid for source in scan.sources].index(reference.ReferencedSOPInstanceUID)
    assert abs(scan.slices[index].origin_mm[2] - result.anatomy.landmarks[1].point_mm[2]) <= 2.5
    assert (capture.BurnedInAnnotation, capture.Laterality, capture.PhotometricInterpretation) == (
        "NO",
        "",
        "RGB",
    )
    assert not {"ImagePositionPatient", "PixelSpacing", "FrameOfReferenceUID"} & set(capture.dir())


def test_the_node_knows_every_output_as_its_own(everything):
    assert {read_object(path).facts.kind for path in dicom_paths(everything)} == {"own_output"}


def test_by_default_the_sar_plot_is_no_capture_and_there_are_no_solver_files(tmp_path):
    outputs = write(*with_body(), tmp_path)
    assert outputs.pictures[-1].path.name == "sar.png"
    assert [file.path.stem for file in outputs.captures] == [
        picture.path.stem for picture in outputs.pictures[:-1]
    ]
    assert outputs.simple_report is None
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".dcm", ".png"}


def test_nothing_of_the_patient_is_in_the_pixels(tmp_path):
    scan, result = case()
    other = scan_of(scan.slices, PatientName="Test^Other", PatientID="ID2", AccessionNumber="A2")
    revision = Revision()
    first, second = (
        write(s, result, tmp_path / s.header.PatientID, revision=revision) for s in (scan, other)
    )
    assert [p.path.read_bytes() for p in first.pictures] == [p.path.read_bytes() for p in second.pictures]


def test_the_masks_lie_on_the_patient_in_ras(everything):
    masks = with_body()[1].body.masks
    for path, mask in zip(everything.body_files, (masks.body, masks.lung), strict=False):
        image = nibabel.load(path)
        ras = nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata()).mean(0))
        lps = masks.origin_mm + np.argwhere(mask).mean(0)[::-1] * masks.spacing_mm
        assert ras * (-1, -1, 1) == pytest.approx(lps, abs=0.01)
        assert image.header["descrip"].item().decode() == ADVICE


def test_the_stl_encloses_about_the_volume_of_head_and_trunk(everything):
    data, body = everything.body_files[-1].read_bytes(), with_body()[1].body
    assert ADVICE.encode() in data[:80]
    triangles = np.frombuffer(data, [("vectors", "<f4", (4, 3)), ("unused", "<u2")], offset=84)["vectors"]
    assert len(triangles) == int.from_bytes(data[80:84], "little")
    volume_l = np.linalg.det(triangles[:, 1:].astype(float)).sum() / 6e6
    assert 0.35 * body.imaged_volume_l < volume_l < 0.8 * body.imaged_volume_l
    assert np.linalg.norm(triangles[:, 0], axis=1) == pytest.approx(1, abs=1e-4)


def test_undetermined_gets_a_summary_and_a_thumbnail(tmp_path):
    outputs = write(case()[0], UNDETERMINED, tmp_path)
    assert [picture.title for picture in outputs.pictures] == ["Summary"]
    with Image.open(outputs.thumbnail) as thumbnail:
        assert thumbnail.size == (160, 160)
