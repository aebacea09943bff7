"""TRL's AsyncGRPOTrainer, with steps that are counted in groups and are never too old."""

from __future__ import annotations

import queue
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from accelerate.utils import broadcast_object_list
from datasets import Dataset
from peft import LoraConfig
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM
from trl.trainer import async_grpo_trainer
from trl.trainer.async_grpo_config import AsyncGRPOConfig
from trl.trainer.async_grpo_trainer import AsyncGRPOTrainer

from ..async_rollout import EpisodeLoop
from ..config import Config
from ..errors import InputError, VivekaError
from ..rollout import ChatFormat
from ..serving.hardware import resolve_dtype
from .arguments import common_arguments
from .attention import choose_attention
from .cpu import half_the_cores, tuned_for_cpu
from .groups import Group
from .packing import share_out, tensors
from .run_log import RunLog
from .samples import Sample
from .server_link import ServerLink, require_free_server
from .staleness import StalenessGuard, StepGroups
from .step_log import LogsSteps
from .stopping import Stopped, interruptible
from .warm_start import warm_start

WAITING_NOTICE_SECONDS = 60


def trainer_arguments(config: Config, folder: Path) -> AsyncGRPOConfig:
    train, dtype = config.train, resolve_dtype(config)
    in_flight = train.max_inflight_episodes
    if in_flight == "auto":
        throttled = (train.max_staleness + 1) * train.prompts_per_step * train.num_generations
        in_flight = min(throttled, config.server.max_sequences)
    return AsyncGRPOConfig(
        **common_arguments(config, folder),
        dtype=dtype,
        # None is TRL's default: on, under whichever name this transformers version reads.
        gradient_checkpointing=None if train.gradient_checkpointing else False,
        ddp_find_unused_parameters=False,
        score_centering=False,  # GRPO's clipped objective
        max_staleness=train.max_staleness,
        max_concurrent_rollouts=in_flight,
        vllm_server_base_url=config.server.url,
        vllm_server_timeout=config.server.request_seconds,
    )


@contextmanager
def build(
    config: Config, args: AsyncGRPOConfig, chat: ChatFormat, run_log: RunLog
) -> Iterator[Trainer]:
    """The trainer, with the run's folder open and the server claimed."""
    is_main = args.process_index == 0
    require_free_server(config, run_log.folder)  # before the weights take memory from that run
    try:
        model = AutoModelForCausalLM.from_pretrained(config.model.name, dtype=args.dtype)
    except (OSError, ValueError) as error:
        raise InputError(f"model.name: cannot load {config.model.name}: {error}") from None
    with (
        tuned_for_cpu() if args.use_cpu else nullcontext(),
        run_log.opened() if is_main else nullcontext(),
    ):
        trainer = Trainer(config, args, chat, model, run_log)
        if is_main:
            trainer.server.claim(trainer.model, run_log.position.step)
        yield trainer
        if is_main:
            trainer.server.release()


