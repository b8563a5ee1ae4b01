// The component's exports. All that is outside a function runs during the build, and costs a call nothing.

import examples from "../examples.json";
import project from "../package.json";
import defined from "../policy.js";
import { PASS, SettingsError, notify } from "./index.js";

/** @import { Agent, Event } from "denywins:policy/facts@1.1.0" */

/** @type {import("./index.js").Policy<any>} */
const policy = defined;

const fields = Object.entries(policy.settings ?? {}).map(([member, setting]) => ({
  member,
  name: member.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
  ...setting,
}));

const manifestJson = JSON.stringify({
  name: project.name,
  version: project.version,
  description: project.description,
  settings: {
    type: "object",
    properties: Object.fromEntries(fields.map(({ name, schema }) => [name, schema])),
    required: fields.filter(({ schema }) => schema.default === undefined).map(({ name }) => name),
    additionalProperties: false,
  },
  events: policy.events,
  effects: policy.effects,
  capabilities: policy.capabilities,
  examples,
});

function configured(/** @type {string} */ json) {
  const typed = JSON.parse(json);
  return Object.fromEntries(fields.map(({ member, name, schema, read }) => [member, read(typed[name] ?? schema.default)]));
}

/** @type {(event: Event) => import("./index.js").Prompt} */
const promptOf = (event) => ({ text: () => event.prompt() ?? "", repository: () => event.repository() });

/** There is no stderr, but the host shows a failed policy's last notice. */
function reported(/** @type {unknown} */ error) {
  notify(String(error));
  return error;
}

export function manifest() {
  return manifestJson;
}

/** The host has refused unknown settings already. */
export function validate(/** @type {string} */ json) {
  try {
    const typed = JSON.parse(json);
    for (const { name, schema, check } of fields) {
      if (Object.hasOwn(typed, name)) check(typed[name], name);
      else if (schema.default === undefined) throw new SettingsError(name, "it is required");
    }
    policy.validate?.(configured(json));
  } catch (error) {
    throw error instanceof SettingsError ? { setting: error.setting, message: error.message } : reported(error);
  }
}

export function judge(/** @type {string} */ json, /** @type {Event} */ event) {
  try {
    const [kind, agent, settings] = [event.kind(), event.agent(), configured(json)];
    let verdict = PASS;
    if (kind === "before-tool" && policy.beforeTool) verdict = policy.beforeTool(event, agent, settings);
    if (kind === "after-tool" && policy.afterTool) verdict = policy.afterTool(event, agent, settings);
    if (kind === "prompt" && policy.beforePrompt) verdict = policy.beforePrompt(promptOf(event), agent, settings);
    if (kind === "stop" && policy.beforeStop) verdict = policy.beforeStop(agent, settings);
    if (kind === "session-start") policy.sessionStart?.(agent, settings);
    if (!verdict?.tag) throw new globalThis.TypeError(`the policy returned ${verdict}, which is not a verdict such as PASS`);
    return verdict;
  } catch (error) {
    throw reported(error);
  }
}

export function canaries(/** @type {string} */ json, /** @type {Agent} */ agent) {
  return JSON.stringify(policy.canaries?.(agent, configured(json)) ?? []);
}
