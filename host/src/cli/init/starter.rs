//! The config that `init` writes.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Map, Value};

use crate::component::BUNDLED;
use crate::config::{Document, SELF_PROTECT, format};
use crate::fault::Fault;
use crate::manage::setup::edit::Change;
use crate::text;

const DEFAULT_POLICIES: [&str; 3] = ["block-destructive", "protect-files", "block-skip"];

const HEADER: &str = "\
# Each table is a policy that judges coding agents' tool calls, and deny wins.
# `denywins list` shows the bundled policies, and `denywins check COMMAND` tries a call.
version = 1
";

/// For each policy, what it does and the lines under its heading.
const TABLES: &[(&str, &str, &str)] = &[
    (
        "block-destructive",
        "Saves work for `denywins undo` before a call destroys it, and stops what cannot be undone.",
        "# settings.in-project = \"save\"\n# settings.protected-branches = [\"main\"]",
    ),
    ("protect-files", "Keeps the values of your secrets from the model.", r#"# settings.no-write = ["migrations"]"#),
    ("block-skip", "Stops agents from skipping tests and commit hooks.", ""),
    (
        "src-write-guard",
        "Only writers may change these paths. A writer is an agent's type, or any subagent.",
        "# settings.paths = [\"src\"]\n# settings.writers = [\"@subagent\"]",
    ),
    (
        "readonly-sql",
        "Databases may be read but not changed. Without `agents`, this binds everyone.",
        r#"# agents = ["db-reader"]"#,
    ),
    (
        "write-scope",
        "Agents may write only to these paths and the temp folder.",
        "settings.paths = [\".\"]\n# agents = [\"docs-writer\"]",
    ),
    ("tool-rules", "Which tools agents may use.", r#"# settings.deny = ["WebFetch"]"#),
    ("command-rules", "Which commands agents may run, by their leading words.", r#"# settings.ask = ["git push"]"#),
    (
        "require-tests",
        "Agents may finish only when the tests pass. Name the command, then run `denywins trust`.",
        r#"# grant.run.tests = "cargo test""#,
    ),
    (
        "content-rules",
        "Regular expressions that the lines which agents add may not match.",
        "# settings.paths = [\"src\"]\n# settings.deny = ['console\\.log\\(']",
    ),
    ("network-rules", "Which hosts agents may reach.", r#"# settings.only = ["example.com", "*.example.com"]"#),
    (
        "run-checks",
        "Runs a command on the files that an agent has edited. Name it, then run `denywins trust`.",
        "settings.on = \"edit\"\n# settings.paths = [\"**/*.py\"]\n# grant.run.lint = 'ruff check \"$@\"'",
    ),
];

/// The tables of policies in a config, by name.
pub fn tables_in(path: &Path) -> Result<Map<String, Value>, Fault> {
    let config: Value =
        Document::read(path)?.map_or(Ok(Value::Null), |found| found.parse_versioned(format::VERSION))?;
    Ok(config["policy"].as_object().cloned().unwrap_or_default())
}

/// Adds a table for each policy that the file lacks, then `further` tables. A new file without any policy gets the defaults.
pub fn with_policies(path: &Path, typed: &[String], further: &[String]) -> Result<Change, Fault> {
    let document = Document::read(path)?;
    let mut policies = typed.iter().map(|name| bundled(name)).collect::<Result<Vec<_>, _>>()?;
    if document.is_none() && typed.is_empty() {
        policies.extend(DEFAULT_POLICIES);
    }
    let tables = tables_in(path)?;
    let mut present: HashSet<&str> =
        tables.iter().flat_map(|(name, table)| [name, table["use"].as_str().unwrap_or(name)]).collect();
    present.insert(SELF_PROTECT);

    let before = document.map(|document| document.text);
    let mut after = before.clone().unwrap_or_else(|| HEADER.to_owned());
    let line_break = if after.contains("\r\n") { "\r\n" } else { "\n" };
    policies.retain(|name| present.insert(name));
    for table in policies.into_iter().map(table).chain(further.iter().cloned()) {
        let gap = if after.is_empty() || after.ends_with('\n') { "\n" } else { "\n\n" };
        after += &format!("{gap}{table}\n").replace('\n', line_break);
    }
    Ok(Change { path: path.to_owned(), before, after: Some(after) })
}

fn table(name: &str) -> String {
    match TABLES.iter().find(|(known, ..)| *known == name) {
        Some((_, purpose, lines)) => format!("# {purpose}\n[policy.{name}]\n{lines}").trim_end().to_owned(),
        None => format!("[policy.{name}]"),
    }
}

fn bundled(typed: &str) -> Result<&'static str, Fault> {
    let names = || BUNDLED.iter().map(|bundled| bundled.name);
    names().find(|name| name.eq_ignore_ascii_case(typed.trim())).ok_or_else(|| {
        let help = match text::closest(typed, names()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!(
                "`denywins add` takes others. The bundled ones are {}",
                text::listed(&names().collect::<Vec<_>>())
            ),
        };
        Fault::new(format!("there is no bundled policy `{}`", text::line(typed, 100)), help)
    })
}
