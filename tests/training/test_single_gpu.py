"""The single-GPU mode's own arithmetic against plain transformers, and its choices on a GPU."""

import asyncio
import os
import random
import unittest
from unittest import mock

import torch
from peft import LoraConfig, get_peft_model
from transformers import Qwen2Config, Qwen2ForCausalLM

from tests.support import ROOT
from viveka.config import load_config
from viveka.inference import hardware
from viveka.support.errors import InputError, VivekaError
from viveka.training import single_gpu
from viveka.training.faults import NotFiniteError
from viveka.training.samples import supervised_sample
from viveka.training.single_gpu import attention, decoder, logprobs, rows
from viveka.training.single_gpu.model import decoding_attention
from viveka.training.tree_attention import BLOCK_TOKENS

PRESETS = ROOT / "presets"
ENDS = {1, 2, 3}
TEMPERATURE = 0.7


def tiny_model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "vocab_size": 32}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    base = Qwen2ForCausalLM(Qwen2Config(**sizes, **heads, initializer_range=0.3))
    return get_peft_model(base, LoraConfig(target_modules="all-linear", init_lora_weights=False))


def plain_logprobs(model, ids):
    """At position n, those of the id at n + 1."""
    return (model(torch.tensor([ids])).logits[0, :-1] / TEMPERATURE).log_softmax(-1)


class Decoding(unittest.TestCase):
    def setUp(self):
        self.model = tiny_model()
        self.sample = decoder.Decoder(self.model, ENDS, TEMPERATURE).sample
        self.passes = []
        embedding = self.model.get_input_embeddings()
        embedding.register_forward_hook(lambda _, ids, __: self.passes.append(ids[0].shape))

    def together(self, streams, room=6):
        async def ask():
            return await asyncio.gather(*(self.sample(s, room, n) for n, s in enumerate(streams)))

        return asyncio.run(ask())

    def test_batched_turns_have_the_probabilities_of_each_stream_on_its_own(self):
        self.enterContext(mock.patch.object(decoder, "PREFILL_TOKENS", 24))
        rng, endings = random.Random(0), set()
        streams = [[7] * 12 + [n] for n in (4, 4, 5)]
        for _ in range(5):
            for ids, turn in zip(streams, self.together(streams), strict=True):
                ids += turn.ids
                expected = plain_logprobs(self.model, ids)[range(-len(turn.ids), 0), turn.ids]
                torch.testing.assert_close(torch.tensor(turn.logprobs), expected, atol=1e-4, rtol=0)
                self.assertFalse(ENDS & set(turn.ids[:-1]))
                endings.add(turn.ids[-1] if turn.ids[-1] in ENDS else len(turn.ids))
                ids += rng.choices(range(32), k=rng.randint(1, 9))
            # One episode ends, and another begins: at times a short one, with nothing cached.
            streams = [*streams[1:], rng.choice([[9, 9], [7] * 12 + [8]])]
        self.assertGreater(len(endings & ENDS), 1)
        self.assertLessEqual(endings - ENDS, {6})

    def test_a_shared_prompt_and_earlier_turns_are_forwarded_once(self):
        streams = [[7] * 100 for _ in range(4)]
        turns = self.together(streams, room=1)
        self.together([[*streams[0], *turn.ids, 5, 6] for turn in turns], room=1)
        self.assertEqual(self.passes, [(1, 100), (4, 2), (4, 3)])

    def test_under_unsloth_a_lone_episode_is_decoded_in_two_rows_to_the_same_turn(self):
        (alone,) = self.together([[7, 8, 9]])
        self.passes.clear()
        with mock.patch("viveka.training.single_gpu.model.why_no_unsloth", return_value=None):
            (paired,) = self.together([[7, 8, 9]])
        self.assertEqual(paired.ids, alone.ids)
        self.assertEqual({rows for rows, _ in self.passes}, {2})

    def test_what_replaces_unsloths_attention_gives_the_same_without_grouped_heads(self):
        attend = torch.nn.functional.scaled_dot_product_attention
        query = torch.randn(3, 1, 6, 8).transpose(1, 2)
        key, value = torch.randn(2, 20, 3, 2, 8).permute(0, 2, 3, 1, 4)  # as its cache lies
        visible = (torch.arange(20) >= torch.tensor([[0], [4], [9]]))[:, None, None]
        options = {"attn_mask": visible, "is_causal": False, "enable_gqa": True}
        expected = attend(query, key, value, **options)
        target = "viveka.training.single_gpu.model.scaled_dot_product_attention"
        with mock.patch(target, wraps=attend) as called:
            torch.testing.assert_close(decoding_attention(query, key, value, **options), expected)
        self.assertEqual([part.shape[1] for part in called.call_args.args[:3]], [2, 2, 2])

    def test_output_that_is_not_finite_names_the_setting(self):
        self.model.get_output_embeddings().weight.data.fill_(torch.nan)
        with self.assertRaisesRegex(NotFiniteError, "model.dtype"):
            self.together([[7, 8]] * 2)


