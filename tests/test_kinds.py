"""The contract of every kind in the table."""

import pytest
from conftest import cli

import zhtk
from zhtk.models import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_trains_saves_and_predicts_the_same_in_a_new_process(kind, questions):
    model = zhtk.train(questions[:320], kind)
    rows = [*questions[320:], {"text": ""}, {"text": "鑫燚"}]
    answers = model.predict(rows, top=10)
    assert sum(row["pred"] == row["label"] for row in answers[:80]) >= 40
    assert sum(entry["score"] for entry in answers[3]["top"]) == pytest.approx(1, abs=1e-4)
    assert [row["pred"] for row in answers[80:]] == [None, None]
    assert model.predict(rows[3])["score"] == pytest.approx(answers[3]["score"], abs=1e-4)
    model.save("m.zhtk")
    assert cli("predict -m m.zhtk --top 10", rows).records == answers
