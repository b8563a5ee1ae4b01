// denywins guards OpenCode through this plugin. `denywins init` writes it, and replaces any changes.
import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

const LAUNCH = {};

/** The hook's reply. It rejects if there is none. */
async function runHook(payload) {
  const [program, ...options] = [...LAUNCH.words, "--event", payload.hook_event_name];
  const PATH = [join(homedir(), LAUNCH.folder), process.env.PATH].filter(Boolean).join(delimiter);
  const settings = { env: { ...process.env, PATH }, timeout: LAUNCH.milliseconds, killSignal: "SIGKILL" };
  const printed = { stdout: "", stderr: "" };
  const status = await new Promise((resolve, reject) => {
    const hook = spawn(program, options, { ...settings, windowsHide: true }).on("error", reject).on("close", resolve);
    for (const stream of ["stdout", "stderr"]) {
      hook[stream].setEncoding("utf8").on("data", (text) => (printed[stream] += text));
    }
    // The hook may refuse a payload without reading all of it.
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload));
  }).catch(() => null);
  if (status === 0) return JSON.parse(printed.stdout || "{}");
  throw new Error((status === 2 && printed.stderr.trim()) || LAUNCH.cannotRun);
}

async function answerTo(request) {
  const { data, error } = await request;
  if (data) return data;
  throw new Error(`denywins got no answer from OpenCode (${JSON.stringify(error)}). Try again, or tell the user.`);
}

const sendingBack = (agent, text) => ({ agent, parts: [{ type: "text", text, metadata: { denywins: true } }] });

