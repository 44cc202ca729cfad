"""Keyword rules that a person can read and edit: a decision list, where the first rule that matches wins."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, pack_json, run_starts, sort_and_count, unpack_json
from zhtk.core.errors import DataError, excerpt, listing
from zhtk.core.hashing import FAMILY_BITS, family_of
from zhtk.core.labels import class_name, folded
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse, stack
from zhtk.features.ngrams.counting import contiguous, count, parts_of
from zhtk.features.ngrams.tracing import spell_out
from zhtk.features.ngrams.vocabulary import Vocabulary, learn_vocabulary
from zhtk.io.files.decoding import read_text
from zhtk.io.model_file.state import State, require
from zhtk.models.base import Examples, Kind, Scores
from zhtk.runtime.notes import note

_LONGEST_KEYWORD = 1 << FAMILY_BITS
_ANYTHING = "*"
_HEADER = """\
# Keyword rules. The first rule that matches a text decides its class.
# Write KEYWORD => CLASS. `A & B` needs both keywords, and `*` matches every text.
# Letter case is ignored. Train from an edited copy with: zhtk train --model rules --set file=THIS_FILE
"""


class Rule(NamedTuple):
    keywords: list[str]
    label: str
    right: int = 0
    matched: int = 0


@dataclass
class RulesSettings(Settings):
    file: str | None = option(None, "take the rules from this file, and induce none", metavar="FILE")
    min_rows: int | None = option(None, "fewest new rows that a rule must get right: 2, or more on many rows", least=1)
    precision: float = option(0.5, "least share of its new rows that a rule must get right", most=1, tried=(0.3, 0.9))
    longest: int = option(4, "longest keyword, in characters or spaced words", least=1, most=8, tried=(2, 6))


class Rules(Kind):
    settings: RulesSettings
    default_recipe = "norm | mask --remove"

    def fit(self, examples: Examples) -> None:
        rows = _folded(examples.rows)
        if path := self.settings.file:
            rules = list(parse_rules(read_text(os.path.expanduser(path)), path, examples.class_names))
            note("rules that were induced from these rows have seen the held-out ones, which flatters the score")
        else:
            rules = self._induce(rows, examples)
        if not rules:
            raise DataError(
                f"{path}: it has no rules" if path else "no keyword is frequent and precise enough to be a rule"
            )
        first = _Matcher(rules).first(rows)
        classes = np.array([*(examples.class_names.index(rule.label) for rule in rules), -1])
        matched = np.bincount(first, minlength=len(classes)).tolist()
        right = np.bincount(first[classes[first] == examples.classes], minlength=len(classes)).tolist()
        counted = [[rule.keywords, rule.label, right[at], matched[at]] for at, rule in enumerate(rules)]
        self.state = {"rules": pack_json(counted), "classes": classes, "prior": examples.sizes / examples.sizes.sum()}

    def _induce(self, rows: Rows, examples: Examples) -> list[Rule]:
        least = self.settings.min_rows = self.settings.min_rows or (2 if len(rows) < 20_000 else 3)
        families = contiguous("unit", self.settings.longest)
        vocabulary, counts, frequencies, _ = learn_vocabulary(rows, families, least, 1_000_000)
        names = spell_out(rows, families, vocabulary)
        width = examples.class_count
        pairs, together = sort_and_count(
            counts.indices.astype(np.int64) * width + np.repeat(examples.classes, counts.lengths)
        )
        features, classes = np.divmod(pairs, width)
        # Wilson's lower bound prefers a keyword that is often right to one that is always right but rare.
        totals, share, z = frequencies[features], together / frequencies[features], 1.28
        merit = (share + z * z / (2 * totals) - z * np.sqrt((share * (1 - share) + z * z / (4 * totals)) / totals)) / (
            1 + z * z / totals
        )
        usable = np.flatnonzero((together >= least) & (share >= self.settings.precision))
        # Among equals, two or more characters read as a word, and the shortest of them generalises best.
        lengths = family_of(vocabulary.keys)[features[usable]]
        postings = counts.transposed(len(vocabulary))
        is_open = np.ones(len(rows), bool)
        rules = []
        for at in usable[np.lexsort((np.where(lengths, lengths, 1.5), -merit[usable]))].tolist():
            feature = features[at]
            holders = postings.indices[postings.indptr[feature] : postings.indptr[feature + 1]]
            new = holders[is_open[holders]]
            if len(new) >= least and names[feature].replace(" ", "").isalnum():
                right = np.count_nonzero(examples.classes[new] == classes[at])
                if right >= max(least, self.settings.precision * len(new)):
                    rules.append(Rule([names[feature]], examples.class_names[classes[at]]))
                    is_open[new] = False
        return rules

    def check_state(self, state: State, class_count: int) -> None:
        rules = state.json("rules")
        require(isinstance(rules, list) and rules and all(map(_is_rule, rules)), "its rules cannot be read")
        state.numbers("prior", class_count, least=1e-30)
        state.indices("classes", class_count, len(self._rules) + 1, least=-1)

    @cached_property
    def _rules(self) -> list[Rule]:
        return [Rule(*rule) for rule in unpack_json(self.state["rules"])]

    @cached_property
    def _matcher(self) -> "_Matcher":
        return _Matcher(self._rules)

    @cached_property
    def _confidences(self) -> Array:
        return np.array([*((rule.right + 2) / (rule.matched + 3) for rule in self._rules), 0])

    @property
    def feature_count(self) -> int:
        return len(self._rules)

    def scores(self, rows: Rows) -> Scores:
        first = self._matcher.first(_folded(rows))
        prior = self.state["prior"]
        # A rule decides even where training contradicts it, so its class never has less than half.
        confidence = np.maximum(self._confidences[first], 0.501)
        probabilities = np.outer(1 - confidence, prior)
        known = first < len(self._rules)
        probabilities[known, self.state["classes"][first[known]]] += confidence[known]
        return Scores(np.log(probabilities), known)

    def files_read(self) -> list[Path]:
        return [Path(os.path.expanduser(self.settings.file))] if self.settings.file else []

    def readable_files(self) -> dict[str, str]:
        if self.settings.file:
            return {}
        lines = (
            f"{' & '.join(r.keywords)} => {r.label}  # right in {r.right} of {r.matched} rows\n" for r in self._rules
        )
        return {".rules.txt": _HEADER + "\n" + "".join(lines)}


def _is_rule(rule: object) -> bool:
    match rule:
        case [list(keywords), str(), int(right), int(matched)]:
            return (
                bool(keywords)
                and all(isinstance(word, str) and word.strip() for word in keywords)
                and (0 <= right <= matched)
            )
    return False


def _folded(rows: Rows) -> Rows:
    return Rows(list(map(str.lower, rows.spaced)), is_public=rows.is_public)


def parse_rules(text: str, source: str, class_names: list[str]) -> Iterator[Rule]:
    by_folded = {folded(name): name for name in class_names}
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("  # ")[0].strip()
        if not line or line.startswith("#"):
            continue
        condition, arrow, label = line.replace("＝＞", "=>").partition("=>" if "=>" in line or "＝＞" in line else "\t")
        keywords = [keyword.strip() for keyword in condition.replace("＆", "&").split("&")]
        if not arrow or not all(keywords):
            raise DataError(f"{source}, line {number}: '{excerpt(line)}' is not KEYWORD => CLASS")
        spellings = (folded(class_name(text) or "") for text in (label, label.partition("#")[0]))
        name = next((by_folded[spelling] for spelling in spellings if spelling in by_folded), None)
        if name is None:
            raise DataError(
                f"{source}, line {number}: no row has the class '{label.strip()}'. Use: {listing(class_names)}"
            )
        yield Rule(keywords, name)


class _Matcher:
    """Finds keywords as n-grams, so the time does not grow with the number of rules."""

    def __init__(self, rules: list[Rule]) -> None:
        self._count = len(rules)
        self._fallback = next((at for at, rule in enumerate(rules) if rule.keywords == [_ANYTHING]), len(rules))
        needs = [(at, word.lower()) for at, rule in enumerate(rules) for word in rule.keywords if word != _ANYTHING]
        grams = _counts(Rows([word for _, word in needs]), _LONGEST_KEYWORD)
        sizes = family_of(grams.indices)
        # A keyword's longest n-grams are itself or, if it is very long, its overlapping stretches.
        longest = np.maximum.reduceat(sizes, grams.indptr[:-1]) if needs else sizes
        whole = grams.select(sizes == np.repeat(longest, grams.lengths))
        owners = np.repeat(np.array([at for at, _ in needs], np.int64), whole.lengths)
        keys, owners = np.unique(np.stack([whole.indices, owners]), axis=1)
        starts = run_starts(keys)
        self._vocabulary = Vocabulary(keys[starts])
        self._owners = Sparse(np.append(starts, len(keys)), owners, owners)
        self._needed = np.bincount(owners, minlength=len(rules))
        self._longest = int(longest.max(initial=0)) + 1

    def first(self, rows: Rows) -> Array:
        """Each row's first matching rule, or the number of rules."""
        found = self._vocabulary.number(_counts(rows, self._longest))
        hits = self._owners.take_rows(found.indices)
        row_of_hit = np.repeat(np.repeat(np.arange(len(rows)), found.lengths), hits.lengths)
        pairs, met = sort_and_count(row_of_hit * self._count + hits.indices)
        row_of, rule_of = np.divmod(pairs, self._count)
        first = np.full(len(rows), self._fallback)
        is_whole = met == self._needed[rule_of]
        np.minimum.at(first, row_of[is_whole], rule_of[is_whole])
        return first


def _counts(rows: Rows, longest: int) -> Sparse:
    return stack([count(part, contiguous("unit", longest)) for part in parts_of(rows)])
