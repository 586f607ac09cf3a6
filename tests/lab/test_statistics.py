from random import Random

import pytest

from forgehand.lab.statistics import paired_change, wilson


@pytest.mark.parametrize(
    ("successes", "total", "low", "high"),
    # The examples in Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_wilson_intervals(successes, total, low, high):
    rate, mirrored = wilson(successes, total), wilson(total - successes, total)
    assert (rate.low, rate.high) == pytest.approx((low, high), abs=5e-5)
    assert (mirrored.low, mirrored.high) == pytest.approx((1 - high, 1 - low), abs=5e-5)


def test_nothing_counted_gives_no_estimate():
    assert wilson(0, 0) is None
    assert paired_change([]) is None


@pytest.mark.parametrize(
    ("before", "after", "low", "high"),
    [
        ((48, 80), (56, 70), 0.0524, 0.3339),
        ((3, 10), (9, 10), 0.1705, 0.8090),
        ((0, 20), (0, 10), -0.1611, 0.2775),
    ],
)
def test_one_pair_gives_newcombes_interval(before, after, low, high):
    change = paired_change([(wilson(*before), wilson(*after))])
    assert (change.low, change.high) == pytest.approx((low, high), abs=5e-5)


def test_a_scenario_with_more_trials_weighs_no_more():
    easy, hard = (wilson(2, 2), wilson(100, 100)), (wilson(0, 100), wilson(0, 2))
    assert paired_change([easy, hard]).value == 0


@pytest.mark.parametrize(("scenarios", "trials"), [(3, 10), (10, 3), (20, 1)])
def test_the_interval_holds_the_true_change_about_as_often_as_it_says(scenarios, trials):
    random, held, rounds = Random(7), 0, 500

    def measured(rate):
        return wilson(sum(random.random() < rate for _ in range(trials)), trials)

    for _ in range(rounds):
        rates = [random.uniform(0.2, 1) for _ in range(scenarios)]
        change = paired_change([(measured(rate), measured(rate - 0.2)) for rate in rates])
        held += change.low <= -0.2 <= change.high
    assert 0.92 <= held / rounds <= 0.99
