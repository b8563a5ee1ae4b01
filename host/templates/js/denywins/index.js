// Write a denywins policy in JavaScript: make `definePolicy({…})` the default export of policy.js.

export { place } from "denywins:policy/facts@1.1.0";
export { advise, grantedCommands, notify, readFile, run, runFor, runOn, save, unchangedSincePass } from "denywins:policy/host@1.1.0";
export { AgentSet, CommandSet, PathSet, SettingsError, confine, exposuresOf, lossOf, mask, setting, watch } from "./settings.js";

/** @import { Access, Agent, Event as ToolCall, Repository } from "denywins:policy/facts@1.1.0" */
/** @import { Setting } from "./settings.js" */

/**
 * @typedef {{ tag: "pass" | "approve" }
 *   | { tag: "rewrite", val: string }
 *   | { tag: "ask" | "deny", val: { reason: string, instead: string } }} Verdict
 */

/** @typedef {{ text(): string, repository(): Repository | undefined }} Prompt What the user sends. */

/**
 * @template S The values of the settings.
 * @typedef {object} Policy
 * @property {("before-tool" | "after-tool" | "prompt" | "stop" | "session-start")[]} [events] By default, all but
 *   `after-tool` and `prompt`.
 * @property {string[]} [effects] If not empty, the policy is loaded only for tool calls with one of these.
 * @property {{ read?: string[], run?: boolean, approve?: boolean, rewrite?: boolean, advise?: boolean }} [capabilities]
 * @property {{ [Name in keyof S]: Setting<S[Name]> }} [settings] In the config, `noRead` is `no-read`.
 * @property {(settings: S) => void} [validate] Checks what the types cannot, and throws a `SettingsError`.
 * @property {(call: ToolCall, agent: Agent, settings: S) => Verdict} [beforeTool] Judges a call before it runs.
 * @property {(call: ToolCall, agent: Agent, settings: S) => Verdict} [afterTool] The agent is told of an objection.
 * @property {(prompt: Prompt, agent: Agent, settings: S) => Verdict} [beforePrompt] An objection holds the prompt back.
 * @property {(agent: Agent, settings: S) => Verdict} [beforeStop] A denial sends the agent back to work.
 * @property {(agent: Agent, settings: S) => void} [sessionStart] For a `notify` or an `advise`.
 * @property {(agent: Agent, settings: S) => object[]} [canaries] Harmless calls for `denywins prove`.
 */

/**
 * Every call starts from the state in which the build left the program. An exception denies the call.
 * The policy's name, version and description are those in package.json.
 * @template S
 * @param {Policy<S>} policy
 */
export function definePolicy(policy) {
  const handlers = "beforeTool afterTool beforePrompt beforeStop sessionStart";
  const known = `events effects capabilities settings validate ${handlers} canaries`.split(" ");
  // A misspelt `beforeTool` would otherwise make a policy that passes everything.
  const unknown = Object.keys(policy).find((member) => !known.includes(member));
  if (unknown) throw new globalThis.TypeError(`a policy has no member ${unknown}: it has ${known.join(", ")}`);
  for (const [event, handler] of /** @type {const} */ ([["after-tool", "afterTool"], ["prompt", "beforePrompt"]])) {
    if (policy[handler] && !policy.events?.includes(event)) {
      throw new globalThis.TypeError(`${handler} would never be called: add "${event}" to events`);
    }
  }
  return policy;
}

/** Stands for a part of a path, word or query that is only known at run time. */
export const UNKNOWN = "\uf8ff";

/** @type {Verdict} No objection. The client's own permission checks decide. */
export const PASS = { tag: "pass" };

/** @type {Verdict} Skips the user's prompt. Needs the `approve` capability. */
export const APPROVE = { tag: "approve" };

/**
 * Blocks the call. The agent reads why, and what to do instead.
 * @type {(reason: string, instead: string) => Verdict}
 */
export const deny = (reason, instead = "") => ({ tag: "deny", val: { reason, instead } });

/**
 * Lets the user decide. Where a client cannot ask, this denies.
 * @type {(reason: string, instead: string) => Verdict}
 */
export const ask = (reason, instead = "") => ({ tag: "ask", val: { reason, instead } });

/**
 * Replaces members of the tool's input, such as `command`. Needs the `rewrite` capability.
 * @type {(members: Record<string, unknown>) => Verdict}
 */
export const rewrite = (members) => ({ tag: "rewrite", val: JSON.stringify(members) });

/**
 * Every write, delete and checkout, and then those whose path is only partly known.
 * @param {ToolCall} call
 * @returns {Access[]}
 */
export function changes(call) {
  const doubtful = call.unresolved().flatMap((doubt) => doubt.access() ?? []);
  return [...call.accesses(), ...doubtful].filter((access) => access.kind() !== "read");
}
