"""Running without workers, for `--debug`."""

from collections.abc import Iterator
from typing import Any

from repterm.runner.agent import Agent
from repterm.runner.config import RunContext
from repterm.runner.crew import Member
from repterm.runner.executor import Watcher
from repterm.runner.guard import Guard
from repterm.runner.messages import Finish, Order


class InProcessCrew:
    """A crew of one worker that is this process, with no timeouts and nothing captured."""

    def __init__(self, run: RunContext) -> None:
        self.members: list[Member] = []
        self._run = run
        self._guard = Guard(timed=False)
        self._said: list[Any] = []
        self._agent = Agent(run, self._guard, Watcher(), self._said.append, lambda: False)

    @property
    def interruptions(self) -> int:
        """Whether Ctrl-C has been pressed."""
        return int(self._guard.interrupted)

    def hire(self) -> Member:
        """The one worker."""
        self.members.append(Member())
        return self.members[-1]

    def give(self, member: Member, order: Order) -> None:
        """Note the order, which `listen` carries out."""
        member.order, member.dismissed = order, isinstance(order, Finish)

    def listen(self, unhurried: bool) -> Iterator[tuple[Member, Any]]:
        """Carry out the order, and yield what came of it."""
        member = self.members[0]
        assert member.order is not None
        self._agent.serve(member.order)
        while self._said:
            yield member, self._said.pop(0)
        member.order = None
        if member.dismissed:
            self.members.clear()

    def close(self) -> None:
        """Nothing is left to end."""
