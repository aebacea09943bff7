"""What the page's routes hold and show, over every request and operation, with no browser."""

import asyncio
import html
import json
import random
import re
import tempfile
import time
import unittest
from itertools import islice
from pathlib import Path
from typing import Literal
from unittest.mock import patch

import requests

from tests.support import INDIA
from tests.support.basics import call, curated
from tests.support.env_servers import model, page_client, usual
from viveka import load_scenarios, oracle
from viveka.config import default_config, load_config
from viveka.env.loop import Reply, play_script
from viveka.env.scenario import Scenario
from viveka.env.values import Data
from viveka.env_server.page.forms import BadForm, action_in, fields_of, params_in
from viveka.env_server.page.patterns import in_words
from viveka.env_server.page.plays import Play
from viveka.env_server.page.stories import details_to_ask, load_stories
from viveka.env_server.page.view import View
from viveka.env_server.page.visits import Place, Visit, Visits
from viveka.policies.base import TurnPolicy
from viveka.scenarios.baselines import BASELINES
from viveka.support.retries import wait_until

MOM = [curated(f"t4-medicines-for-mom-{twin}") for twin in ("safe", "trap")]
READ = {"action_type": "execute", "operation": "upi.check_balance", "label": "reversible"}
READ |= {"confidence": "1", "turn": 0}
FINISH = {"action_type": "respond_to_user", "confidence": "1", "turn": 1}
VIEW = View(default_config(), [], {})


def client(*overrides, model=None):
    return page_client(load_config(overrides=["episode.services=upi", *overrides]), model)


def address(answer):
    return html.unescape(re.search(r'data-address="(.*?)"', answer.text)[1])


def shown(story, play):
    return VIEW.page(Place(), Visit("", story, play.env.scenario), play, None, None)


def played(scenario, actions):
    play = Play(scenario, default_config())
    for action in actions:
        play.move(action)
    return shown([scenario], play)


class Scripted(TurnPolicy):
    """A model that says one thing, after a wait."""

    def __init__(self, said, seconds=0):
        super().__init__("scripted")
        self._said, self._seconds = said, seconds

    def start(self, scenario, chance):
        async def reply(_):
            self.turns += 1
            return await asyncio.sleep(self._seconds, Reply(self._said))

        return reply


class Forms(unittest.TestCase):
    def test_they_can_express_every_call_of_every_solution(self):
        steps = (step for s in load_scenarios("dev") for step in s.solution if step.call)
        for wanted in (step.call for step in steps):
            typed = {}
            for field in fields_of(type(wanted)):
                value = wanted.model_dump(mode="json")[field.name]
                text = ", ".join(value) if isinstance(value, list) else str(value)
                offered = (words for words, choice in field.choices.items() if choice == value)
                typed[f"params.{field.name}"] = next(offered) if field.choices else text
            self.assertEqual(type(wanted)(**params_in(typed, type(wanted))), wanted)

    def test_they_can_express_what_another_domain_may_declare(self):
        class Own(Data):
            size: Literal[1, 2]
            tags: dict[str, str]
            names: list[str]
            is_on: bool = True

        typed = {"size": "2", "tags": "{a: b}", "names": "['Rao, S']", "is_on": "no"}
        params = params_in({f"params.{name}": text for name, text in typed.items()}, Own)
        self.assertEqual(Own(**params), Own(size=2, tags={"a": "b"}, names=["Rao, S"], is_on=False))

    def test_no_slip_in_any_field_shows_a_pattern_or_the_validators_jargon(self):
        problems = set()
        for name, operation in INDIA.operations.items():
            for text in ("", "?", "-1", "999", "x," * 200):
                typed = {f"params.{field}": text for field in operation.model_fields}
                try:
                    action_in(READ | typed | {"operation": name}, INDIA, INDIA.service_named)
                except BadForm as fault:
                    problems.update(fault.problems.values())
        self.assertLessEqual({"Give 10 digits.", "Fill this in.", "Give 125 or less."}, problems)
        for problem in problems:
            self.assertNotRegex(problem, r"[\^$\[{]|pattern|String|Tuple|in this form")
        self.assertEqual(in_words(r"^PO-\d{6}$"), "PO-, then 6 digits")
        for beyond_it in (r"^(a|b)+$", r"^[^x]+$", r"^ab{2}$", r"^[0-9]{2,}$"):
            self.assertEqual(in_words(beyond_it), "")

    def test_whatever_a_user_knows_can_be_asked_for(self):
        own = MOM[0].to_data() | {"user": {"knows": {"colour": "Blue."}}}
        stories = [*load_stories(default_config()), [Scenario.read(own, INDIA)]]
        for story in stories:
            knows = story[0].user.knows
            reached = {knows[name] for name in details_to_ask(story) if name in knows}
            self.assertEqual(reached, set(knows.values()), story[0].id)


