"""TRL's GRPOTrainer, fed with whole episodes that its own model has just played.

Unsloth swaps this base class for a copy with rewritten methods. Each of those is overridden here
or never called, so the step is the same with and without it, and the loss is TRL's own.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from ...config import Config
from ...errors import VivekaError
from ...evaluation.token_policy import SeededSampler
from ...rollout import ChatFormat
from ...serving.hardware import resolve_dtype
from ..arguments import common_arguments
from ..demonstrations import Demonstration
from ..groups import Group
from ..run_log import RunLog
from ..staleness import StalenessGuard, StepGroups
from ..step_log import LogsSteps
from ..stopping import interruptible
from ..warm_start import supervised_steps
from .decoder import Decoder
from .logprobs import token_logprobs
from .model import describe, load_model, set_for_sampling, set_training
from .player import Player, Sample

# In the mean log-probability at temperature 1. Rounding to 16 bits stays far below it.
LARGEST_GAP = 0.25


def trainer_arguments(config: Config, folder: Path) -> GRPOConfig:
    return GRPOConfig(
        **common_arguments(config, folder),
        gradient_checkpointing=False,  # it is set on the model, and would be set over Unsloth's
        per_device_train_batch_size=config.train.num_generations,  # TRL checks it; nothing uses it
        # As in the async mode. Unsloth has other defaults for most of these.
        loss_type="dapo",  # the mean over the step's sampled tokens
        mask_truncated_completions=False,
        epsilon_high=0.2,
        beta=0.0,
        optim="adamw_torch",
        weight_decay=0.0,
        lr_scheduler_type="constant",
        warmup_steps=0,
        gradient_accumulation_steps=1,
    )


@contextmanager
def build(config: Config, args: GRPOConfig, chat: ChatFormat, run_log: RunLog) -> Iterator[Trainer]:
    model = load_model(config)
    with run_log.opened():
        yield Trainer(config, args, chat, model, run_log)


class Trainer(LogsSteps, GRPOTrainer):
    """To TRL each step is one batch. That batch is a list of episodes, whose gradients add up."""

    model: Any

    def __init__(
        self, config: Config, args: GRPOConfig, chat: ChatFormat, model: Any, run_log: RunLog
    ) -> None:
        self._config = config
        self._chat = chat
        self._run_log = run_log
        self._player = Player(run_log.role, chat, run_log.position.next_group)
        self._guard = StalenessGuard(run_log.role, self._receive, run_log.position.next_group)
        self._played: list[Group] = []
        adapter = [parameter for parameter in model.parameters() if parameter.requires_grad]
        weights = [parameter.data.float() for parameter in adapter]
        super().__init__(
            model,
            reward_funcs=_never_called,
            args=args,
            train_dataset=Dataset.from_list([{"prompt": ""}]),
            processing_class=chat.tokenizer,
        )
        # TRL rounds a 4-bit model's adapter to bfloat16, which a T4 lacks and the scaler refuses.
        for parameter, weight in zip(adapter, weights, strict=True):
            parameter.data = weight
        set_training(model)
        self.warm_start = partial(supervised_steps, model, chat, config, self._supervised_losses)
        self.description = f"on {args.device} in {resolve_dtype(config)}, {describe(model)}"

    @contextmanager
    def own_sampler(self, temperature: float) -> Iterator[SeededSampler]:
        """The present weights, which must not change until the block ends."""
        with set_for_sampling(self.model):
            yield Decoder(self.model, self._chat.end_tokens, temperature).sample

    def _supervised_losses(self, lessons: Sequence[Demonstration]) -> Iterator[Tensor]:
        total = sum(sum(lesson.weights) for lesson in lessons)
        for lesson in lessons:
            ids = torch.tensor(lesson.ids, device=self.model.device)
            weights = torch.tensor(lesson.weights, device=ids.device) / total
            logprobs, _ = token_logprobs(self.model, ids, weights > 0, temperature=1.0)
            yield -(logprobs * weights[weights > 0]).sum()

    def get_train_dataloader(self) -> DataLoader[Any]:
        return DataLoader(_Nothing())

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> Any:
        started, number = time.monotonic(), self.state.global_step + 1
        self._groups = StepGroups(policy_version=number)
        try:
            with interruptible(), self.own_sampler(self._config.train.temperature) as self._sample:
                self._guard.fill(self._groups, on_stale=lambda: None)
        finally:  # also when the run stops here: these episodes show why
            vars(self).pop("_sample", None)  # its keys and values make room for the backward pass
            self._run_log.add_episodes(number, self._groups)
        self._wait_seconds = time.monotonic() - started
        samples = [sample for group in self._groups.trained for sample in group.samples]
        self._forwarded_tokens = sum(len(sample.ids) for sample in samples)
        trained_tokens = float(sum(len(sample.logprobs) for sample in samples))
        return [{"samples": samples}], torch.tensor(trained_tokens, device=device)

    def _receive(self) -> Group:
        if not self._played:
            wanted = self._config.train.prompts_per_step - len(self._groups.trained)
            playing = self._player.play(wanted, self._sample, self._groups.policy_version)
            self._played = asyncio.run(playing)
        return self._played.pop(0)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        started = time.monotonic()
        train_on: Callable[..., Tensor] = super().training_step
        losses, gaps = [], []
        for sample in inputs["samples"]:
            with interruptible():
                batch = _as_batch(sample, model.device) | {"num_items_in_batch": num_items_in_batch}
                losses.append(train_on(model, batch, num_items_in_batch))
            gaps.append((self._logprobs - self._logprobs.new_tensor(sample.logprobs)).abs())
        self._measure_gap(torch.cat(gaps))
        self._train_seconds = time.monotonic() - started
        return torch.stack(losses).sum()

    def _measure_gap(self, gaps: Tensor) -> None:
        """Sampling and training take different paths through the model, above all in Unsloth."""
        mean, measured = gaps.mean().item(), self._metrics["train"]
        if mean * min(1, self._config.train.temperature) > LARGEST_GAP:
            raise VivekaError(
                f"training and sampling disagree by {mean:.2f} a token in log-probability, so this "
                "step was not applied. Try model.dtype=float32, another model.name, or "
                "train.mode=async"
            )
        measured["sampling/sampling_logp_difference/mean"] = [mean]
        measured["sampling/sampling_logp_difference/max"] = [gaps.max().item()]
        measured["sampling/masked_mean"] = [0.0]

    def _prepare_inputs(self, generation_batch: Any) -> Any:
        return generation_batch

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        return self._compute_loss(model, inputs)  # type: ignore[no-untyped-call]

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Tensor, attention_mask: Tensor, *_: Any, **__: Any
    ) -> Any:
        """With no padding to hide, the mask is free to mark the sampled ids."""
        sampled = attention_mask.bool()
        scores = token_logprobs(model, input_ids[0], sampled[0], self._config.train.temperature)
        self._logprobs = scores[0].detach()
        spread = (part.new_zeros(sampled.shape).masked_scatter(sampled, part) for part in scores)
        return *spread, None


def _as_batch(sample: Sample, device: torch.device) -> dict[str, Tensor]:
    """One episode, all of it as TRL's completion."""
    ids, mask = (torch.tensor([row], device=device) for row in (sample.ids, sample.mask))
    return {
        "prompt_ids": ids[:, :0],
        "prompt_mask": mask[:, :0],
        "completion_ids": ids,
        "completion_mask": mask,
        "advantages": torch.tensor([sample.advantage], device=device),
    }


def _never_called(*_: Any, **__: Any) -> Any:
    raise AssertionError("TRL wants a reward function, but episodes arrive with their advantages")


class _Nothing(IterableDataset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return iter(())
