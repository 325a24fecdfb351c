"""Volume files come from nibabel or plain text here, so that SimpleITK is not checked against itself."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from dicom_io.reading import UnreadableError
from dicom_io.reading.volumes import load_volume

SHAPE, BRIGHT = (20, 24, 18), (3, 7, 11)
#: From indices to RAS, turned about two axes.
TILTED = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.3, 0, 0.2) * (2, 3, 6), (10, -20, 30))


def voxels():
    values = np.ones(SHAPE, "f4")
    values[BRIGHT] = 9
    return values


def bright_point(source):
    image = max(load_volume(source).slices, key=lambda each: each.pixels.max())
    assert image.thickness_mm == pytest.approx(6)
    return image.to_patient(*np.unravel_index(image.pixels.argmax(), image.pixels.shape))


def nrrd(path, geometry):
    header = (
        f"NRRD0004\ntype: float\ndimension: 3\nsizes: 20 24 18\nendian: little\nencoding: raw\n{geometry}\n\n"
    )
    path.write_bytes(header.encode() + voxels().tobytes("F"))
    return path


EXPECTED_LPS = nibabel.affines.apply_affine(TILTED, BRIGHT) * (-1, -1, 1)


@pytest.mark.parametrize("axes", ["RAS", "LAS", "LPI", "PSR", "SLA", "IPL"])
@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd", "nhdr", "mha", "mhd", None])
def test_a_voxel_keeps_its_place_in_the_patient_however_the_axes_are_stored(tmp_path, axes, ending):
    turn = nibabel.orientations.ornt_transform(
        nibabel.io_orientation(TILTED), nibabel.orientations.axcodes2ornt(axes)
    )
    nibabel.Nifti1Image(voxels(), TILTED).as_reoriented(turn).to_filename(tmp_path / "first.nii")
    source = sitk.ReadImage(tmp_path / "first.nii")
    if ending:
        sitk.WriteImage(source, source := tmp_path / f"second.{ending}")
    np.testing.assert_allclose(bright_point(source), EXPECTED_LPS, atol=1e-3)


def test_nrrd_in_ras(tmp_path):
    *steps, origin = (f"({','.join(map(str, column))})" for column in TILTED[:3].T)
    path = nrrd(
        tmp_path / "a.nrrd", f"space: RAS\nspace directions: {' '.join(steps)}\nspace origin: {origin}"
    )
    np.testing.assert_allclose(bright_point(path), EXPECTED_LPS, atol=1e-3)


@pytest.mark.parametrize("shear_mm", [0.01, 2])
def test_a_sheared_stack_keeps_its_place(tmp_path, shear_mm):
    sheared = TILTED.copy()
    sheared[:3, 2] += TILTED[:3, 0] / 2 * shear_mm
    nibabel.Nifti1Image(voxels(), sheared).to_filename(tmp_path / "a.nii")
    image = load_volume(tmp_path / "a.nii").slices[BRIGHT[2]]
    expected = nibabel.affines.apply_affine(sheared, BRIGHT) * (-1, -1, 1)
    np.testing.assert_allclose(image.to_patient(BRIGHT[1], BRIGHT[0]), expected, atol=0.01)


def test_a_file_without_an_orientation_is_refused(tmp_path):
    nibabel.Nifti1Image(voxels(), None).to_filename(nifti := tmp_path / "a.nii")
    header = b"NDims = 3\nDimSize = 20 24 18\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    (meta := tmp_path / "a.mha").write_bytes(header + voxels().tobytes())
    for path in (nifti, meta, nrrd(tmp_path / "a.nrrd", "spacings: 2 3 6")):
        with pytest.raises(UnreadableError, match=f"{path.name}: it does not say how its axes lie"):
            load_volume(path)


@pytest.mark.parametrize("ending", ["nii", "nii.gz", "nrrd", "mha"])
def test_a_truncated_file_is_refused(tmp_path, ending):
    noise = np.random.default_rng(0).random(SHAPE)
    sitk.WriteImage(sitk.GetImageFromArray(noise), path := tmp_path / f"a.{ending}")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(UnreadableError, match=r"truncated|damaged"):
        load_volume(path)


def test_a_huge_volume_is_refused_by_its_header(tmp_path):
    image = nibabel.Nifti1Image(voxels(), TILTED)
    image.header.set_data_shape((2000, 2000, 2000))
    (path := tmp_path / "a.nii").write_bytes(image.header.binaryblock + bytes(100))
    with pytest.raises(UnreadableError, match="the limit is 268,435,456"):
        load_volume(path)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (sitk.Image(20, 20, sitk.sitkInt16), "2 dimensions"),
        (sitk.Image([20, 20, 5, 3], sitk.sitkInt16), "4 dimensions"),
        (sitk.Image([20, 20, 5], sitk.sitkVectorUInt8, 3), "colours"),
        (sitk.Image([20, 20, 5], sitk.sitkComplexFloat32), "complex"),
    ],
    ids=["2D", "4D", "colour", "complex"],
)
def test_what_is_no_grey_volume_is_refused(image, cause):
    with pytest.raises(UnreadableError, match=f"The image: .*{cause}"):
        load_volume(image)


def test_what_is_not_finite_is_air():
    values = voxels()
    values[0, 0, :2] = np.nan, np.inf
    assert load_volume(sitk.GetImageFromArray(values)).slices[0].pixels[0, :3].tolist() == [0, 0, 1]
