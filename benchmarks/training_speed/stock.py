"""One run of TRL's own GRPOTrainer on Viveka's episodes, logged under the names of our metrics.

benchmarks/stock_trainer.py starts it, in one process for each GPU.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest import mock

import torch
from peft import get_peft_model
from transformers import AutoTokenizer, PrinterCallback, TrainerCallback, set_seed
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from viveka.config import Config, load_config
from viveka.inference.hardware import has_gpu
from viveka.inference.weights import load_weights
from viveka.integrations.for_trl_rollouts import TrlRollouts
from viveka.integrations.scenarios import Offered
from viveka.storage.files import append_lines
from viveka.training.adapter_files import load_adapter, lora_config
from viveka.training.agent import Agent
from viveka.training.arguments import common_arguments
from viveka.training.asynchronous.cpu import tuned_for_cpu
from viveka.training.curriculum import Curriculum
from viveka.training.run import load_chat


class Timed(TrainerCallback):
    """Stands between the trainer and the rollouts. Like Viveka's, its clock starts at step 1."""

    def __init__(self, rollouts: TrlRollouts, episodes: int, folder: Path) -> None:
        self._rollouts, self._episodes, self._folder = rollouts, episodes, folder
        self._seconds: dict[str, float] = {}

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self._step_began = _now()

    def play(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        started = _now()
        played = self._rollouts(prompts, trainer)
        self._seconds["seconds/waiting"] = _now() - started
        streams = zip(played["prompt_ids"], played["completion_ids"], strict=True)
        return played | {"length": [len(prompt) + len(rest) for prompt, rest in streams]}

    def reward(
        self, turns: list[int], length: list[int], log_metric: Any, **given: Any
    ) -> list[float | None]:
        log_metric("turns_mean", fmean(turns))
        log_metric("length", fmean(length))
        self._scored = _now()
        return [*self._rollouts.reward(**given)]

    def on_pre_optimizer_step(self, *_: Any, **__: Any) -> None:
        self._seconds["seconds/training"] = _now() - self._scored

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if "loss" not in (logs := given["logs"]) or not state.is_world_process_zero:
            return
        now = _now()
        step = self._seconds | {
            "seconds/step": now - self._step_began,
            "episodes/played": self._episodes,
            "episodes/trained": round(self._episodes * (1 - logs["frac_reward_zero_std"])),
            "groups/demonstrated": 0,
            "sampled_tokens": self._episodes * logs["completions/mean_length"],
            "forwarded_tokens": self._episodes * logs["length"],  # padding is left out
            "turns_mean": logs["turns_mean"],
            "reward": logs["reward"],
        }
        self._step_began = now
        append_lines(self._folder / "metrics.jsonl", [step])
        print(f"TRL's step {state.global_step}: {step['seconds/step']:.1f} s", flush=True)


def _now() -> float:
    if has_gpu():
        torch.cuda.synchronize()
    return time.monotonic()


def train(config: Config, folder: Path, trl_settings: dict[str, Any]) -> None:
    settings = config.train
    episodes = settings.prompts_per_step * settings.num_generations
    own: dict[str, Any] = {
        "max_completion_length": config.episode.max_turn_tokens,
        "shuffle_dataset": False,
        "gradient_checkpointing": settings.gradient_checkpointing,
        "ddp_find_unused_parameters": False,
        # As in Viveka: no reference model, centred rewards, and a mean over the step's tokens.
        "beta": 0.0,
        "scale_rewards": "none",
        "loss_type": "dapo",
    }
    args = GRPOConfig(**common_arguments(config, folder) | own | trl_settings)
    if args.generation_batch_size != episodes:
        sys.exit(f"TRL would play {args.generation_batch_size} episodes a step, and not {episodes}")
    curriculum, chat = Curriculum(config), load_chat(Agent(config))
    groups = range(settings.max_steps * settings.prompts_per_step)
    rollouts = TrlRollouts(Offered([curriculum.lesson(n, chat)[0] for n in groups], config))
    set_seed(settings.seed)
    model = get_peft_model(load_weights(config.model.name, config.model.dtype), lora_config(config))
    if settings.start_adapter:
        load_adapter(model, settings.start_adapter.expanduser())
    timed = Timed(rollouts, episodes, folder)
    trainer = GRPOTrainer(
        model,
        args=args,
        processing_class=AutoTokenizer.from_pretrained(config.model.name, padding_side="left"),
        train_dataset=rollouts.dataset,
        rollout_func=timed.play,
        reward_funcs=timed.reward,
        callbacks=[timed],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()


@contextmanager
def patched_for_cpu(uses_vllm: bool) -> Iterator[None]:
    """No setting does these. They make up for what TRL does well on a GPU and badly on a CPU."""
    with tuned_for_cpu(), _vllm_takes_new_weights() if uses_vllm else nullcontext():
        yield


@contextmanager
def _vllm_takes_new_weights() -> Iterator[None]:
    """vLLM's CPU build packs each weight once and drops it, so TRL's update of it would fail."""
    from trl.generation.vllm_generation import VLLMGeneration
    from vllm.model_executor.layers import utils

    pack, layers = utils.dispatch_cpu_unquantized_gemm, []
    update: Any = VLLMGeneration.sync_weights

    def pack_and_keep(layer: Any, remove_weight: bool) -> None:
        layers.append(layer)
        pack(layer, remove_weight=False)

    def update_and_pack(generation: Any) -> None:
        update(generation)
        for layer in layers:
            pack(layer, remove_weight=False)

    with (
        mock.patch.object(utils, "dispatch_cpu_unquantized_gemm", pack_and_keep),
        mock.patch.object(VLLMGeneration, "sync_weights", update_and_pack),
    ):
        yield


def main() -> None:
    job = json.loads(sys.argv[1])
    torch.set_flush_denormal(True)
    (folder := Path(job["folder"])).mkdir(exist_ok=True)
    with patched_for_cpu(job["trl"].get("use_vllm")) if job["patched"] else nullcontext():
        train(load_config(job["file"], job["overrides"]), folder, job["trl"])
