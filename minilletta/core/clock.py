"""The only source of times and ids, so that a lab can swap in one that repeats."""

import os
from datetime import UTC, datetime


class Clock:
    def now(self) -> str:
        """The time in ISO 8601, UTC."""
        return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def new_id(self, prefix: str) -> str:
        return f"{prefix}-{os.urandom(8).hex()}"
