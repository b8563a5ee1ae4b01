//! Our hook as each client's settings spell it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{program, real};
use crate::client::Client;
use crate::client::description::{ClientEvent, filled};
use crate::event::EventKind;
use crate::hook::longest_time;
use crate::site::hook_copy;

/// What a committed file calls the binary, wherever a teammate keeps it.
pub const BARE_PROGRAM: &str = "denywins";

/// It stands in shell quotes and in JSON, so it has no quotes of its own.
pub(super) const CANNOT_RUN: &str = "denywins is missing or crashed, so every tool call is blocked. Install it by its install script, npm package or wheel and run denywins init, or run this in its checkout: cargo install --locked --path .";

/// One line serves both sh and PowerShell, since a committed file meets both. To sh, PowerShell's part
/// is a quoted word that `echo` throws away. To PowerShell, sh's part is a comment.
pub(super) const POWERSHELL_STARTS: &str = r"echo \'' > $null; ";
pub(super) const SH_STARTS: &str = " #' >/dev/null; ";

/// Makes the bare name find the hook's copy first. Gemini CLI would put the value of a plain `$HOME` or `$PATH` into the line,
/// quotes and all.
pub fn copy_first_in_sh() -> String {
    format!(r#"PATH="${{HOME-}}/{}:${{PATH-}}" "#, hook_copy::FOLDER)
}

pub(super) fn copy_first_in_powershell() -> String {
    let folder = hook_copy::FOLDER;
    format!(r#"${{env:PATH}} = "${{variable:HOME}}/{folder}$([IO.Path]::PathSeparator)${{env:PATH}}"; "#)
}

/// Covers the wait for the payload and a slow start, so that it is denywins that answers.
const MARGIN: Duration = Duration::from_secs(10);

pub fn own_binary() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find the path of this binary")
}

/// The lasting path of this binary: that of the hook's copy in `home`, if one is used. Otherwise a link to it on the
/// PATH is preferred, since that outlives an upgrade.
pub fn own_program(home: Option<&Path>) -> Result<String> {
    let own = own_binary()?;
    let path = match home.filter(|home| hook_copy::is_used(home, &own)) {
        Some(home) => hook_copy::path(home),
        None => program::find(BARE_PROGRAM).filter(|found| real(found) == real(&own)).unwrap_or(own),
    };
    let text = path.to_str().context("the path of this binary is not Unicode")?;
    // Every shell on Windows takes forward slashes, and Git Bash takes nothing else.
    Ok(if cfg!(windows) { text.replace('\\', "/") } else { text.to_owned() })
}

/// How the hook is started.
#[derive(Clone)]
pub struct Launch {
    pub program: String,
    /// The home of the user whose rules must hold, whatever environment the client gives the hook.
    pub home: Option<String>,
    pub on_windows: bool,
    /// This machine has the hook's copy, so a line that must stay one plain call looks there too.
    pub has_copy: bool,
    /// Only a client that blocks by itself when the binary is missing will read this handler.
    pub needs_no_shell: bool,
}

impl Launch {
    pub fn of(program: impl Into<String>) -> Self {
        Self { program: program.into(), home: None, on_windows: cfg!(windows), has_copy: false, needs_no_shell: false }
    }

    /// The same for one user's own settings, where the version of the client that reads them is known.
    pub fn for_installed(&self, client: Client) -> Self {
        let fails_closed =
            || client.version().zip(client.hook.fail_closed_since).is_some_and(|(own, first)| own >= first);
        // A client that drops `args` gives the program's path to a shell.
        let is_plain = self.program != BARE_PROGRAM && for_sh(&self.program) == self.program;
        Self {
            needs_no_shell: client.hook.handler_without_shell.is_some() && is_plain && fails_closed(),
            ..self.clone()
        }
    }

    /// The program and its arguments, for a start without a shell.
    pub(super) fn words(&self, client: Client) -> Vec<&str> {
        let home = self.home.iter().flat_map(|home| ["--home", home]);
        [&self.program, "hook", "--client", client.name()].into_iter().chain(home).collect()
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

pub(super) fn timeout(kind: EventKind) -> Duration {
    longest_time(kind) + MARGIN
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
    let (in_sh, in_powershell, call_operator) = match launch.program == BARE_PROGRAM {
        true => (copy_first_in_sh(), copy_first_in_powershell(), ""),
        false => (String::new(), String::new(), "& "),
    };
    let sh_call = launch.line(&arguments, for_sh);
    let sh = format!("{in_sh}{sh_call} || {fallback}");
    let powershell = |quote: fn(&str) -> String| {
        let explain = match client.canary.hides_stderr {
            true => quote(&refusal(CANNOT_RUN)),
            false => format!("[Console]::Error.WriteLine({})", quote(CANNOT_RUN)),
        };
        let check = format!("if (-not $?) {{ if ($LASTEXITCODE -ne 2) {{ {explain} }}; exit 2 }}; ");
        let (call, check) = (launch.line(&arguments, quote), if blocks { check.as_str() } else { "" });
        format!("{in_powershell}{call_operator}{call}; {check}exit 0")
    };
    // A client may append the payload as a here-document. Without the braces, that would go to the fallback.
    let either = format!("{POWERSHELL_STARTS}{}{SH_STARTS}{{ {sh}; }}", powershell(for_powershell_within_sh));
    let (words, seconds) = (launch.line(&arguments, for_powershell), timeout(event.kind).as_secs());
    let (in_sh, in_powershell) = if launch.has_copy { (&*in_sh, &*in_powershell) } else { ("", "") };
    let values = [
        ("sh", sh.into()),
        ("powershell", powershell(for_powershell).into()),
        ("either", either.into()),
        ("sh-call", format!("{in_sh}{sh_call}").into()),
        ("powershell-call", format!("{in_powershell}{call_operator}{words}").into()),
        ("program", launch.program.as_str().into()),
        ("arguments", launch.words(client).into_iter().skip(1).chain(named.split_whitespace()).collect()),
        ("powershell-words", words.into()),
        ("seconds", seconds.into()),
        ("milliseconds", (seconds * 1000).into()),
    ];
    let on_windows = hook.handler_on_windows.as_ref().filter(|_| launch.on_windows);
    let at_start = hook.handler_at_start.as_ref().filter(|_| event.kind == EventKind::SessionStart);
    // The other events are rare, and their line says how to install a missing binary.
    let is_frequent = matches!(event.kind, EventKind::BeforeTool | EventKind::AfterTool);
    let without_shell = hook.handler_without_shell.as_ref().filter(|_| launch.needs_no_shell && is_frequent);
    let mut template = without_shell.or(on_windows).or(at_start).unwrap_or(&hook.handler).clone();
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
    let command = sh_part(command);
    shlex::Shlex::new(command.strip_prefix(&copy_first_in_powershell()).unwrap_or(command))
        .skip_while(is_prelude)
        .collect()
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
