"""DQN and its relatives, against exact values, a NumPy network and, if it is there, PyTorch."""

import copy
import json

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from gymnasium import spaces

import bellmanite as bm
from bellmanite import learn
from bellmanite.cli import main
from bellmanite.learn import problems

SMALL = {"hidden": [16], "batch_size": 16, "warm_up": 50}
FINE = {"step_size": learn.Decay(3e-3, 3e-5, 15_000), "steps": 20_000, "target_every": 50}


class Table:
    """A Q-network of one's own: linear, with plain gradient steps."""

    def __init__(self, inputs, actions):
        self.online, self.target = np.zeros((2, inputs, actions))

    def values(self, observations):
        return observations @ self.online

    def target_values(self, observations):
        return observations @ self.target

    def training_values(self, observations):
        self.seen = observations
        return self.values(observations)

    def descend(self, gradient, step_size):
        self.online -= step_size * self.seen.T @ gradient

    def update_target(self, share):
        self.target += share * (self.online - self.target)

    def frozen(self):
        return copy.deepcopy(self).values

    def save(self):
        return np.array([self.online, self.target]).tobytes()

    def restore(self, saved):
        self.online, self.target = np.frombuffer(saved).reshape(2, *self.online.shape).copy()


class Screen(gymnasium.Env):
    """Random pictures. Each step pays 1, and nothing ever ends."""

    action_space = spaces.Discrete(3)

    def __init__(self, shape, dtype=np.uint8, high=255):
        self.observation_space = spaces.Box(0, high, shape, dtype)

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed or 0)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1, False, False, {}


def uneven():
    """Its states have different actions, and its rewards are all losses, some of them rare."""
    return bm.Mdp.from_rows(
        [
            ("a", "walk", "b", 1, -1),
            ("a", "leap", "c", 0.9, -1),
            ("a", "leap", "a", 0.1, -20),
            ("b", "walk", "c", 1, -1),
            ("b", "rest", "b", 1, -2),
            ("c", "rest", "a", 1, -1),
            ("c", "leave", "end", 1, -3),
        ]
    ).with_defaults(discount=0.8)


@pytest.mark.parametrize(
    "options",
    [{}, {"double": False}, {"dueling": True}, {"prioritized": True}, {"target_share": 0.5}],
    ids=str,
)
def test_it_finds_the_exact_action_values(options):
    agent = learn.dqn(uneven(), hidden=[32], epsilon=1, exploring_starts=True, **FINE, **options)
    best = bm.solve(uneven())
    assert agent.pair_q == pytest.approx(best.pair_q, abs=0.3)
    assert agent.grade().regret == 0


@pytest.mark.parametrize("batch_size", [1, 8])
def test_priorities_do_not_bias_the_values(batch_size):
    lottery = bm.Mdp.from_rows([(0, 0, 1, 0.95, 0), (0, 0, 2, 0.05, 20)], start=0)
    options = {"steps": 60_000, "step_size": learn.Decay(3e-3, 1e-5, 50_000), "hidden": [8]}
    runs = learn.over_seeds(
        learn.dqn,
        lottery,
        seeds=4,
        discount=0.9,
        prioritized=True,
        batch_size=batch_size,
        **options,
    )
    assert np.mean([agent.value(0) for agent in runs]) == pytest.approx(1, abs=0.07)


def test_costs_of_any_size():
    rows = [(0, "dear", 0, 1, 3e6), (0, "cheap", 0, 1, 1e6)]
    mdp = bm.Mdp.from_rows(rows).with_defaults(discount=0.5, minimize=True)
    agent = learn.dqn(mdp, **SMALL, **FINE)
    assert agent.action_values(0) == pytest.approx([4e6, 2e6], rel=1e-3)
    assert agent.act(0) == "cheap"


