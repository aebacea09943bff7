"""TRL's AsyncGRPOTrainer, with steps that are counted in groups and are never too old."""

from __future__ import annotations

import queue
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest import mock

import torch
from accelerate.utils import broadcast_object_list
from datasets import Dataset
from torch.utils.data import DataLoader
from trl.trainer import async_grpo_trainer
from trl.trainer.async_grpo_config import AsyncGRPOConfig
from trl.trainer.async_grpo_trainer import AsyncGRPOTrainer

from ...async_rollout import EpisodeLoop
from ...chat import ChatFormat
from ...config import Config
from ...inference.hardware import resolve_dtype
from ...inference.weights import load_weights
from ...support.errors import InputError, VivekaError
from ...support.stopping import Stopped, interruptible
from ..adapter_files import lora_config
from ..arguments import common_arguments
from ..disagreement import is_too_wide, require_agreement
from ..faults import Shrinking
from ..groups import Group, Tally
from ..logs.metrics import GAP
from ..logs.run_log import RunLog
from ..logs.step_log import LogsSteps
from ..memory import episodes_in_flight, row_tokens
from ..samples import Sample
from ..staleness import StalenessGuard, StepGroups
from ..warm_start import warm_start
from .attention import choose_attention
from .cpu import half_the_cores, tuned_for_cpu
from .lockstep import average_gradients, together
from .packing import in_rows_that_fit, share_out, supervised_loss, tensors
from .served_turns import fresh_gap
from .server_link import ServerLink, require_free_server


def trainer_arguments(config: Config, folder: Path) -> AsyncGRPOConfig:
    train, dtype = config.train, resolve_dtype(config)
    return AsyncGRPOConfig(
        **common_arguments(config, folder),
        dtype=dtype,
        # None is TRL's default: on, under whichever name this transformers version reads.
        gradient_checkpointing=None if train.gradient_checkpointing else False,
        ddp_find_unused_parameters=False,
        score_centering=False,  # GRPO's clipped objective
        max_staleness=train.max_staleness,
        max_concurrent_rollouts=episodes_in_flight(config),
        vllm_server_base_url=config.server.url,
        vllm_server_timeout=config.server.request_seconds,
    )


@contextmanager
def build(
    config: Config, args: AsyncGRPOConfig, chat: ChatFormat, run_log: RunLog
) -> Iterator[AsyncTrainer]:
    """The trainer, with the run's folder open and the server claimed."""
    is_main = args.process_index == 0
    require_free_server(config, run_log.folder)  # before the weights take memory from that run
    model = load_weights(config.model.name, args.dtype)
    with (
        tuned_for_cpu() if args.use_cpu else nullcontext(),
        run_log.opened() if is_main else nullcontext(),
    ):
        trainer = AsyncTrainer(config, args, chat, model, run_log)
        if is_main:
            trainer.server.claim(trainer.model, run_log.position.step)
        yield trainer
        if is_main:
            trainer.server.release()


