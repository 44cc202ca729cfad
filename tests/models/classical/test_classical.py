"""The classical kinds against scikit-learn, Vowpal Wabbit and slow, direct sums."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, topical
from scipy.special import logsumexp
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree

import zhtk
from zhtk import DataError, Recipe, UsageError
from zhtk.core.arrays import softmax
from zhtk.core.rows import Rows
from zhtk.core.vectors import Vectors
from zhtk.models import kind_class
from zhtk.models.base import Examples
from zhtk.models.classical.vw import as_lines
from zhtk.runtime.notes import note_handler


def examples_of(vectors, classes):
    classes = np.array(classes)
    names = list(map(str, range(classes.max() + 1)))
    return Examples(Rows([""] * len(classes), None, vectors), classes, names, np.arange(len(classes)))


def fit(kind, settings, examples):
    classifier = kind_class(kind)(kind, settings)
    classifier.fit(examples)
    return classifier


@pytest.fixture(scope="module", params=[10, 2])
def data(request, questions):
    vectors = (
        Recipe("vectorize --char-ngrams 2").fitted_on_records([{"text": row["text"]} for row in questions])[1].vectors
    )
    classes = np.unique([row["label"] for row in questions], return_inverse=True)[1] % request.param
    everything = examples_of(vectors, classes)
    return everything.where(np.arange(400) < 300), everything.where(np.arange(400) >= 300).rows


@pytest.mark.parametrize(
    ("kind", "settings", "peer"),
    [
        ("lr", {"tolerance": 1e-4}, linear_model.LogisticRegression(C=10, tol=1e-8, max_iter=1000)),
        ("svm", {"tolerance": 1e-4}, svm.LinearSVC()),
        ("svm", {"kernel": "rbf"}, svm.SVC(C=10, break_ties=True)),
        ("svm", {"kernel": "poly"}, svm.SVC(C=10, kernel="poly", degree=2, coef0=1, break_ties=True)),
        ("nb", {}, naive_bayes.MultinomialNB(alpha=0.1)),
        ("nb", {"variant": "complement"}, naive_bayes.ComplementNB(alpha=0.1)),
        ("nb", {"variant": "bernoulli"}, naive_bayes.BernoulliNB(alpha=0.1)),
        ("tree", {}, tree.DecisionTreeClassifier(random_state=0)),
        ("rf", {"trees": 15}, ensemble.RandomForestClassifier(15, random_state=0)),
        ("knn", {"k": 7}, neighbors.KNeighborsClassifier(7, metric="cosine", weights=lambda far: (1 - far) ** 2)),
    ],
)
def test_predictions_are_scikit_learns(data, kind, settings, peer):
    train, test = data
    ours = fit(kind, settings | ({} if kind == "knn" else {"balance": 0}), train).scores(test).logits
    if kind == "lr" and train.class_count == 2:  # one weight vector, in place of two opposite ones
        peer = linear_model.LogisticRegression(C=20, tol=1e-8, max_iter=1000)
    weights = {"sample_weight": np.ones(300)} if kind == "rf" else {}  # they change how it draws its samples
    peer.fit(train.rows.vectors.matrix, train.classes, **weights)
    assert (ours.argmax(axis=1) == peer.predict(test.vectors.matrix)).mean() >= (0.98 if kind == "lr" else 1)
    if kind != "svm":
        np.testing.assert_allclose(softmax(ours), peer.predict_proba(test.vectors.matrix), atol=0.03)


def test_vw_weights_are_copied_out_rightly(data):
    train, test = data
    ours = fit("vw", {}, train)
    with ours.workspace(train.rows.vectors, train) as learner:
        theirs = [learner.predict(line) - 1 for line in as_lines(test.vectors)]
    assert ours.scores(test).logits.argmax(axis=1).tolist() == theirs


def smooth(counts, parent, size, weight=0.0, discount=0.0, prior=0.0):
    kept = {word: max(0, count - discount * count**discount) for word, count in counts.items()}
    total = sum(kept.values())
    back_off = 1 - (1 - weight) * total / (sum(counts.values()) + prior * size)
    return lambda word: (1 - back_off) * kept.get(word, 0) / total + back_off * parent(word)


def direct_sgnb(documents, classes, query, size, variant):
    frequency = Counter(word for document in documents for word in document)

    def weigh(document):
        root = math.sqrt(len(document))
        return {
            w: math.log(1 + n / root) / root * math.log(20 + len(documents) / frequency[w]) for w, n in document.items()
        }

    def summed(members):
        return sum(map(Counter, members), Counter())

    query = weigh(query) if variant == "early" else query
    scores = []
    for k in sorted(set(classes)):
        members = [document for document, label in zip(documents, classes, strict=True) if label == k]
        if variant == "early":
            mass, everyone = summed(map(weigh, members)), summed(map(weigh, documents))
            powered = sum(value**1.2 for value in mass.values())
            models = [
                {
                    w: 0.45 * mass[w] ** 1.2 / powered + 0.05 * everyone[w] / everyone.total() + 0.5 / size
                    for w in query
                }.get
            ]
        elif variant == "plain":
            models = [smooth(summed(members), lambda _: 1 / size, size, weight=0.5)]
        else:
            shares = [{word: count / sum(member.values()) for word, count in member.items()} for member in members]
            parent = smooth(summed(shares), lambda _: 1 / size, size, weight=0.5)
            models = [smooth(member, parent, size, discount=0.5, prior=0.01) for member in members]
        likelihoods = [sum(count * math.log(model(word)) for word, count in query.items()) for model in models]
        scores.append(0.5 * math.log(len(members) / len(documents)) + logsumexp(likelihoods) - math.log(len(models)))
    return scores


@pytest.mark.parametrize(
    ("variant", "settings"), [("early", {"generation": "early"}), ("plain", {"kernels": False}), ("kernels", {})]
)
def test_sgnb_equals_a_direct_sum(variant, settings):
    random = np.random.default_rng(0)
    counts = random.poisson(0.6, (40, 15)).astype(np.float32)
    documents = [{word: count for word, count in enumerate(row.tolist()) if count} for row in counts]
    classes = random.integers(3, size=30).tolist()
    ours = fit("sgnb", settings, examples_of(Vectors(counts[:30], 15), classes))
    direct = [direct_sgnb(documents[:30], classes, query, 15, variant) for query in documents[30:]]
    found = ours.scores(Rows([""] * 10, None, Vectors(counts[30:], 15))).logits
    np.testing.assert_allclose(softmax(found), softmax(np.array(direct)), atol=1e-5)


def test_dmnb_by_hand():
    rows = Vectors(np.array([[1, 1, 0], [0, 2, 1], [1, 0, 0]], np.float32), 3)
    model = fit("dmnb", {"epochs": 1, "shuffle": False}, examples_of(rows, [0, 1, 0]))
    scores = model.scores(Rows(["", ""], None, Vectors(np.array([[1, 0, 0], [0, 0, 1]], np.float32), 3))).logits
    np.testing.assert_allclose(softmax(scores)[:, 0], [0.661607, 0.450086], atol=1e-5)


def test_induced_rules_train_the_same_model(questions):
    assert "rules.rules.txt" in cli("train --model rules", questions).err
    assert "=> 出口退税" in Path("rules.rules.txt").read_text(encoding="utf-8")
    cli("train --model rules --set file=rules.rules.txt -o again.zhtk", questions)
    first, again = (zhtk.load(name).predict(questions) for name in ("rules.zhtk", "again.zhtk"))
    assert [row["pred"] for row in first] == [row["pred"] for row in again]
    assert not list(Path().glob("again.*.txt"))


def test_edited_rules(questions):
    Path("mine.txt").write_bytes(
        "# 我的规则\n发票 & 丢 => 发票丢失  # 最常见\nUKey\t系统操作\n发票=>发票开具\n".encode("gbk")
    )
    settings = {"file": "mine.txt"}
    texts = ["丢了发票", "ukey发票", "ukeys发票", "退税"]
    assert [row["pred"] for row in zhtk.train(questions, "rules", settings=settings).predict(texts)] == [
        "发票丢失",
        "系统操作",
        "发票开具",
        None,
    ]
    Path("mine.txt").write_text("社保 => 房产契税\n", encoding="utf-8")
    hybrid = zhtk.train(
        questions, "ensemble", settings={"members": "nb", "rules_first": True, "rules.file": "mine.txt"}
    )
    assert [row["pred"] for row in hybrid.predict(["社保缴费", "出口退税"])] == ["房产契税", "出口退税"]
    Path("mine.txt").write_text("* => 发票开具\n甲 => 没有的类\n", encoding="utf-8")
    with pytest.raises(DataError, match="line 2: no row has the class"):
        zhtk.train(questions, "rules", settings=settings)


def test_a_stack_discounts_a_useless_member(questions):
    settings = {"members": "svm,tree", "method": "stack", "tree.max_depth": 1}
    model = zhtk.train(questions, "ensemble", settings=settings)
    good, useless = model.classifier.state["weights"]
    assert good > 2 * useless
    model.save("m.zhtk")
    assert zhtk.load("m.zhtk").predict(questions) == model.predict(questions)
    with pytest.raises(UsageError, match="any member"):
        zhtk.train(questions, "ensemble", settings={"members": "nb", "svm.C": 1})


def test_a_slow_kind_says_so():
    many = examples_of(None, np.arange(100_000) % 2)
    for kernel, expected in ("rbf", 1), ("linear", 0):
        notes = []
        with note_handler(notes.append):
            kind_class("svm")("svm", {"kernel": kernel}).warn_if_slow(many)
        assert len(notes) == expected


def test_a_forest_on_presence_is_as_good_as_scikit_learns():
    train, test = topical(600, 0), topical(400, 1)

    def accuracy(**settings):
        model = zhtk.train(train, "rf", steps="seg --mode space", settings=settings, holdout=0)
        return np.mean([row["pred"] == row["label"] for row in model.predict(test)])

    assert accuracy() > accuracy(weighting="sublinear") - 0.02 > accuracy(max_depth=1, trees=3)