def test_rewards_far_larger_than_the_first_ones():
    # A corridor of tiny rewards, longer than the warm-up, leads to a state that pays 1 for ever.
    rows = [(i, 0, i + 1, 1, 1e-9) for i in range(60)] + [(60, 0, 60, 1, 1)]
    mdp = bm.Mdp.from_rows(rows, start=0).with_defaults(discount=0.5)
    agent = learn.dqn(mdp, max_episode_steps=100, **SMALL, **FINE)
    assert agent.values[[30, 59, 60]] == pytest.approx([0, 1, 2], abs=0.05)


@pytest.mark.parametrize("n", [1, 3])
def test_truncation_keeps_the_value_and_termination_does_not(n):
    chain = bm.Mdp.from_rows([(i, 0, i + 1, 1, 1) for i in range(4)])
    loop = bm.Mdp.from_rows([(i, 0, (i + 1) % 4, 1, 1) for i in range(4)])
    options = {"discount": 0.5, "n": n, **SMALL, **FINE}
    assert learn.dqn(chain, **options).values == pytest.approx([1.875, 1.75, 1.5, 1, 0], abs=1e-2)
    assert learn.dqn(loop, max_episode_steps=2, **options).values == pytest.approx(
        [2] * 4, abs=1e-2
    )


def test_n_steps_reach_back_without_the_target_network():
    chain = bm.Mdp.from_rows([(i, 0, i + 1, 1, float(i == 4)) for i in range(5)])
    options = {"step_size": 1, "steps": 2000, "warm_up": 100, "target_every": 10**9}
    agent = learn.dqn(chain, network=Table(6, 1), discount=0.5, n=3, epsilon=0, **options)
    # The newest transitions have fewer than three steps after them, and pull toward the target.
    assert agent.values == pytest.approx([0, 0, 0.25, 0.5, 1, 0], abs=0.01)
    exploring = learn.dqn(chain, network=Table(6, 1), discount=0.5, n=3, epsilon=1, **options)
    assert exploring.values == pytest.approx([0, 0, 0, 0, 1, 0])


@pytest.mark.parametrize(("double", "expected"), [(True, 1 + 0.5 * 3), (False, 1 + 0.5 * 7)])
def test_who_picks_the_next_action(double, expected):
    mdp = bm.Mdp.from_rows([(0, 0, 1, 1, 1), (1, 0, 1, 1, 1), (1, 1, 1, 1, 1)])
    table = Table(2, 2)
    table.online[1], table.target[1] = (1, 0), (3, 7)
    options = {"step_size": 1, "steps": 1, "warm_up": 0, "train_every": 1, "batch_size": 1}
    seeds = (
        learn.dqn(mdp, network=copy.deepcopy(table), discount=0.5, double=double, seed=i, **options)
        for i in range(20)
    )
    assert {agent.value(0) for agent in seeds} == {0, expected}


def test_huber_caps_the_slope():
    mdp = bm.Mdp.from_rows([(0, 0, 1, 1, 10)])
    options = {"step_size": 1, "steps": 1, "warm_up": 0, "train_every": 1}
    assert learn.dqn(mdp, network=Table(2, 1), huber=2, **options).value(0) == 2


def test_random_actions_are_held():
    class Recording(gymnasium.Wrapper):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    taken = []
    learn.dqn(Recording(Screen((2, 2))), steps=9000, warm_up=9000, epsilon=1, hold=5)
    # A run lasts 3 steps on average, and two in three are followed by another action.
    assert np.count_nonzero(np.diff(taken)) == pytest.approx(2000, rel=0.06)


def test_the_defaults_balance_the_pole():
    agent = learn.dqn(problems.cart_pole(), steps=100_000, seed=0)
    env = gymnasium.make("CartPole-v1")
    observation, _ = env.reset(seed=0)
    for _ in range(200):
        observation, _, fallen, *_ = env.step(agent.act(observation))
        assert not fallen


def test_it_learns_catch_from_pixels():
    game = problems.catch(rows=6)
    agent = learn.dqn(game, steps=6000, hidden=[32], epsilon=0.5)
    for column in range(5):
        state, terminated = [0, column, 2], False
        while not terminated:
            state, reward, terminated = game.advance(state, agent.act(game.observe(state)))
        assert reward == 1


