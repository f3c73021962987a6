"""Every public entry point with arguments that work, for test_misuse.py to spoil.

A new entry point joins by a line in each table that applies to it. Calls are small, so that one
takes about a millisecond.
"""

# ruff: noqa: E501

from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
from matplotlib.figure import Figure

import bellmanite as bm
from bellmanite import economics, games, learn, problems, search


def call(function, /, *arguments, **keywords):
    return partial(function, *arguments, **keywords)


def structured():
    model = bm.StructuredModel(x=[0.0, 1.0])
    model.choose(to=[0.0, 1.0])
    return model


def solved(method):
    """Faults in a structured model may show only when it is used."""

    def use(*arguments, **keywords):
        method(model := structured(), *arguments, **keywords)
        return bm.solve(model, GOOD)

    return use


def shop():
    model = structured()
    model.stage(lambda x, to: {"x": to, "reward": x})
    return model


def tube(dynamics=None, **changes):
    given = {"target": np.sin, "horizon": 0.1} | changes
    return bm.control.reachable_set(bm.control.ReachProblem(LINE, dynamics or DRIFT, **given))


def ring(size):
    """Its values spread by one state in each sweep."""
    states = np.arange(size)
    moves = scipy.sparse.csr_array((np.ones(size), (states, (states + 1) % size)))
    return bm.Mdp.from_pairs(states, 0 * states, 1.0 * (states == 0), moves)


def overlapping_rows(size, length=500):
    """Each names its next states out of order and many times over, so it has to be sorted."""
    states = np.arange(size)
    columns = np.tile(np.random.default_rng(0).integers(99, size=length, dtype=np.int32), size)
    starts = length * np.arange(size + 1, dtype=np.int32)
    moves = scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), (size, size))
    return states, 0 * states, np.ones(size), moves


GOOD, SLOW = bm.Discounted(0.9), bm.Discounted(1 - 1e-9)
ROWS = [("a", "go", "b", 1, 1), ("b", "go", "a", 1, 0), ("b", "stay", "b", 1, 0)]
MDP = bm.Mdp.from_rows(ROWS).with_defaults(discount=0.9)
BEST, PLAN, SHOP = bm.solve(MDP), bm.solve(MDP, bm.FiniteHorizon(2)), shop()
STOCKED, SHARES = bm.solve(SHOP, GOOD), bm.occupancy(BEST)
POLICY, V, Q, EYE = ["go", "go"], [0.0, 1.0], [0.0, 1.0, 2.0], np.eye(2)
SAVINGS = {"grid": [0, 1, 2], "resources": np.add, "marginal_return": 1, "discount": 0.5}
HOUSEHOLD = economics.Savings(**SAVINGS)
AGENT, CAR = learn.q_learning(MDP, steps=9), learn.problems.mountain_car()
EXACT = learn.ExactPrediction(MDP, EYE)
OPTIONS = [learn.Option("on", ["a"], {"a": "go"})]
AXES = Figure().subplots()
ALIGNER, PAIR_HMM = bm.sequences.Aligner(), bm.sequences.PairHmm()
ARCS, HALVES = [(0, 1, 1), (1, 0, -1)], np.full((2, 2), 0.5)
ROUTES, HMM = bm.graphs.shortest_paths(ARCS), bm.sequences.Hmm(V, HALVES, HALVES)
NORMAL = bm.sequences.Hmm(V, HALVES, means=V, covariances=[1, 1])
EXAMPLES = Path(__file__).parents[2] / "examples"
LOG = [("a", "go", 1, "a")]
LINE, DRIFT = bm.control.Grid((-1, 1, 5)), bm.control.AffineDynamics(1)
REACH = bm.control.ReachProblem(LINE, DRIFT, target=np.sin, horizon=1)
TUBE = bm.control.reachable_set(REACH)
STEERING = {"drift": np.add, "cost": np.hypot, "controls": [-1, 1], "discount_rate": 1}
STEERED = bm.control.solve_hjb(bm.control.HjbProblem(LINE, **STEERING))

PLAYS = [("a", (x, y), "a", 1, x == y) for x in (0, 1) for y in (0, 1)]
GAME = games.Game.from_rows(PLAYS)
PLAYED, RIVAL = games.nash(GAME, 0.5), games.MinimaxQ(GAME, 0.5)
GAIN = bm.control.lqr(1, 1, 1, 1, discrete=True)
GAINS = bm.control.lqr(1, 1, 1, 1, discrete=False, horizon=1, steps=2)
SWING = bm.control.ilqr(np.add, lambda x, u: x @ x + u @ u, 1, horizon=2)

BOARD = search.connect_four(rows=2, columns=2, connect=2)
TINY = {"steps": 0, "hidden": [2], "simulations": 2, "games": 1, "buffer_size": 99, "batch_size": 4}
PLAYER, SOLVER = search.alpha_zero(BOARD, **TINY), search.ExactSolver(BOARD)
COUNTING = [0, lambda s: [0], lambda s, a: (1, 0, True)]
EMPTY = BOARD.start()

