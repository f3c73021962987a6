"""Learning from experience, graded against the exact solution wherever there is a model.

>>> import bellmanite as bm
>>> agent = bm.learn.q_learning(bm.learn.problems.cliff_walking(), steps=100_000)
>>> agent.grade().regret
0.0
"""

from ..errors import DivergenceError
from . import problems
from .agent import Agent, Runs, over_seeds
from .curves import Band, Curve
from .environments import Environment, Simulator, environment
from .estimates import Estimates, Grade
from .features import Aggregation, Fourier, Polynomial, RadialBasis, TileCoding, features_of
from .fitting import ExactPrediction, Fit, PredictionErrors, fitted_value_iteration, lspi
from .functions import simulator
from .logged import LogFit, from_log
from .methods import (
    double_q_learning,
    dyna_q,
    expected_sarsa,
    intra_option_q_learning,
    linear_sarsa,
    linear_td,
    lstd,
    monte_carlo,
    prioritized_sweeping,
    q_learning,
    residual_gradient,
    sarsa,
    smdp_q_learning,
    td,
    tdc,
)
from .networks import QNetwork
from .neural import dqn, feudal, neural_fitted_value_iteration
from .plotting import plot_curves
from .recipe import Decay
from .storage import load
from .temporal_options import Option, OptionModel, option_model, option_to_reach

__all__ = [
    "Agent",
    "Aggregation",
    "Band",
    "Curve",
    "Decay",
    "DivergenceError",
    "Environment",
    "Estimates",
    "ExactPrediction",
    "Fit",
    "Fourier",
    "Grade",
    "LogFit",
    "Option",
    "OptionModel",
    "Polynomial",
    "PredictionErrors",
    "QNetwork",
    "RadialBasis",
    "Runs",
    "Simulator",
    "TileCoding",
    "double_q_learning",
    "dqn",
    "dyna_q",
    "environment",
    "expected_sarsa",
    "features_of",
    "feudal",
    "fitted_value_iteration",
    "from_log",
    "intra_option_q_learning",
    "linear_sarsa",
    "linear_td",
    "load",
    "lspi",
    "lstd",
    "monte_carlo",
    "neural_fitted_value_iteration",
    "option_model",
    "option_to_reach",
    "over_seeds",
    "plot_curves",
    "prioritized_sweeping",
    "problems",
    "q_learning",
    "residual_gradient",
    "sarsa",
    "simulator",
    "smdp_q_learning",
    "td",
    "tdc",
]
