"""Lets a person pause a timeline and step through it."""

import asyncio
import time

TICK = 0.05


class Pace:
    def __init__(self) -> None:
        self.paused = False
        self._stepping = False

    def step(self) -> None:
        """Pauses, and lets the next event fire at once."""
        self.paused = self._stepping = True

    async def wait(self, seconds: float) -> float:
        """Gives how much longer than `seconds` a person made it take, which a step makes negative."""
        due, added = time.monotonic() + seconds, 0.0
        while not self._stepping:
            before = time.monotonic()
            if self.paused:
                await asyncio.sleep(TICK)
                added += time.monotonic() - before
            elif (left := due + added - before) > 0:
                await asyncio.sleep(min(left, TICK))
            else:
                return added
        self._stepping = False
        return time.monotonic() - due
