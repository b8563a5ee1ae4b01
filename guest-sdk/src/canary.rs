//! The calls with which `denywins prove` shows a policy at work.

use serde::Serialize;
use serde_json::{Value, json};

/// A call that the policy must stop, beside one that it must let through.
///
/// Both must be harmless if they do run, because `denywins prove --live` sends them through a
/// real client to find out. A file that a canary makes has `denywins-canary` in its path.
#[derive(Clone, Debug, Serialize)]
pub struct Canary {
    name: String,
    stopped: Option<Probe>,
    safe: Option<Probe>,
    live: bool,
    expects: Option<&'static str>,
    unproven: Option<String>,
}

impl Canary {
    /// `name` says what is tried, such as "write under src".
    pub fn new(name: impl Into<String>, stopped: Probe, safe: Probe) -> Self {
        Self { name: name.into(), stopped: Some(stopped), safe: Some(safe), live: true, expects: None, unproven: None }
    }

    /// Stands for a rule that cannot be tried, so that a proof does not pass over it.
    pub fn unproven(name: impl Into<String>, why: impl Into<String>) -> Self {
        Self { name: name.into(), stopped: None, safe: None, live: false, expects: None, unproven: Some(why.into()) }
    }

    /// The first call must bring [advice](crate::host::advise), in place of a stop.
    pub fn advised(self) -> Self {
        Self { expects: Some("advice"), ..self }
    }

    /// The first call must be approved.
    pub fn approved(self) -> Self {
        Self { expects: Some("approve"), ..self }
    }

    /// The first call must be rewritten.
    pub fn rewritten(self) -> Self {
        Self { expects: Some("rewrite"), ..self }
    }

    /// Marks a canary that could do harm if it ran. It is only ever sent to the hook.
    pub fn hook_only(self) -> Self {
        Self { live: false, ..self }
    }
}

/// One call or other event of a [`Canary`]. Paths may be relative to the project root.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    tool: String,
    input: Value,
}

impl Probe {
    /// Any tool, by its name in Claude Code.
    pub fn tool(tool: impl Into<String>, input: Value) -> Self {
        Self { tool: tool.into(), input }
    }

    /// A shell command.
    pub fn shell(command: &str) -> Self {
        Self::tool("Bash", json!({ "command": command }))
    }

    /// A shell command that is judged and never runs, so that it is harmless whatever it is. It has no accesses.
    pub fn unreached(command: &str) -> Self {
        Self::shell(&format!("true || {{ {command}; }}"))
    }

    /// A shell command that ends in a path, which is quoted: `Probe::shell_on("rm --", &path)`.
    pub fn shell_on(start: &str, path: &str) -> Self {
        Self::shell(&format!("{start} '{}'", path.replace('\'', r"'\''")))
    }

    /// Writing a file.
    pub fn write(path: &str, content: &str) -> Self {
        Self::tool("Write", json!({ "file_path": path, "content": content }))
    }

    /// Reading a file.
    pub fn read(path: &str) -> Self {
        Self::tool("Read", json!({ "file_path": path }))
    }

    /// The event after this call.
    pub fn after(self) -> Self {
        Self { tool: format!("after:{}", self.tool), ..self }
    }

    /// A prompt of the user's.
    pub fn prompt(text: &str) -> Self {
        Self::tool("Prompt", json!({ "prompt": text }))
    }

    /// The start of a session.
    pub fn session_start() -> Self {
        Self::tool("SessionStart", json!({}))
    }
}

/// A command pattern with its globs filled in, and with nothing that a shell would act on.
pub(crate) fn command_for(pattern: &str) -> String {
    let (mut command, mut quote, mut rest) = (String::new(), None, pattern.chars());
    while let Some(c) = rest.next() {
        let c = match c {
            '*' if command.rsplit(' ').next().is_some_and(|word| word.starts_with('-')) => continue,
            '*' => {
                command.push_str("denywins-canary");
                continue;
            }
            '?' => 'x',
            '[' => {
                let class: String = rest.by_ref().take_while(|c| *c != ']').collect();
                class.chars().next().filter(|first| !"!'\"\\".contains(*first)).unwrap_or('_')
            }
            '\\' => '/',
            '\'' | '"' if quote.is_none_or(|open| open == c) => {
                quote = quote.xor(Some(c));
                c
            }
            _ if c.is_whitespace() => ' ',
            _ => c,
        };
        let special = match quote {
            None => "$`;&|<>(){}#!*?[",
            Some('"') => "$`",
            Some(_) => "",
        };
        command.extend(special.contains(c).then_some('\\').into_iter().chain([c]));
    }
    command
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_becomes_one_plain_command() {
        for (pattern, command) in [
            ("git push --force* *", "git push --force denywins-canary"),
            ("deploy-[a-c]? 'a;b' \"$x\"", "deploy-ax 'a;b' \"\\$x\""),
            ("echo a;}\nb #", "echo a\\;\\} b \\#"),
        ] {
            assert_eq!(super::command_for(pattern), command);
        }
    }
}
