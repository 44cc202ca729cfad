"""`report` on what a user's own loop over `train` prints."""

from helpers import cli

from zhtk.io.batch import Batch
from zhtk.report.grid_comparison import Comparison
from zhtk.report.grid_formats import render
from zhtk.report.language import translator
from zhtk.report.read_results import read_results

DEFAULT = {"steps": "norm | mask | lower | seg", "default_steps": True}


def compare(*runs):
    summary = {"model": "lr.zhtk", "kind": "lr", "rows": 90, "seconds": 1.0}
    records = [summary | {"valid": {"macro_f1": 0.5 + at / 10}} | run for at, run in enumerate(runs)]
    return Comparison(read_results([Batch("loop.jsonl", records, range(len(records)))]), translator("en"))


def test_a_default_recipe_is_marked_and_nothing_stands_in_for_no_preprocessing():
    comparison = compare(DEFAULT, {"steps": "seg"}, {"steps": "seg | stop"})
    assert comparison.recipes == ["norm | mask | lower | seg (default)", "seg", "seg | stop"]
    assert not any(row["baseline"] or row["delta"] for row in comparison.rows)
    for form in "markdown", "html", "latex", "svg":
        assert b"For a baseline with no preprocessing" in render(comparison, form)
    assert b"default_steps" in render(comparison, "csv")


def test_what_train_prints_can_be_reported(questions):
    summaries = [cli(f"train --model nb {steps}", questions[:100]).json for steps in ("", "--steps ''")]
    default, bare = cli("report", summaries).records
    assert default["default_steps"] and not default["baseline"]
    assert bare["steps"] == "" and bare["baseline"]


def test_a_row_with_no_steps_is_the_baseline():
    comparison = compare(DEFAULT, {"steps": "seg"}, {"steps": ""})
    assert [row["baseline"] for row in comparison.rows] == [False, False, True]
    assert "--steps" not in " ".join(comparison.description())


def test_among_chosen_recipes_the_shortest_is_the_baseline():
    assert [row["baseline"] for row in compare({"steps": "seg | stop"}, {"steps": "seg"}).rows] == [False, True]
