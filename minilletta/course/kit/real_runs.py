"""Real models in a lab: a recorded run beside the mock's, or a run on the learner's own server."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx

from minilletta.core.errors import MinillettaError
from minilletta.core.messages import Model, compact_json
from minilletta.course.draw.views import View, card, columns, note, prose, stack
from minilletta.course.kit.live import WINDOW, Narrowed, chosen
from minilletta.models.mock import MockModel
from minilletta.models.openai import OpenAIModel, route
from minilletta.settings import Settings

Scene = Callable[[Model], View]

FOLDER = Path(__file__).parent.with_name("recordings") / "scenes"
RECORD = "MINILLETTA_RECORD"  # the notebook build sets this to the model's label
OPTIONS = {"temperature": 0, "max_tokens": 200}
NOT_RECORDED = (
    "The agent sent a request that is not in the recording. That is normal if you have changed a "
    "cell, or if a function of yours words a request differently from the course's. A recording "
    "cannot answer anything new. To see it, undo the change or leave that function blank. Or name "
    "a model on your own server in `use_model`, at the top of this lab."
)


class Recording(httpx.BaseTransport):
    """What a server answered, by the exact request. It stands where the network would be.

    The file has a line of JSON for the label, then one for each request and its response.
    """

    def __init__(self, name: str, model: str) -> None:
        self.path, self.missed = FOLDER / f"{name}.{model}.jsonl", False
        self.about: dict[str, Any] = {"label": model, "model": model, "options": OPTIONS}
        self.exchanges: list[dict[str, Any]] = []
        self.used: list[dict[str, Any]] = []
        if self.path.exists():
            self.about, *self.exchanges = map(json.loads, self.path.read_bytes().splitlines())
        settings = Settings.from_environment() if os.getenv(RECORD) else None
        self.server = settings if settings and settings.model == model else None
        if self.server:
            self.about["label"] = os.environ[RECORD]

    def model(self, writer: str) -> OpenAIModel:
        """The real client, answered by this recording."""
        return OpenAIModel(
            self.about["model"],
            base_url=(self.server or Settings()).base_url,
            context_window=WINDOW,
            options=self.about["options"],
            transport=self,
            writer=writer,
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.method != "POST":
            return httpx.Response(404)  # the client asks for the window, which the scene sets
        body = json.loads(request.content)
        found = next((each for each in self.exchanges if each["request"] == body), None)
        if found is None and self.server:
            response = route.transport_to(request.url).handle_request(request)
            found = {"request": body, "status": response.status_code}
            found |= {"type": response.headers["content-type"], "body": response.read().decode()}
            self.exchanges.append(found)
        if found and self.server and found not in self.used:
            self.used.append(found)  # what the scene no longer sends leaves the file
            lines = (f"{compact_json(line)}\n" for line in [self.about, *self.used])
            self.path.write_bytes("".join(lines).encode())
        if found is None:
            self.missed = True  # a layer may catch the error, and go on without this reply
            raise MinillettaError(NOT_RECORDED)
        headers = {"content-type": found["type"]}
        return httpx.Response(found["status"], headers=headers, content=found["body"].encode())


def side_by_side(name: str, scene: Scene, window: int = WINDOW, mock: Model | None = None) -> View:
    """Draw `scene(model)` for the mock, beside `recorded_run`."""
    first = card("the mock", _played(scene, mock or MockModel(window)), tone="grey")
    return columns(first, recorded_run(name, scene, window))


def recorded_run(
    name: str, scene: Scene, window: int = WINDOW, model: str = "smol3", writer: str = "notes"
) -> View:
    """Draw `scene(model)` with the replies recorded as `name` or, after `use_model`, live.

    `model` is "smol3" or "granite". `writer` is how it saves in an agent that has reflection.
    """
    if own := chosen(window):
        return card(f"{own.name}, on your server", _played(scene, own), tone="grey")
    recording = Recording(name, model)
    picture = _played(scene, Narrowed(recording.model(writer), window))
    settings = ", ".join(f"{key} {value}" for key, value in recording.about["options"].items())
    body = prose(NOT_RECORDED) if recording.missed else stack(note(settings), picture)
    return card(f"{recording.about['label']}, recorded", body, tone="grey")


def _played(scene: Scene, model: Model) -> View:
    try:
        return scene(model)
    except MinillettaError as error:
        return card("The scene stopped", prose(str(error)), tone="red")
