"""Hidden Markov models: reference values, brute force, hmmlearn, underflow, and the command."""

import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm

from bellmanite import InputError
from bellmanite.cli import main
from bellmanite.sequences import Hmm, ImpossibleSequenceError

UMBRELLA = Hmm(
    [0.5, 0.5],
    [[0.7, 0.3], [0.3, 0.7]],
    [[0.9, 0.1], [0.2, 0.8]],
    state_labels=["rain", "dry"],
    symbols=["yes", "no"],
)
DAYS = ["yes", "yes", "no", "yes", "yes"]
ONE_WAY = Hmm([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2), symbols="ab")
REGIMES = Hmm([1, 0], [[0.95, 0.05], [0.1, 0.9]], means=[0, 5], covariances=[1, 4])


def random_model(kind, states, seed=0):
    random = np.random.default_rng(seed)
    chain = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    if kind == "categorical":
        return Hmm(*chain, random.dirichlet(np.ones(5), states))
    roots = random.normal(size=(states, 3, 6))
    spread = roots @ roots.transpose(0, 2, 1) if kind == "full" else (roots**2).sum(axis=2)
    return Hmm(*chain, means=3 * random.normal(size=(states, 3)), covariances=spread)


def test_reference_values():
    model = Hmm([0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]], [[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]])
    best = model.viterbi([0, 1, 2])
    assert best.states.tolist() == [1, 0, 0]
    assert math.exp(best.log_probability) == pytest.approx(0.01344)
    assert math.exp(model.log_likelihood([0, 1, 2])) == pytest.approx(0.033612)

    best, smoothed = UMBRELLA.viterbi(DAYS), UMBRELLA.forward_backward(DAYS)
    assert best.states.tolist() == ["rain", "rain", "dry", "rain", "rain"]
    assert best.log_probability == pytest.approx(-4.4590, abs=5e-5)
    assert smoothed.log_likelihood == pytest.approx(-3.3725, abs=5e-5)
    rain = [0.8673, 0.8204, 0.3075, 0.8204, 0.8673]
    assert smoothed.probabilities[:, 0] == pytest.approx(rain, abs=5e-5)
    assert UMBRELLA.filter(DAYS).probabilities[0, 0] == pytest.approx(9 / 11)


