from dataclasses import replace

import numpy as np
import pytest

from algorithms.anatomy import load_models
from algorithms.network.calibration import Coverage
from algorithms.network.detector import weigh
from algorithms.simulation.patient import simulated_scan
from plugin.training.calibrate import calibrate, see, with_thresholds
from plugin.training.network.labelled import Labelled
from plugin.training.trials import Trial, gather_trials


@pytest.fixture(scope="module")
def network():
    return load_models().network


@pytest.fixture(scope="module")
def upside_down(network):
    """A trial that the network gets wholly wrong, since its label is."""
    scan = simulated_scan("three_plane", actual="FFS", seed=1)
    truth = Labelled("site", "a", "mr", {}, frozenset())
    (seen,) = see([Trial("a", truth, scan.slices, threshold_only=True)], network)
    return seen


def test_a_wrong_vote_raises_the_thresholds_until_it_is_not_believed(network, upside_down):
    assert weigh(upside_down.evidence, network.calibration, vouched=False).headward == -1
    careful = with_thresholds(network.calibration, [upside_down])
    assert careful.entry.to_alarm == pytest.approx(-2 * careful.entry.vote(upside_down.signs.entry))
    assert weigh(upside_down.evidence, careful, vouched=False).headward is None
    for kind in Coverage:
        assert careful.posture.for_scan(kind) == network.calibration.posture.for_scan(kind)


def test_a_wrong_vote_in_one_plane_leaves_wide_scans_their_thresholds(network, upside_down):
    one_plane = replace(upside_down, signs=replace(upside_down.signs, coverage=Coverage.ONE_PLANE))
    careful = with_thresholds(network.calibration, [one_plane])
    assert careful.entry.to_alarm == network.calibration.entry.to_alarm
    assert careful.entry.for_scan(Coverage.ONE_PLANE).to_alarm > careful.entry.to_alarm


def test_a_case_marked_check_moves_thresholds_and_no_weight(network, upside_down):
    seen = list(see(gather_trials([], seed=0, scale=0), network))
    alone, both = calibrate(seen), calibrate([*seen, upside_down])
    assert np.any(alone.entry.weights)
    assert both.entry.weights == alone.entry.weights
    assert both.entry.strongest_wrong > alone.entry.strongest_wrong
