import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import zhtk


@pytest.fixture
def data(questions):
    return [row["text"] for row in questions], [row["label"] for row in questions]


@pytest.mark.parametrize(
    "parts",
    [
        lambda: [zhtk.Recipe("seg | stop --lexicon tax"), TfidfVectorizer(analyzer=str.split), LinearSVC()],
        lambda: [zhtk.Recipe("seg | vectorize --char-ngrams 2 --select chi2 --features 900"), LinearSVC()],
        lambda: [zhtk.Recipe("norm | seg"), zhtk.Classifier("fasttext")],
        lambda: [zhtk.Recipe("vectorize --char-ngrams 2"), zhtk.Classifier("svm")],
        lambda: [zhtk.Classifier("nb", settings={"alpha": 0.2})],
    ],
)
def test_pipelines_cross_validate(parts, data):
    assert cross_val_score(make_pipeline(*parts()), *data, cv=3, error_score="raise").mean() > 0.65


def test_a_search_over_recipes_and_kinds_in_other_processes(data):
    pipeline = make_pipeline(zhtk.Recipe("seg"), zhtk.Classifier(steps="seg --mode space"))
    choices = {"recipe__steps": ["seg | hash --buckets 2", "seg"], "classifier__model": ["nb", "linear"]}
    search = GridSearchCV(pipeline, choices, cv=2, n_jobs=2, error_score="raise").fit(*data)
    assert search.best_params_["recipe__steps"] == "seg"
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert restored.predict(data[0]).tolist() == search.predict(data[0]).tolist()


def test_a_recipe_learns_only_in_fit():
    recipe = zhtk.Recipe("seg --mode space | rare --min-df 2")
    with pytest.raises(zhtk.UsageError, match="fit"):
        recipe.transform(["a"])
    assert recipe.fit(["a b", "a c"]).transform(["b a", "b"]) == ["a", ""]
    assert recipe.fit(["b", "b"]).transform(np.array(["b a"])) == ["b"]
    assert not clone(recipe).__sklearn_is_fitted__()


def test_columns_follow_classes(data):
    numbers = 5 * np.unique(data[1], return_inverse=True)[1] - 10
    classifier = zhtk.Classifier()
    with pytest.raises(NotFittedError):
        classifier.predict(["发票"])
    probabilities = classifier.fit(data[0], numbers).predict_proba([*data[0], ""])
    assert is_classifier(classifier)
    assert (classifier.classes_[probabilities[:-1].argmax(axis=1)] == numbers).mean() > 0.98
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert classifier.model_.predict(data[0][0])["pred"] == numbers[0]


def test_an_indicator_matrix_is_multi_label(data):
    sets = np.array([["票" in text, "票" not in text, "税" in text] for text in data[0]], int)
    assert cross_val_score(zhtk.Classifier(), data[0], sets, cv=2, scoring="f1_micro").mean() > 0.85


@parametrize_with_checks([zhtk.Classifier("lr", holdout=0)])
def test_the_estimator_contract(estimator, check):
    check(estimator)


def test_a_recipe_and_lists_as_input(data):
    classifier = zhtk.Classifier("svm", steps=zhtk.Recipe("seg | stop"), holdout=0)
    assert cross_val_score(classifier, *data, cv=2, error_score="raise").mean() > 0.6
    assert zhtk.Classifier().fit([list(text) for text in data[0]], data[1]).score([list("发票丢了")], ["发票丢失"]) == 1
    assert zhtk.Classifier("lr").fit([[0, 1], [1, 0]] * 3, [0, 1] * 3).n_features_in_ == 2
    with pytest.raises(ValueError, match="unknown model"):
        zhtk.Classifier("nothing").fit(*data)
