"""On tiny random models, every undiscounted criterion against all policies in exact arithmetic."""

import math
import random
from fractions import Fraction

import pytest

import bellmanite as bm
from exact_chains import ExactProcess
from samples import METHODS

SEEDS = range(60)
WEIGHTS = {
    "plain": [[1], [1], [0.5, 0.5], [0.25, 0.75], [0.125, 0.375, 0.5]],
    "stiff": [[1], [0.5, 0.5], [1 - 1e-12, 1e-12], [1 - 1e-15, 1e-15], [0.3, 0.7 - 1e-12, 1e-12]],
}
REWARDS = {"gains": [0, 0, 0, 1, 3], "losses": [0, 0, -1, -2.5], "mixed": [0, 0, 0, -7, -2, 1, 3]}

each_direction = pytest.mark.parametrize("minimize", [False, True], ids=["max", "min"])
each_stiffness = pytest.mark.parametrize("weights", WEIGHTS)
each_sign = pytest.mark.parametrize("rewards", REWARDS)


class Case:
    """Sparse rows make free loops, dead ends, periods and several closed classes common."""

    def __init__(self, seed, weights, rewards, minimize=False, rates=False):
        self.random = rng = random.Random(f"{seed} {weights} {rewards}")
        self.states = states = range(rng.randint(2, 6))
        self.rows = []
        for state in states:
            for action in range(rng.choice([1, 2, 2, 3] if state == 0 else [0, 1, 1, 2, 2, 2])):
                reward = rng.choice(REWARDS[rewards])
                speed = rng.choice([0.01, 1, 3, 1000]) if rates else 1
                for weight in rng.choice(WEIGHTS[weights]):
                    self.rows.append((state, action, rng.choice(states), weight * speed, reward))
        self.mdp = bm.Mdp.from_rows(self.rows, state_labels=states, rates=rates)
        self.exact = ExactProcess.of_rows(self.rows, len(states), rates)
        self.sign = -1 if minimize else 1
        self.options = {"minimize": minimize, "method": METHODS[seed % len(METHODS)]}
        if weights == "stiff":
            self.options["method"] = "auto"

    def __repr__(self):
        return f"{self.rows} {self.options}"

    def some_states(self):
        return set(self.random.sample(self.states, self.random.randint(1, 2)))

    def by_pair(self, numbers):
        pairs = zip(self.mdp.pair_states.tolist(), self.mdp.pair_actions.tolist(), strict=True)
        return {pair: self.random.choice(numbers) for pair in pairs}

    def some_policy(self):
        def choice(actions):
            if len(actions) < 2 or self.random.random() < 0.5:
                return self.random.choice([*actions] or [None])
            return dict(zip(self.random.sample([*actions], 2), [0.25, 0.75], strict=True))

        return dict(enumerate(map(choice, self.exact.choices)))

    def best_of(self, values_by_policy):
        """A sum without a limit is no candidate."""
        return [
            self.sign * max((self.sign * v for v in values if v == v), default=math.nan)
            for values in zip(*values_by_policy, strict=True)
        ]

    def check(self, criterion, exact, values_of):
        """The optimum, its policy, and the evaluation of another policy. Returns the first."""
        expected = self.best_of(map(values_of, exact.chains()))
        best = bm.solve(self.mdp, criterion, **self.options)
        self.assert_accurate(best, expected, criterion)
        self.assert_enclosed(best, values_of(exact.chain(best.policy)), criterion)

        policy = self.some_policy()
        earned = values_of(exact.chain(policy))
        if any(value != value for value in earned):
            with pytest.raises(bm.InputError, match="state"):
                bm.evaluate(self.mdp, policy, criterion)
        else:
            result = bm.evaluate(self.mdp, policy, criterion, minimize=self.sign < 0)
            self.assert_accurate(result, earned, (criterion, policy))
            lower, upper = (bound.tolist() for bound in result.loss_bounds)
            for s in self.states:
                loss = 0 if expected[s] == earned[s] else self.sign * (expected[s] - earned[s])
                assert lower[s] <= loss <= upper[s], (self, criterion, policy, s)
        return best, expected

    def assert_enclosed(self, solution, expected, context):
        lower, upper = solution.lower.tolist(), solution.upper.tolist()
        for s in self.states:
            assert lower[s] <= expected[s] <= upper[s], (self, context, s, float(expected[s]))

    def assert_accurate(self, solution, expected, context):
        assert solution.converged
        self.assert_enclosed(solution, expected, context)
        rewards = [row[4] for row in self.rows]
        may_cancel = min(rewards) < 0 < max(rewards) and not isinstance(
            solution.criterion, bm.Reach
        )
        noise = 1e-12 * max([1, *(abs(v) for v in expected if math.isfinite(v))]) * may_cancel
        for s, value in enumerate(solution.values.tolist()):
            if math.isinf(expected[s]):
                assert solution.lower[s] == value == solution.upper[s], (self, context, s)
            else:
                error = abs(Fraction(value) - expected[s])
                assert error <= solution.error_bound, (self, context, s)
                assert error <= 1e-6 * abs(expected[s]) + noise, (self, context, s, value)


