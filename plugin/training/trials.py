"""Scans with known answers, of people whom the network has not seen. The calibration is made from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from algorithms.geometry import PLANES, Floats, Plane, Slice, vector
from algorithms.imaging.resampling import sample
from algorithms.imaging.tissue import typical_signal
from algorithms.result import LandmarkName
from algorithms.simulation.arm import simulate_arm
from algorithms.simulation.figure import random_build, simulate_figure
from algorithms.simulation.objects import simulate_fruit, simulate_test_object
from plugin.training import cases
from plugin.training.bodies import read_bodies, read_entries, read_volume
from plugin.training.network.codes import MR_SIGNAL, RAMP
from plugin.training.network.imaging import random_contrast
from plugin.training.network.labelled import Labelled
from plugin.training.network.sheets import CLOSE_UP_MM
from plugin.training.network.sources import FRAGMENT_LEVELS
from plugin.training.network.volumes import Source, real_source, simulated_source
from plugin.training.split import CALIBRATION_SUBJECTS, HELD_OUT_SUBJECTS, is_trained_on, threshold_subjects

REAL_LABEL_MM = 10.0  # how far a level of a real case may be off
_AXES = {"sagittal": (1, 2, 0), "coronal": (0, 2, 1), "axial": (0, 1, 2)}  # across, down and through
SMALL_LOCALIZER_MM = (150, 330)
_WIDER_MM = (245, 310)  # just too large for a close-up, and held to the thresholds of wide slices
#: Few close-ups mislead, so it takes many to learn how much. Most are cut from the rarer parts.
_CLOSE_UPS_OF_A_PART, _MOST_CLOSE_UPS = 1200, 40
_PRESCAN_MM = (75, 440)  # the lengths at which a pre-scan is looked at while it arrives


@dataclass(frozen=True, eq=False)
class Trial:
    """Slices with the head towards +z and the back towards +y."""

    name: str
    truth: Labelled
    slices: Sequence[Slice]
    label_mm: float = 0.0  #: the error of the labels themselves, which a landmark's interval need not cover
    #: A case marked "check" may set a threshold, but no weight, not even one of the calibration.
    threshold_only: bool = False
    repeats: bool = False  #: one of many crops of a few slices, whose landmarks would count many times

    @property
    def exact_levels_mm(self) -> dict[LandmarkName, float]:
        return {name: z for name, z in self.truth.levels_mm.items() if name not in self.truth.rough}


def gather_trials(folders: Sequence[Path], seed: int, scale: float = 1.0) -> Iterator[Trial]:
    """From the people in the folders who are kept for this, and from newly simulated people and things."""
    rng = np.random.default_rng([seed, 1])
    for folder in folders:
        if (folder / cases.LISTING).exists():
            yield from _real_trials(folder, rng)
        elif (folder / "fragments.jsonl").exists():
            for entry in read_entries(FRAGMENT_LEVELS):
                if entry.subject in HELD_OUT_SUBJECTS:
                    yield from _fragment_trials(real_source(read_volume(folder, entry), rng), rng)
        elif (folder / "bodies.jsonl").exists():
            for volume in read_bodies([folder], only=CALIBRATION_SUBJECTS):
                yield from rendered_trials(real_source(volume, rng), 8, rng)
    for _ in range(max(1, round(6 * scale))):
        yield from rendered_trials(
            simulated_source("simulated", simulate_figure(random_build(rng), rng), rng), 6, rng
        )
        for kind, make in (
            ("arm", simulate_arm),
            ("object", simulate_test_object),
            ("object", simulate_fruit),
        ):
            for _ in range(5 if kind == "arm" else 3):
                yield from rendered_trials(simulated_source(kind, make(rng), rng), 1, rng)


def thinned(trial: Trial) -> Iterator[Trial]:
    """The scan; each of its planes alone; and the middle slice of each."""
    yield trial
    for plane in PLANES:
        family = sorted((s for s in trial.slices if s.plane == plane), key=lambda s: s.normal @ s.origin_mm)
        if 1 < len(family) < len(trial.slices):
            yield replace(trial, name=f"{trial.name}, {plane}", slices=family)
        if family and len(trial.slices) > 1:
            yield replace(trial, name=f"{trial.name}, one {plane}", slices=[family[len(family) // 2]])


def close_up(
    trial: Trial, rng: np.random.Generator, fields_mm: tuple[int, int] = CLOSE_UP_MM, *, lone: bool = True
) -> Trial:
    """A small field of view anywhere in the body: one slice, or else all that cross it.

    Such scans mislead most, so the calibration must know them.
    """
    chosen = trial.slices[int(rng.triangular(0, 0.5, 1) * len(trial.slices))]
    field_mm = rng.uniform(*fields_mm)
    centre_mm = chosen.to_patient(*rng.choice(np.argwhere(chosen.pixels >= chosen.pixels.mean())))
    slices = [
        _cropped(image, centre_mm, field_mm)
        for image in ([chosen] if lone else trial.slices)
        if abs((centre_mm - image.origin_mm) @ image.normal) < field_mm / 2
    ]
    return replace(trial, name=f"{trial.name}, {'one ' * lone}close up", slices=slices, repeats=lone)


def _cropped(image: Slice, centre_mm: Floats, field_mm: float) -> Slice:
    shape = np.array(image.pixels.shape)
    size = np.minimum(shape, field_mm // np.array(image.spacing_mm)).astype(int)
    row, column = np.clip(image.to_indices([centre_mm])[0, :2].astype(int) - size // 2, 0, shape - size)
    pixels = image.pixels[row : row + size[0], column : column + size[1]]
    return replace(image, pixels=pixels, origin_mm=vector(image.to_patient(row, column)))


def _fragment_trials(source: Source, rng: np.random.Generator) -> Iterator[Trial]:
    """Three slices in each plane of a small volume of real MR, and parts of that."""
    signal = MR_SIGNAL[source.variants[0] - RAMP].astype(np.float32)
    slices = []
    for plane in source.planes:
        across, down, through = _AXES[plane]
        for place in np.quantile(source.anchors_mm[:, through], (0.3, 0.5, 0.7)):
            pixels = signal.take(round(place / source.spacing_mm[through]), 2 - through)
            origin, directions = np.eye(3)[through] * place, map(vector, np.eye(3)[[across, down]])
            spacing = source.spacing_mm[down], source.spacing_mm[across]
            slices.append(Slice(pixels, vector(origin), next(directions), next(directions), spacing))
    yield from thinned(Trial(source.subject, source, slices, REAL_LABEL_MM))


def _real_trials(folder: Path, rng: np.random.Generator) -> Iterator[Trial]:
    labels = cases.read_labels(folder)
    for_thresholds, cases_of_part = threshold_subjects(labels), Counter(label.part for label in labels)
    for label in labels:
        check = label.use == "check"
        if label.subject in for_thresholds if check else not is_trained_on(label):
            slices = cases.read_case(folder, label).slices
            trial = Trial(label.id, Labelled.of(label), slices, REAL_LABEL_MM, check)
            yield from thinned(trial)
            count = np.clip(_CLOSE_UPS_OF_A_PART // cases_of_part[label.part], 4, _MOST_CLOSE_UPS)
            yield from (close_up(trial, rng) for _ in range(count))
            if max(np.multiply(slices[0].pixels.shape, slices[0].spacing_mm)) > _WIDER_MM[0]:
                yield from (close_up(trial, own, _WIDER_MM) for own in rng.spawn(count // 3))
            yield from (
                close_up(trial, rng, SMALL_LOCALIZER_MM, lone=False)
                for _ in range(3 if len(slices) > 2 else 0)
            )


def rendered_trials(source: Source, count: int, rng: np.random.Generator) -> Iterator[Trial]:
    """`count` three-plane localizers at random places, and as many lengths of a pre-scan."""
    for number in range(count):
        signal = np.abs(random_contrast(source.ramp, rng))[source.variants[-1]]
        noise = rng.uniform(0.005, 0.04) * typical_signal(signal[::4])
        anchor = rng.choice(
            source.anchors_mm[source.anchors_mm[:, 2] < source.levels_mm.get("head_top", np.inf)]
        )
        middle = np.append(source.centres_mm[round(anchor[2] / source.spacing_mm[2])], anchor[2])
        centre = middle if source.is_person else anchor
        field, gap = rng.uniform(*(240, 480) if source.is_person else (140, 300)), rng.uniform(8, 30)
        slices = [
            _render(
                source,
                signal,
                plane,
                centre + step * gap * np.eye(3)[_AXES[plane][2]],
                field,
                128,
                noise,
                rng,
            )
            for plane in source.planes
            for step in (-1, 0, 1)
        ]
        trials = list(thinned(Trial(f"{source.subject} {number}", source, slices)))
        yield from (trials[0], trials[rng.integers(1, len(trials))])
        yield from (close_up(trials[0], rng), close_up(trials[0], rng, SMALL_LOCALIZER_MM, lone=False))
        if source.is_person and "axial" in source.planes:
            top, length = (len(signal) - 1) * source.spacing_mm[2], rng.uniform(*_PRESCAN_MM)
            start = np.clip(anchor[2] - length / 2, 0, max(0, top - length))
            heights = np.arange(start, min(start + length, top), rng.choice([5, 7.5, 10]))
            slices = [
                _render(source, signal, "axial", np.append(middle[:2], z), 500, 64, noise, rng)
                for z in heights
            ]
            yield Trial(f"{source.subject} {number}, pre-scan", source, slices)


def _render(
    source: Source,
    signal: Floats,
    plane: Plane,
    centre_mm: Floats,
    field_mm: float,
    size: int,
    noise: float,
    rng: np.random.Generator,
) -> Slice:
    """A square slice, without the rows that lie beyond the volume's ends."""
    across, down, through = np.eye(3)[list(_AXES[plane])]
    pixel = field_mm / size
    origin, rows = centre_mm - (across + down) * field_mm / 2, size
    if plane != "axial":
        top = min(origin[2] + field_mm, (len(signal) - 1) * source.spacing_mm[2])
        origin[2] = max(origin[2], 0)
        rows = int((top - origin[2]) / pixel)
    image = Slice(
        np.zeros((rows, size), np.float32), vector(origin), vector(across), vector(down), (pixel, pixel), 8
    )
    points, corner = image.to_patient(*np.indices((rows, size))), (across + down) * pixel / 4 + 2 * through
    pixels = np.mean([sample(signal, (0, 0, 0), source.spacing_mm, points + k * corner) for k in (-1, 1)], 0)
    real, imaginary = rng.normal(0, noise, (2, rows, size))
    return replace(image, pixels=np.hypot(pixels + real, imaginary).astype(np.float32))
