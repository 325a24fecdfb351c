"""`scoutmark train adapt`: the shipped network, taught further by a site's own localizers."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from algorithms.anatomy import NETWORK_FILE, SHIPPED_MODELS
from algorithms.network.calibration import Calibration
from algorithms.network.runtime import Network
from plugin.training.calibrate import Seen, doubt, see, with_thresholds
from plugin.training.comparison import comparison_lines, count_answers, what_is_worse
from plugin.training.network import weights
from plugin.training.network.distilling import Distilling
from plugin.training.network.feeds import serial_feed
from plugin.training.network.sheets import Sheets, sheets_of
from plugin.training.network.sources import gather
from plugin.training.network.train import train
from plugin.training.site import Site
from plugin.training.trials import Trial, gather_trials

MIN_PATIENTS = 32  # so that eight are kept aside; fewer could not show a model to be worse
ASIDE_EVERY = 4  # patients
MAX_SUSPECT_SHARE = 0.2  # of the scans: beyond it, the typed positions are no labels
RATE = 0.04  # of the rate for fresh weights: enough for a new look, and too little to forget much
ROUND_STEPS, SCANS_PER_ROUND, ROUNDS = 25, 40, (4, 60)  # the fewest and the most rounds
SIMULATED_SCALE = 0.2  # of the simulated volumes of a whole training, on which the old answers are kept
_REPORT_EVERY = 50  # scans

Report = Callable[[str], None]


@dataclass(frozen=True)
class _FirstLook:
    seen: list[Seen]  #: each scan of a person, by the shipped network
    sources: list[Sheets]  #: those to learn from


def adapt_to_site(folder: Path, out: Path, *, seed: int = 0, report: Report = print) -> None:
    """Write `out/network.onnx`. Raises ValueError, and writes nothing, unless the model is fit for use."""
    shipped = Network(SHIPPED_MODELS / NETWORK_FILE)
    out.mkdir(parents=True, exist_ok=True)
    site = Site.of(folder)
    report(f"Reading {len(site.scans)} scans")
    first = _first_look(site, shipped, seed, report)
    for cause, count in (+site.passed_over).items():
        report(f"Passed over {count} files: {cause}")
    _check_enough(first.seen, shipped.calibration, folder)

    twins = _learn(first.sources, seed, report)
    report("Reading the scans again, with the new network")
    adapted, before = weights.runnable(twins), {one.trial.name: one for one in first.seen}
    again = see(_counted((t for t in site.trials() if t.name in before), len(before), report), adapted)
    after = {one.trial.name: one for one in again}
    suspects = [name for name in after if _is_suspect(before[name], after[name], shipped.calibration)]
    if suspects:
        report("These scans may have been typed wrongly, and set no threshold. Look at each:")
        report("\n".join(f"  {name}" for name in suspects))

    aside = [name for name, one in after.items() if _is_aside(one.trial) and name not in suspects]
    simulated = list(gather_trials([], seed, 2.5 * SIMULATED_SCALE))
    old = [before[name] for name in aside], list(see(simulated, shipped))
    new = [after[name] for name in aside], list(see(simulated, adapted))
    calibration = with_thresholds(shipped.calibration, [*new[0], *new[1]])
    counts = count_answers(*old, shipped.calibration), count_answers(*new, calibration)
    patients = len({after[name].trial.truth.subject for name in aside})
    report(f"On {len(aside)} scans of {patients} patients who were kept aside:")
    report("\n".join(comparison_lines(*counts)))
    if worse := what_is_worse(*counts):
        raise ValueError(f"No model was written, since the new one {worse}. Keep the shipped one.")
    weights.export(twins, calibration, out / NETWORK_FILE)
    report(f"Wrote {out / NETWORK_FILE}. Give {out} to `locate --models`, or as `models_dir` to the node.")


def _first_look(site: Site, shipped: Network, seed: int, report: Report) -> _FirstLook:
    rng, found, calibration = np.random.default_rng(seed), _FirstLook([], []), shipped.calibration
    for trial in _counted(site.trials(), len(site.scans), report):
        seen = next(see([trial], shipped), None)
        if seen is None or calibration.person.vote(seen.signs.person) <= 0:
            site.passed_over["no head, trunk or leg in view"] += len(trial.slices)
            continue
        found.seen.append(seen)
        if (
            not _is_aside(trial)
            and doubt(seen, calibration) <= 1
            and (planes := sheets_of(trial.slices, rng))
        ):
            # The part that the shipped network sees serves as a label, so that rare ones count for more.
            part = str(int(np.average(seen.signs.rows.depth.argmax(1), weights=seen.signs.rows.weight)) // 12)
            found.sources.append(Sheets(**vars(trial.truth), part=part, planes=planes))
    return found


def _check_enough(seen: Sequence[Seen], calibration: Calibration, folder: Path) -> None:
    trusted = [one.trial for one in seen if doubt(one, calibration) <= 1]
    if len(seen) - len(trusted) > MAX_SUSPECT_SHARE * len(seen):
        raise ValueError(
            f"No model was written: the images contradict the typed position in "
            f"{len(seen) - len(trusted)} of {len(seen)} scans, which is too many to learn from."
        )
    patients = {trial.truth.subject: _is_aside(trial) for trial in trusted}
    if len(patients) < MIN_PATIENTS or sum(patients.values()) < MIN_PATIENTS / ASIDE_EVERY / 2:
        raise ValueError(
            f"No model was written: {folder} holds usable scans of {len(patients)} patients, told apart by "
            f"Patient ID, and at least {MIN_PATIENTS} are needed."
        )


def _learn(sources: Sequence[Sheets], seed: int, report: Report) -> weights.Twins:
    """Both twins learn, each from images of its own."""
    torch.manual_seed(seed)
    twins = weights.load(SHIPPED_MODELS / NETWORK_FILE)
    rounds = int(np.clip(math.ceil(len(sources) / SCANS_PER_ROUND), *ROUNDS))
    images = [*sources, *gather([], seed, SIMULATED_SCALE)]
    for number, net in enumerate(twins):
        report(f"Learning from {len(sources)} scans, in {rounds} rounds: network {number + 1} of 2")
        with tempfile.TemporaryDirectory() as scratch:
            train(
                net,
                serial_feed(images, 2 * seed + number),
                Path(scratch, "checkpoint.pt"),
                rounds=rounds,
                rate=RATE,
                round_steps=ROUND_STEPS,
                loss=Distilling(net),
                report=report,
            )
    return twins


def _is_aside(trial: Trial) -> bool:
    return int(trial.truth.subject) % ASIDE_EVERY == ASIDE_EVERY - 1


def _is_suspect(before: Seen, after: Seen, calibration: Calibration) -> bool:
    """A doubt of the new network alone is no suspicion: it counts against that network."""
    old, new = doubt(before, calibration), doubt(after, calibration)
    return old > 1 or (old > 0 and new > 1)


def _counted(trials: Iterable[Trial], total: int, report: Report) -> Iterator[Trial]:
    for number, trial in enumerate(trials, 1):
        yield trial
        if number % _REPORT_EVERY == 0:
            report(f"  {number} of {total}")
