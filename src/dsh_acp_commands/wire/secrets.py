"""Keeps keys and MCP secrets out of logs and error messages."""

import os
import re
from collections.abc import Iterable

MASK = "[removed]"
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_API_KEY = re.compile(r"\bsk-[A-Za-z0-9_-]{6,}")
_SHORTEST = 6  # Masking "1" or "true" wherever it occurs would hide nothing and ruin the text.


class Secrets:
    """Knows the secret values of the environment, the shape of an API key, and whatever it is told."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self.learn(value for name, value in os.environ.items() if _SECRET_NAME.search(name))

    def learn(self, values: Iterable[str]) -> None:
        # The last word too: a server echoes the token of "Bearer TOKEN" without the scheme.
        parts = (part for value in values for part in (value, value.rpartition(" ")[2]))
        self._values.update(part for part in parts if len(part) >= _SHORTEST)
        self._longest_first = sorted(self._values, key=len, reverse=True)

    def scrub(self, text: str) -> str:
        # One pattern for thousands of hidden lines would take seconds to compile.
        for value in self._longest_first:
            text = text.replace(value, MASK)
        return _API_KEY.sub(MASK, text)
