"""What a grid holds: recipes against kinds and their parameter values."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

from zhtk.core.errors import UsageError, listing
from zhtk.grid import presets
from zhtk.models import KINDS, kind_class
from zhtk.models.base import Kind
from zhtk.steps.recipe import Recipe
from zhtk.steps.spelling import split_recipe
from zhtk.training.dataset import Dataset

MOST_CELLS = 5000
_USUAL_STEPS = {"seg": "seg", "stop": "stop {lexicons}", "desym": "desym"}
_USUAL_KINDS = ["linear", "svm", "nb"]


@dataclass(frozen=True)
class Cell:
    typed: tuple[str, ...]  # the steps as a user would type them
    kind: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    is_baseline: bool = False  # of its kind
    features: Mapping[str, Any] = field(default_factory=dict)  # the settings that a preset gives every such kind

    @property
    def variant(self) -> str:
        """The kind with the parameter values that were asked for."""
        return " ".join([self.kind, *(f"{name}={value}" for name, value in self.settings.items())])

    @property
    def all_settings(self) -> dict[str, Any]:
        return {**self.features, **self.settings}

    def pipe(self, input_words: list[str], has_steps: bool) -> str:
        """The shell pipe that trains this cell."""
        train = ["train", "--model", self.kind, *(f"--set={name}={value}" for name, value in self.all_settings.items())]
        stages = [*self.typed, shlex.join(train if has_steps else [*train, "--steps", ""])]
        stages[0] = f"{stages[0]} {shlex.join(input_words)}".strip()
        return " | ".join(f"zhtk {stage}" for stage in stages)

    def new_classifier(self) -> Kind:
        return kind_class(self.kind)(self.kind, self.all_settings)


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
        named = [kind.strip() for kind in ",".join(self.kinds).split(",") if kind.strip()]
        kinds = named or (presets.installed_kinds(self.preset) if self.preset else _USUAL_KINDS)
        self.variants = list(_variants(kinds, self.settings))
        if max(len(self.steps), 1) * 2 ** len(self.vary) * len(self.variants) > MOST_CELLS:
            raise UsageError(f"that is more than the limit of {MOST_CELLS:,} cells. Each --vary doubles them")
        for typed in self._recipes(2, ()):
            self.recipe(typed)

    def recipe(self, typed: Sequence[str]) -> Recipe:
        return Recipe(step for text in typed for step in self._parse(text).steps)

    def _recipes(self, rows: int, done: Sequence[str]) -> presets.Recipes:
        """The first is the baseline."""
        lexicons = " ".join(f"--lexicon {shlex.quote(name)}" for name in self.lexicons)
        if self.preset:
            return presets.recipes_of(self.preset, rows, lexicons)
        vary = [_typed(text) for text in self.vary]
        if not vary and not self.steps:
            vary = [
                (step.format(lexicons=lexicons).strip(),) for name, step in _USUAL_STEPS.items() if name not in done
            ]
        return dict.fromkeys(_typed(start) + subset for start in self.steps or [""] for subset in presets.subsets(vary))

    def _recipes_for(self, kind: str, data: Dataset) -> presets.Recipes:
        has_tokens = "seg" in data.steps_done
        recipes = self._recipes(len(data), data.steps_done)
        if preset := self.preset:
            classifier = kind_class(kind)(kind, {})
            return {
                typed
                + presets.feature_steps(preset, classifier, has_tokens or self.recipe(typed).makes("tokens")): name
                for typed, name in recipes.items()
            }
        if self.vary or self.steps:
            return recipes
        # With no recipe named, what `train` would do by itself is among them. Where settings vary, it is the only one.
        default = _typed(kind_class(kind).default_recipe) if data.is_raw_text else ()
        are_settings_varied = len(self.variants) > len(dict(self.variants)) and not self.lexicons
        return {default: None} if are_settings_varied else recipes | {default: None}

    def cells(self, data: Dataset) -> list[Cell]:
        cells: dict[tuple[int, str], Cell] = {}
        kinds: set[str] = set()
        for at, (kind, settings) in enumerate(self.variants):
            features = presets.feature_settings(self.preset, kind_class(kind)(kind, {})) if self.preset else {}
            for typed, name in self._recipes_for(kind, data).items():
                recipe = self.recipe(typed)
                data.check_next_steps(recipe)
                cells.setdefault((at, str(recipe)), Cell(typed, kind, settings, name, kind not in kinds, features))
                kinds.add(kind)
        return list(cells.values())


def _typed(recipe: str) -> tuple[str, ...]:
    return tuple(map(shlex.join, split_recipe(recipe)))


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
