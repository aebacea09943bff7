"""Slots are freed, and oversized, malformed or excess requests are refused."""

import asyncio
import json
import socket as sockets
import time
import unittest

import requests
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.basics import call
from tests.support.env_servers import IDLE_SECONDS, exchange, tight, usual
from viveka.config import load_config
from viveka.env_server.limits import Limits

READ = call("upi.check_balance")


def is_admitted(socket):
    try:
        return exchange(socket, "reset", {})["type"] == "observation"
    except ConnectionClosed:
        return False


class Slots(unittest.TestCase):
    def admitted(self):
        """Closing takes the server a moment, so this tries for less than the idle limit."""
        deadline = time.monotonic() + IDLE_SECONDS / 2
        while time.monotonic() < deadline:
            socket = self.enterContext(tight().socket())
            if is_admitted(socket):
                return socket
            time.sleep(0.05)
        return self.fail("no slot is free")

    def test_a_dropped_client_frees_its_slot(self):
        dropped, _ = self.admitted(), self.admitted()
        with tight().socket() as third:
            self.assertEqual(json.loads(third.recv(30))["data"]["code"], "CAPACITY_REACHED")
        dropped.socket.shutdown(sockets.SHUT_RDWR)
        self.assertEqual(exchange(self.admitted(), "step", READ)["type"], "observation")

    def test_an_idle_client_loses_its_slot_and_a_slow_one_keeps_its_own(self):
        idle, slow = self.admitted(), self.admitted()
        for _ in range(4):
            time.sleep(IDLE_SECONDS / 3)
            exchange(slow, "step", READ)
        with self.assertRaisesRegex(ConnectionClosed, "env_server.idle_seconds"):
            idle.recv(30)
        self.admitted()
        self.assertEqual(exchange(slow, "state")["data"]["step_count"], 4)

    def test_a_client_that_stops_reading_is_let_go(self):
        heard = []

        async def app(scope, receive, send):
            await send({"type": "websocket.send", "text": "more than it will take"})
            heard.append((await receive())["type"])

        settings = load_config(overrides=["env_server.idle_seconds=0.01"]).env_server
        scope = {"type": "websocket", "path": "/ws"}
        asyncio.run(Limits(app, settings)(scope, None, lambda _: asyncio.sleep(30)))
        self.assertEqual(heard, ["websocket.disconnect"])

    def test_only_a_connection_to_ws_takes_a_slot(self):
        answer = tight().post("mcp", jsonrpc="2.0", id=1, method="openenv/session/create").json()
        self.assertIn("/ws", answer["error"]["message"])
        with self.assertRaises(InvalidStatus), connect(tight().ws[:-2] + "mcp", proxy=None):
            pass
        response = tight().post("step", action=READ)
        self.assertEqual((response.status_code, "/ws" in response.text), (400, True))


class Refusals(unittest.TestCase):
    def tearDown(self):
        self.assertNotIn("Traceback", tight().log() + usual().log())

    def test_a_malformed_message_costs_neither_a_turn_nor_the_session(self):
        malformed = ["", "{", "[]", "7", "null", "{}", b"{}", '{"type": []}', "[" * 100_000]
        malformed += ['{"type": "dance"}', '{"type": "step"}', '{"type": "step", "data": 1}']
        malformed += ['{"type": "reset", "data": []}', '{"type": "\\ud83d"}', "9" * 5000]
        malformed += ['{"type": "state", "\\ud83d": NaN}', '{"type":"reset","data":{"\\ud83d":1}}']
        with usual().socket() as socket:
            exchange(socket, "reset", {})
            for message in malformed:
                socket.send(message)
                self.assertEqual(json.loads(socket.recv(30))["type"], "error", message[:40])
            self.assertFalse(exchange(socket, "step", READ)["data"]["done"])
            self.assertEqual(exchange(socket, "state")["data"]["step_count"], 1)

    def test_a_malformed_request_names_its_fault(self):
        headers = {"content-type": "application/json"}
        for route in ("reset", "step", "viveka/task"):
            for body in (b"{", b"\xff", b"[" * 100_000, b'{"split": NaN}', b'{"split": "\\ud83d"}'):
                response = requests.post(
                    f"{usual().url}/{route}", body, headers=headers, timeout=30
                )
                self.assertIn(response.status_code, (400, 422), (route, body[:20]))
                self.assertLess(len(response.json()["detail"]), 500)

    def test_another_origin_can_change_nothing(self):
        own = usual().url
        port = own.rpartition(":")[2]
        foreign = [{"origin": origin} for origin in ("http://127.0.0.1:1", "null", "http://[")]
        foreign += [{"origin": own, "sec-fetch-site": site} for site in ("same-site", "cross-site")]
        foreign += [{"origin": f"http://rebound.test:{port}", "host": f"rebound.test:{port}"}]
        for route in ("move", "watch", "stop", "reset", "step"):
            for headers in foreign:
                answer = requests.post(f"{own}/{route}", headers=headers, timeout=30)
                self.assertEqual(answer.status_code, 403, (route, headers))
        proxied = [{"origin": "https://proxy.test", "sec-fetch-site": "same-origin"}]
        proxied += [{"origin": "https://proxy.test", "host": "proxy.test"}]
        for headers in ({}, {"origin": own}, *proxied):
            self.assertTrue(requests.post(f"{own}/reset", headers=headers, timeout=30).ok, headers)
        with self.assertRaises(InvalidStatus), usual().socket(origin="http://127.0.0.1:1"):
            pass
        with usual().socket(origin=own) as socket:
            self.assertTrue(is_admitted(socket))

    def test_an_oversized_message_is_refused(self):
        with self.assertRaisesRegex(ConnectionClosed, "too big.*5000"), tight().socket() as socket:
            exchange(socket, "step", {"text": "x" * 5000})
        for route, body in (("move", b"x" * 5001), ("reset", iter([b"x" * 3000] * 2))):
            response = requests.post(f"{tight().url}/{route}", body, timeout=30)
            self.assertEqual(response.status_code, 413)
            self.assertIn("env_server.max_message_bytes", response.text)

    def test_a_client_that_sends_too_fast_is_refused_and_others_are_not(self):
        with tight().socket() as hasty, tight().socket() as calm:
            for _ in range(200):
                hasty.send('{"type": "state"}')
            answers = [json.loads(hasty.recv(30))["data"].get("code") for _ in range(200)]
            self.assertEqual(set(answers), {None, "RATE_LIMITED"})
            self.assertTrue(is_admitted(calm))
            time.sleep(1)
            self.assertTrue(is_admitted(hasty))
        with requests.Session() as session:
            answers = (session.get(f"{tight().url}/health", timeout=30) for _ in range(2000))
            refusal = next(answer for answer in answers if not answer.ok)
        self.assertEqual(refusal.status_code, 429)
        self.assertIn("env_server.max_messages_a_second", refusal.text)
        time.sleep(1)  # so that the next test is let in
