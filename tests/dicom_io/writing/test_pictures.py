from dataclasses import replace
from datetime import datetime
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from algorithms.body.result import ADVICE
from algorithms.geometry import Slice, vector
from algorithms.positions import POSITIONS
from algorithms.result import Anatomy, Landmark, Position, Result
from dicom_io.writing import Revision
from dicom_io.writing.edition import Edition
from dicom_io.writing.pictures.canvas import ORANGE, Canvas
from dicom_io.writing.pictures.orientation import Orientation
from dicom_io.writing.pictures.panel import Panel
from dicom_io.writing.pictures.summary import draw_summary, spread
from dicom_io.writing.pictures.views import slice_view, summary_views
from dicom_io.writing.sources import source_indices
from tests.dicom_io.writing.cases import UNDETERMINED, case, scan_of, turned, with_body, write


@pytest.fixture
def lettering(monkeypatch):
    """The text drawn so far. Text that leaves its page, or runs into other text, fails the test."""
    drawn, boxes, draw = [], {}, Canvas.text

    def record(canvas, x, y, text, style, align="left", backing=None):
        width = style.width(text.replace("+/-", "+"))
        left = x - width * {"left": 0, "centre": 0.5, "right": 1}[align]
        box = np.array([[left, y - 0.4 * style.size], [left + width, y + 0.4 * style.size]])
        assert (box >= 0).all() and (box <= canvas.image.size).all(), text
        for other, known in boxes.setdefault(canvas, []):
            assert not ((box[0] < known[1]) & (known[0] < box[1])).all(), (text, other)
        boxes[canvas].append((text, box))
        drawn.append(text)
        draw(canvas, x, y, text, style, align, backing)

    monkeypatch.setattr(Canvas, "text", record)
    return drawn


def views_of(scan, result):
    return summary_views(scan.slices, result.anatomy, Orientation.of(result.anatomy))


def summary(scan, result):
    edition = Edition(scan, result, "abc", Revision())
    return draw_summary(edition, views_of(scan, result), Orientation.of(result.anatomy)).image


@pytest.mark.parametrize("kind", ["three_plane", "prescan"])
@pytest.mark.parametrize("actual", POSITIONS[1:])
def test_the_views_show_the_patient_the_same_way_up_whatever_was_typed(kind, actual):
    for right, wrong in zip(views_of(*case(kind)), views_of(*case(kind, "HFS", actual)), strict=True):
        assert right.plane == wrong.plane
        rows = right.image.pixels.shape[0] // 2  # below, a sagittal cut may take either leg
        assert np.corrcoef(right.image.pixels[:rows].ravel(), wrong.image.pixels[:rows].ravel())[0, 1] > 0.98


def test_the_head_is_up_the_patients_left_is_at_the_right_and_the_face_at_the_left():
    coronal, sagittal = views_of(*case("prescan"))
    assert (coronal.plane, coronal.image.across, coronal.image.down) == ("coronal", (1, 0, 0), (0, 0, -1))
    assert (sagittal.plane, sagittal.image.across, sagittal.image.down) == ("sagittal", (0, 1, 0), (0, 0, -1))


def test_the_cuts_show_tissue_from_head_to_toe():
    scan, result = case("prescan")
    top, ankle = (result.anatomy.landmarks[index].point_mm[2] for index in (0, 6))
    for view in views_of(scan, result):
        z_mm = view.points_mm()[:, 0, 2]
        assert (view.image.pixels[(z_mm < top - 20) & (z_mm > ankle)] > 200).sum(1).min() >= 3


