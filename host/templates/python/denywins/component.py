"""The component's exports. All that is outside a function runs during the build, and costs a call nothing."""

import dataclasses
import gc
import json
import tomllib
from pathlib import Path

import policy

from . import PASS, Policy, Prompt, _exported, wit
from .settings import Settings, SettingsError

if len(_exported) != 1:
    raise TypeError("policy.py must mark exactly one class with @export_policy")
_CLASS = _exported[0]
_SETTINGS = Settings(_CLASS)
for _event, _method in (("after-tool", "after_tool"), ("prompt", "before_prompt")):
    if getattr(_CLASS, _method) is not getattr(Policy, _method) and _event not in _CLASS.EVENTS:
        raise TypeError(f'{_method} would never be called: add "{_event}" to EVENTS')


def _manifest() -> str:
    folder = Path(policy.__file__).parent
    project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))["project"]
    manifest = {key: project.get(key, "") for key in ("name", "version", "description")}
    manifest["settings"] = _SETTINGS.schema()
    manifest["events"], manifest["effects"] = _CLASS.EVENTS, _CLASS.EFFECTS
    manifest["capabilities"] = dataclasses.asdict(_CLASS.CAPABILITIES)
    manifest["examples"] = json.loads((folder / "examples.json").read_bytes())
    return json.dumps(manifest)


_MANIFEST = _manifest()
# An instance lives for one call, and a collection would only touch pages of the snapshot.
gc.disable()


def _configured(settings: str) -> Policy:
    configured = _CLASS()
    _SETTINGS.fill(configured, {} if settings == "{}" else json.loads(settings))
    return configured


def _report(error: Exception) -> None:
    """There is no stderr, but the host shows a failed policy's last notice."""
    place, trace = "", error.__traceback__
    while trace:
        place = f"{Path(trace.tb_frame.f_code.co_filename).name}:{trace.tb_lineno}"
        trace = trace.tb_next
    wit.notify(f"{type(error).__name__}: {error} ({place})")


class WitWorld:
    def manifest(self) -> str:
        return _MANIFEST

    def validate(self, settings: str) -> None:
        try:
            _configured(settings).validate()
        except SettingsError as error:
            raise wit.Err(wit.SettingsError(error.setting, error.message)) from None
        except Exception as error:
            _report(error)
            raise

    def judge(self, settings: str, event: wit.Event) -> wit.Verdict:
        try:
            configured, agent = _configured(settings), event.agent()
            verdict = PASS
            match event.kind():
                case "before-tool":
                    verdict = configured.before_tool(event, agent)
                case "after-tool":
                    verdict = configured.after_tool(event, agent)
                case "prompt":
                    verdict = configured.before_prompt(Prompt(event), agent)
                case "stop":
                    verdict = configured.before_stop(agent)
                case "session-start":
                    configured.session_start(agent)
            if not isinstance(verdict, wit.Verdict):
                raise TypeError(f"the policy returned {verdict!r}, which is not a verdict such as PASS")
            return verdict
        except Exception as error:
            _report(error)
            raise

    def canaries(self, settings: str, agent: wit.Agent) -> str:
        return json.dumps(_configured(settings).canaries(agent))
