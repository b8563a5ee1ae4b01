"""Write a denywins policy in Python: subclass `Policy`, and mark the class with `@export_policy`.

Import everything at the top of a module. Imports run once, during the build; a call has no files to import from.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeVar

from . import wit
from .settings import (
    AgentSet,
    CommandSet,
    Confinement,
    PathSet,
    SettingsError,
    confine,
    exposures_of,
    loss_of,
    mask,
    setting,
    watch,
)
from .wit import (
    Access,
    Agent,
    Choice,
    Command,
    Connection,
    Exposure,
    Hit,
    Loss,
    Passage,
    Query,
    Repository,
    Unresolved,
    Verdict,
    advise,
    granted_commands,
    notify,
    place,
    save,
    unchanged_since_pass,
)
from .wit import Event as ToolCall

__all__ = [
    "APPROVE",
    "PASS",
    "UNKNOWN",
    "Access",
    "Agent",
    "AgentSet",
    "Capabilities",
    "Choice",
    "Command",
    "CommandSet",
    "Confinement",
    "Connection",
    "EventKind",
    "Exposure",
    "Hit",
    "Loss",
    "Passage",
    "PathSet",
    "Policy",
    "Prompt",
    "Query",
    "Repository",
    "SettingsError",
    "ToolCall",
    "Unresolved",
    "Verdict",
    "advise",
    "ask",
    "changes",
    "confine",
    "deny",
    "export_policy",
    "exposures_of",
    "granted_commands",
    "loss_of",
    "mask",
    "notify",
    "place",
    "read_file",
    "rewrite",
    "run",
    "run_for",
    "run_on",
    "save",
    "setting",
    "unchanged_since_pass",
    "watch",
]

EventKind = Literal["before-tool", "after-tool", "prompt", "stop", "session-start"]

UNKNOWN = "\uf8ff"
"""Stands for a part of a path, word or query that is only known at run time."""

PASS: Verdict = wit.Verdict_Pass()
"""No objection. The client's own permission checks decide."""

APPROVE: Verdict = wit.Verdict_Approve()
"""Skips the user's prompt. Needs the `approve` capability."""


def deny(reason: str, instead: str) -> Verdict:
    """Blocks the call. The agent reads why, and what to do instead."""
    return wit.Verdict_Deny(wit.Objection(reason, instead))


def ask(reason: str, instead: str) -> Verdict:
    """Lets the user decide. Where a client cannot ask, this denies."""
    return wit.Verdict_Ask(wit.Objection(reason, instead))


def rewrite(**members: object) -> Verdict:
    """Replaces members of the tool's input, such as `command`. Needs the `rewrite` capability."""
    return wit.Verdict_Rewrite(json.dumps(members))


def changes(call: ToolCall) -> Iterator[Access]:
    """Every write, delete and checkout, and then those whose path is only partly known."""
    yield from (access for access in call.accesses() if access.kind() != "read")
    yield from (access for doubt in call.unresolved() if doubt.kind() != "read" and (access := doubt.access()))


def read_file(path: str) -> str | None:
    """The text of a file, or None if there is none. Raises OSError unless it is granted and readable."""
    try:
        return wit.read_file(path)
    except wit.Err as error:
        raise OSError(error.value) from None


def run(name: str) -> wit.Outcome:
    """Runs one of the `granted_commands()` in the project root. Raises OSError if it cannot start."""
    try:
        return wit.run(name)
    except wit.Err as error:
        raise OSError(error.value) from None


def run_on(name: str, files: list[Access]) -> wit.Outcome | None:
    """Like `run`, with the project's existing files among these as its "$@". None if there are none."""
    try:
        return wit.run_on(name, files)
    except wit.Err as error:
        raise OSError(error.value) from None


def run_for(name: str, command: Command) -> wit.Outcome:
    """Like `run`, in the worktree where one of the call's commands works."""
    try:
        return wit.run_for(name, command)
    except wit.Err as error:
        raise OSError(error.value) from None


class Prompt:
    """What the user sends."""

    def __init__(self, event: wit.Event) -> None:
        self._event = event

    def text(self) -> str:
        return self._event.prompt() or ""

    def repository(self) -> Repository | None:
        """The git checkout that the agent is in."""
        return self._event.repository()


@dataclass(frozen=True)
class Capabilities:
    """What a policy may do besides judging, once the config grants it."""

    read: tuple[str, ...] = ()
    run: bool = False
    approve: bool = False
    rewrite: bool = False
    advise: bool = False


class Policy:
    """A policy. Its annotated attributes are its settings; see `setting`.

    Every call starts from the state in which the build left the program. An exception denies the call.
    """

    EVENTS: ClassVar[tuple[EventKind, ...]] = ("before-tool", "stop", "session-start")
    """The events for which the policy is loaded."""
    EFFECTS: ClassVar[tuple[str, ...]] = ()
    """If not empty, the policy is loaded only for tool calls with one of these effects."""
    CAPABILITIES: ClassVar[Capabilities] = Capabilities()

    def validate(self) -> None:
        """Checks what the settings' types cannot, and raises `SettingsError`."""

    def before_tool(self, call: ToolCall, agent: Agent) -> Verdict:
        """Judges a tool call before it runs."""
        return PASS

    def after_tool(self, call: ToolCall, agent: Agent) -> Verdict:
        """Judges a tool call that has run. The agent is told of an objection, and nothing is undone."""
        return PASS

    def before_prompt(self, prompt: Prompt, agent: Agent) -> Verdict:
        """Judges what the user sends. An objection holds it back."""
        return PASS

    def before_stop(self, agent: Agent) -> Verdict:
        """Judges an agent's wish to finish. A denial sends it back to work."""
        return PASS

    def session_start(self, agent: Agent) -> None:
        """Runs when a session starts, for a `notify` or an `advise`."""

    def canaries(self, agent: Agent) -> list[Mapping[str, object]]:
        """Harmless calls with which `denywins prove` shows the policy at work: `name`, `stopped` and `safe`."""
        return []


_Class = TypeVar("_Class", bound=type[Policy])
_exported: list[type[Policy]] = []


def export_policy(policy: _Class) -> _Class:
    """Marks the component's one policy. Its name, version and description are those in pyproject.toml."""
    _exported.append(policy)
    return policy
