"""How the attempts to reach each destination and each alert's address have gone, and when to try again."""

from dataclasses import dataclass, replace

from plugin.node.clock import Clock
from plugin.node.store.database import Database
from plugin.node.store.records import Problem, Queue, Trouble

FIRST_RETRY_S = 1.0
LONGEST_PAUSE_S = 3700.0  # a peer may ask for an hour; a time further ahead means that the clock was set back


def backoff_s(failures: int, longest_s: float) -> float:
    return min(longest_s, FIRST_RETRY_S * 2.0 ** min(failures - 1, 16))


def is_due(due_at: float, now: float) -> bool:
    return not now < due_at <= now + LONGEST_PAUSE_S


@dataclass(frozen=True)
class Attempt:
    """How one connection to a peer went."""

    delivered: bool = False  #: it took something
    trouble: Trouble | None = None
    error: str = ""
    holds_queue: bool = False  #: the trouble is the peer's, and no single object's
    retry_after_s: float | None = None


@dataclass(frozen=True)
class Peers:
    _database: Database
    _queue: str
    _longest_backoff_s: float
    _clock: Clock

    def is_due(self, name: str) -> bool:
        query = "SELECT due_at FROM peers WHERE queue = ? AND name = ?"
        return all(is_due(at, self._clock()) for at in self._database.column(query, self._queue, name))

    def release(self, name: str, *, asked: bool = False) -> None:
        """Allow an attempt now. `asked` tells that a person wants it."""
        self._set(name, due_at=0, **({"retry_requested_at": self._clock()} if asked else {}))

    def record(self, name: str, attempt: Attempt) -> None:
        now = self._clock()
        with self._database.transaction():
            before = self._database.row("SELECT * FROM peers WHERE queue = ? AND name = ?", self._queue, name)
            failures = attempt.holds_queue + (before["failures"] if before and not attempt.delivered else 0)
            pause_s = backoff_s(failures, self._longest_backoff_s) if attempt.holds_queue else 0
            pause_s = max(pause_s, attempt.retry_after_s or 0)
            self._set(
                name,
                failures=failures if attempt.holds_queue else 0,
                due_at=now + pause_s if pause_s else 0,
                trouble=attempt.trouble,
                error=attempt.error,
                failing_since=((before and before["failing_since"]) or now) if attempt.trouble else None,
                attempted_at=now,
                **({"delivered_at": now} if attempt.delivered else {}),
            )

    def described(self, queue: Queue) -> Queue:
        """Add what is known of its peer to a queue's counts."""
        query = "SELECT * FROM peers WHERE queue = ? AND name = ?"
        if not (row := self._database.row(query, self._queue, queue.destination)):
            return queue
        problem = row["trouble"] and Problem(Trouble(row["trouble"]), row["error"], row["failing_since"])
        return replace(
            queue,
            next_attempt_at=(row["due_at"] or None) if queue.pending else None,
            last_attempt_at=row["attempted_at"],
            retry_requested_at=row["retry_requested_at"],
            delivered_at=row["delivered_at"],
            problem=problem if queue.pending or queue.parked else None,
            reachable=row["trouble"] not in (Trouble.UNREACHABLE, Trouble.DENIED),
        )

    def _set(self, name: str, **columns: object) -> None:
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns)
        self._database.rows(
            f"INSERT INTO peers (queue, name, {', '.join(columns)}) VALUES (?, ?{', ?' * len(columns)})"
            f" ON CONFLICT (queue, name) DO UPDATE SET {changes}",
            self._queue,
            name,
            *columns.values(),
        )