def episodes_that_branch():
    """A prompt, two requests, forks, a copy, one that another extends, and one that shares none."""
    rng = random.Random(0)
    prompt, left, right, turn, *ends = (rng.choices(range(32), k=k) for k in (20, 3, 4, 5, 2, 6, 7))
    streams = [prompt + left + turn + end for end in (*ends, ends[0], [])]
    streams += [prompt + right + turn, prompt + right + ends[2], turn + ends[1]]
    rng.shuffle(streams)
    return [supervised_sample(ids, [n % 3 > 0 for n in range(len(ids))]) for ids in streams]


class Scoring(unittest.TestCase):
    def test_values_and_gradients_are_those_of_each_episodes_whole_logits(self):
        self.enterContext(mock.patch.object(logprobs, "HEAD_TOKENS", 4))
        self.enterContext(mock.patch.dict(BLOCK_TOKENS, cpu=9))
        model = tiny_model()
        attention.accept_trees(model.get_base_model())
        adapter = [parameter for parameter in model.parameters() if parameter.requires_grad]
        for row_tokens in (0, 40, 1000):
            packed = rows.pack(episodes_that_branch(), row_tokens)
            scores = (logprobs.row_logprobs(model, row, TEMPERATURE) for row in packed)
            ours, entropies = map(torch.cat, zip(*scores, strict=True))
            whole, targets = [], []
            for sample in (sample for row in packed for sample in row.samples):
                ids, scored = sample["input_ids"], sample["completion_mask"] > 0
                whole.append(plain_logprobs(model, ids.tolist())[scored[1:]])
                targets += ids[scored].tolist()
            whole = torch.cat(whole)
            theirs, weights = whole[range(len(targets)), targets], torch.randn(len(targets))
            expected = theirs, -(whole.exp() * whole).sum(-1)
            torch.testing.assert_close((ours, entropies), expected, atol=1e-4, rtol=0)
            gradients = (torch.autograd.grad(part @ weights, adapter) for part in (ours, theirs))
            torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)

    def test_a_model_that_ignores_the_tree_is_not_trained_on_it(self):
        (row,) = rows.pack(episodes_that_branch(), 1000)
        with self.assertRaisesRegex(VivekaError, "train.row_tokens=1"):
            logprobs.row_logprobs(tiny_model(), row, TEMPERATURE)

    def test_a_row_holds_what_its_episodes_share_once_and_keeps_to_its_size(self):
        samples = episodes_that_branch()
        streams = [tuple(sample["input_ids"]) for sample in samples]
        (row,) = rows.pack(samples, 1000)
        beginnings = {ids[: n + 1] for ids in streams for n in range(len(ids))}
        self.assertEqual(row.length, len(beginnings))
        short = rows.pack(samples, 40)
        self.assertLessEqual(max(row.length for row in short), 40)
        self.assertCountEqual((tuple(s["input_ids"]) for r in short for s in r.samples), streams)
        self.assertEqual([len(row.samples) for row in rows.pack(samples, 0)], [1] * len(samples))


class OnAT4(unittest.TestCase):
    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ))
        self.enterContext(mock.patch.object(hardware, "gpu_count", return_value=1))
        self.enterContext(mock.patch("torch.cuda.get_device_capability", return_value=(7, 5)))
        single_gpu.why_no_unsloth.cache_clear()
        self.addCleanup(single_gpu.why_no_unsloth.cache_clear)

    def test_each_preset_trains_in_float16_with_no_server(self):
        for family, sizes in (("qwen2.5", "1.5b 7b"), ("llama-3.2", "1b 3b"), ("llama-3.1", "8b")):
            for name in (f"{family}-{size}" for size in sizes.split()):
                config = load_config(PRESETS / f"{name}.yaml")
                self.assertTrue(config.model.name.lower().endswith(f"/{name}-instruct"))
                self.assertEqual(config.train.mode, "single_gpu")
                self.assertEqual(hardware.resolve_dtype(config), "float16")

    def test_one_gpu_is_left_visible_and_a_second_process_is_refused(self):
        os.environ["CUDA_VISIBLE_DEVICES"] = "2,3"
        single_gpu.prepare()
        self.assertEqual(os.environ["CUDA_VISIBLE_DEVICES"], "2")
        os.environ["WORLD_SIZE"] = "2"
        self.assertRaisesRegex(InputError, "one process", single_gpu.prepare)

    def test_it_says_why_unsloth_is_not_used(self):
        with mock.patch("importlib.util.find_spec", return_value=None):
            self.assertIn("bash setup.sh train.mode=single_gpu", single_gpu.why_no_unsloth())
        single_gpu.why_no_unsloth.cache_clear()
        with (
            mock.patch("importlib.util.find_spec"),
            mock.patch("importlib.import_module", side_effect=RuntimeError("old\ndriver")),
        ):
            self.assertEqual(single_gpu.why_no_unsloth(), "importing it failed: old driver")
