"""The volumes that training cuts its slices from, each with its levels and its share of the slices."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from algorithms.geometry import PLANES, Floats, Plane, Vector
from algorithms.network.standard_body import depth_in_standard_body
from algorithms.result import LandmarkName
from algorithms.simulation.canvas import Labels
from algorithms.simulation.figure import Figure, random_build, simulate_figure
from algorithms.simulation.objects import simulate_arm, simulate_test_object
from algorithms.simulation.tissues import Tissue
from plugin.training.bodies import Volume, read_bodies, read_entries, read_volume
from plugin.training.network import codes as coding
from plugin.training.network.localizers import read_localizers

#: Model-labelled from pictures, for the volumes of a folder that lists them in `fragments.jsonl`.
FRAGMENT_LEVELS = Path(__file__).with_name("fragment_levels.jsonl")
#: Shares of the slices, by kind of source.
SHARES = {
    "ct": 0.34,
    "mr": 0.25,
    "localizer": 0.04,
    "mesh": 0.08,
    "simulated": 0.21,
    "object": 0.08,
    "arm": 0.02,
}
SIMULATED_COUNTS = {"simulated": 60, "object": 160, "arm": 12}
_ANCHORS = 4000
_BALANCE = 0.85  # 1 would draw every level of the body equally often, 0 every volume


@dataclass(frozen=True, eq=False)
class Source:
    """`codes[z, y, x]`, with x to the left, y to the back and z to the head."""

    kind: str
    subject: str
    variants: tuple[Labels, ...]  #: the same anatomy in other codes
    parts: Labels | None  #: 1 body, 2 lung, where known
    ramp: Literal["ct", "mr"]
    spacing_mm: Vector
    levels_mm: dict[LandmarkName, float]
    rough: frozenset[LandmarkName]
    planes: tuple[Plane, ...]
    anchors_mm: Floats  #: x, y, z of random points in the body
    centres_mm: Floats  #: x, y of the body's centre in each layer

    def depth_mm(self, z_mm: Floats) -> Floats:
        return depth_in_standard_body(self.levels_mm, z_mm)

    def depth_error_mm(self, z_mm: Floats) -> Floats:
        """How well `depth_mm` is known: less with the distance from a label."""
        errors = [
            np.hypot(18 if name in self.rough else 8, 0.07 * (z_mm - z)) for name, z in self.levels_mm.items()
        ]
        return np.asarray(np.min(errors, axis=0))


def gather(folders: Sequence[Path], seed: int, scale: float = 1.0) -> list[Source]:
    """The real volumes in the folders, and `scale` times the usual number of simulated ones."""
    rng = np.random.default_rng(seed)
    sources = [source for folder in folders for source in _read(folder, rng)]
    makers: dict[str, Callable[[], Figure]] = {
        "simulated": lambda: simulate_figure(random_build(rng), rng),
        "object": lambda: simulate_test_object(rng),
        "arm": lambda: simulate_arm(rng),
    }
    for kind, count in SIMULATED_COUNTS.items():
        sources += [_simulated(kind, makers[kind](), rng) for _ in range(max(1, round(count * scale)))]
    return sources


def shares(sources: Sequence[Source]) -> Floats:
    """How often each source is drawn."""
    found = np.zeros(len(sources))
    for kind, total in SHARES.items():
        members = [index for index, source in enumerate(sources) if source.kind == kind]
        if members:
            weights = _rarity([sources[index] for index in members])
            found[members] = total * weights / weights.sum()
    return np.asarray(found / found.sum())


def _read(folder: Path, rng: np.random.Generator) -> Iterator[Source]:
    if (folder / "localizers.jsonl").exists():
        yield from (replace(_real(volume, rng), kind="localizer") for volume in read_localizers(folder))
    elif (folder / "fragments.jsonl").exists():
        yield from (_real(read_volume(folder, entry), rng) for entry in read_entries(FRAGMENT_LEVELS))
    else:
        volumes = read_bodies([folder])
        yield from (_real(v, rng) for v in volumes if v.entry.levels_mm or v.entry.rough_levels_mm)


def _rarity(sources: list[Source]) -> Floats:
    """More weight for long volumes, and for those that show levels which few others do."""
    if not all(source.levels_mm for source in sources):
        return np.ones(len(sources))
    edges = np.arange(-100, 2000, 50)
    seen = np.array([np.histogram(s.depth_mm(s.anchors_mm[:, 2]), edges)[0] > 0 for s in sources])
    return np.asarray(seen @ np.maximum(seen.sum(0), 1) ** -_BALANCE)


def _real(volume: Volume, rng: np.random.Generator) -> Source:
    entry, kind = volume.entry, "mesh" if coding.is_mesh(volume) else volume.entry.kind
    if entry.kind == "mr":
        variants, body = [coding.encode(volume.voxels / 1000, coding.MR_SIGNAL)], volume.voxels > 120
    else:
        variants, body = [coding.encode(volume.voxels, coding.HOUNSFIELD)], volume.voxels > -500
        if kind == "mesh":
            variants += [coding.dressed_mesh(volume, rng) for _ in range(3)]
        else:
            variants.append(coding.with_soft_tissues(volume, rng))
    parts = None if volume.mask is None else volume.mask.astype(np.uint8)
    levels = entry.rough_levels_mm | entry.levels_mm
    rough = frozenset(levels.keys() - entry.levels_mm.keys())
    places = _places(body if parts is None else parts > 0, volume.spacing_mm, rng)
    return Source(
        kind,
        entry.subject,
        tuple(variants),
        parts,
        entry.kind,
        volume.spacing_mm,
        levels,
        rough,
        entry.planes,
        *places,
    )


def _simulated(kind: str, figure: Figure, rng: np.random.Generator) -> Source:
    spacing, body = (figure.voxel_mm,) * 3, figure.labels != Tissue.AIR
    parts = body.astype(np.uint8) + (figure.labels == Tissue.LUNG)
    places = _places(body, spacing, rng)
    return Source(
        kind, kind, (figure.labels,), parts, "ct", spacing, figure.levels_mm, frozenset(), PLANES, *places
    )


def _places(body: np.ndarray, spacing_mm: Vector, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Anchors, as many in a thin layer as in a thick one, and each layer's centre."""
    area = body.sum((1, 2))
    layers = np.flatnonzero(area > 4)
    anchors = []
    for layer, count in zip(*np.unique(rng.choice(layers, _ANCHORS), return_counts=True), strict=True):
        y, x = np.divmod(rng.choice(np.flatnonzero(body[layer]), count), body.shape[2])
        anchors.append(np.column_stack([x, y, np.full(count, layer)]))
    moments = [body.sum(axis) @ np.arange(body.shape[3 - axis]) for axis in (1, 2)]
    centres = [np.interp(np.arange(len(body)), layers, moment[layers] / area[layers]) for moment in moments]
    return np.concatenate(anchors) * np.array(spacing_mm), np.column_stack(centres) * spacing_mm[:2]
