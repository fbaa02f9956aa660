#!/usr/bin/env python3
"""Write backend/stats/tests/reference.json: small inputs, and what SciPy computes from them.

Needs `pip install scipy`.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

FIXTURE = Path(__file__).resolve().parent.parent / "backend/stats/tests/reference.json"
# The exposure of every count. It is so large that counting noise never sets a variance.
TOKENS = 1_000_000
RESAMPLES = 200_000

Array = NDArray[np.float64]
Case = dict[str, Any]


def half_width(result: Any, alpha: float) -> float:
    low, high = result.confidence_interval(1 - alpha)
    return float(high - low) / 2


def bootstrap_half_width(samples: list[Array], alpha: float) -> float:
    """Of the symmetric bootstrap-t, for one mean or the difference of two."""

    def centre_and_error(*drawn: Array, axis: int) -> tuple[Any, Any]:
        centre = sum(sign * values.mean(axis) for sign, values in zip([1, -1], drawn, strict=False))
        return centre, np.sqrt(sum(stats.sem(values, axis) ** 2 for values in drawn))

    observed, error = centre_and_error(*samples, axis=-1)

    def size_of_t(*drawn: Array, axis: int) -> Any:
        centre, own_error = centre_and_error(*drawn, axis=axis)
        return np.abs(centre - observed) / own_error

    result = stats.bootstrap(samples, size_of_t, n_resamples=RESAMPLES, method="percentile", rng=0)
    return float(np.quantile(result.bootstrap_distribution, 1 - alpha) * error)


def interval(name: str, first: Array, second: Array, *, paired: bool = False, alpha: float = 0.05) -> Case:
    """`name` is the method that is the widest for these values, and so sets the crate's interval."""
    first, second = first.round(3), second.round(3)
    samples = [first - second] if paired else [first, second]
    widths = {"bootstrap": bootstrap_half_width(samples, alpha)}
    if paired:
        widths["paired"] = half_width(stats.ttest_rel(first, second), alpha)
    else:
        widths["welch"] = half_width(stats.ttest_ind(first, second, equal_var=False), alpha)
        widths["pooled"] = half_width(stats.ttest_ind(first, second), alpha)
    assert widths[name] == max(widths.values()), (name, widths)
    return {
        "name": name,
        "paired": paired,
        "alpha": alpha,
        "sides": [first.tolist(), second.tolist()],
        "difference": first.mean() - second.mean(),
        "half_width": widths[name],
    }


def intervals(rng: np.random.Generator) -> list[Case]:
    def even(works: int, spread: float) -> Array:
        return rng.permutation(np.linspace(-spread, spread, works))

    def quantiles(distribution: Any, works: int) -> Array:
        values: Array = distribution.ppf((np.arange(works) + 0.5) / works)
        return values

    def skewed(works: int) -> Array:
        return quantiles(stats.lognorm(0.8), works)

    def long_tailed(works: int) -> Array:
        return quantiles(stats.cauchy, works)

    base = 5 * even(12, 1)
    return [
        interval("welch", 3 + 2 * long_tailed(12), long_tailed(16)),
        interval("pooled", 1 + even(6, 0.3), even(20, 2)),
        interval("pooled", 1 + even(6, 0.3), even(20, 2), alpha=0.005),
        interval("paired", base + 1 + long_tailed(12), base, paired=True),
        interval("bootstrap", 3 * skewed(12), skewed(14)),
        interval("bootstrap", base + skewed(12), base, paired=True),
    ]


def counts(rng: np.random.Generator, works: int, effects: list[float]) -> Array:
    """[works, outcomes], correlated over outcomes."""
    shared = rng.normal(0, 0.3, (works, 1))
    return np.round(10_000 * np.exp(shared + rng.normal(effects, 0.3, (works, len(effects)))))


def family(rng: np.random.Generator, works: tuple[int, int], effects: list[float], *, paired: bool) -> Case:
    """Exact single-step max-T p-values."""
    sides = [counts(rng, works[0], effects), counts(rng, works[1], [0.0] * len(effects))]
    rows = np.concatenate(sides)

    def t(first: NDArray[np.int64], second: NDArray[np.int64]) -> Any:
        pair = rows[first], rows[second]
        return (stats.ttest_rel(*pair) if paired else stats.ttest_ind(*pair, equal_var=False)).statistic

    indices = np.split(np.arange(len(rows)), [works[0]])

    def adjusted(fold: Any) -> list[float]:
        maxima = stats.permutation_test(
            indices,
            lambda first, second: fold(t(first.astype(int), second.astype(int))).max(),
            permutation_type="samples" if paired else "independent",
            n_resamples=np.inf,
        ).null_distribution
        return [float(np.mean(maxima >= observed - 1e-9)) for observed in fold(t(*indices))]

    return {
        "paired": paired,
        "sides": [side.astype(int).tolist() for side in sides],
        "above": adjusted(np.positive),
        "either": adjusted(np.abs),
    }


def strata(rng: np.random.Generator) -> Case:
    """Works on both sides of two blocks, with standard errors from leaving out each work in turn."""
    works = [8, 5]
    blocks = [[counts(rng, size, [0.4 * (1 - side)] * 4) for side in range(2)] for size in works]

    def difference(without: int | None) -> Any:
        gaps = [(first - second)[np.arange(len(first)) != without].mean(0) for first, second in blocks]
        return np.average(gaps, axis=0, weights=works) / TOKENS

    shifts = np.array([difference(work) - difference(None) for work in range(works[0])])
    return {
        "blocks": [[side.astype(int).tolist() for side in block] for block in blocks],
        "differences": difference(None).tolist(),
        "errors": np.sqrt((1 - 1 / works[0]) * (shifts**2).sum(0)).tolist(),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    effects = [1.2, 0.6, 0.3, 0.0, 0.0, -0.9]
    fixture = {
        "tokens": TOKENS,
        "intervals": intervals(rng),
        "families": [
            family(rng, (5, 6), [0.5], paired=False),
            family(rng, (6, 6), effects, paired=False),
            family(rng, (8, 8), effects, paired=True),
        ],
        "strata": strata(rng),
        "most_expected_after_zero": stats.chi2.ppf(0.975, 2) / 2,
    }
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in fixture.items()]
    FIXTURE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
