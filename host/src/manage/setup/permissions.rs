//! Puts the simple rules of Claude Code's `permissions.deny` into the settings of bundled policies.

use std::collections::BTreeMap;

use crate::syntax::command_pattern::CommandPattern;
use crate::syntax::path_pattern::Pattern;

/// A setting that takes such rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Commands,
    Unreadable,
    Unwritable,
    Tools,
    Hosts,
}

/// How a table's name ends, its policy, what keeps it from judging more than the rules did, and its lists.
type Table = (&'static str, &'static str, &'static str, &'static [(List, &'static str)]);

const TABLES: [Table; 4] = [
    ("commands", "command-rules", "", &[(List::Commands, "deny")]),
    (
        "files",
        "protect-files",
        "settings.secrets = false\n",
        &[(List::Unreadable, "no-read"), (List::Unwritable, "no-write")],
    ),
    ("tools", "tool-rules", "", &[(List::Tools, "deny")]),
    ("hosts", "network-rules", "settings.unresolved = \"pass\"\n", &[(List::Hosts, "deny")]),
];

/// One file's list, sorted into what a config can say and what it cannot.
#[derive(Default)]
pub struct Translation {
    pub brought: Vec<String>,
    /// Each with the reason.
    pub left: Vec<(String, &'static str)>,
    lists: BTreeMap<List, Vec<String>>,
}

impl Translation {
    /// `source_folder` is what a path that starts with one slash starts from: empty, or ending in a slash.
    pub fn of<'a>(rules: impl Iterator<Item = &'a str>, source_folder: &str) -> Self {
        let mut translation = Self::default();
        for rule in rules.map(str::trim) {
            match translate(rule, source_folder) {
                Ok((list, pattern)) => {
                    translation.lists.entry(list).or_default().push(pattern);
                    translation.brought.push(rule.to_owned());
                }
                Err(why) => translation.left.push((rule.to_owned(), why)),
            }
        }
        translation
    }

    pub fn table_names(prefix: &str) -> impl Iterator<Item = String> {
        TABLES.iter().map(move |(ending, ..)| format!("{prefix}-{ending}"))
    }

    /// The text of each table that has rules.
    pub fn tables(&self, prefix: &str) -> Vec<String> {
        let table = |((_, policy, narrowing, lists), name): (&Table, String)| {
            let setting = |(list, key): &(List, &str)| {
                let mut seen = std::collections::HashSet::new();
                let patterns = self.lists.get(list)?.iter().filter(|pattern| seen.insert(*pattern));
                let lines: String =
                    patterns.map(|pattern| format!("  {},\n", toml::Value::from(pattern.as_str()))).collect();
                Some(format!("settings.{key} = [\n{lines}]\n"))
            };
            let settings: String = lists.iter().filter_map(setting).collect();
            (!settings.is_empty())
                .then(|| format!("[policy.{name}]\nuse = \"{policy}\"\n{narrowing}{}", settings.trim_end()))
        };
        TABLES.iter().zip(Self::table_names(prefix)).filter_map(table).collect()
    }
}

const UNKNOWN_FORM: &str = "no policy has a setting of that form";

fn translate(rule: &str, source_folder: &str) -> Result<(List, String), &'static str> {
    let (tool, given) = match rule.split_once('(') {
        Some((tool, rest)) => (tool, rest.strip_suffix(')').ok_or(UNKNOWN_FORM)?.trim()),
        None => (rule, ""),
    };
    let is_name = |name: &str| {
        !name.is_empty() && !name.contains("**") && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c))
    };
    match (tool, given) {
        (_, "" | "*") | ("WebFetch", "domain:*") if is_name(tool) => Ok((List::Tools, tool.to_owned())),
        ("Agent" | "Task", agent) if is_name(agent) => Ok((List::Tools, format!("Agent({agent})"))),
        ("Bash", command) => Ok((List::Commands, leading_words(command)?)),
        ("Read", path) => Ok((List::Unreadable, path_pattern(path, source_folder)?)),
        ("Edit" | "Write" | "MultiEdit" | "NotebookEdit", path) => {
            Ok((List::Unwritable, path_pattern(path, source_folder)?))
        }
        ("WebFetch", given) => {
            let is_host = |host: &&str| {
                host.strip_prefix("*.").unwrap_or(host).split('.').all(|label| is_name(label) && !label.contains('*'))
            };
            Ok((List::Hosts, given.strip_prefix("domain:").filter(is_host).ok_or(UNKNOWN_FORM)?.to_owned()))
        }
        _ => Err(UNKNOWN_FORM),
    }
}

fn leading_words(typed: &str) -> Result<String, &'static str> {
    let open_ended = typed.strip_suffix(":*").or(typed.strip_suffix(" *")).map(str::trim_end);
    let words = open_ended.unwrap_or(typed);
    let before_last_star = words.strip_suffix('*').unwrap_or(words);
    if words.contains(['$', '`', '\\', '|', '&', ';', '<', '>', '('])
        || words.split(' ').any(|word| word.starts_with('~'))
    {
        Err("it is about a line's text, and denywins judges the commands in it")
    } else if before_last_star.contains(['*', '?', '['])
        || words.split(' ').next().is_some_and(|program| program.contains(['=', ':']))
    {
        Err("it is more than a command's leading words")
    } else if open_ended.is_none() && !words.contains([' ', '*']) {
        Err("it stops the program only without arguments, and a rule here would stop every use")
    } else {
        CommandPattern::parse(words).map(|_| words.to_owned()).map_err(|_| UNKNOWN_FORM)
    }
}

/// Claude Code reads a path as gitignore does, where ours start at the project's root.
fn path_pattern(typed: &str, source_folder: &str) -> Result<String, &'static str> {
    let (sign, path) = typed.strip_prefix('!').map_or(("", typed), |rest| ("!", rest));
    let pattern = if path.starts_with("//") {
        path[1..].to_owned()
    } else if let Some(anchored) = path.strip_prefix('/') {
        format!("{source_folder}{anchored}")
    } else {
        let path = path.strip_prefix("./").unwrap_or(path);
        let top = path.strip_suffix("/**").or(path.strip_suffix('/')).unwrap_or(path);
        if top.contains('/') || ["~", "**", ".", ".."].contains(&top) { path.to_owned() } else { format!("**/{top}") }
    };
    // Braces and backslashes mean other things here.
    let is_same = !pattern.contains(['{', '\\']) && Pattern::parse(&pattern).is_ok();
    is_same.then(|| format!("{sign}{pattern}")).ok_or(UNKNOWN_FORM)
}
