"""The memory estimate against known figures, and the sizes that follow from it."""

import tempfile
import unittest

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, MixtralConfig, Qwen2Config

from viveka.config import load_config
from viveka.inference.hardware import Machine
from viveka.support.errors import InputError
from viveka.training.memory import GIB, MemoryPlan, ModelShape, episodes_in_flight, row_tokens

QWEN = ModelShape(28, 1536, 12, 2, 128, 8960, 151936, is_tied=True)
LLAMA = ModelShape(32, 4096, 32, 8, 128, 14336, 128256, is_tied=False)
SMALL = {
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 1000,
}


def plan(shape, gib, *overrides, dtype="bfloat16"):
    config = load_config(None, overrides)
    is_single = config.train.mode == "single_gpu"
    return MemoryPlan(config, shape, Machine(gib * GIB, True, dtype), in_4_bits=is_single)


class EstimateTest(unittest.TestCase):
    def test_a_row_takes_what_was_counted_with_fake_tensors(self):
        for gib, planned in (
            (7.3, plan(QWEN, 80)),
            (13.2, plan(QWEN, 80, dtype="float32")),
            (54.6, plan(QWEN, 80, "train.gradient_checkpointing=false")),
            (24.8, plan(LLAMA, 80)),
        ):
            with self.subTest(gib):
                self.assertAlmostEqual(planned.training_bytes(16384) / GIB / gib, 1.03, delta=0.04)

    def test_the_shape_counts_a_real_models_parameters(self):
        for config in (
            LlamaConfig(**SMALL, head_dim=32),
            Qwen2Config(**SMALL, tie_word_embeddings=True),
            MixtralConfig(**SMALL),
        ):
            with self.subTest(config.model_type), torch.device("meta"):
                counted = AutoModelForCausalLM.from_config(config).num_parameters()
                self.assertAlmostEqual(ModelShape.of(config).parameters / counted, 1, delta=0.005)


class SizesTest(unittest.TestCase):
    def test_a_row_is_as_long_as_fits(self):
        for planned in (plan(QWEN, 8), plan(QWEN, 15, dtype="float32"), plan(LLAMA, 24)):
            self.assertLessEqual(planned.training_bytes(planned.row_tokens), planned.trainer_budget)
            longer = planned.training_bytes(planned.row_tokens + 1024)
            self.assertGreater(longer, planned.trainer_budget)
        self.assertEqual(plan(QWEN, 80).row_tokens, 32768)
        self.assertEqual(plan(LLAMA, 8).row_tokens, 1024)

    def test_the_servers_cache_and_staleness_bound_the_episodes_in_flight(self):
        self.assertEqual(plan(QWEN, 80).episodes_in_flight, 5 * 32)
        self.assertEqual(plan(QWEN, 80, "server.max_sequences=20").episodes_in_flight, 20)
        by_card = [plan(LLAMA, gib).episodes_in_flight for gib in (16, 24, 40)]
        self.assertEqual(by_card, sorted(set(by_card)))
        self.assertEqual(by_card[0], 8)
        self.assertGreater(plan(LLAMA, 24, "server.gpu=0,1").episodes_in_flight, by_card[1])

    def test_one_gpu_plays_whole_groups_where_they_fit(self):
        single = ("train.mode=single_gpu", "episode.max_total_tokens=6144")
        self.assertEqual(plan(QWEN, 80, *single).episodes_in_flight, 32)
        self.assertEqual(plan(QWEN, 15, *single).episodes_in_flight, 24)
        self.assertEqual(plan(LLAMA, 15, *single).episodes_in_flight, 3)
        self.assertEqual(plan(LLAMA, 4, *single).episodes_in_flight, 1)

    def test_numbers_are_kept_and_only_auto_reads_the_model(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        given = [f"model.name={folder}", "train.row_tokens=77", "train.max_inflight_episodes=3"]
        config = load_config(None, given)
        self.assertEqual((row_tokens(config), episodes_in_flight(config)), (77, 3))
        config = load_config(None, given[:1])
        with self.assertRaisesRegex(InputError, "model.name"):
            row_tokens(config)
        LlamaConfig(**SMALL).save_pretrained(folder)
        self.assertGreaterEqual(row_tokens(config), 1024)
        self.assertGreaterEqual(episodes_in_flight(config), 8)
