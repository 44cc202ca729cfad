"""Runs the tests and benchmarks that need an NVIDIA GPU.

Arguments choose the parts to run: tests fasttext networks more-networks semantic bert.

Each part should take under ten minutes on an H100. A part whose checkpoint is not available is skipped, with a note.
"""

import subprocess
import sys

import torch
from harness import ENV, ROOT, header, row, run_parts
from huggingface_hub import snapshot_download
from neural import ZHANG, trained

from zhtk.features.encoders.checkpoints import BERT
from zhtk.models.availability import is_available_offline

PUBLISHED_BERT = 94.83
skipped: list[str] = []


def measure(*kinds: str) -> None:
    header("kind, on all of thucnews", "macro-F1", "training, s")
    for kind in kinds:
        row(f"`{kind}`", *trained(kind, "thucnews"))


def has_bert(part: str) -> bool:
    """Return whether BERT's checkpoint is available. If it is not, record that this part was skipped."""
    try:
        snapshot_download(BERT, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    except Exception as error:  # the hub's client raises many types of error
        skipped.append(f"{part}: {BERT} is not in the cache, and there is no network to it ({type(error).__name__})")
        return False
    return True


def tests() -> None:
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda"], cwd=ROOT, env=ENV, check=True)


def fasttext() -> None:
    trained("fasttext --device cpu", "thucnews", 1000)  # fills numba's cache
    sizes = "fasttext", "fasttext --set dim=128 --set epochs=100"
    measure(*(f"{kind} --device {device}" for kind in sizes for device in ("cpu", "cuda")))


def some_networks(kinds: list[str]) -> None:
    skipped.extend(f"{kind}: spaCy's model is not installed" for kind in kinds if not is_available_offline(kind))
    measure(*(f"{kind} --device cuda" for kind in kinds if is_available_offline(kind)))


def networks() -> None:
    some_networks(list(ZHANG)[:8])


def more_networks() -> None:
    some_networks(list(ZHANG)[8:])


def semantic() -> None:
    if has_bert("semantic"):
        measure("semantic --device cuda")


def bert() -> None:
    if has_bert("bert"):
        measure("bert --device cuda")
        row("published, from 180,000 titles", PUBLISHED_BERT, "")


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device, so nothing was run")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    run_parts([tests, fasttext, networks, more_networks, semantic, bert])
    for cause in skipped:
        print(f"Skipped {cause}")