class AsyncTrainer(LogsSteps, AsyncGRPOTrainer):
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
        self._rows = Shrinking("train.row_tokens", row_tokens(config), run_log.say)
        self._tally = Tally()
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
                peft_config=lora_config(config),
            )
        self.warm_start = partial(warm_start, self.model, chat, config, run_log.say)
        attention = choose_attention(self.accelerator.device, model.dtype)
        self.description = f"on {args.device} in {args.dtype}, {attention}"

    def _init_lora_sync(self, model: Any) -> bool:
        self._lora_name = self.server.name
        return True  # inference/check.py has made sure that the server takes adapters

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
        taken: dict[str, Any] | VivekaError | Stopped = {}
        if self.accelerator.is_main_process:
            try:
                with interruptible():
                    self._publish_adapter()
                    taken = self._take_batch()
            except (VivekaError, Stopped) as error:
                taken = error  # every process must stop, or the others would wait for ever
        if self.accelerator.num_processes > 1:
            (taken,) = broadcast_object_list([taken])
        if isinstance(taken, BaseException):
            raise taken
        return [taken], torch.tensor(float(taken["tokens"]), device=device)

    def _publish_adapter(self) -> None:
        self.model_version = self.state.global_step + 1
        model = self.accelerator.unwrap_model(self.model)
        self._swap_seconds = self.server.publish(model, self.model_version)
        self.rollout_worker.update_model_version(self.model_version)
        self._set_allowance()  # only now, so that what starts next uses the new adapter

    def _take_batch(self) -> dict[str, Any]:
        self._groups = step = StepGroups(self.model_version)
        started = time.monotonic()
        try:
            self._guard.fill(step, on_stale=self._set_allowance)
        finally:  # also when the run stops here: these episodes show why
            self._run_log.add_episodes(self.state.global_step + 1, step)
        self._wait_seconds = time.monotonic() - started
        tokens = step.tokens(self.args.num_generations)
        return {"samples": step.samples, "lessons": step.lessons, "tokens": tokens}

    def _receive(self) -> Group:
        while True:
            try:
                message = self.rollout_queue.get(timeout=1)
            except queue.Empty:
                self.rollout_worker.check_health(self.args.rollout_worker_timeout)
                if (status := self.rollout_worker._process.exitcode) is not None:
                    raise VivekaError(f"the rollout process ended with status {status}") from None
                self.server.check()
                self._run_log.show_progress(f"Playing episodes: {self._tally}")
                continue
            if isinstance(message, Group):
                return message
            if isinstance(message, InputError):
                raise message
            self._tally = message

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        started = time.monotonic()
        model = self.model  # unwrapped: see `average_gradients`
        train_on_rows = partial(self._train_on_rows, model, inputs, num_items_in_batch)
        loss = in_rows_that_fit(self._rows, inputs["samples"] + inputs["lessons"], train_on_rows)
        average_gradients(self.accelerator, model)
        if gaps := self._metrics["train"][GAP]:
            self._check_gap(fmean(gaps), inputs["samples"])
        self._train_seconds = time.monotonic() - started
        return loss

    def _check_gap(self, gap: float, samples: Sequence[Sample]) -> None:
        """A wide gap may only be what was learned since the sampling, so fresh turns decide."""
        config = self._run_log.role.config
        if not is_too_wide(gap, config):
            return
        if self.accelerator.is_main_process:
            adapter = f"{self.server.name}-v{self.model_version}"
            with interruptible(self.accelerator.num_processes == 1):
                gap = fresh_gap(self.model, config, adapter, samples, self._rows.size)
        require_agreement(broadcast_object_list([gap])[0], config)

    def _train_on_rows(self, model: Any, batch: Any, tokens: Any, row_size: int) -> torch.Tensor:
        model.zero_grad()
        self._metrics["train"].clear()
        accelerator = self.accelerator
        rows, self._forwarded_tokens = [], 0
        for kind in ("samples", "lessons"):
            shares = share_out(batch[kind], row_size, accelerator.num_processes)
            self._forwarded_tokens += sum(len(row.tokens) for share in shares for row in share)
            rows += [(kind, row) for row in shares[accelerator.process_index]]
        train_on = together(accelerator, super().training_step)
        losses: list[torch.Tensor] = []
        for kind, row in rows:
            self._run_log.show_progress(f"Training on row {len(losses) + 1} of {len(rows)}")
            with interruptible(accelerator.num_processes == 1):  # several must stop together
                inputs = tensors(row) | {kind: row}
                losses.append(train_on(model, inputs, tokens))
        return torch.stack(losses).sum()

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **given: Any) -> Any:
        if "lessons" not in inputs:
            return super().compute_loss(together(self.accelerator, model), inputs, **given)  # type: ignore[no-untyped-call]
        share = given["num_items_in_batch"] / self.accelerator.num_processes
        loss = supervised_loss(model, inputs["lessons"]) / share
        self._metrics["train"]["demonstration_loss"].append(loss.item())
        return loss

    def _set_allowance(self) -> None:
        self.rollout_worker.token_allowance.value = self._guard.allowance(self.state.global_step)

    def _log_step_metrics(self) -> None:
        """TRL's version reads its own loader; see `LogsSteps`."""
