"""Result rows from `grid`, or from a user's own loop over `train` and `eval`, in one shape."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import mean, stdev
from typing import Any, cast

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.grid.rows import ResultRow
from zhtk.io.batch import Batch

_NUMBERS = (
    "macro_f1 macro_f1_sd accuracy accuracy_sd delta p vocab train_seconds test_seconds steps_seconds test_macro_f1"
    " rows training_rows class_count folds seeds"
)
_SHAPES: dict[str, Any] = {
    **dict.fromkeys(_NUMBERS.split(), int | float),
    **dict.fromkeys(("steps", "model", "kind", "name", "error", "command", "data"), str),
    **dict.fromkeys(("set", "relative", "versus", "classes", "valid", "semi", "teacher"), dict),
    **dict.fromkeys(("delta_ci", "macro_f1_ci", "confusions"), list),
}


def collect(batches: Iterable[Batch]) -> list[ResultRow]:
    from_grid: list[Record] = []
    runs: list[Record] = []
    latest: dict[str, Record] = {}
    for batch in batches:
        for position, record in enumerate(batch.records):
            record = {name: value for name, value in record.items() if value is not None}
            is_result = record.keys() & {"macro_f1", "error", "seconds"}
            if not is_result or not all(
                isinstance(record[name], _SHAPES[name]) for name in record.keys() & _SHAPES.keys()
            ):
                raise DataError(f"{batch.where(position)}: not a result of zhtk grid, train or eval")
            # In a summary of `train`, "baseline" is an object: the scores of always giving one answer.
            if isinstance(record.get("baseline"), bool) and {"steps", "model"} <= record.keys():
                from_grid.append(record)
            elif "seconds" in record:
                runs.append(record | record.get("valid", {}) | {"train_seconds": record["seconds"]})
                runs[-1]["made_from"] = _made_from(record)
                latest[record.get("model", "")] = runs[-1]
            elif record.get("model") in latest:  # an `eval` of the model that was just trained
                latest.pop(record["model"]).update(record)
            else:
                runs.append(record)
    rows = from_grid + _averaged([run for run in runs if "macro_f1" in run])
    if not rows:
        raise DataError("there are no scores to report. Give rows from zhtk grid, train or eval")
    return cast(list[ResultRow], rows)


def _averaged(runs: list[Record]) -> list[Record]:
    """Training runs that differ only in their seed are repeats, and give one row."""
    repeats = defaultdict(list)
    for at, run in enumerate(runs):
        # An `eval` alone does not show how its model was made, so it is a repeat of nothing.
        origin = run.get("made_from", at)
        repeats[run.get("kind", "model"), str(run.get("set", {})), run.get("steps", ""), str(origin)].append(run)
    rows: dict[tuple[str, str, str], Record] = {}
    for key, found in repeats.items():
        kind, _, steps, _ = key
        row = {"steps": steps, "model": kind}
        row |= {
            name: found[0][name]
            for name in ("set", "name", "rows", "macro_f1_ci", "classes", "confusions")
            if name in found[0]
        }
        if any(run.get("default_steps") for run in found):
            row["default_steps"] = True
        for name in "macro_f1", "accuracy", "train_seconds":
            if values := [run[name] for run in found if name in run]:
                row |= {name: mean(values)} | ({f"{name}_sd": stdev(values)} if len(values) > 1 else {})
        if alike := [other for other in repeats if other[:3] == key[:3] and other != key]:
            # Only its file, or its place in the input, tells it from the others.
            file = found[0].get("model")
            is_telling = file and all(repeats[other][0].get("model") != file for other in alike)
            row["model"] = f"{kind} ({file if is_telling else len(rows) + 1})"
        rows[row["model"], key[1], steps] = row
    rows_by_model = defaultdict(list)
    for (model, settings, _), row in rows.items():
        rows_by_model[model, settings].append(row)
    for model_rows in rows_by_model.values():
        base = _baseline(model_rows)
        for row in model_rows:
            row["baseline"] = row is base
            row["delta"] = None if base is None else row["macro_f1"] - base["macro_f1"]
    return list(rows.values())


def _baseline(rows: list[Record]) -> Record | None:
    """Return the row that one model's other rows are compared with: the one with the shortest recipe.

    A row with the default recipe was often meant to have no steps. Unless another row truly has none, the baseline
    that the user wanted is then missing, and no other row takes its place.
    """
    shortest = min(rows, key=lambda row: len(row["steps"]))
    if shortest["steps"] and any(row.get("default_steps") for row in rows):
        return None
    return shortest


def _made_from(run: Record) -> list[Any]:
    """What, beside kind, settings and recipe, sets one training run apart from another."""
    helps = [run.get(name, {}).get(key) for name, key in (("semi", "method"), ("teacher", "kind"))]
    return [run.get("rows"), run.get("scoring"), *helps]
