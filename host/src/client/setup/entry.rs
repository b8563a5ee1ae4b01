//! Our hook as each client's settings spell it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Moment, Product, program, real};
use crate::hook::{DEADLINE, STOP_DEADLINE};

/// What a committed file calls the binary, wherever a teammate keeps it.
pub const BARE_PROGRAM: &str = "denywins";

/// It stands in shell quotes and in JSON, so it has no quotes of its own.
pub(super) const CANNOT_RUN: &str = "denywins is missing or crashed, so every tool call is blocked. Install it with its install script, or in its checkout with: cargo install --locked --path .";

/// One line serves both sh and PowerShell, since a committed file meets both. To sh, PowerShell's part
/// is a quoted word that `echo` throws away. To PowerShell, sh's part is a comment.
pub(super) const POWERSHELL_STARTS: &str = r"echo \'' > $null; ";
pub(super) const SH_STARTS: &str = " #' >/dev/null; ";

/// Covers the wait for the payload and a slow start, so that it is denywins that answers.
const MARGIN: Duration = Duration::from_secs(10);

/// This binary's path. A link to it on the PATH is preferred, since that outlives an upgrade.
pub fn own_program() -> Result<String> {
    let own = std::env::current_exe().context("cannot find the path of this binary")?;
    let path = program::find(BARE_PROGRAM).filter(|found| real(found) == real(&own)).unwrap_or(own);
    let text = path.to_str().context("the path of this binary is not Unicode")?;
    // Every shell on Windows takes forward slashes, and Git Bash takes nothing else.
    Ok(if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() })
}

impl Moment {
    /// Whether a failure of the hook must block. On a stop, that would loop the agent.
    pub fn blocks(self) -> bool {
        matches!(self, Self::BeforeTool | Self::BeforeMcpTool)
    }

    /// When denywins gives up by itself.
    pub fn deadline(self) -> Duration {
        if matches!(self, Self::Stop | Self::SubagentStop) { STOP_DEADLINE } else { DEADLINE }
    }
}

/// How the hook is started.
pub struct Launch {
    pub program: String,
    /// The home of the user whose rules must hold, whatever environment the client gives the hook.
    pub home: Option<String>,
    pub on_windows: bool,
}

impl Launch {
    pub fn of(program: impl Into<String>) -> Self {
        Self { program: program.into(), home: None, on_windows: cfg!(windows) }
    }

    fn line(&self, arguments: &str, quote: fn(&str) -> String) -> String {
        let program = if self.program == BARE_PROGRAM { BARE_PROGRAM.to_owned() } else { quote(&self.program) };
        let home = self.home.as_deref().map(|home| format!(" --home {}", quote(home))).unwrap_or_default();
        format!("{program} {arguments}{home}")
    }
}

