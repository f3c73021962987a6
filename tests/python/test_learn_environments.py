"""Native and Gymnasium environments; and many seeds, saving and resuming."""

from functools import partial

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import learn
from bellmanite.learn import problems

gym = pytest.importorskip("gymnasium")
spaces = gym.spaces


@pytest.mark.parametrize(
    ("name", "native"),
    [
        ("CartPole-v1", problems.cart_pole),
        ("MountainCar-v0", problems.mountain_car),
        ("Acrobot-v1", problems.acrobot),
    ],
)
def test_native_environments_match_gymnasium_step_for_step(name, native):
    theirs, ours, rng = gym.make(name).unwrapped, native(), np.random.default_rng(0)
    theirs.reset(seed=0)
    endings = 0
    for _ in range(1500):
        theirs.state = state = np.array(theirs.state, float)
        # Mostly pushing along the motion gets to the walls, the speed limits and the goals.
        pushed = (ours.num_actions - 1) * int(state[-1] > 0)
        action = pushed if rng.random() < 0.8 else int(rng.integers(ours.num_actions))
        after, reward, ended = ours.advance(state, action)
        observation, *outcome, _, _ = theirs.step(action)
        assert np.allclose(after, theirs.state, rtol=0, atol=1e-11)
        assert np.allclose(ours.observe(after), observation, rtol=1e-6, atol=1e-7)
        assert [reward, ended] == outcome
        if ended:
            endings += 1
            theirs.reset()
    assert endings > 3
    agent = learn.linear_td(ours, learn.Polynomial(0), lambda x: 1, episodes=3)
    assert agent.curve.lengths.max() <= gym.spec(name).max_episode_steps


def test_cliff_walking_matches_gymnasium():
    ours, theirs = problems.cliff_walking(), gym.make("CliffWalking-v1").unwrapped.P
    for row, column in ours.states[:-1]:
        for number, action in enumerate(["up", "right", "down", "left"]):
            [(_, after, reward, _)] = theirs[12 * row + column][number]
            assert ours.outcomes((row, column), action) == [(divmod(after, 12), 1, reward)]


class Corridor(gym.Env):
    """From 0 to 3, which pays 1. The third action is barred, and `show` makes the observation."""

    def __init__(self, space=None, show=lambda at: at, first_action=0):
        self.observation_space = space or spaces.Discrete(4)
        self.action_space = spaces.Discrete(3, start=first_action)
        self.show = show

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = 0
        return self.show(0), {"action_mask": np.array([0, 1, 0], np.int8)}

    def step(self, action):
        move = action - self.action_space.start
        assert move == 1 or (move == 0 and self.at > 0)
        self.at += 2 * move - 1
        mask = np.array([self.at > 0, 1, 0], np.int8)
        return self.show(self.at), float(self.at == 3), self.at == 3, False, {"action_mask": mask}


