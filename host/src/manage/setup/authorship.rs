//! Which handlers `init` and `uninstall` may replace or remove: those that hold nothing of a person's.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::entry::{self, POWERSHELL_STARTS, SH_STARTS};

const LINES: [&str; 5] = ["command", "commandWindows", "bash", "powershell", "exec"];

/// All the words that stand around the call in the lines that `init` writes, or has written.
const PLUMBING: &str = "0 2 m s if not ne echo printf exit true dev null LASTEXITCODE Console Error WriteLine \
    systemMessage additional_context permissionDecision permissionDecisionReason deny";

/// Members that say how or when a handler runs. They are not carried over, since they could keep ours from
/// guarding.
const OVERRIDDEN: [&str; 12] = [
    "type",
    "args",
    "shell",
    "matcher",
    "if",
    "once",
    "async",
    "asyncRewake",
    "onFailure",
    "failClosed",
    "timeout",
    "timeoutSec",
];

/// `denywins hook` by any literal path, with its own options.
static CALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let word = r#"(?:'[^']*'|"(?:[^"$`\\]|[`\\].|\$\(\[char\]39\))*"|\\.|[^\s'"\\;&|=$`(){}<>])+"#;
    Regex::new(&format!(r"({word})\s+hook\b(?:\s+--(?:client|event|home)[ =]{word})*")).ok()
});

/// What a line says of a missing binary, in the words of any version.
static ADVICE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"denywins is missing or crashed[\w ,.:-]*").ok());

/// Whether the handler only runs denywins, and deals with its failure.
pub fn is_only_ours(handler: &Value) -> bool {
    let lines = LINES.iter().filter_map(|key| handler[key].as_str().map(str::to_owned));
    let lines: Vec<_> =
        if handler["args"].is_array() { entry::command_of(handler).into_iter().collect() } else { lines.collect() };
    entry::is_ours(handler) && lines.iter().all(|line| has_nothing_else(line))
}

fn has_nothing_else(line: &str) -> bool {
    let line = line.replace(&entry::copy_first_in_sh(), "").replace(&entry::copy_first_in_powershell(), "");
    let line = line.replace(POWERSHELL_STARTS, "").replace(SH_STARTS, "; ");
    let line = ADVICE.as_ref().map_or(line.as_str().into(), |advice| advice.replace_all(&line, ""));
    let without_ours = |call: &regex_lite::Captures| if call[1].contains(entry::BARE_PROGRAM) { "" } else { "other" };
    CALL.as_ref().is_some_and(|call| {
        let rest = call.replace_all(&line, without_ours);
        let mut words = rest.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        words.all(|word| PLUMBING.split(' ').any(|known| known == word))
    })
}

/// Carries over what a person added to an earlier handler of ours, such as `env` or a longer timeout.
pub fn keep_additions(old: &Value, new: &mut Value) {
    for (key, value) in old.as_object().into_iter().flatten() {
        let is_longer = key.starts_with("timeout") && new[key].as_f64().is_some_and(|own| Some(own) < value.as_f64());
        if is_longer || !LINES.contains(&key.as_str()) && !OVERRIDDEN.contains(&key.as_str()) {
            new[key] = value.clone();
        }
    }
}