def on_cycles(chains, with_gain):
    """The states that some policy keeps on a cycle with rewards, and with such a gain."""
    return {
        state
        for chain in chains
        for members, gain in chain.class_gains.items()
        if with_gain(gain) and not chain.is_free(members)
        for state in members
    }


def check_total(case, criterion, exact):
    chains = list(exact.chains())
    cancelling = on_cycles(chains, lambda gain: gain == 0)
    try:
        _, expected = case.check(criterion, exact, lambda chain: chain.totals())
    except bm.InputError as error:
        refusal = str(error)
    else:
        assert all(case.sign * expected[state] == math.inf for state in cancelling), case
        return
    totals = [chain.totals() for chain in chains]
    must_gamble = any(
        not case.sign * best > -math.inf and any(v != v for v in values)
        for best, values in zip(case.best_of(totals), zip(*totals, strict=True), strict=True)
    )
    assert must_gamble or cancelling, (case, refusal)
    assert "state" in refusal


@each_direction
@each_stiffness
@each_sign
def test_total(rewards, weights, minimize):
    for seed in SEEDS:
        case = Case(seed, weights, rewards, minimize)
        check_total(case, bm.Total(), case.exact)


@each_direction
@each_stiffness
@each_sign
def test_total_until(rewards, weights, minimize):
    for seed in SEEDS:
        check_total_until(Case(seed, weights, rewards, minimize))


def check_total_until(case):
    until = case.some_states()
    exact, given = case.exact.stopped_in(until), [row[4] for row in case.rows]
    if_missed = -math.inf if min(given) < 0 and max(given) <= 0 else math.inf
    try:
        case.check(bm.Total(until), exact, lambda chain: chain.totals_until(until, if_missed))
    except bm.InputError as error:
        refusal = str(error)
    else:
        return
    assert case.sign * if_missed < 0, (case, until, refusal)
    assert on_cycles(exact.chains(), lambda gain: case.sign * gain > 0), (case, until, refusal)


@each_direction
@each_stiffness
def test_reach(weights, minimize):
    for seed in range(3 * len(SEEDS)):
        check_reach(Case(seed, weights, "mixed", minimize, rates=seed % 5 == 0))


def check_reach(case):
    target = case.some_states()
    avoid = case.some_states() - target
    best, expected = case.check(
        bm.Reach(target, avoid=avoid),
        case.exact.stopped_in(target | avoid),
        lambda chain: chain.probabilities(target),
    )
    for s, value in enumerate(expected):
        assert 0 <= best.lower[s] <= best.upper[s] <= 1, (case, target, avoid, s)
        if value in (0, 1):
            assert best.lower[s] == best.values[s] == best.upper[s], (case, target, avoid, s)


@each_direction
@each_stiffness
def test_reach_within(weights, minimize):
    for seed in SEEDS:
        case = Case(seed, weights, "mixed", minimize)
        target = case.some_states()
        avoid, steps = case.some_states() - target, case.random.randint(0, 6)
        criterion = bm.Reach(target, avoid=avoid, within=steps)
        best = bm.solve(case.mdp, criterion, minimize=minimize)

        optimum = earned = [int(state in target) for state in case.states]
        choices = case.exact.stopped_in(target | avoid).choices
        for policy in best.policy[::-1]:
            q = q_of(choices, optimum)
            optimum = [(min if minimize else max)(q[s].values(), default=optimum[s]) for s in q]
            q = q_of(choices, earned)
            earned = [q[s][policy[s]] if q[s] else earned[s] for s in q]
        assert len(best.policy) == steps
        case.assert_accurate(best, optimum, criterion)
        case.assert_enclosed(best, earned, criterion)
        case.assert_accurate(bm.evaluate(case.mdp, best.policy, criterion), earned, criterion)


