"""Defines the experiments of two papers, by Zhang et al. and Fearn et al.: their recipes, kinds and features."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

from zhtk.core.errors import join_names
from zhtk.runtime.notes import note

if TYPE_CHECKING:
    from zhtk.models.base import Kind

Preset = Literal["zhang", "fearn"]
Recipes = dict[tuple[str, ...], str | None]  # from the steps, as a user would type them, to the recipe's name

_KINDS = {
    "zhang": "lr nb svm rf dpcnn fasttext-mlp transformer cnn-bilstm-att concat wcam syntax-gcn "
    "bert ernie roberta chinesebert",
    "fearn": "nb svm knn vw",
}
_VECTORIZE_STEPS = {"zhang": "vectorize --weighting zhang", "fearn": "vectorize --method binary"}
_CUT_INTO_CHARACTERS = "seg --mode char"
# Zhang et al.'s names for the subsets of seg, stop and desym, in the order of `subsets`.
_ZHANG_NAMES = ("None", "Pre_1", "Pre_2", "Pre_3", "Pre_4", "Pre_5", "Pre_6", "Pre_7")
_ZHANG_EMBEDDINGS = {"embeddings": "word2vec", "ngrams": False}
# Fearn et al.'s names, in the order in which they apply their methods.
_FEARN_STEPS = {
    "nopunct": "desym",
    "nrem": "nonum",
    "seg": "unglue",
    "spell": "spell",
    "stem": "stem --algorithm porter",
    "lemma": "lemma",
    "lower": "lower",
    "stop": "stop {lexicons}",
    "rare": "rare --min-df {min_df}",
    "hash": "hash",
}
_FEARN_COMBINATIONS = (
    "stop+rare nopunct+rare seg+rare spell+seg+rare lower+nopunct+rare lower+nopunct+nrem+rare spell+nopunct+nrem+stop "
    "lower+nopunct+nrem+stop+stem spell+seg+nrem+stop spell+seg+nrem+stop+hash spell+seg+nrem+stop+rare"
)


def installed_kinds(preset: str) -> list[str]:
    """Return the preset's kinds of model that can run without a download, and print a note about the others."""
    # Reports import this module, and should not wait for the models to load.
    from zhtk.models.availability import is_available_offline

    kinds = _KINDS[preset].split()
    installed = [kind for kind in kinds if is_available_offline(kind)]
    if missing := [kind for kind in kinds if kind not in installed]:
        note(
            f"these kinds are not run, because their extra or weights are not installed: {join_names(missing)}. "
            "To download the weights, name the kind with --model"
        )
    return installed


def subsets(steps: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return every subset of the steps, smallest first, each joined into one recipe."""
    return [sum(chosen, ()) for size in range(len(steps) + 1) for chosen in combinations(steps, size)]


def recipes_of(preset: str, row_count: int, lexicons: str) -> Recipes:
    """Return a preset's recipes, with the baseline first. `lexicons` contains the --lexicon options for `stop`."""
    if preset == "zhang":
        steps = subsets([("seg",), (f"stop {lexicons}".strip(),), ("desym",)])
        return dict(zip(steps, _ZHANG_NAMES, strict=True))
    # This is the 7th of Fearn et al.'s 10 levels, which are spaced geometrically from 1 to half the rows.
    min_df = math.ceil((row_count / 2) ** (6 / 9))
    recipes: Recipes = {}
    for name in "none", *_FEARN_STEPS, *_FEARN_COMBINATIONS.split():
        chosen = [step for method, step in _FEARN_STEPS.items() if method in name.split("+")]
        filled = (step.format(lexicons=lexicons or "--lexicon english", min_df=min_df) for step in chosen)
        recipes["seg --mode space", *filled] = name
    return recipes


def feature_steps(preset: str, kind: "Kind", has_tokens: bool) -> tuple[str, ...]:
    """Return the steps that turn a recipe's output into what a kind of model reads.

    Unsegmented text is read as single characters, so a kind that needs tokens gets characters as tokens.
    """
    if "vector" in kind.input_fields:
        return (_VECTORIZE_STEPS[preset],)
    steps = []
    if not has_tokens and "text" not in kind.input_fields:
        steps.append(_CUT_INTO_CHARACTERS)
    if "heads" in kind.input_fields:
        steps.append("parse")
    return tuple(steps)


def is_feature_step(step: str) -> bool:
    """Return whether a step, given as text, comes from `feature_steps` and not from a preset's recipe."""
    return step.startswith(("vectorize", "parse", _CUT_INTO_CHARACTERS))


def compares_words_with_characters(recipe_names: Iterable[str]) -> bool:
    """Return whether these recipes of a preset include "Pre_1", which only adds `seg` to the baseline."""
    return _ZHANG_NAMES[1] in recipe_names


def feature_settings(preset: str, kind: "Kind") -> dict[str, Any]:
    """Return the parameter values that a preset gives to a kind of model.

    By default zhtk's networks also embed bigrams, which would hide the effect of the steps.
    """
    if preset != "zhang":
        return {}
    parameters = {option.key for option in kind.options()}
    return {key: value for key, value in _ZHANG_EMBEDDINGS.items() if key in parameters}
