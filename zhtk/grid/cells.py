"""Expands the options of `zhtk grid` into cells: each is one recipe with one kind of model and its parameters."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

from zhtk.core.errors import UsageError, join_names
from zhtk.grid import presets
from zhtk.models import KINDS, kind_class
from zhtk.models.base import Kind
from zhtk.steps.recipe import Recipe
from zhtk.steps.recipe_syntax import split_recipe
from zhtk.training.dataset import Dataset

MAX_CELLS = 5000
_DEFAULT_VARIED_STEPS = {"seg": "seg", "stop": "stop {lexicons}", "desym": "desym"}
_DEFAULT_KINDS = ["linear", "svm", "nb"]


@dataclass(frozen=True)
class Cell:
    """Describes one cell of a grid: a recipe, a kind of model and its parameter values."""

    step_texts: tuple[str, ...]  # the steps as a user would type them
    kind: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None  # the recipe's name in a preset
    is_baseline: bool = False  # whether the other cells of its kind are compared with this cell
    preset_settings: Mapping[str, Any] = field(default_factory=dict)  # defaults from the preset

    @property
    def variant(self) -> str:
        """Return the kind with the parameter values that the user asked for, such as "lr C=10"."""
        return " ".join([self.kind, *(f"{name}={value}" for name, value in self.settings.items())])

    @property
    def all_settings(self) -> dict[str, Any]:
        return {**self.preset_settings, **self.settings}

    def pipe(self, input_words: list[str], has_steps: bool) -> str:
        """Return the shell pipe that trains this cell. `input_words` are the arguments that name the input."""
        train = ["train", "--model", self.kind, *(f"--set={name}={value}" for name, value in self.all_settings.items())]
        if not has_steps:
            train += ["--steps", ""]  # or train would use its default recipe
        stages = [*self.step_texts, shlex.join(train)]
        stages[0] = f"{stages[0]} {shlex.join(input_words)}".strip()
        return " | ".join(f"zhtk {stage}" for stage in stages)

    def new_classifier(self) -> Kind:
        return kind_class(self.kind)(self.kind, self.all_settings)


@dataclass
class GridDesign:
    """Describes the grid that the user asked for. The constructor checks the options, before any row is read."""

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
        kinds = [kind.strip() for kind in ",".join(self.kinds).split(",") if kind.strip()]
        if not kinds:
            kinds = presets.installed_kinds(self.preset) if self.preset else _DEFAULT_KINDS
        self.variants = list(_kind_variants(kinds, self.settings))
        if max(len(self.steps), 1) * 2 ** len(self.vary) * len(self.variants) > MAX_CELLS:
            raise UsageError(f"that is more than the limit of {MAX_CELLS:,} cells. Each --vary doubles them")
        # Parse every recipe now, so that a mistake in one is reported at once.
        for step_texts in self._recipes(row_count=2, steps_done=()):
            self.recipe(step_texts)

    def recipe(self, step_texts: Sequence[str]) -> Recipe:
        return Recipe(step for text in step_texts for step in self._parse(text).steps)

    def _recipes(self, row_count: int, steps_done: Sequence[str]) -> presets.Recipes:
        """Return the recipes to try, with the baseline first. `steps_done` names the steps that the input has had."""
        lexicons = " ".join(f"--lexicon {shlex.quote(name)}" for name in self.lexicons)
        if self.preset:
            return presets.recipes_of(self.preset, row_count, lexicons)
        vary = [_step_texts(text) for text in self.vary]
        if not vary and not self.steps:
            vary = [
                (step.format(lexicons=lexicons).strip(),)
                for name, step in _DEFAULT_VARIED_STEPS.items()
                if name not in steps_done
            ]
        return dict.fromkeys(
            _step_texts(start) + subset for start in self.steps or [""] for subset in presets.subsets(vary)
        )

    def _recipes_for(self, kind: str, data: Dataset) -> presets.Recipes:
        """Return the recipes to try with one kind of model, including any steps that make its features."""
        has_tokens = "seg" in data.steps_done
        recipes = self._recipes(len(data), data.steps_done)
        if preset := self.preset:
            classifier = kind_class(kind)(kind, {})
            with_features: presets.Recipes = {}
            for step_texts, name in recipes.items():
                makes_tokens = has_tokens or self.recipe(step_texts).adds_field("tokens")
                with_features[step_texts + presets.feature_steps(preset, classifier, makes_tokens)] = name
            return with_features
        if self.vary or self.steps:
            return recipes
        # The user named no recipe, so add the kind's default recipe. If parameters vary, use only that recipe.
        default = _step_texts(kind_class(kind).default_recipe) if data.is_raw_text else ()
        are_settings_varied = len(self.variants) > len(dict(self.variants)) and not self.lexicons
        return {default: None} if are_settings_varied else recipes | {default: None}

    def cells(self, data: Dataset) -> list[Cell]:
        """Return the grid's cells without duplicates. The first cell of each kind is its baseline."""
        cells: dict[tuple[int, str], Cell] = {}
        seen_kinds: set[str] = set()
        for variant_index, (kind, settings) in enumerate(self.variants):
            preset_settings = presets.feature_settings(self.preset, kind_class(kind)(kind, {})) if self.preset else {}
            for step_texts, name in self._recipes_for(kind, data).items():
                recipe = self.recipe(step_texts)
                data.check_next_steps(recipe)
                cell = Cell(
                    step_texts=step_texts,
                    kind=kind,
                    settings=settings,
                    name=name,
                    is_baseline=kind not in seen_kinds,
                    preset_settings=preset_settings,
                )
                cells.setdefault((variant_index, str(recipe)), cell)
                seen_kinds.add(kind)
        return list(cells.values())


def _step_texts(recipe: str) -> tuple[str, ...]:
    """Split a recipe into its steps, each quoted for the shell."""
    return tuple(map(shlex.join, split_recipe(recipe)))


def _kind_variants(kinds: list[str], settings: Mapping[str, str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each kind of model with each combination of the parameter values in --set.

    `lr.C=1,10` applies to one kind, and `C=1,10` to every kind that has a parameter C.
    """
    unused = set(settings)
    for kind in dict.fromkeys(kinds):
        options = {option.key: option for option in kind_class(kind).options()}
        choices = {}
        for name, text in settings.items():
            prefix, _, key = name.partition(".")
            key = key if prefix == kind else name
            if prefix == kind or key in options:
                unused.discard(name)
                is_free_text = key in options and options[key].type is str and not options[key].choices
                choices[key] = [text] if is_free_text else list(dict.fromkeys(text.split(",")))
        for values in product(*choices.values()):
            chosen = dict(zip(choices, values, strict=True))
            parsed = kind_class(kind)(kind, chosen).parameters()
            yield kind, {key: parsed[key] for key in chosen}
    if unused:
        name = next(iter(unused))
        prefix = name.partition(".")[0]
        cause = f"{prefix} is not among the kinds" if prefix in KINDS else "none of the kinds has this parameter"
        raise UsageError(f"--set {name}: {cause}: {join_names(kinds)}")
