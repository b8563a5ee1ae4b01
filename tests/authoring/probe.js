// What a policy sees of a call's last command, access and query, as probe.rs gives it.

import { PASS, PathSet, confine, deny, exposuresOf, lossOf, mask, save, watch } from "./denywins/index.js";

const told = (seen) => deny(JSON.stringify(seen, (_, value) => value ?? null), "");

const ofRepository = (git) => git && { top: git.top(), branch: git.branch(), remotes: git.remotes() };

function ofLoss(subject) {
  const loss = lossOf(subject, new PathSet(["**/*.log"]), new PathSet(["build"]));
  save(loss);
  return [loss.isEmpty(), loss.files(), loss.references(), loss.tracked(), loss.canBeSaved(), loss.shown()];
}

function ofCommand(command, listed) {
  const hit = listed.touchedBy(command);
  return {
    subcommand: command.subcommand(),
    options: command.options(),
    forces: command.hasOption(["-f"]),
    operands: command.operands(),
    folder: command.worksIn(),
    git: ofRepository(command.repository()),
    loss: ofLoss(command),
    hit: hit && [hit.shown, hit.certain],
    tests: [listed.holds(command), listed.excepts(command), listed.allowsVariable(command, "CI", "1")],
  };
}

function ofAccess(access) {
  const by = access.choice();
  return {
    path: access.relativePath(),
    by: access.chosenBy(),
    choice: by && [by.folder(), by.names(), by.command()?.program()],
    redirect: access.isRedirect(),
    given: access.isTextGiven(),
    names: access.names(),
    added: access.added()?.map((part) => [part.line, part.text]),
    ignored: access.isIgnored(),
    loss: ofLoss(access),
    texts: [access.oldText(), access.newText()],
    git: ofRepository(access.repository()),
  };
}

const ofConnection = (to) => [to.host(), to.port(), to.protocol(), to.isLoopback(), to.origin(), to.command()?.position()];

const ofExposure = (found) => ({
  what: [found.way(), found.holder(), found.names(), found.path(), found.shown()],
  by: [found.origin(), found.command()?.program(), found.isCertain(), found.isInPassing()],
  exclusion: found.exclusion(),
  write: found.write() && [found.write().relativePath(), found.staysSecret(), found.reachesGit()],
});

export function restrain(call) {
  if (!call.unseen().some((command) => command.program() === "restrained")) return undefined;
  watch(new PathSet(["tests"]), "Leave the tests.");
  const { isConfined, mixedWith } = confine(new PathSet(["docs"]), "Leave the docs.");
  return isConfined ? PASS : deny(mixedWith ? `Mixed with ${mixedWith}` : "Unconfined", "");
}

export function ofCall(call, listed) {
  const [command, access] = [call.commands().at(-1), call.accesses().at(-1)];
  mask();
  return told({
    exposures: exposuresOf(call, new PathSet(["hidden"])).map(ofExposure),
    command: command && ofCommand(command, listed),
    access: access && ofAccess(access),
    connection: call.connections().map(ofConnection).at(-1),
    "in-memory": call.queries().at(-1)?.isInMemory(),
    result: [call.output(), call.hasFailed()],
    git: ofRepository(call.repository()),
  });
}

export const ofPrompt = (prompt) => told({ prompt: prompt.text(), git: ofRepository(prompt.repository()) });
