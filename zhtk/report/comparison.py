"""Result rows as tables and a recommendation, in no particular format."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

from zhtk.core.errors import plural
from zhtk.grid.rows import ResultRow, figure


class Table(NamedTuple):
    title: str
    headers: list[str]  # one that starts with `>` marks numbers
    rows: list[list[str]]
    legend: str = ""


class Advice(NamedTuple):
    sentence: str
    command: str | None = None


def plain_steps(row: ResultRow) -> list[str]:
    return (
        re.sub(r"@[0-9a-f]{12}\b", "", row["steps"]).replace(" --lexicon general", "").split(" | ")
        if row["steps"]
        else []
    )


def recipe_of(row: ResultRow) -> str:
    return str(row.get("name") or " | ".join(plain_steps(row)) or "no steps")


def model_of(row: ResultRow) -> str:
    return " ".join([row["model"], *(f"{name}={value}" for name, value in row.get("set", {}).items())])


def seconds_of(row: ResultRow) -> float:
    return float(sum(figure(row, name) or 0 for name in ("steps_seconds", "train_seconds", "test_seconds")))


def points(fraction: float | None, signed: bool = False) -> str:
    return "" if fraction is None else f"{100 * fraction:{'+' if signed else ''}.2f}"


@dataclass
class Comparison:
    all_rows: list[ResultRow]

    def __post_init__(self) -> None:
        self.rows = [row for row in self.all_rows if "error" not in row]
        self.models = list(dict.fromkeys(map(model_of, self.all_rows)))
        self.recipes = list(dict.fromkeys(map(recipe_of, self.all_rows)))
        self.best = max(self.rows, key=lambda row: row["macro_f1"], default=None)
        self.is_tested = any("tied_with_best" in row for row in self.rows)

    def tables(self) -> list[Table]:
        tables = [self._scores(), self._costs(), self._effects(), self._duels(), self._failures()]
        return [_without_empty_columns(table) for table in tables if table.rows]

    def _scores(self) -> Table:
        def spread(row: ResultRow, name: str) -> str:
            deviation = figure(row, f"{name}_sd")
            return points(figure(row, name)) + ("" if deviation is None else f" ±{100 * deviation:.1f}")

        def cells(row: ResultRow) -> list[str]:
            change = (
                "base"
                if row.get("baseline")
                else points(row.get("delta"), signed=True) + "*" * bool(row.get("significant"))
            )
            p = _p_value(row.get("p"))
            mark = "best" if row is self.best else "≈" * bool(row.get("tied_with_best"))
            scores = spread(row, "macro_f1"), change, p, spread(row, "accuracy"), points(row.get("test_macro_f1"))
            return [model_of(row), recipe_of(row), *scores, mark]

        legend = (
            "± is the spread over folds and seeds. * marks a real change from the model's baseline (Holm-corrected "
            "p < .05). ≈ cannot be told from the best."
            if self.is_tested
            else "These rows hold no predictions, so no difference is tested. zhtk grid tests them."
        )
        headers = ["model", "recipe", ">macro-F1", ">change", ">p", ">accuracy", ">test F1", ""]
        return Table("Scores", headers, list(map(cells, self.rows)), legend)

    def _costs(self) -> Table:
        def cost(row: ResultRow, name: str, form: str) -> list[str]:
            ratio = row.get("relative", {}).get(name)
            return [
                "" if figure(row, name) is None else format(figure(row, name), form),
                "" if ratio is None else f"{ratio:.0%}",
            ]

        rows = [
            [
                *(model_of(row), recipe_of(row), *cost(row, "vocab", ",")),
                *(
                    *cost(row, "train_seconds", ".3f"),
                    *cost(row, "test_seconds", ".3f"),
                    cost(row, "steps_seconds", ".2f")[0],
                ),
            ]
            for row in self.rows
            if seconds_of(row)
        ]
        headers = ["model", "recipe", ">words", ">", ">train s", ">", ">predict s", ">", ">steps s"]
        legend = (
            "Percentages are of the model's baseline. Training and prediction are for one fold; steps for all rows."
        )
        return Table("Costs", headers, rows, legend if self.is_tested else "")

    def _effects(self) -> Table:
        scores = {(model_of(row), tuple(plain_steps(row))): row["macro_f1"] for row in self.rows}
        changes = defaultdict(list)
        for (model, steps), score in scores.items():
            for at, step in enumerate(steps):
                if (without := (model, steps[:at] + steps[at + 1 :])) in scores:
                    changes[step].append(score - scores[without])
        rows = [
            [step, *(points(value, signed=True) for value in (mean(found), min(found), max(found))), str(len(found))]
            for step, found in sorted(changes.items(), key=lambda pair: -mean(pair[1]))
        ]
        legend = "Points of macro-F1, over the pairs of cells that differ in that step alone."
        return Table("Each step's effect", ["step", ">mean", ">least", ">most", ">pairs"], rows, legend)

    def _duels(self) -> Table:
        counts = Counter((model_of(row), *pair) for row in self.rows for pair in row.get("versus", {}).items())

        def record(model: str, other: str) -> str:
            results = [counts[model, other, verdict] for verdict in ("win", "tie", "loss")]
            return "-".join(map(str, results)) if any(results) else ""

        rows = [[model, *(record(model, other) for other in self.models)] for model in self.models] if counts else []
        legend = "The row's model against the column's, on each recipe that both had. A tie is no real difference."
        return Table("Win-tie-loss", ["", *(f">{model}" for model in self.models)], rows, legend)

    def _failures(self) -> Table:
        rows = [[model_of(row), recipe_of(row), row["error"]] for row in self.all_rows if "error" in row]
        return Table("Failed cells", ["model", "recipe", "cause"], rows)

    def advice(self) -> Iterator[Advice]:
        best = self.best
        if best is None:
            return
        on_test = f" ({points(best['test_macro_f1'])} on the test rows)" if "test_macro_f1" in best else ""
        yield Advice(
            f"Use {_title(best)}. It scored highest: macro-F1 {points(best['macro_f1'])}{on_test}.", best.get("command")
        )
        if not self.is_tested:
            return
        tied = [row for row in self.rows if row.get("tied_with_best")]
        cheapest = min(tied, key=seconds_of)
        if len(tied) > 1:
            others = f"{plural(len(tied) - 1, 'other cell')} cannot be told from it on these rows"
            if cheapest is best:
                yield Advice(f"{others}, and none is cheaper.")
            else:
                cost = f"in {seconds_of(cheapest) / seconds_of(best):.0%} of the time"
                scored = f"The cheapest is {_title(cheapest)}: {points(cheapest['macro_f1'])}, {cost}."
                yield Advice(f"{others}. {scored}", cheapest.get("command"))
        elif len(self.rows) > 1:
            yield Advice("It is really better than every other cell.")
        if tested := [row for row in self.rows if row.get("p") is not None]:
            real = [row["delta"] or 0 for row in tested if row["significant"]]
            gains, losses = sum(delta > 0 for delta in real), sum(delta < 0 for delta in real)
            noise = len(tested) - gains - losses
            yield Advice(
                f"Changes from a baseline: {gains} really better, {losses} really worse, {noise} within noise."
            )


def _p_value(p: float | None) -> str:
    if p is None:
        return ""
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def _title(row: ResultRow) -> str:
    steps = f"'{' | '.join(plain_steps(row))}'" if row["steps"] else "no steps"
    return f"{model_of(row)} with {steps}" + (f" ({row['name']})" if row.get("name") else "")


def _without_empty_columns(table: Table) -> Table:
    kept = [at for at in range(len(table.headers)) if any(row[at] for row in table.rows)]
    return table._replace(
        headers=[table.headers[at] for at in kept], rows=[[row[at] for at in kept] for row in table.rows]
    )
