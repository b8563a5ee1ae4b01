"""Typed settings: their schema for the manifest, and their checks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from . import wit

_Value = TypeVar("_Value")


class SettingsError(Exception):
    """What is wrong with one setting, such as `paths` or `paths[2]`."""

    def __init__(self, setting: str, message: str) -> None:
        super().__init__(f"{setting}: {message}")
        self.setting, self.message = setting, message


class PathSet:
    """Globs from the project root, `~` or `/`. A folder covers its contents, and `!` excludes."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)

    @cached_property
    def _compiled(self) -> wit.PathSet:
        return wit.PathSet(self.patterns)

    def touched_by(self, access: wit.Access) -> wit.Hit | None:
        """Where the access reaches the set: as named, through symlinks or below its path."""
        return self._compiled.touched_by(access)

    def holds(self, access: wit.Access) -> bool:
        """Whether all that the access reaches lies in the set."""
        return self._compiled.holds(access)

    def __contains__(self, path: str) -> bool:
        return self._compiled.contains(path)


def loss_of(
    subject: wit.Access | wit.Command, disposable: PathSet | None = None, disposable_if_ignored: PathSet | None = None
) -> wit.Loss:
    """What an access or a git command destroys, apart from untracked files in those sets. `save` keeps a copy."""
    return subject.loss((disposable or PathSet([]))._compiled, (disposable_if_ignored or PathSet([]))._compiled)


def exposures_of(call: wit.Event, closed: PathSet | None = None, opened: PathSet | None = None) -> list[wit.Exposure]:
    """Each way in which a call would give a secret away. All of a `closed` file counts, and none of an `opened` one."""
    return call.exposures((closed or PathSet([]))._compiled, (opened or PathSet([]))._compiled)


def mask(opened: PathSet | None = None) -> None:
    """After a tool, has the known secrets in its output replaced, apart from those of the `opened` files."""
    wit.mask((opened or PathSet([]))._compiled)


@dataclass(frozen=True)
class Confinement:
    """What comes of asking to `confine` a call."""

    is_confined: bool
    mixed_with: str | None = None
    """A command such as `git switch` that keeps the call from being confined, and could be a call of its own."""


def confine(paths: PathSet, instead: str) -> Confinement:
    """Has the call run with `paths` read-only, or else watches them. The policy's `effects` must name `confine`."""
    try:
        return Confinement(wit.confine(paths._compiled, instead))
    except wit.Err as error:
        return Confinement(is_confined=False, mixed_with=str(error.value))


def watch(paths: PathSet, instead: str) -> None:
    """Has the agent and the user told which of `paths` changed during the call, and the agent also `instead`."""
    wit.watch(paths._compiled, instead)


class CommandSet:
    """The leading words of commands, with globs, such as `git push --force`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)

    @cached_property
    def _compiled(self) -> wit.CommandSet:
        return wit.CommandSet(self.patterns)

    def touched_by(self, command: wit.Command) -> wit.Hit | None:
        """The test for a deny list: by any path to the program, with options anywhere and in any spelling."""
        return self._compiled.touched_by(command)

    def holds(self, command: wit.Command) -> bool:
        """The test for an allow list: the genuine program, with a pattern's words in their order."""
        return self._compiled.holds(command)

    def excepts(self, command: wit.Command) -> bool:
        """The test for exceptions to a deny list: like `holds`, with options anywhere."""
        return self._compiled.excepts(command)

    def allows_variable(self, command: wit.Command, name: str, value: str) -> bool:
        """Whether a pattern that holds the command starts with this variable, as `CI=* npm test` does."""
        return self._compiled.allows_variable(command, name, value)


class AgentSet:
    """Globs on the agent's type, `@main`, `@subagent` or `@unknown`."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = list(patterns)

    def __contains__(self, agent: wit.Agent) -> bool:
        return agent.matches(self.patterns)


REQUIRED: Any = object()


@dataclass
class _Declared:
    description: str
    default: object


def setting(description: str, default: _Value = REQUIRED) -> _Value:
    """Declares a setting, which is required unless it has a default. In the config, `_` in its name is `-`.

    Its type may be str, int, float, bool, a Literal, PathSet, CommandSet, AgentSet, or a list of one of these.
    """
    return cast(_Value, _Declared(description, default))


_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
_PATTERNS: dict[type, tuple[str, Callable[[str], None]]] = {
    PathSet: ("path-pattern", wit.check_path_pattern),
    CommandSet: ("command-pattern", wit.check_command_pattern),
    AgentSet: ("agent-pattern", wit.check_agent_pattern),
}


def _schema(kind: Any) -> dict[str, object]:
    if kind in _SCALARS:
        return {"type": _SCALARS[kind]}
    if kind in _PATTERNS:
        return {"type": "array", "items": {"type": "string", "format": _PATTERNS[kind][0]}}
    if get_origin(kind) is list:
        return {"type": "array", "items": _schema(get_args(kind)[0])}
    if get_origin(kind) is Literal:
        return {"enum": get_args(kind)}
    raise TypeError(f"a setting cannot have the type {kind}")


def _read(kind: Any, value: Any, place: str) -> Any:
    if kind in _SCALARS:
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise SettingsError(place, f"expected a value of type {_SCALARS[kind]}")
        return value
    if kind in _PATTERNS:
        for index, pattern in enumerate(_read(list[str], value, place)):
            try:
                _PATTERNS[kind][1](pattern)
            except wit.Err as error:
                raise SettingsError(f"{place}[{index}]", str(error.value)) from None
        return kind(value)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise SettingsError(place, f"expected one of {', '.join(map(str, get_args(kind)))}")
        return value
    if not isinstance(value, list):
        raise SettingsError(place, "expected a list")
    return [_read(get_args(kind)[0], item, f"{place}[{index}]") for index, item in enumerate(value)]


class Settings:
    """The settings that a class declares."""

    def __init__(self, policy: type) -> None:
        self._fields: dict[str, tuple[str, Any, _Declared]] = {}
        for attribute, kind in get_type_hints(policy).items():
            if get_origin(kind) is not ClassVar:
                value = getattr(policy, attribute, REQUIRED)
                declared = value if isinstance(value, _Declared) else _Declared("", value)
                self._fields[attribute.replace("_", "-")] = (attribute, kind, declared)

    def schema(self) -> dict[str, object]:
        properties, required = {}, []
        for name, (_, kind, declared) in self._fields.items():
            properties[name] = {**_schema(kind), "description": declared.description}
            if declared.default is REQUIRED:
                required.append(name)
            else:
                properties[name]["default"] = getattr(declared.default, "patterns", declared.default)
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def fill(self, policy: object, typed: dict[str, object]) -> None:
        """The host has refused unknown settings already."""
        for name, (attribute, kind, declared) in self._fields.items():
            value = _read(kind, typed[name], name) if name in typed else declared.default
            if value is REQUIRED:
                raise SettingsError(name, "it is required")
            setattr(policy, attribute, value)
