"""What training relies on in a rollout server. Both engines run these same tests."""

import random
import shutil
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from json import dumps
from pathlib import Path

import requests
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM
from transformers.utils.logging import disable_progress_bar

from tests.support.servers import running_server
from tests.support.tiny_model import tiny_model_dir
from viveka.config import load_config
from viveka.inference.check import check_server, wait_for_server
from viveka.inference.client import RolloutServer
from viveka.support.errors import VivekaError

disable_progress_bar()

MAX_LENGTH = 1024


def random_tokens(count, seed):
    return random.Random(seed).choices(range(100, 40000), k=count)


def reference_logprobs(model, prompt, sampled, temperature=1.0):
    """What the trainer would compute for these sampled tokens."""
    with torch.no_grad():
        ids = torch.tensor([prompt + sampled[:-1]])
        logits = model(ids, logits_to_keep=len(sampled)).logits[0]
    return (logits / temperature).log_softmax(-1)[range(len(sampled)), sampled].tolist()


def random_adapter(model_dir, folder, seed, **settings):
    """Save an adapter that really changes the output, and return the PEFT model."""
    torch.manual_seed(seed)
    settings = {"r": 4, "lora_alpha": 8, "target_modules": "all-linear"} | settings
    base = AutoModelForCausalLM.from_pretrained(model_dir)
    model = get_peft_model(base, LoraConfig(init_lora_weights=False, **settings))
    model.save_pretrained(folder)
    return model.eval()


def largest_gap(first, second):
    gaps = [a - b for a, b in zip(first, second, strict=True)]
    return torch.tensor(gaps, dtype=torch.float64).abs().max().item()  # max() can skip a NaN


