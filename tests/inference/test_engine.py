"""The embedded server's engine, against transformers and PEFT, where the contract cannot reach."""

import random
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen2Config

from tests.support.server_contract import (
    largest_gap,
    random_adapter,
    random_tokens,
    reference_logprobs,
)
from tests.support.tiny_model import tiny_model_dir
from viveka.config import load_config
from viveka.inference.embedded.attention import Chunk, Scoring, StepAttention
from viveka.inference.embedded.blocks import BLOCK, blocks_for
from viveka.inference.embedded.engine import Engine, Generation
from viveka.inference.embedded.guesses import Guesser
from viveka.inference.embedded.model import ServedModel, sample
from viveka.support.errors import InputError


def served(folder, *overrides, dtype="float32"):
    settings = [f"model.name={folder}", "episode.max_total_tokens=256", *overrides]
    return ServedModel(load_config(None, settings), dtype, "cpu")


def generation(prompt, count=6, adapter=None, stop=()):
    return Generation(list(prompt), len(prompt) + count, 1.0, stop, random.Random(0), adapter)


class EngineTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # Room for two sequences of full length, so that blocks are soon evicted.
        cls.model = served(tiny_model_dir(), "server.max_sequences=1")
        cls.base = AutoModelForCausalLM.from_pretrained(tiny_model_dir())

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.engine = self.start(self.model)

    def start(self, model):
        engine = Engine(model, max_sequences=8)
        self.addCleanup(engine.stop)
        return engine

    def run_together(self, *jobs):
        self.engine.set_paused(True)
        for job in jobs:
            self.engine.submit(job)
        self.engine.set_paused(False)
        return [job.finished.exception(timeout=60) for job in jobs]

    def assert_sampled_from(self, model, job, tolerance=1e-3):
        split = -len(job.logprobs)
        expected = reference_logprobs(model, job.tokens[:split], job.tokens[split:])
        self.assertLess(largest_gap(expected, job.logprobs), tolerance)

    def test_base_and_adapter_share_a_batch_in_a_cache_too_small_for_them(self):
        peft = random_adapter(tiny_model_dir(), self.folder, seed=1, use_rslora=True)
        adapter = self.model.adapters.read(self.folder)
        rng = random.Random(0)
        jobs = [
            generation(
                random_tokens(rng.choice([0, 16, 33, 100]), i % 3) + random_tokens(1 + 3 * i, i),
                rng.randint(1, 20),
                adapter if i % 2 else None,
            )
            for i in range(30)
        ]
        with mock.patch("viveka.inference.embedded.engine.PREFILL_TOKENS_PER_STEP", 37):
            self.assertEqual(self.run_together(*jobs), [None] * 30)
        for job in jobs:
            self.assert_sampled_from(peft if job.adapter else self.base, job)
        self.engine.stop()
        self.assertGreater(self.engine.metrics()["prefix_cache_hits_total"], 0)
        self.assertEqual(self.engine.metrics()["kv_cache_usage_perc"], 0)

    def test_a_group_that_arrives_together_computes_its_prompt_once(self):
        jobs = [generation(random_tokens(97, 0)) for _ in range(8)]
        self.run_together(*jobs)
        self.assertEqual(self.engine.metrics()["prefix_cache_hits_total"], 7 * 96)
        self.assert_sampled_from(self.base, jobs[-1])

    def test_sequences_that_begin_alike_are_right_when_they_take_several_calls(self):
        lengths = (40, 3, 21, 1, 34)
        jobs = [generation(random_tokens(32, 0) + random_tokens(n, n)) for n in lengths]
        with mock.patch("viveka.inference.embedded.attention.CPU_DECODE_BATCH", 2):
            self.run_together(*jobs)
        for job in jobs:
            self.assert_sampled_from(self.base, job)

    def test_sequences_are_computed_once_for_as_long_as_they_are_alike(self):
        jobs = [generation(random_tokens(12, 0), count=24) for _ in range(4)]
        jobs[3].rng.seed(1)
        # This one follows the first two across a block's end, and then goes its own way.
        draws = [jobs[2].rng.random() for _ in range(9)]
        jobs[2].rng = mock.Mock(random=mock.Mock(side_effect=[*draws, *[0.5] * 15]))
        with mock.patch.object(self.model, "forward", wraps=self.model.forward) as forward:
            self.run_together(*jobs)
        widths = [len(call.args[0]) for call in forward.call_args_list]
        self.assertEqual(widths, [1] + [2] * 9 + [3] * 14)
        for job in jobs:
            self.assert_sampled_from(self.base, job)

    def test_guesses_save_passes_and_change_no_token(self):
        def played():
            jobs = [generation(random_tokens(12, 0), count=40) for _ in range(3)]
            # These two leave the first at different places inside a guess.
            for job, alike in zip(jobs[1:], (6, 19), strict=True):
                draws = [job.rng.random() for _ in range(alike)]
                job.rng = mock.Mock(random=mock.Mock(side_effect=[*draws, *[0.5] * 40]))
            with mock.patch.object(self.model, "forward", wraps=self.model.forward) as forward:
                self.run_together(*jobs)
            return jobs, forward.call_count

        with mock.patch.object(Guesser, "guess", return_value=[]):
            plain, plain_passes = played()
        guessed, passes = played()
        self.assertEqual([job.tokens for job in guessed], [job.tokens for job in plain])
        self.assertLess(passes, plain_passes / 2)
        # A next turn reads what the guesses left in the cache.
        self.run_together(later := generation(guessed[2].tokens))
        for job in (*guessed, later):
            self.assert_sampled_from(self.base, job)

    def test_a_failed_step_fails_its_requests_and_leaves_nothing_in_the_cache(self):
        prompt = random_tokens(60, 99)
        with (
            mock.patch.object(self.model, "forward", side_effect=MemoryError),
            self.assertLogs("viveka.inference.embedded.engine"),
        ):
            self.assertIsInstance(self.run_together(generation(prompt))[0], MemoryError)
        self.run_together(retry := generation(prompt))
        self.assert_sampled_from(self.base, retry)

    def test_an_adapter_full_of_nan_fails_only_its_own_requests(self):
        random_adapter(tiny_model_dir(), self.folder, seed=1)
        broken = self.model.adapters.read(self.folder)
        for down, _ in broken.factors.values():
            down.fill_(torch.nan)
        beside, after = generation(random_tokens(5, 0)), generation(random_tokens(3, 1), 30)
        errors = self.run_together(generation(random_tokens(15, 0), adapter=broken), beside)
        self.assertIsInstance(errors[0], FloatingPointError)
        self.run_together(after)
        self.assert_sampled_from(self.base, beside)
        self.assert_sampled_from(self.base, after)

    def test_an_adapter_above_the_servers_rank_is_refused(self):
        random_adapter(tiny_model_dir(), self.folder, seed=0, r=17)
        with self.assertRaisesRegex(InputError, "rank 17"):
            self.model.adapters.read(self.folder)

    def save_qwen(self, **settings):
        shape = Qwen2Config(
            vocab_size=40000,
            hidden_size=48,
            intermediate_size=32,
            num_hidden_layers=2,
            num_attention_heads=6,
            num_key_value_heads=2,
            max_position_embeddings=256,
            initializer_range=0.1,
            eos_token_id=[7, 8],
            **settings,
        )
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(shape)
        model.save_pretrained(self.folder)
        AutoTokenizer.from_pretrained(tiny_model_dir()).save_pretrained(self.folder)
        return model

    def test_qwen_in_bfloat16_with_several_key_heads_and_two_end_tokens(self):
        reference = self.save_qwen()
        model = served(self.folder, dtype="bfloat16")
        self.assertLessEqual({7, 8}, model.end_tokens)
        self.engine = self.start(model)
        jobs = [generation(random_tokens(40, 0) + random_tokens(9 * i, i)) for i in range(4)]
        self.run_together(*jobs)
        for job in jobs:
            self.assert_sampled_from(reference, job, tolerance=0.05)

    def test_a_sliding_window_hides_shared_blocks_too(self):
        reference = self.save_qwen(use_sliding_window=True, sliding_window=8, max_window_layers=1)
        self.engine = self.start(served(self.folder))
        jobs = [generation(random_tokens(40, 0) + random_tokens(9 * i, i)) for i in range(3)]
        self.run_together(*jobs)
        for job in jobs:
            self.assert_sampled_from(reference, job)


