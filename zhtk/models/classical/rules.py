"""Implements `rules`: keyword rules that a person can read and edit. The first rule that matches a text wins."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, pack_json, run_starts, sort_and_count, unpack_json
from zhtk.core.errors import DataError, excerpt, join_names
from zhtk.core.hashing import FAMILY_BITS, family_of
from zhtk.core.labels import class_name, spelling_key
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse, vstack
from zhtk.features.ngrams.counting import batches_of, contiguous_families, count
from zhtk.features.ngrams.tracing import ngram_texts
from zhtk.features.ngrams.vocabulary import Vocabulary, learn_vocabulary
from zhtk.io.files.decoding import read_text
from zhtk.io.model_file.state import State, require
from zhtk.models.base import Examples, Kind, Scores
from zhtk.runtime.notes import note

_MAX_NGRAM_LENGTH = 1 << FAMILY_BITS  # a longer keyword is matched by its overlapping n-grams of this length
_ANYTHING = "*"
_HEADER = """\
# Keyword rules. The first rule that matches a text decides its class.
# Write KEYWORD => CLASS. `A & B` needs both keywords, and `*` matches every text.
# Letter case is ignored. Train from an edited copy with: zhtk train --model rules --set file=THIS_FILE
"""


class Rule(NamedTuple):
    """Gives `label` to a text that contains all of the `keywords`."""

    keywords: list[str]
    label: str
    right: int = 0  # how many of the matched rows have this label
    matched: int = 0  # how many training rows had this rule as their first match


@dataclass
class RulesSettings(Settings):
    file: str | None = option(None, "read the rules from this file, instead of learning them", metavar="FILE")
    min_rows: int | None = option(None, "fewest new rows that a rule must get right: 2, or more on many rows", least=1)
    precision: float = option(0.5, "share of its new rows that a rule must get right", most=1, tried=(0.3, 0.9))
    longest: int = option(4, "longest keyword, in characters or spaced words", least=1, most=8, tried=(2, 6))


class Rules(Kind):
    """Learns an ordered list of rules from the rows, or reads one from a file."""

    settings: RulesSettings
    default_recipe = "norm | mask --remove"

    def fit(self, examples: Examples) -> None:
        rows = _lowercased(examples.rows)
        if path := self.settings.file:
            rules = list(parse_rules(read_text(os.path.expanduser(path)), path, examples.class_names))
            note("if the file's rules were learnt from these same rows, the held-out score will be too high")
        else:
            rules = self._induce(rows, examples)
        if not rules and path:
            raise DataError(f"{path}: it has no rules")
        if not rules:
            raise DataError("no keyword is frequent and precise enough to be a rule")
        rule_of_row = _Matcher(rules).first_matches(rows)
        # The class of each rule, and then -1 for the rows that match none.
        classes = np.array([*(examples.class_names.index(rule.label) for rule in rules), -1])
        matched = np.bincount(rule_of_row, minlength=len(classes)).tolist()
        right = np.bincount(rule_of_row[classes[rule_of_row] == examples.classes], minlength=len(classes)).tolist()
        saved_rules = [[rule.keywords, rule.label, right[i], matched[i]] for i, rule in enumerate(rules)]
        self.state = {
            "rules": pack_json(saved_rules),
            "classes": classes,
            "prior": examples.class_sizes / examples.class_sizes.sum(),
        }

    def _induce(self, rows: Rows, examples: Examples) -> list[Rule]:
        """Learn rules greedily, from the best pair of a keyword and a class to the worst.

        A pair becomes a rule if it is right on enough of the rows that no earlier rule matches.
        """
        min_rows = self.settings.min_rows = self.settings.min_rows or (2 if len(rows) < 20_000 else 3)
        families = contiguous_families("unit", self.settings.longest)
        vocabulary, counts, frequencies, _, _ = learn_vocabulary(rows, families, min_rows, 1_000_000)
        keywords = ngram_texts(rows, families, vocabulary)
        class_count = examples.class_count
        pairs, pair_counts = sort_and_count(
            counts.indices.astype(np.int64) * class_count + np.repeat(examples.classes, counts.lengths)
        )
        features, classes = np.divmod(pairs, class_count)
        totals = frequencies[features]
        precisions = pair_counts / totals
        merit = _wilson_lower_bound(precisions, totals)
        candidates = np.flatnonzero((pair_counts >= min_rows) & (precisions >= self.settings.precision))
        # Ties go to keywords of two characters, then of one, then longer ones. Two characters read as a word, and
        # short keywords generalise best. The family of an n-gram is its length minus 1.
        lengths = family_of(vocabulary.keys)[features[candidates]]
        tie_break = np.where(lengths, lengths, 1.5)
        postings = counts.transposed(len(vocabulary))
        is_unmatched = np.ones(len(rows), bool)
        rules = []
        for pair in candidates[np.lexsort((tie_break, -merit[candidates]))].tolist():
            feature = features[pair]
            matching_rows = postings.indices[postings.indptr[feature] : postings.indptr[feature + 1]]
            new_rows = matching_rows[is_unmatched[matching_rows]]
            if len(new_rows) >= min_rows and keywords[feature].replace(" ", "").isalnum():
                right = np.count_nonzero(examples.classes[new_rows] == classes[pair])
                if right >= max(min_rows, self.settings.precision * len(new_rows)):
                    rules.append(Rule([keywords[feature]], examples.class_names[classes[pair]]))
                    is_unmatched[new_rows] = False
        return rules

    def check_state(self, state: State, class_count: int) -> None:
        rules = state.json("rules")
        require(isinstance(rules, list) and rules and all(map(_is_rule, rules)), "its rules cannot be read")
        state.numbers("prior", class_count, min_value=1e-30)
        state.indices("classes", class_count, len(self._rules) + 1, min_value=-1)

    @cached_property
    def _rules(self) -> list[Rule]:
        return [Rule(*rule) for rule in unpack_json(self.state["rules"])]

    @cached_property
    def _matcher(self) -> "_Matcher":
        return _Matcher(self._rules)

    @cached_property
    def _confidences(self) -> Array:
        """Return each rule's smoothed precision on the training rows, and then 0 for "no rule matches"."""
        return np.array([*((rule.right + 2) / (rule.matched + 3) for rule in self._rules), 0])

    @property
    def feature_count(self) -> int:
        return len(self._rules)

    def scores(self, rows: Rows) -> Scores:
        rule_of_row = self._matcher.first_matches(_lowercased(rows))
        prior = self.state["prior"]
        # A rule decides even where training contradicts it, so its class never has less than half.
        confidence = np.maximum(self._confidences[rule_of_row], 0.501)
        probabilities = np.outer(1 - confidence, prior)
        has_match = rule_of_row < len(self._rules)
        probabilities[has_match, self.state["classes"][rule_of_row[has_match]]] += confidence[has_match]
        return Scores(np.log(probabilities), has_match)

    def files_read(self) -> list[Path]:
        return [Path(os.path.expanduser(self.settings.file))] if self.settings.file else []

    def readable_files(self) -> dict[str, str]:
        if self.settings.file:
            return {}
        lines = (
            f"{' & '.join(r.keywords)} => {r.label}  # right in {r.right} of {r.matched} rows\n" for r in self._rules
        )
        return {".rules.txt": _HEADER + "\n" + "".join(lines)}


