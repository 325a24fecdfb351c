"""The node's time, which does not follow the system's clock through a short jump."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeAlias

Clock: TypeAlias = Callable[[], float]  #: seconds since 1970

JUMP_S = 60.0  # between two readings; a running node reads its clock every second
BELIEVE_S = 600.0  # a time server mends a wrong clock sooner than this


class SteadyClock:
    """Goes on from where it was when the system's clock jumps, and follows only if the jump lasts."""

    def __init__(self, system: Clock = time.time) -> None:
        self._system, self._lock = system, threading.Lock()
        self._last = system()
        self._offset_s = 0.0
        self._believe_at = 0.0

    def __call__(self) -> float:
        with self._lock:
            before, self._last = self._last, self._system()
            if abs(step_s := self._last - before) > JUMP_S:
                logging.getLogger("scoutmark").warning("The system's clock has jumped by %+.0f s", step_s)
                self._offset_s -= step_s
                self._believe_at = self._last + BELIEVE_S
            if abs(self._offset_s) <= JUMP_S or self._last >= self._believe_at:
                self._offset_s = 0.0
            return self._last + self._offset_s
