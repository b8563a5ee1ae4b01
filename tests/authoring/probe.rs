//! A policy that denies with what it sees of a call's last command, access and query, and restrains one program.

use denywins_sdk::serde_json::{Value, json};
use denywins_sdk::{
    Access, Agent, Command, CommandSet, Disposable, EventKind, Exposure, Interest, Loss, PathSet, Policy, Prompt,
    Repository, ToolCall, Verdict, export_policy, host,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Probe {
    commands: CommandSet,
}

fn of_repository(found: Option<Repository>) -> Value {
    json!(found.map(|git| json!({ "top": git.top(), "branch": git.branch(), "remotes": git.remotes() })))
}

fn of_loss(loss: impl FnOnce(&Disposable) -> Loss) -> Value {
    let loss = loss(&Disposable { always: PathSet::new(["**/*.log"]), if_ignored: PathSet::new(["build"]) });
    host::save(&loss);
    json!([loss.is_empty(), loss.files(), loss.references(), loss.tracked(), loss.can_be_saved(), loss.shown()])
}

fn of_command(command: &Command, set: &CommandSet) -> Value {
    json!({
        "subcommand": command.subcommand(),
        "options": command.options(),
        "forces": command.has_option("-f"),
        "operands": command.operands(),
        "folder": command.works_in(),
        "git": of_repository(command.repository()),
        "loss": of_loss(|disposable| command.loss(disposable)),
        "hit": set.touched_by(command).map(|hit| (hit.shown, hit.certain)),
        "tests": [set.holds(command), set.excepts(command), set.allows_variable(command, "CI", "1")],
    })
}

fn of_access(access: &Access) -> Value {
    json!({
        "path": access.relative_path(),
        "by": format!("{:?}", access.chosen_by()).to_lowercase(),
        "choice": access.choice().map(|by| (by.folder(), by.names(), by.command().map(|lister| lister.program()))),
        "redirect": access.is_redirect(),
        "given": access.is_text_given(),
        "names": access.names(),
        "added": access.added().map(|added| Vec::from_iter(added.into_iter().map(|part| (part.line, part.text)))),
        "ignored": access.is_ignored(),
        "loss": of_loss(|disposable| access.loss(disposable)),
        "texts": [access.old_text(), access.new_text()],
        "git": of_repository(access.repository()),
    })
}

fn of_exposure(found: &Exposure) -> Value {
    let [way, holder] = [format!("{:?}", found.way()), format!("{:?}", found.holder())].map(|name| name.to_lowercase());
    json!({
        "what": [way, holder, found.names(), found.path(), found.shown()],
        "by": [found.origin(), found.command().map(|by| by.program()), found.is_certain(), found.is_in_passing()],
        "exclusion": found.exclusion(),
        "write": found.write().map(|write| (write.relative_path(), found.stays_secret(), found.reaches_git())),
    })
}

impl Policy for Probe {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool, EventKind::AfterTool, EventKind::Prompt];
    const CAPABILITIES: denywins_sdk::Capabilities = denywins_sdk::Capabilities::NONE.read(&["note"]);
    const EFFECTS: &[Interest<'static>] = &[Interest::AnyCommand, Interest::Read, Interest::Write, Interest::Confine];

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        if !call.unseen().iter().any(|command| command.program() == "restrained") {
            return self.after_tool(call, agent);
        }
        host::watch(&PathSet::new(["tests"]), "Leave the tests.");
        match host::confine(&PathSet::new(["docs"]), "Leave the docs.") {
            host::Confinement::Confined => Verdict::Pass,
            host::Confinement::Mixed(command) => Verdict::deny(format!("Mixed with {command}")).instead(""),
            _ => Verdict::deny("Unconfined").instead(""),
        }
    }

    fn after_tool(&self, call: &ToolCall, _: &Agent) -> Verdict {
        host::mask(&PathSet::default());
        let exposures = call.exposures(&PathSet::new(["hidden"]), &PathSet::default());
        let seen = json!({
            "exposures": Vec::from_iter(exposures.iter().map(of_exposure)),
            "command": call.commands().last().map(|command| of_command(command, &self.commands)),
            "access": call.accesses().last().map(of_access),
            "connection": call.connections().last().map(|to| {
                json!([to.host(), to.port(), to.protocol(), to.is_loopback(), to.origin(), to.command().map(|by| by.position())])
            }),
            "in-memory": call.queries().last().map(|query| query.is_in_memory()),
            "result": [call.output(), call.has_failed()],
            "git": of_repository(call.repository()),
        });
        Verdict::deny(seen.to_string()).instead("")
    }

    fn before_prompt(&self, prompt: &Prompt, _: &Agent) -> Verdict {
        Verdict::deny(json!({ "prompt": prompt.text(), "git": of_repository(prompt.repository()) }).to_string()).instead("")
    }
}

export_policy!(Probe);
