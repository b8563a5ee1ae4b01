"""What a policy sees of a call's last command, access and query, as probe.rs gives it."""

import json

from denywins import (
    PASS,
    Access,
    Command,
    CommandSet,
    Connection,
    Exposure,
    PathSet,
    Prompt,
    Repository,
    ToolCall,
    Verdict,
    confine,
    deny,
    exposures_of,
    loss_of,
    mask,
    save,
    watch,
)


def of_repository(git: Repository | None) -> object:
    return git and {"top": git.top(), "branch": git.branch(), "remotes": git.remotes()}


def of_loss(subject: Access | Command) -> object:
    loss = loss_of(subject, PathSet(["**/*.log"]), PathSet(["build"]))
    save(loss)
    return [loss.is_empty(), loss.files(), loss.references(), loss.tracked(), loss.can_be_saved(), loss.shown()]


def of_command(command: Command, listed: CommandSet) -> object:
    hit = listed.touched_by(command)
    return {
        "subcommand": command.subcommand(),
        "options": command.options(),
        "forces": command.has_option(["-f"]),
        "operands": command.operands(),
        "folder": command.works_in(),
        "git": of_repository(command.repository()),
        "loss": of_loss(command),
        "hit": hit and (hit.shown, hit.certain),
        "tests": [listed.holds(command), listed.excepts(command), listed.allows_variable(command, "CI", "1")],
    }


def of_access(access: Access) -> object:
    by, added = access.choice(), access.added()
    lister = by.command() if by else None
    return {
        "path": access.relative_path(),
        "by": access.chosen_by(),
        "choice": by and (by.folder(), by.names(), lister and lister.program()),
        "redirect": access.is_redirect(),
        "given": access.is_text_given(),
        "names": access.names(),
        "added": added and [(part.line, part.text) for part in added],
        "ignored": access.is_ignored(),
        "loss": of_loss(access),
        "texts": [access.old_text(), access.new_text()],
        "git": of_repository(access.repository()),
    }


def of_connection(to: Connection) -> object:
    by = to.command()
    return [to.host(), to.port(), to.protocol(), to.is_loopback(), to.origin(), by and by.position()]


def of_exposure(found: Exposure) -> object:
    write, command = found.write(), found.command()
    return {
        "what": [found.way(), found.holder(), found.names(), found.path(), found.shown()],
        "by": [found.origin(), command and command.program(), found.is_certain(), found.is_in_passing()],
        "exclusion": found.exclusion(),
        "write": write and [write.relative_path(), found.stays_secret(), found.reaches_git()],
    }


def restrain(call: ToolCall) -> Verdict | None:
    if all(command.program() != "restrained" for command in call.unseen()):
        return None
    watch(PathSet(["tests"]), "Leave the tests.")
    outcome = confine(PathSet(["docs"]), "Leave the docs.")
    if outcome.is_confined:
        return PASS
    return deny(f"Mixed with {outcome.mixed_with}" if outcome.mixed_with else "Unconfined", "")


def of_call(call: ToolCall, listed: CommandSet) -> Verdict:
    commands, accesses, queries = call.commands(), call.accesses(), call.queries()
    mask()
    seen = {
        "exposures": [of_exposure(found) for found in exposures_of(call, PathSet(["hidden"]))],
        "command": of_command(commands[-1], listed) if commands else None,
        "access": of_access(accesses[-1]) if accesses else None,
        "connection": next((of_connection(to) for to in reversed(call.connections())), None),
        "in-memory": queries[-1].is_in_memory() if queries else None,
        "result": [call.output(), call.has_failed()],
        "git": of_repository(call.repository()),
    }
    return deny(json.dumps(seen), "")


def of_prompt(prompt: Prompt) -> Verdict:
    return deny(json.dumps({"prompt": prompt.text(), "git": of_repository(prompt.repository())}), "")