def q_of(choices, values):
    return {
        state: {a: sum(p * values[t] for t, p in s.successors.items()) for a, s in steps.items()}
        for state, steps in enumerate(choices)
    }


@each_direction
@each_stiffness
@each_sign
@pytest.mark.parametrize("time", ["steps", "durations", "rates"])
def test_average(time, rewards, weights, minimize):
    for seed in SEEDS[:: 1 if time == "steps" else 2]:
        check_average(Case(seed, weights, rewards, minimize, time == "rates"), time, weights)


def check_average(case, time, weights):
    criterion, exact = bm.Average(), case.exact
    if time == "durations":
        durations = case.by_pair([0.01, 1, 2.5, 100])
        criterion = bm.Average(list(durations.values()))
        exact = exact.changed(lambda s, a, step: step._replace(duration=Fraction(durations[s, a])))
    best, _ = case.check(criterion, exact, lambda chain: chain.gains())
    if weights == "stiff":
        return
    chain, bias = exact.chain(best.policy), best.bias
    close = {"abs": 1e-5 * (1 + abs(bias).max())}
    for s, (step, gain) in enumerate(zip(chain.steps, chain.gains(), strict=True)):
        ahead = sum(p * bias[t] for t, p in step.successors.items())
        assert bias[s] == pytest.approx(step.reward - gain * step.duration + ahead, **close), case
    for members in chain.classes if time == "steps" else ():
        mean = sum(share * bias[s] for s, share in chain.stationary(members).items())
        assert mean == pytest.approx(0, **close), case


@each_direction
@each_stiffness
@each_sign
def test_discounts_by_pair(rewards, weights, minimize):
    for seed in SEEDS[::2]:
        case = Case(seed, weights, rewards, minimize)
        discounts = case.by_pair([0, 0.5, 0.9, 0.999, 1, 1])
        exact = case.exact.discounted(lambda s, a, step, discounts=discounts: discounts[s, a])
        check_total(case, bm.Discounted(list(discounts.values())), exact)


@each_direction
@each_stiffness
@each_sign
def test_discounting_in_continuous_time(rewards, weights, minimize):
    for seed in SEEDS[::2]:
        check_discount_rate(Case(seed, weights, rewards, minimize, rates=True))


def check_discount_rate(case):
    rate = case.random.choice([1e-6, 0.05, 4])
    if rate < 0.01:
        case.options["method"] = "auto"  # Plain sweeps would take billions of iterations.

    def discount(state, action, step):
        return 1 / (1 + Fraction(rate) * step.duration)

    exact = case.exact.changed(
        lambda s, a, step: step._replace(reward=step.reward * discount(s, a, step))
    )
    case.check(bm.Discounted(rate=rate), exact.discounted(discount), lambda chain: chain.totals())


@each_direction
@each_sign
def test_total_in_continuous_time(rewards, minimize):
    for seed in SEEDS[::2]:
        case = Case(seed, "plain", rewards, minimize, rates=True)
        check_total(case, bm.Total(), case.exact)


@each_direction
@pytest.mark.parametrize("iterations", [1, 3])
def test_bounds_hold_when_a_solve_is_cut_short(iterations, minimize):
    for seed in SEEDS:
        case = Case(seed, "plain", "gains", minimize)
        target = case.some_states()
        for criterion, exact, values_of in (
            (bm.Total(), case.exact, lambda chain: chain.totals()),
            (bm.Average(), case.exact, lambda chain: chain.gains()),
            (
                bm.Reach(target),
                case.exact.stopped_in(target),
                lambda c, t=target: c.probabilities(t),
            ),
        ):
            partial = bm.solve(case.mdp, criterion, max_iterations=iterations, **case.options)
            case.assert_enclosed(partial, case.best_of(map(values_of, exact.chains())), criterion)
