"""The off-topic detector spares short texts on the subject, and costs the ordinary rows little."""

from dataclasses import replace

import numpy as np
import pytest

import zhtk
from zhtk.core.errors import DamagedModelError
from zhtk.io.model_file.state import State
from zhtk.models.off_topic.detector import OffTopicDetector
from zhtk.models.off_topic.familiarity import Familiarity
from zhtk.models.off_topic.penalties import Penalties
from zhtk.models.predictions import OFF_TOPIC_REASON
from zhtk.text.greetings import built_in_greetings

OFF_TOPIC = ["甲状腺结节癌变的表现", "帮我放一首周杰伦的歌", "湖人队昨晚加时险胜"]


def scores_of(model, texts):
    return np.array([answer["score"] or 0 for answer in model.predict(texts)])


def is_called_unlike(model, texts):
    return np.array([answer.get("reason") == OFF_TOPIC_REASON for answer in model.predict(texts)])


def test_short_texts_are_not_off_topic_to_a_model_of_long_ones(questions):
    by_label = {}
    for row in questions[:300]:
        by_label.setdefault(row["label"], []).append(row["text"])
    long_rows = [
        {"text": "，".join(texts[start : start + 5]), "label": label}
        for label, texts in by_label.items()
        for start in range(0, len(texts), 5)
    ]
    model = zhtk.train(long_rows)
    short_texts = [built_in_greetings().remove(row["text"])[:8] for row in questions[300:]]
    assert is_called_unlike(model, short_texts).mean() <= 0.03
    assert not is_called_unlike(model, ["发票", "申报"]).any()
    assert is_called_unlike(model, OFF_TOPIC).all()


def test_held_out_rows_lose_little_of_their_score(questions):
    model = zhtk.train(questions[:300])
    texts = [row["text"] for row in questions[300:]]
    assert (scores_of(replace(model, off_topic_detector=None), texts) - scores_of(model, texts)).mean() < 0.008


@pytest.mark.parametrize(
    "messy",
    [
        "尊敬的领导您好，冒昧打扰，发票丢了怎么办？万分感谢，祝您生活愉快",
        "@快乐的小鱼 发票丢了怎么办",
        "发飘丢了怎么瓣",
    ],
)
def test_greetings_and_homophones_bring_no_penalty(questions, messy):
    zhtk.train(questions, holdout=0).save("m.zhtk")
    model = zhtk.load("m.zhtk")
    assert model.answers(model.prepare([{"text": messy}])).penalties.odds_factors == [1]


def test_a_penalty_takes_little_from_a_confident_answer():
    penalties = replace(Penalties.none(4), odds_factors=np.array([0.25, 0.25, 1e-4, 1]))
    assert penalties.apply(np.array([0.5, 0.98, 1, 1])) == pytest.approx([0.2, 0.925, 0.01, 1], abs=1e-3)


def test_a_detector_of_format_2_keeps_its_curve_of_caps(questions):
    model = zhtk.train(questions[:300], holdout=0)
    state = model.off_topic_detector.to_state()
    arrays = {name: state[name] for name in ("keys", "weights", "word_keys", "word_rows", "sizes", "low_score")}
    familiarity = Familiarity.from_state(State(arrays)).measure(["谢谢，发飘怎么开"]).familiarities[0]
    arrays["knots"] = familiarity + np.array([-1, 1, 2, 3, 4])
    replace(model, off_topic_detector=OffTopicDetector.from_state(State(arrays))).save("old.zhtk")
    answer = zhtk.load("old.zhtk").predict("谢谢，发飘怎么开")
    assert (answer["score"], answer["reason"]) == (0.26, OFF_TOPIC_REASON)


@pytest.mark.parametrize(
    "damage", [{"cutoff_lengths": [2, 1], "cutoffs": [0, 0]}, {"cutoff_lengths": [], "cutoffs": []}, {"cutoffs": [0]}]
)
def test_damaged_cutoffs_are_refused(questions, damage):
    arrays = zhtk.train(questions[:100], holdout=0).off_topic_detector.to_state()
    with pytest.raises(DamagedModelError):
        OffTopicDetector.from_state(State(arrays | {name: np.array(values) for name, values in damage.items()}))
