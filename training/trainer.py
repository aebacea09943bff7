"""TRL's AsyncGRPOTrainer, with steps that are counted in groups and are never too old."""

from __future__ import annotations

import dataclasses
import math
import queue
import secrets
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from accelerate.utils import broadcast_object_list
from datasets import Dataset
from peft import LoraConfig
from torch.utils.data import DataLoader
from transformers import PrinterCallback
from trl.trainer import async_grpo_trainer
from trl.trainer.async_grpo_config import AsyncGRPOConfig
from trl.trainer.async_grpo_trainer import AsyncGRPOTrainer

from ..async_rollout import EpisodeLoop
from ..config import Config
from ..errors import VivekaError
from ..rollout import ChatFormat
from ..serving.hardware import has_gpu, resolve_dtype
from .adapter_swaps import SwapClient
from .attention import choose_attention
from .groups import Group
from .metrics import step_metrics
from .packing import Sample, share_out, tensors
from .run_log import RunLog
from .staleness import StalenessGuard, StepGroups

KEPT_CHECKPOINTS = 3
WAITING_NOTICE_SECONDS = 60


def trainer_arguments(config: Config, folder: Path) -> AsyncGRPOConfig:
    train, dtype = config.train, resolve_dtype(config)
    in_flight = train.max_inflight_episodes
    if in_flight == -1:
        throttled = (train.max_staleness + 1) * train.prompts_per_step * train.num_generations
        in_flight = min(throttled, config.server.max_sequences)
    return AsyncGRPOConfig(
        output_dir=str(folder),
        seed=train.seed,
        dtype=dtype,
        bf16=dtype == "bfloat16",
        fp16=dtype == "float16",
        use_cpu=not has_gpu(),
        # None is TRL's default: on, under whichever name this transformers version reads.
        gradient_checkpointing=None if train.gradient_checkpointing else False,
        ddp_find_unused_parameters=False,
        max_steps=train.max_steps,
        learning_rate=train.lr,
        num_generations=train.num_generations,
        temperature=train.temperature,
        score_centering=False,  # GRPO's clipped objective
        max_staleness=train.max_staleness,
        max_concurrent_rollouts=in_flight,
        vllm_server_base_url=config.server.url,
        vllm_server_timeout=config.server.request_seconds,
        save_steps=train.save_steps,
        save_total_limit=KEPT_CHECKPOINTS,
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to=[],
    )


class Trainer(AsyncGRPOTrainer):
    """To TRL each step is one batch. That batch is a list of rows, whose gradients add up."""

    loop_cls = EpisodeLoop
    args: AsyncGRPOConfig
    model: Any
    rollout_queue: Any
    rollout_worker: Any
    vllm_client: Any

    def __init__(
        self, config: Config, args: AsyncGRPOConfig, chat: ChatFormat, model: Any, run_log: RunLog
    ) -> None:
        self._run_log = run_log
        self._row_tokens = config.train.row_tokens
        self._guard = StalenessGuard(config, self._receive)
        seen = config.warm_start.steps * config.warm_start.episodes_per_step
        first_scenario = seen + seen % 2  # twins come in twos
        self._rollout_loop_kwargs = {"settings": config, "first_scenario": first_scenario}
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
        self.remove_callback(PrinterCallback)
        self.attention = choose_attention(self.accelerator.device, model.dtype)

    def _init_lora_sync(self, model: Any) -> bool:
        # A server caches by adapter name, so no other run may ever have used this one.
        self._lora_name = f"{self._lora_name}-{secrets.token_hex(4)}"
        self.vllm_client = SwapClient(self.vllm_client.server_url, self.vllm_client.timeout)
        if not super()._init_lora_sync(model):
            raise VivekaError("the server cannot swap LoRA adapters; start it with: bash serve.sh")
        return True

    def get_train_dataloader(self) -> DataLoader[Any]:
        """Never read: a loader would fetch ahead, and what it held would age unchecked."""
        return DataLoader(async_grpo_trainer._EmptyIterableDataset())

    def get_batch_samples(self, epoch_iterator: Any, num_batches: int, device: Any) -> Any:
        taken: list[Sample] | VivekaError = []
        if self.accelerator.is_main_process:
            try:
                taken = self._take_samples()
            except VivekaError as error:
                taken = error  # every process must stop, or the others would wait for ever
        (taken,) = broadcast_object_list([taken])
        if isinstance(taken, VivekaError):
            raise taken
        shares = share_out(taken, self._row_tokens, self.accelerator.num_processes)
        self._forwarded_tokens = sum(len(row.tokens) for share in shares for row in share)
        trained_tokens = float(sum(sample["completion_mask"].sum() for sample in taken))
        batch = {"rows": shares[self.accelerator.process_index]}
        return [batch], torch.tensor(trained_tokens, device=device)

    def _take_samples(self) -> list[Sample]:
        self._step = step = StepGroups(self.model_version)
        started = time.monotonic()
        try:
            self._guard.fill(step, on_stale=self._set_allowance)
        finally:  # also when the run stops here: these episodes show why
            self._run_log.add_episodes(self.state.global_step + 1, step)
        self._wait_seconds = time.monotonic() - started
        self._dropped_groups.update(group.number for group in (*step.tied, *step.stale))
        self._trained_groups.update(group.number for group in step.trained)
        return [dataclasses.asdict(sample) for group in step.trained for sample in group.samples]

    def _receive(self) -> Group:
        waited = 0
        while True:
            try:
                group: Group = self.rollout_queue.get(timeout=1)
            except queue.Empty:
                self.rollout_worker.check_health(self.args.rollout_worker_timeout)
                if (status := self.rollout_worker._process.exitcode) is not None:
                    raise VivekaError(f"the rollout process ended with status {status}") from None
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
            with nullcontext() if is_last else self.accelerator.no_sync(model):
                losses.append(train_on(model, tensors(row), num_items_in_batch))
        self._train_seconds = time.monotonic() - started
        return torch.stack(losses).sum()

    def _clip_grad_norm(self, model: Any) -> Any:
        norm = super()._clip_grad_norm(model)  # type: ignore[no-untyped-call]
        # In float16 the loss scaler overflows on purpose now and then, and skips that step.
        if not self.args.fp16 and not math.isfinite(norm):
            raise VivekaError("the gradient is not finite, so it was not applied; lower train.lr")
        return norm

    def _sync_weight(self) -> None:
        super()._sync_weight()  # type: ignore[no-untyped-call]
        if self.accelerator.is_main_process:
            self._set_allowance()  # only now, so that what starts next uses the new adapter

    def _set_allowance(self) -> None:
        self.rollout_worker.token_allowance.value = self._guard.allowance(self.state.global_step)

    def _log_step_metrics(self) -> None:
        """TRL's version reads its own loader; see `log`."""

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        measured = self._metrics["train"]
        if "loss" in logs and self.accelerator.is_main_process:
            metrics = step_metrics(self._step, logs, measured) | {
                "forwarded_tokens": self._forwarded_tokens,
                "seconds/waiting": self._wait_seconds,
                "seconds/training": self._train_seconds,
                "seconds/paused": self.vllm_client.paused_seconds,
            }
            self.vllm_client.paused_seconds = 0.0
            self._run_log.add_step(self.state.global_step, metrics)
        measured.clear()

    def create_model_card(self, *_: Any, **__: Any) -> None:
        """TRL would write one into the run's folder."""

    def _send_telemetry(self) -> None:
        """Nothing about a run leaves the machine unless its owner asks for that."""