MAKING = {"start": None, "terminal": None, "state_sets": None, "state_labels": None}
MAKING |= {"action_labels": None, "normalize": False, "rates": False, "threads": 1}
LIMITS = {"rtol": None, "max_iterations": 99, "time_limit": 9, "threads": 1, "progress": None}
GRID_LIMITS = {"tolerance" if name == "rtol" else name: value for name, value in LIMITS.items()}
SOLVING = LIMITS | {"atol": None, "minimize": None, "reward": None, "initial_values": None}
RUNNING = {"start": None, "threads": 1, "progress": None}
LEARNING = {"steps": 9, "episodes": 2, "discount": 0.9, "seed": 0, "step_size": None}
LEARNING |= {"initial": None, "minimize": None, "reward": None, "max_episode_steps": 5}
LEARNING |= {"points": 2, "grade": False, "threads": 1, "progress": None, "time_limit": 9}

# Each argument of each is replaced in turn by bad ones.
CALLS = {
    "from_rows": call(bm.Mdp.from_rows, ROWS, **MAKING),
    "from_rates": call(bm.Mdp.from_rates, ROWS),
    "from_table": call(bm.Mdp.from_table, MDP.to_frame(), outcome=None, **MAKING),
    "from_pairs": call(bm.Mdp.from_pairs, [0, 1], [0, 0], V, EYE, copy=False, **MAKING),
    "from_arrays": call(bm.Mdp.from_arrays, [EYE], V, layout="ass", **MAKING),
    "from_function": call(bm.Mdp.from_function, 0, [0], lambda s, a: [(0, 1)], max_states=9, terminal=None),
    "from_gymnasium": call(bm.Mdp.from_gymnasium, MDP.to_gymnasium()),
    "load": call(bm.load, Path(__file__).parents[2] / "examples/machine.csv", format=None, constants=None, sheet=None, encoding=None, outcome=None),
    "load_policy": call(bm.load_policy, BEST.to_frame(), MDP),
    "with_defaults": call(MDP.with_defaults, discount=0.5, minimize=True),
    "save": call(MDP.save, "saved.umb", format=None, reward=None),
    "to_frame": call(MDP.to_frame, "pandas"),
    "to_gymnasium": call(MDP.to_gymnasium, reward=None, max_episode_steps=9),
    "mask": call(MDP.mask, "a"),
    "outcomes": call(MDP.outcomes, "a", "go", None),
    "rewards": call(MDP.rewards, None),
    "solve": call(bm.solve, MDP, GOOD, method="auto", initial_policy=None, device=None, trace=False, instruction_set=None, evaluation_sweeps=None, checkpoint_seconds=None, comm=None, **SOLVING),
    "evaluate": call(bm.evaluate, MDP, POLICY, GOOD, method="auto"),
    "Discounted": call(lambda *a: bm.solve(MDP, bm.Discounted(*a)), 0.5),
    "FiniteHorizon": call(lambda *a, **k: bm.solve(MDP, bm.FiniteHorizon(*a, **k)), 2, 1, terminal_values=V, models=None, rewards=None),
    "Total": call(lambda *a: bm.solve(MDP, bm.Total(*a)), "b"),
    "Reach": call(lambda *a: bm.solve(MDP, bm.Reach(*a)), "b", None, 2),
    "Average": call(lambda *a: bm.solve(MDP, bm.Average(*a)), None),
    "value": call(PLAN.value, "a", 0),
    "action": call(PLAN.action, "a", 0),
    "explain": call(PLAN.explain, "a", 0),
    "receipt": call(BEST.explain("a").text, 2, 2),
    "q_at": call(PLAN.q_at, 0),
    "Solution.save": call(BEST.save, "saved.csv"),
    "q_from_v": call(bm.q_from_v, MDP, V, 0.9, minimize=False, reward=None, threads=1),
    "v_from_q": call(bm.v_from_q, MDP, Q, POLICY),
    "optimality_backup": call(bm.optimality_backup, MDP, V, 0.9),
    "optimality_backup_q": call(bm.optimality_backup_q, MDP, Q, 0.9),
    "expectation_backup": call(bm.expectation_backup, MDP, POLICY, V, 0.9),
    "expectation_backup_q": call(bm.expectation_backup_q, MDP, POLICY, Q, 0.9),
    "bellman_residual": call(bm.bellman_residual, MDP, V, 0.9),
    "greedy_policy": call(bm.greedy_policy, MDP, V, 0.9),
    "greedy_policy_q": call(bm.greedy_policy_q, MDP, Q),
    "uniform_policy": call(bm.uniform_policy, MDP),
    "simulate": call(bm.simulate, MDP, POLICY, GOOD, episodes=2, steps=9, seed=0, confidence=0.9, trajectories=1, reward=None, **RUNNING),
    "occupancy": call(bm.occupancy, MDP, POLICY, GOOD, atol=None, pairs=True, **RUNNING),
    "stationary_distribution": call(bm.stationary_distribution, BEST),
    "visited_states": call(bm.visited_states, MDP, POLICY, GOOD, start="a"),
    "probability": call(SHARES.probability, "a"),
    "likeliest": call(SHARES.likeliest, 1),
    "sweep_discounts": call(bm.sweep_discounts, MDP, [0.5], extra_solves=0, progress=None),
    "plot.values": call(lambda solution, ax, **k: bm.plot.values(solution, ax=AXES if ax is None else ax, **k), BEST, None, shape=None),
    "plot.policy": call(lambda **k: bm.plot.policy(BEST, ax=AXES, **k), arrows=None),
    "plot_curves": call(lambda runs: learn.plot_curves(runs, ax=AXES), {"one": AGENT}),
    "StructuredModel": call(lambda **k: bm.solve(bm.StructuredModel(**k), GOOD), x=[0, 1]),
    "choose": call(solved(bm.StructuredModel.choose), more=[0, 1]),
    "stage": call(solved(bm.StructuredModel.stage), lambda x, e: {}, reads=None, name=None, storage="auto", e={1: 1}),
    "rule": call(solved(lambda model, **k: model.stage(lambda: k)), x=0, reward=0, probability=1, allowed=True),
    "markov": call(solved(bm.StructuredModel.markov), "x", EYE),
    "assign": call(solved(bm.StructuredModel.assign), x="to"),
    "start_at": call(solved(bm.StructuredModel.start_at), x=0),
    "structured with_defaults": call(SHOP.with_defaults, discount=0.5, minimize=True),
    "expand": call(SHOP.expand, 0, threads=1),
    "structured solve": call(bm.solve, SHOP, GOOD, initial_policy=None, **SOLVING),
    "structured evaluate": call(bm.evaluate, SHOP, 0, GOOD),
    "structured simulate": call(bm.simulate, SHOP, 0, GOOD, episodes=2, **RUNNING),
    "structured occupancy": call(bm.occupancy, SHOP, 0, GOOD, start=None),
    "structured value": call(STOCKED.value, 0, 0),
    "edges": call(STOCKED.edges, start=None, episodes=2, steps=3),
    "budget": call(solved(lambda model, *a, **k: economics.budget(model, *a, **k) or model.assign(x="to")), [2, 3], spending=V, risk_aversion=1, weight=1),
    "search": call(solved(economics.search), rising_in="x", concave=True),
    "tauchen": call(economics.tauchen, 3, persistence=0.5, volatility=1, mean=0, width=1),
    "rouwenhorst": call(economics.rouwenhorst, 3, persistence=0.5, volatility=1),
    "Savings": call(lambda **k: economics.endogenous_grid(economics.Savings(**k)), shocks=None, risk_aversion=1, **SAVINGS),
    "endogenous_grid": call(economics.endogenous_grid, HOUSEHOLD, **GRID_LIMITS),
    "euler_errors": call(HOUSEHOLD.euler_errors, [0, 0, 1], [0.5]),
    "solve_continuous": call(economics.solve_continuous, lambda x, z, to: x, grid=V, discount=0.5, shocks=None, lowest=0, highest=1, samples=2),
    "solve_soft": call(economics.solve_soft, MDP, 0.9, temperature=1, **SOLVING),
    "lqr": call(bm.control.lqr, 1, 1, 1, 1, discrete=True, cross=0, noise=1, discount=0.9, threads=1, progress=None),
    "finite lqr": call(bm.control.lqr, 1, 1, 1, 1, discrete=False, discount_rate=1, horizon=1, terminal_cost=1, steps=2),
    "reachable_set": call(bm.control.reachable_set, REACH, scheme="eno2", single_precision=False, cfl=None, epsilon=None, snapshots=2, max_iterations=9, time_limit=9, threads=1, progress=None),
    "tube control": call(TUBE.control, 0.5, time=0),
    "with_problem": call(TUBE.with_problem, REACH),
    "tube simulate": call(TUBE.simulate, 0.5, time=0, duration=1, step=0.5, control=None),
    "Grid": call(bm.control.Grid, (0, 1, 3), periodic=()),
    "HjbProblem": call(lambda *a, **k: bm.control.solve_hjb(bm.control.HjbProblem(*a, **k)), LINE, diffusion=1, boundaries="reflecting", target=None, obstacle=None, stop_value=None, horizon=None, switching=None, **STEERING),
    "Box": call(lambda *a: bm.control.solve_hjb(bm.control.HjbProblem(LINE, **STEERING | {"controls": bm.control.Box(*a)})), -1, 1, None, 3),
    "solve_hjb": call(bm.control.solve_hjb, STEERED.problem, scheme="upwind", steps=None, atol=None, **LIMITS),
    "hjb value": call(STEERED.value, 0.5, regime=0, time=0),
    "hjb control": call(STEERED.control, 0.5, regime=0, time=0),
    "hjb simulate": call(STEERED.simulate, 0.5, 1, step=0.5, regime=0, time=0, seed=0),
    "stationary_density": call(STEERED.stationary_density, 0.5, threads=1),
    "signed_distance": call(bm.control.signed_distance, LINE, [-1, 0, 1, 2, 3]),
    "riccati": call(bm.control.riccati, 1, 1, 1, 1, discrete=False, cross=0),
    "lqr simulate": call(bm.control.lqr(1, 1, 1, 1, discrete=False).simulate, 1, 2, step=1, seed=0),
    "ilqr": call(bm.control.ilqr, np.add, np.hypot, 1, horizon=2, num_controls=1, terminal_cost=None, low=-2, high=2, initial_controls=0, cost_derivatives=None, rtol=None, max_iterations=1, time_limit=None, progress=None),
    "ilqr control": call(SWING.control, 1, 0),
    "ilqr simulate": call(SWING.simulate, 1, dynamics=None),
    "lqr control": call(GAIN.control, [1]),
    "lqr value": call(GAIN.value, [1]),
    "finite lqr control": call(GAINS.control, [1], 0.2),
    "finite lqr value": call(GAINS.value, [1], 0.2),
    "finite lqr simulate": call(GAINS.simulate, 1, seed=0),
    "Grid.axis": call(LINE.axis, 0),
    "interpolate": call(LINE.interpolate, np.ones(5), 0.5),
    "gradient": call(LINE.gradient, np.ones(5), 0.5),
    "Grid.plot": call(lambda *a, **k: LINE.plot(*a, ax=AXES, **k), np.ones(5), at=None),
    "hjb stops": call(STEERED.stops, 0.5, regime=0, time=0),
    "plot_control": call(lambda *a, **k: STEERED.plot_control(*a, ax=AXES, **k), 0, regime=0, time=0),
    "ReachProblem": call(tube, DRIFT, target=np.sin, horizon=0.1, obstacle=None),
    "AffineDynamics": call(lambda *a, **k: tube(bm.control.AffineDynamics(*a, **k)), 1, control_matrix=1, controls=bm.control.Box(-1, 1), disturbance_matrix=1, disturbances=bm.control.Ball(0, 1)),
    "Dynamics": call(lambda *a, **k: tube(bm.control.Dynamics(*a, **k)), lambda x, *inputs: x, controls=[-1, 1], disturbances=None, samples=2, optimizer=None),
    "Ball": call(lambda *a: tube(bm.control.AffineDynamics(1, control_matrix=1, controls=bm.control.Ball(*a))), 0, 1),
    "values_at": call(TUBE.values_at, 0.5),
    "contains": call(TUBE.contains, 0.5, 0),
    "time_to_reach": call(TUBE.time_to_reach, 0.5),
    "pendulum": call(bm.control.problems.pendulum, torque=1, damping=0, discount_rate=1, points=5),
    "car": call(bm.control.problems.car, obstacles=(), goal=(0, 0, 1), turning_radius=1, crash_cost=9, points=5, headings=4),
    "double_integrator": call(bm.control.problems.double_integrator, radius=0, points=5),
    "merton": call(bm.control.problems.merton, risk_aversion=2, discount_rate=0.1, interest=0.01, mean_return=0.05, volatility=0.2, points=5),
    "growth": call(bm.control.problems.growth, risk_aversion=2, capital_share=0.3, depreciation=0.1, discount_rate=0.1, points=5),
    "two_aircraft": call(bm.control.problems.two_aircraft, speed=1, other_speed=1, turn_rate=1, other_turn_rate=1, separation=1, horizon=1, points=(5, 5, 5)),
    "connect_four": call(search.connect_four, rows=2, columns=2, connect=2),
    "search.game": call(lambda *a, **k: search.plan(search.game(*a, **k), simulations=2), *COUNTING, num_actions=1, player=None, largest_return=None, observe=None, symmetries=(), max_episode_steps=9, show=str),
    "game_of": call(search.game_of, MDP, None),
    "Game.start": call(BOARD.start, 0),
    "Game.actions": call(BOARD.actions, EMPTY),
    "Game.player": call(BOARD.player, EMPTY),
    "Game.advance": call(BOARD.advance, EMPTY, 0, 0),
    "Game.after": call(BOARD.after, [0], 0),
    "Game.observe": call(BOARD.observe, EMPTY),
    "Game.show": call(BOARD.show, EMPTY),
    "plan": call(search.plan, BOARD, None, simulations=9, time_limit=9, horizon=None, progress=None, discount=None, minimize=None, reward=None, seed=0, rule=None, exploration=None, evaluator=None, batch_size=1, rollouts=1, rollout_steps=None, widening=1, reuse=True, max_bytes=1e6),
    "Planner.plan": call(search.Planner(BOARD).plan, EMPTY, simulations=9, horizon=None),
    "alpha_zero": call(search.alpha_zero, BOARD, discount=None, minimize=None, reward=None, seed=0, exploration=1, noise=0, exploring_starts=None, max_episode_steps=None, convolutions=None, step_size=0.1, replays=1, lambda_=1, **TINY | {"steps": 1, "time_limit": 0.01}),
    "mu_zero": call(lambda *a, **k: search.mu_zero(*a, **k, **TINY), BOARD, latent=16, unroll=1, consistency=1),
    "self-play train": call(lambda **k: PLAYER.train(steps=1, **k), threads=1, time_limit=9, progress=None),
    "self-play act": call(PLAYER.act, EMPTY, 2),
    "self-play evaluate": call(PLAYER.evaluate, [EMPTY]),
    "search.load": call(lambda *a: PLAYER.save("player.npz") or search.load(*a), "player.npz", BOARD),
    "ExactSolver": call(search.ExactSolver, BOARD, max_states=99),
    "exact value": call(SOLVER.value, EMPTY),
    "best_actions": call(SOLVER.best_actions, EMPTY),
    "grade": call(SOLVER.grade, PLAYER, [EMPTY]),
    "all_positions": call(search.all_positions, BOARD, None, max_states=99),
    "random_positions": call(search.random_positions, BOARD, 2, seed=0),
    "worst_case": call(search.worst_case, BOARD, SOLVER, seat=0, start=None, max_states=99),
    "play": call(search.play, BOARD, SOLVER, "random", episodes=2, discount=1, seed=0, max_episode_steps=None),
    "grid_world": call(problems.grid_world, "SG", slip=0, exit_rewards=None, jump_rewards=None),
    "garnet": call(problems.garnet, num_states=3, num_actions=2, branching=2, seed=0),
    "car_rental": call(problems.car_rental, max_cars=2, max_move=1, mean_requests=(1, 1)),
    "inventory": call(problems.inventory, lead_time=0, mean_demand=1, max_stock=3, max_order=3),
    "reorder_rule": call(problems.reorder_rule, bm.solve(problems.inventory(), bm.Average())),
    "reorder_policy": call(problems.reorder_policy, problems.inventory(), 1, 2),
    "aiyagari_market": call(problems.aiyagari_market, points=5, discount=0.9, labour=None),
    "q_learning": call(learn.q_learning, MDP, epsilon=None, exploring_starts=None, **LEARNING),
    "td": call(learn.td, MDP, POLICY, n=1, lambda_=0, steps=9),
    "dyna_q": call(learn.dyna_q, MDP, planning_steps=1, steps=9),
    "linear_sarsa": call(learn.linear_sarsa, CAR, learn.Fourier(1), steps=9),
    "TileCoding": call(lambda **k: learn.features_of(learn.TileCoding(**k), CAR, V), tilings=2, tiles=2, low=None, high=None),
    "Aggregation": call(lambda groups: learn.features_of(learn.Aggregation(groups), MDP, "a"), V),
    "Decay": call(lambda *a: learn.sarsa(MDP, steps=9, epsilon=learn.Decay(*a)), 1, 0, 9),
    "lstd": call(learn.lstd, MDP, EYE, POLICY, behavior=None, steps=9),
    "lspi": call(learn.lspi, MDP, EYE, samples=9, rtol=None, max_iterations=3, progress=None),
    "ExactPrediction": call(learn.ExactPrediction, MDP, EYE, None, discount=0.9, weighting=V),
    "expected_updates": call(EXACT.expected_updates, V, 1, 0.1, 0),
    "dqn": call(learn.dqn, CAR, steps=2, hidden=[2], buffer_size=99, batch_size=2, weights=None, network=None, convolutions=None),
    "smdp_q_learning": call(learn.smdp_q_learning, MDP, OPTIONS, steps=9),
    "Option": call(lambda *a: learn.option_model(MDP, [learn.Option(*a)], 0.9), "on", ["a"], {"a": "go"}, None),
    "option_model": call(learn.option_model, MDP, OPTIONS, discount=0.9, primitives=True),
    "option_to_reach": call(learn.option_to_reach, MDP, "on", within=["a"], targets=["b"]),
    "over_seeds": call(partial(learn.over_seeds, steps=9), learn.sarsa, MDP, seeds=2),
    "band": call(learn.over_seeds(learn.sarsa, MDP, seeds=2, steps=9).band, "returns", 0.9),
    "from_log": call(learn.from_log, LOG, discount=0.9, like=None, unexplored_value=None, minimize=None, progress=None),
    "simulator": call(lambda *a, **k: learn.linear_sarsa(learn.simulator(*a, **k), steps=9), lambda rng: [0], lambda s, a, rng: (s, 0, False), actions=2, low=[0], high=[1]),
    "advance": call(CAR.advance, [0, 0], 0, 0),
    "act": call(AGENT.act, "a", None),
    "Agent.save": call(AGENT.save, "saved.npz"),
    "learn.load": call(lambda *a: AGENT.save("agent.npz") or learn.load(*a), "agent.npz", MDP),
    "Graph": call(bm.graphs.Graph, EXAMPLES / "edges.csv", weight=None, sheet=None, encoding=None),
    "shortest_paths": call(bm.graphs.shortest_paths, ARCS, 0, weight=None, rtol=None, atol=None, threads=1, progress=None),
    "negative_cycle": call(bm.graphs.negative_cycle, ARCS, rtol=None, progress=None),
    "distance": call(ROUTES.distance, 1, 0),
    "path": call(ROUTES.path, 1, 0),
    "Hmm": call(bm.sequences.Hmm, V, EYE, EYE, state_labels=None, symbols=None),
    "Gaussian Hmm": call(bm.sequences.Hmm, V, EYE, means=V, covariances=[1, 1]),
    "Hmm.guess": call(bm.sequences.Hmm.guess, V, 2, kind=None, symbols=None, seed=0),
    "Hmm.load": call(bm.sequences.Hmm.load, EXAMPLES / "weather.json"),
    "viterbi": call(HMM.viterbi, [0, 1], None, threads=1, progress=None),
    "forward_backward": call(NORMAL.forward_backward, V, None),
    "filter": call(HMM.filter, [0, 1], None, threads=1, progress=None),
    "read_fasta": call(bm.sequences.read_fasta, EXAMPLES / "gene.fa"),
    "baum_welch": call(NORMAL.baum_welch, V, None, fixed=(), min_variance=None, atol=None, **LIMITS),
    "Hmm.sample": call(HMM.sample, 2, seed=0),
    "align": call(bm.sequences.align, "AC", "A", "semi-global", free_ends=None, matrix=None, match=2, mismatch=-1, gap_open=3, gap_extend=1, threads=1, instruction_set=None, progress=None),
    "Aligner.score": call(ALIGNER.score, "AC", "A", progress=None),
    "Aligner.scores": call(ALIGNER.scores, "AC", ["A"], progress=None),
    "Aligner.alignments": call(ALIGNER.alignments, "AC", ["A"], progress=None),
    "Aligner.pair_scores": call(ALIGNER.pair_scores, ["AC"], ["A"], progress=None),
    "Aligner.pair_alignments": call(ALIGNER.pair_alignments, ["AC"], ["A"], progress=None),
    "SubstitutionMatrix": call(bm.sequences.SubstitutionMatrix, "AC", EYE),
    "substitution_matrix": call(bm.sequences.substitution_matrix, "BLOSUM62"),
    "PairHmm": call(bm.sequences.PairHmm, "AC", emissions=None, identity=None, background=None, gap_open=0.1, gap_extend=0.1, end=0.1),
    "PairHmm.align": call(PAIR_HMM.align, "AC", "A", progress=None),
    "PairHmm.log_likelihood": call(PAIR_HMM.log_likelihood, "AC", "A", progress=None),
    "matrix_game": call(games.matrix_game, EYE, atol=None, **LIMITS),
    "Game.from_rows": call(games.Game.from_rows, PLAYS, players=None, action_labels=None, start=None),
    "Game.from_turns": call(games.Game.from_turns, [(0, 0, 0, 0, 1, 1)], players=None),
    "Game.from_arrays": call(games.Game.from_arrays, np.ones((1, 2, 2, 1)), [EYE], action_labels=None),
    "Game.from_payoffs": call(games.Game.from_payoffs, EYE),
    "Game.from_mdp": call(games.Game.from_mdp, GAME.mdp, None, None),
    "Game.from_table": call(games.Game.from_table, MDP.to_frame().assign(player=0), players=None),
    "against": call(GAME.against, PLAYED, 0),
    "actions_of": call(GAME.actions_of, "a", 0),
    "unrolled": call(GAME.unrolled, 2),
    "MinimaxQ.q": call(RIVAL.q, "a"),
    "soccer": call(games.soccer, 1, 4),
    "games.solve": call(games.solve, GAME, 0.5, method="auto", atol=None, **LIMITS),
    "nash": call(games.nash, GAME, 0.5, method="homotopy", seed=0, **LIMITS),
    "games.evaluate": call(games.evaluate, GAME, PLAYED, 0.5),
    "strategy": call(PLAYED.strategy, "a", 0),
    "minimax_q": call(games.minimax_q, GAME, 0.5, steps=9, seed=0, epsilon=1, step_size=1, step_decay=1, initial=0, opponent="uniform", max_episode_steps=9, time_limit=9, progress=None),
    "MinimaxQ": call(games.MinimaxQ, (1, 2, 2), 0.5),
    "MinimaxQ.update": call(RIVAL.update, "a", (0, 1), 1, "a"),
}  # fmt: skip