def test_masks_from_gymnasium_are_kept_to():
    class Strict(gymnasium.Wrapper):
        def step(self, action):
            assert self.unwrapped.action_mask(self.unwrapped.s)[action]
            return super().step(action)

    envs = gymnasium.vector.SyncVectorEnv([lambda: Strict(gymnasium.make("Taxi-v4"))] * 3)
    assert learn.dqn(envs, steps=1500, epsilon=0.5, hold=4, **SMALL).steps == 1500


def test_a_seed_repeats_at_any_thread_count():
    options = {"steps": 1000, "prioritized": True, **SMALL}
    runs = learn.over_seeds(learn.dqn, problems.acrobot(), seeds=3, threads=2, **options)
    alone = learn.dqn(problems.acrobot(), seed=2, **options)
    np.testing.assert_equal(runs[2].state_dict(), alone.state_dict())
    assert not np.array_equal(runs[1].state_dict()["0.weight"], alone.state_dict()["0.weight"])
    first, second = (learn.dqn("CartPole-v1", **options).state_dict() for _ in range(2))
    np.testing.assert_equal(first, second)


@pytest.mark.parametrize(
    ("method", "source", "options"),
    [
        (learn.dqn, problems.catch, {"hold": 9, "prioritized": True, "buffer_size": 200, **SMALL}),
        (learn.feudal, problems.four_rooms, SMALL),
        (learn.neural_fitted_value_iteration, problems.acrobot, {"samples": 99, "updates": 5}),
    ],
)
def test_a_checkpoint_resumes_exactly(tmp_path, method, source, options):
    method(source(), steps=333, **options).save(tmp_path / "agent.npz")
    resumed = learn.load(tmp_path / "agent.npz", source()).train(steps=267)
    whole = method(source(), steps=600, **options)
    np.testing.assert_equal(resumed.state_dict(), whole.state_dict())


def test_frames_are_kept_once_as_bytes(tmp_path):
    agent = learn.dqn(Screen((30, 30, 1)), steps=1000, convolutions=[], hidden=[], warm_up=1000)
    agent.save(tmp_path / "agent.npz")
    weights = 4 * 4 * 901 * 16
    assert 0 < (tmp_path / "agent.npz").stat().st_size - weights - 1000 * 900 < 50_000


def test_a_numpy_network_stands_in_and_resumes(tmp_path):
    options = {"epsilon": 1, "step_size": learn.Decay(1, 0.02, 4000), "target_every": 50}
    whole = learn.dqn(uneven(), network=Table(4, 4), steps=5000, **options)
    assert whole.pair_q == pytest.approx(bm.solve(uneven()).pair_q, abs=0.5)
    learn.dqn(uneven(), network=Table(4, 4), steps=4500, **options).save(tmp_path / "agent.npz")
    with pytest.raises(ValueError, match="loaded with network="):
        learn.load(tmp_path / "agent.npz", uneven())
    resumed = learn.load(tmp_path / "agent.npz", uneven(), network=Table(4, 4)).train(steps=500)
    assert np.array_equal(resumed.pair_q, whole.pair_q)
    given = Table(4, 4)
    runs = learn.over_seeds(learn.dqn, uneven(), seeds=2, network=given, steps=1200, **options)
    assert runs[0].pair_q.any()
    assert not given.online.any()


WEIGHTED = [
    (problems.mountain_car, {"dueling": True, "minimize": True}, lambda x: x),
    (lambda: Screen((7, 9, 2), bool, 1), {}, lambda x: x.transpose(2, 0, 1)),
    (lambda: Screen((2, 36, 40)), {"hidden": [8]}, lambda x: x),
    (lambda: Screen((5, 5), np.float32, 9), {"convolutions": [(3, 2, 2)]}, lambda x: x[None]),
]


def briefly_trained(source, options):
    agent = learn.dqn(source(), steps=40, warm_up=10, batch_size=4, **options)
    return agent, np.asarray(agent.environment._example())


