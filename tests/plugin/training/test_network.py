import json

import nibabel
import numpy as np
import pytest

from algorithms.network.runtime import Network
from algorithms.result import LANDMARKS
from algorithms.simulation.figure import Build, simulate_figure
from algorithms.simulation.tissues import signals
from plugin.training.bodies import read_bodies
from plugin.training.network.samples import random_sample
from plugin.training.network.sources import gather
from plugin.training.split import CALIBRATION_SUBJECTS, HELD_OUT_SUBJECTS, TEST_SUBJECTS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A site's own folder, with one simulated body stored as MR."""
    folder = tmp_path_factory.mktemp("bodies")
    figure = simulate_figure(Build(), np.random.default_rng(0), 6.0)
    ras = (1000 * signals("t1")[figure.labels]).T[::-1, ::-1]
    nibabel.save(nibabel.Nifti1Image(ras, np.diag([6.0, 6, 6, 1])), folder / "one.nii.gz")
    line = {"id": "one", "subject": "a", "kind": "mr", "levels_mm": figure.levels_mm}
    (folder / "bodies.jsonl").write_text(json.dumps(line) + "\n")
    return folder


def test_left_out_people_are_not_read(folder):
    assert [len(list(read_bodies([folder], out))) for out in ((), {"a"})] == [1, 0]


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "bodies.jsonl").write_text('\n{"id": "x", "subject": "x", "kind": "pet"}')
    with pytest.raises(ValueError, match="line 2"):
        list(read_bodies([tmp_path]))


def test_the_split_names_real_subjects_once(shared):
    listings = (shared / "bodies/bodies.jsonl", shared / "fragments/fragments.jsonl")
    subjects = {json.loads(line)["subject"] for path in listings for line in path.read_text().splitlines()}
    assert subjects >= HELD_OUT_SUBJECTS
    assert not CALIBRATION_SUBJECTS & TEST_SUBJECTS


def test_labels_follow_the_image_when_it_is_flipped(folder):
    source, rng = gather([folder], 0, scale=0)[0], np.random.default_rng(0)
    samples = (random_sample(source, rng) for _ in range(60))
    samples = [sample for sample in samples if sample and len(sample["depth"]) > 8]
    assert {float(sample["upright"]) for sample in samples} == {0, 1}
    for sample in samples:
        assert (sample["depth"][-1] > sample["depth"][0]) == bool(sample["upright"])
        assert np.diff(sample["offsets"][:, LANDMARKS.index("neck")]).mean() == pytest.approx(-16, abs=5)


def test_a_stopped_run_resumes_to_the_same_weights(folder, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from plugin.training.network import train as training

    sources = gather([folder], 0, scale=0)

    def stop(line):
        if line.startswith("Round 1"):
            raise KeyboardInterrupt

    settings = {"rounds": 2, "round_steps": 1}
    training.train(sources, tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        training.train(sources, tmp_path / "stopped", **settings, report=stop)
    lines = []
    training.train(sources, tmp_path / "stopped", **settings, report=lines.append)
    assert [line[:7] for line in lines] == ["Round 2"]
    whole, stopped = (tmp_path / name / "network.onnx" for name in ("whole", "stopped"))
    assert whole.read_bytes() == stopped.read_bytes()
    (reading,) = Network(whole).read([np.ones((4, 96, 32), "f4")], axial=False)
    assert reading.offset_mm.shape == (24, len(LANDMARKS))
    with pytest.raises(ValueError, match="other settings"):
        training.train(sources, tmp_path / "whole", **settings, seed=1)
