"""The workloads of mixtures: a whole fit of a fixed number of iterations from a given start, timed per iteration."""

import functools
import importlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from case import ARRAY_PEERS, Case
from inputs import Inputs, in_parts
from peers import ArrayPeer

POINTS, COLUMNS, COMPONENTS, ITERATIONS = 1 << 24, 8, 16, 10
REGULARIZATION = 1e-6
NAMES = [f"c{column}" for column in range(COLUMNS)]

Model = tuple[Any, Any, Any]  # weights, means, and covariance matrices or their diagonals


def choose_start(is_full: bool) -> Model:
    means, variances = np.random.default_rng(0).random((2, COMPONENTS, COLUMNS))
    variances += 0.1
    return np.full(COMPONENTS, 1 / COMPONENTS), means, variances[:, None] * np.eye(COLUMNS) if is_full else variances


def write_model(path: Path, model: Model) -> None:
    kind = "full" if model[2].ndim == 3 else "diag"
    lines = ["[mixture]", "version=1", f"columns={';'.join(NAMES)}", f"covariance={kind}"]
    lines += [f"components={COMPONENTS}", "rows=0"]
    for component, (weight, mean, covariance) in enumerate(zip(*model, strict=True)):
        rows = (
            {f"covariance-{i}": row for i, row in enumerate(covariance)} if kind == "full" else {"variance": covariance}
        )
        lines += [f"[component {component}]", f"weight={weight}"]
        lines += [f"{key}={';'.join(map(str, row))}" for key, row in ({"mean": mean} | rows).items()]
    path.write_text("\n".join([*lines, "[end]", ""]))


def result_columns(model: Model) -> list[Any]:
    weights, means, covariances = model
    variances = [covariances[:, i, i] if covariances.ndim == 3 else covariances[:, i] for i in range(COLUMNS)]
    return [weights, *(means[:, i] for i in range(COLUMNS)), *variances]


def diagonal_sums(xp: Any, softmax: Any, x: Any, model: Model) -> Model:
    weights, means, variances = model
    parts = softmax(xp.log(weights) - 0.5 * ((x[:, None] - means) ** 2 / variances + xp.log(variances)).sum(-1))
    return parts.sum(0), parts.T @ x, parts.T @ (x * x)


def full_sums(xp: Any, softmax: Any, x: Any, model: Model) -> Model:
    """With the square expanded, so that both steps are products of matrices."""
    weights, means, covariances = model
    precisions = xp.linalg.inv(covariances)
    linear = (precisions * means[:, None]).sum(-1)
    constant = xp.log(weights) - 0.5 * (xp.linalg.slogdet(covariances)[1] + (linear * means).sum(-1))
    squares = (x[:, :, None] * x[:, None]).reshape(len(x), -1)
    parts = softmax(constant + x @ linear.T - 0.5 * (squares @ precisions.reshape(COMPONENTS, -1).T))
    return parts.sum(0), parts.T @ x, (parts.T @ squares).reshape(covariances.shape)


def maximise(sums: Model, ridge: Any) -> Model:
    shares, first, second = sums
    means = first / shares[:, None]
    if second.ndim == 2:
        return shares / shares.sum(), means, second / shares[:, None] - means * means + REGULARIZATION
    return shares / shares.sum(), means, second / shares[:, None, None] - means[:, :, None] * means[:, None] + ridge


def softmax_of(xp: Any, logs: Any) -> Any:
    parts = xp.exp(logs - xp.amax(logs, 1)[:, None])
    return parts / parts.sum(1)[:, None]


def add_exactly(columns: list[NDArray[Any]], pairs: Any, coefficients: NDArray[Any], part: slice) -> Any:
    """A log density is linear in 1, the columns and their products. Few, large calls keep threads from queueing."""
    points = [np.asarray(column)[part] for column in columns]
    block = min(1 << 15, len(points[0]))
    all_terms, all_parts = np.ones((coefficients.shape[1], block)), np.empty((COMPONENTS, block))
    all_totals, sums = np.empty(block), np.zeros(coefficients.shape)
    for first in range(0, len(points[0]), block):
        pieces = [column[first : first + block] for column in points]
        terms, parts, totals = (array[..., : len(pieces[0])] for array in (all_terms, all_parts, all_totals))
        x = np.stack(pieces, out=terms[1 : 1 + COLUMNS])
        for product, i, j in zip(terms[1 + COLUMNS :], *pairs, strict=True):
            np.multiply(x[i], x[j], out=product)
        np.exp(np.matmul(coefficients, terms, out=parts), out=parts)  # no point is far enough away to underflow
        parts /= parts.sum(0, out=totals)
        sums += parts @ terms.T
    return sums


