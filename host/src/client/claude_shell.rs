//! How Claude Code runs a shell command. Only `CLAUDE_ENV_FILE` and the settings are documented.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Payload, Shell};

const BEFORE_COMMAND: &str = " && eval ";
const AFTER_COMMAND: &str = " && pwd -P >| ";
/// Other hooks' lines come before the command, and could hold the same words.
const MAX_FALSE_STARTS: usize = 16;

pub(super) struct ClaudeShell;

impl Shell for ClaudeShell {
    fn prelude_file(&self) -> Option<PathBuf> {
        env::var_os("CLAUDE_ENV_FILE").map(PathBuf::from).filter(|file| file.is_absolute())
    }

    fn process_id(&self) -> Option<u32> {
        env::var("CLAUDE_PID").ok()?.parse().ok()
    }

    /// The script ends in `&& eval COMMAND [< /dev/null] && pwd -P >| FILE`, with the command as one word.
    fn command_in(&self, script: &str) -> Option<String> {
        let (start, _) = script.rsplit_once(AFTER_COMMAND)?;
        let start = start.strip_suffix(" < /dev/null").unwrap_or(start);
        start.match_indices(BEFORE_COMMAND).take(MAX_FALSE_STARTS).find_map(|(at, _)| {
            let [command] = shlex::split(&start[at + BEFORE_COMMAND.len()..])?.try_into().ok()?;
            Some(command)
        })
    }

    fn has_own_sandbox(&self, settings: &[Value]) -> bool {
        let is_on = |settings: &Value| settings["sandbox"]["enabled"].as_bool();
        self.settings_option().as_ref().and_then(is_on).or_else(|| settings.iter().rev().find_map(is_on)) == Some(true)
    }

    fn transcript(&self, payload: &Payload) -> Option<PathBuf> {
        let main = Path::new(payload.get("transcript_path")?.as_str()?);
        Some(match payload.get("agent_id").and_then(Value::as_str) {
            Some(agent) => main.with_extension("").join(format!("subagents/agent-{agent}.jsonl")),
            None => main.to_owned(),
        })
    }

    fn tells_of_failure(&self, line: &str, call_id: &str) -> bool {
        let is_failure = |block: &Value| block["tool_use_id"] == call_id && block["is_error"] == true;
        line.contains(call_id)
            && serde_json::from_str::<Value>(line)
                .is_ok_and(|entry| entry["message"]["content"].as_array().is_some_and(|all| all.iter().any(is_failure)))
    }

    fn script_folders(&self) -> &'static [&'static str] {
        &["shell-snapshots", "session-env"]
    }
}

impl ClaudeShell {
    /// What the client was given with `--settings`: JSON, or a file of it.
    fn settings_option(&self) -> Option<Value> {
        let process = PathBuf::from(format!("/proc/{}", self.process_id()?));
        let line = String::from_utf8(fs::read(process.join("cmdline")).ok()?).ok()?;
        let (_, rest) = line.rsplit_once("\0--settings")?;
        let given = rest.strip_prefix(['\0', '='])?.split('\0').next()?;
        let in_file = || crate::paths::Disk::read(process.join("cwd").join(given), 1 << 20).ok();
        serde_json::from_str(given).ok().or_else(|| serde_json::from_slice(&in_file()?).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_whatever_it_or_other_hooks_say() {
        let script = |end: &str| format!("source x || true && export A=1 && eval \"$(tool)\"\n: && eval {end}");
        for (end, expected) in [
            ("ls < /dev/null && pwd -P >| /tmp/cwd", Some("ls")),
            ("' cat < /dev/null' && pwd -P >| /tmp/cwd", Some(" cat < /dev/null")),
            (r#"'echo '"'"'a b'"'"' \n é #' < /dev/null && pwd -P >| /tmp/cwd"#, Some(r"echo 'a b' \n é #")),
            ("'make && eval ls && pwd -P >| x' && pwd -P >| /tmp/cwd", Some("make && eval ls && pwd -P >| x")),
            ("'make'; pwd > /tmp/cwd", None),
        ] {
            assert_eq!(ClaudeShell.command_in(&script(end)).as_deref(), expected, "{end}");
        }
    }
}
