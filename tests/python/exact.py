"""The oracle: the Bellman equations in exact fractions, sharing no code with the library."""

from collections import defaultdict
from fractions import Fraction


class ExactModel:
    """From rows of (state, action, next_state, probability, reward), each rescaled to sum to 1."""

    def __init__(self, rows, states):
        self.states = list(states)
        grouped = defaultdict(list)
        for state, action, next_state, probability, reward in rows:
            grouped[state, action].append((next_state, Fraction(probability), Fraction(reward)))
        self.actions = {state: {} for state in self.states}
        for (state, action), outcomes in grouped.items():
            total = sum(probability for _, probability, _ in outcomes)
            self.actions[state][action] = [(to, p / total, r) for to, p, r in outcomes]

    def q(self, state, action, values, discount):
        outcomes = self.actions[state][action]
        return sum(p * (r + Fraction(discount) * values[to]) for to, p, r in outcomes)

    def discounted_value(self, policy, discount):
        """`policy` maps a state to an action, or to a dict of action probabilities."""
        column = {state: i for i, state in enumerate(self.states)}
        constant = len(column)
        equations = [defaultdict(Fraction, {i: Fraction(1)}) for i in range(constant)]
        for state, equation in zip(self.states, equations, strict=True):
            for action, weight in self._weights(policy, state):
                for to, p, r in self.actions[state][action]:
                    equation[column[to]] -= weight * p * Fraction(discount)
                    equation[constant] += weight * p * r
        # The matrix is diagonally dominant, so elimination needs no pivoting.
        for i, pivot in enumerate(equations):
            for equation in equations[i + 1 :]:
                if factor := equation.pop(i, 0) / pivot[i]:
                    for j in pivot.keys() - {i}:
                        equation[j] -= factor * pivot[j]
        values = {}
        for i, equation in reversed(list(enumerate(equations))):
            known = sum(equation[j] * values[j] for j in equation.keys() - {i, constant})
            values[i] = (equation[constant] - known) / equation[i]
        return {state: values[i] for state, i in column.items()}

    def discounted_optimum(self, discount, minimize=False):
        sign = -1 if minimize else 1
        policy = {state: next(iter(actions), None) for state, actions in self.actions.items()}
        while True:
            values = self.discounted_value(policy, discount)
            stable = True
            for state, actions in self.actions.items():
                q = {action: sign * self.q(state, action, values, discount) for action in actions}
                if q and max(q.values()) > q[policy[state]]:
                    policy[state], stable = max(q, key=q.get), False
            if stable:
                return values

    def finite_value(self, policies, discount, terminal_values=None):
        values = self._at_horizon(terminal_values)
        for policy in reversed(policies):
            values = {
                state: sum(
                    weight * self.q(state, action, values, discount)
                    for action, weight in self._weights(policy, state)
                )
                for state in self.states
            }
        return values

    def finite_optimum(self, horizon, discount, minimize=False, terminal_values=None):
        best = min if minimize else max
        values = self._at_horizon(terminal_values)
        for _ in range(horizon):
            values = {
                state: best((self.q(state, a, values, discount) for a in actions), default=0)
                for state, actions in self.actions.items()
            }
        return values

    def by_state(self, items):
        return dict(zip(self.states, items, strict=True))

    def _at_horizon(self, terminal_values):
        return self.by_state(map(Fraction, terminal_values or [0] * len(self.states)))

    def _weights(self, policy, state):
        if not self.actions[state]:
            return []
        choice = policy[state] if isinstance(policy[state], dict) else {policy[state]: 1}
        total = sum(map(Fraction, choice.values()))
        return [(action, Fraction(weight) / total) for action, weight in choice.items()]


def assert_enclosed(exact_values, solution):
    for i, (state, value) in enumerate(exact_values.items()):
        lower, middle, upper = (
            float(a[i]) for a in (solution.lower, solution.values, solution.upper)
        )
        assert lower <= value <= upper, f"state {state}: {float(value)} not in [{lower}, {upper}]"
        assert lower <= middle <= upper
        assert abs(Fraction(middle) - value) <= solution.error_bound
