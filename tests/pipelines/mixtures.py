"""Gaussian mixtures in NumPy, SciPy and scikit-learn, and as flowgmm's files and tables."""

import configparser
import itertools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from harness import Flow
from tables import Table

Array = NDArray[Any]


def names_of(count: int) -> list[str]:
    return [f"c{column}" for column in range(count)]


def source(flow: Flow, points: Array, name: str = "input.csv") -> str:
    names = names_of(points.shape[1])
    types = dict.fromkeys(names, f"f{8 * points.itemsize}")
    return flow.source(dict(zip(names, points.T, strict=True)), types, name)


@dataclass
class Mixture:
    weights: Array
    means: Array
    covariances: Array  # whole matrices, of either kind
    kind: str
    rows: int = 0

    def terms(self, points: Array) -> Array:
        """The log of each component's weighted density at each point."""
        centred = points.astype(np.float64)[:, None] - self.means
        logs = [multivariate_normal(cov=cov).logpdf(centred[:, k]) for k, cov in enumerate(self.covariances)]
        return np.asarray(np.reshape(logs, (len(logs), -1)).T + np.log(self.weights))

    def log_densities(self, points: Array) -> Array:
        return np.asarray(logsumexp(self.terms(points), axis=1))

    def fit(self, points: Array, iterations: int, tolerance: float = 0) -> tuple["Mixture", Any]:
        """By scikit-learn, in f64, about the first point so that it keeps its digits."""
        origin, is_full = points[0].astype(np.float64), self.kind == "full"
        precisions = np.linalg.inv(self.covariances)
        fit = GaussianMixture(
            len(self.weights),
            covariance_type=self.kind,
            tol=tolerance,
            max_iter=iterations,
            init_params="random_from_data",
            weights_init=self.weights,
            means_init=self.means - origin,
            precisions_init=precisions if is_full else np.einsum("kii->ki", precisions),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that it has not converged
            fit.fit(points - origin)
        covariances = fit.covariances_ if is_full else fit.covariances_[:, None] * np.eye(len(origin))
        return Mixture(fit.weights_, fit.means_ + origin, covariances, self.kind, len(points)), fit

    def step(self, points: Array, rate: float) -> "Mixture":
        """Stepwise EM as Cappé and Moulines give it: the sufficient statistics are blended."""
        parts, identity = softmax(self.terms(points), axis=1) / len(points), np.eye(points.shape[1])
        squares = self.covariances + np.einsum("ki,kj->kij", self.means, self.means)
        kept = (1 - rate) * self.weights
        weights = kept + rate * parts.sum(0)
        means = (kept[:, None] * self.means + rate * parts.T @ points) / weights[:, None]
        new_squares = np.einsum("nk,ni,nj->kij", parts, points, points) + parts.sum(0)[:, None, None] * 1e-6 * identity
        squares = (kept[:, None, None] * squares + rate * new_squares) / weights[:, None, None]
        covariances = (squares - np.einsum("ki,kj->kij", means, means)) * (1 if self.kind == "full" else identity)
        return Mixture(weights, means, covariances, self.kind, self.rows + len(points))

    def save(self, flow: Flow, name: str = "start.gmm") -> str:
        """Returns the property that loads it."""
        file = configparser.ConfigParser()
        head = {"version": 1, "columns": ";".join(names_of(self.means.shape[1])), "covariance": self.kind}
        file.read_dict({"mixture": head | {"components": len(self.weights), "rows": self.rows}})
        for k, covariance in enumerate(self.covariances):
            matrix = {f"covariance-{i}": row for i, row in enumerate(covariance)}
            rows = {"weight": self.weights[k : k + 1], "mean": self.means[k]}
            rows |= matrix if self.kind == "full" else {"variance": covariance.diagonal()}
            file[f"component {k}"] = {key: ";".join(map(repr, row.tolist())) for key, row in rows.items()}
        file["end"] = {}
        with (flow.folder / name).open("w") as stream:
            file.write(stream)
        return f"load-location={name}"


def load(flow: Flow, name: str) -> Mixture:
    file = configparser.ConfigParser()
    file.read(flow.folder / name)
    head = file["mixture"]

    def read(key: str) -> Array:
        return np.array([file[f"component {k}"][key].split(";") for k in range(int(head["components"]))], float)

    means = read("mean")
    if head["covariance"] == "full":
        covariances = np.stack([read(f"covariance-{i}") for i in range(means.shape[1])], 1)
    else:
        covariances = read("variance")[:, None] * np.eye(means.shape[1])
    return Mixture(read("weight")[:, 0], means, covariances, head["covariance"], int(head["rows"]))


def as_table(model: Mixture, names: list[str] | None = None) -> Table:
    names = names or names_of(model.means.shape[1])
    pairs = itertools.combinations_with_replacement(range(len(names)), 2)
    return Table(
        {"component": range(len(model.weights)), "weight": model.weights}
        | {f"mean_{name}": model.means[:, i] for i, name in enumerate(names)}
        | {f"cov_{names[i]}_{names[j]}": model.covariances[:, i, j] for i, j in pairs if i == j or model.kind == "full"}
    )


def assert_close(actual: Mixture, expected: Mixture, tolerance: float) -> None:
    """Means and covariances are measured in each component's own deviations."""
    deviations = np.sqrt(np.einsum("kii->ki", expected.covariances))
    scales = np.einsum("ki,kj->kij", deviations, deviations)
    assert (actual.kind, actual.rows) == (expected.kind, expected.rows)
    assert np.abs(actual.weights - expected.weights).max() < tolerance
    assert np.abs((actual.means - expected.means) / deviations).max() < tolerance
    assert np.abs((actual.covariances - expected.covariances) / scales).max() < tolerance


def clouds(rows: int, columns: int, components: int, kind: str, spread: float = 2) -> tuple[Array, Mixture]:
    """Points in tilted clouds, which overlap unless `spread` is large, and a rough start for a fit."""
    random = np.random.default_rng([rows, columns, components])
    centres = spread * random.normal(size=(components, columns))
    tilts = np.eye(columns) + random.normal(size=(components, columns, columns)) / (3 * np.sqrt(columns))
    cloud = random.permutation(rows) % components
    points = centres[cloud] + np.einsum("nij,nj->ni", tilts[cloud], random.normal(size=(rows, columns)))
    means = centres + random.normal(size=centres.shape) / np.sqrt(columns)
    return points, Mixture(
        np.full(components, 1 / components), means, np.stack([2 * np.eye(columns)] * components), kind
    )
