"""TRL's GRPOTrainer, fed with whole episodes that its own model has just played.

Unsloth swaps this base class for a copy with rewritten methods. Each of those is overridden here
or never called, so the step is the same with and without it, and the loss is TRL's own.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from ...chat import ChatFormat
from ...config import Config
from ...inference.hardware import resolve_dtype
from ...policies.tokens import SeededSampler
from ...support.stopping import interruptible
from ..arguments import common_arguments
from ..disagreement import require_agreement
from ..faults import Shrinking, T
from ..groups import Group
from ..logs.metrics import GAP
from ..logs.run_log import RunLog
from ..logs.step_log import LogsSteps
from ..memory import row_tokens
from ..samples import Sample
from ..staleness import StalenessGuard, StepGroups
from ..warm_start import supervised_steps
from .decoder import Decoder
from .logprobs import row_logprobs
from .model import describe, load_model, set_for_sampling, set_training, why_no_sharing
from .player import GroupPlayer
from .rows import PackedRow, pack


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
        gradient_accumulation_steps=1,
    )


@contextmanager
def build(
    config: Config, args: GRPOConfig, chat: ChatFormat, run_log: RunLog
) -> Iterator[SingleGpuTrainer]:
    model = load_model(config)
    with run_log.opened():
        yield SingleGpuTrainer(config, args, chat, model, run_log)


class SingleGpuTrainer(LogsSteps, GRPOTrainer):
    """To TRL each step is one batch. That batch is a list of rows, whose gradients add up."""

    model: Any

    def __init__(
        self, config: Config, args: GRPOConfig, chat: ChatFormat, model: Any, run_log: RunLog
    ) -> None:
        self._config = config
        self._chat = chat
        self._run_log = run_log
        self._player = GroupPlayer(run_log, chat)
        self._guard = StalenessGuard(run_log.role, self._receive, run_log.position.next_group)
        self._played: list[Group] = []
        unshared = why_no_sharing(config)
        self._rows = Shrinking(
            "train.row_tokens", 0 if unshared else row_tokens(config), run_log.say
        )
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
        self.warm_start = partial(supervised_steps, model, chat, config, self._learn)
        self.description = f"on {args.device} in {resolve_dtype(config)}, {describe(model)}"
        if unshared:
            self.description += f". Each episode takes a training pass of its own: {unshared}"

    @contextmanager
    def own_sampler(self, temperature: float) -> Iterator[SeededSampler]:
        """The present weights, which must not change until the block ends."""
        with set_for_sampling(self.model):
            yield Decoder(self.model, self._chat.end_tokens, temperature).sample

    def _in_rows(self, samples: Sequence[Sample], work: Callable[[list[PackedRow]], T]) -> T:
        """Does `work` on the samples' rows, and again on shorter ones while memory runs out."""

        def afresh(size: int) -> T:
            self.model.zero_grad()
            return work(pack(samples, size))

        lengths = [len(sample["input_ids"]) for sample in samples]
        return self._rows.attempt(afresh, least=min(lengths), most=sum(lengths))

    def _learn(self, lessons: Sequence[Sample], backward: Callable[[Tensor], None]) -> float:
        def learn(rows: list[PackedRow]) -> float:
            total = 0.0
            for row in rows:
                logprobs, _ = row_logprobs(self.model, row, temperature=1.0)
                backward(loss := _supervised_loss(row.samples, logprobs))
                total += loss.item()
            return total

        return self._in_rows(lessons, learn)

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
        step = self._groups
        tokens = torch.tensor(float(step.tokens(self._config.train.num_generations)), device=device)
        return [{"samples": step.samples + step.lessons}], tokens

    def _receive(self) -> Group:
        if not self._played:
            wanted = self._config.train.prompts_per_step - len(self._groups.trained)
            self._played = self._player.next_groups(
                wanted, self._sample, self._groups.policy_version
            )
        return self._played.pop(0)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        started = time.monotonic()
        train_on_rows = partial(self._train_on_rows, model, num_items_in_batch)
        loss = self._in_rows(inputs["samples"], train_on_rows)
        if self._gaps:
            self._measure_gap(torch.cat(self._gaps))
        self._train_seconds = time.monotonic() - started
        return loss

    def _train_on_rows(self, model: Any, tokens: Tensor, rows: list[PackedRow]) -> Tensor:
        self._metrics["train"].clear()
        self._gaps: list[Tensor] = []
        self._forwarded_tokens = sum(row.length for row in rows)
        train_on: Callable[..., Tensor] = super().training_step
        losses: list[Tensor] = []
        for row in rows:
            self._run_log.show_progress(f"Training on row {len(losses) + 1} of {len(rows)}")
            with interruptible():
                losses.append(train_on(model, {"row": row, "tokens": tokens}, tokens))
        return torch.stack(losses).sum()

    def _measure_gap(self, gaps: Tensor) -> None:
        """Sampling and training take different paths through the model, above all in Unsloth."""
        mean, measured = gaps.mean().item(), self._metrics["train"]
        require_agreement(mean, self._config)
        measured[GAP] = [mean]
        measured["sampling/sampling_logp_difference/max"] = [gaps.max().item()]
        measured["sampling/masked_mean"] = [0.0]

    def _prepare_inputs(self, generation_batch: Any) -> Any:
        return generation_batch

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        """Episodes and demonstrations share a row, and each kind has its own loss."""
        row, tokens = inputs["row"], inputs["tokens"]
        logprobs, entropies = row_logprobs(model, row, self._config.train.temperature)
        is_taught = _by_token(row.samples, list(map(_is_lesson, row.samples))).to(model.device)
        losses = []
        if lessons := [sample for sample in row.samples if _is_lesson(sample)]:
            losses.append(_supervised_loss(lessons, logprobs[is_taught]) / tokens)
            self._metrics["train"]["demonstration_loss"].append(losses[0].item())
        if played := [sample for sample in row.samples if not _is_lesson(sample)]:
            losses.append(
                self._grpo_loss(played, logprobs[~is_taught], entropies[~is_taught], tokens)
            )
        return sum(losses)

    def _grpo_loss(
        self, samples: Sequence[Sample], logprobs: Tensor, entropies: Tensor, tokens: Tensor
    ) -> Any:
        """To TRL the sampled tokens are one completion, with an advantage for each token."""
        sampled = np.concatenate([s["old_log_probs"][s["completion_mask"] > 0] for s in samples])
        self._gaps.append((logprobs.detach() - logprobs.new_tensor(sampled)).abs())
        ones = torch.ones_like(logprobs, dtype=torch.long)[None]
        advantages = _by_token(samples, [sample["advantage"] for sample in samples])
        batch = {
            "prompt_ids": ones[:, :0],
            "prompt_mask": ones[:, :0],
            "completion_ids": ones,
            "completion_mask": ones,
            "advantages": advantages.to(logprobs)[None],
            "num_items_in_batch": tokens,
        }
        self._scores = logprobs[None], entropies[None], None
        return self._compute_loss(self.model, batch)  # type: ignore[no-untyped-call]

    def _get_per_token_logps_and_entropies(self, *_: Any, **__: Any) -> Any:
        return vars(self).pop("_scores")


def _is_lesson(sample: Sample) -> bool:
    return "target_weights" in sample


def _by_token(samples: Sequence[Sample], values: Sequence[float]) -> Tensor:
    """Each sample's value, once for each of its unmasked tokens."""
    return torch.tensor(np.repeat(values, [sample["completion_mask"].sum() for sample in samples]))


def _supervised_loss(lessons: Sequence[Sample], logprobs: Tensor) -> Tensor:
    weights = [one["advantage"] * weight for one in lessons for weight in one["target_weights"]]
    return -(logprobs * logprobs.new_tensor(weights)).sum()


def _never_called(*_: Any, **__: Any) -> Any:
    raise AssertionError("TRL wants a reward function, but episodes arrive with their advantages")


class _Nothing(IterableDataset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return iter(())
