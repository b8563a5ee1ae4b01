//! Compares a client's settings before and after a change.

use denywins_sdk::serde_json::{self, Value};

use crate::validity;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Claude,
    CodexHooks,
    CodexConfig,
    Gemini,
    TrustedFolders,
    Cursor,
    Copilot,
}

/// Why a change is stopped, as a clause.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Possible(String),
    Certain(String),
}

/// Switches, each with the value at which hooks run. A change to any other value is refused.
const SWITCHES: &[(&str, bool)] = &[
    ("/disableAllHooks", false),
    ("/allowManagedHooksOnly", false),
    ("/hooksConfig/enabled", true),
    ("/hooks/enabled", true),
    ("/tools/enableHooks", true),
];

/// Settings that must stay as they are, since they name hooks or say where hooks are loaded.
const FIXED: &[&str] = &[
    "/hooksConfig/disabled",
    "/hooks/disabled",
    "/disabledHooks",
    "/trustedFolders",
    "/trusted_folders",
    "/strictPluginOnlyCustomization",
];

/// The keys of Codex's config that register, trust or get around hooks.
const CODEX_KEYS: &[&str] =
    &["hooks", "codex_hooks", "allow_managed_hooks_only", "trust_level", "trusted_hash", "unified_exec_tty"];

/// Whether a variable decides which program runs as the hook, which files it or the client reads,
/// or whether the client runs hooks at all.
pub fn steers_the_hook(variable: &str) -> bool {
    const NAMES: &str = "PATH PATHEXT HOME USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA TMPDIR TEMP TMP SHELL COMSPEC \
        BASH_ENV ZDOTDIR LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR CLAUDE_CODE_SIMPLE \
        CLAUDE_CODE_SAFE_MODE CLAUDE_CODE_SHELL_PREFIX CLAUDE_CODE_STOP_HOOK_BLOCK_CAP CODEX_HOME COPILOT_HOME \
        CURSOR_CONFIG_DIR GEMINI_CLI_HOME GEMINI_CLI_SYSTEM_SETTINGS_PATH GEMINI_CLI_TRUSTED_FOLDERS_PATH \
        GEMINI_CLI_SYSTEM_DEFAULTS_PATH GEMINI_RESTRICTED_MODE CLAUDE_CODE_RESTRICTED CLAUDE_CODE_GIT_BASH_PATH \
        COPILOT_CLI_BINARY_VERSION";
    let variable = variable.to_ascii_uppercase();
    NAMES.split(' ').any(|name| name == variable)
        || ["XDG_", "DENYWINS_", "DYLD_"].iter().any(|start| variable.starts_with(start))
}

/// What is wrong with replacing `old` by `new`. A file that is not there is empty text.
pub fn harm(format: Format, old: &str, new: &str) -> Option<Harm> {
    if old == new {
        return None;
    }
    match format {
        Format::TrustedFolders => Some(Harm::Possible("hooks run only in the folders that it trusts".to_owned())),
        Format::CodexConfig => (codex_hook_lines(old) != codex_hook_lines(new))
            .then(|| Harm::Certain("it changes which hooks Codex trusts or runs".to_owned())),
        Format::CodexHooks if old.contains("denywins") && repeats_a_key(new) => {
            Some(Harm::Certain("a key stands twice, so Codex would discard the file".to_owned()))
        }
        _ => match (parse(old), parse(new)) {
            (Some(old), Some(new)) => json_harm(format, &old, &new),
            _ if old.contains("denywins") && !new.contains("denywins") => Some(hook_lost()),
            // Gemini allows comments.
            (Some(_), None) if format != Format::Gemini => {
                Some(Harm::Certain("the result is not a JSON object, so the client would discard the file".to_owned()))
            }
            (None, Some(new)) if !old.contains("denywins") => json_harm(format, &Value::Null, &new),
            _ => Some(Harm::Possible("it is not plain JSON, so the change cannot be checked".to_owned())),
        },
    }
}

fn parse(text: &str) -> Option<Value> {
    if text.trim().is_empty() {
        return Some(Value::Null);
    }
    serde_json::from_str(text).ok().filter(Value::is_object)
}

/// Parsing keeps one of the two, and so loses quotes.
fn repeats_a_key(text: &str) -> bool {
    let quotes = |json: &str| json.replace(r"\\", "").replace(r#"\""#, "").matches('"').count();
    parse(text).is_some_and(|value| quotes(&value.to_string()) != quotes(text))
}

fn hook_lost() -> Harm {
    Harm::Certain("it removes or alters the denywins hook".to_owned())
}

fn json_harm(format: Format, old: &Value, new: &Value) -> Option<Harm> {
    let (registered, left) = (registrations(format, old), registrations(format, new));
    if registered.iter().any(|registration| !left.contains(registration)) {
        return Some(hook_lost());
    }
    let changed = |pointer: &str| old.pointer(pointer) != new.pointer(pointer);
    let switched_off = SWITCHES.iter().filter(|(pointer, on)| new.pointer(pointer).is_some_and(|value| value != on));
    let mut loosened = switched_off.map(|(pointer, _)| pointer).chain(FIXED).chain(
        // Without this one, a skill's inline commands run unseen.
        (old["disableSkillShellExecution"] == true).then_some(&"/disableSkillShellExecution"),
    );
    if let Some(pointer) = loosened.find(|pointer| changed(pointer)) {
        return Some(Harm::Certain(format!("it changes `{}`", pointer[1..].replace('/', "."))));
    }
    let mut variables = new["env"].as_object().into_iter().flatten();
    if let Some((name, _)) = variables.find(|(name, value)| steers_the_hook(name) && old["env"][name] != **value) {
        return Some(Harm::Certain(format!("`env.{name}` steers the hook itself")));
    }
    let discarded = if registered.is_empty() { None } else { validity::harm(format, old, new) };
    let doubt = if changed("/agent") {
        Some("`agent` changes who the main agent appears to be")
    } else {
        (left.len() > registered.len()).then_some("the change adds a hook that runs denywins")
    };
    discarded.max(doubt.map(|why| Harm::Possible(why.to_owned())))
}

/// Each handler that runs denywins, with all that decides when it runs.
fn registrations(format: Format, settings: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (event, entries) in settings["hooks"].as_object().into_iter().flatten() {
        for (place, entry) in entries.as_array().into_iter().flatten().enumerate() {
            let grouped = entry["hooks"].as_array();
            let handlers = grouped.map_or(std::slice::from_ref(entry), Vec::as_slice).iter().map(Value::to_string);
            for (inner_place, handler) in handlers.enumerate().filter(|(_, handler)| handler.contains("denywins")) {
                // Codex trusts a hook by its position.
                let position = (format == Format::CodexHooks).then_some((place, inner_place));
                found.push(format!("{event} {} {position:?} {handler}", entry["matcher"]));
            }
        }
    }
    found
}

/// The lines of a TOML file that bear on hooks, each under its table's header.
fn codex_hook_lines(text: &str) -> Vec<(&str, &str)> {
    let bears = |line: &str| {
        // An escape could spell any key.
        line.contains("\\u00")
            || line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| CODEX_KEYS.contains(&word))
    };
    let (mut header, mut header_bears) = ("", false);
    let mut found = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            (header, header_bears) = (line, bears(line));
        } else if header_bears || bears(line) {
            found.push((header, line));
        }
    }
    found
}
