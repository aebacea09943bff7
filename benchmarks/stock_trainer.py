"""Viveka against TRL's own GRPOTrainer: trained episodes a second, and where the time goes.

    python benchmarks/stock_trainer.py [--steps N] [--config FILE] [section.key=value ...]

Each side in turn has the whole machine, and takes N steps of plain GRPO from the same weights, with
the same precision, scenarios, rules, LoRA, temperature and episodes a step. Give it a model that
writes valid actions, or train.start_adapter. TRL plays through viveka.integrations.

The clock runs from the start of the first step to the end of the last. Viveka plays nothing before
that and nothing for a later step, so filling and draining its pipeline are both in its time.

An episode counts as trained only if its group's rewards differ. Viveka plays another group in the
place of a tied one, and TRL trains on it with no advantage. Neither gets credit for that.
"""

from __future__ import annotations

import argparse
import json
import site
import sys
from pathlib import Path
from typing import Any

from viveka.benchmarks.training_speed import runs
from viveka.benchmarks.training_speed.runs import CORES, GPUS, Settings, TimedRun
from viveka.config import Config

STOCK = "viveka.benchmarks.training_speed.stock"
PLAYED, TRAINED = "episodes/played", "episodes/trained"
GENERATORS = ("generate", "continuous", "vllm")