def fit_exactly(columns: list[NDArray[Any]], model: Model) -> Model:
    """In f64, on all cores."""
    is_full, identity = model[2].ndim == 3, np.eye(COLUMNS)
    left, right = np.triu_indices(COLUMNS) if is_full else np.diag_indices(COLUMNS)
    for _ in range(ITERATIONS):
        weights, means, covariances = model
        precisions = np.linalg.inv(covariances if is_full else covariances[:, None] * identity)
        linear = np.einsum("kij,kj->ki", precisions, means)
        constant = np.log(weights) + 0.5 * (np.linalg.slogdet(precisions)[1] - (linear * means).sum(1))
        coefficients = np.column_stack(
            [constant, linear, (0.5 * identity - 1)[left, right] * precisions[:, left, right]]
        )
        with importlib.import_module("threadpoolctl").threadpool_limits(1):
            sums = np.sum(
                in_parts(len(columns[0]), functools.partial(add_exactly, columns, (left, right), coefficients)), 0
            )
        second = np.zeros((COMPONENTS, COLUMNS, COLUMNS))
        second[:, left, right] = second[:, right, left] = sums[:, 1 + COLUMNS :]
        second = second if is_full else second[:, left, right]
        model = maximise((sums[:, 0], sums[:, 1 : 1 + COLUMNS], second), REGULARIZATION * identity)
    return model


def with_arrays(start: Model, peer: ArrayPeer) -> Any:
    xp = peer.xp
    weights, means, covariances, ridge = (
        peer.upload(array.astype(np.float32)) for array in (*start, REGULARIZATION * np.eye(COLUMNS))
    )
    native = peer.library.nn.softmax if peer.module == "jax" else getattr(xp, "softmax", None)
    softmax = (lambda logs: native(logs, -1)) if native else functools.partial(softmax_of, xp)
    find_sums = full_sums if start[2].ndim == 3 else diagonal_sums

    def fit(*columns: Any) -> list[Any]:
        x, model = xp.stack(columns, 1), (weights, means, covariances)
        for _ in range(ITERATIONS):
            model = maximise(find_sums(xp, softmax, x, model), ridge)
        return result_columns(model)

    return fit


def with_scikit_learn(start: Model, *columns: NDArray[Any]) -> list[Any]:
    """It is given f64s, since its sums of this many f32s are wrong. It ends a fit with one more E step."""
    weights, means, covariances = start
    mixture = importlib.import_module("sklearn.mixture").GaussianMixture(
        COMPONENTS,
        covariance_type="full" if covariances.ndim == 3 else "diag",
        tol=0,
        reg_covar=REGULARIZATION,
        max_iter=ITERATIONS,
        init_params="random_from_data",
        weights_init=weights,
        means_init=means,
        precisions_init=np.linalg.inv(covariances) if covariances.ndim == 3 else 1 / covariances,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it has not converged
        mixture.fit(np.stack(columns, 1, dtype=np.float64))
    return result_columns((mixture.weights_, mixture.means_, mixture.covariances_))


def gmm(is_full: bool, inputs: Inputs) -> Case:
    """The points are uniform, so every component has a part in every point, and no work can be skipped."""
    columns = {name: inputs.uniform(name, inputs.size(POINTS)) for name in NAMES}
    start = choose_start(is_full)
    location = inputs.folder / f"start-{'full' if is_full else 'diag'}.gmm"
    write_model(location, start)
    kept = ["weight", *(f"mean_{name}" for name in NAMES), *(f"cov_{name}_{name}" for name in NAMES)]
    return Case(
        f'flowgmm load-location="{location}" iterations={ITERATIONS} tolerance=0 output=model'
        f' ! flowmap keep="{", ".join(kept)}"',
        columns,
        dict(zip(kept, result_columns(fit_exactly(list(columns.values()), start)), strict=True)),
        dict.fromkeys(ARRAY_PEERS, functools.partial(with_arrays, start))
        | {"numpy": functools.partial(with_scikit_learn, start)},
        rtol=2e-5,
        repeats=ITERATIONS,
    )


WORKLOADS: dict[str, Callable[[Inputs], Case]] = {
    "gmm": functools.partial(gmm, False),
    "gmm-full": functools.partial(gmm, True),
}