CORRIDOR_Q = np.array([[-np.inf, 0.25, -np.inf], [0.125, 0.5, -np.inf], [0.25, 1, -np.inf]])
SPACES = {
    "discrete": (spaces.Discrete(4, start=5), lambda at: at + 5),
    "tuple": (spaces.Tuple([spaces.Discrete(2)] * 2), lambda at: divmod(at, 2)),
    "multi": (spaces.MultiDiscrete([2, 2]), lambda at: np.array(divmod(at, 2))),
    "dict": (
        spaces.Dict(a=spaces.Discrete(2), b=spaces.MultiBinary(1)),
        lambda at: {"b": np.array([at % 2], np.int8), "a": at // 2},
    ),
}


@pytest.mark.parametrize(("space", "show"), SPACES.values(), ids=SPACES)
@pytest.mark.parametrize("mode", [None, *gym.vector.AutoresetMode])
def test_every_space_and_way_of_restarting_gives_the_same_values(space, show, mode):
    def make():
        return gym.wrappers.TimeLimit(Corridor(space, show, first_action=-1), 4)

    env = make() if mode is None else gym.vector.SyncVectorEnv([make] * 3, autoreset_mode=mode)
    agent = learn.q_learning(env, discount=0.5, steps=400, step_size=1, epsilon=1)
    assert agent.steps == 400
    assert agent.q[:3].tolist() == CORRIDOR_Q.tolist()
    assert agent.act(show(1)) == 0
    assert agent.act(show(1), mask=[1, 0, 0]) == -1
    assert learn.td(env, lambda seen: 0, discount=0.5, steps=60, step_size=1).value(show(0)) == 0.25


@pytest.mark.parametrize("method", [learn.lspi, learn.fitted_value_iteration])
def test_pixels_reach_the_users_features(method):
    def show(at):
        return 255 * np.eye(4, dtype=np.uint8)[at].reshape(2, 2)

    env = Corridor(spaces.Box(0, 255, (2, 2), np.uint8), show)
    fit = method(env, lambda image: image.ravel() / 255, discount=0.5, samples=300)
    assert fit.action_values(show(1), mask=[1, 1, 0]) == pytest.approx(CORRIDOR_Q[1], abs=1e-5)
    with pytest.raises(ValueError, match="observations are pixels"):
        method(env, learn.TileCoding())


def test_a_policy_from_an_environment_is_graded_by_its_table():
    agent = learn.q_learning("FrozenLake-v1", steps=60_000, grade=True, points=3)
    lake = bm.Mdp.from_gymnasium("FrozenLake-v1")
    evaluation = bm.evaluate(lake, agent.policy, bm.Discounted(0.99))
    assert agent.curve.regret[-1] == pytest.approx(evaluation.loss[0], abs=1e-5)
    assert evaluation.loss[0] < 0.1
    best = bm.solve(lake, bm.Discounted(0.99))
    assert learn.td("FrozenLake-v1", best.policy, steps=10).grade().value == pytest.approx(
        best.values[0]
    )
    again = learn.q_learning(gym.make("FrozenLake-v1"), steps=60_000)
    assert again.q.tolist() == agent.q.tolist()
    doubled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: 2 * reward)
    with pytest.raises(ValueError, match="which TransformReward may change"):
        learn.q_learning(doubled, grade=True)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Pendulum-v1", "needs a Discrete action space"),
        ("CartPole-v1", "tabular method needs numbered states"),
        ("Nothing-v0", "gym:Nothing-v0"),
        (Corridor(spaces.Discrete(2)), "observation is 2, outside its space"),
        (gym.wrappers.TransformReward(Corridor(), lambda reward: np.nan), "a reward of nan"),
        (problems.cart_pole, "first"),
    ],
)
def test_unfit_environments_are_refused(env, message):
    with pytest.raises(ValueError, match=message):
        learn.q_learning(env, steps=1000)


