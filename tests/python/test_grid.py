import pickle

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import bellmanite as bm
from bellmanite.control import Grid


@pytest.mark.parametrize("dimensions", range(1, 7))
def test_interpolation_and_gradient_agree_with_scipy(dimensions):
    rng = np.random.default_rng(dimensions)
    grid = Grid(*[(-1.0 - d, 2.0, int(rng.integers(2, 6))) for d in range(dimensions)])
    values = rng.normal(size=grid.shape)
    states = rng.uniform(-1, 2, (50, dimensions))
    expected = RegularGridInterpolator(grid.coordinates, values)(states)
    np.testing.assert_allclose(grid.interpolate(values, states), expected, atol=1e-12)
    for axis, spacing in enumerate(grid.spacings):
        slopes = RegularGridInterpolator(grid.coordinates, np.gradient(values, spacing, axis=axis))
        found = grid.gradient(values, states)[:, axis]
        np.testing.assert_allclose(found, slopes(states), atol=1e-12)
    np.testing.assert_array_equal(grid.states, np.meshgrid(*grid.coordinates, indexing="ij"))


def test_a_periodic_axis_wraps_and_others_are_cut_off():
    grid = pickle.loads(pickle.dumps(Grid(a=(0, 4, 4), b=(0, 1, 2), periodic="a")))
    a, b = grid.states
    assert list(grid.coordinates[0]) == [0, 1, 2, 3]
    assert grid.interpolate(a + b, [3.5, 7]) == 2.5
    assert grid.interpolate(a + b, [-7, -1]) == 1
    assert list(grid.gradient(a + b, [0, 0])) == [-1, 1]
    assert repr(grid) == "Grid(a=(0, 4, 4), b=(0, 1, 2), periodic=['a'])"


def test_a_point_beside_an_infinite_value_stays_finite():
    grid = Grid((0, 0.7, 8))
    values = np.where(np.arange(8) % 2, np.inf, 1.0)
    np.testing.assert_array_equal(grid.interpolate(values, grid.coordinates[0]), values)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Grid, "1 to 6 axes"),
        (lambda: Grid((1, 0, 5)), "must be finite and rise"),
        (lambda: Grid((0, np.nan, 5)), "must be finite and rise"),
        (lambda: Grid((0, 1, 1)), "at least 2 points"),
        (lambda: Grid((0, 1, 2.5)), "whole number"),
        (lambda: Grid((0, 1, 10**5), (0, 1, 10**30)), r"fewer than 2\^31"),
        (lambda: Grid((1, 1 + 1e-15, 100)), "too close"),
        (lambda: Grid(x=(0, 1, 2), periodic="y"), "no axis 'y'"),
        (lambda: Grid((0, 1, 2)).interpolate([1, 2, 3], 0), "grid's shape"),
        (lambda: Grid((0, 1, 2)).interpolate([1, 2], np.nan), r"\(x0=nan\) is not finite"),
        (lambda: Grid((0, 1, 2), (0, 1, 2)).gradient(np.eye(2), [1, 2, 3]), "2 components"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(bm.InputError, match=message):
        make()


def test_a_slice_is_plotted():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    grid = Grid(x=(-1, 1, 5), y=(-1, 1, 4), z=(0, 1, 3))
    x, y, z = grid.states
    ax = grid.plot(x + y * z, at={"z": 0.25}, level=0, ax=figure.add_subplot())
    np.testing.assert_allclose(ax.collections[0].get_array(), (x + y / 4)[..., 0].T)
    assert ax.get_xlim() == (-1.25, 1.25)
    assert ax.get_title("right") == "z = 0.25"
