import numpy as np
import pytest
from helpers import cli, topical
from serving import ask, serving

import zhtk
from zhtk.analysis.explain import Explainer
from zhtk.core.errors import ZhtkError
from zhtk.models.titles import title_weight_of


def tickets(count, seed, has_useless_titles=False):
    """Each has a title on its topic, and a long body on any topics. A useless title is another row's."""
    titles, bodies = topical(count, seed), topical(8 * count, seed + 100)
    random = np.random.default_rng(seed)
    order = random.permutation(count) if has_useless_titles else range(count)
    return [
        {
            "标题": titles[order[at]]["text"],
            "内容": " ".join(bodies[other]["text"] for other in [at, at + count, *random.integers(8 * count, size=4)]),
            "类别": titles[at]["label"],
        }
        for at in range(count)
    ]


def as_plain_text(rows):
    return [{"text": f"{row['标题']} {row['内容']}", "label": row["类别"]} for row in rows]


def accuracy(model, rows):
    return np.mean([row["pred"] == row["label"] for row in model.predict(rows)])


def answers(records):
    return [(record["pred"], record["score"]) for record in records]


TRAIN, TEST = tickets(200, 1), tickets(400, 2)


@pytest.fixture(scope="module")
def model():
    return zhtk.train(TRAIN)


@pytest.mark.parametrize("kind", ["linear", "fasttext"])
def test_a_title_is_weighed_apart_from_the_body(kind):
    with_titles = zhtk.train(TRAIN, kind, holdout=0)
    plain = zhtk.train(as_plain_text(TRAIN), kind, holdout=0)
    assert accuracy(with_titles, TEST) > accuracy(plain, as_plain_text(TEST)) + 0.03
    for rows in as_plain_text(TEST), [{"text": row["标题"]} for row in TEST]:
        assert answers(with_titles.predict(rows)) == answers(plain.predict(rows))


def test_useless_titles_get_no_weight():
    assert title_weight_of(zhtk.train(tickets(200, 1, has_useless_titles=True), holdout=0).classifier) == 0


def test_a_textbook_kind_reads_only_the_text():
    assert title_weight_of(zhtk.train(TRAIN, "nb", holdout=0).classifier) == 0


def test_validation_rows_are_scored_with_their_titles():
    model = zhtk.train(TRAIN, valid=TEST)
    assert model.valid["accuracy"] == pytest.approx(accuracy(model, TEST), abs=1e-4)


def test_every_way_to_predict_gives_the_same_answers(model):
    model.save("m.zhtk")
    rows = [*TEST[:20], TEST[20] | {"标题": ""}, TEST[21] | {"内容": ""}]
    expected = answers(model.predict(rows))
    assert answers(map(model.predict, rows)) == expected
    assert answers(cli("norm --simplify | mask | predict -m m.zhtk", rows).records) == expected
    with serving("m.zhtk") as server:
        assert answers(ask(server, "/predict", {"records": rows})[1]["predictions"]) == expected


def test_a_pipe_trains_the_same_model():
    model = zhtk.train(TRAIN, steps="norm --simplify | seg")
    result = cli(f"{model.recipe} | train -o piped.zhtk", TRAIN)
    assert "the title is also scored alone" in result.err
    assert answers(zhtk.load("piped.zhtk").predict(TEST)) == answers(model.predict(TEST))


def test_the_explanation_adds_up_with_the_title(model):
    records = zhtk.Recipe()(TEST[:5])
    Explainer(model).add_explanations(records, towards=0)
    assert answers(records) == answers(model.predict(TEST[:5]))
    explanations = [record["explanation"] for record in records]
    constants = [each["total"] - sum(word["weight"] for word in each["words"]) for each in explanations]
    assert np.ptp(constants) < 0.01


def test_a_weight_out_of_range_is_refused():
    model = zhtk.train(TRAIN, holdout=0)
    model.classifier.state["title_weight"][0] = 2
    model.save("m.zhtk")
    with pytest.raises(ZhtkError, match="title_weight"):
        zhtk.load("m.zhtk")
