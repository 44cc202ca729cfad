"""The experiments of two papers: their recipes, their classifiers, and the features that they gave each."""

import math
from collections.abc import Iterable
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal

from zhtk.core.errors import listing
from zhtk.runtime.notes import note

if TYPE_CHECKING:
    from zhtk.models.base import Kind

Preset = Literal["zhang", "fearn"]
Recipes = dict[tuple[str, ...], str | None]  # the steps as a user would type them, and their name

_KINDS = {
    "zhang": "lr nb svm rf dpcnn fasttext-mlp transformer cnn-bilstm-att concat wcam syntax-gcn "
    "bert ernie roberta chinesebert",
    "fearn": "nb svm knn vw",
}
_VECTORS = {"zhang": "vectorize --weighting zhang", "fearn": "vectorize --method binary"}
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
    # Reports import this module, and should not wait for the models to load.
    from zhtk.models.availability import is_at_hand

    kinds = _KINDS[preset].split()
    found = [kind for kind in kinds if is_at_hand(kind)]
    if missing := [kind for kind in kinds if kind not in found]:
        note(f"not run, as their extra or weights are not installed: {listing(missing)}. --model would fetch weights")
    return found


def subsets(steps: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    return [sum(chosen, ()) for size in range(len(steps) + 1) for chosen in combinations(steps, size)]


def recipes_of(preset: str, rows: int, lexicons: str) -> Recipes:
    if preset == "zhang":
        steps = subsets([("seg",), (f"stop {lexicons}".strip(),), ("desym",)])
        return dict(zip(steps, _ZHANG_NAMES, strict=True))
    min_df = math.ceil((rows / 2) ** (6 / 9))  # their level 7 of ten geometric steps from 1 to half the corpus
    recipes: Recipes = {}
    for name in "none", *_FEARN_STEPS, *_FEARN_COMBINATIONS.split():
        chosen = [step for method, step in _FEARN_STEPS.items() if method in name.split("+")]
        filled = (step.format(lexicons=lexicons or "--lexicon english", min_df=min_df) for step in chosen)
        recipes["seg --mode space", *filled] = name
    return recipes


def feature_steps(preset: str, kind: "Kind", has_tokens: bool) -> tuple[str, ...]:
    """Unsegmented text is read as single characters, so a kind that needs tokens gets those."""
    if "vector" in kind.reads:
        return (_VECTORS[preset],)
    cutting = (_CUT_INTO_CHARACTERS,) * (not has_tokens and "text" not in kind.reads)
    return cutting + ("parse",) * ("heads" in kind.reads)


def is_feature_step(step: str) -> bool:
    """Return whether a step, as it is spelt, comes from `feature_steps` and not from a preset's recipe."""
    return step.startswith(("vectorize", "parse", _CUT_INTO_CHARACTERS))


def compares_words_with_characters(recipe_names: Iterable[str]) -> bool:
    """Return whether these recipes of a preset include the one that only replaces characters with `seg`'s words."""
    return _ZHANG_NAMES[1] in recipe_names


def feature_settings(preset: str, kind: "Kind") -> dict[str, Any]:
    """zhtk's networks embed bigrams too, which would hide what the steps do."""
    own = {option.key for option in kind.options()}
    return {key: value for key, value in _ZHANG_EMBEDDINGS.items() if preset == "zhang" and key in own}
