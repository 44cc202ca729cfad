"""Where a pretrained checkpoint's files are. This needs no PyTorch."""

import os
from contextlib import suppress
from pathlib import Path

BERT = "google-bert/bert-base-chinese"


def checkpoint_files(name: str) -> list[Path]:
    """What stands for its contents: its folder, or the note of which revision the hub's cache holds."""
    if os.path.isdir(name):
        return [Path(name)]
    with suppress(ImportError):
        from huggingface_hub.constants import HF_HUB_CACHE

        return [Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "refs", "main")]
    return []
