"""Settings from the environment, and the models that they choose."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError

from minilletta.core.errors import MinillettaError
from minilletta.core.messages import Model
from minilletta.models.mock import MOCK_WINDOW, MockModel

OPENAI_WINDOW = 32_000


def _variable(field: str) -> str:
    return ("OPENAI_" if field in ("base_url", "api_key") else "MINI_LETTA_") + field.upper()


class Settings(BaseModel):
    """`Settings()` holds the defaults, whatever the environment says."""

    model_config = ConfigDict(alias_generator=_variable, validate_by_name=True, frozen=True)

    home: Path = Path("~/.mini-letta")
    provider: Literal["mock", "openai"] = "mock"
    model: str | None = None
    context_window: PositiveInt | None = None
    reflection_context_window: PositiveInt | None = None
    remote_root: str | None = None
    base_url: str = Field(default="http://localhost:11434/v1", pattern="^https?://")
    api_key: SecretStr | None = None

    @classmethod
    def from_environment(cls) -> Self:
        values = {
            name: os.environ.get(name, "").strip() for name in map(_variable, cls.model_fields)
        }
        try:
            return cls.model_validate({name: value for name, value in values.items() if value})
        except ValidationError as error:
            problem = error.errors()[0]
            raise MinillettaError(
                f"{problem['loc'][0]} cannot be {problem['input']!r}. {problem['msg']}."
            ) from None

    def chat_model(self) -> Model:
        return self._model(self.context_window)

    def reflection_model(self) -> Model:
        # A server has one window whoever calls it; the mock's can be shrunk for chat alone.
        shared = self.context_window if self.provider == "openai" else None
        return self._model(self.reflection_context_window or shared)

    def _model(self, window: int | None) -> Model:
        if self.provider == "mock":
            return MockModel(window or MOCK_WINDOW)
        if not self.model:
            raise MinillettaError("Set MINI_LETTA_MODEL to the name of a model on your server.")
        from minilletta.models.openai import OpenAIModel  # httpx is slow to import

        return OpenAIModel(
            self.model,
            base_url=self.base_url,
            api_key=self.api_key.get_secret_value() if self.api_key else None,
            context_window=window or OPENAI_WINDOW,
        )
