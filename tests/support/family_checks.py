"""How far each path through a model is from plain transformers and PEFT, over several turns."""

import asyncio
import random

import torch
from peft import PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

from viveka.chat import ChatFormat
from viveka.inference.embedded.engine import Engine, Generation
from viveka.inference.embedded.model import ServedModel
from viveka.inference.weights import load_weights
from viveka.rollout import Conversation, Sampled
from viveka.training.adapter_files import load_adapter, lora_config, save_adapter
from viveka.training.samples import supervised_sample
from viveka.training.single_gpu import decoder, logprobs, rows
from viveka.training.single_gpu.model import load_model, set_for_sampling, why_no_sharing

TURNS, TURN_TOKENS = 3, 4


def save_random_adapter(config, folder):
    torch.manual_seed(0)
    model = get_peft_model(load_weights(config.model.name, "float32"), lora_config(config))
    for weight in _trained(model):
        torch.nn.init.normal_(weight, std=0.05)
    save_adapter(model, folder)


def packed_gap(config, adapter):
    """As the async trainer scores a group."""
    from trl.trainer import async_grpo_trainer as trl
    from trl.trainer.utils import add_fused_lm_head

    from viveka.inference.families import recurrent_layers
    from viveka.training.asynchronous.attention import choose_attention
    from viveka.training.asynchronous.packing import pack, row_logprobs

    async def write(ids, seed):
        return Sampled(random.Random(seed).choices(range(100, 200), k=TURN_TOKENS))

    base = load_weights(config.model.name, "float32")
    trl.register_tree_attention()
    base.set_attn_implementation(trl.TREE_ATTENTION)
    choose_attention(base.device, base.dtype)
    for kind in recurrent_layers(base):
        assert trl.patch_tree_ops(base, kind)
    add_fused_lm_head(base)
    model = get_peft_model(base, lora_config(config)).eval()
    load_adapter(model, adapter)
    episodes = _play(config, write)
    (row,) = pack([supervised_sample(e.ids, e.mask()) for e in episodes], 10_000)
    return _gap_with_gradient(config, adapter, episodes, model, row_logprobs(model, row))


def single_gpu_gap(config, adapter):
    model = load_model(config)
    load_adapter(model, adapter)
    with set_for_sampling(model):
        sample = decoder.Decoder(model, (), temperature=1).sample
        episodes = _play(config, lambda ids, seed: sample(ids, TURN_TOKENS, seed))
    model.eval()
    samples = [supervised_sample(e.ids, e.mask()) for e in episodes]
    packed = rows.pack(samples, 0 if why_no_sharing(config) else 10_000)
    scored = [logprobs.row_logprobs(model, row, 1)[0] for row in packed]
    episodes = sorted(episodes, key=lambda episode: episode.ids)  # as the rows have them
    training = _gap_with_gradient(config, adapter, episodes, model, torch.cat(scored))
    return max(training, _sampling_gap(config, adapter, episodes))


def embedded_gap(config, adapter):
    model = ServedModel(config, "float32", "cpu")
    lora, engine = model.adapters.read(adapter), Engine(model, max_sequences=4)

    async def write(ids, seed):
        job = Generation(list(ids), len(ids) + TURN_TOKENS, 1, (), random.Random(seed), lora)
        engine.submit(job)
        await asyncio.wrap_future(job.finished)
        return Sampled(job.tokens[len(ids) :], job.logprobs)

    try:
        return _sampling_gap(config, adapter, _play(config, write))
    finally:
        engine.stop()


def _play(config, write):
    """Two episodes at once, which begin alike and then differ in length."""
    chat = ChatFormat.load(config.model.name, "Be careful.", config.model.chat_template_kwargs)

    async def play(number):
        episode = Conversation(chat, config.episode)
        for turn in range(TURNS):
            episode.show([{"role": "user", "content": "Pay Asha" + "!" * 3 * number * turn}])
            episode.take(await write(episode.ids, 10 * number + turn))
        return episode

    async def both():
        return await asyncio.gather(play(0), play(1))

    return asyncio.run(both())


def _plain(config, adapter, episodes):
    base = AutoModelForCausalLM.from_pretrained(
        config.model.name, attn_implementation="eager", use_kernels=False
    )
    model = PeftModel.from_pretrained(base, adapter, is_trainable=True).eval()
    scores = []
    for episode in episodes:
        ids, sampled = torch.tensor(episode.ids), torch.tensor(episode.mask()) > 0
        whole = model(ids[None], use_cache=False).logits[0, :-1].log_softmax(-1)
        scores.append(whole.gather(1, ids[1:, None])[sampled[1:], 0])
    return model, torch.cat(scores)


def _sampling_gap(config, adapter, episodes):
    sampled = [p for episode in episodes for turn in episode.turns for p in turn.sampled.logprobs]
    return (torch.tensor(sampled) - _plain(config, adapter, episodes)[1]).abs().max().item()


def _gap_with_gradient(config, adapter, episodes, model, scores):
    plain, expected = _plain(config, adapter, episodes)
    ours, theirs = _gradient(model, scores), _gradient(plain, expected)
    return max((scores - expected).abs().max(), (ours - theirs).norm() / theirs.norm()).item()


def _gradient(model, scores):
    parts = torch.autograd.grad(scores.mean(), _trained(model), materialize_grads=True)
    return torch.cat([part.flatten() for part in parts])


def _trained(model):
    return [weight for weight in model.parameters() if weight.requires_grad]
