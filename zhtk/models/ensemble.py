"""A vote or a stack of other kinds, optionally behind keyword rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from zhtk.core.arrays import Array, nest, softmax, unnest
from zhtk.core.errors import UsageError, listing
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.splits import folds
from zhtk.io.model_file.state import State
from zhtk.models import kind_class
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.stacking import member_weights

_STACKING_FOLDS = 3
_LOWEST_LOG = -20.0  # naive Bayes can be sure beyond all reason


@dataclass
class EnsembleSettings(Settings):
    members: str = option("linear,fasttext,lr", "kinds, separated by commas; set theirs as in svm.C=2")
    method: Literal["vote", "stack"] = option(
        "vote", "vote averages probabilities; stack learns each member's weight", tried=("vote", "stack")
    )
    rules_first: bool = option(False, "let keyword rules decide where they are sure; yours with rules.file=FILE")
    rule_precision: float = option(0.95, "how sure an induced rule must be to decide", most=1)


class Ensemble(Kind):
    settings: EnsembleSettings

    def __init__(self, kind: str, given: Mapping[str, Any]) -> None:
        super().__init__(kind, {name: value for name, value in given.items() if "." not in name})
        self._voters = [name.strip() for name in self.settings.members.split(",")]
        if kind in self._voters or len(set(self._voters)) < len(self._voters):
            raise UsageError("members must be different kinds, and none of them an ensemble")
        self._kinds = list(dict.fromkeys(self._voters + ["rules"] * self.settings.rules_first))
        self._member_parameters: dict[str, dict[str, Any]] = {member: {} for member in self._kinds}
        for name, value in given.items():
            member, dot, key = name.partition(".")
            if dot and member not in self._kinds:
                raise UsageError(f"{name} is not a parameter of any member: {listing(self._kinds)}")
            if dot:
                self._member_parameters[member][key] = value
        members = list(map(self._new, self._kinds))
        self.reads = tuple(dict.fromkeys(field for member in members for field in member.reads))
        self.is_refitted = all(member.is_refitted for member in members)
        self.is_fork_safe = all(member.is_fork_safe for member in members)
        self.works_in_one_thread = all(member.works_in_one_thread for member in members)
        self.is_stochastic = any(member.is_stochastic for member in members)
        self.remembers_rows = any(member.remembers_rows for member in members)
        self.uses_gpu = any(member.uses_gpu for member in members)

    def parameters(self) -> dict[str, Any]:
        members = self._member_parameters.items()
        return super().parameters() | {f"{kind}.{key}": value for kind, own in members for key, value in own.items()}

    def is_slow(self, examples: Examples) -> bool:
        return super().is_slow(examples) or any(self._new(kind).is_slow(examples) for kind in self._kinds)

    def _new(self, kind: str) -> Kind:
        return kind_class(kind)(kind, self._member_parameters[kind])

    def _fitted(self, kind: str, examples: Examples) -> Kind:
        member = self._new(kind)
        member.fit(examples)
        return member

    @cached_property
    def _members(self) -> dict[str, Kind]:
        members = {kind: self._new(kind) for kind in self._kinds}
        for kind, member in members.items():
            member.state, member.device = unnest(kind, self.state), self.device
        return members

    @property
    def feature_count(self) -> int:
        return sum(member.feature_count for member in self._members.values())

    def gpu_count(self, device: str) -> int:
        return max(self._new(kind).gpu_count(device) for kind in self._kinds)

    def rough_seconds(self, examples: Examples) -> float:
        fits = _STACKING_FOLDS if self.settings.method == "stack" else 1
        return fits * sum(self._new(kind).rough_seconds(examples) for kind in self._kinds)

    def files_read(self) -> list[Path]:
        return [path for kind in self._kinds for path in self._new(kind).files_read()]

    def readable_files(self) -> dict[str, str]:
        return {name: text for member in self._members.values() for name, text in member.readable_files().items()}

    def fit(self, examples: Examples) -> None:
        self.device = examples.device
        if self.settings.method == "stack":
            self.state["weights"] = self._stack(examples)
        for kind in self._kinds:
            member = self._fitted(kind, examples)
            self.state |= nest(kind, member.state)
            self._member_parameters[kind] = member.parameters()

    def _stack(self, examples: Examples) -> Array:
        """The weights of the members' log probabilities that best predict rows which they did not train on."""
        fold_of = folds(examples.classes, examples.groups, _STACKING_FOLDS, examples.seed)
        logs = np.zeros((len(self._voters), len(examples), examples.class_count), np.float32)
        for fold in np.unique(fold_of):
            train, rest = examples.where(fold_of != fold), examples.where(fold_of == fold).rows
            for at, kind in enumerate(self._voters):
                logs[at, fold_of == fold] = _log_probabilities(self._fitted(kind, train).scores(rest))
        targets = examples.classes[:, None] == np.arange(examples.class_count)
        return member_weights(logs, targets, np.ones(len(examples)), np.full(len(logs), 1 / len(logs)))

    def check_state(self, state: State, class_count: int) -> None:
        if self.settings.method == "stack" or "weights" in state:
            state.numbers("weights", len(self._voters))
        for kind, member in self._members.items():
            member.check_state(state.part(kind), class_count)

    def scores(self, rows: Rows) -> Scores:
        found = {kind: member.scores(rows) for kind, member in self._members.items()}
        logs = np.stack([_log_probabilities(found[kind]) for kind in self._voters])
        known = np.any([found[kind].known for kind in self._voters], axis=0)
        is_stack = "weights" in self.state
        values = np.tensordot(self.state["weights"], logs, 1) if is_stack else np.log(np.exp(logs).mean(axis=0))
        if self.settings.rules_first:
            rules = found["rules"]
            bar = 0 if self._member_parameters["rules"].get("file") else self.settings.rule_precision
            decides = rules.known & (softmax(rules.values).max(axis=1) >= bar)
            values[decides] = rules.values[decides]
            known |= decides
        return Scores(values, known)


def _log_probabilities(scores: Scores) -> Array:
    """A member that knows nothing in a row abstains."""
    logs: Array = np.maximum(scores.values - np.logaddexp.reduce(scores.values, axis=1, keepdims=True), _LOWEST_LOG)
    return np.where(scores.known[:, None], logs, -np.log(logs.shape[1]))