class Trainer(LogsSteps, AsyncGRPOTrainer):
    """To TRL each step is one batch. That batch is a list of rows, whose gradients add up."""

    loop_cls = EpisodeLoop
    args: AsyncGRPOConfig
    model: Any
    rollout_queue: Any
    rollout_worker: Any

    def __init__(
        self, config: Config, args: AsyncGRPOConfig, chat: ChatFormat, model: Any, run_log: RunLog
    ) -> None:
        self._run_log = run_log
        self._row_tokens = 16384 if config.train.row_tokens == "auto" else config.train.row_tokens
        first_group = run_log.position.next_group
        self._guard = StalenessGuard(run_log.role, self._receive, first_group)
        self._rollout_loop_kwargs = {"role": run_log.role, "first_group": first_group}
        self.server = ServerLink(config, run_log)
        model.generation_config.eos_token_id = sorted(chat.end_tokens)
        # TRL asks CUDA for the device's name here, for a metric that is not used.
        with mock.patch.object(async_grpo_trainer, "get_peak_flops_per_device", return_value=None):
            super().__init__(
                model,
                args=args,
                processing_class=chat.tokenizer,
                # TRL cycles through this one row; a group's number picks its scenario.
                train_dataset=Dataset.from_list([{"prompt": [{"role": "user", "content": ""}]}]),
                peft_config=LoraConfig(
                    task_type="CAUSAL_LM",
                    r=config.train.lora_r,
                    lora_alpha=config.train.lora_alpha,
                    target_modules="all-linear",
                ),
            )
        self.warm_start = partial(warm_start, self.model, chat, config)
        attention = choose_attention(self.accelerator.device, model.dtype)
        self.description = f"on {args.device} in {args.dtype}, {attention}"

    def _init_lora_sync(self, model: Any) -> bool:
        self._lora_name = self.server.name
        return True  # serving/check.py has made sure that the server takes adapters

    def _inner_training_loop(self, *arguments: Any, **keywords: Any) -> Any:
        overlaps = self.args.use_cpu and self.args.max_staleness
        with half_the_cores() if overlaps else nullcontext():
            return super()._inner_training_loop(*arguments, **keywords)  # type: ignore[no-untyped-call]

    def _sync_weight(self) -> None:
        """TRL swaps before a step is logged and saved, so a lost server would cost that step."""
        if self.accelerator.is_main_process and self.rollout_worker._process is None:
            self.rollout_worker.token_allowance.value = 0  # until the first adapter is there

    def get_train_dataloader(self) -> DataLoader[Any]:
        """Never read: a loader would fetch ahead, and what it held would age unchecked."""
        return DataLoader(async_grpo_trainer._EmptyIterableDataset())

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> Any:
        taken: list[Sample] | VivekaError | Stopped = []
        if self.accelerator.is_main_process:
            try:
                with interruptible():
                    self._publish_adapter()
                    taken = self._take_samples()
            except (VivekaError, Stopped) as error:
                taken = error  # every process must stop, or the others would wait for ever
        if self.accelerator.num_processes > 1:
            (taken,) = broadcast_object_list([taken])
        if isinstance(taken, BaseException):
            raise taken
        shares = share_out(taken, self._row_tokens, self.accelerator.num_processes)
        self._forwarded_tokens = sum(len(row.tokens) for share in shares for row in share)
        trained_tokens = float(sum(sample["completion_mask"].sum() for sample in taken))
        batch = {"rows": shares[self.accelerator.process_index]}
        return [batch], torch.tensor(trained_tokens, device=device)

    def _publish_adapter(self) -> None:
        self.model_version = self.state.global_step + 1
        model = self.accelerator.unwrap_model(self.model)
        self._swap_seconds = self.server.publish(model, self.model_version)
        self.rollout_worker.update_model_version(self.model_version)
        self._set_allowance()  # only now, so that what starts next uses the new adapter

    def _take_samples(self) -> list[Sample]:
        self._groups = step = StepGroups(self.model_version)
        started = time.monotonic()
        try:
            self._guard.fill(step, on_stale=self._set_allowance)
        finally:  # also when the run stops here: these episodes show why
            self._run_log.add_episodes(self.state.global_step + 1, step)
        self._wait_seconds = time.monotonic() - started
        return [sample for group in step.trained for sample in group.samples]

    def _receive(self) -> Group:
        waited = 0
        while True:
            try:
                group: Group = self.rollout_queue.get(timeout=1)
            except queue.Empty:
                self.rollout_worker.check_health(self.args.rollout_worker_timeout)
                if (status := self.rollout_worker._process.exitcode) is not None:
                    raise VivekaError(f"the rollout process ended with status {status}") from None
                self.server.check()
                waited += 1
                if waited % WAITING_NOTICE_SECONDS == 0:
                    self._run_log.say(f"Waiting for episodes: no group has finished in {waited} s")
            else:
                return group

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        started = time.monotonic()
        train_on: Callable[..., torch.Tensor] = super().training_step
        losses: list[torch.Tensor] = []
        for row in inputs["rows"]:
            is_last = len(losses) == len(inputs["rows"]) - 1
            with (
                interruptible(self.accelerator.num_processes == 1),  # several must stop together
                nullcontext() if is_last else self.accelerator.no_sync(model),
            ):
                losses.append(train_on(model, tensors(row), num_items_in_batch))
        self._train_seconds = time.monotonic() - started
        return torch.stack(losses).sum()

    def _set_allowance(self) -> None:
        self.rollout_worker.token_allowance.value = self._guard.allowance(self.state.global_step)

    def _log_step_metrics(self) -> None:
        """TRL's version reads its own loader; see `LogsSteps`."""