def _wilson_lower_bound(precisions: Array, totals: Array) -> Array:
    """Return the lower end of the Wilson interval of each precision, which was measured on `totals` rows.

    It ranks a frequent keyword that is usually right above a rare one that is always right.
    """
    z = 1.28  # 90% confidence, one-sided
    margin = z * np.sqrt((precisions * (1 - precisions) + z * z / (4 * totals)) / totals)
    return np.asarray((precisions + z * z / (2 * totals) - margin) / (1 + z * z / totals))


def _is_rule(rule: object) -> bool:
    """Return whether a JSON value from a model file is a valid `Rule`."""
    match rule:
        case [list(keywords), str(), int(right), int(matched)]:
            return (
                bool(keywords)
                and all(isinstance(word, str) and word.strip() for word in keywords)
                and (0 <= right <= matched)
            )
    return False


def _lowercased(rows: Rows) -> Rows:
    return Rows(list(map(str.lower, rows.spaced_texts)), is_public=rows.is_public)


def parse_rules(text: str, source: str, class_names: list[str]) -> Iterator[Rule]:
    """Yield the rules in the text of a rules file. `source` names the file in errors."""
    by_folded = {spelling_key(name): name for name in class_names}
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("  # ")[0].strip()
        if not line or line.startswith("#"):
            continue
        line_with_ascii_arrow = line.replace("＝＞", "=>")
        separator = "=>" if "=>" in line_with_ascii_arrow else "\t"
        condition, arrow, label = line_with_ascii_arrow.partition(separator)
        keywords = [keyword.strip() for keyword in condition.replace("＆", "&").split("&")]
        if not arrow or not all(keywords):
            raise DataError(f"{source}, line {number}: '{excerpt(line)}' is not KEYWORD => CLASS")
        # A "#" may be part of the class name, or may start a comment.
        spellings = (spelling_key(class_name(text) or "") for text in (label, label.partition("#")[0]))
        name = next((by_folded[spelling] for spelling in spellings if spelling in by_folded), None)
        if name is None:
            raise DataError(
                f"{source}, line {number}: no row has the class '{label.strip()}'. "
                f"Use: {join_names(map(repr, class_names))}"
            )
        yield Rule(keywords, name)


