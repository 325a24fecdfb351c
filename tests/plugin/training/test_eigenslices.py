import json

import nibabel
import numpy as np
import pytest

from algorithms.anatomy import SHIPPED_MODELS
from algorithms.paper import eigenslices
from algorithms.paper.eigenslices import CLASSES
from algorithms.simulation.figure import Build, simulate_figure
from algorithms.simulation.tissues import signals
from plugin.training.eigenslices import slice_classes, train_eigenslices


def body_folder(folder, build):
    """One simulated whole body as MR, whose subject is the folder's name."""
    figure = simulate_figure(build, np.random.default_rng(0), 8.0)
    voxels = 1000 * signals("proton_density")[figure.labels].T[::-1, ::-1]
    folder.mkdir()
    nibabel.save(nibabel.Nifti1Image(voxels, np.diag([8.0, 8.0, 8.0, 1.0])), folder / "body.nii.gz")
    entry = {"id": "body", "subject": folder.name, "kind": "mr", "levels_mm": figure.levels_mm}
    (folder / "bodies.jsonl").write_text(json.dumps(entry))
    return folder


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("bodies")
    return [
        body_folder(root / "flat", Build()),
        body_folder(root / "pillow", Build(legs="pillow", fat_mm=40)),
    ]


def test_classes_follow_the_levels_and_stop_where_labels_do():
    classes = slice_classes(np.array([400, 250, 110, 0, -100, -200]), {"neck": 100, "lung_apex": 40})
    assert [CLASSES[index] if index >= 0 else None for index in classes] == [
        None, "head", None, "chest", "chest", None,
    ]  # fmt: skip


def test_a_second_folder_changes_the_model_unless_its_subject_is_left_out(folders, tmp_path):
    def trained(folders, **options):
        train_eigenslices(folders, tmp_path / "models/model.npz", simulated=0, min_people=1, **options)
        return eigenslices.load(tmp_path / "models/model.npz").mean

    alone = trained(folders[:1])
    assert (trained(folders, leave_out={"pillow"}) == alone).all()
    assert trained(folders).sum() > 1.05 * alone.sum()


def test_too_few_people_are_refused_and_the_old_model_kept(folders, tmp_path):
    old = (SHIPPED_MODELS / eigenslices.FILE_NAME).read_bytes()
    (tmp_path / "model.npz").write_bytes(old)
    with pytest.raises(ValueError, match="at least 5, and they show head in 1, chest in 1"):
        train_eigenslices(folders, tmp_path / "model.npz", leave_out={"pillow"})
    assert (tmp_path / "model.npz").read_bytes() == old


def test_a_class_without_slices_is_named():
    with pytest.raises(ValueError, match="chest has 0 slices"):
        eigenslices.fit(np.random.default_rng(0).random((60, 16, 16)), np.zeros(60))


def test_a_folder_of_other_files_is_named_with_the_command_for_dicom(tmp_path):
    with pytest.raises(ValueError, match=r"holds no bodies\.jsonl.*train adapt"):
        train_eigenslices([tmp_path], tmp_path / "model.npz")