@pytest.mark.parametrize(("source", "options", "_"), WEIGHTED)
def test_weights_load_with_the_same_values(tmp_path, source, options, _):
    agent, observation = briefly_trained(source, options)
    agent.save_weights(tmp_path / "q.safetensors")
    loaded = learn.load(tmp_path / "q.safetensors", source())
    expected = agent.action_values(observation)
    assert loaded.action_values(observation) == pytest.approx(expected, abs=1e-5)
    assert loaded.minimize == agent.minimize


def test_training_from_weights_keeps_their_objective(tmp_path):
    env, path, x = problems.cart_pole(), tmp_path / "q.safetensors", [0.1, 0.2, -0.1, 0.3]
    agent = learn.dqn(env, steps=1500, minimize=True, discount=0.9)
    agent.save_weights(path)
    tuned = learn.dqn(env, weights=path, steps=0)
    assert (tuned.minimize, tuned.discount, tuned.act(x)) == (True, 0.9, agent.act(x))
    other = learn.dqn(env, weights=path, steps=0, minimize=False, discount=0.5)
    assert (other.minimize, other.discount) == (False, 0.5)
    learn.dqn(uneven(), steps=0, discount=0.5).save_weights(path)
    assert learn.dqn(uneven(), weights=path, steps=0).discount == 0.8


def test_a_folder_is_no_weights_file(tmp_path):
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        learn.dqn(problems.cart_pole(), weights=tmp_path, steps=0)


def test_saved_weights_take_the_raw_observation(tmp_path):
    agent = learn.dqn(problems.mountain_car(), steps=2000, dueling=True, reward_scale=7)
    agent.save(tmp_path / "q.safetensors")
    saved, x = safetensors.numpy.load_file(tmp_path / "q.safetensors"), np.array([0.3, -0.05])
    expected = agent.action_values(x)
    for layer in (0, 2, 4):
        x = saved[f"{layer}.weight"] @ (np.maximum(x, 0) if layer else x) + saved[f"{layer}.bias"]
    assert x == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("source", "options", "arranged"), WEIGHTED)
def test_pytorch_gives_the_same_outputs(tmp_path, source, options, arranged):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file

    agent, observation = briefly_trained(source, options)
    agent.save_weights(tmp_path / "q.safetensors")
    module = agent.to_torch()
    module.load_state_dict(load_file(tmp_path / "q.safetensors"))
    found = module(torch.tensor(arranged(observation)[None]).float())[0].tolist()
    assert found == pytest.approx(agent.action_values(observation), abs=1e-5)


def test_a_torch_module_trains_as_the_built_in_network_does(tmp_path):
    pytest.importorskip("torch")
    env, options = problems.cart_pole(), {"epsilon": 1, "warm_up": 50, "target_every": 20}
    start = learn.dqn(env, steps=0, hidden=[32, 32])
    start.save_weights(tmp_path / "q.safetensors")
    ours = learn.dqn(
        env, weights=tmp_path / "q.safetensors", scale_inputs=False, steps=0, **options
    )
    theirs = learn.dqn(env, network=start.to_torch(), steps=100, **options)
    theirs.save(tmp_path / "agent.npz")
    resumed = learn.load(tmp_path / "agent.npz", env, network=start.to_torch()).train(steps=100)
    x = [0.1, 0.2, -0.1, 0.3]
    assert np.array_equal(resumed.action_values(x), theirs.train(steps=100).action_values(x))
    assert theirs.action_values(x) == pytest.approx(
        ours.train(steps=200).action_values(x), abs=1e-3
    )
    assert abs(theirs.value(x) - start.value(x)) > 0.5


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_torch_module_may_hold_infinities(share):
    torch = pytest.importorskip("torch")

    class Attending(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x * torch.softmax(x + self.mask, -1))

    module = Attending(4, 2)
    module.register_buffer("mask", torch.tensor([0, 0, 0, -torch.inf]))
    options = {"steps": 60, "warm_up": 10, "target_every": 20, "target_share": share}
    agent = learn.dqn(problems.cart_pole(), network=module, **options)
    assert np.isfinite(agent.action_values([0.1, 0.2, -0.1, 0.3])).all()