def generation_settings(generator: str, config: Config) -> dict[str, Any]:
    longest = config.episode.max_total_tokens
    if generator == "vllm":
        # The correction would cost TRL another forward pass over every episode.
        return {
            "use_vllm": True,
            "vllm_max_model_length": longest,
            "vllm_importance_sampling_correction": False,
        }
    if generator == "continuous":
        episodes = config.train.prompts_per_step * config.train.num_generations
        # Left to itself on a CPU, it would size its cache and its batches by the whole memory.
        sizes = {"page_size": 64, "num_blocks": episodes * longest // 64, "max_batch_tokens": 512}
        return {
            "use_transformers_continuous_batching": True,
            "transformers_continuous_batching_config": {} if GPUS else sizes,
        }
    return {}


def train_with_trl(
    settings: Settings, folder: Path, generator: str, is_patched: bool, args: argparse.Namespace
) -> TimedRun:
    config, processes = settings.config, args.processes
    episodes = config.train.prompts_per_step * config.train.num_generations
    trl = {
        "per_device_train_batch_size": args.batch,
        "gradient_accumulation_steps": episodes // (args.batch * processes),
        **generation_settings(generator, config),
        **args.trl,
    }
    job: dict[str, Any] = {"file": settings.file, "overrides": settings.overrides, "trl": trl}
    job |= {"folder": str(folder), "patched": is_patched}
    python, environment = sys.executable, {"TRL_EXPERIMENTAL_SILENCE": "1"}
    if generator == "vllm" and not GPUS:
        python = str(runs.VLLM_PYTHON)
        environment |= runs.VLLM_CPU_ENVIRONMENT | {"TORCH_COMPILE_DISABLE": "1"}
    environment |= {"OMP_NUM_THREADS": str(max(1, CORES // processes)), "VLLM_NO_USAGE_STATS": "1"}
    # vLLM's CPU build has an environment of its own, which then finds TRL and PEFT in this one.
    program = f"import sys; sys.path += {site.getsitepackages()}; from {STOCK} import main; main()"
    launcher = [sys.executable, "-m", "torch.distributed.run", "--no-python"]
    launcher += [f"--nproc-per-node={processes}", "--master-addr=127.0.0.1"]
    command = [python, "-c", program, json.dumps(job)]
    runs.call([*launcher, *command] if processes > 1 else command, environment)
    return TimedRun(runs.read_steps(folder))


def column(run: TimedRun) -> dict[str, str]:
    seconds, waiting, training = (
        run.total(f"seconds/{k}") for k in ("step", "waiting", "training")
    )
    turns = sum(step["turns_mean"] * step[PLAYED] for step in run.steps)
    return {
        "Episodes played": f"{run.total(PLAYED):,.0f}",
        "  trained: in groups whose rewards differ": f"{run.total(TRAINED):,.0f}",
        "Demonstrations, which count as neither": f"{run.total('groups/demonstrated'):,.0f}",
        "Turns an episode": f"{turns / run.total(PLAYED):.1f}",
        "Tokens sampled an episode": f"{run.share('sampled_tokens', PLAYED):,.0f}",
        "Mean reward at step 1": f"{run.steps[0]['reward']:+.2f}",
        "Tokens forwarded in training": f"{run.total('forwarded_tokens'):,.0f}",
        "Seconds in all": f"{seconds:,.1f}",
        "  generating, with no training beside it": f"{waiting:,.1f}",
        "    of that, before the first update": f"{run.steps[0]['seconds/waiting']:,.1f}",
        "  training": f"{training:,.1f}",
        "  other": f"{seconds - waiting - training:,.1f}",
        "Played episodes a second": f"{run.rate(PLAYED):.3f}",
        "Trained episodes a second": f"{run.rate(TRAINED):.3f}",
    }


def ratios(ours: TimedRun, other: TimedRun) -> dict[str, str]:
    return {
        f"Viveka over this, in {name} episodes a second": (
            f"{ours.rate(key) / other.rate(key):.2f}" if other.total(key) else "none trained"
        )
        for name, key in (("played", PLAYED), ("trained", TRAINED))
    }


def parse_arguments() -> argparse.Namespace:
    parser = runs.parser_for(__doc__, steps=4)
    trl = parser.add_argument_group("TRL's side")
    trl.add_argument(
        "--stock",
        nargs="*",
        choices=GENERATORS,
        default=["vllm" if GPUS else "generate"],
        help="how TRL generates, with no code of its own changed; each makes a run",
    )
    trl.add_argument(
        "--patched",
        nargs="*",
        choices=GENERATORS,
        default=[] if GPUS else ["vllm" if runs.VLLM_PYTHON.exists() else "generate"],
        help="the same, with Viveka's patches for a CPU, without which vLLM cannot run on one",
    )
    trl.add_argument("--batch", type=int, default=4 if GPUS else 1, help="episodes in one pass")
    trl.add_argument("--processes", type=int, default=GPUS or 1, help="they share the episodes")
    trl.add_argument("--trl", type=json.loads, default={}, metavar="JSON", help="for GRPOConfig")
    args = parser.parse_intermixed_args()
    if "vllm" in args.stock and not GPUS:
        parser.error("TRL cannot send weights to vLLM's CPU build; use --patched vllm")
    args.overrides.insert(0, "train.demonstration_weight=0")
    args.overrides.append("curriculum.teacher_turns=0")  # TRL's side has no teacher
    return args


def main() -> None:
    args = parse_arguments()
    with runs.prepared(args) as (settings, scratch):
        train = settings.config.train
        episodes, a_round = (
            train.prompts_per_step * train.num_generations,
            args.batch * args.processes,
        )
        if a_round < 1 or episodes % a_round:
            sys.exit(f"--batch times --processes must divide a step's {episodes} episodes")
        measured = {"Viveka": (ours := runs.train(settings, scratch / "viveka"))}
        for kind, generators in (("stock", args.stock), ("patched", args.patched)):
            for generator in dict.fromkeys(generators):
                folder = scratch / f"{kind}-{generator}"
                run = train_with_trl(settings, folder, generator, kind == "patched", args)
                measured[f"{kind} {generator}"] = run
        runs.print_heading(args.stand_in, settings.config)
        print(f"TRL has {args.processes} process(es), and {args.batch} episode(s) in a pass")
        runs.print_columns(
            {name: column(run) | ratios(ours, run) for name, run in measured.items()}
        )


if __name__ == "__main__":
    main()
