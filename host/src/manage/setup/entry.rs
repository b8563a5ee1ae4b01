//! Our hook as each client's settings spell it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{program, real};
use crate::client::Client;
use crate::client::description::{ClientEvent, filled};
use crate::event::EventKind;
use crate::hook::longest_time;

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
pub fn item(client: Client, event: &ClientEvent, launch: &Launch) -> Value {
    let (hook, blocks) = (&client.hook, event.kind.fails_closed());
    // A fault before the payload is read must know whether it may block, and some payloads do not say.
    let names_itself = client.canary.members.contains_key("hook_event_name");
    let named = if blocks && names_itself { String::new() } else { format!(" --event {}", event.name) };
    let arguments = format!("hook --client {}{named}", client.name());
    let refusal =
        |reason: &str| json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }).to_string();
    // Status 2 with a reason blocks in every client and version, whatever else it ignores.
    let fallback = match &hook.notice_key {
        _ if blocks && hook.refuses_on_stdout => format!(
            r#"{{ [ $? = 2 ] || {{ m='{CANNOT_RUN}'; echo "$m" >&2; printf '{}' "$m"; }}; exit 2; }}"#,
            refusal("%s")
        ),
        _ if blocks => format!("{{ [ $? = 2 ] || echo '{CANNOT_RUN}' >&2; exit 2; }}"),
        Some(key) => format!("echo '{}'", json!({ key: CANNOT_RUN })),
        None => "true".to_owned(),
    };
    let sh = format!("{} || {fallback}", launch.line(&arguments, for_sh));
    let call_operator = if launch.program == BARE_PROGRAM { "" } else { "& " };
    let powershell = |quote: fn(&str) -> String| {
        let explain = match client.canary.hides_stderr {
            true => quote(&refusal(CANNOT_RUN)),
            false => format!("[Console]::Error.WriteLine({})", quote(CANNOT_RUN)),
        };
        let check = format!("if (-not $?) {{ if ($LASTEXITCODE -ne 2) {{ {explain} }}; exit 2 }}; ");
        format!("{call_operator}{}; {}exit 0", launch.line(&arguments, quote), if blocks { check.as_str() } else { "" })
    };
    // A client may append the payload as a here-document. Without the braces, that would go to the fallback.
    let either = format!("{POWERSHELL_STARTS}{}{SH_STARTS}{{ {sh}; }}", powershell(for_powershell_within_sh));
    let (words, seconds) = (launch.line(&arguments, for_powershell), (longest_time(event.kind) + MARGIN).as_secs());
    let values = [
        ("sh", sh.into()),
        ("powershell", powershell(for_powershell).into()),
        ("either", either.into()),
        ("sh-call", launch.line(&arguments, for_sh).into()),
        ("powershell-call", format!("{call_operator}{words}").into()),
        ("powershell-words", words.into()),
        ("seconds", seconds.into()),
        ("milliseconds", (seconds * 1000).into()),
    ];
    let on_windows = hook.handler_on_windows.as_ref().filter(|_| launch.on_windows);
    let at_start = hook.handler_at_start.as_ref().filter(|_| event.kind == EventKind::SessionStart);
    let mut template = on_windows.or(at_start).unwrap_or(&hook.handler).clone();
    template.extend(hook.fail_closed.clone().into_iter().filter(|_| blocks));
    let handler = filled(&template.into(), &values);
    if client.settings.groups_handlers { json!({ "hooks": [handler] }) } else { handler }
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