@pytest.mark.parametrize(
    ("headward", "backward", "letters"),
    [
        (1, (0, 1, 0), ["L", "P", "H"]),
        (-1, (0, 1, 0), ["R", "P", "F"]),
        (1, (1, 0, 0), ["P", "R", "H"]),
        (1, None, ["L?", "P?", "H"]),
        (None, (0, 1, 0), ["L?", "P", "H?"]),
        (None, None, ["L?", "P?", "H?"]),
        (-1, None, ["?", "?", "F"]),
        (None, (0, -1, 0), ["?", "A", "?"]),
    ],
)
def test_letters_follow_the_anatomy_and_claim_no_side_that_was_not_seen(headward, backward, letters):
    orientation = Orientation.of(Anatomy(headward, backward))
    assert [orientation.letters(axis) for axis in np.eye(3)] == letters


def test_an_oblique_direction_gets_two_letters():
    assert Orientation.of(Anatomy(1, (0, 1, 0))).letters((0.8, 0, -0.6)) == "LF"


@pytest.mark.parametrize("seed", range(40))
def test_a_mark_lands_on_its_pixel_in_a_slice_of_any_orientation(seed):
    rng = np.random.default_rng(seed)
    pixels = np.zeros((40, 60), np.float32)
    pixels[11, 43] = 1
    across, down, _ = map(vector, Rotation.random(random_state=seed).as_matrix())
    image = Slice(pixels, vector(rng.normal(0, 100, 3)), across, down, (3.0, 2.0))
    orientation = Orientation.of(case(actual=POSITIONS[seed % 8])[1].anatomy)
    panel = Panel(Canvas(500, 500), slice_view([image], 0, orientation), 20, 30, 3.0)
    panel.draw_image()
    bright = np.argwhere(np.asarray(panel.canvas.image)[..., 0] > 128).mean(0)[::-1] + 0.5
    point = image.to_patient(11, 43)
    assert panel.to_screen(point) == pytest.approx(bright, abs=0.75)
    if panel.view.plane != "axial":
        ends = panel.level_ends(point[2])
        assert np.interp(bright[0], *ends.T) == pytest.approx(bright[1], abs=1.5)


def test_a_three_plane_localizer_shows_its_own_slices():
    assert [(view.plane, view.slice_indices) for view in views_of(*case())] == [
        ("coronal", (4,)),
        ("sagittal", (1,)),
    ]


def test_a_slice_of_noise_is_passed_over():
    scan, result = case()
    slices = list(scan.slices)
    slices[4] = replace(
        slices[4], pixels=np.random.default_rng(0).rayleigh(12, (192, 192)).astype(np.float32)
    )
    assert views_of(scan_of(slices), result)[0].slice_indices in ((3,), (5,))


def test_stations_are_joined_into_one_view():
    upper = case()[0].slices[4]
    lower = replace(upper, origin_mm=vector(np.add(upper.origin_mm, (0, 0, -400))))
    (view,) = views_of(scan_of([upper, lower]), UNDETERMINED)
    assert view.size_mm == pytest.approx((860, 460), abs=5)
    assert sorted(view.slice_indices) == [0, 1]


def test_a_landmarks_slice_holds_its_level_even_if_another_is_nearer():
    slices = case()[0].slices
    landmark = Landmark("neck", (0, 40, 30), 9.0)  # 5 mm above an axial slice, 15 mm behind a coronal one
    assert source_indices([slices[8], slices[5]], [landmark]) == [1]


def test_the_summary_has_what_a_technologist_needs(lettering):
    summary(*case("prescan", "HFS", "FFS"))
    assert {"CHECK POSITION", "Head", "Neck", "Lung apex", "Lung base", "10 cm", *"HFLRAP"} <= set(lettering)
    for words in ("left and right are swapped", "enter FFS", "not for diagnosis"):
        assert words in " ".join(lettering)


def test_the_words_fit_for_every_position_and_half(lettering):
    for actual, (entry, posture) in product(POSITIONS, product((True, False), repeat=2)):
        summary(*case(declared="FFDL", actual=actual, entry=entry, posture=posture))
    assert lettering.count("CHECK POSITION") == 7 + 4 + 6