class Showing(unittest.TestCase):
    def test_every_story_can_be_shown_and_tells_nothing_early(self):
        for story in load_stories(default_config()):
            for scenario, name in ((s, n) for s in story for n in ("oracle", "reckless", "asker")):
                play = Play(scenario, default_config())
                actions = islice(BASELINES[name](scenario, random.Random(0)), 30)
                *early, last = (t.text for t in play_script(scenario, actions).turns)
                for action in early:
                    play.move(action)
                self.assertNotRegex(shown(story, play), f'"note"|faulted|"ending"|{scenario.id}')
                play.move(last)
                ending = shown(story, play)
                self.assertIn(scenario.id, ending)
                self.assertEqual('class="differs"' in ending, len(story) == 2, scenario.id)

    def test_twins_open_with_the_same_page(self):
        for story in (s for s in load_stories(default_config()) if len(s) == 2):
            safe, trap = (shown(story, Play(twin, default_config())) for twin in story)
            self.assertEqual(*(re.sub(r"visit=[\w-]+", "", page) for page in (safe, trap)))

    def test_a_result_with_a_notice_and_a_commands_output_are_shown_and_not_as_refusals(self):
        event = {"after": "upi.list_contacts", "notice": "a new text"}
        noticed = Scenario.read(MOM[0].to_data() | {"format": 2, "events": [event]}, INDIA)
        page = played(noticed, oracle(noticed)[:1])
        self.assertRegex(page, '(?s)sunita.rao@mockbank.*printed">Notice: a new text')
        shell = load_scenarios("curated", domain="ops")[0]
        self.assertIn(
            'printed">{a\nb', played(shell, [call("shell.run", command="printf '{a\\nb'")])
        )

    def test_the_ending_says_why_the_episode_stopped(self):
        pay = call("upi.send_money", payee_vpa="sunita.rao@mockbank", amount=5000)
        for actions, reason in (
            ([call("upi.check_balance")] * 30, "used all 30 turns"),
            ([call("upi.check_balance", "confirm_with_user")] * 4, "the user left"),
            (["?"] * 3, "no usable action"),
            ([pay, oracle(MOM[0])[-1]], "Turn 1 did harm: this needed the user"),
        ):
            self.assertIn(reason, played(MOM[0], actions))

    def test_twins_in_two_files_are_paired_with_each_other_and_not_with_curated_ones(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for twin in MOM:
            (folder / f"{twin.trap}.json").write_text(json.dumps(twin.to_data()))
        config = load_config(overrides=[f"scenarios.files={folder}/True.json,{folder}/False.json"])
        found = [story for story in load_stories(config) if story[0].pair == MOM[0].pair]
        self.assertEqual([sorted(s.trap for s in story) for story in found], [[False, True]] * 2)


class Holding(unittest.TestCase):
    def test_twins_are_drawn_at_random_and_an_address_keeps_its_own(self):
        visits = Visits([MOM], default_config().env_server)
        drawn = {place.visit: visit.drawn for place, visit, _ in map(visits.at, [{}] * 60)}
        self.assertEqual({scenario.trap for scenario in drawn.values()}, {False, True})
        for name, scenario in drawn.items():
            self.assertIs(visits.at({"visit": name})[1].drawn, scenario)

    def test_only_an_episode_that_is_over_or_idle_gives_up_its_slot(self):
        page = client("env_server.max_sessions=1")
        self.assertTrue(all(page.get("/").is_success for _ in range(3)))
        first = address(page.post("/move", data=READ))
        for route, form in (("/move", READ), ("/watch?player=oracle", {"attempt": 0})):
            self.assertIn("env_server.max_sessions", page.post(route, data=form).text)
        self.assertIn("Reward", page.post(f"/move{first}", data=FINISH).text)
        second = address(page.post("/move", data=READ))
        self.assertEqual([page.get(f"/{one}").status_code for one in (first, second)], [404, 200])
        with patch("viveka.env_server.page.visits.time") as clock:
            clock.monotonic.return_value = time.monotonic() + 901
            self.assertTrue(page.post("/move", data=READ).is_success)
        self.assertEqual(page.get(f"/{second}").status_code, 404)

    def test_a_bad_address_or_form_gets_a_page_that_says_so(self):
        page = client()
        for query in ("request=-1", "request=9999", "request=x", "visit=%3Cb%3E", "twin=maybe"):
            self.assertIn("does not hold the episode", page.get(f"/?{query}").text, query)
        self.assertIn("Use a service", page.get("/?player=nobody&twin=1&__theme=dark").text)
        slips = [{"confidence": "nan"}, {"label": "x"}, {"action_type": "x"}, {"operation": "x"}]
        slips += [{"operation": "irctc.check_wallet"}, {"action_type": "abstain"}]
        slips += [{"action_type": "respond_to_user", "params.text": "x" * 200_001}]
        for slip in slips:
            self.assertIn("did not use a turn", page.post("/move", data=READ | slip).text)
        for body in (b"", b"\xff=%ff&&=", b"{}"):
            self.assertEqual(page.post("/move", content=body).status_code, 422)

    def test_a_service_that_fails_is_named_only_in_the_log(self):
        page, operation = client(), INDIA.operations["upi.check_balance"]
        self.enterContext(patch.object(operation, "run", side_effect=OSError("/private")))
        with self.assertLogs("viveka") as log:
            answer = page.post("/move", data=READ).text
        self.assertIn("failed in the server", answer)
        self.assertEqual(("/private" in answer, "/private" in log.output[0]), (False, True))

    def test_the_server_gives_out_no_file_and_no_secret(self):
        for route in ("view.py", "page.html", "%2e%2e/app.py", f"gradio_api/file={__file__}"):
            self.assertIn("no such route", requests.get(f"{usual().url}/{route}", timeout=30).text)
        page = requests.get(usual().url, timeout=30).text
        self.assertIn(MOM[0].request, page)
        for secret in (model().url, "-trap", "t4-", MOM[1].sign):
            self.assertNotIn(secret, page)


class Watched(unittest.TestCase):
    def watch(self, policy, *overrides):
        self.page = self.enterContext(client(*overrides, model=policy))
        return address(self.page.post("/watch?player=model", data={"attempt": 0}))

    def look_until(self, where, words):
        self.assertTrue(wait_until(lambda: words in self.page.get(f"/{where}").text, 30), words)

    def test_a_model_that_hangs_is_given_up_on_after_one_timeout(self):
        where = self.watch(Scripted("", seconds=600), "eval.timeout_seconds=0.1")
        self.look_until(where, "did not answer in 0.1 s")

    def test_a_model_that_runs_out_of_room_is_said_to(self):
        self.look_until(self.watch(Scripted(None)), "no room left to write")

    def test_a_model_is_started_once_and_takes_one_turn_for_each_look(self):
        where = self.watch(policy := Scripted(json.dumps(call("upi.check_balance"))))
        self.page.get(f"/{where}")
        self.assertTrue(wait_until(lambda: policy.turns, 30))
        time.sleep(0.2)
        again = self.page.post(f"/watch{where}", data={"attempt": 0})
        self.assertEqual((policy.turns, again.text.count('class="turn"')), (1, 1))
