"""Result rows as tables and a recommendation, in no particular format."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean
from typing import NamedTuple

from zhtk.grid import presets
from zhtk.grid.rows import ResultRow, figure
from zhtk.report.language import Translator
from zhtk.report.table import Table

_MOST_IN_A_MATRIX = 5  # models, whose columns must fit a terminal or a printed page
_LONG_RECIPE = 40  # characters


class Advice(NamedTuple):
    sentence: str
    command: str | None = None


def plain_steps(row: ResultRow) -> list[str]:
    return (
        re.sub(r"@[0-9a-f]{12}\b", "", row["steps"]).replace(" --lexicon general", "").split(" | ")
        if row["steps"]
        else []
    )


def _shared_start(recipes: list[list[str]]) -> list[str]:
    """Return the steps that all of the recipes start with."""
    shared = []
    for steps in zip(*recipes, strict=False):
        if len(set(steps)) > 1:
            break
        shared.append(steps[0])
    return shared


def model_of(row: ResultRow) -> str:
    return " ".join([row["model"], *(f"{name}={value}" for name, value in row.get("set", {}).items())])


def seconds_of(row: ResultRow) -> float:
    return float(sum(figure(row, name) or 0 for name in ("steps_seconds", "train_seconds", "test_seconds")))


def points(fraction: float | None, signed: bool = False) -> str:
    return "" if fraction is None else f"{100 * fraction:{'+' if signed else ''}.2f}"


def _p_value(p: float | None) -> str:
    if p is None:
        return ""
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def _change(row: ResultRow) -> str:
    return points(row.get("delta"), signed=True) + "*" * bool(row.get("significant"))


@dataclass
class Comparison:
    all_rows: list[ResultRow]
    t: Translator

    def __post_init__(self) -> None:
        self.rows = [row for row in self.all_rows if "error" not in row]
        self.models = list(dict.fromkeys(map(model_of, self.all_rows)))
        self._default_steps = {row["steps"] for row in self.all_rows if row.get("default_steps")}
        self._spellings: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for row in self.all_rows:
            self._spellings[tuple(plain_steps(row))].add(row["steps"])
        self._shared_steps = self._steps_to_abbreviate()
        self.recipes = list(dict.fromkeys(map(self.recipe_of, self.all_rows)))
        self.best = max(self.rows, key=lambda row: row["macro_f1"], default=None)
        self.is_tested = any("tied_with_best" in row for row in self.rows)

    def _steps_of(self, row: ResultRow) -> list[str]:
        """Return the row's steps, with the digests of its lexicons only where two files have the same name."""
        steps = plain_steps(row)
        return row["steps"].split(" | ") if len(self._spellings[tuple(steps)]) > 1 else steps

    def _steps_to_abbreviate(self) -> list[str]:
        """Return the first steps of long recipes, if they all share them. Labels then show only what differs."""
        recipes = {row["steps"]: self._steps_of(row) for row in self.all_rows if row["steps"] and "name" not in row}
        if len(recipes) < 2 or max(len(" | ".join(steps)) for steps in recipes.values()) <= _LONG_RECIPE:
            return []
        shared = _shared_start(list(recipes.values()))
        return shared if len(" | ".join(shared)) > _LONG_RECIPE // 2 else []

    def recipe_of(self, row: ResultRow) -> str:
        if row.get("name"):
            return row["name"]
        if not row["steps"]:
            return self.t("no steps")
        steps = self._steps_of(row)
        if self._shared_steps and len(steps) > len(self._shared_steps):
            steps = ["…", *steps[len(self._shared_steps) :]]
        recipe = " | ".join(steps)
        return self.t("{steps} (default)", steps=recipe) if row["steps"] in self._default_steps else recipe

    def label_of(self, row: ResultRow) -> str:
        return " · ".join(self._names(row)) or model_of(row)

    def _names(self, row: ResultRow) -> list[str]:
        """Its model and its recipe, less what all rows share, which `description` gives once."""
        return [model_of(row)] * (len(self.models) > 1) + [self.recipe_of(row)] * (len(self.recipes) > 1)

    def _table(
        self, title: str, headers: list[str], cells: list[tuple[ResultRow, list[str]]], legend: str = ""
    ) -> Table:
        names = [self.t("model")] * (len(self.models) > 1) + [self.t("recipe")] * (len(self.recipes) > 1)
        table = Table(title, names + headers, [self._names(row) + rest for row, rest in cells], legend)
        return table.only([at for at in range(len(table.headers)) if any(row[at] for row in table.rows)])

    def description(self) -> list[str]:
        """What a reader needs who has only the report: the data, and what the recipes' names mean."""
        t, first, found = self.t, (self.rows or self.all_rows)[0], []
        if "data" in first and "training_rows" in first:
            data = t("Data: {data}, {training_rows:,} rows in {class_count:,} classes.", **first)
            way = (
                t("Scored in {folds} folds.", **first)
                if first["folds"] > 1
                else t("Scored on {rows:,} other rows.", **first)
            )
            found.append(f"{data} {way}")
        elif sizes := sorted({row["rows"] for row in self.rows if "rows" in row}):
            found.append(t("Rows scored: {rows}.", rows=", ".join(f"{size:,}" for size in sizes)))
        if len(self.models) == 1:
            found.append(t("Model: {name}.", name=self.models[0]))
        if len(self.recipes) == 1:
            found.append(t("Recipe: {name}.", name=self.recipes[0]))
        if self._shared_steps:
            shared = " | ".join(self._shared_steps)
            found.append(t("… stands for the steps that these recipes share: {steps}.", steps=shared))
        if self._default_steps and all(row["steps"] for row in self.all_rows):
            found.append(
                t(
                    "(default) marks the recipe that train chose by itself. For a baseline with no preprocessing, "
                    "give train --steps ''."
                )
            )
        return found + self._definitions()

    def _definitions(self) -> list[str]:
        meanings = {}
        features: dict[str, dict[str, None]] = defaultdict(dict)
        for row in (row for row in self.all_rows if "name" in row):
            own = [step for step in plain_steps(row) if presets.is_feature_step(step)]
            meanings[row["name"]] = " | ".join(step for step in plain_steps(row) if step not in own) or self.t(
                "no steps"
            )
            for step in own:
                features[step][row["model"]] = None
        if not meanings:
            return []
        added = [self.t("{kinds}: then {step}.", kinds=", ".join(kinds), step=step) for step, kinds in features.items()]
        if presets.compares_words_with_characters(meanings):
            added.append(self.t("Without seg, a word is one character."))
        return ["; ".join(f"{name} = {steps}" for name, steps in meanings.items()) + ".", " ".join(added)]

    def tables(self, is_narrow: bool = False) -> list[Table]:
        tables = [self._scores(is_narrow), self._costs(), self._effects(), self._duels(), self._failures()]
        return [table for table in tables if table.rows]

    def score_map(self) -> tuple[list[str], list[str], dict[tuple[str, str], ResultRow]]:
        """Recipes down and models across, unless the models are too many and the recipes fewer."""
        if len(self.models) > max(len(self.recipes), _MOST_IN_A_MATRIX) or len(self.recipes) == 1:
            return self.models, self.recipes, {(model_of(row), self.recipe_of(row)): row for row in self.rows}
        return self.recipes, self.models, {(self.recipe_of(row), model_of(row)): row for row in self.rows}

    def matrices(self) -> Iterator[Table]:
        """Recipe × model, as papers print it, in parts that fit a page."""

        def cell(row: ResultRow | None) -> str:
            if row is None:
                return "–"
            return points(row["macro_f1"]) + (
                "" if row.get("baseline") or row.get("delta") is None else f" ({_change(row)})"
            )

        down, across, rows = self.score_map()
        legend = self.t("Brackets hold the change from the kind's baseline, and * marks a real one.")
        for start in range(0, len(across) if self.rows else 0, _MOST_IN_A_MATRIX - 1):
            part = across[start : start + _MOST_IN_A_MATRIX - 1]
            cells = [[name, *(cell(rows.get((name, other))) for other in part)] for name in down]
            yield Table(self.t("Macro-F1 by recipe and model"), ["", *(f">{name}" for name in part)], cells, legend)

    def _scores(self, is_narrow: bool) -> Table:
        def spread(row: ResultRow, name: str) -> str:
            deviation = figure(row, f"{name}_sd")
            return points(figure(row, name)) + ("" if deviation is None or is_narrow else f" ±{100 * deviation:.1f}")

        def cells(row: ResultRow) -> list[str]:
            bounds = [points(bound, signed=True) for bound in row.get("delta_ci") or ()]
            own = " … ".join(map(points, row.get("macro_f1_ci", ())))
            change = [t("base") if row.get("baseline") else _change(row), " … ".join(bounds)]
            details = ["", ""] if is_narrow else [_p_value(row.get("p")), spread(row, "accuracy")]
            mark = t("best") if row is self.best else "≈" * bool(row.get("tied_with_best"))
            return [spread(row, "macro_f1"), own, *change, *details, points(row.get("test_macro_f1")), mark]

        t = self.t
        legend = t("These rows hold no predictions, so no difference is tested. zhtk grid tests them.")
        if self.is_tested:
            legend = t(
                "* marks a real change from the kind's baseline (Holm's p < .05). ≈ cannot be told from the best."
            )
            legend += " " + t("An interval is for one comparison, so it may exclude 0 where there is no *.")
            legend += "" if is_narrow else " " + t("± is the spread over folds and seeds.")
        names = t("Macro-F1"), t("95% interval"), t("change"), t("95% interval"), "p", t("Accuracy"), t("test F1")
        return self._table(
            t("Scores"), [*(f">{name}" for name in names), ""], [(row, cells(row)) for row in self.rows], legend
        )

    def _costs(self) -> Table:
        def cost(row: ResultRow, name: str, form: str) -> str:
            value, ratio = figure(row, name), row.get("relative", {}).get(name)
            return "" if value is None else format(value, form) + ("" if ratio is None else f" {ratio:4.0%}")

        t, forms = self.t, {"vocab": ",", "train_seconds": ".3f", "test_seconds": ".3f", "steps_seconds": ".2f"}
        cells = [(row, [cost(row, *pair) for pair in forms.items()]) for row in self.rows if seconds_of(row)]
        headers = [f">{name}" for name in (t("words"), t("train, s"), t("predict, s"), t("steps, s"))]
        legend = t(
            "Percentages are of the kind's baseline. Training and prediction are for one fold; steps for all rows."
        )
        return self._table(t("Costs"), headers, cells, legend if self.is_tested else "")

    def _effects(self) -> Table:
        """Of each step against none, and of each value of a setting against its first."""
        scores = {
            (
                row["model"],
                tuple(row.get("set", {}).items()),
                tuple(step for step in plain_steps(row) if step != "seg --mode char"),
            ): row["macro_f1"]
            for row in self.rows
        }
        firsts = {(kind, key): value for kind, settings, _ in reversed(scores) for key, value in settings}
        changes = defaultdict(list)
        for (kind, settings, steps), score in scores.items():
            others = {step: (settings, steps[:at] + steps[at + 1 :]) for at, step in enumerate(steps)}
            for key, value in settings:
                if value != (first := firsts[kind, key]):
                    others[f"{key}={first} → {value}"] = tuple((dict(settings) | {key: first}).items()), steps
            for name, other in others.items():
                if (kind, *other) in scores:
                    changes[name].append(score - scores[kind, *other])
        rows = [
            [name, *(points(value, signed=True) for value in (mean(found), min(found), max(found))), str(len(found))]
            for name, found in sorted(changes.items(), key=lambda pair: -mean(pair[1]))
        ]
        t = self.t
        headers = ["", *(f">{name}" for name in (t("mean"), t("least"), t("most"), t("pairs")))]
        legend = t("Points of macro-F1, over the pairs of cells that differ in that alone.")
        return Table(t("The effect of each step and setting"), headers, rows, legend)

    def _duels(self) -> Table:
        t, verdicts = self.t, ("win", "tie", "loss")
        counts = Counter((model_of(row), *pair) for row in self.rows for pair in row.get("versus", {}).items())
        models = self.models if counts else []
        if len(models) > _MOST_IN_A_MATRIX:
            totals = [
                [model, *(str(sum(counts[model, other, one] for other in models)) for one in verdicts)]
                for model in models
            ]
            headers = [t("model"), *(f">{name}" for name in (t("wins"), t("ties"), t("losses")))]
            legend = t("Against every other model, on each recipe that both had. A tie is no real difference.")
            return Table(t("Win-tie-loss"), headers, totals, legend)

        def record(model: str, other: str) -> str:
            results = [counts[model, other, verdict] for verdict in verdicts]
            return "-".join(map(str, results)) if any(results) else ""

        rows = [[f"({at}) {model}", *(record(model, other) for other in models)] for at, model in enumerate(models, 1)]
        legend = t("The row's model against the column's, on each recipe that both had. A tie is no real difference.")
        return Table(t("Win-tie-loss"), [t("model"), *(f">({at + 1})" for at in range(len(models)))], rows, legend)

    def _failures(self) -> Table:
        cells = [(row, [row["error"]]) for row in self.all_rows if "error" in row]
        return self._table(self.t("Failed cells"), [self.t("cause")], cells)

    def _title(self, row: ResultRow) -> str:
        steps = f"'{' | '.join(plain_steps(row))}'" if row["steps"] else self.t("no steps")
        return self.t("{model} with {steps}", model=model_of(row), steps=steps) + (
            f" ({row['name']})" if row.get("name") else ""
        )

    def advice(self) -> Iterator[Advice]:
        t, best = self.t, self.best
        if best is None:
            return
        sentence = t(
            "Use {cell}. It scored highest: macro-F1 {score}.", cell=self._title(best), score=points(best["macro_f1"])
        )
        if "test_macro_f1" in best:
            sentence += " " + t("On the test rows it scored {score}.", score=points(best["test_macro_f1"]))
        yield Advice(sentence, best.get("command"))
        if not self.is_tested:
            return
        tied = [row for row in self.rows if row.get("tied_with_best")]
        if len(tied) > 1:
            # A tie can come of a noisy comparison, so none is advised that scores below a cell that is really worse.
            floor = max((row["macro_f1"] for row in self.rows if not row.get("tied_with_best")), default=0)
            cheapest = min((row for row in tied if row["macro_f1"] >= floor), key=seconds_of)
            others = t("Other cells that these rows cannot tell from it: {count}.", count=len(tied) - 1)
            if cheapest is best:
                yield Advice(others)
            else:
                share, score = seconds_of(cheapest) / seconds_of(best), points(cheapest["macro_f1"])
                cheap = t(
                    "A cheaper one is {cell}: {score}, in {share:.0%} of the time.",
                    cell=self._title(cheapest),
                    score=score,
                    share=share,
                )
                yield Advice(f"{others} {cheap}", cheapest.get("command"))
        elif len(self.rows) > 1:
            yield Advice(t("It is really better than every other cell."))
        if tested := [row for row in self.rows if row.get("p") is not None]:
            real = [row["delta"] or 0 for row in tested if row["significant"]]
            gains, losses = sum(delta > 0 for delta in real), sum(delta < 0 for delta in real)
            wording = t(
                "Changes from a baseline: {gains} really better, {losses} really worse, {noise} within noise.",
                gains=gains,
                losses=losses,
                noise=len(tested) - gains - losses,
            )
            yield Advice(wording)
