"""AlphaZero and MuZero against exact answers, their files, and their commands."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import bellmanite as bm
from bellmanite import learn, search
from bellmanite.cli import main

BOARD = search.tic_tac_toe()
SMALL = {"games": 8, "simulations": 4, "hidden": [16], "batch_size": 16, "threads": 1}
METHODS = [search.alpha_zero, search.mu_zero]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outputs(agent):
    return np.column_stack(agent.evaluate(search.random_positions(agent.game, 5))).tolist()


def test_alpha_zero_learns_tic_tac_toe():
    agent = search.alpha_zero(BOARD, steps=25_000, threads=1)
    assert search.ExactSolver(BOARD).grade(lambda state: agent.act(state, 0)).optimal > 0.97
    untrained = search.alpha_zero(BOARD, steps=0)
    assert search.worst_case(BOARD, agent, seat=0) == search.worst_case(BOARD, agent, seat=1) == 0
    assert search.worst_case(BOARD, untrained, seat=1) == -1
    guided = search.plan(BOARD, BOARD.after([0]), evaluator=agent, batch_size=4, simulations=40)
    assert guided.action == 4


def test_mu_zero_learns_catch():
    catch = learn.problems.catch(rows=5)
    agent = search.mu_zero(catch, steps=15_000, simulations=8, threads=1)
    assert search.play(catch, agent, episodes=30).mean() == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("scale", "minimize"), [(1e-6, False), (-1e6, True)])
def test_values_of_any_scale_and_direction_are_those_of_the_model(method, scale, minimize):
    rows = [(s, "on", s + 1, 1, scale * (s == 2)) for s in range(3)]
    rows += [(s, "off", 3, 1, scale * 0.2) for s in range(3)]
    mdp = bm.Mdp.from_rows(rows, start=0).with_defaults(discount=0.8, minimize=minimize)
    agent = method(mdp, steps=12_000, simulations=8, hidden=[32], threads=1)
    assert [agent.act(state) for state in range(3)] == ["on"] * 3
    assert agent.evaluate(range(3))[1] / scale == pytest.approx([0.64, 0.8, 1], abs=0.08)


def test_mu_zero_never_asks_the_game_inside_its_tree():
    calls = []

    def step(state, action, rng):
        calls.append(action)
        return state + 1, action, state == 3

    game = search.game(0, lambda state: (0, 1), step, num_actions=2, chance=True)
    agent = search.mu_zero(game, steps=80, **SMALL)
    assert len(calls) == agent.steps == 80
    assert agent.plan(simulations=100).nodes == 101
    assert len(calls) == 80


def test_mu_zero_refuses_players_who_do_not_alternate():
    game = search.game(0, lambda s: [0], lambda s, a: (s, 0, False), num_actions=1, player=int)
    with pytest.raises(bm.InputError, match="alternate"):
        search.mu_zero(game, **SMALL)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_agent_goes_on_as_one_longer_run(method):
    options = SMALL | {"convolutions": [(4, 2, 1)], "seed": 3}
    whole = method(BOARD, steps=160, **options)
    method(BOARD, steps=64, **options).save("a.npz")
    assert outputs(search.load("a.npz").train(steps=96)) == outputs(whole)
    resumed = method(BOARD, steps=160, checkpoint="a.npz", **options)
    assert outputs(resumed) == outputs(search.load("a.npz", BOARD)) == outputs(whole)
    assert resumed.curve.steps.tolist() == [128, 160]


def test_a_checkpoint_is_written_during_training_and_after_an_interruption():
    seen = []

    def interrupt(progress):
        seen.append(search.load("a.npz").steps)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search.alpha_zero(
            BOARD,
            steps=1e9,
            checkpoint="a.npz",
            checkpoint_seconds=1e-3,
            progress=interrupt,
            **SMALL,
        )
    saved = search.load("a.npz").train(steps=8)
    assert saved.steps == seen[0] + 8 > 8
    assert outputs(saved) == outputs(search.alpha_zero(BOARD, steps=saved.steps, **SMALL))


def test_files_that_do_not_fit_are_refused_and_left_alone():
    search.alpha_zero(BOARD, steps=8, **SMALL).save("board.npz")
    search.mu_zero(learn.problems.catch(), steps=8, **SMALL).save("catch.npz")
    learn.q_learning(learn.problems.chain_walk(), steps=1).save("q.npz")
    saved = Path("board.npz").read_bytes()
    Path("cut.npz").write_bytes(saved[:999])
    Path("notes.txt").write_text("mine")
    with np.load("board.npz") as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].tobytes()) | {"format": 2}
    np.savez("new.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    other = search.connect_four(rows=3, columns=3, connect=2, gravity=False)
    for call, message in (
        (lambda: search.load("board.npz", other), "3 stones in a line"),
        (lambda: search.load("catch.npz"), "give the game"),
        (lambda: search.load("catch.npz", learn.problems.catch(rows=5)), "50 numbers"),
        (lambda: search.load("q.npz"), "not a bellmanite self-play agent"),
        (lambda: search.load("cut.npz"), "damaged"),
        (lambda: search.load("new.npz"), "format 2"),
        (lambda: search.alpha_zero(BOARD, checkpoint="board.npz", seed=1, **SMALL), "seed=0"),
        (lambda: search.mu_zero(BOARD, checkpoint="board.npz", **SMALL), "method=alpha_zero"),
        (lambda: search.mu_zero(BOARD, checkpoint="notes.txt"), "not a saved agent"),
        (
            lambda: search.load("board.npz").train(steps=-1, checkpoint="notes.txt"),
            "steps must be from",
        ),
    ):
        with pytest.raises(bm.InputError, match=message):
            call()
    assert (Path("board.npz").read_bytes(), Path("notes.txt").read_text()) == (saved, "mine")


def test_the_commands_train_resume_and_play(capsys, monkeypatch):
    def run(line, typed=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(line.split()) == 0
        return capsys.readouterr().out

    assert "untrained" in run("train tic-tac-toe --steps 128 --episodes 2 --save a.npz")
    report = json.loads(run("train tic-tac-toe --resume a.npz --steps 128 --episodes 2 --json"))
    assert (report["steps"], len(report["returns"])) == (256, 3)
    every_cell = "\n".join("x012345678")
    shown = run("play tic-tac-toe --agent a.npz --simulations 2000", every_cell)
    assert "The moves are 0, 1, 2" in shown
    assert shown.endswith("You lose.\n")
    assert run("play connect-four --second --simulations 9").endswith("You left the game.\n")
    Path("duel.py").write_text(
        "import bellmanite as bm\n"
        "step = lambda s, a: (s + 1, 5 * a if s == 0 else a, s == 1)\n"
        "game = bm.search.game(0, lambda s: (0, 1), step, num_actions=2, player=lambda s: s % 2)\n"
    )
    assert run("play duel.py:game", "1\n").endswith("You win by 4.\n")
    assert main(["play", "forest"]) == main(["play", "connect-four", "--agent", "a.npz"]) == 2


def corridor():
    """Three steps right pay 1, and stopping pays 0.1. A seventh step would be an error."""
    gymnasium = pytest.importorskip("gymnasium")

    class Corridor(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(4, start=10)
        action_space = gymnasium.spaces.Discrete(3, start=-1)
        moves = 0

        def reset(self, *, seed=None, options=None):
            self.at, self.elapsed = 10, 0
            return self.at, {}

        def step(self, action):
            assert self.elapsed < 6
            self.at = max(self.at + action, 10)
            self.elapsed, self.moves = self.elapsed + 1, self.moves + 1
            reward = 0.1 if action == 0 else float(self.at == 13)
            return self.at, reward, reward > 0, self.elapsed == 6, {}

    return Corridor()


def test_mu_zero_learns_an_environment_that_can_only_be_run():
    env = corridor()
    agent = search.mu_zero(env, steps=8000, discount=0.9, simulations=16)
    assert [agent.act(at) for at in (10, 11, 12)] == [1, 1, 1]
    assert agent.evaluate([10, 11, 12])[1] == pytest.approx([0.81, 0.9, 1], abs=0.08)
    assert env.moves == agent.steps == 8000
    assert search.play(env, agent, episodes=2).tolist() == [1, 1]
    assert search.play(env, lambda at: -1, episodes=2).tolist() == [0, 0]
    for _ in range(5):
        agent.train(steps=1).save("a.npz")
        search.play(agent.game, "random", episodes=1)
    assert search.load("a.npz", corridor()).train(steps=9).steps == 8014


def test_the_command_trains_on_such_an_environment(capsys):
    pytest.importorskip("gymnasium")
    line = "train gym:CartPole-v1 --set max_episode_steps=3 --method mu-zero --steps 9 --discount 1"
    assert main([*line.split(), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["episodes"], set(report["returns"].values())) == (3, {3})


def test_what_needs_a_simulator_refuses_such_an_environment():
    game = search.game_of(corridor())
    for call, message in (
        (lambda: search.alpha_zero(game), "put into any state"),
        (lambda: search.mu_zero(game, exploring_starts=1), "put into any state"),
        (lambda: game.advance(game.start() + 1, 1), "latest observation"),
    ):
        with pytest.raises(bm.InputError, match=message):
            call()
