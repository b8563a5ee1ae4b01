import * as denywins from "./denywins/index.js";
import frozen from "./frozen.js";
import * as probe from "./probe.js";

const { ask, deny, setting } = denywins;

export default denywins.definePolicy({
  events: ["before-tool", "after-tool", "prompt", "stop", "session-start"],
  effects: ["command", "read", "write", "confine"],
  capabilities: { read: ["note"], run: true, approve: true, rewrite: true },
  settings: {
    ...frozen.settings,
    maxSize: setting.number("The most that it lets through.", 1000),
    tone: setting.choice("How it speaks.", ["kind", "curt"], "kind"),
    words: setting.strings("What it says.", []),
    admins: setting.agents("Whose calls it approves.", []),
    commands: setting.commands("With any, it only says what it sees.", []),
  },

  validate({ maxSize }) {
    if (maxSize < 0) throw new denywins.SettingsError("max-size", "it is negative");
  },

  beforeTool(call, agent, settings) {
    if (settings.commands.patterns.length) return probe.restrain(call) ?? probe.ofCall(call, settings.commands);
    const size = call.argument("content")?.length ?? 0;
    if (size > settings.maxSize) return ask(`${size} characters`, "");
    switch (call.commandLine()) {
      case "settings":
        return ask(`${settings.maxSize} ${settings.tone} ${settings.words.join("+")}`, "");
      case "read":
        return deny(denywins.readFile("note"), "");
      case "echo > note":
        return deny(denywins.runOn("tests", call.accesses()).output() + denywins.runFor("tests", call.commands()[0]).passed(), "");
      case "rewrite":
        return denywins.rewrite({ command: "true" });
      case "crash":
        throw new Error("on purpose");
      case "forget":
        return;
    }
    return settings.admins.contains(agent) ? denywins.APPROVE : frozen.beforeTool(call, agent, settings);
  },

  afterTool: (call, _, { commands }) => probe.ofCall(call, commands),
  beforePrompt: probe.ofPrompt,

  beforeStop() {
    const outcome = denywins.run(denywins.grantedCommands()[0]);
    return outcome.passed() ? denywins.PASS : deny(outcome.output(), "Fix it.");
  },

  sessionStart(agent) {
    denywins.notify(`hello, ${agent.role()}`);
  },
});
