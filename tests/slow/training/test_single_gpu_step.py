"""The single-GPU trainer's step. test_single_gpu_runs.py runs this under Unsloth's TRL as well."""

import contextlib
import io
import tempfile
import unittest
from pathlib import Path
from statistics import fmean
from unittest import mock

import torch
from transformers import TrainerCallback

from tests.support.training import SMALL_RUN, fluent_model_dir, read_lines
from viveka.config import load_config
from viveka.rollout import Conversation, Sampled
from viveka.support.errors import VivekaError
from viveka.training.agent import Agent
from viveka.training.logs.run_log import RunLog
from viveka.training.run import load_chat
from viveka.training.single_gpu import trainer as mode
from viveka.training.single_gpu.decoder import Decoder


class Step(unittest.TestCase):
    def build(self, *overrides):
        settings = [f"model.name={fluent_model_dir()}", "model.dtype=float32", "train.max_steps=1"]
        config = load_config(None, [*SMALL_RUN, "train.mode=single_gpu", *settings, *overrides])
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()), "run")
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        args, log = mode.trainer_arguments(config, self.folder), RunLog(Agent(config), self.folder)
        return self.enterContext(mode.build(config, args, load_chat(Agent(config)), log))

    def test_the_gradient_is_that_of_the_sampled_turns_and_their_centred_rewards(self):
        trainer = self.build("train.temperature=0.9", "train.max_inflight_episodes=3")
        trainer.args.max_grad_norm = 0
        adapter = [parameter for parameter in trainer.model.parameters() if parameter.requires_grad]
        streams, seen = [], {}

        def kept(*arguments):
            streams.append(Conversation(*arguments))
            return streams[-1]

        def reference():
            """Turn by turn, from the whole logits, and from the rewards in the log."""
            lines, total, tokens = read_lines(self.folder / "rollouts.jsonl"), 0, 0
            for line, stream in zip(lines, streams, strict=True):
                rewards = [other["reward"] for other in lines if other["group"] == line["group"]]
                self.assertEqual(line["trained"], len(set(rewards)) > 1)
                for turn in stream.turns if line["trained"] else ():
                    ids, count = turn.sampled.ids, len(turn.sampled.ids)
                    logits = trainer.model(torch.tensor([stream.ids[: turn.start] + ids])).logits
                    scores = (logits[0, -count - 1 : -1] / 0.9).log_softmax(-1)[range(count), ids]
                    total -= (line["reward"] - fmean(rewards)) * scores.sum()
                    tokens += count
            return torch.autograd.grad(total / tokens, adapter)

        class Compare(TrainerCallback):
            def on_pre_optimizer_step(self, *_, **__):
                seen.update(ours=[p.grad.clone() for p in adapter], theirs=reference())

        trainer.add_callback(Compare())
        with mock.patch("viveka.rollout.Conversation", kept):
            trainer.train()
        ours, theirs = (torch.cat([part.flatten() for part in parts]) for parts in seen.values())
        self.assertLess((ours - theirs).norm(), 1e-3 * theirs.norm())

    def step(self, *overrides, score=mode.row_logprobs):
        """The losses of a warm-start step and a GRPO step, the latter's gradient, and its log."""
        shown = ("train.demonstration_weight=1", "warm_start.steps=1", "warm_start.lr=1e-5")
        trainer, gradients = self.build(*shown, "train.gradient_checkpointing=true", *overrides), []

        class Keep(TrainerCallback):
            def on_pre_optimizer_step(self, *_, model, **__):
                gradients.extend(
                    p.grad.flatten().clone() for p in model.parameters() if p.requires_grad
                )

        ((_, warm_start_loss),) = trainer.warm_start()
        trainer.add_callback(Keep())
        with mock.patch.object(mode, "row_logprobs", score):
            trainer.train()
        (log,) = read_lines(self.folder / "metrics.jsonl")
        return torch.tensor([warm_start_loss, log["loss"]]), torch.cat(gradients), log

    def test_shared_rows_give_the_unshared_step_also_after_memory_ran_out(self):
        losses, gradient, alone = self.step("train.row_tokens=1")
        self.assertGreater(alone["groups/demonstrated"] * alone["episodes/trained"], 0)
        score, lengths = mode.row_logprobs, []

        def short_of_memory(model, row, temperature):
            scores = score(model, row, temperature)
            lengths.append(row.length)
            if len(lengths) == 2:  # once a row has added its gradient
                raise torch.OutOfMemoryError
            return scores

        whole = self.step()
        two_rows = f"train.row_tokens={whole[2]['forwarded_tokens'] - 1}"
        halved = self.step(two_rows, score=short_of_memory)
        for shared_losses, shared_gradient, _ in (whole, halved):
            torch.testing.assert_close(shared_losses, losses, atol=1e-5, rtol=1e-4)
            self.assertLess((shared_gradient - gradient).norm(), 1e-3 * gradient.norm())
        self.assertLess(whole[2]["forwarded_tokens"], alone["forwarded_tokens"] / 2)
        self.assertEqual(halved[2]["forwarded_tokens"], sum(lengths[2:]))

    def test_a_sampler_that_disagrees_with_the_trainer_stops_the_run(self):
        trainer, decode = self.build(), Decoder._decode

        def skewed(*arguments):
            return [Sampled(t.ids, [value - 1 for value in t.logprobs]) for t in decode(*arguments)]

        with (
            mock.patch.object(Decoder, "_decode", skewed),
            self.assertRaisesRegex(VivekaError, "disagree by 1.00"),
        ):
            trainer.train()

    def test_groups_that_all_tie_stop_the_run_with_the_cause(self):
        trainer = self.build("episode.max_turn_tokens=2", "train.max_tied_groups=3")
        self.assertRaisesRegex(VivekaError, "Raise episode.max_turn_tokens", trainer.train)
        self.assertEqual(len(read_lines(self.folder / "rollouts.jsonl")), 3 * 4)

    def test_a_4_bit_models_adapter_stays_in_float32(self):
        model = mode.load_model(load_config(None, [f"model.name={fluent_model_dir()}"]))
        model.is_loaded_in_4bit = True  # all that TRL looks at before it rounds the adapter
        before = {name: parameter.clone() for name, parameter in model.named_parameters()}
        with mock.patch.object(mode, "load_model", return_value=model):
            self.build()
        torch.testing.assert_close(dict(model.named_parameters()), before, atol=0, rtol=0)
