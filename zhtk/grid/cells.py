"""What a grid holds: recipes against kinds and their parameter values."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, product
from typing import Any, Literal

from zhtk.core.errors import UsageError, listing
from zhtk.models import KINDS, kind_class
from zhtk.models.base import Kind
from zhtk.steps import check_order
from zhtk.steps.recipe import Recipe, split_recipe
from zhtk.training.dataset import Dataset

MOST_CELLS = 5000
Preset = Literal["zhang", "fearn"]
_QUICK_STEPS = {"seg": "seg", "stop": "stop {lexicons}", "desym": "desym"}
_QUICK_KINDS = {None: "linear,svm,nb", "zhang": "lr,svm,nb", "fearn": "nb,svm,knn"}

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


@dataclass(frozen=True)
class Cell:
    typed: tuple[str, ...]  # the steps as a user would type them
    kind: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    is_baseline: bool = False

    @property
    def variant(self) -> str:
        """The kind with its parameter values. Each variant has a baseline of its own."""
        return " ".join([self.kind, *(f"{name}={value}" for name, value in self.settings.items())])

    def pipe(self, input_words: list[str], has_steps: bool) -> str:
        """The shell pipe that trains this cell."""
        train = ["train", "--model", self.kind, *(f"--set={name}={value}" for name, value in self.settings.items())]
        stages = [*self.typed, shlex.join(train if has_steps else [*train, "--steps", ""])]
        stages[0] = f"{stages[0]} {shlex.join(input_words)}".strip()
        return " | ".join(f"zhtk {stage}" for stage in stages)

    def new_classifier(self) -> Kind:
        return kind_class(self.kind)(self.kind, self.settings)


@dataclass
class Design:
    """A grid as the user asks for it. Making one checks it, before any row is read."""

    vary: Sequence[str] = ()
    steps: Sequence[str] = ()
    kinds: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    preset: str | None = None
    lexicons: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.preset and (self.vary or self.steps):
            raise UsageError("a preset chooses the recipes, so leave out --vary and --steps")
        if self.lexicons and (self.vary or self.steps):
            raise UsageError("--lexicon is for a preset. With --vary, write it in the step: 'stop --lexicon tax'")
        self._parse = cache(Recipe)
        named = ",".join(self.kinds) or _QUICK_KINDS[self.preset]
        self.variants = list(_variants([kind.strip() for kind in named.split(",") if kind.strip()], self.settings))
        if max(len(self.steps), 1) * 2 ** len(self.vary) * len(self.variants) > MOST_CELLS:
            raise UsageError(f"that is more than the limit of {MOST_CELLS:,} cells. Each --vary doubles them")
        for typed in self._recipes(2, ()):
            self.recipe(typed)

    def recipe(self, typed: Sequence[str]) -> Recipe:
        return Recipe(step for text in typed for step in self._parse(text).steps)

    def _recipes(self, rows: int, done: Sequence[str]) -> dict[tuple[str, ...], str | None]:
        """Each recipe and its name. The first is the baseline."""
        lexicons = " ".join(f"--lexicon {shlex.quote(name)}" for name in self.lexicons)
        if self.preset == "fearn":
            return _fearn(rows, lexicons or "--lexicon english")
        vary = [_typed(text) for text in self.vary]
        if not vary and not self.steps:
            usual = [name for name in _QUICK_STEPS if self.preset or name not in done]
            vary = [(_QUICK_STEPS[name].format(lexicons=lexicons).strip(),) for name in usual]
        subsets = [sum(chosen, ()) for size in range(len(vary) + 1) for chosen in combinations(vary, size)]
        if self.preset == "zhang":
            return {subset: f"Pre_{at}" if at else "None" for at, subset in enumerate(subsets)}
        return dict.fromkeys(_typed(start) + subset for start in self.steps or [""] for subset in subsets)

    def cells(self, data: Dataset) -> list[Cell]:
        done = (data.recipe + data.pending).names
        recipes = self._recipes(len(data), done + ["seg"] * ("tokens" in data.own_fields))
        cells = []
        for kind, settings in self.variants:
            # What `train` would do by itself is always there to compare with.
            default = () if done or data.own_fields else _typed(kind_class(kind).default_recipe)
            spellings: set[str] = set()
            for typed, name in [*recipes.items(), (default, "default" if self.preset else None)]:
                recipe = self.recipe(typed)
                check_order(done + recipe.names, data.own_fields, len(recipe.steps))
                if str(recipe) not in spellings:
                    cells.append(Cell(typed, kind, settings, name, is_baseline=not spellings))
                    spellings.add(str(recipe))
        return cells


def _typed(recipe: str) -> tuple[str, ...]:
    return tuple(map(shlex.join, split_recipe(recipe)))


def _fearn(rows: int, lexicons: str) -> dict[tuple[str, ...], str | None]:
    # Their level 7 of ten geometric steps from 1 to half the corpus.
    min_df = math.ceil((rows / 2) ** (6 / 9))
    recipes: dict[tuple[str, ...], str | None] = {}
    for name in "none", *_FEARN_STEPS, *_FEARN_COMBINATIONS.split():
        chosen = [step for method, step in _FEARN_STEPS.items() if method in name.split("+")]
        filled = (step.format(lexicons=lexicons, min_df=min_df) for step in chosen)
        recipes["seg --mode space", *filled, "vectorize"] = name
    return recipes


def _variants(kinds: list[str], given: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """`lr.C=1,10` is for one kind, and `C=1,10` for each that has a C."""
    unused = set(given)
    for kind in dict.fromkeys(kinds):
        options = {option.key: option for option in kind_class(kind).options()}
        choices = {}
        for name, text in given.items():
            owner, _, key = name.partition(".")
            key = key if owner == kind else name
            if owner == kind or key in options:
                unused.discard(name)
                is_free_text = key in options and options[key].type is str and not options[key].choices
                choices[key] = [text] if is_free_text else list(dict.fromkeys(text.split(",")))
        for values in product(*choices.values()):
            chosen = dict(zip(choices, values, strict=True))
            settled = kind_class(kind)(kind, chosen).parameters()
            yield kind, {key: settled[key] for key in chosen}
    for name in unused:
        owner = name.partition(".")[0]
        cause = f"{owner} is not among the kinds" if owner in KINDS else "none of the kinds has this parameter"
        raise UsageError(f"--set {name}: {cause}: {listing(kinds)}")
