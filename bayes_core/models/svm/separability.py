"""Detection of hard-margin problems that are infeasible, before the fit starts."""

import numpy as np

from bayes_core.i18n import tr
from bayes_core.models.svm import qp
from bayes_core.models.svm.dual import DualProblem, NotSeparableError

_BATCH_SIZE = 100  # rows of each class in the first subset, and misclassified rows added in each round
_MAX_ROWS, _MAX_STEPS = 800, 60


def check_separability(problem: DualProblem) -> None:
    """Raise `NotSeparableError` if a subset of the rows is not separable.

    The subset grows by constraint generation: solve it, then add misclassified rows. Above `_MAX_ROWS` the check is
    left to `DualProblem.evaluate_point`, which tests every iterate of the fit.
    """
    X, t, kernel = problem.X, problem.t, problem.kernel
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    row_bytes = np.ascontiguousarray(X + 0.0).view(np.dtype((np.void, X.shape[1] * X.itemsize))).ravel()
    if not set(row_bytes[t > 0].tolist()).isdisjoint(row_bytes[t < 0].tolist()):
        raise NotSeparableError(tr("some rows have the same features but different classes"))
    order = np.random.default_rng(0).permutation(len(t))
    rows = np.concatenate([order[t[order] == sign][:_BATCH_SIZE] for sign in (1, -1)])
    while len(rows) <= _MAX_ROWS:
        subproblem = DualProblem(X[rows], t[rows], kernel, np.inf)
        for iterate in qp.solve_dual(subproblem, tol=1.0):
            if iterate.gap < 0.5 or iterate.n_steps >= _MAX_STEPS:
                break
        if iterate.primal == np.inf:
            raise problem.build_separability_error()
        margins = t * (kernel.compute_expansion(X - subproblem.centre, subproblem.X, iterate.beta) + iterate.intercept)
        margins[rows] = np.inf
        if not (misclassified := np.flatnonzero(margins <= 0)).size:
            return
        rows = np.concatenate([rows, misclassified[np.argsort(margins[misclassified])[:_BATCH_SIZE]]])
