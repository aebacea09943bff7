"""A shared row through Unsloth's own loader, passes, checkpointing and kernels, on a CPU.

test_single_gpu_runs.py runs it in a process of its own, with Triton's interpreter in the place of
a GPU. The base is not in 4 bits, and nothing is offloaded, since both need CUDA.
"""

import unsloth  # noqa: F401, I001 (it has to come before transformers)

import random
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import torch
from peft import PeftModel
from unsloth.models import llama
from unsloth_zoo import gradient_checkpointing

from tests.support.family_checks import save_random_adapter
from tests.support.family_models import save_model
from viveka.config import load_config
from viveka.inference.weights import load_weights
from viveka.training.tree_attention import BLOCK_TOKENS
from viveka.training.adapter_files import load_adapter
from viveka.training.samples import supervised_sample
from viveka.training.single_gpu import logprobs, rows
from viveka.training.single_gpu import model as single_gpu

LONGEST = 512  # below this, Unsloth leaves checkpointing to PyTorch
FAMILIES = {
    "llama": {},
    "qwen2": {},
    "qwen3": {"head_dim": 16},
    "mistral": {"sliding_window": None},
}


def on_a_cpu():
    """What Unsloth would ask of CUDA."""

    def rotations(self, _):
        self._set_cos_sin_cache(
            self.current_rope_size, torch.device("cpu", 0), self._rope_cache_dtype
        )
        return 0

    return [
        mock.patch.object(single_gpu, "why_no_unsloth", return_value=None),
        mock.patch.object(llama, "get_device_stats", return_value=("CPU", "", 1)),
        mock.patch.multiple(llama, DEVICE_TYPE_TORCH="cpu", DEVICE_COUNT=1),
        mock.patch("torch.cuda.get_device_capability", return_value=(7, 5)),
        mock.patch("torch.cuda.current_device", return_value=0),
        mock.patch.object(llama, "get_current_device", return_value="cpu"),
        mock.patch.object(llama.LlamaRotaryEmbedding, "_ensure_rope_cache", rotations),
        mock.patch.object(gradient_checkpointing, "_new_host_buffer", lambda *_: torch.empty(0)),
        mock.patch("gc.collect"),  # the loader calls it again and again, which takes seconds
    ]


def episodes():
    draw = random.Random(0).sample
    prompt, request, *ends = (draw(range(300), k) for k in (4, 2, 2, 2, 3))
    streams = [prompt + request + ends[0], prompt + request + ends[1], prompt + ends[2]]
    return [supervised_sample(ids, [n > 2 for n in range(len(ids))]) for ids in sorted(streams)]


def with_gradient(model, scores):
    (scores * torch.linspace(-1, 2, len(scores))).sum().backward()
    weights = (weight for weight in model.parameters() if weight.requires_grad)
    return scores.detach(), torch.cat([weight.grad.flatten() for weight in weights])


def one_by_one(config, adapter):
    base = load_weights(config.model.name, "float32")
    model, scores = PeftModel.from_pretrained(base, adapter, is_trainable=True), []
    for sample in episodes():
        ids, scored = torch.tensor(sample["input_ids"]), sample["completion_mask"][1:] > 0
        whole = model(ids[None]).logits[0, :-1].log_softmax(-1)
        scores.append(whole.gather(1, ids[1:, None])[scored, 0])
    return with_gradient(model, torch.cat(scores))


class SharedRow(unittest.TestCase):
    def setUp(self):
        for patch in (*on_a_cpu(), mock.patch.dict(BLOCK_TOKENS, cpu=5)):
            self.enterContext(patch)

    def save(self, kind, **shape):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        save_model(folder / kind, kind, "qwen2_5", num_hidden_layers=1, **shape)
        settings = [f"model.name={folder / kind}", f"episode.max_total_tokens={LONGEST}"]
        return load_config(None, ["train.mode=single_gpu", *settings]), folder / "adapter"

    def test_it_has_the_values_and_gradients_of_plain_transformers_episode_by_episode(self):
        saved = {kind: self.save(kind, **shape) for kind, shape in FAMILIES.items()}
        expected = {}
        for kind, (config, adapter) in saved.items():
            save_random_adapter(config, adapter)
            expected[kind] = one_by_one(config, adapter)
        (row,) = rows.pack(episodes(), LONGEST)
        cases = [*((kind, "float32", 1e-3) for kind in FAMILIES), ("qwen2", "float16", 2e-2)]
        for kind, dtype, limit in cases:
            with self.subTest(kind=kind, dtype=dtype):
                config, adapter = saved[kind]
                self.assertIsNone(single_gpu.why_no_sharing(config))
                model = config.model.model_copy(update={"dtype": dtype})
                model = single_gpu.load_model(config.model_copy(update={"model": model}))
                load_adapter(model, adapter)
                single_gpu.set_training(model)
                model.get_base_model().model.max_seq_length = 10  # a row may be longer than that
                layer = model.get_base_model().model.layers[0]
                with mock.patch.object(layer, "forward", wraps=layer.forward) as passes:
                    ours = with_gradient(model, logprobs.row_logprobs(model, row, 1)[0])
                self.assertEqual(passes.call_count, 2, "checkpointing forwards a layer again")
                for got, true in zip(ours, expected[kind], strict=True):
                    self.assertLess((got - true).norm() / true.norm(), limit)

    def test_what_unsloth_would_get_wrong_is_not_shared(self):
        for kind, shape, reason in (
            ("mistral", {"sliding_window": 100}, "sliding window"),
            ("granite", {}, "only llama"),
        ):
            self.assertIn(reason, single_gpu.why_no_sharing(self.save(kind, **shape)[0]))
