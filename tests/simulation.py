"""Simulated grids in which the true effects are known. `python tests/simulation.py` prints the rates."""

import numpy as np

from zhtk.evaluation.significance import ALPHA, ScoredRows, holm_correction

FOLDS = 5


def drawn_grid(random, rows, classes, seeds, luck, effect=0.0, recipes=8):
    """Rows differ in difficulty, each recipe suits each row by chance, and each fit is lucky or not."""
    true = random.choice(classes, rows, p=(shares := 1 / np.arange(1, classes + 1) ** 0.5) / shares.sum())
    folds, ease, mistakes = np.arange(rows) % FOLDS, random.normal(1.2, 1, rows), random.integers(1, classes, rows)

    def cell(gain):
        suits = random.normal(0, 0.2, rows) + random.normal(0, 0.1, (seeds, rows))
        lucky = random.normal(0, luck, (seeds, FOLDS))[:, folds]
        return np.where(ease + suits + lucky + gain > 0, true, (true + mistakes) % classes)

    # A gain of 0.1 in ease is 2 points of accuracy here.
    return ScoredRows(true, np.arange(rows), folds, classes), [cell(effect * 5 * (at == 1)) for at in range(recipes)]


def learnt_grid(random, rows, classes, recipes=8):
    """Real cross-validation of a centroid classifier. The recipes are equally good views of the same rows."""
    true, folds = random.integers(classes, size=rows), np.arange(rows) % FOLDS
    shared = 2 * np.eye(classes, 30)[true] + random.normal(size=(rows, 30))

    def cell():
        view, guesses = shared + random.normal(0, 0.5, shared.shape), np.zeros((1, rows), int)
        for fold in range(FOLDS):
            members = np.eye(classes)[true[folds != fold]]
            centres = members.T @ view[folds != fold] / members.sum(axis=0)[:, None]
            guesses[0, folds == fold] = (view[folds == fold] @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        return guesses

    return ScoredRows(true, np.arange(rows), folds, classes), [cell() for _ in range(recipes)]


def flagged(make, grids, *arguments, only=slice(None), **settings):
    """The share of grids in which a recipe is called different from the baseline."""
    random = np.random.default_rng(0)
    count = 0
    for _ in range(grids):
        scoring, (baseline, *others) = make(random, *arguments, **settings)
        count += min(holm_correction([scoring.compare(other, baseline).p for other in others])[only]) < ALPHA
    return count / grids


NO_EFFECT = {
    "2,000 rows, 10 classes": (drawn_grid, 2000, 10, 1, 0.0),
    "500 rows, 50 classes": (drawn_grid, 500, 50, 1, 0.0),
    "2,000 rows, fits vary by 1 point, 3 seeds": (drawn_grid, 2000, 10, 3, 0.05),
    "2,000 rows, fits vary by 3 points, 3 seeds": (drawn_grid, 2000, 10, 3, 0.15),
    "a real classifier on 300 rows": (learnt_grid, 300, 5),
    "a real classifier on 2,000 rows": (learnt_grid, 2000, 5),
}


def power(grids, seeds, luck):
    return flagged(drawn_grid, grids, 10_000, 10, seeds, luck, effect=0.02, only=slice(1))


if __name__ == "__main__":
    for name, (make, *arguments) in NO_EFFECT.items():
        print(f"| no effect | {name} | {flagged(make, 1000, *arguments):.1%} |", flush=True)
    unseeded = flagged(drawn_grid, 1000, 2000, 10, 1, 0.15)
    print(f"| no effect | 2,000 rows, fits vary by 3 points, 1 seed | {unseeded:.1%} |")
    print(f"| 2 points | 10,000 rows | {power(200, 1, 0):.1%} |")
    print(f"| 2 points | 10,000 rows, fits vary by 1 point, 3 seeds | {power(200, 3, 0.05):.1%} |")
