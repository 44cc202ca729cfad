"""Lock files and other leftovers beside the data."""

import shutil
from pathlib import Path

import pytest

import zhtk
from zhtk.io.batch import ReadOptions
from zhtk.io.reader import Reader

LEFTOVERS = ["~$退款.xlsx", ".~退款.xlsx", ".~lock.退款.csv#", "._退款.csv", "Thumbs.db", "desktop.ini"]


@pytest.mark.parametrize("name", LEFTOVERS)
def test_a_leftover_is_skipped_among_files_and_in_folders(name):
    Path("data").mkdir()
    Path("data/退款.csv").write_text("text,label\n钱没到,退款\n", encoding="utf-8")
    Path("data", name).write_bytes(b"\x05Wang " + bytes(160))
    shutil.make_archive("data", "zip", "data")
    for paths in [f"data/{name}", "data/退款.csv"], ["data"], ["data.zip"]:
        rows = [row for batch in Reader(paths, ReadOptions()) for row in batch.records]
        assert rows == [{"text": "钱没到", "label": "退款"}]
    with pytest.raises(zhtk.DataError, match="lock file"):
        zhtk.read(f"data/{name}")
