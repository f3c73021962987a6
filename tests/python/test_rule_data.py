"""A rule keeps the data that it was added with, however it gets at them."""

import importlib
import sys
import textwrap

import numpy as np
import pytest

import bellmanite as bm

# Each defines `rule`, and is followed by a change of one point in 1,000 that no probe visits.
WAYS = {
    "dict": ("data = {'p': [Z]}\nrule = lambda x: data['p'][0][x]", "data['p'][0][K] = 1"),
    "dict's method": ("data = {'p': Z}\nget = data.get\nrule = lambda x: get('p')[x]", "Z[K] = 1"),
    "helper": ("k = -1\ndef f(x): return x == k\nrule = lambda x: f(x)", "k = K"),
    "namespace": ("c = types.SimpleNamespace(k=-1)\nrule = lambda x: x == c.k", "c.k = K"),
    "class": ("class C: k = -1\nrule = lambda x: x == C.k", "C.k = K"),
    "module": ("import settings\nrule = lambda x: x == settings.k", "settings.k = K"),
    "module's helper": ("from settings import is_k as rule\nimport settings", "settings.k = K"),
    "partial": ("rule = functools.partial(lambda p, x: p[x], Z)", "Z[K] = 1"),
    "vectorized": ("ks = set()\nrule = np.vectorize(lambda x: x in ks)", "ks.add(K)"),
    "series": ("s = pd.Series(Z)\nrule = lambda x: s.to_numpy()[x]", "s[K] = 1"),
    "broadcast": ("b = np.broadcast_to(Z, (10**9, 1000))\nrule = lambda x: b[7, x]", "Z[K] = 1"),
    "sparse": (
        "m = scipy.sparse.lil_array((1, 1000))\nrule = lambda x: m.toarray()[0][x]",
        "m[0, K] = 1",
    ),
    "cached helper": (
        "k = -1\nf = functools.cache(lambda x: x == k)\nrule = lambda x: np.vectorize(f)(x)",
        "k = K",
    ),
    "closure": (
        """
        def make():
            k = -1
            def put(value):
                nonlocal k
                k = value
            def read(x, again=True):
                return read(x, False) if again else x == k
            return put, read
        put, rule = make()
        """,
        "put(K)",
    ),
    "method": (
        """
        class Base(abc.ABC):
            @property
            def special(self): return k
            def hit(self, x): return x == self.special
        @dataclasses.dataclass
        class Shop(Base):
            own: int = -1
            lock: object = dataclasses.field(default_factory=threading.Lock)
            def hit(self, x):
                assert isinstance(self, Shop) and dataclasses.replace(self) == self
                with self.lock:
                    return super().hit(x) | (x == self.own)
        k, shop = -1, Shop()
        rule = shop.hit
        """,
        "k = shop.own = K",
    ),
    "attributes from a dict": (
        """
        class Settings:
            def __init__(self): self.all = {"k": -1}
            def __getattr__(self, name): return self.all[name]
        c = Settings()
        rule = lambda x: x == c.k
        """,
        "c.all['k'] = K",
    ),
    "slots": (
        """
        @dataclasses.dataclass(slots=True)
        class Shop:
            k: int
            def __call__(self, x): return x == self.k
        rule = Shop(-1)
        """,
        "rule.k = K",
    ),
    "named tuple and enum": (
        """
        Kind = enum.Enum("Kind", "A B")
        held = collections.namedtuple("Held", "kind p")(Kind.A, Z)
        rule = lambda x: held.p[x] + (held.kind is not Kind.A)
        """,
        "Z[K] = 1",
    ),
}
START = """
import abc, collections, dataclasses, enum, functools, threading, types
import numpy as np, pandas as pd, scipy.sparse
Z, K = np.zeros(1000), 4
stage = lambda x: {"reward": rule(x)}
"""


@pytest.mark.parametrize("storage", ["table", "matrix_free"])
@pytest.mark.parametrize("way", WAYS)
def test_later_changes_do_not_reach_a_rule(way, storage, tmp_path, monkeypatch):
    (tmp_path / "settings.py").write_text("k = -1\ndef is_k(x): return x == k")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "settings", importlib.import_module("settings"))
    monkeypatch.setattr(sys.modules["settings"], "k", -1)
    names, models = {"__name__": "__main__"}, []
    for code in (START + textwrap.dedent(WAYS[way][0]), WAYS[way][1]):
        exec(code, names)
        models.append(bm.StructuredModel(x=range(1000)))
        models[-1].stage(names["stage"], storage=storage)
    paid = [np.flatnonzero(bm.solve(model, bm.FiniteHorizon(1)).values) for model in models]
    assert [states.tolist() for states in paid] == [[], [4]]


def test_a_rule_may_use_a_frozen_distribution():
    from scipy.stats import poisson

    demand = poisson(2)
    model = bm.StructuredModel(x=range(5))
    model.stage(lambda x: {"reward": demand.sf(x) + poisson.pmf(x, 2)})
    assert bm.solve(model, bm.FiniteHorizon(1)).values == pytest.approx(demand.sf(np.arange(5) - 1))