@pytest.mark.parametrize("seed", range(8))
def test_agreement_with_every_path(seed):
    states, steps = 2 + seed % 3, 5
    chain = random_model("categorical", states, seed)
    logs = np.random.default_rng(seed).normal(size=(steps, states)) * 10 ** (seed % 4)
    paths = np.array(list(itertools.product(range(states), repeat=steps)))
    moves = np.log(chain.transitions[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
    scores = np.log(chain.start[paths[:, 0]]) + moves + logs[np.arange(steps), paths].sum(axis=1)
    total = np.logaddexp.reduce(scores)
    model = Hmm(chain.start, chain.transitions)
    assert model.log_likelihood(logs) == pytest.approx(total, rel=1e-13)
    assert model.viterbi(logs).states.tolist() == paths[scores.argmax()].tolist()
    expected = np.tensordot(np.exp(scores - total), np.eye(states)[paths], 1)
    assert model.forward_backward(logs).probabilities == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("states", [2, 7, 20])
@pytest.mark.parametrize("kind", ["categorical", "diag", "full"])
def test_agreement_with_hmmlearn(kind, states):
    model, lengths = random_model(kind, states), [700, 1, 299]
    seen = model.sample(1000).observations.reshape(1000, -1)
    settings = {"init_params": "", "n_iter": 2, "implementation": "scaling"}
    if kind == "categorical":
        peer = hmm.CategoricalHMM(states, **settings)
        peer.emissionprob_ = model.emissions
    else:
        peer = hmm.GaussianHMM(states, kind, covars_prior=0, **settings)
        peer.means_, peer.covars_ = model.means, model.covariances
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    decoded = model.viterbi(seen, lengths)
    assert sum(path.log_probability for path in decoded) == pytest.approx(
        peer.decode(seen, lengths)[0], rel=1e-12
    )
    smoothed = np.concatenate(
        [each.probabilities for each in model.forward_backward(seen, lengths)]
    )
    np.testing.assert_allclose(smoothed, peer.predict_proba(seen, lengths), rtol=1e-9)
    fit = model.baum_welch(seen, lengths, max_iterations=2)
    peer.fit(seen, lengths)
    assert (fit.iterations, fit.converged) == (2, False)
    assert fit.log_likelihood == pytest.approx(peer.score(seen, lengths), rel=1e-10)
    np.testing.assert_allclose(fit.model.transitions, peer.transmat_, atol=1e-9)


def test_ten_million_steps():
    steps = 10**7
    coin = Hmm([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.25, 0.75], [0.25, 0.75]])
    seen = np.zeros(steps, np.int32)
    assert coin.log_likelihood(seen) == pytest.approx(steps * math.log(0.25), rel=1e-14)
    best = math.log(0.5) + (steps - 1) * math.log(0.9) + steps * math.log(0.25)
    assert coin.viterbi(seen).log_probability == pytest.approx(best, rel=1e-13)
    assert np.ptp(coin.forward_backward(seen).probabilities) < 1e-12


@pytest.mark.parametrize("rare", [1e-3, 1e-300, 5e-324])
def test_a_state_that_falls_far_behind_is_not_lost(rare):
    """Only the first state emits the last symbol, so the path has never left it."""
    steps = 3_000_000 if rare == 1e-3 else 1000
    model = Hmm([1, 0], [[0.5, 0.5], [0, 1]], [[rare, 1 - rare], [1, 0]])
    seen = np.append(np.zeros(steps, np.int32), 1)
    expected = steps * (math.log(0.5) + math.log(rare)) + math.log1p(-rare)
    smoothed = model.forward_backward(seen)
    assert smoothed.log_likelihood == pytest.approx(expected, rel=1e-13)
    assert np.abs(smoothed.probabilities - [1, 0]).max() < 1e-12
    assert not model.viterbi(seen).states.any()


def test_a_long_sequence_gives_what_its_independent_parts_do():
    """Its rows are not all kept. After symbol 2 the state is known, so the past does not count."""
    emissions = [[0.6, 0.3, 0.1], [0.2, 0.8, 0], [0.5, 0.5, 0]]
    moves = random_model("categorical", 3).transitions
    model = Hmm(moves[0], moves, emissions)
    part, repeats = np.append(model.sample(1000).observations, 2), 2200
    whole = np.tile(part, repeats)
    path = model.viterbi(whole).states  # Paths may tie, so its probability is compared.
    factors = moves[np.append(0, path[:-1]), path] * model.emissions[path, whole]
    best = model.viterbi(part).log_probability
    assert np.log(factors).reshape(repeats, -1).sum(axis=1) == pytest.approx(best, rel=1e-13)
    smoothed = model.forward_backward(whole).probabilities.reshape(repeats, -1, 3)
    assert np.abs(smoothed - model.forward_backward(part).probabilities).max() < 1e-12
    long, short = (
        model.baum_welch(seen, max_iterations=1).model for seen in (whole, np.tile(part, 2))
    )
    assert long.emissions == pytest.approx(short.emissions, rel=1e-10)
    assert long.transitions[1:] == pytest.approx(short.transitions[1:], rel=1e-10)


def test_a_long_path_through_many_states():
    """Each state shows itself, so the path is the sequence."""
    model = Hmm(np.full(9, 1 / 9), random_model("categorical", 9).transitions, np.eye(9))
    seen = model.sample(600_000).observations
    assert np.array_equal(model.viterbi(seen).states, seen)


def test_an_impossible_sequence_names_its_position():
    for method in (ONE_WAY.viterbi, ONE_WAY.log_likelihood, ONE_WAY.filter, ONE_WAY.baum_welch):
        with pytest.raises(ImpossibleSequenceError, match="sequence 1, position 3") as raised:
            method(["aab", "abbaa"])
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.sequence, error.position) == (1, 3)
    assert ONE_WAY.log_likelihood("b", allow_impossible=True) == -math.inf
    for never in (-math.inf, -1e30):
        with pytest.raises(ImpossibleSequenceError, match=r"^position 2"):
            Hmm([1, 0], np.eye(2)).forward_backward([[0, 0], [0, 0], [never, 0], [0, 0]])


