"""Hidden Markov models."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..convert import (
    Floats,
    Listener,
    assign,
    check_listener,
    checked_seed,
    floats,
    integers,
    whole_number,
)
from ..errors import InputError
from ..inputs.options import sized
from ..labels import Label, Labels
from ..pickling import by_call
from ..text import counted
from . import hmm_file
from .hmm_results import BestPath, HmmFit, HmmSample, StateProbabilities
from .observations import Observed, raw_symbols, symbols_in, vectors_in

_Emissions: TypeAlias = (
    _core.GivenLikelihoods | _core.CategoricalEmissions | _core.GaussianEmissions
)
_Result = TypeVar("_Result")
_PARTS = ("start", "transitions", "emissions")
_KINDS = ("categorical", "gaussian", "gaussian-full")


class Hmm:
    """A hidden Markov model of N states, which cannot change.

    `start` has N probabilities and `transitions` N rows of them. What a state emits is one of:

    - a symbol, with `emissions` of shape (N, symbols). `symbols` may name them, as in "ACGT";
    - a Gaussian, with `means` of shape (N,) or (N, D), and `covariances` of the same shape for
      variances, or (N, D, D);
    - anything else. The methods then take log-likelihoods of shape (steps, N) as observations.

    Each method takes one sequence, or a list of them, or several end to end with their `lengths`.
    For several it returns a result for each. Nothing is lost to underflow, whatever the length and
    however far a state falls behind. A step costs O(N^2), or less for sparse transitions. A
    sequence that the model cannot emit raises `ImpossibleSequenceError`, with the position.
    """

    def __init__(
        self,
        start: ArrayLike,
        transitions: Any,
        emissions: ArrayLike | None = None,
        *,
        means: ArrayLike | None = None,
        covariances: ArrayLike | None = None,
        state_labels: Iterable[Label] | None = None,
        symbols: Iterable[Label] | None = None,
    ) -> None:
        first = floats(start, "start")
        dense = transitions.toarray() if hasattr(transitions, "toarray") else transitions
        moves, count = floats(dense, "transitions"), first.size
        if first.ndim != 1 or moves.shape != (count, count):
            raise InputError(
                "start and transitions must have shapes (N,) and (N, N), "
                f"not {first.shape} and {moves.shape}"
            )
        self._states = sized(_declared("state", state_labels), "state", count)
        self._symbols: Labels | None = None
        self._step_shape: tuple[int, ...] = (count,)
        emitted: _Emissions = _core.GivenLikelihoods()
        if means is not None or covariances is not None:
            if emissions is not None or means is None or covariances is None:
                raise InputError("give either emissions, or both means and covariances")
            emitted, self._step_shape = _gaussian(count, means, covariances)
        elif emissions is not None:
            emitted = _categorical(count, emissions)
            declared = _declared("symbol", symbols)
            if declared is not None and len(declared) != emitted.num_symbols:
                raise InputError(
                    f"there are {len(declared)} symbols, and emissions has {emitted.num_symbols}"
                )
            self._symbols = sized(declared, "symbol", emitted.num_symbols)
        if symbols is not None and self._symbols is None:
            raise InputError("symbols name the columns of emissions, and there are none")
        self._core = _core.Hmm(first, moves, emitted)

    @classmethod
    def guess(
        cls,
        observations: Any,
        num_states: int,
        *,
        kind: str | None = None,
        symbols: Iterable[Label] | None = None,
        seed: int = 0,
    ) -> Hmm:
        """A model of that many states for `baum_welch` to start from.

        `kind` is "categorical", "gaussian" (with variances) or "gaussian-full". By default floats
        are Gaussian, and anything else is categorical. The symbols are those observed, unless they
        are listed; for small whole numbers, 0 to the largest. Means come from k-means.
        A list of texts is one sequence of words, unless `symbols` lists letters, or the texts
        hardly recur and have few letters, as DNA does.
        """
        kind = kind or ("gaussian" if symbols is None and _are_floats(observations) else _KINDS[0])
        if kind not in _KINDS:
            raise InputError(f"kind is {kind!r}; it must be one of {', '.join(_KINDS)}")
        model = cls.__new__(cls)
        shape: _Emissions
        if kind == "categorical":
            model._symbols = _declared("symbol", symbols) or _symbols_seen(observations)
            values = symbols_in(observations, None, model._symbols).values
            shape = _core.CategoricalEmissions()
            shape.num_symbols, model._step_shape = len(model._symbols), ()
        else:
            values = vectors_in(observations, None, None, "the observations").values
            shape = _core.GaussianEmissions()
            shape.dimensions, shape.full = values.shape[1], kind == "gaussian-full"
            is_scalar = shape.dimensions == 1 and not shape.full
            model._symbols, model._step_shape = None, () if is_scalar else values.shape[1:]
        count = _count(num_states, "num_states", 31)
        model._core = _core.Hmm.guess(count, shape, values, checked_seed(seed))
        model._states = Labels.of_range("state", count)
        return model

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Hmm:
        """From a JSON file whose fields are this class's arguments, as `save` writes it."""
        return hmm_file.load(path, cls)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON with a format version, all at once or not at all."""
        hmm_file.save(path, self._arguments())

    @property
    def num_states(self) -> int:
        """N."""
        return len(self._states)

    @property
    def states(self) -> Sequence[Label]:
        """The labels of the states."""
        return self._states.items

    @property
    def symbols(self) -> Sequence[Label] | None:
        """The labels of the symbols, for categorical emissions."""
        return None if self._symbols is None else self._symbols.items

    @property
    def start(self) -> Floats:
        """The probability of each first state."""
        return self._core.start

    @property
    def transitions(self) -> Floats:
        """By state and next state."""
        return self._core.transitions.reshape(self.num_states, -1)

    @property
    def emissions(self) -> Floats | None:
        """By state and symbol, for categorical emissions."""
        if not isinstance(held := self._core.emissions, _core.CategoricalEmissions):
            return None
        return held.probabilities.reshape(self.num_states, -1)

    @property
    def means(self) -> Floats | None:
        """By state, for Gaussian emissions."""
        if not isinstance(held := self._core.emissions, _core.GaussianEmissions):
            return None
        return held.means.reshape(self.num_states, *self._step_shape)

    @property
    def covariances(self) -> Floats | None:
        """Each state's variances or covariance matrix, for Gaussian emissions."""
        if not isinstance(held := self._core.emissions, _core.GaussianEmissions):
            return None
        return held.covariances.reshape(self.num_states, *self._step_shape * (1 + held.full))

    def log_likelihood(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        allow_impossible: bool = False,
        threads: int | None = None,
        progress: Listener | None = None,
    ) -> Any:
        """log P(sequence), or an array of them. `allow_impossible` gives -inf, not the error."""
        observed = self._observed(observations, lengths)
        method = "log_likelihoods_or_minus_infinity" if allow_impossible else "log_likelihoods"
        found = self._run(method, observed, threads, progress)
        return found.item() if observed.lengths is None else found

    def viterbi(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: Listener | None = None,
    ) -> Any:
        """The `BestPath`: the states that maximise P(path, sequence)."""
        observed = self._observed(observations, lengths)
        states, scores = self._run("viterbi", observed, threads, progress)
        return _for_each(observed, BestPath, self._states.take(states), scores)

    def forward_backward(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: Listener | None = None,
    ) -> Any:
        """The `StateProbabilities` at each step, given the whole sequence."""
        observed = self._observed(observations, lengths)
        return self._by_state(observed, *self._run("forward_backward", observed, threads, progress))

    def filter(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: Listener | None = None,
    ) -> Any:
        """The `StateProbabilities` at each step, given the sequence only up to that step."""
        observed = self._observed(observations, lengths)
        return self._by_state(observed, *self._run("filter", observed, threads, progress))

    def baum_welch(
        self,
        observations: Any,
        lengths: ArrayLike | None = None,
        *,
        fixed: Collection[str] = (),
        min_variance: float | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        max_iterations: int | None = None,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: Listener | None = None,
    ) -> HmmFit:
        """Climbs from this model to a local maximum of the likelihood of all the sequences.

        It ends when an iteration gains at most `atol + rtol * |log-likelihood|`; with neither, 1e-7
        for each step observed. At a limit it returns with `converged` false. `fixed` lists which of
        "start", "transitions" and "emissions" to keep. A probability of 0 stays 0, and a state that
        is never visited keeps its parameters. No variance falls below `min_variance`, which is by
        default 1e-12 of the data's.
        """
        observed = self._observed(observations, lengths)
        options = _core.BaumWelchOptions()
        for part in [fixed] if isinstance(fixed, str) or not isinstance(fixed, Iterable) else fixed:
            if part not in _PARTS:
                raise InputError(f"fixed has {part!r}; the parts are {', '.join(_PARTS)}")
            setattr(options, f"learn_{part}", False)
        assign(options, "min_variance", min_variance)
        assign(options, "rtol", rtol)
        assign(options, "atol", atol)
        assign(options, "max_iterations", max_iterations)
        assign(options, "time_limit", time_limit)
        assign(options, "threads", threads)
        listener = check_listener(progress)
        core, likelihoods, converged = self._core.baum_welch(*observed, options, listener)
        fitted = Hmm.__new__(Hmm)
        vars(fitted).update(vars(self), _core=core)
        return HmmFit(fitted, likelihoods, converged)

    def sample(self, length: int, *, seed: int = 0) -> HmmSample:
        """Draws a path of that many steps, and what it emits."""
        steps = _count(length, "length")
        states, symbols, values = self._core.sample(steps, checked_seed(seed))
        observations: NDArray[Any] | None = None
        if self._symbols is not None:
            observations = self._symbols.take(symbols)
        elif self.means is not None:
            observations = values.reshape(steps, *self._step_shape)
        return HmmSample(self._states.take(states), observations)

    def __repr__(self) -> str:
        if self._symbols is not None:
            emits = counted(len(self._symbols), "symbol")
        elif self.means is not None:
            emits = f"Gaussian in {counted(self.means[0].size, 'dimension')}"
        else:
            emits = "given log-likelihoods"
        return f"<Hmm: {counted(self.num_states, 'state')}, {emits}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return by_call(type(self), **self._arguments())

    def _arguments(self) -> dict[str, Any]:
        arguments = {name: getattr(self, name) for name in (*_PARTS, "means", "covariances")}
        for name, labels in (("state_labels", self._states), ("symbols", self._symbols)):
            arguments[name] = None if labels is None or labels.core.is_range else labels.items
        return {name: value for name, value in arguments.items() if value is not None}

    def _observed(self, observations: Any, lengths: Any) -> Observed:
        if self._symbols is not None:
            return symbols_in(observations, lengths, self._symbols)
        is_gaussian = isinstance(self._core.emissions, _core.GaussianEmissions)
        what = "the observations" if is_gaussian else "the log-likelihoods"
        return vectors_in(observations, lengths, self._step_shape, what)

    def _run(
        self, method: str, observed: Observed, threads: int | None, progress: Listener | None
    ) -> Any:
        assign(options := _core.HmmOptions(), "threads", threads)
        return getattr(self._core, method)(*observed, options, check_listener(progress))

    def _by_state(self, observed: Observed, found: Floats, scores: Floats) -> Any:
        return _for_each(observed, StateProbabilities, found.reshape(-1, self.num_states), scores)


