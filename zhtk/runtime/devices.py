"""Choosing where to compute, and in what precision."""

import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from zhtk.core.errors import DamagedModelError, ZhtkError
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.notes import note
from zhtk.runtime.parallel import cores, is_worker, place

if TYPE_CHECKING:
    import torch

# PyTorch has one random generator for a process, so threads that draw from it must take turns.
GENERATOR_LOCK = threading.RLock()


def gpu_count(wanted: str) -> int:
    """It starts no GPU, so worker processes can still be forked afterwards."""
    if wanted == "cpu" or not find_spec("torch"):
        return 0
    import torch

    cuda = torch.cuda.device_count() if wanted != "mps" else 0
    is_started = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    if cuda and (_cuda_problem() if is_started else _fails_elsewhere()):
        cuda = 0
    return cuda or int(wanted != "cuda" and torch.backends.mps.is_available())


@cache
def _cuda_problem() -> str | None:
    """PyTorch may see a GPU that it has no kernels for, or whose driver is too old. Only using it shows that."""
    import torch

    if not torch.version.cuda and not torch.version.hip:
        return "this PyTorch was built without it"
    if not torch.cuda.device_count():
        return "PyTorch finds none"
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=torch.device("cuda", (place.slot or 0) % torch.cuda.device_count())).add(1).item()
    except RuntimeError as error:
        cause = f"this PyTorch cannot use the GPU ({str(error).strip().splitlines()[0]})"
        note(cause)
        return cause
    return None


@cache
def _fails_elsewhere() -> bool:
    probe = "import torch; torch.ones(1, device='cuda').add(1).item()"
    return bool(subprocess.run([sys.executable, "-P", "-c", probe], capture_output=True).returncode)


def choose(wanted: str) -> "torch.device":
    """CUDA, then Apple's MPS, then the CPU. A grid's workers take a GPU each."""
    import_extra("torch", "neural")
    import torch

    available: dict[str, Callable[[], bool]]
    available = {"cuda": lambda: not _cuda_problem(), "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    name = next(name for name, is_there in available.items() if is_there()) if wanted == "auto" else wanted
    if name not in available or not available[name]():
        cause = _cuda_problem() if name == "cuda" else "PyTorch finds none"
        raise ZhtkError(f"no {name} device is available: {cause}. Use --device auto")
    torch.set_num_threads(place.threads if is_worker() else min(torch.get_num_threads(), cores()))
    return torch.device(name, (place.slot or 0) % torch.cuda.device_count()) if name == "cuda" else torch.device(name)


def number_type(device: "torch.device", wanted: str) -> "torch.dtype":
    import torch

    if wanted != "auto":
        return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[wanted]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    abilities = torch.cpu.get_capabilities()
    is_native = device.type == "cpu" and (abilities.get("avx512_bf16") or abilities.get("amx_bf16"))
    return torch.bfloat16 if is_native else torch.float32


def describe(device: "torch.device", numbers: "torch.dtype") -> str:
    import torch

    where = f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else f"the {device.type.upper()}"
    return f"{where}, in {str(numbers).removeprefix('torch.')}"


def load_weights(net: "torch.nn.Module", weights: "dict[str, torch.Tensor]") -> None:
    try:
        net.load_state_dict(weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()
        raise DamagedModelError(f"the model is damaged: its weights do not fit its network ({cause})") from None


@contextmanager
def advising_on_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # only CUDA has a class of its own for this
        if "out of memory" not in str(error) and "can't allocate memory" not in str(error):
            raise
        raise ZhtkError("out of memory. Lower --set batch=… or --set max_length=…, or try --device cpu") from None
