"""Reports name only the files that were read."""

from pathlib import Path

from helpers import cli, jsonl, topical


def test_a_lock_file_is_not_named_as_a_source():
    Path("rows.jsonl").write_text(jsonl(topical(40, 0)), encoding="utf-8")
    Path("~$rows.jsonl").write_bytes(b"\x05owner")
    assert cli("train rows.jsonl -o m.zhtk").status == 0
    assert cli("eval -m m.zhtk ~$rows.jsonl rows.jsonl --report eval.html").status == 0
    grid = cli("grid ~$rows.jsonl rows.jsonl --model nb -o grid.jsonl")
    assert grid.status == 0, grid.err
    for path in "eval.html", "grid.jsonl":
        content = Path(path).read_text(encoding="utf-8")
        assert "rows.jsonl" in content and "~$" not in content
