"""A real llama.cpp server, with SmolLM2 converted for it and a chat template that has tools."""

import contextlib
import json
import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from tests.support import ROOT
from tests.support.family_models import TEMPLATES
from tests.support.overlays import overlay
from tests.support.servers import running
from tests.support.tiny_model import TOKENIZER
from viveka.support.listening import free_port


@contextlib.contextmanager
def running_llama_cpp():
    """Yields its base URL."""
    program, port = _program(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        _convert(model := Path(folder, "model.gguf"))
        flags = ["--model", model, "--host", "127.0.0.1", "--port", port, "--ctx-size", 8192]
        flags += ["--jinja", "--chat-template-file", TEMPLATES / "qwen2_5.jinja"]
        flags += ["--parallel", 1, "--threads", 1]  # one slot, so that a prompt is read once
        with running([program, *map(str, flags)], port):
            yield f"http://127.0.0.1:{port}/v1"


def _program():
    """Skips where .ci/install-llama cannot install it. Anywhere else it has to be installed."""
    places = os.pathsep.join([os.environ["PATH"], str(ROOT / ".venv-llama/bin")])
    if program := shutil.which("llama-server", path=places):
        return program
    if shutil.which("micromamba"):
        raise AssertionError("llama.cpp is missing; install it with: bash .ci/install-llama")
    reason = "real llama.cpp is not tested: it needs llama-server or micromamba on the PATH"
    print(reason, file=sys.stderr)
    raise unittest.SkipTest(reason)


def _convert(path):
    with mock.patch.object(sys, "path", [*sys.path, overlay("frameworks")]):
        import gguf

    shape, pieces = (
        json.loads(Path(hf_hub_download(TOKENIZER, name)).read_text(encoding="utf-8"))
        for name in ("config.json", "tokenizer.json")
    )
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(shape["max_position_embeddings"])
    out.add_embedding_length(shape["hidden_size"])
    out.add_feed_forward_length(shape["intermediate_size"])
    out.add_block_count(shape["num_hidden_layers"])
    out.add_head_count(shape["num_attention_heads"])
    out.add_head_count_kv(shape["num_key_value_heads"])
    out.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    out.add_rope_freq_base(shape["rope_theta"])

    vocabulary = pieces["model"]["vocab"]
    special = {token["id"] for token in pieces["added_tokens"]}
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(sorted(vocabulary, key=vocabulary.get))
    out.add_token_types([kinds[id_ in special] for id_ in range(len(vocabulary))])
    out.add_token_merges(pieces["model"]["merges"])
    out.add_bos_token_id(shape["bos_token_id"])
    out.add_eos_token_id(shape["eos_token_id"])
    out.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    head = shape["hidden_size"] // shape["num_attention_heads"]
    eight_bits = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in load_file(hf_hub_download(TOKENIZER, "model.safetensors")).items():
        weight, theirs = tensor.float().numpy(), names.get_name(name, try_suffixes=[".weight"])
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            halves = weight.reshape(-1, 2, head // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        if weight.ndim == 2:
            out.add_tensor(theirs, gguf.quantize(weight, eight_bits), raw_dtype=eight_bits)
        else:
            out.add_tensor(theirs, weight)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
