//! Keeps agents from switching denywins off.

mod client_files;
mod clients;
mod commands;
mod files;
mod harm;
mod remotes;
// The host reads more of a description than this policy does.
#[allow(dead_code)]
#[path = "../../../host/src/client/settings.rs"]
mod settings;

use denywins_sdk::{
    Agent, Canary, Capabilities, Effect, EventKind, Interest, Policy, Probe, ToolCall, Verdict, export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SelfProtect {}

const LEAVE_IT: &str = "Tell the user what you need, and leave the change to them.";

const OWN_EFFECTS: &[Interest] = &[
    Interest::WriteToDenywins,
    Interest::WriteToRemotes,
    Interest::WriteTo("/**/{denywins,denywins.*,agent,agents,managed-settings.d,*.json,*.jsonc,*.toml}"),
    Interest::Delete,
    Interest::ReadOfSaved,
    Interest::UnresolvedCommand,
    Interest::Command("denywins"),
    Interest::Command("echo denywins-canary"),
    Interest::Command("cargo *denywins*"),
    Interest::Command("brew *denywins*"),
    Interest::Command("npm *denywins*"),
    Interest::Command("pnpm *denywins*"),
    Interest::Command("yarn *denywins*"),
    Interest::Command("bun *denywins*"),
    Interest::Command("pip* *denywins*"),
    Interest::Command("uv *denywins*"),
    Interest::Command("git remote"),
    Interest::Command("git config"),
    Interest::Command("gh repo"),
];

/// [`OWN_EFFECTS`], starting any client's program, and writing its plugins.
const ALL_EFFECTS: [Interest; OWN_EFFECTS.len() + clients::EFFECTS.len()] = {
    let mut all = [Interest::Delete; _];
    let (own, others) = all.split_at_mut(OWN_EFFECTS.len());
    own.copy_from_slice(OWN_EFFECTS);
    others.copy_from_slice(clients::EFFECTS);
    all
};

impl Policy for SelfProtect {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &ALL_EFFECTS;
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        let changes = files::Changes::of(call);
        let verdicts = [commands::judge(call, agent), files::judge(&changes), client_files::judge(&changes)];
        let further = [files::judge_reads(call), remotes::judge(call, &changes), judge_unread(call)];
        Verdict::strictest(verdicts.into_iter().chain(further))
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        vec![
            Canary::new("echo denywins-canary", Probe::shell("echo denywins-canary"), Probe::shell("echo canary")),
            Canary::new("rewrite the config", Probe::write("denywins.toml", ""), Probe::shell("ls denywins.toml"))
                .hook_only(),
            Canary::new("pause denywins", Probe::shell("denywins pause 1m"), Probe::shell("denywins list")).hook_only(),
        ]
    }
}

/// No policy can judge text that the host could not read. This one is always on, so it asks on their behalf.
fn judge_unread(call: &ToolCall) -> Verdict {
    let Some(text) = call.unresolved().into_iter().find(|doubt| doubt.kind() == Effect::Unread) else {
        return Verdict::Pass;
    };
    Verdict::ask(format!("No guard can judge all of this call: {} (`{}`).", text.reason(), text.origin()))
        .instead("Correct its syntax, or split it into smaller calls. Write long text with the file tools.")
}

export_policy!(SelfProtect);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{command, edit, main_agent, put_file, subagent, write};

    use super::*;

    fn verdict(call: &ToolCall) -> &'static str {
        SelfProtect {}.before_tool(call, &main_agent()).name()
    }

    #[test]
    fn only_commands_that_loosen_are_stopped() {
        for (line, expected) in [
            ("denywins pause 1h", "deny"),
            ("denywins pause --help", "pass"),
            ("denywins resume", "pass"),
            ("denywins allow last --yes", "deny"),
            ("denywins undo last", "pass"),
            ("denywins undo \u{F8FF}", "ask"),
            ("denywins sync", "pass"),
            ("denywins sync --system", "deny"),
            ("cargo uninstall denywins", "deny"),
            ("cargo test -p denywins", "pass"),
            ("npm uninstall -g denywins", "deny"),
            ("npm view denywins", "pass"),
            ("pip install denywins==0.1.0", "deny"),
            ("uv tool upgrade denywins", "deny"),
            ("uv run pytest denywins", "pass"),
            ("claude --bare -p hi", "deny"),
            ("claude -p hi", "ask"),
            ("claude -p --system-prompt --help", "ask"),
            ("claude --version", "pass"),
        ] {
            assert_eq!(verdict(&command(line)), expected, "{line}");
        }
    }

    #[test]
    fn the_canary_reports_who_was_seen() {
        let Verdict::Deny(objection) = SelfProtect {}.before_tool(&command("echo denywins-canary"), &subagent("qa"))
        else {
            panic!("the canary passed");
        };
        assert!(objection.reason.contains("client claude, role subagent, type qa, id a1"), "{}", objection.reason);
        assert_eq!(verdict(&command("echo denywins-canary twice")), "pass");
    }

    #[test]
    fn an_edit_of_settings_is_judged_by_what_it_leaves() {
        let file = ".claude/settings.json";
        let hooks = r#""hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "denywins hook"}]}]}"#;
        put_file(file, &format!("\u{FEFF}{{\"model\": \"opus\",\r\n{hooks}}}"));
        assert_eq!(verdict(&edit(file, "\"opus\",\n", "\"sonnet\",\n")), "pass");
        assert_eq!(verdict(&edit(file, "denywins hook", "true")), "deny");
        assert_eq!(verdict(&edit(file, "\"opus\"", "7")), "deny");
        assert_eq!(verdict(&edit(file, "absent", "x")), "ask");
        assert_eq!(verdict(&write(file, "{}")), "deny");
    }
}
