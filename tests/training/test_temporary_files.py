"""Input that is too large for memory waits in temporary files, and gives the same result."""

import pytest

import zhtk
from zhtk.core.disk_list import DiskList
from zhtk.training.plan import TrainingPlan


@pytest.mark.parametrize(
    ("earlier_steps", "arguments"),
    [("", {}), ("seg", {"model": "fasttext", "settings": {"epochs": 20}}), ("", {"semi": "em"})],
)
def test_training_from_temporary_files_gives_the_same_model(questions, monkeypatch, earlier_steps, arguments):
    def prepare(plan, data):
        prepared = real_prepare(plan, data)
        containers.append(type(prepared.examples.rows.texts))
        return prepared

    def predictions():
        return zhtk.train(zhtk.Recipe(earlier_steps)(rows), holdout=0.2, **arguments).predict(questions)

    containers, real_prepare = [], TrainingPlan.prepare
    monkeypatch.setattr(TrainingPlan, "prepare", prepare)
    rows = questions[:350] + [{"text": row["text"]} for row in questions[350:]]
    in_memory = predictions()
    monkeypatch.setattr("zhtk.features.ngrams.vocabulary._KEYS_AT_ONCE", 5000)
    monkeypatch.setattr("zhtk.core.disk_list.MAX_IN_MEMORY", 20)
    monkeypatch.setattr("zhtk.steps.running._ROWS_FOR_PROCESSES", 100)
    monkeypatch.setattr("zhtk.steps.running._BATCH_ROWS", 70)
    assert predictions() == in_memory
    assert containers == [list, DiskList]
