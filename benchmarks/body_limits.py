"""Are the SAR limits ever too high? python -m benchmarks.body_limits [--shared FOLDER] [--detect]

The headers say nothing of fat or bands, so the pixels alone must show them. docs/sar-model.md explains the
figures. Without the reference data, only simulated people are measured.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from algorithms.analysis import add_body_model, analyse
from algorithms.anatomy import Models, load_models
from algorithms.body import standard
from algorithms.geometry import Floats
from algorithms.result import Anatomy, BodyOptions, Declared, Landmark, Result, Verdict
from algorithms.simulation.figure import random_build
from algorithms.simulation.tissues import CONTRASTS
from algorithms.stack import build_stack
from benchmarks.body_people import Band, Person, rendered_people, simulated_person
from plugin.training.split import TEST_SUBJECTS

FAT_SHARES = (0.5, 0.25, 0.12, 0.06, 0.0)
POUNDS_PER_KG = 2.2046
SHORT_COIL_MM = 250.0  # for the reference volumes, few of which are as long as a body coil


@dataclass(frozen=True)
class Trial:
    kind: str
    scan: dict[str, Any]  #: for `Person.prescan`
    typed_ratio: float = 1.0  #: the typed weight over the true one


def beyond(distance_mm: Floats, residue: float = 0.0) -> Floats:
    """The signal at a distance from a band's edge, which is 8 mm wide."""
    return np.asarray(residue + (1 - residue) * np.clip(distance_mm / 8 + 0.5, 0, 1))


def trials(person: Person) -> Iterator[Trial]:
    levels, size = person.levels_mm, person.size**0.8
    spans = [(-np.inf, np.inf)]
    if np.ptp(person.z_mm) > 1500 * person.size:
        spans += [
            (levels["hip"] - 50, np.inf),
            (-np.inf, levels["hip"] + 100),
            (levels["knee"], levels["neck"]),
        ]
    middle_mm = person.z_mm[np.searchsorted(person.mass_kg.cumsum(), person.mass_kg.sum() / 2)]
    bands: list[Band] = [
        lambda x, y, z: beyond(y + 55 * size),
        lambda x, y, z: beyond(0.94 * y + 0.34 * x + 60 * size, 0.05),
        lambda x, y, z: beyond(np.abs(y + 20 * size) - 20),
        lambda x, y, z: beyond(np.abs(z - middle_mm) - 30, 0.05),
    ]
    for index, span in enumerate(spans):
        yield Trial("Fat as usual", {"z_mm": span})
        for share in FAT_SHARES:
            kind = "Fat at a half or a quarter" if share > 0.2 else "Fat at an eighth down to none"
            yield Trial(kind, {"z_mm": span, "fat_share": share, "noise": (0.015, 0.03, 0.005)[index % 3]})
        if index < 2:
            yield Trial("Pounds typed as kilograms", {"z_mm": span}, POUNDS_PER_KG)
            yield Trial("Field of view of 400 mm", {"z_mm": span, "field_mm": 400 * size})
    yield from (Trial("Saturation band", {"z_mm": spans[len(spans) > 1], "band": band}) for band in bands)


def true_weight_kg(person: Person) -> float:
    """For a part of a body, the weight of a standard body that has as much mass at those levels."""
    if np.ptp(person.z_mm) > 1500 * person.size:
        return float(person.mass_kg.sum())
    marks = [Landmark(name, (0, 0, z), 10) for name, z in person.levels_mm.items()]
    depths = standard.align(Anatomy(1, landmarks=tuple(marks)))
    assert depths is not None
    return float(person.mass_kg.sum() / standard.mass_share(*depths.depth_mm(person.z_mm[[0, -1]])))


def run(person: Person, trial: Trial, weight_kg: float, models: Models | None = None) -> Result:
    """With `models` the detectors find the anatomy; without, it is the true one."""
    slices, declared = person.prescan(**trial.scan), Declared("HFS", weight_kg=weight_kg * trial.typed_ratio)
    options = BodyOptions() if np.ptp(person.z_mm) > 700 else BodyOptions(SHORT_COIL_MM)
    if models:
        return analyse(slices, declared, models, options)
    located = Result("located", anatomy=person.anatomy(slices), stack=build_stack(slices))
    return add_body_model(located, slices, declared, options)


def limit_excess(person: Person, result: Result, weight_kg: float) -> float | None:
    """The most by which an exposed-part limit exceeds the true body's, as a ratio. None if none is given."""
    excesses = []
    for position in result.body.sar.positions if result.body else ():
        assert result.body is not None
        half = result.body.sar.coil_length_mm / 2
        ratio = min(
            person.mass_between_kg(position.centre_z_mm - half, position.centre_z_mm + half) / weight_kg, 1
        )
        for limits, slope in ((position.normal, 8), (position.first_level, 6)):
            if limits.exposed_part_w_per_kg is not None:
                excesses.append(limits.exposed_part_w_per_kg / (10 - slope * ratio) - 1)
    return max(excesses, default=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--simulated", type=int, default=10, help="how many simulated people")
    parser.add_argument("--seed", type=int, default=100, help="of the first simulated person")
    parser.add_argument("--detect", action="store_true", help="let the detectors find the anatomy (slower)")
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.simulated)
    people = chain(
        (simulated_person(random_build(np.random.default_rng(s)), CONTRASTS[s % 5], s) for s in seeds),
        rendered_people(args.shared, TEST_SUBJECTS.__contains__) if (args.shared / "bodies").is_dir() else (),
    )
    models = load_models() if args.detect else None
    outcomes = defaultdict(list)
    for person in people:
        weight_kg = true_weight_kg(person)
        for trial in trials(person):
            result = run(person, trial, weight_kg, models)
            alarm = result.checks.weight.verdict == Verdict.CONTRADICTED
            outcomes[trial.kind].append((person.subject, limit_excess(person, result, weight_kg), alarm))
    print("| Scans | Number | Limits given | Highest limit, over the true one | Weight contradicted |")
    print("|---|--:|--:|--:|--:|")
    for kind, rows in outcomes.items():
        subjects, excesses, alarms = zip(*rows, strict=True)
        given = [excess for excess in excesses if excess is not None]
        worst = f"{100 * max(given):+.1f} %" if given else "-"
        count = f"{len(rows)} of {len(set(subjects))} people"
        print(f"| {kind} | {count} | {len(given)} | {worst} | {sum(alarms)} |")


if __name__ == "__main__":
    main()
