from typing import Literal, cast

import denywins
import probe
from denywins import Agent, AgentSet, CommandSet, Prompt, ToolCall, Verdict, ask, deny, setting
from frozen import Frozen


@denywins.export_policy
class Wrapper(Frozen):
    EVENTS = (*denywins.Policy.EVENTS, "after-tool", "prompt")  # type: ignore[assignment]
    EFFECTS = ("command", "read", "write", "confine")  # type: ignore[assignment]
    CAPABILITIES = denywins.Capabilities(read=("note",), run=True, approve=True, rewrite=True)

    max_size: int = 1000
    tone: Literal["kind", "curt"] = setting("How it speaks.", "kind")
    words: list[str] = setting("What it says.", [])
    admins: AgentSet = setting("Whose calls it approves.", AgentSet([]))
    commands: CommandSet = setting("With any, it only says what it sees.", CommandSet([]))

    def validate(self) -> None:
        if self.max_size < 0:
            raise denywins.SettingsError("max-size", "it is negative")

    def before_tool(self, call: ToolCall, agent: Agent) -> Verdict:
        if self.commands.patterns:
            return probe.restrain(call) or probe.of_call(call, self.commands)
        if (size := len(call.argument("content") or "")) > self.max_size:
            return ask(f"{size} characters", "")
        match call.command_line():
            case "settings":
                return ask(f"{self.max_size} {self.tone} {'+'.join(self.words)}", "")
            case "read":
                return deny(denywins.read_file("note") or "", "")
            case "echo > note":
                on, near = denywins.run_on("tests", call.accesses()), denywins.run_for("tests", call.commands()[0])
                return deny(f"{on and on.output()}{near.passed()}".lower(), "")
            case "rewrite":
                return denywins.rewrite(command="true")
            case "crash":
                raise ValueError("on purpose")
            case "forget":
                return cast(Verdict, None)
        return denywins.APPROVE if agent in self.admins else super().before_tool(call, agent)

    def after_tool(self, call: ToolCall, agent: Agent) -> Verdict:
        return probe.of_call(call, self.commands)

    def before_prompt(self, prompt: Prompt, agent: Agent) -> Verdict:
        return probe.of_prompt(prompt)

    def before_stop(self, agent: Agent) -> Verdict:
        outcome = denywins.run(denywins.granted_commands()[0])
        return denywins.PASS if outcome.passed() else deny(outcome.output(), "Fix it.")

    def session_start(self, agent: Agent) -> None:
        denywins.notify(f"hello, {agent.role()}")
