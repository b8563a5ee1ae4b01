import { PASS, ask, changes, definePolicy, deny, setting } from "./denywins/index.js";

export default definePolicy({
  events: ["before-tool"],
  effects: ["write", "delete"],
  settings: {
    paths: setting.paths("Files that no agent may change.", ["migrations"]),
  },

  beforeTool(call, agent, { paths }) {
    for (const change of changes(call)) {
      const hit = change.kind() !== "checkout" && paths.touchedBy(change);
      if (hit) {
        const stop = hit.certain ? deny : ask;
        return stop(`${hit.shown} is frozen.`, "Ask the user to change it.");
      }
    }
    return PASS;
  },
});
