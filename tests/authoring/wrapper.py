from typing import Literal, cast

import denywins
from denywins import Agent, AgentSet, ToolCall, Verdict, ask, deny, setting
from frozen import Frozen


@denywins.export_policy
class Wrapper(Frozen):
    EVENTS = denywins.Policy.EVENTS  # type: ignore[assignment]
    EFFECTS = ()  # type: ignore[assignment]
    CAPABILITIES = denywins.Capabilities(read=("note",), run=True, approve=True, rewrite=True)

    max_size: int = 1000
    tone: Literal["kind", "curt"] = setting("How it speaks.", "kind")
    words: list[str] = setting("What it says.", [])
    admins: AgentSet = setting("Whose calls it approves.", AgentSet([]))

    def validate(self) -> None:
        if self.max_size < 0:
            raise denywins.SettingsError("max-size", "it is negative")

    def before_tool(self, call: ToolCall, agent: Agent) -> Verdict:
        if (size := len(call.argument("content") or "")) > self.max_size:
            return ask(f"{size} characters", "")
        match call.command_line():
            case "settings":
                return ask(f"{self.max_size} {self.tone} {'+'.join(self.words)}", "")
            case "read":
                return deny(denywins.read_file("note") or "", "")
            case "rewrite":
                return denywins.rewrite(command="true")
            case "crash":
                raise ValueError("on purpose")
            case "forget":
                return cast(Verdict, None)
        return denywins.APPROVE if agent in self.admins else super().before_tool(call, agent)

    def before_stop(self, agent: Agent) -> Verdict:
        outcome = denywins.run(denywins.granted_commands()[0])
        return denywins.PASS if outcome.passed() else deny(outcome.output(), "Fix it.")

    def session_start(self, agent: Agent) -> None:
        denywins.notify(f"hello, {agent.role()}")
