"""Defines `zhtk split`, which divides rows into train, valid and test files."""

import os
from contextlib import ExitStack
from itertools import compress
from typing import Annotated, Any

import numpy as np
from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Seed, To
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.core import splits
from zhtk.core.arrays import Array
from zhtk.core.duplicates import merge_groups
from zhtk.core.errors import DataError, UsageError
from zhtk.core.hashing import fingerprints
from zhtk.core.labels import LabelSet, class_sizes, encode_label_sets, label_sets, rarest_classes
from zhtk.core.rows import identifying_texts, working_texts
from zhtk.io.batch import Batch, Needs, select_rows
from zhtk.io.files.input_guard import check_output
from zhtk.io.writer import Writer
from zhtk.text.label_spellings import unify_label_spellings
from zhtk.training.repeats import is_repeated_often


@command("zhtk split 工单.xlsx -o data --test 0.2")
def split(
    *,
    valid: Annotated[
        float,
        Option(metavar="SHARE", min=0, max=1, help="share of the rows for the validation file; 0 writes no such file"),
    ] = 0.1,
    test: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="share of the rows for the test file; 0 writes no such file")
    ] = 0.1,
    seed: Seed = 0,
    folder: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="FOLDER", help="the folder to write the files in; by default, the current folder"
        ),
    ] = None,
    to: To = None,
    as_json: AsJson = False,
    rows_in: Input,
) -> None:
    """Divide rows into train, valid and test files. Each file gets its share of every class, and every class gets at
    least one training row.

    Texts that differ only in punctuation, character width or letter case go into the same file, so that they cannot
    inflate a score.
    """
    shares = {"train": 1 - valid - test, "valid": valid, "test": test}
    format = to or "jsonl"
    if shares["train"] <= 1e-9:
        raise UsageError("--valid and --test leave no rows to train on. Together they must be below 1")
    source = rows_in.reader(Needs(labels=True, writes_columns_field=True))
    paths = _split_paths(shares, folder, format)
    batches = list(source)
    records = [record for batch in batches for record in batch.records]
    if not records:
        raise DataError("the input is empty: there are no rows")
    labels = unify_label_spellings(label_sets([record.get("label") for record in records]))
    texts = identifying_texts(records)
    classes = np.array(encode_label_sets(rarest_classes(labels))[0])
    groups = merge_groups(fingerprints(texts), fingerprints(working_texts(records)))
    must_be_in_train = is_repeated_often(classes, groups, texts)
    row_splits = splits.assign_splits(classes, groups, [shares[name] for name in paths], seed, must_be_in_train)
    summary = _write_splits(paths, format, batches, row_splits, labels)
    if wants_table(as_json):
        from zhtk.report import terminal
        from zhtk.report.dataset_summaries import split_report

        terminal.show(split_report(summary))
    else:
        print_json([summary])


def _split_paths(shares: dict[str, float], folder: str | None, format: str) -> dict[str, str]:
    """Return the path of each split that gets rows. Refuse to replace, or mix with, an earlier split by accident."""
    paths = {name: os.path.join(folder or "", f"{name}.{format}") for name in shares}
    for name, path in paths.items():
        if not shares[name] and os.path.exists(path):
            raise UsageError(f"{path} is from another split and would overlap this one. Remove it, or use -o FOLDER")
        check_output(path)
        if not folder and os.path.exists(path):
            raise UsageError(f"{path} exists. Choose another folder with -o, or give -o . to replace it")
    return {name: path for name, path in paths.items() if shares[name]}


def _write_splits(
    paths: dict[str, str], format: str, batches: list[Batch], row_splits: Array, labels: list[LabelSet | None]
) -> dict[str, dict[str, Any]]:
    """Write each split's file, and return a summary of them. `row_splits` gives each row's index into `paths`."""
    folder = os.path.dirname(paths["train"])
    summary = {}
    try:
        os.makedirs(folder or os.curdir, exist_ok=True)
    except OSError as error:
        raise DataError(f"cannot make the folder {folder}: {error.strerror}") from None
    # No file is replaced until all are written: an old test file could share rows with a new training file.
    with ExitStack() as files:
        for index, (name, path) in enumerate(paths.items()):
            sink = Writer(path, format, may_be_empty=True, is_for_training=True)
            is_in_split = (row_splits == index).tolist()
            rows = sink.write_to(
                files.enter_context(sink.open_output()), map(sink.pack, select_rows(batches, is_in_split))
            )
            summary[name] = {"file": path, "rows": rows, "classes": len(class_sizes(compress(labels, is_in_split)))}
    return summary
