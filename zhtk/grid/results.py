"""A grid's result rows: scores, costs, and which differences are real."""

from collections import Counter
from itertools import combinations
from statistics import mean, median

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.f1 import macro_f1
from zhtk.evaluation.metrics import score
from zhtk.evaluation.significance import ALPHA, Difference, ScoredRows, holm
from zhtk.grid.rows import ResultRow, figure
from zhtk.grid.runner import Grid

_RELATIVE = ("vocab", "train_seconds", "test_seconds", "accuracy")


class Results:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._rows: dict[int, ResultRow] = {}
        self._predictions: dict[int, Array] = {}
        self._choosing = self._scoring(range(grid.choosing))
        self._testing = self._scoring(range(grid.choosing, len(grid.splits))) if grid.setup.test is not None else None

    def _scoring(self, splits: range) -> ScoredRows:
        examples = self._grid.examples
        rows = [np.flatnonzero(self._grid.splits[split].scored) for split in splits]
        at, folds = np.concatenate(rows), np.repeat(splits, list(map(len, rows)))
        return ScoredRows(self._grid.true_classes[at], examples.groups[at], folds, len(self._grid.true_names))

    def finished(self) -> dict[int, ResultRow]:
        """A row for each cell that is done, before any test."""
        for at in range(len(self._grid.cells)):
            if at not in self._rows and self._grid.is_finished(at):
                self._rows[at] = self._row(at)
        return {at: row.copy() for at, row in sorted(self._rows.items())}

    def _gather(self, cell: int, splits: range) -> Array:
        grid = self._grid
        parts = [grid.outcomes[run].predictions for run in grid.runs[cell] if run.split in splits]
        joined = np.concatenate(parts).reshape(len(parts) // len(splits), -1).astype(np.int64)
        return np.where(joined == len(grid.data.class_names), len(grid.true_names), joined)

    def _row(self, at: int) -> ResultRow:
        grid, scoring = self._grid, self._choosing
        cell = grid.cells[at]
        row: ResultRow = {
            "steps": str(grid.data.recipe + grid.added[at]),
            "model": cell.kind,
            "set": dict(cell.settings),
        }
        if cell.name:
            row["name"] = cell.name
        row["baseline"] = cell.is_baseline
        if at in grid.errors:
            return row | {"error": grid.errors[at]}
        predictions = self._predictions[at] = self._gather(at, range(grid.choosing))
        runs = [(scoring.true[rows], guesses[rows]) for guesses in predictions for rows in scoring.fold_rows]
        outcomes = [grid.outcomes[run] for run in grid.runs[at] if run.split < grid.choosing]
        row |= {
            "macro_f1": scoring.macro_f1(predictions),
            "macro_f1_sd": _sd([macro_f1(true, guesses, None, scoring.class_count) for true, guesses in runs]),
            "accuracy": float((predictions == scoring.true).mean()),
            "accuracy_sd": _sd([(true == guesses).mean() for true, guesses in runs]),
            "delta": None,
            "delta_ci": None,
            "p": None,
            "significant": None,
            "vocab": round(mean(done.vocab for done in outcomes)),
            "features": round(mean(done.features for done in outcomes)),
            "train_seconds": round(median(done.train_seconds for done in outcomes), 5),
            "test_seconds": round(median(done.test_seconds for done in outcomes), 5),
            "steps_seconds": round(grid.steps_seconds[at], 5),
            "rows": len(scoring.true),
            "training_rows": int((grid.training_data.classes >= 0).sum()),
            "class_count": len(grid.data.class_names),
            "folds": grid.choosing,
            "seeds": len(predictions),
        }
        if self._testing:
            on_test = self._gather(at, range(grid.choosing, len(grid.splits)))
            row["test_macro_f1"] = self._testing.macro_f1(on_test)
            row["test_accuracy"] = float((on_test == self._testing.true).mean())
        return row

    def judged(self) -> dict[int, ResultRow]:
        """The finished rows, with each compared to its baseline, to the best, and to the other kinds."""
        rows = self.finished()
        scored = {at: row for at, row in rows.items() if "error" not in row}
        if scored:
            self._add_changes(scored)
            self._add_ties(scored)
            self._add_duels(scored)
        return rows

    def _test(self, pairs: list[tuple[int, int]]) -> list[tuple[Difference, float]]:
        differences = [self._choosing.compare(self._predictions[one], self._predictions[other]) for one, other in pairs]
        return list(zip(differences, holm([difference.p for difference in differences]), strict=True))

    def _add_changes(self, rows: dict[int, ResultRow]) -> None:
        cells = self._grid.cells
        baselines = {cells[at].kind: at for at in rows if cells[at].is_baseline}
        pairs = [(at, baselines[cells[at].kind]) for at in rows if cells[at].kind in baselines]
        for at, base in pairs:
            rows[at]["relative"] = {
                name: _ratio(figure(rows[at], name), figure(rows[base], name)) for name in _RELATIVE
            }
            rows[at] |= {"delta": 0.0, "significant": False}
        pairs = [(at, base) for at, base in pairs if at != base]
        for (at, _), (difference, p) in zip(pairs, self._test(pairs), strict=True):
            interval = [difference.low, difference.high]
            rows[at] |= {"delta": difference.delta, "delta_ci": interval, "p": p, "significant": p < ALPHA}

    def _add_ties(self, rows: dict[int, ResultRow]) -> None:
        best = max(rows, key=lambda at: rows[at]["macro_f1"])
        others = [at for at in rows if at != best]
        for at, (_, p) in zip(others, self._test([(at, best) for at in others]), strict=True):
            # What is really worse than its baseline is worse than the best too, though that test has less power.
            is_worse = bool(rows[at]["significant"]) and (rows[at]["delta"] or 0) < 0
            rows[at] |= {"best": False, "tied_with_best": p >= ALPHA and not is_worse}
        sets = [(name,) for name in self._grid.true_names]
        pairs = Counter(zip(self._choosing.true.tolist(), self._predictions[best][0].tolist(), strict=True))
        detail = score(
            {(sets[true], sets[guess] if guess < len(sets) else None): count for (true, guess), count in pairs.items()}
        )
        rows[best] |= {
            "best": True,
            "tied_with_best": True,
            "classes": detail["classes"],
            "confusions": detail["confusions"],
        }

    def _add_duels(self, rows: dict[int, ResultRow]) -> None:
        cells = self._grid.cells
        recipes = {at: row.get("name", row["steps"]) for at, row in rows.items()}
        pairs = [(one, other) for one, other in combinations(rows, 2) if recipes[one] == recipes[other]]
        for (one, other), (difference, p) in zip(pairs, self._test(pairs), strict=True):
            verdicts = ("tie", "tie") if p >= ALPHA else ("win", "loss") if difference.delta > 0 else ("loss", "win")
            rows[one].setdefault("versus", {})[cells[other].variant] = verdicts[0]
            rows[other].setdefault("versus", {})[cells[one].variant] = verdicts[1]


def _ratio(ours: float | None, base: float | None) -> float | None:
    return round(ours / base, 4) if base and ours is not None else None


def _sd(values: list[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
