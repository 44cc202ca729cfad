import os
from contextlib import ExitStack
from itertools import compress

import numpy as np

from zhtk.commands.base import INPUT, JSON, SEED, TO, Arguments, Command, reader, report
from zhtk.errors import DataError, UsageError
from zhtk.hashing import fingerprints
from zhtk.io.batch import chosen
from zhtk.io.protection import check_output
from zhtk.io.writer import Writer
from zhtk.labels import class_sizes, label_sets, main_classes, number_sets, one_spelling
from zhtk.options import Option
from zhtk.rows import identifying_texts
from zhtk.splits import is_repeated_often, split


def _run(arguments: Arguments) -> None:
    shares = {
        "train": 1 - arguments["valid"] - arguments["test"],
        "valid": arguments["valid"],
        "test": arguments["test"],
    }
    if shares["train"] <= 1e-9:
        raise UsageError("--valid and --test leave no rows to train on. Together they must be below 1")
    folder, format = arguments["output"] or "", arguments["to"] or "jsonl"
    for name in [name for name, share in shares.items() if not share]:
        del shares[name]
        if os.path.exists(stale := os.path.join(folder, f"{name}.{format}")):
            raise UsageError(f"{stale} is from another split and would overlap this one. Remove it, or use -o FOLDER")
    paths = {name: os.path.join(folder, f"{name}.{format}") for name in shares}
    source = reader(arguments, needs_labels=True, passes_columns_on=True)
    for path in paths.values():
        check_output(path)
        if not folder and os.path.exists(path):
            raise UsageError(f"{path} exists. Choose another folder with -o, or give -o . to replace it")
    batches = list(source)
    records = [record for batch in batches for record in batch.records]
    if not records:
        raise DataError("the input is empty: there are no rows")
    keys = one_spelling(label_sets([record.get("label") for record in records]))
    classes = np.array(number_sets(main_classes(keys))[0])
    texts = identifying_texts(records)
    groups = fingerprints(texts)
    parts = split(classes, groups, list(shares.values()), arguments["seed"], is_repeated_often(classes, groups, texts))
    try:
        os.makedirs(folder or os.curdir, exist_ok=True)
    except OSError as error:
        raise DataError(f"cannot make the folder {folder}: {error.strerror}") from None
    summary = {}
    # No file is replaced until all are written: old test rows beside new training rows would leak.
    with ExitStack() as files:
        for part, (name, path) in enumerate(paths.items()):
            sink, is_in = Writer(path, format, may_be_empty=True, is_for_training=True), parts == part
            rows = sink.write_to(files.enter_context(sink.opened()), map(sink.pack, chosen(batches, is_in.tolist())))
            summary[name] = {"file": path, "rows": rows, "classes": len(class_sizes([*compress(keys, is_in)]))}
    report(summary, "data:parts", arguments)


COMMAND = Command(
    _run,
    """Write train, valid and test files with each class in proportion. Texts that differ only in punctuation,
    width or letter case stay on one side, and every class gets a training row.""",
    "zhtk split 工单.xlsx -o data --test 0.2",
    (
        Option("valid", "share of rows to validate on; 0 for no such file", float, 0.1, most=1),
        Option("test", "share of rows to test on; 0 for no such file", float, 0.1, most=1),
        SEED,
        Option("output", "the folder to write in; by default this one", metavar="FOLDER", short="o"),
        TO,
        JSON,
        *INPUT,
    ),
)
