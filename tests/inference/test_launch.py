"""Starting a server, and what the trainer says about one that is absent or wrong."""

import contextlib
import io
import json
import os
import socket
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest import mock

from viveka.cli import main
from viveka.config import load_config
from viveka.inference.check import check_server, wait_for_server
from viveka.inference.client import RolloutServer
from viveka.inference.hardware import require_usable_gpu, visible_devices
from viveka.inference.launch import vllm_arguments
from viveka.support.errors import InputError, VivekaError
from viveka.support.listening import free_port


class LaunchTest(unittest.TestCase):
    def test_flags_follow_the_config(self):
        overrides = [
            "model.name=org/model",
            "train.lora_r=17",
            "train.max_staleness=2",
            "episode.max_total_tokens=3000",
            "server.gpu_memory_utilization=0.5",
        ]
        expected = {
            "--model=org/model",
            "--host=127.0.0.1",
            "--dtype=bfloat16",
            "--max-lora-rank=32",
            "--max-loras=5",
            "--max-model-len=3000",
            "--gpu-memory-utilization=0.5",
            "--tensor-parallel-size=2",
            "--enable-prefix-caching",
        }
        arguments = vllm_arguments(load_config(None, overrides), "bfloat16", gpus=2)
        self.assertLessEqual(expected, set(arguments))
        self.assertNotIn("--enforce-eager", arguments)

    def test_vllm_is_never_started_in_float32_on_a_gpu(self):
        self.assertIn("--dtype=float16", vllm_arguments(load_config(), "float32", gpus=1))
        self.assertIn("--dtype=float32", vllm_arguments(load_config(), "float32", gpus=0))
        with self.assertRaisesRegex(InputError, "model.dtype"):
            vllm_arguments(load_config(None, ["model.dtype=float32"]), "float32", gpus=1)

    def test_the_gpu_is_chosen_among_those_granted(self):
        self.assertEqual(visible_devices("0, 1", None), "0,1")
        self.assertEqual(visible_devices("0", "2,3"), "2")
        self.assertEqual(visible_devices("0", ""), "")
        with self.assertRaisesRegex(InputError, "no such GPU"):
            visible_devices("1", "4")

    def test_serve_refuses_a_taken_port_and_an_impossible_rank(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = f"server.port={taken.getsockname()[1]}"
            for status, key, extra in ((1, "server.port", []), (2, "512", ["train.lora_r=513"])):
                with contextlib.redirect_stderr(io.StringIO()) as said:
                    self.assertEqual(main(["serve", port, *extra]), status)
                self.assertIn(key, said.getvalue())


class UsableGpuTest(unittest.TestCase):
    """nvidia-smi is a script here, and torch is told which build it is."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, PATH=str(self.folder)))
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        self.enterContext(mock.patch("torch.cuda.is_available", return_value=False))

    def driver_says(self, text, status=0):
        (self.folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{text}'\nexit {status}\n")
        (self.folder / "nvidia-smi").chmod(0o755)

    def test_a_machine_with_no_gpu_or_a_hidden_one_goes_on(self):
        require_usable_gpu()
        self.driver_says("NVIDIA-SMI has failed, because there is no driver", 9)
        require_usable_gpu()
        self.driver_says("Tesla T4, 550.54.15")
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        require_usable_gpu()

    def test_a_gpu_that_torch_does_not_find_stops_with_the_cause(self):
        for cuda, said, chosen, expected in (
            ("13.0", "Tesla T4, 550.54.15", "0", "Tesla T4.*driver 580.*550.54.15"),
            (None, "Tesla T4, 580.65.06", "0", "CPU build.*VIVEKA_HARDWARE=gpu"),
            ("13.0", "Tesla T4, 580.65.06", "1", "no GPU 1.*single_gpu"),
            ("13.0", "Tesla T4, 580.65.06", "0", "torch.cuda.init"),
            ("13.0", "Driver/library version mismatch", "0", "reboot"),
        ):
            self.driver_says(said)
            os.environ["CUDA_VISIBLE_DEVICES"] = chosen
            with (
                self.subTest(expected),
                mock.patch("torch.version.cuda", cuda),
                self.assertRaisesRegex(VivekaError, expected),
            ):
                require_usable_gpu()

    def test_a_card_that_torch_has_no_kernels_for_is_refused(self):
        with mock.patch.multiple(
            "torch.cuda",
            is_available=lambda: True,
            device_count=lambda: 1,
            get_arch_list=lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"],
            get_device_name=lambda: "Tesla P100",
            get_device_capability=mock.Mock(side_effect=[(7, 5), (6, 0)]),
        ):
            require_usable_gpu()
            with self.assertRaisesRegex(VivekaError, "P100 is too old.*7.5"):
                require_usable_gpu()


class FaultyServerTest(unittest.TestCase):
    def serve(self, routes):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                route = self.path.partition("?")[0]
                self.send_response(200 if route in routes else 404)
                self.end_headers()
                self.wfile.write(json.dumps(routes.get(route)).encode())

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        return load_config(None, ["model.name=org/model", f"server.port={server.server_port}"])

    def test_waiting_is_visible_and_has_a_deadline(self):
        config = load_config(None, [f"server.port={free_port()}", "server.wait_seconds=0.2"])
        with (
            contextlib.redirect_stderr(io.StringIO()) as said,
            self.assertRaisesRegex(VivekaError, "server.wait_seconds"),
        ):
            wait_for_server(config, "--config 'my run.yaml'")
        self.assertIn("bash serve.sh --config 'my run.yaml'", said.getvalue())

    def test_every_fault_of_a_vllm_started_by_hand_is_listed(self):
        info = {
            "model_config": {
                "dtype": "torch.bfloat16",
                "max_model_len": 32768,
                "logprobs_mode": "raw_logprobs",
            },
            "lora_config": None,
            "parallel_config": {"data_parallel_size": 2},
        }
        routes = {"/v1/models": {"data": [{"id": "org/model"}]}}
        config = self.serve(routes)
        with self.assertRaisesRegex(VivekaError, "(?s)server_info.*404.*bash serve.sh$"):
            check_server(config, "")
        routes["/server_info"] = {"vllm_config": info}
        with self.assertRaisesRegex(VivekaError, "(?s)raw_logprobs.*data-parallel.*LoRA is not"):
            check_server(config, "")

    def test_another_program_on_the_port_is_recognised(self):
        with self.assertRaisesRegex(VivekaError, "not a rollout server"):
            check_server(self.serve({"/v1/models": "hello"}), "")

    def test_a_cache_that_cannot_be_cleared_stops_the_run(self):
        routes = {
            "/resume": None,
            "/v1/models": {"data": []},
            "/reset_prefix_cache": {"success": False},
        }
        with self.assertRaisesRegex(VivekaError, "cannot clear its cache"):
            RolloutServer(self.serve(routes).server).reset()