class _Matcher:
    """Finds the first rule that matches each row.

    It looks keywords up as n-grams, so the time does not grow with the number of rules.
    """

    def __init__(self, rules: list[Rule]) -> None:
        self._rule_count = len(rules)
        self._fallback = next((i for i, rule in enumerate(rules) if rule.keywords == [_ANYTHING]), len(rules))
        keywords = [(i, word.lower()) for i, rule in enumerate(rules) for word in rule.keywords if word != _ANYTHING]
        ngrams = _count_ngrams(Rows([word for _, word in keywords]), _MAX_NGRAM_LENGTH)
        sizes = family_of(ngrams.indices)
        # A keyword's longest n-grams are the keyword itself or, if it is very long, its overlapping pieces.
        longest = np.maximum.reduceat(sizes, ngrams.indptr[:-1]) if keywords else sizes
        longest_ngrams = ngrams.select_entries(sizes == np.repeat(longest, ngrams.lengths))
        rule_numbers = np.repeat(np.array([i for i, _ in keywords], np.int64), longest_ngrams.lengths)
        keys, rule_numbers = np.unique(np.stack([longest_ngrams.indices, rule_numbers]), axis=1)
        starts = run_starts(keys)
        self._vocabulary = Vocabulary(keys[starts])
        self._rules_of_ngram = Sparse(np.append(starts, len(keys)), rule_numbers, rule_numbers)
        self._ngrams_needed = np.bincount(rule_numbers, minlength=len(rules))
        self._longest = int(longest.max(initial=0)) + 1

    def first_matches(self, rows: Rows) -> Array:
        """Return the number of each row's first matching rule, or the number of rules if none matches."""
        row_ngrams = self._vocabulary.keys_to_columns(_count_ngrams(rows, self._longest))
        hits = self._rules_of_ngram.take_rows(row_ngrams.indices)
        row_of_hit = np.repeat(np.repeat(np.arange(len(rows)), row_ngrams.lengths), hits.lengths)
        # A rule matches a row that has all of the rule's n-grams. Count them for each pair of a row and a rule.
        pairs, ngrams_found = sort_and_count(row_of_hit * self._rule_count + hits.indices)
        pair_rows, pair_rules = np.divmod(pairs, self._rule_count)
        rule_of_row = np.full(len(rows), self._fallback)
        is_match = ngrams_found == self._ngrams_needed[pair_rules]
        np.minimum.at(rule_of_row, pair_rows[is_match], pair_rules[is_match])
        return rule_of_row


def _count_ngrams(rows: Rows, longest: int) -> Sparse:
    return vstack([count(part, contiguous_families("unit", longest)) for part in batches_of(rows)])
