"""Chooses the device that PyTorch computes on, and the precision that it computes in."""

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
from zhtk.runtime.parallel import is_worker, usable_cores, worker_state

if TYPE_CHECKING:
    import torch

# PyTorch has one random generator for a process, so only one thread at a time may use the generator.
GENERATOR_LOCK = threading.RLock()


def gpu_count(requested: str) -> int:
    """Return how many usable GPUs there are for the value of `--device`.

    This does not initialise CUDA, so worker processes can still be forked afterwards.
    """
    if requested == "cpu" or not find_spec("torch"):
        return 0
    import torch

    cuda_count = torch.cuda.device_count() if requested != "mps" else 0
    is_cuda_initialised = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    if cuda_count:
        is_broken = bool(_cuda_problem()) if is_cuda_initialised else _cuda_fails_in_subprocess()
        if not is_broken:
            return cuda_count
    return 1 if requested != "cuda" and torch.backends.mps.is_available() else 0


@cache
def _cuda_problem() -> str | None:
    """Return why CUDA cannot be used, or None if it can. This initialises CUDA.

    PyTorch may see a GPU that it has no kernels for, or whose driver is too old. Only using the GPU shows that.
    """
    import torch

    if not torch.version.cuda and not torch.version.hip:
        return "this PyTorch was built without it"
    if not torch.cuda.device_count():
        return "PyTorch finds none"
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=_cuda_device()).add(1).item()
    except RuntimeError as error:
        cause = f"this PyTorch cannot use the GPU ({str(error).strip().splitlines()[0]})"
        note(cause)
        return cause
    return None


@cache
def _cuda_fails_in_subprocess() -> bool:
    """Return whether a small sum on the GPU fails. It runs in a new process, so that CUDA stays uninitialised here."""
    probe = "import torch; torch.ones(1, device='cuda').add(1).item()"
    return bool(subprocess.run([sys.executable, "-P", "-c", probe], capture_output=True).returncode)


def choose(requested: str) -> "torch.device":
    """Return the device for the value of `--device`, and set PyTorch's number of threads.

    "auto" takes the first that is available of CUDA, Apple's MPS and the CPU.
    """
    import_extra("torch", "neural")
    import torch

    available: dict[str, Callable[[], bool]]
    available = {"cuda": lambda: not _cuda_problem(), "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    name = (
        next(name for name, is_available in available.items() if is_available()) if requested == "auto" else requested
    )
    if name not in available or not available[name]():
        cause = _cuda_problem() if name == "cuda" else "PyTorch finds none"
        raise ZhtkError(f"no {name} device is available: {cause}. Use --device auto")
    torch.set_num_threads(worker_state.threads if is_worker() else min(torch.get_num_threads(), usable_cores()))
    return _cuda_device() if name == "cuda" else torch.device(name)


def _cuda_device() -> "torch.device":
    """Return the GPU for this worker. The workers are assigned to the GPUs in turn."""
    import torch

    return torch.device("cuda", (worker_state.slot or 0) % torch.cuda.device_count())


def choose_dtype(device: "torch.device", precision: str) -> "torch.dtype":
    """Return the dtype to compute in. The precision "auto" gives 16 bits on CUDA, and on a CPU that has bf16."""
    import torch

    if precision != "auto":
        return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[precision]
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    capabilities = torch.cpu.get_capabilities()
    has_native_bf16 = device.type == "cpu" and (capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    return torch.bfloat16 if has_native_bf16 else torch.float32


def describe(device: "torch.device", dtype: "torch.dtype") -> str:
    """Return the device and the dtype in words, such as "the CPU, in float32"."""
    import torch

    where = f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else f"the {device.type.upper()}"
    return f"{where}, in {str(dtype).removeprefix('torch.')}"


def load_weights(net: "torch.nn.Module", weights: "dict[str, torch.Tensor]") -> None:
    """Load saved weights into a network. Raise `DamagedModelError` if they do not fit it."""
    try:
        net.load_state_dict(weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()
        raise DamagedModelError(f"the model is damaged: its weights do not fit its network ({cause})") from None


@contextmanager
def out_of_memory_errors() -> Iterator[None]:
    """Turn PyTorch's out-of-memory error inside the `with` block into one that says what to change."""
    try:
        yield
    except RuntimeError as error:  # only CUDA has a special exception class for this, so read the message
        if "out of memory" not in str(error) and "can't allocate memory" not in str(error):
            raise
        raise ZhtkError("out of memory. Lower --set batch=… or --set max_length=…, or try --device cpu") from None
