"""Times the reading of CSV and Excel files, and `stats`, against commands that read JSONL."""

from harness import data, header, race, row, sh

rows = data("thucnews")
sh(f"zhtk convert {rows} -o rows.csv && zhtk convert {rows} -o rows.xlsx && iconv -t gb18030 rows.csv > gbk.csv")

header("command", "s", "against", "s", "times as long")
for command, name, baseline in [
    ("convert", "rows.csv", "convert"),
    ("convert", "gbk.csv", "convert"),
    ("convert", "rows.xlsx", "convert"),
    ("seg", "rows.csv", "seg"),
    ("stats", rows, "seg"),
]:
    ours, base = race(f"zhtk {command} {name} > out", f"zhtk {baseline} {rows} > out")
    row(f"`{command}` of {'JSONL' if name == rows else name}", ours, f"`{baseline}` of JSONL", base, ours / base)
