"""Finite Markov chains that stand for y' - mean = persistence * (y - mean) + volatility * e."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..convert import Floats, assign, floats, real_number, whole_number
from ..errors import InputError

Shocks: TypeAlias = tuple[ArrayLike, ArrayLike]


class MarkovChain(NamedTuple):
    """`transitions[i, j]` is the chance of going from `values[i]` to `values[j]`."""

    values: Floats
    transitions: Floats

    def exp(self) -> MarkovChain:
        """The chain of exp(y), for a process in logarithms."""
        return MarkovChain(np.exp(self.values), self.transitions)


def tauchen(
    points: int, *, persistence: float, volatility: float, mean: float = 0, width: float = 3
) -> MarkovChain:
    """Tauchen's chain: even points, each with the normal probability of the values nearest to it.

    volatility: The standard deviation of the innovation.
    mean: The long-run mean, not the intercept.
    width: How many long-run standard deviations the points reach to each side of the mean.
    """
    process = _process(persistence, volatility, mean)
    return _of_core(
        _core.tauchen(whole_number(points, "points"), process, real_number(width, "width"))
    )


def rouwenhorst(
    points: int, *, persistence: float, volatility: float, mean: float = 0
) -> MarkovChain:
    """Rouwenhorst's chain, whose mean, variance and autocorrelation are exactly the process's.

    It suits a persistence near 1. The keywords are those of `tauchen`.
    """
    return _of_core(
        _core.rouwenhorst(whole_number(points, "points"), _process(persistence, volatility, mean))
    )


def core_chain(shocks: Any) -> _core.MarkovChain:
    """From a pair of values and transitions. None is a single shock of 1."""
    core = _core.MarkovChain()
    if shocks is None:
        return core
    try:
        values, transitions = shocks
    except (TypeError, ValueError):
        raise InputError("shocks must be a pair of values and a matrix of transitions") from None
    values, transitions = floats(values, "the shocks"), floats(transitions, "the transitions")
    if values.ndim != 1 or transitions.shape != (values.size, values.size):
        raise InputError(
            f"shocks of shape {values.shape} do not go with transitions of shape "
            f"{transitions.shape}"
        )
    core.values, core.transitions = values, transitions
    return core


def _process(persistence: float, volatility: float, mean: float) -> _core.Autoregression:
    process = _core.Autoregression()
    assign(process, "persistence", persistence)
    assign(process, "volatility", volatility)
    assign(process, "mean", mean)
    return process


def _of_core(core: _core.MarkovChain) -> MarkovChain:
    return MarkovChain(core.values.copy(), core.transitions.reshape(len(core.values), -1).copy())