def test_a_mismatch_stands_out_in_grey():
    def banner(*arguments):
        return np.asarray(summary(*arguments).convert("L"))[:110].mean()

    assert banner(*case(actual="HFP")) > 1.7 * max(banner(*case()), banner(case()[0], UNDETERMINED))


def test_every_picture_shows_revision_time_and_image_count_and_the_advice(tmp_path, lettering):
    revision = Revision(3, datetime(2026, 3, 4, 5, 6, 7), 360)
    outputs = write(*with_body(weight_kg=40), tmp_path, revision=revision)
    for words in ("Revision 3, 2026-03-04 05:06:07, 360 images", "Advisory, not for diagnosis", ADVICE):
        assert sum(words in text for text in lettering) == len(outputs.pictures) == 11


def test_a_contradicted_weight_is_on_the_summary(lettering):
    scan, result = with_body(weight_kg=40)
    summary(scan, result)
    assert result.body.weight_check.reason in " ".join(lettering)


def test_the_lungs_are_outlined_where_they_are(tmp_path):
    def outline_pixels(name):
        with Image.open(tmp_path / f"{name}.png") as image:
            return (np.abs(np.asarray(image, int) - ORANGE).max(2) < 20).sum()

    write(*with_body(), tmp_path)
    assert min(outline_pixels("summary"), outline_pixels("landmark-lung_base")) > 100
    assert outline_pixels("landmark-knee") == 0


@pytest.mark.parametrize(
    ("kind", "keep", "planes"),
    [
        ("three_plane", slice(1, 2), ["sagittal"]),
        ("three_plane", slice(3, 9), ["coronal", "axial"]),
        ("three_plane", slice(7, 8), ["axial"]),
        ("prescan", slice(40, 110, 14), ["axial", "axial"]),
        ("prescan", slice(0, 40), ["coronal", "sagittal"]),
    ],
)
def test_any_part_of_a_localizer_is_drawn(tmp_path, lettering, kind, keep, planes):
    scan, result = case(kind, keep=keep)
    assert [view.plane for view in views_of(scan, result)] == planes
    assert len(write(scan, result, tmp_path).pictures) == 1 + len(result.anatomy.landmarks)


def test_oblique_stacks_and_regions_without_landmarks_or_a_head_are_drawn(tmp_path, lettering):
    scan, result = case("prescan", entry=False, keep=slice(60, 120))
    tilt = Rotation.from_euler("x", 15, degrees=True).as_matrix()
    result = replace(result, anatomy=replace(result.anatomy, landmarks=()))
    write(scan_of([turned(image, tilt) for image in scan.slices]), result, tmp_path)
    assert {"Chest", "Abdomen", "H?", "Coronal", "Sagittal"} <= set(lettering)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("across, down", [((1, 0, 0), (0, 1, 0)), ((0, 1, 0), (0, 0, -1))])
@pytest.mark.parametrize(
    ("shape", "pixel_mm"), [((1, 1), 1.0), ((2, 900), 0.5), ((900, 2), 0.5), ((8, 8), 90.0)]
)
def test_blank_images_of_odd_shapes_are_drawn(tmp_path, count, across, down, shape, pixel_mm):
    origins = np.outer(10.0 * np.arange(count), np.cross(across, down))
    slices = [Slice(np.zeros(shape, np.float32), vector(at), across, down, (pixel_mm,) * 2) for at in origins]
    far_away = Anatomy(None, None, (Landmark("hip", (900, 900, 900), 30.0),))
    outputs = write(scan_of(slices), Result("located", None, Position(), far_away), tmp_path)
    assert [picture.title for picture in outputs.pictures] == ["Summary", "Hip"]


def test_a_long_reason_is_cut_short(lettering):
    summary(case()[0], Result("undetermined", "Nothing is known. " * 500))
    assert any(text.endswith("...") for text in lettering)


def test_labels_move_apart_evenly_and_stay_inside():
    assert spread([100, 104, 300], 40, 0, 500) == [82, 122, 300]
    assert spread([0, 1], 40, 0, 500) == [20, 60]
