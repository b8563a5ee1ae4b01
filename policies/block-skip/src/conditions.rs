//! Whether a skip has a condition, and which test it belongs to.

use crate::markers::{Language, Skip};

/// Markers whose first argument is the condition.
const CONDITIONAL: [&str; 5] = ["skipif", "skipIf", "skipUnless", "runIf", "importorskip"];
/// Conditions that never change.
const CONSTANTS: [&str; 9] = ["true", "false", "1", "0", "none", "!0", "all(", "test", "1 == 1"];
/// How the line starts that declares a test, once it is trimmed.
const DECLARATIONS: [&str; 12] =
    ["def ", "async def ", "func ", "fn ", "async fn ", "it(", "it ", "test(", "test ", "void ", "public ", "class "];

impl<'a> Skip<'a> {
    pub fn is_conditional(&self) -> bool {
        let last = self.marker.rsplit('.').next().unwrap_or_default().trim();
        let mut lines = self.before.rsplit('\n').map(str::trim);
        let (line, previous) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        let rest = self.after.lines().next().unwrap_or_default();
        let argument =
            self.after.trim_start().strip_prefix('(').map(|rest| rest.trim_start().trim_start_matches("condition="));
        let condition = match self.language {
            _ if self.focuses() => None,
            _ if CONDITIONAL.contains(&last) => argument,
            Language::Java if last.starts_with("DisabledIf") || last.starts_with("DisabledOn") => argument,
            Language::Rust => line.rsplit_once("cfg_attr(").map(|(_, condition)| condition),
            // Playwright's `test.skip(condition, reason)`, where others have a title.
            Language::JavaScript
                if self.marker == "test.skip"
                    && argument.is_some_and(|first| !first.starts_with(['\'', '"', '`', ')'])) =>
            {
                argument
            }
            Language::Ruby if let Some((_, condition)) = rest.split_once(" if ").or(rest.split_once(" unless ")) => {
                Some(condition)
            }
            _ => {
                let guard = if matches!(line, "" | "raise") { previous } else { line };
                ["if ", "if(", "unless ", "except "].iter().find_map(|start| guard.strip_prefix(start))
            }
        };
        condition.is_some_and(|condition| {
            let first = condition.trim_start_matches([' ', '(']).split([',', ')', ':', '{']).next().unwrap_or_default();
            !CONSTANTS.contains(&first.trim().to_ascii_lowercase().as_str())
        })
    }

    /// The start of the declaration of its test, where that is near. A decorator stands before it, and a call in it.
    pub fn owner(&self) -> Option<&'a str> {
        let lead = self.before.rsplit('\n').next().unwrap_or_default();
        let is_title = matches!(self.language, Language::JavaScript) && self.marker.ends_with("If");
        if is_title {
            let title = self.after.split_once(")(")?.1.trim_start();
            let quote = title.chars().next().filter(|first| matches!(first, '\'' | '"' | '`'))?;
            return Some(&title[..title[1..].find(quote)? + 2]);
        }
        let declares = |line: &&str| DECLARATIONS.iter().any(|start| line.starts_with(start));
        let line = match lead.trim_start().starts_with(['@', '#', '[']) {
            true => self.after.lines().skip(1).map(str::trim).find(declares)?,
            // At the top of a file, it holds for all of the tests.
            false if !lead.starts_with([' ', '\t']) => return None,
            false => self.before.lines().rev().map(str::trim).find(declares)?,
        };
        let is_named_by_title = line.starts_with("it") || line.starts_with("test");
        let end = if is_named_by_title { line.find(", ") } else { line.find('(').map(|at| at + 1) };
        Some(&line[..end.unwrap_or(line.len())])
    }
}
