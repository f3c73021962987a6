"""The oracle without discounting: each deterministic policy's Markov chain, in exact fractions."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple


class Step(NamedTuple):
    reward: Fraction
    successors: dict
    duration: Fraction = Fraction(1)


def solve_linear(matrix, right):
    rows = [[*map(Fraction, row), Fraction(b)] for row, b in zip(matrix, right, strict=True)]
    for i in range(len(rows)):
        pivot = rows.pop(next(k for k in range(i, len(rows)) if rows[k][i]))
        pivot = [x / pivot[i] for x in pivot]
        rows = [[x - r[i] * y for x, y in zip(r, pivot, strict=True)] if r[i] else r for r in rows]
        rows.insert(i, pivot)
    return [row[-1] for row in rows]


class Chain:
    """One Step for each of the states 0..n-1."""

    def __init__(self, steps):
        self.steps = list(steps)
        self.states = range(len(self.steps))
        self.reachable = [self._reachable_from(state) for state in self.states]
        self.classes = {
            frozenset(ahead)
            for state, ahead in enumerate(self.reachable)
            if all(state in self.reachable[other] for other in ahead)
        }

    def _reachable_from(self, state):
        seen, stack = {state}, [state]
        while stack:
            new = self.steps[stack.pop()].successors.keys() - seen
            seen |= new
            stack += new
        return seen

    def _generator(self, state, other):
        return (state == other) - self.steps[state].successors.get(other, 0)

    def stationary(self, members):
        members = sorted(members)
        balance = [[self._generator(s, t) for s in members] for t in members[1:]]
        shares = solve_linear([*balance, [1] * len(members)], [0] * len(balance) + [1])
        return dict(zip(members, shares, strict=True))

    @cached_property
    def class_gains(self):
        gains = {}
        for members in self.classes:
            shares = self.stationary(members).items()
            reward = sum(share * self.steps[s].reward for s, share in shares)
            gains[members] = reward / sum(share * self.steps[s].duration for s, share in shares)
        return gains

    def _expected(self, in_class, on_the_way):
        """What the transient states pay, plus a value for the class that the chain ends in."""
        values = {s: in_class(members) for members in self.classes for s in members}
        transient = [s for s in self.states if s not in values]
        right = [
            on_the_way(s) + sum(p * values.get(t, 0) for t, p in self.steps[s].successors.items())
            for s in transient
        ]
        matrix = [[self._generator(s, t) for t in transient] for s in transient]
        values |= dict(zip(transient, solve_linear(matrix, right), strict=True))
        return [values[s] for s in self.states]

    def gains(self):
        return self._expected(self.class_gains.get, lambda state: 0)

    def probabilities(self, absorbing):
        return self._expected(lambda members: int(members <= absorbing), lambda state: 0)

    def is_free(self, members):
        return not any(self.steps[state].reward for state in members)

    def totals(self):
        """nan where the sum has no limit."""
        values = self._expected(lambda members: 0, lambda state: self.steps[state].reward)
        for members, gain in self.class_gains.items():
            if not self.is_free(members):
                for state in self.states:
                    if members <= self.reachable[state]:
                        values[state] += (1 if gain > 0 else -1) * math.inf if gain else math.nan
        return values

    def totals_until(self, absorbing, if_missed):
        values = self._expected(lambda members: 0, lambda state: self.steps[state].reward)
        chances = self.probabilities(absorbing)
        return [v if chance == 1 else if_missed for v, chance in zip(values, chances, strict=True)]


class ExactProcess:
    """`choices[state][action]` is a Step. A state without any stays where it is, for free."""

    def __init__(self, choices):
        self.choices = choices

    @classmethod
    def of_rows(cls, rows, num_states, rates=False):
        grouped = defaultdict(list)
        for state, action, next_state, weight, reward in rows:
            grouped[state, action].append((next_state, Fraction(weight), Fraction(reward)))
        choices = [{} for _ in range(num_states)]
        for (state, action), outcomes in grouped.items():
            total = sum(weight for _, weight, _ in outcomes)
            successors = defaultdict(Fraction)
            for next_state, weight, _ in outcomes:
                successors[next_state] += weight / total
            duration = 1 / total if rates else Fraction(1)
            reward = duration * sum(weight * reward for _, weight, reward in outcomes) / total
            choices[state][action] = Step(reward, dict(successors), duration)
        return cls(choices)

    def changed(self, change):
        """With `change(state, action, step)` in place of each step."""
        return ExactProcess(
            [
                {action: change(state, action, step) for action, step in steps.items()}
                for state, steps in enumerate(self.choices)
            ]
        )

    def stopped_in(self, states):
        return ExactProcess([{} if s in states else c for s, c in enumerate(self.choices)])

    def discounted(self, discount_of):
        """What a discount takes away goes to a new last state, so that totals are the values."""
        end = len(self.choices)

        def leaking(state, action, step):
            kept = Fraction(discount_of(state, action, step))
            successors = {t: kept * p for t, p in step.successors.items()} | {end: 1 - kept}
            return step._replace(successors={t: p for t, p in successors.items() if p})

        return ExactProcess([*self.changed(leaking).choices, {}])

    def chain(self, policy):
        """`policy` has an action for each state, or a dict of action probabilities."""
        return Chain(self._step(state, policy) for state in range(len(self.choices)))

    def chains(self):
        return map(self.chain, itertools.product(*(steps or [None] for steps in self.choices)))

    def _step(self, state, policy):
        if not (steps := self.choices[state]):
            return Step(Fraction(0), {state: Fraction(1)})
        if not isinstance(policy[state], dict):
            return steps[policy[state]]
        total = sum(map(Fraction, policy[state].values()))
        mixed = [(Fraction(weight) / total, steps[a]) for a, weight in policy[state].items()]
        successors = defaultdict(Fraction)
        for weight, step in mixed:
            for next_state, probability in step.successors.items():
                successors[next_state] += weight * probability
        return Step(
            sum(weight * step.reward for weight, step in mixed),
            dict(successors),
            sum(weight * step.duration for weight, step in mixed),
        )
