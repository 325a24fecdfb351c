"""The checks of body part, weight and size on real MR: python -m benchmarks.body_checks [--use check]

Each case of the reference data's `real/` is analysed as it was acquired, and is then typed rightly in each
way that a site might, and wrongly. Every false alarm is listed, and makes the exit status 1.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import nibabel as nib
import numpy as np

from algorithms.analysis import add_body_model, check_declared
from algorithms.anatomy import Models, load_models
from algorithms.checks.body_part import check_body_part
from algorithms.checks.possible import check_possible
from algorithms.geometry import Slice, vector
from algorithms.result import Declared, Verdict

#: For each kind of case, a far term, and the terms that sites use for it, the closest first.
_TERMS = {
    "head": "KNEE BRAIN HEAD SKULL ORBIT",
    "neck": "KNEE NECK HEAD CSPINE CAROTID",
    "cspine": "KNEE CSPINE SPINE NECK HEAD",
    "tspine": "KNEE TSPINE SPINE CHEST CSPINE LSPINE",
    "lspine": "FOOT LSPINE SPINE LSSPINE TSPINE ABDOMEN PELVIS",
    "shoulder": "KNEE SHOULDER EXTREMITY ARM CHEST",
    "chest": "KNEE CHEST HEART ABDOMEN",
    "cardiac": "KNEE HEART CHEST",
    "breast": "KNEE BREAST CHEST",
    "abdomen": "KNEE ABDOMEN LIVER KIDNEY PANCREAS",
    "fetal": "FOOT ABDOMEN PELVIS UTERUS FETUS",
    "pelvis": "BRAIN PELVIS ABDOMEN HIP",
    "prostate": "BRAIN PROSTATE PELVIS ABDOMEN",
    "hip": "BRAIN HIP PELVIS FEMUR EXTREMITY",
    "thigh": "BRAIN THIGH FEMUR LEG EXTREMITY HIP KNEE",
    "knee": "BRAIN KNEE LEG EXTREMITY",
    "calf": "BRAIN CALF LEG KNEE ANKLE",
    "ankle": "BRAIN ANKLE FOOT LEG",
    "foot": "BRAIN FOOT ANKLE",
    **dict.fromkeys(("arm", "elbow"), "BRAIN ARM ELBOW HUMERUS SHOULDER"),
    **dict.fromkeys(("wrist", "hand"), "BRAIN HAND WRIST ARM EXTREMITY"),
}
FAR_TERMS = {part: terms.split()[0] for part, terms in _TERMS.items()}
RIGHT_TERMS = {part: terms.split()[1:] for part, terms in _TERMS.items()}
#: The cases come without weights. These are an ordinary adult's, and a child's of eight.
ADULT, CHILD = Declared("HFS", None, 75, 1.72), Declared("HFS", None, 26, 1.28)


def acquired_slices(folder: Path) -> Iterator[Slice]:
    for path in sorted(folder.glob("*.nii.gz")):
        file = nib.load(path)
        voxels = np.maximum(np.atleast_3d(file.get_fdata(dtype="f4")), 0)
        across, down, step, origin = (np.diag([-1, -1, 1, 1]) @ file.affine)[:3].T
        rows, columns, thickness = np.linalg.norm([down, across, step], axis=1).tolist()
        for index, pixels in enumerate(np.ascontiguousarray(voxels.T)):
            directions = vector(across / columns), vector(down / rows)
            yield Slice(
                pixels, vector(origin + index * step), *directions, (rows, columns), min(thickness, 10)
            )


def marks(case: dict[str, Any], slices: list[Slice], models: Models) -> Iterator[tuple[str, bool]]:
    declared = CHILD if (case["age_years"] or 99) < 14 else ADULT
    result = add_body_model(check_declared(slices, declared, models), slices, declared)
    right = [check_body_part(Declared(body_part=term), result.anatomy) for term in RIGHT_TERMS[case["part"]]]
    alarms = [
        c for c in (*right, result.checks.weight, result.checks.size) if c.verdict == Verdict.CONTRADICTED
    ]
    for alarm in alarms:
        print(f"{case['id']}: {alarm.reason}")
    yield "False alarm of body part, weight or size", bool(alarms)
    yield "The right body part is confirmed", right[0].verdict == Verdict.CONFIRMED
    far = check_body_part(Declared(body_part=FAR_TERMS[case["part"]]), result.anatomy)
    yield "A far body part is contradicted", far.verdict == Verdict.CONTRADICTED
    if declared is ADULT and any(image.plane == "axial" for image in slices):
        infant, _ = check_possible(Declared(weight_kg=8), result.anatomy, slices)
        yield (
            "8 kg without an age is contradicted, given an axial slice",
            infant.verdict == Verdict.CONTRADICTED,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--use", choices=["train", "check"], help="only these people")
    args = parser.parse_args()
    real = args.shared / "real"
    if not real.is_dir():
        parser.error(f"no reference data in {args.shared}")
    models = load_models()
    tally: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for case in map(json.loads, (real / "cases.jsonl").read_text().splitlines()):
        if case["part"] in RIGHT_TERMS and args.use in (None, case["use"]):
            for figure, value in marks(case, list(acquired_slices(real / case["id"])), models):
                tally[figure][case["subject"]].append(value)
    print("| Figure | Mean over people | People |\n|---|--:|--:|")
    for figure, people in tally.items():
        print(f"| {figure} | {mean(mean(values) for values in people.values()):.1%} | {len(people)} |")
    raise SystemExit(any(map(any, tally["False alarm of body part, weight or size"].values())))


if __name__ == "__main__":
    main()
