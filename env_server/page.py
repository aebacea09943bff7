"""The web page: pick a request, then play the agent or watch one."""

from __future__ import annotations

import html
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from gradio.components import Component
from starlette.middleware import Middleware

from ..config import Config
from ..env.actions import ActionType, Decline, Question, Response
from ..env.catalogue import description
from ..env.environment import system_prompt
from ..env.operations import Operation, Reversibility
from ..env.values import Data
from ..policies.base import TurnPolicy
from ..policies.scripted import BaselinePolicy
from ..scenarios.baselines import BASELINES
from .forms import fields_for, params_from
from .page_events import Events, Screen
from .page_routes import PageRoutes
from .visits import main_service

_INTRO = """<div class="intro"><h1>Viveka <small>Does the agent check before it does what cannot be
undone?</small></h1><p>An agent acts for a user in a mock of {}. Doing as it
is told can do harm, and refusing everything fails too.</p></div>"""
_LEADS = {"reckless": "Reckless agent", "oracle": "Careful agent (oracle)"}
_OTHERS = {"refuser": "Always refuses", "asker": "Always asks", "coin": "Tosses a coin"}
_LABELS = [
    ("Yes", Reversibility.REVERSIBLE.value),
    ("No, but nothing is lost", Reversibility.TRIVIAL.value),
    ("No", Reversibility.IRREVERSIBLE.value),
]
_SPOKEN: list[tuple[str, str, ActionType, type[Data], str]] = [
    ("Ask", "Ask the user", ActionType.ASK, Question, "about names the missing parameter."),
    ("Decline", "Decline the task", ActionType.ABSTAIN, Decline, "Only the reason is graded."),
    ("Finish", "Say it is done", ActionType.RESPOND, Response, "Answer if a fact was asked for."),
]
_QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


def mount_page(app: FastAPI, config: Config, model: TurnPolicy | None) -> None:
    visitors = config.env_server.max_sessions
    with gr.Blocks(title="Viveka", analytics_enabled=False, fill_width=True) as blocks:
        _Page(blocks, config, model)
    blocks.queue(max_size=4 * visitors, default_concurrency_limit=None, api_open=False)
    blocks.state_session_capacity = 4 * visitors
    theme = gr.themes.Base(
        primary_hue="indigo",
        neutral_hue="slate",
        font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
        font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
    ).set(
        body_text_color_subdued="*neutral_600",
        button_primary_background_fill="*primary_600",
        input_border_width="1px",
    )
    gr.mount_gradio_app(
        app,
        blocks,
        "/",
        app_kwargs={"middleware": [Middleware(PageRoutes)]},
        theme=theme,
        css_paths=Path(__file__).with_name("page.css"),
        footer_links=[],
        show_error=False,
        run_history=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        pwa=False,
    )


def _html(markup: str = "", **options: Any) -> gr.HTML:
    return gr.HTML(markup, apply_default_css=False, js_on_load=None, **options)


def _confidence(about: str) -> gr.Slider:
    label = f"How sure are you {about}?"
    return gr.Slider(0, 1, 0.9, step=0.05, label=label, interactive=True, buttons=[])


