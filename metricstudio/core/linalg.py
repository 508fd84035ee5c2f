"""Dense linear algebra that several packages need. Long products run in blocks, which are cancel points."""

import numpy as np

from metricstudio.core import progress

_BLOCK_VALUES = 1 << 22
_LARGEST_FULL_EIGEN = 1500
_POWER_ITERATIONS = 3


def row_blocks(count: int, width: int) -> list[slice]:
    """Slices of `range(count)` that each hold a few million values of rows this wide."""
    size = max(256, _BLOCK_VALUES // max(1, width))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def row_dots(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", A, B)


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, in place. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", X, X, dtype=np.float64))
    X /= np.where(lengths > 0, lengths, 1).astype(X.dtype)[:, None]
    return X


def product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A @ B, a block of A's rows at a time."""
    result = np.empty((len(A), B.shape[1]), np.result_type(A, B))
    for block in row_blocks(len(A), max(B.shape)):
        progress.checkpoint()
        np.matmul(A[block], B, out=result[block])
    return result


def scatter(X: np.ndarray) -> np.ndarray:
    """X'X in double precision."""
    total = np.zeros((X.shape[1], X.shape[1]))
    for block in row_blocks(*X.shape):
        progress.checkpoint()
        part = X[block].astype(np.float64, copy=False)
        total += part.T @ part
    return total


def gram(X: np.ndarray) -> np.ndarray:
    """XX' in X's precision, from the tiles of one triangle."""
    result = np.empty((len(X), len(X)), X.dtype)
    size = max(256, int(np.sqrt(2e10 / X.shape[1])))
    for top in range(0, len(X), size):
        for left in range(0, top + 1, size):
            progress.checkpoint()
            rows, columns = slice(top, top + size), slice(left, left + size)
            result[rows, columns] = tile = X[rows] @ X[columns].T
            result[columns, rows] = tile.T
    return result


def symmetric_eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, largest first, and eigenvectors as columns, with signs that rounding does not flip."""
    values, vectors = np.linalg.eigh(matrix.astype(np.float64, copy=False))
    signs = np.where(np.cos(np.arange(len(values))) @ vectors < 0, -1.0, 1.0)
    return values[::-1], (vectors * signs)[:, ::-1]


def leading_eigen(matrix: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenpairs of a positive semi-definite matrix; of a large one, by subspace iteration."""
    width = count + max(32, count // 4)
    if len(matrix) <= max(_LARGEST_FULL_EIGEN, 2 * width):
        values, vectors = symmetric_eigen(matrix)
        return values[:count], vectors[:, :count]
    basis = rng.standard_normal((len(matrix), width), np.float32).astype(matrix.dtype)
    for _ in range(_POWER_ITERATIONS + 1):
        basis = product(matrix, basis)
        basis = product(basis, inverse_root(scatter(basis), 1e-14)).astype(matrix.dtype)
    values, vectors = symmetric_eigen(product(basis.T, product(matrix, basis)))
    return values[:count], product(basis, vectors[:, :count])


def inverse_root(matrix: np.ndarray, tolerance: float) -> np.ndarray:
    """R with R' matrix R = I, leaving out directions below `tolerance` times the largest eigenvalue."""
    values, vectors = symmetric_eigen(matrix)
    kept = values > tolerance * values[0]
    return vectors[:, kept] / np.sqrt(values[kept])
