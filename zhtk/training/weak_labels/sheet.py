"""Fits a classifier with what the sheet says beside its texts: the words of its labels, and its titles."""

from zhtk.models.base import Examples, Kind
from zhtk.models.blends.blend import Blend
from zhtk.models.classical.fasttext import FastText
from zhtk.models.classical.ngram_table import NgramTable
from zhtk.models.titles import set_title_weight, title_weight_of
from zhtk.runtime.notes import note
from zhtk.training.weak_labels.label_names import with_label_names
from zhtk.training.weak_labels.title_weight import choose_title_weight

# The weight is chosen with `linear`. `fasttext` gives a short text far larger logits than a long one, so needs less.
_FASTTEXT_TITLE_SCALE = 0.5


def uses_names_and_titles(classifier: Kind) -> bool:
    """Return whether it is `linear`, `fasttext`, `wordvec` or `semantic`. Other kinds stay as they were published."""
    return isinstance(classifier, NgramTable | Blend)


def fit_with_names_and_titles(classifier: Kind, examples: Examples) -> Examples:
    """Fit the classifier, and return the examples that it was fitted on, with any names that were added."""
    if not uses_names_and_titles(classifier):
        classifier.fit(examples)
        return examples
    examples = with_label_names(examples)
    classifier.fit(examples)
    weight = choose_title_weight(examples)
    set_title_weight(classifier, weight * _FASTTEXT_TITLE_SCALE if isinstance(classifier, FastText) else weight)
    return examples


def note_names_and_titles(classifier: Kind, examples: Examples) -> None:
    """Tell the user what a classifier that was fitted on these examples took from the labels' words and the titles."""
    if examples.rows.class_names is not None and examples.is_description.any():
        note("the labels' own words match the texts, so they are used as descriptions. --classes can add keywords")
    if weight := title_weight_of(classifier):
        note(f"the title is also scored alone, and counts for {weight:.0%} of each answer")
