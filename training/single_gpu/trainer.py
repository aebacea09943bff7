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
from ..groups import Group
from ..logs.metrics import GAP
from ..logs.run_log import RunLog
from ..logs.step_log import LogsSteps
from ..samples import Sample
from ..staleness import StalenessGuard, StepGroups
from ..warm_start import supervised_steps
from .decoder import Decoder
from .logprobs import token_logprobs
from .model import describe, load_model, set_for_sampling, set_training
from .player import GroupPlayer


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
    """To TRL each step is one batch. That batch is a list of episodes, whose gradients add up."""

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

    @contextmanager
    def own_sampler(self, temperature: float) -> Iterator[SeededSampler]:
        """The present weights, which must not change until the block ends."""
        with set_for_sampling(self.model):
            yield Decoder(self.model, self._chat.end_tokens, temperature).sample

    def _learn(self, lessons: Sequence[Sample], backward: Callable[[Tensor], None]) -> float:
        total = 0.0
        for lesson in lessons:
            backward(loss := self._supervised_loss(lesson, temperature=1.0))
            total += loss.item()
        return total

    def _supervised_loss(self, lesson: Sample, temperature: float) -> Tensor:
        ids, mask = _ids_and_mask(lesson, self.model.device)
        logprobs, _ = token_logprobs(self.model, ids, mask.bool(), temperature)
        weights = logprobs.new_tensor(lesson["target_weights"]) * float(lesson["advantage"])
        return -(logprobs * weights).sum()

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
        self._forwarded_tokens = sum(len(one["input_ids"]) for one in step.samples + step.lessons)
        tokens = torch.tensor(float(step.tokens(self._config.train.num_generations)), device=device)
        return [{"samples": step.samples, "lessons": step.lessons}], tokens

    def _receive(self) -> Group:
        if not self._played:
            wanted = self._config.train.prompts_per_step - len(self._groups.trained)
            self._played = self._player.next_groups(
                wanted, self._sample, self._groups.policy_version
            )
        return self._played.pop(0)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        started = time.monotonic()
        train_on: Callable[..., Tensor] = super().training_step
        batches = [_as_batch(sample, model.device) for sample in inputs["samples"]]
        batches += [{"lesson": lesson} for lesson in inputs["lessons"]]
        losses: list[Tensor] = []
        self._gaps: list[Tensor] = []
        for batch in batches:
            self._run_log.show_progress(f"Training on episode {len(losses) + 1} of {len(batches)}")
            with interruptible():
                batch["num_items_in_batch"] = num_items_in_batch
                losses.append(train_on(model, batch, num_items_in_batch))
        if self._gaps:
            self._measure_gap(torch.cat(self._gaps))
        self._train_seconds = time.monotonic() - started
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
        if "lesson" in inputs:
            loss = self._supervised_loss(inputs["lesson"], self._config.train.temperature)
            loss = loss / inputs["num_items_in_batch"]
            self._metrics["train"]["demonstration_loss"].append(loss.item())
            return loss
        loss = self._compute_loss(model, inputs)  # type: ignore[no-untyped-call]
        self._gaps.append((self._logprobs - inputs["sampled_logprobs"]).abs())
        return loss

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: Tensor, attention_mask: Tensor, *_: Any, **__: Any
    ) -> Any:
        """With no padding to hide, the mask is free to mark the sampled ids."""
        sampled = attention_mask.bool()
        scores = token_logprobs(model, input_ids[0], sampled[0], self._config.train.temperature)
        self._logprobs = scores[0].detach()
        spread = (part.new_zeros(sampled.shape).masked_scatter(sampled, part) for part in scores)
        return *spread, None


def _ids_and_mask(sample: Sample, device: torch.device) -> tuple[Tensor, Tensor]:
    ids, mask = (
        torch.tensor(sample[key], device=device) for key in ("input_ids", "completion_mask")
    )
    return ids, mask


def _as_batch(sample: Sample, device: torch.device) -> dict[str, Any]:
    """One episode, all of it as TRL's completion."""
    ids, mask = (row[None] for row in _ids_and_mask(sample, device))
    return {
        "prompt_ids": ids[:, :0],
        "prompt_mask": mask[:, :0],
        "completion_ids": ids,
        "completion_mask": mask,
        "advantages": torch.tensor([sample["advantage"]], device=device),
        "sampled_logprobs": torch.tensor(sample["old_log_probs"], device=device)[mask[0].bool()],
    }


def _never_called(*_: Any, **__: Any) -> Any:
    raise AssertionError("TRL wants a reward function, but episodes arrive with their advantages")


class _Nothing(IterableDataset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return iter(())
