// The types of the policy interface. policy.wit says what each function means.

declare module "denywins:policy/facts@1.1.0" {
  export class Event {
    kind(): string;
    client(): string;
    agent(): Agent;
    tool(): string;
    input(): string;
    argument(name: string): string | undefined;
    commandLine(): string | undefined;
    delegate(): string | undefined;
    commands(): Command[];
    accesses(): Access[];
    queries(): Query[];
    connections(): Connection[];
    unresolved(): Unresolved[];
    unseen(): Command[];
    prompt(): string | undefined;
    output(): string | undefined;
    hasFailed(): boolean;
    repository(): Repository | undefined;
    exposures(closed: PathSet, open: PathSet): Exposure[];
  }
  export class Agent {
    role(): string;
    name(): string | undefined;
    id(): string | undefined;
    matches(patterns: string[]): boolean;
  }
  export class Command {
    program(): string;
    invokedAs(): string;
    arguments(): string[];
    globalOptions(): string[];
    environment(): [string, string][];
    directory(): string;
    stdin(): string | undefined;
    fedBy(): Command[];
    position(): number;
    parent(): Command | undefined;
    isWrapper(): boolean;
    remote(): string | undefined;
    script(): string | undefined;
    spans(): [number, number][];
    shown(): string;
    subcommand(): string | undefined;
    options(): [string, string | undefined][];
    hasOption(names: string[]): boolean;
    operands(): string[];
    worksIn(): string;
    repository(): Repository | undefined;
    loss(disposable: PathSet, disposableIfIgnored: PathSet): Loss;
  }
  export class Repository {
    top(): string;
    branch(): string | undefined;
    remotes(): [string, string][];
  }
  export class Access {
    kind(): string;
    manner(): string | undefined;
    path(): string;
    realPath(): string;
    shown(): string;
    isTree(): boolean;
    exists(): boolean;
    source(): string | undefined;
    before(): string | undefined;
    after(): string | undefined;
    origin(): string;
    command(): Command | undefined;
    relativePath(): string | undefined;
    chosenBy(): string;
    choice(): Choice | undefined;
    isRedirect(): boolean;
    names(): string[];
    added(): Passage[] | undefined;
    isTextGiven(): boolean;
    oldText(): string | undefined;
    newText(): string | undefined;
    repository(): Repository | undefined;
    isIgnored(): boolean;
    loss(disposable: PathSet, disposableIfIgnored: PathSet): Loss;
  }
  export class Loss {
    isEmpty(): boolean;
    files(): string[];
    references(): string[];
    tracked(): number;
    canBeSaved(): boolean;
    shown(): string;
  }
  export class Exposure {
    way(): string;
    holder(): string;
    names(): string[];
    path(): string | undefined;
    shown(): string;
    origin(): string;
    command(): Command | undefined;
    isCertain(): boolean;
    isInPassing(): boolean;
    exclusion(): string | undefined;
    write(): Access | undefined;
    staysSecret(): boolean;
    reachesGit(): boolean;
  }
  export class Choice {
    folder(): string;
    names(): string[];
    command(): Command | undefined;
  }
  export interface Passage {
    line: number;
    text: string;
  }
  export class Query {
    text(): string;
    dialect(): string | undefined;
    isInMemory(): boolean;
    origin(): string;
    command(): Command | undefined;
  }
  export class Connection {
    host(): string | undefined;
    port(): number | undefined;
    protocol(): string;
    isLoopback(): boolean;
    origin(): string;
    command(): Command | undefined;
  }

  export class Unresolved {
    kind(): string;
    reason(): string;
    origin(): string;
    access(): Access | undefined;
    command(): Command | undefined;
  }
  export interface Hit {
    shown: string;
    certain: boolean;
  }
  export class PathSet {
    constructor(patterns: string[]);
    touchedBy(access: Access): Hit | undefined;
    holds(access: Access): boolean;
    contains(path: string): boolean;
  }
  export class CommandSet {
    constructor(patterns: string[]);
    touchedBy(command: Command): Hit | undefined;
    holds(command: Command): boolean;
    excepts(command: Command): boolean;
    allowsVariable(command: Command, name: string, value: string): boolean;
  }
  export function checkCommandPattern(pattern: string): void;
  export function checkPathPattern(pattern: string): void;
  export function checkAgentPattern(pattern: string): void;
  export function place(name: string): string[];
}

declare module "denywins:policy/host@1.1.0" {
  export class Outcome {
    passed(): boolean;
    timedOut(): boolean;
    command(): string;
    output(): string;
  }
  export function notify(text: string): void;
  export function narrow(effects: string[]): void;
  export function advise(text: string): void;
  export function save(loss: import("denywins:policy/facts@1.1.0").Loss): void;
  export function mask(open: import("denywins:policy/facts@1.1.0").PathSet): void;
  export function confine(paths: import("denywins:policy/facts@1.1.0").PathSet, instead: string): boolean;
  export function watch(paths: import("denywins:policy/facts@1.1.0").PathSet, instead: string): void;
  export function readFile(path: string): string | undefined;
  export function grantedCommands(): string[];
  export function run(name: string): Outcome;
  export function runOn(name: string, files: import("denywins:policy/facts@1.1.0").Access[]): Outcome | undefined;
  export function runFor(name: string, command: import("denywins:policy/facts@1.1.0").Command): Outcome;
  export function unchangedSincePass(name: string): boolean;
}
