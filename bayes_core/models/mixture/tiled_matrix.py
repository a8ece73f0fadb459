"""The data matrix in the SIMD layout that kernels read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayes_core.compiled.simd import WIDTH, allocate_vectors


@dataclass(frozen=True, eq=False)
class TiledMatrix:
    """Rows stored in tiles of `WIDTH`, optionally with duplicate rows grouped."""

    tiles: np.ndarray  # (T, D, WIDTH); the last tile is padded with copies of the last row
    weights: np.ndarray  # (T, WIDTH): the multiplicity of each stored row, and 0 for padding
    n_rows: int  # stored, without padding
    group_indices: np.ndarray | None = None  # the stored row for each row of the data, if duplicates are grouped

    @classmethod
    def from_rows(cls, X: np.ndarray, counts: np.ndarray | int = 1, group_indices: np.ndarray | None = None) -> Self:
        n_rows, n_features = X.shape
        n_full, remainder = divmod(n_rows, WIDTH)
        n_tiles = n_full + bool(remainder)
        tiles, weights = allocate_vectors(n_tiles, n_features), allocate_vectors(n_tiles)
        tiles[:n_full] = X[: n_full * WIDTH].reshape(n_full, WIDTH, n_features).mT
        tiles[n_full:] = X[-1][:, None]
        tiles[n_full:, :, :remainder] = X[n_full * WIDTH :].T
        weights.reshape(-1)[:n_rows] = counts
        return cls(tiles, weights, n_rows, group_indices)

    @classmethod
    def from_unique_rows(cls, X: np.ndarray) -> Self | None:
        """Group the duplicate rows of non-negative integers, or return None unless that halves the row count."""
        ranges = X.max(axis=0) + 1
        if np.log2(ranges).sum() > 62:
            return None
        shape = tuple(int(size) for size in ranges if size > 1) or (1,)
        varying = X[:, ranges > 1] if ranges.max() > 1 else X[:, :1]
        keys = np.ravel_multi_index(tuple(varying.astype(np.intp).T), shape)
        if keys.max() > 4 * len(keys):
            keys = np.unique(keys, return_inverse=True)[1]
        counts = np.bincount(keys)
        present = counts > 0
        if present.sum() * 2 > len(X):
            return None
        group_indices = (np.cumsum(present) - 1)[keys]
        representatives = np.empty(present.sum(), dtype=np.intp)
        representatives[group_indices] = np.arange(len(X))
        return cls.from_rows(X[representatives], counts[present], group_indices)

    def untile(self, values: np.ndarray) -> np.ndarray:
        """Convert `values` of shape (T, ..., WIDTH) to one entry for each row of the data."""
        values = np.moveaxis(values, -1, 1).reshape(-1, *values.shape[1:-1])
        return values[: self.n_rows] if self.group_indices is None else values[self.group_indices]

    def tile_labels(self, labels: np.ndarray) -> np.ndarray:
        """Convert the label of each stored row to float32 of shape (T, WIDTH), with -1 for padding."""
        tiled = allocate_vectors(len(self.tiles), dtype=np.float32)
        tiled.reshape(-1)[: self.n_rows] = labels
        tiled.reshape(-1)[self.n_rows :] = -1
        return tiled


def subsample_rows(X: np.ndarray, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    return X if len(X) <= max_rows else X[rng.choice(len(X), max_rows, replace=False)]


def standardize_columns(X: np.ndarray) -> np.ndarray:
    sds = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(sds > 0, sds, 1.0)
