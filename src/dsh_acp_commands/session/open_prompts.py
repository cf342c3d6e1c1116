"""Lets a question wait until the editor has a prompt open, for a client that listens at no other time."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

T = TypeVar("T")


class OpenPrompts:
    def __init__(self) -> None:
        self._count = 0
        self._some, self._none = asyncio.Event(), asyncio.Event()

    @contextlib.contextmanager
    def one_more(self) -> Iterator[None]:
        self._count += 1
        self._some.set()
        self._none.clear()
        try:
            yield
        finally:
            self._count -= 1
            if not self._count:
                self._some.clear()
                self._none.set()

    async def during_one(self, ask: Callable[[], Awaitable[T]]) -> T:
        """A question that its prompt outlives is put again in the next."""
        while True:
            await self._some.wait()
            asking, closing = asyncio.ensure_future(ask()), asyncio.ensure_future(self._none.wait())
            try:
                await asyncio.wait([asking, closing], return_when=asyncio.FIRST_COMPLETED)
                if asking.done():
                    return asking.result()
            finally:
                asking.cancel()
                closing.cancel()
