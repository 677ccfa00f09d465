"""The fields that we read from each kind of export. All others are ignored."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    Field,
    WrapValidator,
    model_validator,
)

TIME = AliasChoices("created_at", "createdAt", "timestamp", "time", "create_time")
DIGITS_OF_A_DATE = re.compile(r"(?:19|20)\d{6}(\d{4}|\d{6})?")


def _in_utc(value: object, parse: Callable[[object], datetime]) -> datetime | None:
    try:
        return parse(value).astimezone(UTC)  # one with no zone is taken as local
    except (ValueError, OverflowError, OSError):
        return None


def _as_time(value: object, parse: Callable[[object], datetime]) -> datetime | None:
    if (text := str(value).strip()) in ("", "0"):
        return None
    if digits := DIGITS_OF_A_DATE.fullmatch(text):
        clock = (digits[1] or "").ljust(6, "0")
        text = f"{text[:4]}-{text[4:6]}-{text[6:8]}T{clock[:2]}:{clock[2:4]}:{clock[4:]}"
    # A small number is a year, a spreadsheet's count of days or a position, and no Unix time.
    if not (time := _in_utc(text, parse)) or time.year < 1980:
        raise ValueError(f"{value!r} is not a Unix time or a date like 2025-03-14T09:30")
    return time


def _usual_name(role: object) -> object:
    other_names = {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant"}
    other_names |= {"developer": "system", "function": "tool"}
    name = role.strip().lower() if isinstance(role, str) else ""
    return other_names.get(name, name or role)


def _as_blocks(content: object) -> object:
    blocks = [content] if isinstance(content, str) else content
    if not isinstance(blocks, list):
        raise ValueError("it must be text, or a list of parts")
    return [{"text": each} if isinstance(each, str) else each for each in blocks if each]


class Shape(BaseModel, defer_build=True):
    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: object) -> object:
        if not isinstance(data, dict):
            raise ValueError("it must be a JSON object")
        return {key: value for key, value in data.items() if value is not None}


class Block(Shape):
    """A part of a message. Speech has its `text` too."""

    type: str = Field("text", validation_alias=AliasChoices("type", "content_type"))
    text: str = ""


Role = Annotated[Literal["user", "assistant", "system", "tool"], BeforeValidator(_usual_name)]
Blocks = Annotated[list[Block], BeforeValidator(_as_blocks)]


class Dated(Shape):
    time: Annotated[datetime, WrapValidator(_as_time)] | None = Field(None, validation_alias=TIME)


class Said(Dated):
    role: Role


class Titled(Dated, coerce_numbers_to_str=True):
    title: str = Field("", validation_alias=AliasChoices("title", "name"))


class Attachment(Shape):
    file_name: str = Field("", validation_alias=AliasChoices("file_name", "filename"))
    mime_type: str = ""
    extracted_content: str = ""

    @property
    def is_pasted(self) -> bool:
        """Claude files a long paste under no name, or under one that it makes up."""
        return bool(self.extracted_content and re.match("(?i)$|pasted?(?![a-z])", self.file_name))


class Manifest(Shape):
    data_files: list[Attachment]


class Node(Shape):
    parent: str | None = None
    message: Any = None  # checked by itself, so that a bad one costs no other


class Content(Block):
    parts: Blocks = []


class Metadata(Shape):
    is_visually_hidden_from_conversation: bool = False
    attachments: list[Attachment] = []


class ChatGPTMessage(Said):
    role: Role = Field(validation_alias=AliasPath("author", "role"))
    content: Content
    recipient: str = "all"
    metadata: Metadata = Field(default_factory=Metadata)


class ChatGPTConversation(Titled):
    id: str = Field("", validation_alias=AliasChoices("conversation_id", "id"))
    current_node: str | None = None
    mapping: dict[str, Node]


class ClaudeMessage(Said):
    role: Role = Field(validation_alias="sender")
    text: str = ""
    content: Blocks = []
    attachments: list[Attachment] = []
    files: list[Any] = []


class ClaudeConversation(Titled):
    uuid: str
    current_leaf_message_uuid: str | None = None
    chat_messages: list[Any]


class ClaudeCodeMessage(Said):
    uuid: str
    role: Role = Field(validation_alias="type")
    content: Blocks = Field(validation_alias=AliasPath("message", "content"))
    parent: str = Field("", validation_alias="parentUuid")
    model: str | None = Field(None, validation_alias=AliasPath("message", "model"))
    origin: str = Field("human", validation_alias=AliasPath("origin", "kind"))

    @property
    def is_spoken(self) -> bool:
        return self.origin == "human" and self.model != "<synthetic>"


class ListedMessage(Said):
    content: Blocks = []
    tool_calls: list[Any] = []
    # Stored ids are made from this, so it must not follow improvements in reading `time`.
    time_in_id: Annotated[datetime, WrapValidator(_in_utc)] | None = Field(
        None, validation_alias=AliasChoices("created_at", "createdAt", "timestamp", "time")
    )

    @model_validator(mode="after")
    def _has_something(self) -> "ListedMessage":
        if not self.model_fields_set & {"content", "tool_calls"}:
            raise ValueError("content: it is missing or null")
        return self
