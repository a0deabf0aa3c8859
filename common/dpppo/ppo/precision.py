"""Where the networks run, and in which floating-point type."""

import os

import torch

from dpppo.core.errors import RunError
from dpppo.ppo.spec import ModelSpec

# Rows of a minibatch × the actor's parameters. With less to multiply, converting costs more than it saves.
LEAST_WORK_FOR_BFLOAT16 = 10_000_000

# In bfloat16, oneDNN keeps a kernel for each of the last 1,024 shapes. With networks of many sizes, that is a gigabyte.
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")


def require_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise RunError(f"PyTorch can't use the device {device!r}: {str(error).splitlines()[0]}") from None


def takes_bfloat16(precision: str, spec: ModelSpec, device: str, minibatch_rows: float) -> bool:
    """`auto` goes by the processor's instructions, not by a timing, so that a seed gives the same run again.

    It leaves a user's network in float32, since we can't keep the last layer of that out of bfloat16.
    """
    if precision != "auto":
        return precision == "bfloat16"
    if spec.network or torch.device(device).type != "cpu":
        return False
    has_instructions = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return has_instructions and minibatch_rows * spec.actor_size >= LEAST_WORK_FOR_BFLOAT16