# A label may be anything hashable, and any value is true or false.
TAKE_NAN = {("from_function", 0), ("from_function", "terminal"), ("from_pairs", "copy")}

# Each takes a flat model, and is given the least ones, and one model from several threads.
ON_A_MODEL = {
    **{
        str(criterion): lambda mdp, criterion=criterion: bm.solve(mdp, criterion).values
        for criterion in (GOOD, bm.FiniteHorizon(2), bm.Total(), bm.Reach(0), bm.Average())
    },
    "evaluate": lambda mdp: bm.evaluate(mdp, bm.uniform_policy(mdp), GOOD).loss,
    "explain": lambda mdp: bm.solve(mdp, GOOD).explain(0).text(),
    "simulate": lambda mdp: bm.simulate(bm.solve(mdp, GOOD), episodes=9).returns,
    "occupancy": lambda mdp: bm.occupancy(bm.solve(mdp, GOOD)).probabilities,
    "stationary": lambda mdp: bm.stationary_distribution(bm.solve(mdp, GOOD)).probabilities,
    "sweep": lambda mdp: bm.sweep_discounts(mdp, extra_solves=0).values,
    "backup": lambda mdp: bm.optimality_backup(mdp, np.ones(mdp.num_states), 0.9),
    "transitions": lambda mdp: mdp.transitions().toarray(),
    "solve_soft": lambda mdp: economics.solve_soft(mdp, 0.9).values,
    "q_learning": lambda mdp: learn.q_learning(mdp, steps=999).values,
    "lspi": lambda mdp: learn.lspi(mdp, np.eye(mdp.num_states)).values,
    "to_gymnasium": lambda mdp: mdp.to_gymnasium().reset(seed=0)[0],
}

