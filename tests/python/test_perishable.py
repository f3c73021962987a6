"""The perishable-inventory problems against the published tables and independent figures."""

import itertools
import math

import numpy as np
import pytest

import bellmanite as bm
from bellmanite.problems import de_moor, hendrix, mirjalili


@pytest.mark.parametrize(
    ("parameters", "value"),
    [
        ({}, -1603.597427),
        ({"oldest_first": True}, -1510.470057),
        ({"shelf_life": 3, "lead_time": 2}, -1576.912034),
    ],
)
def test_de_moor_value_of_the_empty_shelf(parameters, value):
    assert bm.solve(de_moor(**parameters), atol=1e-7).initial_value == pytest.approx(
        value, abs=1e-6
    )


def test_de_moor_published_policies():
    youngest_first = bm.solve(de_moor()).policy[:9, :9]
    assert (youngest_first.T == [3, 3, 3, 2, 1, 0, 0, 0, 0]).all()
    oldest_first = bm.solve(de_moor(oldest_first=True)).policy[:9, :9]
    assert " ".join("".join(map(str, row)) for row in oldest_first) == (
        "444444444 443333333 433322222 332211111 322111100 221100000 211000000 110000000 100000000"
    )


def return_after_warm_up(model):
    """The published measure: 365 discounted days, after 100 from an empty shelf."""
    policy = bm.solve(model).policy
    year = bm.evaluate(model, policy, bm.FiniteHorizon(365)).values
    # The mean of that after 100 days is what a run ending in it earns beyond one that does not.
    ending, plain = (bm.FiniteHorizon(100, 1, terminal_values=end) for end in (year, 0))
    with_year, without = (bm.evaluate(model, policy, run).initial_value for run in (ending, plain))
    return with_year - without


@pytest.mark.parametrize(
    ("life", "published"),
    [
        (2, [-1553, -1457, -1571, -1463, -1551, -1461, -1569, -1469]),
        (3, [-1490, -1424, -1498, -1425, -1513, -1435, -1526, -1437]),
    ],
)
def test_de_moor_published_returns(life, published):
    settings = itertools.product((1, 2), (7, 10), (False, True))
    found = [
        return_after_warm_up(
            de_moor(shelf_life=life, lead_time=lead, waste_cost=w, oldest_first=fifo)
        )
        for lead, w, fifo in settings
    ]
    # The table is rounded, and has a standard error of 0.6.
    assert found == pytest.approx(published, abs=2)
    exact = {2: {0: -1552.99, 1: -1457.28}, 3: {4: -1513.37}}[life]
    assert {case: found[case] for case in exact} == pytest.approx(exact, abs=0.006)


def test_de_moor_simulation_has_the_published_spread():
    best = bm.solve(de_moor())
    runs = bm.simulate(best, criterion=bm.FiniteHorizon(365), start=(3, 0), episodes=1000)
    assert 55 <= runs.returns.std() <= 65


@pytest.mark.parametrize(
    ("means", "limits", "gain", "accuracy"),
    [
        ((5, 5), (10, 10), 4.503203055, 1e-9),
        ((7, 3), (14, 6), 4.52257211, 1e-8),
        ((2, 2), (4, 4), 1.5435, 1.5e-4),  # Rounded, from a solve that stopped at a span of 1e-4.
    ],
)
def test_hendrix_gains(means, limits, gain, accuracy):
    best = bm.solve(hendrix(mean_demand=means, max_order=limits), bm.Average(), atol=1e-10)
    assert best.gain == pytest.approx(gain, abs=accuracy)


def test_hendrix_order_when_empty():
    action = bm.solve(hendrix(), bm.Average()).action((0, 0, 0, 0))
    assert action == (8, 7)
    assert action.order_b == 7


@pytest.mark.parametrize(("life", "gain"), [(2, 2.22), (3, 2.40), (4, 2.47)])
def test_hendrix_with_one_product(life, gain):
    model = hendrix(shelf_life=life, mean_demand=(5, 0), max_order=(5 * life, 0))
    assert bm.solve(model, bm.Average(), atol=1e-3).gain == pytest.approx(gain, abs=0.006)


def test_mirjalili_monday():
    best = bm.solve(mirjalili(), atol=1e-7)
    assert best.policy[0, 0, :8].tolist() == [13, 12, 12, 11, 7, 6, 5, 0]
    assert best.initial_value == pytest.approx(-410.284628, abs=1e-6)
    assert "cyclic sweeps" in best.techniques


@pytest.mark.parametrize("life", [2, 3, 5])
def test_mirjalili_stages_against_the_whole_multinomial(life):
    logits, slopes = [1.9, 3.1, 3.1, 2.5][: life - 1], [-0.3, 0.6, -0.3, -0.9][: life - 1]
    means, sizes, most = (1.5, 2.5), (3.5, 2.2), 2

    def demands(day):
        n, p = sizes[day], sizes[day] / (sizes[day] + means[day])
        below = [
            math.gamma(n + d) / math.gamma(n) / math.factorial(d) * p**n * (1 - p) ** d
            for d in range(4)
        ]
        return enumerate([*below, 1 - sum(below)])

    def outcomes(state, order):
        day, *stock = state
        odds = np.exp([0, *(c + slope * order for c, slope in zip(logits, slopes, strict=True))])
        for ages in itertools.product(range(life), repeat=order):
            held = np.minimum(np.bincount(ages, minlength=life) + np.array([*stock[::-1], 0]), most)
            for demand, chance in demands(day):
                left = np.diff(np.maximum(held.cumsum() - demand, 0), prepend=0)
                cost = (
                    10 * (order > 0) + 20 * max(demand - held.sum(), 0) + 5 * left[0] + left.sum()
                )
                split = math.prod(odds[age] / odds.sum() for age in ages)
                yield (1 - day, *left[:0:-1].tolist()), chance * split, -cost

    flat = bm.Mdp.from_function((0,) * life, lambda state: range(most + 1), outcomes)
    expected = bm.solve(flat, bm.Discounted(0.95), atol=1e-9)
    model = mirjalili(
        logits=logits,
        logit_slopes=slopes,
        max_order=most,
        mean_demand=means,
        demand_size=sizes,
        max_demand=4,
    )
    best = bm.solve(model, atol=1e-9)
    assert [best.values[state] for state in flat.states] == pytest.approx(expected.values, abs=1e-8)


@pytest.mark.parametrize(
    ("make", "parameters", "message"),
    [
        (de_moor, {"shelf_life": 0}, "shelf_life must be between 1 and"),
        (de_moor, {"mean_demand": -1}, "mean_demand must be finite and above 0"),
        (hendrix, {"substitution": 2}, "substitution must be between 0 and 1"),
        (mirjalili, {"logit_slopes": [1]}, "1 logit_slopes for 2 logits"),
        (mirjalili, {"logits": [1] * 7}, r"1.26e\+10 states, and the limit is 2\^31 - 1"),
    ],
)
def test_bad_parameters(make, parameters, message):
    with pytest.raises(bm.InputError, match=message):
        make(**parameters)
