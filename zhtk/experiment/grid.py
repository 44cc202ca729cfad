"""Running a grid: shared splits, each recipe prefix once, and every run kept as it finishes."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256

import numpy as np
import orjson

import zhtk
from zhtk.errors import DataError, ZhtkError, plural
from zhtk.experiment.cells import Cell, Design
from zhtk.experiment.dataset import Dataset
from zhtk.experiment.executors import Lost, run_tasks
from zhtk.experiment.holdout import examples_to_score
from zhtk.experiment.runs import Outcome, Run, Split, Workload, execute
from zhtk.experiment.store import Store
from zhtk.features.vectors import Vectors
from zhtk.io.digests import file_digest
from zhtk.notes import note, progress
from zhtk.rows import Record, Rows
from zhtk.splits import folds
from zhtk.steps.recipe import Recipe

_USUAL_SEEDS = 3
_SLOW_SECONDS = 10


@dataclass
class Setup:
    folds: int = 5
    seeds: int | None = None  # by default several for kinds that depend on chance, else one
    seed: int = 0
    valid: list[Record] | None = None
    test: list[Record] | None = None
    device: str = "auto"
    jobs: int = 1
    scheduler: str | None = None
    fresh: bool = False


class Grid:
    def __init__(self, design: Design, data: Dataset, setup: Setup) -> None:
        data.require_one_label("grid")
        self.data, self.setup = data, setup
        self.cells = design.cells(data)
        self.added = [data.pending + design.recipe(cell.typed) for cell in self.cells]
        self.examples = data.examples(data.rows, setup.seed, setup.device)
        self.true_names = list(data.class_names)  # and then the labels that training never saw
        valid, test = self._append(setup.valid, "--valid"), self._append(setup.test, "--test")
        at = np.arange(len(self.examples))
        is_training = at < len(data)
        if setup.valid is None:
            fold_of = np.full(len(at), -1)
            fold_of[is_training] = folds(data.classes, data.groups, setup.folds, setup.seed)
            if fold_of.max() + 1 < setup.folds:
                raise DataError(f"there are fewer distinct texts than the {setup.folds} folds")
            self.splits = [Split(is_training & (fold_of != fold), fold_of == fold) for fold in range(setup.folds)]
        else:
            self.splits = [Split(is_training, np.isin(at, valid))]
        self.choosing = len(self.splits)  # the splits that may be used to choose
        if setup.test is not None:
            self.splits.append(Split(is_training, np.isin(at, test)))
        self.runs = [list(self._runs_of(at, cell)) for at, cell in enumerate(self.cells)]
        self.outcomes: dict[Run, Outcome] = {}
        self.errors: dict[int, str] = {}
        self.steps_seconds = [0.0] * len(self.cells)

    def _append(self, records: list[Record] | None, option: str) -> range:
        """Add rows that are only ever scored, and give their positions."""
        start = len(self.examples)
        if records is None:
            return range(0)
        added = examples_to_score(records, self.data, self.data.recipe, option, self.true_names)
        self.true_names = added.class_names
        old, new, groups = self.examples.rows, added.rows, added.groups
        if overlap := int(np.isin(groups, self.data.groups).sum()):
            note(f"{overlap:,} of the {plural(len(added), 'row')} of {option} are also training rows")
        self.examples = replace(
            self.examples,
            rows=Rows(
                old.texts + new.texts,
                None if old.tokens is None or new.tokens is None else old.tokens + new.tokens,
                None if old.vectors is None or new.vectors is None else Vectors.join([old.vectors, new.vectors]),
                None if old.heads is None or new.heads is None else old.heads + new.heads,
            ),
            classes=np.append(self.examples.classes, added.classes),
            groups=np.append(self.examples.groups, groups),
        )
        return range(start, len(self.examples))

    def _runs_of(self, at: int, cell: Cell) -> Iterator[Run]:
        seeds = self.setup.seeds or (_USUAL_SEEDS if cell.new_classifier().is_chancy else 1)
        for repeat in range(seeds):
            for split in range(len(self.splits)):
                # No two runs of a cell share a seed, so that their luck is independent.
                yield Run(at, split, (self.setup.seed + 1000 * repeat + split) % 2**32)

    def is_finished(self, cell: int) -> bool:
        return cell in self.errors or all(run in self.outcomes for run in self.runs[cell])

    def execute(self, on_finished_cell: Callable[[], object]) -> None:
        workload = self._workload()
        with closing(Store(self._data_digest())) as store:
            signatures = {run: self._signature(run) for runs in self.runs for run in runs}
            for run, signature in signatures.items() if not self.setup.fresh else ():
                if outcome := store.get(signature):
                    self.outcomes[run] = outcome
            if self.outcomes:
                note(f"resuming: {len(self.outcomes):,} of {plural(len(signatures), 'run')} are done. See --fresh")
            tasks = self._tasks([run for run in signatures if run not in self.outcomes])
            total, done = sum(map(len, tasks)), 0
            while tasks:
                progress("running the grid", done, total)
                results, tasks = run_tasks(execute, workload, tasks, self._jobs(), self.setup.scheduler), []
                with closing(results):
                    for runs, outcomes in results:
                        if isinstance(outcomes, Lost) and len(runs) > 1:
                            tasks += [[run] for run in runs]  # to find the one to blame
                            continue
                        for run, result in zip(runs, outcomes, strict=True):
                            if isinstance(result, str):
                                self.errors.setdefault(run.cell, result)
                            else:
                                self.outcomes[run] = result
                                store.put(signatures[run], result)
                        done += len(runs)
                        progress("running the grid", done, total)
                        if any(self.is_finished(run.cell) for run in runs):
                            on_finished_cell()

    def _jobs(self) -> int:
        """One run at a time on each GPU, so that none is overfilled."""
        limits = [cell.new_classifier().gpu_count(self.setup.device) for cell in self.cells]
        return min([self.setup.jobs, *filter(None, limits)])

    def _workload(self) -> Workload:
        prefixes: dict[str, tuple[Rows, float]] = {}
        rows, learning = [], []
        for at, added in enumerate(self.added):
            progress("running the steps", at, len(self.added))
            editing, rest = added.split_at_learning()
            done = self.examples.rows, 0.0
            try:
                for length, step in enumerate(editing.steps, 1):
                    if (prefix := str(Recipe(editing.steps[:length]))) not in prefixes:
                        Recipe([step]).apply(done[0].between(0, 1))  # loading a dictionary is no part of the cost
                        started = time.perf_counter()
                        prefixes[prefix] = Recipe([step]).apply(done[0]), done[1] + time.perf_counter() - started
                    done = prefixes[prefix]
            except ZhtkError as error:
                self.errors[at] = str(error)
            rows.append(done[0])
            learning.append(rest)
            self.steps_seconds[at] = done[1]
        return Workload(self.examples, self.cells, rows, learning, self.splits)

    def _tasks(self, runs: list[Run]) -> list[list[Run]]:
        """Quick runs of one recipe and split go together, to share features. Slow ones go alone, to lose little."""
        is_slow = {}
        for at in dict.fromkeys(run.cell for run in runs):
            classifier = self.cells[at].new_classifier()
            is_slow[at] = not classifier.is_cheap or classifier.rough_seconds(self.examples) > _SLOW_SECONDS
            if self.cells[at].is_baseline:
                same = sum(self.cells[run.cell].variant == self.cells[at].variant for run in runs)
                classifier.warn_if_slow(self.examples, same)
        tasks = defaultdict(list)
        for run in runs:
            if run.cell not in self.errors:
                tasks[str(self.added[run.cell]), run.split, is_slow[run.cell] and run].append(run)
        order = {recipe: at for at, recipe in enumerate(dict.fromkeys(map(str, self.added)))}
        return [tasks[key] for key in sorted(tasks, key=lambda key: (bool(key[2]), order[key[0]]))]

    def _data_digest(self) -> str:
        rows = self.examples.rows.between(0, len(self.data))
        digest = sha256(orjson.dumps([rows.texts, rows.tokens, rows.heads, self.data.class_names]))
        for array in self.data.classes, self.data.groups, *(rows.vectors.to_state("").values() if rows.vectors else ()):
            digest.update(array.tobytes())
        return digest.hexdigest()[:24]

    def _signature(self, run: Run) -> str:
        cell = self.cells[run.cell]
        settings = cell.new_classifier().settings
        # A parameter that names a file, such as edited rules, stands for its contents.
        paths = [value for value in cell.settings.values() if isinstance(value, str) and os.path.isfile(value)]
        files = list(map(file_digest, paths))
        recipe = str(self.data.recipe + self.added[run.cell])
        parts = [zhtk.__version__, recipe, cell.kind, settings, files, self._split_digests[run.split], run.seed]
        return sha256(orjson.dumps([*parts, self.setup.device])).hexdigest()

    @cached_property
    def _split_digests(self) -> list[str]:
        digests = []
        for split in self.splits:
            scored = self.examples.where(split.scored).rows
            digest = sha256(
                np.flatnonzero(split.train).tobytes() + orjson.dumps([scored.texts, scored.tokens, scored.heads])
            )
            for array in scored.vectors.to_state("").values() if scored.vectors else ():
                digest.update(array.tobytes())
            digests.append(digest.hexdigest())
        return digests
