"""People whose true body is known, imaged as a pre-scan with any signal of fat and any saturation band."""

import json
import runpy
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from algorithms.body.sections import LUNG_KG_PER_L, TISSUE_KG_PER_L
from algorithms.geometry import Floats, Slice
from algorithms.imaging.averaging import average_between
from algorithms.network.standard_body import DEPTHS_MM
from algorithms.regions import regions_from
from algorithms.result import LANDMARKS, Anatomy, Landmark, LandmarkName
from algorithms.simulation.figure import Build, simulate_figure
from algorithms.simulation.tissues import Contrast, Tissue, signals

PIXEL_MM = 500 / 64
PIXELS = 96  # of the grid on which a person is kept: wider than any field of view
AIR_MM = 60.0  # beyond head and feet

#: From x, y and z in mm to the share of the signal that a saturation band leaves there.
Band = Callable[[Floats, Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Person:
    """Arrays `[z, y, x]` around x = y = 0, head first and supine."""

    subject: str
    z_mm: Floats
    water: Floats  #: the signal of all but fat
    fat: Floats  #: the usual signal of fat
    mass_kg: Floats  #: true, of each level
    levels_mm: dict[LandmarkName, float]  #: of all landmarks, in view or not
    size: float = 1.0  #: 1 for an adult

    @property
    def step_mm(self) -> float:
        return float(self.z_mm[1] - self.z_mm[0])

    def mass_between_kg(self, low_mm: float, high_mm: float) -> float:
        ends = np.clip(np.subtract.outer((low_mm, high_mm), self.z_mm) / self.step_mm, -0.5, 0.5)
        return float((ends[1] - ends[0]) @ self.mass_kg)

    def prescan(
        self,
        *,
        fat_share: float = 1.0,
        z_mm: tuple[float, float] = (-np.inf, np.inf),
        field_mm: float = 500.0,
        noise: float = 0.015,
        band: Band | None = None,
    ) -> list[Slice]:
        """Axial slices between two heights, in which fat gives `fat_share` of its usual signal."""
        levels = (self.z_mm >= z_mm[0]) & (self.z_mm <= z_mm[1])
        margin = round((PIXELS - field_mm / PIXEL_MM) / 2)
        seen = slice(margin, PIXELS - margin)
        x = (PIXEL_MM * (np.arange(PIXELS) - (PIXELS - 1) / 2))[seen]
        clean = self.water[levels, seen, seen] + np.float32(fat_share) * self.fat[levels, seen, seen]
        if band:
            clean = clean * band(x, x[:, None], self.z_mm[levels, None, None]).astype(np.float32)
        real, imaginary = noise * np.random.default_rng(0).standard_normal((2, *clean.shape), np.float32)
        return [
            Slice(pixels, (x[0], x[0], z), (1, 0, 0), (0, 1, 0), (PIXEL_MM, PIXEL_MM), self.step_mm)
            for pixels, z in zip(1000 * np.hypot(clean + real, imaginary), self.z_mm[levels], strict=True)
        ]

    def anatomy(self, slices: list[Slice]) -> Anatomy:
        """What a faultless detector would find in the slices."""
        low, high = slices[0].origin_mm[2], slices[-1].origin_mm[2]
        centres = {name: self._centre_mm(z) for name, z in self.levels_mm.items() if low <= z <= high}
        landmarks = [Landmark(name, (*centre, self.levels_mm[name]), 10) for name, centre in centres.items()]
        regions = regions_from(self.levels_mm, 1, self.size, [(low, high)])
        return Anatomy(1, (0, 1, 0), tuple(landmarks), regions)

    def _centre_mm(self, z_mm: float) -> tuple[float, float]:
        row, _ = ndimage.center_of_mass(self.water[np.abs(self.z_mm - z_mm) < 40].sum(0))
        return 0.0, float(PIXEL_MM * (row - (PIXELS - 1) / 2))


def simulated_person(build: Build, contrast: Contrast = "gradient_echo", seed: int = 0) -> Person:
    rng = np.random.default_rng(seed)
    figure, signal = simulate_figure(build, rng, 4.0), signals(contrast)
    fatty = np.isin(np.arange(len(Tissue)), [Tissue.FAT, Tissue.MARROW])
    density = np.full(len(Tissue), TISSUE_KG_PER_L, np.float32)
    density[[Tissue.AIR, Tissue.LUNG]] = 0, LUNG_KG_PER_L
    volumes = [values[figure.labels] for values in (signal * ~fatty, signal * fatty, density)]
    return _person(
        f"simulated {seed}", volumes, np.full(3, figure.voxel_mm), figure.levels_mm, build.size, rng
    )


def rendered_people(shared: Path, wanted: Callable[[str], bool]) -> Iterator[Person]:
    """Each wanted subject's CT, in the T1-like or the proton-density-like contrast of the data's renderer."""
    render = runpy.run_path(str(shared / "scoring" / "render.py"))["signal"]
    contrasts = render.__globals__["CONTRASTS"][:2]
    for entry in map(json.loads, (shared / "bodies" / "bodies.jsonl").read_text().splitlines()):
        if entry["kind"] != "ct" or not wanted(entry["subject"]):
            continue
        file, mask = (nib.load(shared / "bodies" / f"{entry['id']}{end}.nii.gz") for end in ("", ".mask"))
        hounsfield, labels = (np.asarray(each.dataobj).T[:, ::-1, ::-1] for each in (file, mask))
        seed = zlib.crc32(entry["id"].encode())
        fat, soft, marrow = contrasts[seed % 2]
        volumes = []
        for contrast in ((0, soft, marrow), (fat, soft, marrow)):
            render.__globals__["CONTRASTS"] = [contrast] * 3
            volumes.append(render(hounsfield, "ct", np.random.default_rng(seed)).astype(np.float32))
        density = np.array([0, TISSUE_KG_PER_L, LUNG_KG_PER_L], np.float32)[labels.astype(int)]
        levels, spacing = (
            entry["rough_levels_mm"] | entry["levels_mm"],
            np.array(file.header.get_zooms())[::-1],
        )
        volumes = [volumes[0], volumes[1] - volumes[0], density]
        yield _person(entry["subject"], volumes, spacing, levels, 1.0, np.random.default_rng(seed))


def _person(
    subject: str,
    volumes: list[Floats],
    spacing_mm: Floats,
    levels_mm: dict[LandmarkName, float],
    size: float,
    rng: np.random.Generator,
) -> Person:
    """From the signals of water and fat and the density, each `[z, y, x]` with its lowest level at 0."""
    step_mm = rng.choice([5.0, 7.5, 10.0])
    bottom = levels_mm["foot_end"] - AIR_MM if "foot_end" in levels_mm else 0
    top = (len(volumes[2]) - 1) * spacing_mm[0]
    if "head_top" in levels_mm and levels_mm["head_top"] < top + step_mm:
        top = max(levels_mm["head_top"], np.flatnonzero(volumes[2].any((1, 2)))[-1] * spacing_mm[0]) + AIR_MM
    z_edges = np.arange(bottom, top, step_mm)
    edges = [z_edges / spacing_mm[0] + 0.5] + [
        centre + 0.5 + PIXEL_MM / spacing * (np.arange(PIXELS + 1) - PIXELS / 2)
        for centre, spacing in zip(ndimage.center_of_mass(volumes[2].sum(0)), spacing_mm[1:], strict=True)
    ]
    for axis in range(3):
        volumes = [average_between(volume, edges[axis], axis) for volume in volumes]
    mass_kg = volumes[2].sum((1, 2)) * PIXEL_MM**2 * step_mm / 1e6
    # A landmark without a label lies at its usual distance from the labelled ones.
    depths, known = np.array(sorted((DEPTHS_MM[name], z) for name, z in levels_mm.items())).T
    levels = {
        name: float(np.interp(DEPTHS_MM[name], depths, known + depths) - DEPTHS_MM[name])
        for name in LANDMARKS
    }
    return Person(subject, z_edges[:-1] + step_mm / 2, volumes[0], volumes[1], mass_kg, levels, size)