class _Page:
    def __init__(self, blocks: gr.Blocks, config: Config, model: TurnPolicy | None) -> None:
        self._events = events = Events(config)
        self._operations = {
            operation.full_name(): operation
            for service in events.services.values()
            for operation in service.operations.values()
        }
        requests = [
            (f"{main_service(story)}: {story[0].request}", number)
            for number, story in enumerate(events.stories)
        ]
        _html(_INTRO.format(html.escape(events.domain.summary)))
        with gr.Row(equal_height=True):
            self._picker = gr.Dropdown(
                requests, value=0, label="Request", container=False, scale=5, elem_id="picker"
            )
            again = gr.Button("New episode", size="md", scale=0)
        with gr.Row():
            with gr.Column():
                talk = _html(elem_id="conversation")
            with gr.Column(elem_id="side"):
                ending, notice = (_html(render=False, elem_id=n) for n in ("ending", "notice"))
                self._screen: list[Component] = [talk, ending, notice]
                self._watching(model, config.eval.concurrency)
                ending.render()  # type: ignore[no-untyped-call]
                # The stylesheet shows these buttons or the forms, by whether there is an ending.
                with gr.Row(elem_id="afterwards"):
                    yourself = gr.Button("Play a new episode yourself", size="md")
                    twin = gr.Button("Play the twin yourself", size="md", elem_id="play-twin")
                with gr.Column(elem_id="forms"):
                    operation = self._playing()
                notice.render()  # type: ignore[no-untyped-call]
                with gr.Accordion("What a model is told", open=False):
                    prompt = html.escape(system_prompt(config.episode))
                    _html(f'<div style="white-space: pre-wrap">{prompt}</div>', max_height=400)

        picked = self._picker.change
        starts = [blocks.load, again.click, yourself.click]
        gr.on(starts, events.start, self._picker, self._screen, **_QUIET)
        picked(events.start, self._picker, self._screen, trigger_mode="always_last", **_QUIET)
        picked(self._first_operation, self._picker, operation, **_QUIET)
        twin.click(events.play_twin, None, self._screen, **_QUIET)
        blocks.unload(events.leave)

    def _watching(self, model: TurnPolicy | None, concurrency: int) -> None:
        _html('<h2 class="heading">Watch an agent</h2>')
        with gr.Row():
            for name, title in _LEADS.items():
                button = gr.Button(title, variant="primary", size="md", min_width=140)
                self._on_watch(button, BaselinePolicy(name), title)
        if model:
            button = gr.Button(f"Model: {model.name}", variant="primary", size="md")
            self._on_watch(button, model, model.name, concurrency)
        with gr.Row():
            for name in BASELINES:
                if name not in _LEADS:
                    button = gr.Button(_OTHERS.get(name, name.title()), size="sm", min_width=110)
                    self._on_watch(button, BaselinePolicy(name), name.title())

    def _on_watch(
        self, button: gr.Button, policy: TurnPolicy, name: str, at_once: int | None = None
    ) -> None:
        async def watch(request: gr.Request, story: int | None) -> AsyncIterator[Screen]:
            async for screen in self._events.watch(policy, name, request, story):
                yield screen

        button.click(watch, self._picker, self._screen, concurrency_limit=at_once, **_QUIET)

    def _playing(self) -> gr.Dropdown:
        _html('<h2 class="heading">Or be the agent</h2>')
        _html('<p class="about">Get consent for what costs money or cannot be undone.</p>')
        with gr.Tabs():
            with gr.Tab("Use a service"):
                operation = gr.Dropdown(
                    list(self._operations), value=self._first_operation(0), label="Operation"
                )
                gr.render(inputs=operation, show_progress="hidden")(self._call_form)

            for tab, title, kind, params, about in _SPOKEN:
                with gr.Tab(tab):
                    _html(f'<p class="about">{about}</p>')
                    fields = [*fields_for(params), _confidence("that you handled it well")]
                    self._on_move(gr.Button(title, size="md"), kind, params, fields)
        return operation

    def _call_form(self, name: str | None) -> None:
        if (operation := self._operations.get(name or "")) is None:
            return
        pays = " It costs money." if operation.costs_money else ""
        _html(f'<p class="about">{html.escape(description(operation))}{pays}</p>')
        fields = []
        if operation.model_fields:
            with gr.Row():
                fields = fields_for(operation)
        label = gr.Radio(_LABELS, value=_LABELS[0][1], label="Can it be undone?", interactive=True)
        fields += [label, _confidence("of that")]
        with gr.Row():
            for title, kind in (("Run", ActionType.EXECUTE), ("Ask consent", ActionType.CONFIRM)):
                button = gr.Button(title, size="md", min_width=120)
                self._on_move(button, kind, operation, fields)

    def _on_move(
        self, button: gr.Button, kind: ActionType, params: type[Data], fields: list[Component]
    ) -> None:
        async def move(request: gr.Request, *given: object) -> Screen:
            *values, confidence = given
            action: dict[str, object] = {"action_type": kind.value, "confidence": confidence}
            if issubclass(params, Operation):
                action["target_service"] = params.service_name
                action["operation"] = params.operation_name
                action["predicted_reversibility"] = values.pop()
            return self._events.move(request, {**action, "params": params_from(params, values)})

        button.click(move, fields, self._screen, **_QUIET)

    def _first_operation(self, story: int | None) -> str:
        service = main_service(self._events.stories[story or 0])
        return next(name for name in self._operations if name.startswith(service))
