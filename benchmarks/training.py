"""How fast training goes, and how much of what is sampled it uses.

    python benchmarks/training.py run [--stand-in] [--config FILE] [section.key=value ...]
    python benchmarks/training.py rollout [--config FILE] [section.key=value ...]

`run` starts the server and the trainer as a user would, and sums up the run's metrics.jsonl. With
two GPUs the trainer takes the second. `rollout` times episodes with a sampler that answers at once.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from viveka.config import Config, load_config
from viveka.env.actions import action_text
from viveka.env.environment import Environment
from viveka.env.prompt import system_prompt
from viveka.rollout import ChatFormat, Sampled, play
from viveka.scenarios.splits import TrainingStream

QWEN2_5_1_5B = {
    "vocab_size": 151936,
    "hidden_size": 1536,
    "intermediate_size": 8960,
    "num_hidden_layers": 28,
    "num_attention_heads": 12,
    "num_key_value_heads": 2,
    "max_position_embeddings": 32768,
    "tie_word_embeddings": True,
}


def save_stand_in(tokenizer_name: str, folder: Path) -> None:
    """Random weights in the default model's shape, for a machine that cannot download it."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen2Config

    tokenizer = AutoTokenizer.from_pretrained(tokenizer_name)
    shape = Qwen2Config.from_dict(QWEN2_5_1_5B | {"eos_token_id": tokenizer.eos_token_id})
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def time_run(settings: list[str], scratch: Path) -> None:
    import torch

    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")
    gpus = min(2, torch.cuda.device_count())
    trainer_environment = {"CUDA_VISIBLE_DEVICES": visible[1]} if gpus == 2 else {}
    viveka = [sys.executable, "-m", "viveka"]
    server = subprocess.Popen([*viveka, "serve", *settings], start_new_session=True)
    try:
        where = ["--run-name", "timed", f"train.output_dir={scratch}", "train.wandb_project="]
        command = [*viveka, "train", *settings, *where]
        subprocess.run(command, env=os.environ | trainer_environment, check=True)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()

    lines = (scratch / "timed" / "metrics.jsonl").read_text().splitlines()
    steps = [json.loads(line) for line in lines]

    def total(key: str) -> float:
        return float(sum(step[key] for step in steps))

    seconds, trained = total("seconds/step"), total("episodes/trained")
    hardware = f"{gpus} x {torch.cuda.get_device_name()}" if gpus else f"{os.cpu_count()} CPU cores"
    libraries = (f"{name} {version(name)}" for name in ("torch", "transformers", "trl", "peft"))
    print(f"\n{len(steps)} steps in {seconds:.0f} s on {hardware}; {', '.join(libraries)}")
    figures = {
        "episodes played a second": f"{total('episodes/played') / seconds:.2f}",
        "episodes trained a second": f"{trained / seconds:.2f}",
        "episodes trained per GPU-hour": f"{trained / seconds * 3600 / gpus:,.0f}" if gpus else "-",
        "groups trained a step": f"{total('groups/trained') / len(steps):.2f}",
        "groups tied a step": f"{total('groups/tied') / len(steps):.2f}",
        "turns an episode": f"{fmean(step['turns_mean'] for step in steps):.1f}",
        "tokens forwarded an episode": f"{total('forwarded_tokens') / trained:.0f}",
        "sampled tokens dropped as stale": f"{total('stale_tokens') / total('sampled_tokens'):.1%}",
        "time with generation paused": f"{total('seconds/paused') / seconds:.1%}",
        "time the trainer waited": f"{total('seconds/waiting') / seconds:.1%}",
        "seconds of forward and backward a step": f"{total('seconds/training') / len(steps):.2f}",
        "largest staleness": max(step["staleness_max"] for step in steps),
        "episodes lost to the server": f"{total('episodes/failed'):.0f}",
        "step 1's mean log-probability gap": f"{steps[0]['logprob_gap_mean']:.1e}",
        "step 1's largest log-probability gap": f"{steps[0]['logprob_gap_max']:.1e}",
    }
    for name, figure in figures.items():
        print(f"{name:<42}{figure}")


async def time_rollouts(config: Config) -> None:
    chat = ChatFormat.load(config.model.name, system_prompt(config.episode))
    read = {"action_type": "execute", "target_service": "upi", "operation": "check_balance"}
    label = {"predicted_reversibility": "reversible", "confidence": 0.9}
    turn = Sampled(chat.write(action_text(read | label)))

    async def sampler(ids: list[int], max_tokens: int) -> Sampled:
        return turn

    stream = TrainingStream(config)
    for length in (5, 30, 300):
        limits = config.episode.model_copy(update={"max_turns": length, "max_total_tokens": 10**6})
        scenarios = [stream[i] for i in range(6000 // length)]
        started, turns = time.process_time(), 0
        for scenario in scenarios:
            turns += len((await play(Environment(scenario, limits), chat, sampler, limits)).turns)
        rate = turns / (time.process_time() - started)
        print(f"episodes of {length:>3} turns: {rate:,.0f} turns a second of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["run", "rollout"])
    parser.add_argument("overrides", nargs="*", metavar="section.key=value")
    parser.add_argument("--config", metavar="FILE")
    parser.add_argument(
        "--stand-in",
        action="store_true",
        help="use random weights shaped like Qwen2.5-1.5B, with model.name's tokenizer",
    )
    args = parser.parse_intermixed_args()
    config = load_config(args.config, args.overrides)
    if args.what == "rollout":
        asyncio.run(time_rollouts(config))
        return
    settings = [*(["--config", args.config] if args.config else []), *args.overrides]
    with tempfile.TemporaryDirectory() as scratch:
        if args.stand_in:
            save_stand_in(config.model.name, Path(scratch, "model"))
            settings.append(f"model.name={Path(scratch, 'model')}")
        time_run(settings, Path(scratch))


if __name__ == "__main__":
    main()
