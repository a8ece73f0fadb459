import numpy as np
import pytest

from bayes_core.data import class_data, examples
from bayes_core.data.labelled import LabelledRecipe
from bayes_core.evaluation.plane import (
    Grid,
    build_pair_plane,
    build_principal_plane,
    compute_class_boundaries,
    compute_contour,
    find_most_separating_pair,
)

AXIS = np.linspace(-2, 2, 41)
U, V = np.meshgrid(AXIS, AXIS)
GRID = Grid(AXIS, AXIS, np.column_stack([U.ravel(), V.ravel()]))


def prepare_dataset(source):
    *features, label = source.frame.columns
    return LabelledRecipe(label, tuple(features)).prepare(source)


def compute_path_length(x, y):
    return np.nansum(np.hypot(np.diff(x), np.diff(y)))


def test_circular_contour_is_one_closed_line():
    x, y = compute_contour(GRID, np.hypot(U - 0.3, V), 1.23)
    assert np.isnan(x).sum() == 1
    assert (x[0], y[0]) == (x[-2], y[-2])
    np.testing.assert_allclose(np.hypot(x - 0.3, y)[:-1], 1.23, atol=2e-3)
    assert compute_path_length(x, y) == pytest.approx(2 * np.pi * 1.23, rel=2e-3)


def test_linear_contour_is_exact_and_skips_nan_cells():
    x, y = compute_contour(GRID, np.where(U > 1.01, np.nan, V - 0.5 * U - 0.01))
    np.testing.assert_allclose(y[:-1], 0.5 * x[:-1] + 0.01, atol=1e-12)
    assert (np.nanmin(x), np.nanmax(x)) == pytest.approx((-2, 1))


@pytest.mark.parametrize("value", [1.0, np.nan])
def test_field_without_a_crossing_has_an_empty_contour(value):
    x, y = compute_contour(GRID, np.full(U.size, value))
    assert x.shape == y.shape == (0,)
    x, y = compute_class_boundaries(GRID, np.tile([value, 0.0, -1.0], (U.size, 1)))
    assert x.shape == y.shape == (0,)


def test_boundaries_of_different_classes_are_not_joined():
    x, y = compute_class_boundaries(GRID, np.column_stack([-GRID.X[:, 0] - 0.95, GRID.X[:, 0] - 0.95, 0 * U.ravel()]))
    assert compute_path_length(x, y) == pytest.approx(8)


def test_contour_includes_every_crossing_of_a_random_field():
    values = np.random.default_rng(0).normal(size=U.shape)
    crossings = sum((np.diff(values > 0, axis=axis) != 0).sum() for axis in (0, 1))
    path = np.column_stack(compute_contour(GRID, values))
    assert len(np.unique(path[~np.isnan(path[:, 0])], axis=0)) == crossings


def test_boundaries_lie_where_the_top_two_scores_are_equal():
    directions = np.array([[1, 0.1], [-0.5, 0.9], [-0.4, -0.8]])
    path = np.column_stack(compute_class_boundaries(GRID, GRID.X @ directions.T))
    scores = path[np.hypot(*path.T) > 0.3] @ directions.T
    sorted_scores = np.sort(scores, axis=1)
    np.testing.assert_allclose(sorted_scores[:, -1], sorted_scores[:, -2], atol=1e-9)
    assert set(scores.argmin(axis=1)) == {0, 1, 2}


def test_pair_plane_uses_original_units_with_other_columns_at_their_means():
    dataset = prepare_dataset(class_data.iris())
    plane = build_pair_plane(dataset, 2, 0)
    np.testing.assert_allclose(plane.points, dataset.source.frame.iloc[:, [2, 0]])
    on_slice = plane.origin + plane.points @ plane.basis
    np.testing.assert_allclose(on_slice[:, [2, 0]], dataset.X[:, [2, 0]], atol=1e-12)
    np.testing.assert_allclose(on_slice[:, [1, 3]], 0, atol=1e-12)
    assert "all 4 features" in plane.note
    grid = plane.build_grid(5)
    np.testing.assert_allclose(dataset.recipe.to_original_units(grid.X)[:, 0].reshape(5, 5)[:, 0], grid.v)


def test_principal_plane_projection_is_orthogonal():
    dataset = prepare_dataset(class_data.wine())
    plane = build_principal_plane(dataset)
    np.testing.assert_allclose((dataset.X - plane.origin - plane.points @ plane.basis) @ plane.basis.T, 0, atol=1e-10)


def test_most_separating_pair_is_the_informative_columns():
    dataset = prepare_dataset(class_data.blobs(300, n_classes=3, n_features=8))
    assert find_most_separating_pair(dataset) == (0, 1)


def test_most_separating_pair_separates_the_closest_penguin_species():
    recipe = LabelledRecipe("Species", ("Bill depth (mm)", "Body mass (g)", "Bill length (mm)", "Island"))
    assert 2 in find_most_separating_pair(recipe.prepare(examples.penguins()))