// OpenCode skips a plugin that throws while it loads, so all work waits for an event.
export const denywins = async ({ client, directory }) => {
  const sessions = new Map();
  const stops = new Set();
  // With a copy of this plugin for the user and one for the project, only one sends agents back.
  const inCharge = (globalThis[Symbol.for("denywins")] ??= new Map()).set(directory, sessions);
  const handlesStops = () => inCharge.get(directory) === sessions;
  let isEnding = false;

  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const { parentID, agent } = await answerTo(client.session.get({ path: { id } }));
      const main = parentID ? (await sessionOf(parentID)).main : id;
      if (!sessions.has(id)) sessions.set(id, { id, main, agent, isSubagent: Boolean(parentID) });
    }
    return sessions.get(id);
  }

  const notify = (message) => client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});

  async function send(event, sessionID, members) {
    const { id, main, agent, isSubagent } = await sessionOf(sessionID);
    const caller = { session_id: main, agent_id: isSubagent ? id : undefined, agent_type: agent };
    const place = { cwd: directory, opencode_directory: directory };
    const reply = await runHook({ hook_event_name: event, ...place, ...caller, ...members });
    if (reply.systemMessage) await notify(reply.systemMessage);
    return reply;
  }

  /** For the events on which a failure of the hook blocks nothing. */
  const report = (...event) => send(...event).catch((error) => notify(error.message).then(() => ({})));

  async function callOf({ tool, callID }, args) {
    // An MCP tool is named SERVER_TOOL, and nothing else marks it.
    const servers = tool.includes("_") ? Object.keys(await answerTo(client.mcp.status())) : [];
    return { tool_name: tool, tool_input: args, tool_use_id: callID, mcp_servers: servers };
  }

  async function before(input, { args }) {
    const reply = await send("tool.execute.before", input.sessionID, await callOf(input, args));
    if (reply.decision) throw new Error(reply.reason);
    // OpenCode ignores a new object.
    Object.assign(args, reply.args);
  }

  async function after(input, output) {
    if (!output) return;
    if (input.tool === "task" && !output.metadata?.background && handlesStops()) await holdSubagent(input, output);
    const isMcp = Array.isArray(output.content);
    const shown = isMcp ? { content: output.content, structuredContent: output.structuredContent } : { text: output.output };
    const resultType = output.metadata?.exit || output.isError ? "failure" : "success";
    const members = { ...(await callOf(input, input.args)), tool_response: { ...shown, resultType } };
    const { result = shown, advice } = await report("tool.execute.after", input.sessionID, members);
    if (isMcp) {
      output.content = [...result.content, ...(advice ? [{ type: "text", text: advice }] : [])];
      output.structuredContent = result.structuredContent;
    } else {
      output.output = advice ? `${result.text}\n\n${advice}` : result.text;
    }
  }

  /** Sends a subagent back for as long as its stop is refused. denywins limits how often that is. */
  async function holdSubagent({ args }, output) {
    const id = output.metadata?.sessionId;
    for (let repeated = false; id; repeated = true) {
      const { decision, reason } = await report("subagent.idle", id, { stop_hook_active: repeated });
      if (!decision) return;
      const body = { ...sendingBack(args.subagent_type, reason), model: output.metadata.model };
      const { info, parts } = await answerTo(client.session.prompt({ path: { id }, body }));
      if (info.error) return;
      const lastWords = parts.findLast((part) => part.type === "text")?.text ?? "";
      output.output += `\n\ndenywins sent the subagent back to work. Then it said:\n${lastWords}`;
    }
  }

  async function prompt({ sessionID }, { message, parts }) {
    const session = await sessionOf(sessionID);
    const isOurs = parts.some((part) => part.metadata?.denywins);
    Object.assign(session, { agent: message.agent, isSentBack: isOurs, wasCutShort: false, objection: undefined });
    if (session.isSubagent) {
      // A task's text can attach a file as @FILE, which OpenCode reads without a tool call.
      for (const { id, url } of parts.filter((part) => part.url?.startsWith("file:"))) {
        await before({ tool: "read", sessionID, callID: id }, { args: { filePath: fileURLToPath(url) } });
      }
    }
    if (session.isSubagent || isOurs) return;
    const briefing = session.hasStarted ? {} : await report("session.start", sessionID);
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
    const reply = await report("chat.message", sessionID, { prompt: typed.join("\n") });
    if (reply.decision) {
      await notify(reply.reason);
      throw new Error(reply.reason);
    }
    session.hasStarted = true;
    const text = [briefing.advice, reply.advice].filter(Boolean).join("\n\n");
    // Parts are ordered by their ids.
    const id = `${parts.at(-1)?.id ?? "prt_"}0`;
    if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
  }

  /** OpenCode cannot refuse a stop, so a new prompt sends the main agent back. */
  async function idle(session) {
    const { decision, reason } = await report("session.idle", session.id, { stop_hook_active: session.isSentBack });
    if (!decision) return;
    session.objection = reason;
    if (!isEnding) await client.session.promptAsync({ path: { id: session.id }, body: sendingBack(session.agent, reason) });
  }

  return {
    "tool.execute.before": before,
    "tool.execute.after": after,
    "chat.message": prompt,
    // The agent also changes without a prompt, as when a plan is approved. Other agents only make titles and summaries.
    "chat.params": async ({ sessionID, agent, message }) => {
      if (agent === message.agent) Object.assign(await sessionOf(sessionID), { agent, isAtWork: true });
    },
    event: async ({ event: { type, properties } }) => {
      const session = sessions.get(properties?.sessionID);
      // As when the user interrupts the agent.
      if (type === "session.error" && session) session.wasCutShort = true;
      if (type !== "session.idle" || !session?.isAtWork || session.isSubagent) return;
      session.isAtWork = false;
      if (session.wasCutShort || !handlesStops()) return;
      const stop = idle(session).catch((error) => notify(error.message));
      stops.add(stop);
      await stop;
      stops.delete(stop);
    },
    // `opencode run` ends at the first stop, so all that can be done there is to say so.
    dispose: async () => {
      isEnding = true;
      await Promise.all(stops);
      for (const { objection } of sessions.values()) {
        if (objection) console.error(`OpenCode ended before the agent could be sent back.\n${objection}`);
      }
    },
  };
};
