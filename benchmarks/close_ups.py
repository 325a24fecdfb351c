"""Small fields of view cut anywhere from real MR, of the people who set no threshold.

python -m benchmarks.close_ups ../shared [--models DIR]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from algorithms.analysis import check_declared
from algorithms.anatomy import load_models
from algorithms.result import Declared
from benchmarks.real_mr import turned
from plugin.training.cases import read_case, read_labels
from plugin.training.network.labelled import Labelled
from plugin.training.network.sheets import CLOSE_UP_MM
from plugin.training.split import threshold_subjects
from plugin.training.trials import SMALL_LOCALIZER_MM, Trial, close_up

CUTS = 8  # of each case; of a stack, every second one keeps all the slices that cross it


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--models", type=Path)
    args = parser.parse_args()
    folder, models, rng = args.shared / "real", load_models(args.models), np.random.default_rng(0)
    labels = read_labels(folder)
    half = threshold_subjects(labels)
    measured = [a for a in labels if a.use == "check" and a.subject not in half and Labelled.of(a).is_person]
    counts = Counter[str]()
    for label in measured:
        trial = Trial(label.id, Labelled.of(label), read_case(folder, label).slices)
        for number in range(CUTS):
            lone = len(trial.slices) == 1 or number % 2 == 0
            slices = close_up(trial, rng, CLOSE_UP_MM if lone else SMALL_LOCALIZER_MM, lone=lone).slices
            right, wrong = (
                check_declared(turned(slices, actual), Declared("HFS"), models).position
                for actual in ("HFS", "FFP")
            )
            counts["Cuts"] += 1
            counts["A right entry is contradicted"] += right.mismatch is True
            counts["A wrong half is confirmed"] += wrong.entry == "head_first" or wrong.posture == "supine"
            counts["An entry with both halves wrong is caught"] += wrong.mismatch is True
    print(f"{len({label.subject for label in measured})} people")
    print(*(f"{name}: {count}" for name, count in counts.items()), sep="\n")


if __name__ == "__main__":
    main()
