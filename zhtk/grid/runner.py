"""Running a grid: shared splits, each recipe prefix once, and every run kept as it finishes."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256

import numpy as np
import orjson

from zhtk.core.errors import DataError, ZhtkError, duration, plural
from zhtk.core.labels import class_sizes
from zhtk.core.rows import Record, Rows
from zhtk.grid.cells import Cell, Design
from zhtk.grid.runs import Run, RunResult, Workload, execute
from zhtk.grid.store import Store
from zhtk.io.files.digests import code_digest, library_versions, path_digest
from zhtk.models.model import Model
from zhtk.runtime.executors import Lost, run_tasks
from zhtk.runtime.notes import note, progress
from zhtk.steps.recipe import Recipe
from zhtk.training.dataset import Dataset, label_matrix
from zhtk.training.plan import Plan
from zhtk.training.train import fit_model
from zhtk.training.trials import Split
from zhtk.training.validation import fold_splits

_USUAL_SEEDS = 3
_CHARACTERS_A_SECOND = 1e6  # that a quick kind is fitted on
_WORTH_A_NOTE = 5 * 60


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
        data.labelling.require_one_label("grid")
        self.setup, self.training_data = setup, data
        self.cells = design.cells(data)
        self.errors: dict[int, str] = {}
        self.steps_seconds = [0.0] * len(self.cells)
        self.added = [(data.pending + design.recipe(cell.typed)).on(setup.device) for cell in self.cells]
        data = self._with_extra(data, setup.valid, "--valid")
        valid_end = len(data)
        data = self._with_extra(data, setup.test, "--test")
        self._cell_rows, self._learning_steps = self._run_fixed_steps(data.rows)
        data = self.data = self._with_duplicates_grouped(data)
        self._note_overlap("--valid", len(self.training_data), valid_end)
        self._note_overlap("--test", valid_end, len(data))
        self.examples = data.examples(data.rows, setup.seed, setup.device)
        unseen = class_sizes(data.truths).keys() - set(data.class_names)
        self.true_names = [*data.class_names, *sorted(unseen)]
        self.true_classes = label_matrix(data.truths, self.true_names).indices.astype(np.int64)
        is_test = np.arange(len(data)) >= valid_end
        if setup.valid is None:
            self.splits = fold_splits(data, setup.folds, setup.seed, data.classes >= 0)
            if len(self.splits) < setup.folds:
                raise DataError(f"there are fewer distinct texts than the {setup.folds} folds")
        else:
            self.splits = [Split(~data.is_extra, data.is_extra & ~is_test)]
        self.choosing = len(self.splits)  # the splits that may be used to choose
        if setup.test is not None:
            self.splits.append(Split(~data.is_extra, is_test))
        self.runs = [list(self._runs_of(at, cell)) for at, cell in enumerate(self.cells)]
        self.outcomes: dict[Run, RunResult] = {}
        self._limits: dict[str, int] = {}

    def _with_extra(self, data: Dataset, records: list[Record] | None, option: str) -> Dataset:
        return data if records is None else data.with_extra(records, option)

    def _with_duplicates_grouped(self, data: Dataset) -> Dataset:
        """Group the rows that any cell's steps make identical, since all cells share their folds."""
        cell_of_recipe = {str(recipe): at for at, recipe in enumerate(self.added) if at not in self.errors}
        for at in cell_of_recipe.values():
            with suppress(ZhtkError):  # the cell's own runs will report it
                data = data.group_duplicates(self._cell_rows[at], self._learning_steps[at])
        return data

    def _note_overlap(self, option: str, start: int, end: int) -> None:
        if overlap := int(np.isin(self.data.groups[start:end], self.data.labelled_groups).sum()):
            note(f"{overlap:,} of the {plural(end - start, 'row')} of {option} are also training rows")

    def _runs_of(self, at: int, cell: Cell) -> Iterator[Run]:
        seeds = self.setup.seeds or (_USUAL_SEEDS if cell.new_classifier().is_stochastic else 1)
        for repeat in range(seeds):
            for split in range(len(self.splits)):
                # No two runs of a cell share a seed, so that their luck is independent.
                yield Run(at, split, (self.setup.seed + 1000 * repeat + split) % 2**32)

    def is_finished(self, cell: int) -> bool:
        return cell in self.errors or all(run in self.outcomes for run in self.runs[cell])

    def execute(self, on_finished_cell: Callable[[], object]) -> None:
        workload = Workload(self.examples, self.cells, self._cell_rows, self._learning_steps, self.splits)
        with closing(Store(self._data_digest())) as store:
            signatures = {run: self._signature(run) for runs in self.runs for run in runs}
            for run, signature in signatures.items():
                if not self.setup.fresh and (outcome := store.get(signature)):
                    self.outcomes[run] = outcome
            if self.outcomes:
                note(f"resuming: {len(self.outcomes):,} of {plural(len(signatures), 'run')} are done. See --fresh")
            waiting = [run for run in signatures if run not in self.outcomes]
            self._say_how_long(waiting)
            tasks = self._tasks(waiting)
            total, done = sum(map(len, tasks)), 0
            while tasks:
                progress("running the grid", done, total)
                # Those that a GPU limits go in a round of their own, so that the others get every core.
                limits = [self._jobs(self.cells[runs[0].cell].variant) for runs in tasks]
                jobs = max(limits)
                now = [runs for runs, limit in zip(tasks, limits, strict=True) if limit == jobs]
                tasks = [runs for runs, limit in zip(tasks, limits, strict=True) if limit != jobs]
                results = run_tasks(execute, workload, now, jobs, self.setup.scheduler)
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

    def _say_how_long(self, runs: list[Run]) -> None:
        seconds: dict[str, float] = defaultdict(float)
        quick_fit = sum(map(len, self.examples.rows.texts)) / _CHARACTERS_A_SECOND
        for at, count in Counter(run.cell for run in runs).items():
            classifier = self.cells[at].new_classifier()
            side_by_side = self.setup.jobs if classifier.works_in_one_thread else 1  # a network uses all cores already
            seconds[classifier.kind] += count * (classifier.rough_seconds(self.examples) + quick_fit) / side_by_side
            seconds[classifier.kind] += classifier.encoding_seconds(self.examples)
        if sum(seconds.values()) > _WORTH_A_NOTE or (runs and self.cells[0].name):
            slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:4]
            each = ", ".join(f"{kind} {duration(seconds[kind])}" for kind in slowest)
            note(f"{plural(len(runs), 'fit')} may take {duration(sum(seconds.values()))} here ({each}). See --model")

    def _jobs(self, variant: str) -> int:
        """One run at a time on each GPU, so that none is overfilled."""
        if variant not in self._limits:
            classifier = next(cell for cell in self.cells if cell.variant == variant).new_classifier()
            # Each process of a kind that remembers rows would encode them again.
            limit = 1 if classifier.remembers_rows else classifier.gpu_count(self.setup.device)
            self._limits[variant] = min(self.setup.jobs, limit or self.setup.jobs)
        return self._limits[variant]

    def _run_fixed_steps(self, input_rows: Rows) -> tuple[list[Rows], list[Recipe]]:
        """Return each cell's rows after the steps that need no fit for each split, and the steps that remain."""
        prefixes: dict[str, tuple[Rows, float]] = {}
        rows, learning = [], []
        for at, added in enumerate(self.added):
            progress("running the steps", at, len(self.added))
            editing, frozen, rest = added.phases()
            alone = editing.steps + frozen.steps
            done = input_rows, 0.0
            try:
                for length, step in enumerate(alone, 1):
                    if (prefix := str(Recipe(alone[:length]))) not in prefixes:
                        # Loading a dictionary or an encoder is no part of the cost.
                        loaded, _ = Recipe([step]).fitted_for_model(done[0].between(0, 1))
                        started = time.perf_counter()
                        prefixes[prefix] = loaded.apply(done[0]), done[1] + time.perf_counter() - started
                    done = prefixes[prefix]
            except ZhtkError as error:
                self.errors[at] = str(error)
            rows.append(done[0])
            learning.append(rest)
            self.steps_seconds[at] = done[1]
        return rows, learning

    def _tasks(self, runs: list[Run]) -> list[list[Run]]:
        """Quick runs of one recipe and split go together, to share features. Slow ones go alone, to lose little."""
        is_slow = {
            at: self.cells[at].new_classifier().is_slow(self.examples)
            or self._jobs(self.cells[at].variant) < self.setup.jobs
            for at in {run.cell for run in runs}
        }
        tasks = defaultdict(list)
        for run in runs:
            if run.cell not in self.errors:
                tasks[str(self.added[run.cell]), run.split, is_slow[run.cell] and run].append(run)
        order = {recipe: at for at, recipe in enumerate(dict.fromkeys(map(str, self.added)))}
        return [tasks[key] for key in sorted(tasks, key=lambda key: (bool(key[2]), order[key[0]]))]

    def _data_digest(self) -> str:
        data = self.training_data
        return _digest(data.rows, orjson.dumps(data.class_names), data.classes.tobytes(), data.groups.tobytes())[:24]

    def _signature(self, run: Run) -> str:
        return sha256(
            f"{self._cell_digests[run.cell]} {self._split_digests[run.split]} {run.seed}".encode()
        ).hexdigest()

    @cached_property
    def _cell_digests(self) -> list[str]:
        """Of all that decides a cell's scores, beside the rows."""
        digest_of = cache(path_digest)
        shared = [code_digest(), library_versions(), self.setup.device]
        digests = []
        for cell, added in zip(self.cells, self.added, strict=True):
            classifier, recipe = cell.new_classifier(), self.data.recipe + added
            paths = [*classifier.files_read(), *(path for step in recipe.steps for path in step.files_read())]
            contents = [digest_of(path) for path in paths if path.exists()]
            parts = [*shared, str(recipe), cell.kind, classifier.parameters(), contents]
            digests.append(sha256(orjson.dumps(parts)).hexdigest())
        return digests

    @cached_property
    def _split_digests(self) -> list[str]:
        return [
            _digest(self.examples.where(split.scored).rows, np.flatnonzero(split.train).tobytes())
            for split in self.splits
        ]


def _digest(rows: Rows, *more: bytes) -> str:
    digest = sha256(
        orjson.dumps([list(column or ()) for column in (rows.texts, rows.tokens, rows.heads)]) + b"".join(more)
    )
    if rows.vectors:
        for array in rows.vectors.to_state("").values():
            digest.update(array.tobytes())
    return digest.hexdigest()


def train_cell(design: Design, cell: Cell, data: Dataset, setup: Setup) -> Model:
    """The chosen cell, on all rows. Those rows chose it, so they calibrate it but cannot score it."""
    classifier = cell.new_classifier()
    holdout = None if classifier.is_refitted else 0  # a kind that is not fitted again would never learn from a holdout
    device = setup.device if classifier.uses_gpu else "auto"
    plan = Plan(cell.kind, design.recipe(cell.typed), cell.all_settings, holdout, setup.seed, device)
    model = fit_model(plan, data)
    model.training["valid"] = None
    model.training["scoring"] = {"method": "none", "reason": "a grid chose it on these rows"}
    return model