class Shaped(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward - 0.1, *rest


def lakes(*names):
    makers = [partial(gym.make, "FrozenLake-v1", desc=["SF", name]) for name in names]
    return gym.vector.SyncVectorEnv(makers)


@pytest.mark.parametrize(
    ("method", "make", "message"),
    [
        (learn.q_learning, lambda: Shaped(gym.make("FrozenLake-v1")), "Shaped may change"),
        (
            learn.q_learning,
            lambda: gym.wrappers.vector.TransformReward(lakes("FG"), abs),
            "may change",
        ),
        (learn.q_learning, lambda: lakes("FG", "HG"), "copies of the environment differ"),
        (learn.td, lambda: "Taxi-v4", "depends on masks"),
    ],
)
def test_no_grade_comes_from_another_model(method, make, message):
    agent = method(make(), steps=10)
    assert not agent.gradable
    with pytest.raises(ValueError, match=message):
        agent.grade()
    assert learn.q_learning(lakes("FG", "FG"), steps=10).gradable


class AskedForMasks(gym.Wrapper):
    def reset(self, **options):
        return self.env.reset(**options)[0], {}

    def step(self, action):
        return *self.env.step(action)[:4], {}

    def action_masks(self):
        return [self.env.at > 0, True, False]


def test_masks_come_from_a_method_too_and_are_never_dropped():
    def make():
        return AskedForMasks(Corridor())

    for env in (make(), gym.vector.SyncVectorEnv([make] * 2)):
        agent = learn.q_learning(env, discount=0.5, steps=400, step_size=1, epsilon=1)
        assert agent.q[:3].tolist() == CORRIDOR_Q.tolist()
    with pytest.raises(ValueError, match="cannot tell the last mask"):
        learn.q_learning(gym.vector.SyncVectorEnv([make], autoreset_mode="SameStep"))
    with pytest.raises(ValueError, match="info must be a dict"):
        learn.q_learning(gym.wrappers.vector.DictInfoToList(gym.vector.SyncVectorEnv([Corridor])))


def test_a_time_limit_can_only_be_shortened():
    assert learn.q_learning("Taxi-v4", steps=50, max_episode_steps=5).episodes == 10
    for limit in (0, 1000):
        with pytest.raises(ValueError, match="can only cut"):
            learn.q_learning("Taxi-v4", max_episode_steps=limit)


def test_an_unbounded_observation_needs_a_range():
    with pytest.raises(ValueError, match=r"entry 1 .* give the features a low and a high"):
        learn.linear_sarsa("CartPole-v1")
    high = np.array([2.4, 3, 0.21, 3.5])
    poles = gym.make_vec("CartPole-v1", 16)
    agent = learn.linear_sarsa(
        poles, learn.TileCoding(8, 4, low=-high, high=high), steps=60_000, points=4
    )
    assert agent.curve.returns[-1] > 80


ROOMS, CAR = problems.four_rooms(), problems.mountain_car()
RESUMABLE = {
    "q": (learn.q_learning, [ROOMS], {}),
    "certain": (
        learn.q_learning,
        [problems.cliff_walking()],
        {"epsilon": learn.Decay(1, 0.1, 4000)},
    ),
    "double": (learn.double_q_learning, [ROOMS], {}),
    "sarsa-lambda": (learn.sarsa, [ROOMS], {"lambda_": 0.8}),
    "dyna": (learn.dyna_q, [ROOMS], {}),
    "sweeping": (learn.prioritized_sweeping, [ROOMS], {}),
    "monte-carlo": (learn.monte_carlo, [ROOMS], {}),
    "n-step": (learn.td, [ROOMS, ["right"] * 104], {"n": 7, "initial": 1}),
    "td-lambda": (learn.td, [ROOMS], {"lambda_": 0.8}),
    "smdp": (learn.smdp_q_learning, [ROOMS, problems.hallway_options()], {}),
    "intra": (learn.intra_option_q_learning, [ROOMS, problems.hallway_options()], {}),
    "tiles": (learn.linear_sarsa, [CAR], {}),
    "fourier": (learn.linear_sarsa, [CAR, learn.Fourier()], {"lambda_": 0.5}),
    "linear-td": (learn.linear_td, [ROOMS, lambda cell: [1, *cell]], {"lambda_": 0.5}),
    "tdc": (learn.tdc, [CAR, learn.RadialBasis()], {}),
    "lstd": (learn.lstd, [CAR, learn.Polynomial()], {"lambda_": 0.5}),
    "residual": (learn.residual_gradient, [CAR], {}),
}


@pytest.mark.parametrize(("method", "arguments", "options"), RESUMABLE.values(), ids=RESUMABLE)
def test_a_saved_agent_goes_on_exactly(method, arguments, options, tmp_path):
    whole = method(*arguments, **options, seed=3, steps=9000, points=9)
    method(*arguments, **options, seed=3, steps=5000, points=5).save(tmp_path / "agent")
    resumed = learn.load(tmp_path / "agent", arguments[0]).train(steps=4000, points=4)
    learned = "weights" if arguments[0] is CAR else "values"
    assert np.any(getattr(whole, learned))
    np.testing.assert_array_equal(getattr(resumed, learned), getattr(whole, learned))
    np.testing.assert_equal(vars(resumed.curve), vars(whole.curve))


def test_a_file_holds_no_code_and_is_checked(tmp_path):
    path = tmp_path / "agent.npz"

    def features(x):
        return [1, *x]

    agent = learn.linear_sarsa(CAR, features, steps=100)
    agent.save(path)
    assert learn.load(path, CAR, features=features).weights.tolist() == agent.weights.tolist()
    with pytest.raises(ValueError, match="loaded with features="):
        learn.load(path, CAR)
    learn.q_learning(ROOMS, steps=10).save(path)
    with pytest.raises(ValueError, match="of 104 numbered states, and here there are 38"):
        learn.load(path, problems.cliff_walking())
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="not a saved agent"):
        learn.load(path, ROOMS)


def test_seeds_give_the_same_agents_at_any_thread_count():
    alone = [learn.sarsa(ROOMS, seed=seed, steps=50_000).q.tolist() for seed in range(3)]
    assert alone[0] != alone[1]
    for threads in (1, 3):
        runs = learn.over_seeds(learn.sarsa, ROOMS, seeds=3, steps=50_000, threads=threads)
        assert [agent.q.tolist() for agent in runs] == alone


def test_a_band_is_students_interval():
    from scipy import stats

    runs = learn.over_seeds(learn.q_learning, ROOMS, seeds=5, episodes=4)
    lengths = [agent.curve.lengths for agent in runs]
    low, high = stats.t.interval(0.9, 4, np.mean(lengths, axis=0), stats.sem(lengths))
    band = runs.band("lengths", 0.9)
    assert (band.lower, band.upper) == (pytest.approx(low), pytest.approx(high))


def test_training_can_be_stopped_and_keeps_what_it_learned():
    agent = learn.q_learning(ROOMS, steps=0)

    def stop(progress):
        assert 0 < progress.iterations < progress.total_iterations == 10**15
        with pytest.raises(ValueError, match="busy"):
            agent.train()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        agent.train(steps=10**15, progress=stop)
    assert agent.q.tolist() == learn.q_learning(ROOMS, steps=agent.steps).q.tolist()