# Each writes the file that it is named by. A text is a command.
WRITERS = {
    **dict.fromkeys(
        ("m.csv", "m.csv.gz", "m.parquet", "m.xlsx", "m.umb", "m.drn", "m.tra", "m.mdp"), MDP.save
    ),
    "solution.csv": BEST.save,
    "structured.parquet": STOCKED.save,
    "agent.npz": AGENT.save,
    "weights.safetensors": learn.dqn(CAR, steps=0).save_weights,
    "player.npz": PLAYER.save,
    "rival.npz": RIVAL.save,
    "model.json": HMM.save,
    "solve.json": "solve gambler --output",
    "convert.umb": "convert gambler",
    "examples.csv": "examples forest --save",
    "occupancy.csv": "occupancy forest --output",
    "learn.csv": "learn forest --steps 9 --output",
    "paths.csv": f"paths {EXAMPLES}/edges.csv --all-sources --output",
    "hmm.json": f"hmm fit {EXAMPLES}/days.txt --states 2 --output",
    "align.csv": "align --literal AC A --output",
    "align.json": "align --literal AC A --output",
}

# Each is given a function that throws.
CALLBACKS = {
    "from_function": lambda throw: bm.Mdp.from_function(0, [0], throw),
    "terminal": lambda throw: bm.Mdp.from_rows(ROWS, terminal=throw),
    "Reach": lambda throw: bm.solve(MDP, bm.Reach(throw)),
    "policy": lambda throw: bm.evaluate(MDP, throw),
    "stage": lambda throw: structured().stage(throw),
    "structured policy": lambda throw: bm.simulate(SHOP, throw, GOOD),
    "Savings": lambda throw: economics.endogenous_grid(economics.Savings(**SAVINGS | {"resources": throw})),
    "solve_continuous": lambda throw: economics.solve_continuous(throw, grid=V, discount=0.5),
    "lqr": lambda throw: bm.control.lqr(throw, 1, 1, 1, discrete=False, horizon=1),
    "reachable_set": lambda throw: bm.control.reachable_set(bm.control.ReachProblem(LINE, DRIFT, target=throw, horizon=1)),
    "solve_hjb": lambda throw: bm.control.solve_hjb(bm.control.HjbProblem(LINE, drift=throw, cost=1)),
    "ilqr": lambda throw: bm.control.ilqr(np.add, throw, 1, horizon=2),
    "features": lambda throw: learn.linear_sarsa(CAR, throw),
    "behavior": lambda throw: learn.linear_td(CAR, behavior=throw),
    "simulator": lambda throw: learn.dqn(learn.simulator(lambda rng: [0], throw, actions=2, low=[0], high=[1])),
    "search.game": lambda throw: search.plan(search.game(0, lambda s: [0], throw, num_actions=1)),
    "evaluator": lambda throw: search.plan(BOARD, evaluator=throw),
    "player": lambda throw: search.play(BOARD, throw, "random"),
    "progress of solve": lambda throw: bm.value_iteration(ring(999), SLOW, progress=throw),
    "progress of learning": lambda throw: learn.sarsa(MDP, steps=1e15, progress=throw),
    "strategy": lambda throw: games.evaluate(GAME, [throw, throw], 0.5),
}  # fmt: skip