class ServerContract:
    vllm = False
    tolerance = 1e-3

    @classmethod
    def setUpClass(cls):
        cls.name = str(tiny_model_dir())
        settings = [
            f"model.name={cls.name}",
            "model.dtype=float32",
            f"episode.max_total_tokens={MAX_LENGTH}",
            "train.lora_r=4",
            "train.max_staleness=0",
            "server.max_sequences=8",
        ]
        cls.overrides = cls.enterClassContext(running_server(settings, vllm=cls.vllm))
        cls.config = load_config(None, cls.overrides)
        cls.base = AutoModelForCausalLM.from_pretrained(cls.name)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.pool = self.enterContext(ThreadPoolExecutor(16))
        self.addCleanup(RolloutServer(self.config.server).reset)

    def get(self, route):
        return requests.get(self.config.server.url + route, timeout=60)

    def post(self, route, body=None):
        return requests.post(self.config.server.url + route, json=body, timeout=120)

    def body(self, prompt, **changes):
        """The request that TRL sends."""
        return {
            "model": self.name,
            "prompt": prompt,
            "return_token_ids": True,
            "return_tokens_as_token_ids": True,
            "cache_salt": "v1",
            "max_tokens": 8,
            "temperature": 1.0,
            "top_p": 1.0,
            "top_k": 0,
            "repetition_penalty": 1.0,
            "n": 1,
            "logprobs": 0,
            "stop_token_ids": [2],
            "seed": 1,
        } | changes

    def complete(self, prompt, **changes):
        response = self.post("/v1/completions", self.body(prompt, **changes))
        self.assertEqual(response.status_code, 200, response.text)
        return response.json()["choices"][0]

    def load(self, version, seed, **settings):
        name = f"trl-policy-v{version}"
        model = random_adapter(self.name, self.folder / name, seed, **settings)
        response = self.post_load(name, self.folder / name)
        self.assertEqual(response.status_code, 200, response.text)
        return name, model

    def post_load(self, name, path):
        body = {"lora_name": name, "lora_path": str(path), "load_inplace": False}
        return self.post("/v1/load_lora_adapter", body)

    def pause(self):
        self.assertTrue(self.post("/pause?mode=keep&clear_cache=false").ok)

    def metric(self, name):
        lines = self.get("/metrics").text.splitlines()
        (line,) = (line for line in lines if line.startswith(f"vllm:{name}{{"))
        return float(line.split()[-1])

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def gap(self, model, prompt, choice, temperature=1.0):
        expected = reference_logprobs(model, prompt, choice["token_ids"], temperature)
        return largest_gap(expected, choice["logprobs"]["token_logprobs"])

    def assert_sampled_from(self, model, prompt, choice, temperature=1.0):
        self.assertLess(self.gap(model, prompt, choice, temperature), self.tolerance)

    def test_a_server_started_from_a_config_fits_it(self):
        wait_for_server(self.config, "")
        check_server(self.config, "")
        self.assertEqual(self.get("/v1/models").json()["data"][0]["max_model_len"], MAX_LENGTH)
        for name in ("kv_cache_usage_perc", "num_requests_waiting", "num_requests_running"):
            self.assertGreaterEqual(self.metric(name), 0)

    def test_each_mismatch_is_named_with_the_command_that_fixes_it(self):
        for override in (
            "model.name=other/model",
            "model.dtype=bfloat16",
            "train.lora_r=9",
            "train.max_staleness=1",
            f"episode.max_total_tokens={MAX_LENGTH + 1}",
        ):
            with self.subTest(override), self.assertRaises(VivekaError) as caught:
                check_server(load_config(None, [*self.overrides, override]), override)
            _, fault, _, command = str(caught.exception).splitlines()
            self.assertIn(override.split("=")[0], fault)
            self.assertEqual(command.strip(), f"bash serve.sh {override}")

    def test_logprobs_are_those_of_the_sampling_distribution(self):
        prompt = random_tokens(700, 0)
        for temperature in (1.0, 0.5):
            choice = self.complete(prompt, temperature=temperature)
            self.assertEqual((len(choice["token_ids"]), choice["finish_reason"]), (8, "length"))
            self.assert_sampled_from(self.base, prompt, choice, temperature)

    def test_temperature_zero_is_greedy(self):
        prompt = random_tokens(20, 1)
        expected = self.base.generate(torch.tensor([prompt]), max_new_tokens=8, do_sample=False)
        self.assertEqual(
            prompt + self.complete(prompt, temperature=0)["token_ids"], *expected.tolist()
        )

    def test_a_seed_decides_the_sample_and_any_stop_token_ends_it(self):
        prompt = random_tokens(10, 2)
        tokens = self.complete(prompt, seed=2**63 - 1)["token_ids"]
        self.assertNotEqual(self.complete(prompt, seed=6)["token_ids"], tokens)
        stopped = self.complete(prompt, seed=2**63 - 1, stop_token_ids=[2, tokens[3]])
        self.assertEqual((stopped["token_ids"], stopped["finish_reason"]), (tokens[:4], "stop"))
        self.assertEqual(len(stopped["logprobs"]["token_logprobs"]), 4)

    def test_a_loaded_adapter_matches_peft_and_differs_from_the_base(self):
        prompt = random_tokens(50, 3)
        self.complete(prompt)  # the base model's cache must not be used for the adapter
        name, model = self.load(1, seed=1)
        choice = self.complete(prompt, model=name)
        self.assert_sampled_from(model, prompt, choice)
        self.assertGreater(self.gap(self.base, prompt, choice), 20 * self.tolerance)

    def test_overlapping_requests_each_get_their_own_adapter(self):
        # Adapters only: vLLM's CPU build gives base-model requests in such a batch an adapter too.
        policies = [
            self.load(1, seed=1),
            self.load(2, seed=2, r=2, target_modules=["q_proj", "down_proj"]),
            self.load(3, seed=3),
        ]
        shared = random_tokens(70, 4)
        jobs = [(*policies[i % 3], shared + random_tokens(7 * i, i)) for i in range(14)]
        futures = [
            self.pool.submit(self.complete, prompt, model=name, max_tokens=5 + i, seed=i)
            for i, (name, _, prompt) in enumerate(jobs)
        ]
        for (_, model, prompt), future in zip(jobs, futures, strict=True):
            self.assert_sampled_from(model, prompt, future.result())

    def test_a_later_turn_reuses_the_earlier_ones(self):
        name, model = self.load(1, seed=1)
        first = random_tokens(500, 5)
        second = first + self.complete(first, model=name, max_tokens=20)["token_ids"] + [5, 6, 7]
        before = self.metric("prefix_cache_hits_total")
        self.assert_sampled_from(model, second, self.complete(second, model=name))
        self.assertEqual(self.metric("prefix_cache_hits_total") - before, 512)

    def test_a_pause_holds_requests_until_the_resume(self):
        prompt = random_tokens(20, 6)
        self.pause()
        held = self.pool.submit(self.complete, prompt)
        with self.assertRaises(TimeoutError):
            held.result(timeout=0.3)
        self.assertTrue(self.post("/resume").ok)
        self.assert_sampled_from(self.base, prompt, held.result())

    def test_a_slow_request_keeps_its_adapter_across_more_syncs_than_slots(self):
        prompt = random_tokens(20, 7)
        name, model = self.load(1, seed=1)
        slow = self.pool.submit(self.complete, prompt, model=name, max_tokens=500)
        self.wait_until(lambda: self.metric("num_requests_running") == 1)
        self.pause()
        for version in range(2, 6):
            self.load(version, seed=version)
            older = {"lora_name": f"trl-policy-v{version - 1}"}
            self.assertTrue(self.post("/v1/unload_lora_adapter", older).ok)
        self.assertFalse(slow.done())
        self.post("/resume")
        self.assert_sampled_from(model, prompt, slow.result())

    def test_a_second_run_can_give_a_name_and_path_other_weights(self):
        prompt = random_tokens(300, 8)
        name, _ = self.load(1, seed=1)
        self.complete(prompt, model=name)
        self.pause()
        self.assertEqual(self.post_load(name, self.folder / name).status_code, 400)
        RolloutServer(self.config.server).reset()
        shutil.rmtree(self.folder / name)
        name, model = self.load(1, seed=2)
        self.assert_sampled_from(model, prompt, self.complete(prompt, model=name))

    def test_a_request_is_dropped_when_its_client_goes(self):
        body = dumps(self.body([5], max_tokens=1000, temperature=0))
        before = self.metric("generation_tokens_total")
        with socket.create_connection(("127.0.0.1", self.config.server.port)) as client:
            client.sendall(
                "POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
                f"\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            self.wait_until(lambda: self.metric("num_requests_running") == 1)
        self.wait_until(lambda: self.complete([5]) and not self.metric("num_requests_running"))
        self.assertLess(self.metric("generation_tokens_total") - before, 1000)

    def test_bad_requests_are_refused_and_the_server_goes_on(self):
        for status, prompt, changes in (
            (404, [5], {"model": "trl-policy-v99"}),
            (400, [], {}),
            (400, [10**6], {}),
            (400, [5] * MAX_LENGTH, {}),
            (400, [5], {"temperature": -1}),
            (400, [5], {"max_tokens": -1}),
            (400, {"not": "tokens"}, {}),
        ):
            with self.subTest(prompt=str(prompt)[:20], **changes):
                response = self.post("/v1/completions", self.body(prompt, **changes))
                self.assertEqual(response.status_code, status)
                self.assertTrue(response.json()["error"]["message"])
        self.assertEqual(self.post_load("absent", self.folder / "absent").status_code, 404)
        self.assertEqual(self.post("/v1/unload_lora_adapter", {"lora_name": "x"}).status_code, 404)
        random_adapter(self.name, self.folder, seed=0, r=16)
        self.assertFalse(self.post_load("too-wide", self.folder).ok)
        self.assertEqual(len(self.complete([5])["token_ids"]), 8)

    def test_a_turn_is_cut_short_at_the_length_limit(self):
        choice = self.complete([5] * (MAX_LENGTH - 3))
        self.assertEqual((len(choice["token_ids"]), choice["finish_reason"]), (3, "length"))
