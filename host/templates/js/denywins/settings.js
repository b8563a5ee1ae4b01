// Typed settings: their schema for the manifest, and their checks.

import {
  CommandSet as HostCommandSet,
  PathSet as HostPathSet,
  checkAgentPattern,
  checkCommandPattern,
  checkPathPattern,
} from "denywins:policy/facts@1.1.0";
import { confine as hostConfine, mask as hostMask, watch as hostWatch } from "denywins:policy/host@1.1.0";

/** @import { Access, Agent, Command } from "denywins:policy/facts@1.1.0" */

/**
 * @template Value
 * @typedef {object} Setting
 * @property {{ default?: unknown, [keyword: string]: unknown }} schema
 * @property {(typed: any, place: string) => void} check
 * @property {(typed: any) => Value} read
 */

// jco swaps a bare `Error` for a large imitation of Node's.

/** What is wrong with one setting, such as `paths` or `paths[2]`. */
export class SettingsError extends globalThis.Error {
  constructor(/** @type {string} */ setting, /** @type {string} */ message) {
    super(message);
    this.setting = setting;
  }
}

/** Globs from the project root, `~` or `/`. A folder covers its contents, and `!` excludes. */
export class PathSet {
  /** @type {HostPathSet | undefined} Made on first use, since there is no host during the build. */
  #compiled;

  constructor(/** @type {string[]} */ patterns) {
    this.patterns = patterns;
  }

  get #set() {
    return (this.#compiled ??= new HostPathSet(this.patterns));
  }

  /** Where the access reaches the set: as named, through symlinks or below its path. */
  touchedBy(/** @type {Access} */ access) {
    return this.#set.touchedBy(access);
  }

  /** Whether all that the access reaches lies in the set. */
  holds(/** @type {Access} */ access) {
    return this.#set.holds(access);
  }

  contains(/** @type {string} */ path) {
    return this.#set.contains(path);
  }

  /** What an access or a git command destroys, apart from untracked files in those sets. `save` keeps a copy. */
  static lossOf(/** @type {Access | Command} */ subject, disposable = new PathSet([]), disposableIfIgnored = new PathSet([])) {
    return subject.loss(disposable.#set, disposableIfIgnored.#set);
  }

  /** Each way in which a call would give a secret away. All of a `closed` file counts, and none of an `open` one. */
  static exposuresOf(/** @type {import("denywins:policy/facts@1.1.0").Event} */ call, closed = new PathSet([]), open = new PathSet([])) {
    return call.exposures(closed.#set, open.#set);
  }

  /** After a tool, has the known secrets in its output replaced, apart from those of the `open` files. */
  static mask(open = new PathSet([])) {
    hostMask(open.#set);
  }

  /**
   * Has the call run with `paths` read-only, or else watches them. The policy's `effects` must name `confine`.
   * `mixedWith` is a command such as `git switch` that keeps the call from being confined, and could be a call of its own.
   * @returns {{ isConfined: boolean, mixedWith?: string }}
   */
  static confine(/** @type {PathSet} */ paths, /** @type {string} */ instead) {
    try {
      return { isConfined: hostConfine(paths.#set, instead) };
    } catch (/** @type {any} */ error) {
      if (typeof error.payload !== "string") throw error;
      return { isConfined: false, mixedWith: error.payload };
    }
  }

  /** Has the agent and the user told which of `paths` changed during the call, and the agent also `instead`. */
  static watch(/** @type {PathSet} */ paths, /** @type {string} */ instead) {
    hostWatch(paths.#set, instead);
  }
}

export const { confine, exposuresOf, lossOf, mask, watch } = PathSet;

/** The leading words of commands, with globs, such as `git push --force`. */
export class CommandSet {
  /** @type {HostCommandSet | undefined} Made on first use, since there is no host during the build. */
  #compiled;

  constructor(/** @type {string[]} */ patterns) {
    this.patterns = patterns;
  }

  get #set() {
    return (this.#compiled ??= new HostCommandSet(this.patterns));
  }

  /** The test for a deny list: by any path to the program, with options anywhere and in any spelling. */
  touchedBy(/** @type {Command} */ command) {
    return this.#set.touchedBy(command);
  }

  /** The test for an allow list: the genuine program, with a pattern's words in their order. */
  holds(/** @type {Command} */ command) {
    return this.#set.holds(command);
  }

  /** The test for exceptions to a deny list: like `holds`, with options anywhere. */
  excepts(/** @type {Command} */ command) {
    return this.#set.excepts(command);
  }

  /** Whether a pattern that holds the command starts with this variable, as `CI=* npm test` does. */
  allowsVariable(/** @type {Command} */ command, /** @type {string} */ name, /** @type {string} */ value) {
    return this.#set.allowsVariable(command, name, value);
  }
}

/** Globs on the agent's type, `@main`, `@subagent` or `@unknown`. */
export class AgentSet {
  constructor(/** @type {string[]} */ patterns) {
    this.patterns = patterns;
  }

  contains(/** @type {Agent} */ agent) {
    return agent.matches(this.patterns);
  }
}

/** @type {(type: string) => (description: string, fallback?: any) => Setting<any>} */
const scalar = (type) => (description, fallback) => ({
  schema: { type, description, default: fallback },
  check(typed, place) {
    if (typeof typed !== type) throw new SettingsError(place, `expected a ${type}`);
  },
  read: (typed) => typed,
});

/**
 * @type {<Value>(read: (items: string[]) => Value, format?: string, checkItem?: (item: string) => void)
 *   => (description: string, fallback?: string[]) => Setting<Value>}
 */
const list = (read, format, checkItem) => (description, fallback) => ({
  schema: { type: "array", items: { type: "string", format }, description, default: fallback },
  check(typed, place) {
    if (!Array.isArray(typed)) throw new SettingsError(place, "expected a list");
    typed.forEach((item, index) => {
      if (typeof item !== "string") throw new SettingsError(`${place}[${index}]`, "expected a string");
      try {
        checkItem?.(item);
      } catch (/** @type {any} */ error) {
        throw new SettingsError(`${place}[${index}]`, error.payload);
      }
    });
  },
  read,
});

/** The kinds of setting. Each takes a description and a default, without which the setting is required. */
export const setting = {
  /** @type {(description: string, fallback?: string) => Setting<string>} */
  string: scalar("string"),
  /** @type {(description: string, fallback?: number) => Setting<number>} */
  number: scalar("number"),
  /** @type {(description: string, fallback?: boolean) => Setting<boolean>} */
  boolean: scalar("boolean"),
  strings: list((items) => items),
  paths: list((patterns) => new PathSet(patterns), "path-pattern", checkPathPattern),
  commands: list((patterns) => new CommandSet(patterns), "command-pattern", checkCommandPattern),
  agents: list((patterns) => new AgentSet(patterns), "agent-pattern", checkAgentPattern),
  /** @type {<const T extends string>(description: string, choices: T[], fallback?: NoInfer<T>) => Setting<T>} */
  choice: (description, choices, fallback) => ({
    schema: { enum: choices, description, default: fallback },
    check(typed, place) {
      if (!choices.includes(typed)) throw new SettingsError(place, `expected one of ${choices.join(", ")}`);
    },
    read: (typed) => typed,
  }),
};