class PrecisionTest(unittest.TestCase):
    def test_attention_in_16_bits_holds_at_qwens_large_scores(self):
        torch.manual_seed(0)
        length, scale = 40, 128**-0.5
        bias = torch.randn(128) * 15  # in queries and keys, so that scores are in the thousands
        states = [torch.randn(1, h, length, 128) * 0.1 + bias for h in (6, 2)]
        states.append(torch.randn(1, 2, length, 128))
        for dtype in (torch.bfloat16, torch.float16):
            rounded = [part.to(dtype) for part in states]
            exact = torch.nn.functional.scaled_dot_product_attention(
                *(part.double() for part in rounded), is_causal=True, enable_gqa=True
            ).transpose(1, 2)
            store = torch.zeros(1, 2, 2, blocks_for(length), BLOCK, 128, dtype=dtype)
            for rows in (slice(0, length - 1), slice(length - 1, length)):  # a prompt, then a token
                chunk = Chunk(rows.start, range(length)[rows], range(blocks_for(length)))
                new = (part[:, :, rows] for part in rounded)
                ours = StepAttention(store, [chunk]).attend(0, *new, Scoring(scale, None))
                with self.subTest(dtype=dtype, rows=rows):
                    self.assertLess((ours - exact[:, rows]).norm() / exact[:, rows].norm(), 0.005)


class SampleTest(unittest.TestCase):
    def test_each_token_gets_the_share_of_draws_that_its_logprob_states(self):
        logits = torch.tensor([0, 1, 0, 2, 3, 0]).log()
        for temperature, shares in ((1, [1 / 6, 2 / 6, 3 / 6]), (0.5, [1 / 14, 4 / 14, 9 / 14])):
            drawn = [sample(logits, temperature, i / 840) for i in range(840)]
            self.assertEqual({token for token, _ in drawn}, {1, 3, 4})
            for token, share in zip((1, 3, 4), shares, strict=True):
                logprobs = [logprob for t, logprob in drawn if t == token]
                self.assertAlmostEqual(len(logprobs) / 840, share, delta=0.002)
                self.assertAlmostEqual(torch.e ** logprobs[0], share, places=5)
