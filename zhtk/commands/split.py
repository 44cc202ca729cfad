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
from zhtk.core.labels import LabelSet, class_sizes, label_sets, main_classes, number_sets
from zhtk.core.rows import identifying_texts, working_texts
from zhtk.io.batch import Batch, Needs, chosen
from zhtk.io.files.input_guard import check_output
from zhtk.io.writer import Writer
from zhtk.text.spellings import one_spelling
from zhtk.training.repeats import is_repeated_often


@command("zhtk split 工单.xlsx -o data --test 0.2")
def split(
    *,
    valid: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="share of rows to validate on; 0 for no such file")
    ] = 0.1,
    test: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="share of rows to test on; 0 for no such file")
    ] = 0.1,
    seed: Seed = 0,
    folder: Annotated[
        str | None, Option("--output", "-o", metavar="FOLDER", help="the folder to write in; by default this one")
    ] = None,
    to: To = None,
    as_json: AsJson = False,
    rows_in: Input,
) -> None:
    """Write train, valid and test files with each class in proportion. Texts that differ only in punctuation,
    width or letter case stay on one side, and every class gets a training row."""
    shares, format = {"train": 1 - valid - test, "valid": valid, "test": test}, to or "jsonl"
    if shares["train"] <= 1e-9:
        raise UsageError("--valid and --test leave no rows to train on. Together they must be below 1")
    source = rows_in.reader(Needs(labels=True, passes_columns_on=True))
    paths = _paths(shares, folder, format)
    batches = list(source)
    records = [record for batch in batches for record in batch.records]
    if not records:
        raise DataError("the input is empty: there are no rows")
    labels, texts = one_spelling(label_sets([record.get("label") for record in records])), identifying_texts(records)
    classes, groups = np.array(number_sets(main_classes(labels))[0]), fingerprints(texts)
    groups = merge_groups(groups, fingerprints(working_texts(records)))
    stays = is_repeated_often(classes, groups, texts)
    parts = splits.split(classes, groups, [shares[name] for name in paths], seed, stays)
    summary = _write(paths, format, batches, parts, labels)
    if wants_table(as_json):
        from zhtk.report import data, terminal

        terminal.show(data.parts(summary))
    else:
        print_json([summary])


def _paths(shares: dict[str, float], folder: str | None, format: str) -> dict[str, str]:
    paths = {name: os.path.join(folder or "", f"{name}.{format}") for name in shares}
    for name, path in paths.items():
        if not shares[name] and os.path.exists(path):
            raise UsageError(f"{path} is from another split and would overlap this one. Remove it, or use -o FOLDER")
        check_output(path)
        if not folder and os.path.exists(path):
            raise UsageError(f"{path} exists. Choose another folder with -o, or give -o . to replace it")
    return {name: path for name, path in paths.items() if shares[name]}


def _write(
    paths: dict[str, str], format: str, batches: list[Batch], parts: Array, labels: list[LabelSet | None]
) -> dict[str, dict[str, Any]]:
    folder, summary = os.path.dirname(paths["train"]), {}
    try:
        os.makedirs(folder or os.curdir, exist_ok=True)
    except OSError as error:
        raise DataError(f"cannot make the folder {folder}: {error.strerror}") from None
    # No file is replaced until all are written: old test rows beside new training rows would leak.
    with ExitStack() as files:
        for part, (name, path) in enumerate(paths.items()):
            sink, is_in = Writer(path, format, may_be_empty=True, is_for_training=True), (parts == part).tolist()
            rows = sink.write_to(files.enter_context(sink.opened()), map(sink.pack, chosen(batches, is_in)))
            summary[name] = {"file": path, "rows": rows, "classes": len(class_sizes(compress(labels, is_in)))}
    return summary