# Each gives a call that would run for seconds.
LONG = {
    "structured": lambda: call(bm.solve, problems.hendrix(shelf_life=3, max_order=(9, 9)), SLOW),
    "simulate": lambda: call(bm.simulate, ring(9), criterion=SLOW, episodes=99_999),
    "sweep": lambda: call(
        bm.sweep_discounts,
        problems.garnet(num_actions=99, branching=50),
        np.linspace(0.5, 0.9, 9999),
    ),
    "lqr": lambda: call(bm.control.lqr, *[np.eye(1500)] * 4, discrete=False, threads=1),
    "reachable_set": lambda: call(
        bm.control.reachable_set, bm.control.problems.two_aircraft(horizon=999)
    ),
    "solve_hjb": lambda: call(bm.control.solve_hjb, bm.control.problems.pendulum(points=1000)),
    "finite lqr": lambda: call(bm.control.lqr, np.sin, 1, 1, 1, discrete=False, horizon=1e6),
    "ilqr": lambda: call(bm.control.ilqr, np.add, np.dot, [1] * 30, num_controls=30, horizon=999),
    "q_learning": lambda: call(learn.q_learning, MDP, steps=1e15),
    "dqn": lambda: call(learn.dqn, CAR, steps=1e15),
    "from_pairs": lambda: call(bm.Mdp.from_pairs, *overlapping_rows(30_000), normalize=True),
    "garnet": lambda: call(problems.garnet, num_states=20_000, branching=500),
    "shortest_paths": lambda: call(
        bm.graphs.shortest_paths, scipy.sparse.csr_array(np.ones((2000, 2000)))
    ),
    "log_likelihood": lambda: call(
        bm.sequences.Hmm.guess([0], 500).log_likelihood, np.zeros((4, 10**6), np.int32)
    ),
    "align": lambda: call(ALIGNER.score, "ACGT" * 250_000, "ACGT" * 250_000),
    "PairHmm": lambda: call(PAIR_HMM.align, "ACGT" * 9999, "ACGT" * 9999),
    "matrix_game": lambda: call(games.matrix_game, np.random.default_rng(0).random((1500, 1500))),
    "games.solve": lambda: call(games.solve, games.soccer(), 1 - 1e-9, method="shapley"),
    "nash": lambda: call(
        games.nash, games.Game.from_payoffs(np.random.default_rng(0).random((2, 300, 300)))
    ),
    "plan": lambda: call(search.plan, search.connect_four(), time_limit=99),
    "alpha_zero": lambda: call(search.alpha_zero, BOARD, time_limit=99),
    "ExactSolver": lambda: search.ExactSolver(search.connect_four()).value,
    "minimax_q": lambda: call(games.minimax_q, GAME, 0.5, steps=1e15),
}