def test_the_forms_of_a_batch():
    model = random_model("categorical", 3)
    each = [model.log_likelihood(seen) for seen in ([0, 1], np.array([[4], [2]]), [], [3.0])]
    assert model.log_likelihood([[0, 1], np.array([4, 2]), [], [3]]).tolist() == each
    assert model.log_likelihood(pd.Series([0, 1, 4, 2, 3]), [2, 2, 0, 1]).tolist() == each
    assert model.log_likelihood(np.array([[0, 1], [4, 2]], np.uint8)).tolist() == each[:2]
    assert model.log_likelihood([[4], [2]]) == each[1]
    assert [len(path.states) for path in UMBRELLA.viterbi([DAYS, DAYS[:2]])] == [5, 2]
    each = [REGIMES.log_likelihood(seen) for seen in ([0.5], [[1], [2]])]
    assert REGIMES.log_likelihood([[0.5], [1, 2]]).tolist() == each
    vectors = random_model("full", 2)
    seen = vectors.sample(6).observations
    halves = vectors.log_likelihood(seen, [3, 3]).tolist()
    assert vectors.log_likelihood(seen.reshape(2, 3, 3)).tolist() == halves
    assert vectors.log_likelihood([seen[:3].tolist(), seen[3:]]).tolist() == halves


def test_threads_change_nothing():
    model = random_model("diag", 12)
    seen, lengths = model.sample(120_000).observations, [100] * 1200
    one, three = (model.baum_welch(seen, lengths, max_iterations=1, threads=n) for n in (1, 3))
    assert np.array_equal(one.model.covariances, three.model.covariances)
    assert np.array_equal(*(model.log_likelihood(seen, lengths, threads=n) for n in (1, 3)))


def test_fitting_from_a_guess_finds_the_truth():
    seen = 1e9 + REGIMES.sample(20_000).observations
    fit = Hmm.guess(seen, 2).baum_welch(seen)
    order = np.argsort(fit.model.means)
    assert fit.converged
    assert np.all(np.diff(fit.log_likelihoods) > -1e-6)
    assert fit.model.means[order] - 1e9 == pytest.approx(REGIMES.means, abs=0.1)
    assert fit.model.covariances[order] == pytest.approx(REGIMES.covariances, rel=0.1)
    days = UMBRELLA.sample(20_000).observations
    assert Hmm.guess(days, 2).baum_welch(days).log_likelihood > UMBRELLA.log_likelihood(days) - 1


def test_fitting_degenerate_data():
    stuck = Hmm([1, 0], np.eye(2), means=[0, 7], covariances=[1, 2])
    model = stuck.baum_welch([3.0, 3.0, 3.0], min_variance=0.01).model
    assert (model.means.tolist(), model.covariances.tolist()) == ([3, 7], [0.01, 2])
    on_a_line = np.outer(REGIMES.sample(200).observations, [1, 2, 0])
    assert Hmm.guess(on_a_line, 3, kind="gaussian-full").baum_welch(on_a_line).converged
    kept = UMBRELLA.baum_welch(DAYS, fixed=["start", "emissions"]).model
    assert np.array_equal(kept.emissions, UMBRELLA.emissions)
    assert kept.start.tolist() == [0.5, 0.5]
    assert not UMBRELLA.baum_welch(DAYS, time_limit=0).converged


