"""The examples that are written in Python find the answers that theory gives."""

import importlib
import math
from pathlib import Path

import numpy as np
import pytest
import tanoak


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module


def test_the_epidemic_recovers_the_rates_that_made_its_data(example):
    sir = example("epidemic")
    counts = np.array(sir.daily_cases(sir.Epidemic(0.45, 0.2, sir.Lockdown(20, 0.35)), 60))
    found = sir.fit(sir.Epidemic(0.3, 0.1, sir.Lockdown(20, 0.8)), counts)
    assert tanoak.ravel(found)[0] == pytest.approx([0.45, 0.2, 0.35], rel=1e-3)
    assert (found.lockdown.day, found.population) == (20, 100_000)


def test_the_filter_becomes_butterworths_and_is_plotted(example, tmp_path):
    design = example("filter_design")
    tuned = design.tune(design.GUESS)
    assert tanoak.ravel(tuned)[0] == pytest.approx([1, 2, 1], rel=1e-2)
    design.plot(tuned, tmp_path / "response.png")
    assert (tmp_path / "response.png").read_bytes().startswith(b"\x89PNG")


def test_the_sensors_are_found_from_their_distances(example):
    network, random = example("sensor_network"), np.random.default_rng(0)
    truth = random.uniform(size=(60, 2))
    guess = truth + random.normal(0, 0.005, truth.shape)
    assert network.locate(guess, network.survey_of(truth, 0.4)) == pytest.approx(truth, abs=1e-7)


def test_two_tips_are_the_jukes_cantor_distance_apart(example):
    phylogeny = example("phylogeny")
    tips = [phylogeny.Clade(0.05, "ACGTACGTAC"), phylogeny.Clade(0.05, "ACGTACGTGG")]
    tree = phylogeny.fit(phylogeny.Clade(0.0, children=tips), sites=10)
    distance = -3 / 4 * math.log(1 - 4 / 3 * 0.2)
    assert sum(tip.length for tip in tree.children) == pytest.approx(distance)


def test_the_greeks_are_black_and_scholes(example):
    options = example("option_greeks")
    book = options.Book([(2, options.Option(options.Side.CALL, 100, 1.0))])
    found = options.greeks(options.Market(100, 0.0, 0.2), book)
    density = math.exp(-(0.1**2) / 2) / math.sqrt(2 * math.pi)
    expected = [0.5398278, 100 * density, 46.017216, density / 20, density / 2]
    assert list(found.values()) == pytest.approx([2 * each for each in expected])


def test_the_apes_branches_are_found_within_their_error_bars(example, tmp_path):
    apes = example("ape_tree")
    truth = apes.apes()
    sequences = apes.simulate(truth, sites=2000)
    tree, covariance = apes.fit(tanoak.tree_map(lambda _: 0.1, truth), sequences)
    (found, unravel), true = tanoak.ravel(tree), tanoak.ravel(truth)[0]
    errors = np.sqrt(np.diag(covariance))
    assert np.all(np.abs(found - true) < 3 * errors)
    # In CPython, a step of one standard error along the profile costs half a unit of likelihood.
    steps = [unravel(found + sign * covariance[0] / errors[0]) for sign in (1, -1)]
    cost = np.mean([apes.surprise(each, sequences) for each in steps])
    assert cost - apes.surprise(tree, sequences) == pytest.approx(0.5, rel=0.02)
    apes.plot(tree, covariance, tmp_path / "apes.png")
    assert (tmp_path / "apes.png").read_bytes().startswith(b"\x89PNG")