# Each option of each is given bad values in turn.
COMMANDS = [
    "solve m.csv",
    "evaluate m.csv uniform",
    "explain m.csv a",
    "simulate m.csv --episodes 2",
    "occupancy m.csv",
    "sweep m.csv",
    "learn m.csv --steps 9",
    "check m.csv",
    "convert m.csv m.umb",
    "examples forest",
    f"paths {EXAMPLES}/edges.csv --source s",
    f"hmm viterbi {EXAMPLES}/days.txt --model {EXAMPLES}/weather.json",
    f"hmm fit {EXAMPLES}/days.txt --states 2",
    "align --literal AC A",
    f"game {EXAMPLES}/prices.csv --discount 0.5",
    "train tic-tac-toe --steps 1 --episodes 1 --simulations 1",
]

# Each asks for far more memory than there is.
HUGE = {
    "garnet": lambda: problems.garnet(num_states=30_000_000),
    "horizon": lambda: bm.solve(ring(999), bm.FiniteHorizon(1_000_000)),
    "simulate": lambda: bm.simulate(BEST, episodes=500_000_000),
    "structured": lambda: bm.solve(problems.hendrix(shelf_life=3, max_order=(15, 15)), GOOD),
    "expand": lambda: problems.hendrix(shelf_life=2, max_order=(12, 12)).expand(),
    "tauchen": lambda: economics.tauchen(10_000, persistence=0.5, volatility=1),
    "dqn": lambda: learn.dqn(CAR, steps=2000, hidden=[9000, 9000]),
    "command": "solve garnet --set num_states=30000000",
}
