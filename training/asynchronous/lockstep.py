"""Keep several trainer processes in step when one of them runs out of memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ..faults import T, is_out_of_memory


def together(accelerator: Any, work: Callable[..., T]) -> Callable[..., T]:
    """If `work` finds no memory in one process it fails in all, so none waits for ever."""
    if accelerator.num_processes == 1:
        return work

    def anyone(ran_out: bool) -> bool:
        return bool(
            accelerator.reduce(torch.tensor(float(ran_out), device=accelerator.device), "sum")
        )

    def agreed(*arguments: Any, **keywords: Any) -> T:
        try:
            result = work(*arguments, **keywords)
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                anyone(True)
            raise
        if anyone(False):
            raise MemoryError("in another process")
        return result

    return agreed


def average_gradients(accelerator: Any, model: Any) -> None:
    """After the rows. PyTorch's wrapper talks inside a pass, which one process may leave."""
    if accelerator.num_processes == 1:
        return
    gradients = [parameter.grad for parameter in model.parameters() if parameter.grad is not None]
    total = accelerator.reduce(torch.cat([gradient.flatten() for gradient in gradients]), "sum")
    parts = (total / accelerator.num_processes).split([gradient.numel() for gradient in gradients])
    for gradient, part in zip(gradients, parts, strict=True):
        gradient.copy_(part.view_as(gradient))
