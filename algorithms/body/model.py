"""From a gapless stack and its anatomy to the body model."""

import math

import numpy as np

from algorithms.body import figures
from algorithms.body.checks import check_size, check_weight
from algorithms.body.grid import working_grid
from algorithms.body.sar import heating, sar_table
from algorithms.body.sections import Sections, measure_sections
from algorithms.body.segmentation import Segmentation, segment
from algorithms.body.tracking import trace_outlines
from algorithms.geometry import vector
from algorithms.result import (
    Anatomy,
    Body,
    Check,
    Declared,
    Estimate,
    LevelCurves,
    Masks,
    MassSource,
    SarTable,
)
from algorithms.stack import Stack

LARGEST_FAINT_SHARE = 0.15  # of the skin: a breast coil leaves more than this near the noise
LARGEST_CUT_SHARE = 0.25  # of the outline: beyond it, the stack is a slab out of the body
_UNFRAMED = slice(1, -1)


def measure_body(stack: Stack, anatomy: Anatomy, declared: Declared, coil_length_mm: float) -> Body | None:
    """None for a stack with gaps, and for one that does not show the skin around most of the body."""
    if not (math.isfinite(coil_length_mm) and coil_length_mm > 0):
        raise ValueError(f"The coil's length must be positive, not {coil_length_mm} mm.")
    if not stack.gapless:
        return None
    grid = working_grid(stack)
    segmentation = segment(grid, figures.lung_levels(anatomy, grid.axis_mm(2)))
    if segmentation is None:
        return None
    sections = measure_sections(segmentation)
    faint_share = np.count_nonzero(segmentation.faint) / max(sections.skin_voxels.sum(), 1)
    if faint_share > LARGEST_FAINT_SHARE or sections.cut_share() > LARGEST_CUT_SHARE:
        return None
    if figures.lungs_are_missing(anatomy, sections):
        return None
    return _assemble(segmentation, sections, anatomy, declared, coil_length_mm)


def _assemble(
    segmentation: Segmentation,
    sections: Sections,
    anatomy: Anatomy,
    declared: Declared,
    coil_length_mm: float,
) -> Body:
    top_mm = figures.end_of_body("head_top", anatomy, segmentation)
    end_mm = figures.end_of_body("foot_end", anatomy, segmentation)
    narrow, dark_fat = figures.is_narrow(segmentation), figures.fat_is_dark(anatomy, segmentation, sections)
    height = None if top_mm is None or end_mm is None else figures.body_height_m(anatomy, top_mm, end_mm)
    mass = figures.whole_mass_kg(sections) if height and not dark_fat else None
    imaged_kg, cut = float(sections.mass_kg.sum()), bool(sections.incomplete.any())
    complete = not cut and not any(sections.runs_on)
    weight = check_weight(declared.weight_kg, mass, imaged_kg - sections.mass_error_kg, complete)
    size = check_size(declared.height_m, height, figures.least_height_m(anatomy))
    if dark_fat:
        sar = SarTable(coil_length_mm, reason="Fat gives no signal, so the exposed mass is unknown.")
    else:
        head = figures.find_head(anatomy, segmentation, sections)
        sar = sar_table(sections, anatomy, head, _patient_mass(mass, weight, complete), coil_length_mm)
    skin = trace_outlines(segmentation.grid, segmentation.body, "body")
    lungs = trace_outlines(segmentation.grid, segmentation.lung, "lung")
    limbs = narrow and any(region.name not in ("head", "neck") for region in anatomy.regions)
    return Body(
        imaged_volume_l=float(sections.volume_l.sum()),
        imaged_mass_kg=imaged_kg,
        lung_volume_l=float(sections.lung_area_mm2.sum()) * sections.step_mm / 1e6,
        head_to_toe=height is not None,
        cut_by_field_of_view=cut,
        profile=_profile(sections),
        masks=_masks(segmentation),
        sar=sar,
        outlines=tuple(sorted(skin + lungs, key=lambda outline: outline.z_mm)),
        regions=figures.region_figures(anatomy, sections, narrow),
        neck_circumference_mm=figures.neck_circumference_mm(anatomy, sections, skin),
        height_m=height,
        mass_kg=mass,
        weight_check=weight,
        size_check=size,
        trunk_z_mm=figures.span_of(anatomy, ["head", "neck", "chest", "abdomen", "pelvis"]),
        cautions=_cautions((weight, size), sections, height is not None, limbs, dark_fat),
    )


def _patient_mass(mass: Estimate | None, weight: Check, complete: bool) -> tuple[float, MassSource] | None:
    """The images' where they show everything, then the typed weight unless contradicted, then their guess."""
    if mass and complete:
        return mass.value, "images"
    if isinstance(weight.declared, float | int) and weight.verdict != "contradicted":
        return weight.declared, "typed"
    return (mass.value, "images") if mass else None


def _cautions(
    checks: tuple[Check, Check], sections: Sections, head_to_toe: bool, narrow: bool, dark_fat: bool
) -> tuple[str, ...]:
    cut, faded = (np.count_nonzero(at) * sections.step_mm for at in (sections.cut_voxels, sections.faded))
    cautions = {
        "The scan is not from head to toe: volume and mass are of the imaged part only.": not head_to_toe,
        "The arms go on beyond the end of the scan.": head_to_toe and any(sections.runs_on),
        f"The field of view cuts {cut:.0f} mm of the body's length: the figures there are too low.": cut,
        f"The signal fades over {faded:.0f} mm of the body: the figures there may be too low.": faded,
        "The field of view is narrow: an arm or a leg may lie wholly outside it.": narrow,
        "Fat seems to give no signal: volume and mass leave out the fat under the skin.": dark_fat,
    }
    contradictions = [check.reason for check in checks if check.verdict == "contradicted" and check.reason]
    return (*contradictions, *(sentence for sentence, holds in cautions.items() if holds))


def _profile(sections: Sections) -> LevelCurves:
    sar = heating(sections)[_UNFRAMED]
    return LevelCurves(
        z_mm=sections.z_mm[_UNFRAMED],
        area_cm2=sections.area_mm2[_UNFRAMED] / 100,
        lung_area_cm2=sections.lung_area_mm2[_UNFRAMED] / 100,
        mass_kg_per_m=sections.mass_kg[_UNFRAMED] * 1000 / sections.step_mm,
        relative_heating=sar / (sar.max() or 1),
        cut=sections.incomplete[_UNFRAMED],
    )


def _masks(segmentation: Segmentation) -> Masks:
    grid = segmentation.grid
    body, lung = (shares[(_UNFRAMED,) * 3] > 0.5 for shares in (segmentation.body, segmentation.lung))
    return Masks(body, lung, vector(np.add(grid.origin_mm, grid.spacing_mm)), grid.spacing_mm)
