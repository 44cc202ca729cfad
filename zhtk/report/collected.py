"""Result rows from `grid`, or from a user's own loop over `train` and `eval`, in one shape."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import mean, stdev
from typing import Any

from zhtk.errors import DataError
from zhtk.io.batch import Batch
from zhtk.rows import Record

_NUMBERS = (
    "macro_f1 macro_f1_sd accuracy accuracy_sd delta p vocab train_seconds test_seconds steps_seconds test_macro_f1"
)
_SHAPES: dict[str, Any] = {
    **dict.fromkeys(_NUMBERS.split(), int | float),
    **dict.fromkeys(("steps", "model", "kind", "name", "error", "command"), str),
    **dict.fromkeys(("set", "relative", "versus", "classes", "valid"), dict),
    **dict.fromkeys(("delta_ci", "confusions"), list),
}


def collect(batches: Iterable[Batch]) -> list[Record]:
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
            if {"baseline", "steps", "model"} <= record.keys():
                from_grid.append(record)
            elif "seconds" in record:
                runs.append(record | record.get("valid", {}) | {"train_seconds": record["seconds"]})
                latest[record.get("model", "")] = runs[-1]
            elif record.get("model") in latest:  # an `eval` of the model that was just trained
                latest.pop(record["model"]).update(record)
            else:
                runs.append(record)
    rows = from_grid + _averaged([run for run in runs if "macro_f1" in run])
    if not rows:
        raise DataError("there are no scores to report. Give rows from zhtk grid, train or eval")
    return rows


def _averaged(runs: list[Record]) -> list[Record]:
    """Runs of one kind, settings and recipe are repeats. A model's shortest recipe is its baseline."""
    repeats = defaultdict(list)
    for run in runs:
        repeats[run.get("kind", run.get("model", "model")), str(run.get("set", {})), run.get("steps", "")].append(run)
    rows = {}
    for (kind, settings, steps), found in repeats.items():
        row = {"steps": steps, "model": kind} | {
            n: found[0][n] for n in ("set", "name", "classes", "confusions") if n in found[0]
        }
        for name in "macro_f1", "accuracy", "train_seconds":
            if values := [run[name] for run in found if name in run]:
                row |= {name: mean(values)} | ({f"{name}_sd": stdev(values)} if len(values) > 1 else {})
        rows[kind, settings, steps] = row
    for key, row in rows.items():
        base = rows[min((other for other in rows if other[:2] == key[:2]), key=lambda other: len(other[2]))]
        row |= {"baseline": row is base, "delta": row["macro_f1"] - base["macro_f1"]}
    return list(rows.values())
