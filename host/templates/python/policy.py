from denywins import PASS, Agent, PathSet, Policy, ToolCall, Verdict, ask, changes, deny, export_policy, setting


@export_policy
class Frozen(Policy):
    EVENTS = ("before-tool",)
    EFFECTS = ("write", "delete")

    paths: PathSet = setting("Files that no agent may change.", PathSet(["migrations"]))

    def before_tool(self, call: ToolCall, agent: Agent) -> Verdict:
        for change in changes(call):
            if change.kind() != "checkout" and (hit := self.paths.touched_by(change)):
                stop = deny if hit.certain else ask
                return stop(f"{hit.shown} is frozen.", instead="Ask the user to change it.")
        return PASS