def test_results_pickle_with_their_format(monkeypatch):
    sample = UMBRELLA.sample(20, seed=1)
    seen = sample.observations
    results = [
        sample,
        UMBRELLA.viterbi(seen),
        UMBRELLA.forward_backward(seen),
        UMBRELLA.baum_welch(seen),
    ]
    for result in results:
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    with monkeypatch.context() as later:
        later.setattr("bellmanite.pickling.FORMAT", 99)
        stored = [pickle.dumps(result) for result in results]
    for each in stored:
        with pytest.raises(InputError, match="has format 99"):
            pickle.loads(each)


@pytest.mark.parametrize(
    "model", [UMBRELLA, REGIMES, random_model("full", 3), Hmm([1], [[1]], state_labels=[(1, "a")])]
)
def test_a_stored_model_is_the_same(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    for again in (Hmm.load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_equal(again._arguments(), model._arguments())
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match="has format 2, and this version of bellmanite reads 1"):
        Hmm.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Hmm([0.5, 0.5], [[1, 0], [0.5, 0.4]]), "transitions, state 1: .* sum to 0.9"),
        (lambda: Hmm([1], [[1]], [[2, -1]]), "emissions, state 0: probability 1 is -1"),
        (lambda: Hmm([1], [[1]], means=[0], covariances=[0]), "variance must be .* above 0"),
        (lambda: Hmm([1], [[1]], means=[[0, 0]], covariances=[[[2, 0], [1, 2]]]), "symmetric"),
        (lambda: UMBRELLA.viterbi(["yes", "noo"]), "position 1: unknown symbol 'noo'; did you"),
        (lambda: ONE_WAY.viterbi(["ab", "aN"]), "sequence 1, position 1: unknown symbol 'N'"),
        (
            lambda: Hmm([1], [[1]], [[1]]).viterbi([0, 2**32]),
            "position 1: the symbol is 4294967296",
        ),
        (lambda: Hmm([1], [[1]], [[1]]).viterbi([0, 0.5]), "position 1: unknown symbol 0.5"),
        (lambda: REGIMES.viterbi([0, math.nan]), "position 1: the observation is nan"),
        (lambda: REGIMES.viterbi(pd.DataFrame(np.ones((4, 2)))), r"shape \(steps, 1\)"),
        (lambda: ONE_WAY.viterbi(pd.DataFrame([["a", "b"]])), "the table has 2 columns"),
        (lambda: REGIMES.viterbi([1, 2, 3], [1, 1]), "lengths add up to 2, and 3 steps"),
        (lambda: Hmm([1], [[1]]).viterbi([[math.inf]]), "position 0: a log-likelihood is inf"),
        (lambda: REGIMES.baum_welch([]), "no observations"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_batches_of_texts_and_of_numbers():
    texts = ["a", "aab", ""]
    for given in (texts, np.array(texts), pd.Series(texts)):
        assert np.exp(ONE_WAY.log_likelihood(given)) == pytest.approx([1, 0.25, 1])
    rows = REGIMES.sample(12).observations.reshape(3, 4)
    assert REGIMES.log_likelihood(rows).tolist() == list(map(REGIMES.log_likelihood, rows))
    assert Hmm.guess([[1.0, 2, 3], [4.0, 5]], 1).means == pytest.approx([3])
    assert Hmm.guess(["GATTACA", "ACGGT"], 2).symbols == tuple("ACGT")
    assert Hmm.guess(["ATG", "GCA"], 2).symbols == ("ATG", "GCA")


def run(capsys, *words):
    assert main(["hmm", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("days.txt", "yes yes no yes yes\nno no\n"),
        ("days.txt", "\ufeffyes\r\nyes\r\nno\r\nyes\r\nyes\r\n\r\nno\r\nno"),
        ("days.csv", "Sequence;Observation\na;yes\nb;no\na;yes\na;no\na;yes\nb;no\na;yes\n"),
    ],
)
def test_the_command_reads_sequences(tmp_path, capsys, name, text):
    UMBRELLA.save(model := tmp_path / "model.json")
    (seen := tmp_path / name).write_text(text, newline="")
    found = run(capsys, "viterbi", seen, "--model", model)
    assert found["paths"] == [UMBRELLA.viterbi(DAYS).states.tolist(), ["dry", "dry"]]
    run(capsys, "posteriors", seen, "--model", model, "-o", tmp_path / "out.csv")
    rain = pd.read_csv(tmp_path / "out.csv")["P(rain)"][:5]
    assert rain.tolist() == pytest.approx(UMBRELLA.forward_backward(DAYS).probabilities[:, 0])


def test_the_command_reads_fasta_and_names_what_is_impossible(tmp_path, capsys):
    ONE_WAY.save(model := tmp_path / "model.json")
    (seen := tmp_path / "reads.fa").write_text(">first\naa\nbb\n")
    found = run(capsys, "likelihood", seen, "--model", model)
    assert found == {"sequences": ["first"], "log_likelihood": [pytest.approx(math.log(0.25))]}
    seen.write_text(">first\naa\n>second\naba\n")
    assert main(["hmm", "viterbi", str(seen), "--model", str(model)]) == 2
    assert "sequence second, position 2: the sequence is impossible" in capsys.readouterr().err


def test_the_command_fits(tmp_path, capsys):
    values = REGIMES.sample(500).observations
    expected = Hmm.guess(values, 2).baum_welch(values).log_likelihood
    pd.DataFrame({"gain": values}).to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    np.savetxt(tmp_path / "a.txt", values)
    model = tmp_path / "model.json"
    for source in ([tmp_path / "a.csv", "--column", "gain"], [tmp_path / "a.txt"]):
        found = run(capsys, "fit", *source, "--states", 2, "-o", model)
        assert found["log_likelihood"] == pytest.approx(expected)
        found = run(capsys, "likelihood", *source, "--model", model)
        assert found["log_likelihood"] == pytest.approx([expected])


DIGITS = Hmm([1], [[1]], [[0.25, 0.75]])


@pytest.mark.parametrize(
    ("model", "text", "expected"),
    [
        (DIGITS, "0110\n", [0, 1, 1, 0]),
        (DIGITS, "0.000000e+00\n1.000000e+00\n", [0, 1]),
        (DIGITS, "0 1 10 1\n", "position 2: unknown symbol '10'"),
        (REGIMES, "0,5\n\u22121,25\n", [0.5, -1.25]),
        (REGIMES, "0.5\n\nn/a\n", "line 3: found 'n/a', not a number"),
        (REGIMES, "day,observation\n1,0.5\n2,\n3,4.5\n", "line 3: observation is empty"),
        (DIGITS, "day,observation\n1,0\n2,\n3,1\n", "line 3: observation is empty"),
    ],
)
def test_the_command_loses_no_step_and_makes_none_up(tmp_path, capsys, model, text, expected):
    model.save(saved := tmp_path / "model.json")
    (seen := tmp_path / ("seen.csv" if "day" in text else "seen.txt")).write_text(text)
    if isinstance(expected, str):
        assert main(["hmm", "likelihood", str(seen), "--model", str(saved)]) == 2
        assert expected in capsys.readouterr().err
    else:
        found = run(capsys, "likelihood", seen, "--model", saved)
        assert found["log_likelihood"] == [model.log_likelihood(expected)]


def test_the_command_fits_lines_of_letters(tmp_path, capsys):
    (seen := tmp_path / "reads.txt").write_text("AACAAAGA\nTAAAAAAA\n")
    model = run(capsys, "fit", seen, "--states", 1)["model"]
    found = dict(zip(model["symbols"], model["emissions"][0], strict=True))
    assert found == pytest.approx({"A": 13 / 16, "C": 1 / 16, "G": 1 / 16, "T": 1 / 16})