fn for_sh(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn for_powershell(word: &str) -> String {
    // PowerShell takes curly quotes for straight ones.
    let doubled = |c| std::iter::repeat_n(c, if "'\u{2018}\u{2019}\u{201A}\u{201B}".contains(c) { 2 } else { 1 });
    format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
}

/// The same without a single quote, so that it can stand inside sh's.
fn for_powershell_within_sh(word: &str) -> String {
    let escaped = |c| match c {
        '\'' => "$([char]39)".to_owned(),
        '$' | '`' | '"' | '\u{201C}' | '\u{201D}' | '\u{201E}' => format!("`{c}"),
        _ => c.to_string(),
    };
    format!("\"{}\"", word.chars().map(escaped).collect::<String>())
}

/// The item that goes into the list of `event`.
pub fn item(client: Product, event: &str, moment: Moment, launch: &Launch) -> Value {
    // A fault before the payload is read must know whether it may block.
    let named = if moment.blocks() && client != Product::Copilot { String::new() } else { format!(" --event {event}") };
    let arguments = format!("hook --client {}{named}", client.name());
    let call_operator = if launch.program == BARE_PROGRAM { "" } else { "& " };
    let fallback = match client {
        // Status 2 with a reason blocks in every client and version, whatever else it ignores.
        // Copilot CLI, which also runs Claude Code's hooks, takes the reason from stdout.
        Product::Claude | Product::Copilot if moment.blocks() => format!(
            r#"{{ [ $? = 2 ] || {{ m='{CANNOT_RUN}'; echo "$m" >&2; printf '{}' "$m"; }}; exit 2; }}"#,
            json!({ "permissionDecision": "deny", "permissionDecisionReason": "%s" })
        ),
        _ if moment.blocks() => format!("{{ [ $? = 2 ] || echo '{CANNOT_RUN}' >&2; exit 2; }}"),
        Product::Copilot => "true".to_owned(),
        Product::Cursor => format!("echo '{}'", json!({ "additional_context": CANNOT_RUN })),
        _ => format!("echo '{}'", json!({ "systemMessage": CANNOT_RUN })),
    };
    let sh = format!("{} || {fallback}", launch.line(&arguments, for_sh));
    let powershell = |quote: fn(&str) -> String| {
        let call = format!("{call_operator}{}", launch.line(&arguments, quote));
        let explain = match client {
            Product::Copilot => {
                quote(&json!({ "permissionDecision": "deny", "permissionDecisionReason": CANNOT_RUN }).to_string())
            }
            _ => format!("[Console]::Error.WriteLine({})", quote(CANNOT_RUN)),
        };
        let check = format!("if (-not $?) {{ if ($LASTEXITCODE -ne 2) {{ {explain} }}; exit 2 }}; ");
        format!("{call}; {}exit 0", if moment.blocks() { check.as_str() } else { "" })
    };
    // Cursor's CLI, which also runs Claude Code's hooks, appends the payload as a here-document.
    // Without the braces, that would go to the fallback.
    let in_either = format!("{POWERSHELL_STARTS}{}{SH_STARTS}{{ {sh}; }}", powershell(for_powershell_within_sh));
    let seconds = (moment.deadline() + MARGIN).as_secs();
    let mut handler = match client {
        Product::Claude => json!({ "type": "command", "command": in_either, "timeout": seconds }),
        Product::Codex => {
            let on_windows = format!("{call_operator}{}", launch.line(&arguments, for_powershell));
            json!({ "type": "command", "command": sh, "commandWindows": on_windows, "timeout": seconds })
        }
        // Cursor adds the call operator itself.
        Product::Cursor if launch.on_windows => {
            json!({ "command": launch.line(&arguments, for_powershell), "timeout": seconds })
        }
        // It wraps a command in more PowerShell, so that has to be one plain call, and `failClosed`
        // does the rest. The advice on a missing binary comes when the session starts.
        Product::Cursor if moment == Moment::SessionStart => json!({ "command": in_either, "timeout": seconds }),
        Product::Cursor => json!({ "command": launch.line(&arguments, for_sh), "timeout": seconds }),
        Product::Gemini => json!({ "type": "command", "command": in_either, "timeout": seconds * 1000 }),
        Product::Copilot => {
            json!({ "type": "command", "bash": sh, "powershell": powershell(for_powershell), "timeoutSec": seconds })
        }
    };
    match client {
        Product::Claude | Product::Codex if moment.blocks() => handler["onFailure"] = "block".into(),
        Product::Cursor if moment.blocks() => handler["failClosed"] = true.into(),
        _ => {}
    }
    if client.groups_handlers() { json!({ "hooks": [handler] }) } else { handler }
}

/// What sh runs of a line, which may also have a part for PowerShell.
pub fn sh_part(command: &str) -> &str {
    command.strip_prefix(POWERSHELL_STARTS).and_then(|rest| rest.split_once(SH_STARTS)).map_or(command, |(_, sh)| sh)
}

/// The shell line that a handler runs on this system.
pub fn command_of(handler: &Value) -> Option<String> {
    let keys = if cfg!(windows) { ["commandWindows", "powershell", "command"] } else { ["bash", "command", "exec"] };
    let command = keys.iter().find_map(|key| handler[key].as_str())?;
    let Some(arguments) = handler["args"].as_array() else { return Some(command.to_owned()) };
    shlex::try_join(std::iter::once(command).chain(arguments.iter().filter_map(Value::as_str))).ok()
}

/// The words of a shell line from its program on.
pub fn words(command: &str) -> Vec<String> {
    let is_prelude = |word: &String| {
        matches!(word.as_str(), "{" | "&" | "exec" | "env")
            || word.split_once('=').is_some_and(|(name, _)| !name.contains('/'))
    };
    shlex::Shlex::new(sh_part(command)).skip_while(is_prelude).collect()
}

/// Whether a handler starts with `denywins hook`, whoever wrote it and whatever else it does.
pub fn is_ours(handler: &Value) -> bool {
    let is_denywins = |word: &str| {
        Path::new(&word.replace('\\', "/"))
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(BARE_PROGRAM))
    };
    matches!(
        words(&command_of(handler).unwrap_or_default()).as_slice(),
        [program, command, ..] if is_denywins(program) && command.trim_end_matches(';') == "hook"
    )
}