def _for_each(
    observed: Observed,
    result: Callable[[Any, float], _Result],
    by_step: NDArray[Any],
    scores: Floats,
) -> _Result | list[_Result]:
    if observed.lengths is None:
        return result(by_step, scores.item())
    return list(map(result, observed.split(by_step), scores.tolist()))


def _count(number: Any, name: str, bits: int = 63) -> int:
    if not 0 <= (whole := whole_number(number, name)) < 2**bits:
        raise InputError(f"{name} is {whole}; it must be from 0 to 2^{bits} - 1")
    return whole


def _declared(noun: str, labels: Iterable[Label] | None) -> Labels | None:
    return None if labels is None else Labels.declared(noun, labels)


def _categorical(states: int, emissions: ArrayLike) -> _core.CategoricalEmissions:
    rows = floats(emissions, "emissions")
    if rows.ndim != 2 or len(rows) != states:
        raise InputError(f"emissions must have shape ({states}, symbols), not {rows.shape}")
    categorical = _core.CategoricalEmissions()
    categorical.num_symbols, categorical.probabilities = rows.shape[1], rows
    return categorical


def _gaussian(
    states: int, means: ArrayLike, covariances: ArrayLike
) -> tuple[_core.GaussianEmissions, tuple[int, ...]]:
    """And the shape of an observation."""
    centres, spreads = floats(means, "means"), floats(covariances, "covariances")
    if centres.ndim not in (1, 2) or len(centres) != states:
        raise InputError(f"means must have shape ({states},) or ({states}, D), not {centres.shape}")
    matrices = (*centres.shape, *centres.shape[1:])
    if spreads.shape not in (centres.shape, matrices):
        wanted = " or ".join(map(str, dict.fromkeys([centres.shape, matrices])))
        raise InputError(f"covariances must have shape {wanted}, not {spreads.shape}")
    gaussian = _core.GaussianEmissions()
    gaussian.dimensions, gaussian.full = (*centres.shape, 1)[1], spreads.ndim == 3
    gaussian.means, gaussian.covariances = centres, spreads
    return gaussian, centres.shape[1:]


def _are_floats(observations: Any) -> bool:
    if isinstance(observations, list | tuple):
        return any(map(_are_floats, observations))
    return not isinstance(observations, str | int) and np.asarray(observations).dtype.kind == "f"


def _symbols_seen(observations: Any) -> Labels:
    seen = raw_symbols(observations, None, None).values
    whole = integers(seen)
    if whole is not None and whole.size and whole.min() >= 0 and whole.max() < max(len(whole), 256):
        return Labels.of_range("symbol", int(whole.max()) + 1)
    return Labels.found_in("symbol", (seen if seen.dtype == object else np.unique(seen)).tolist())
