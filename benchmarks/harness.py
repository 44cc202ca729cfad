"""What the benchmarks share: the data, whole-process timing, and Markdown tables."""

import compileall
import gzip
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks" / "peers"
DATA = Path(os.environ.get("ZHTK_DATA", ROOT.parent / "shared" / "data"))
CHINESE = "thucnews", "tax", "smp2017", "kuake_qic", "tnews", "waimai", "chnsenticorp"
FACEBOOK = "fasttext supervised -output fb -wordNgrams 3 -epoch 10 -lr 0.5 -dim 16 -thread 2 -verbose 0 -input"
REPEATS = int(os.environ.get("ZHTK_REPEATS", "5"))

_scratch = tempfile.TemporaryDirectory(prefix="zhtk-benchmark-")
WORK = Path(_scratch.name)

# Both sides run as an installed package would: with bytecode, buffered, and with the BLAS kernel that suits the CPU.
_UNSET = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENV = {name: value for name, value in os.environ.items() if name not in _UNSET}
ENV.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
ENV["XDG_CACHE_HOME"] = str(WORK / "cache")
ENV["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{ENV['PATH']}"
compileall.compile_dir(ROOT / "zhtk", quiet=2)


def data(name: str, part: str = "train", rows: int | None = None) -> Path:
    """A plain JSONL copy of a data set, or of its first rows."""
    path = WORK / f"{name}.{part}.{rows or 'all'}.jsonl"
    if not path.exists():
        with gzip.open(DATA / name / f"{part}.jsonl.gz") as source:
            path.write_bytes(b"".join(source.readlines()[:rows]))
    return path


def records(path: Path | str) -> list[dict]:
    with open(WORK / path, "rb") as file:
        return [json.loads(line) for line in file]


def written(rows: list[dict]) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".jsonl", dir=WORK, delete=False) as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in rows)
    return file.name


def spaced(path: Path | str) -> str:
    """A copy for Facebook's tool, with spaces between the characters."""
    lines = (f"__label__{record['label']} {' '.join(record['text'].replace(' ', ''))}\n" for record in records(path))
    Path(f"{path}.ft").write_text("".join(lines), encoding="utf-8")
    return f"{path}.ft"


def titles(count: int) -> str:
    """Halves of two titles of one class, so that new n-grams keep coming."""
    path, draw, by_label = WORK / f"titles{count}.jsonl", random.Random(0), {}
    if not path.exists():
        source = records(data("tnews"))
        for record in source:
            by_label.setdefault(record["label"], []).append(record["text"])
        with open(path, "w", encoding="utf-8") as file:
            for record in draw.choices(source, k=count):
                one, other = record["text"], draw.choice(by_label[record["label"]])
                text = one[: len(one) // 2] + other[len(other) // 2 :]
                file.write(json.dumps({"text": text, "label": record["label"]}, ensure_ascii=False) + "\n")
    return str(path)


def run_parts(usual: list[Callable[[], None]], *others: Callable[[], None]) -> None:
    """The parts that the command line names, or else the usual ones."""
    by_name = {part.__name__.replace("_", "-"): part for part in [*usual, *others]}
    for part in [by_name[name] for name in sys.argv[1:]] or usual:
        part()


def sh(command: str) -> str:
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=WORK, env=ENV, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command}\n{done.stderr}")
    return done.stdout


def seconds(command: str) -> float:
    started = time.perf_counter()
    sh(command)
    return time.perf_counter() - started


def race(*commands: str, repeats: int = REPEATS) -> list[float]:
    """Each command's median time. They take turns, so that a busy moment hurts all alike."""
    rounds = [[seconds(command) for command in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure(command: str) -> tuple[float, float]:
    """The command's seconds, and the most megabytes that any one of its processes held."""
    # A child starts with its parent's peak, so a small process stands between this one and the command.
    script = "import os, resource, sys; assert not os.system(sys.argv[1]); print(resource.getrusage(-1).ru_maxrss)"
    started = time.perf_counter()
    peak = int(sh(f"python -c {shlex.quote(script)} {shlex.quote(f'{command} > /dev/null')}"))
    return time.perf_counter() - started, peak / 1000


def macro_f1(model: str, test: Path) -> float:
    return 100 * json.loads(sh(f"zhtk eval -m {model} {test}"))["macro_f1"]


def macro_f1_of(model, rows: list[dict]) -> float:
    """Of a model in this process."""
    from sklearn.metrics import f1_score

    true, guesses = [str(record["label"]) for record in rows], [str(record["pred"]) for record in model.predict(rows)]
    return 100 * f1_score(true, guesses, labels=sorted(set(true)), average="macro")


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def speed_header() -> None:
    header("what", "peer", "zhtk, s", "peer, s", "times as fast")


def speed_row(what: str, peer: str, ours: float, theirs: float) -> None:
    row(what, peer, ours, theirs, f"{theirs / ours:.1f}")