def test_a_lazy_torch_module_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="lazy layers"):
        learn.dqn(problems.cart_pole(), network=torch.nn.LazyLinear(2), steps=60, warm_up=10)


def test_fitted_value_iteration_on_a_simulator_of_functions():
    # Staying earns x for ever; the other action earns nothing, and draws a new x.
    def step(state, action, rng):
        return (state, state[0], False) if action == 0 else ([rng.random()], 0, False)

    env = learn.simulator(lambda rng: [0.5], step, actions=2, low=[0], high=[1])
    options = {"discount": 0.8, "steps": 30_000, "samples": 500, "updates": 100}
    agent = learn.neural_fitted_value_iteration(env, **options)
    # Drawing again is worth c = 0.8 E max(5 x, c), so c = 2.5.
    for x in (0.1, 0.3, 0.7, 0.9):
        assert agent.action_values([x]) == pytest.approx([x + 0.8 * max(5 * x, 2.5), 2.5], abs=0.15)
    assert env.advance([0.5], 1, seed=3)[0] == env.advance([0.5], 1, seed=3)[0]


def test_a_feudal_agent_crosses_a_room():
    room = bm.problems.grid_world(map="S.....\n" + "......\n" * 4 + ".....G", goal_reward=10)
    agent = learn.feudal(room, discount=0.95, steps=15_000, period=3, hidden=[32, 32])
    assert agent.grade().regret < 1
    assert {name.split(".")[0] for name in agent.state_dict()} == {"manager", "worker"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": [64, 0]}, "layer 2 cannot have 0 units"),
        ({"hidden": 64}, "list of sizes"),
        ({"hidden": [10**6, 10**6]}, "too large|memory"),
        ({"convolutions": [(8, 3, 1)]}, "two or three dimensions"),
        ({"convolutions": [(8, 3)]}, "filters, kernel, stride"),
        ({"batch_size": 0}, "batch_size"),
        ({"buffer_size": 1}, "buffer_size"),
        ({"n": 0}, "n must be"),
        ({"huber": float("nan")}, "huber"),
        ({"one_hot": True}, "numbered states"),
        ({"initial": 1}, "no initial values"),
        ({"network": "big"}, "torch.nn.Module"),
        ({"network": Table(4, 2), "dueling": True}, "of your own"),
        ({"network": Table(4, 5), "epsilon": 0}, r"shape \(1, 2\), not \(1, 5\)"),
        ({"network": Table}, "an instance, not the class Table"),
        ({"weights": {"0.bias": np.zeros(2)}}, "path of a file, not a dict"),
        ({"weights": __file__}, "expected a safetensors file"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        learn.dqn(problems.cart_pole(), steps=10, **options)


def test_weights_of_another_task_are_refused(tmp_path):
    learn.dqn(problems.cart_pole(), steps=0).save_weights(tmp_path / "q.safetensors")
    with pytest.raises(ValueError, match="layer 1: the weights do not fit"):
        learn.load(tmp_path / "q.safetensors", problems.acrobot())


def test_divergence_is_loud():
    with pytest.raises(learn.DivergenceError):
        learn.dqn(problems.cart_pole(), steps=5000, step_size=1e9)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first = "learn catch --steps 300 --neural hidden=8 --neural warm_up=100 --n 2 --save a.npz"
    assert main(first.split()) == 0
    second = "learn catch --resume a.npz --steps 100 --weights q.safetensors --plot c.png --json"
    capsys.readouterr()
    assert main(second.split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["method"], found["steps"]) == ("dqn", 400)
    assert safetensors.numpy.load_file("q.safetensors")["3.weight"].shape == (8, 16 * 8 * 3)
    assert (tmp_path / "c.png").stat().st_size
    assert main(["learn", "four-rooms", "--weights", "other.safetensors"]) != 0
