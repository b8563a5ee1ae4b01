//! The YAML at the top of an agent's file, read as Claude Code reads it.

use serde_json::{Map, Value};
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use crate::client::settings::BYTE_ORDER_MARK;
use crate::fault::Fault;
use crate::text;

/// Bounds what the aliases in a frontmatter can expand to.
const MAX_ALIASES: usize = 16;
/// The YAML parser recurses, and limits only the nesting of brackets.
const MAX_DEPTH: usize = 64;

/// `None` for a file that is not meant to have any, such as a README.
pub(super) fn read(text: &str) -> Result<Option<Value>, Fault> {
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut lines = text.lines();
    let first = lines.next().unwrap_or_default().trim_end();
    let (problem, fix) = if first == "---" {
        let lines: Vec<&str> = lines.collect();
        match lines.iter().position(|line| line.trim_end() == "---") {
            Some(end) => {
                return parse(&lines[..end].join("\n"))
                    .or_else(|_| by_entry(&lines[..end]))
                    .map(|parsed| Some(parsed.into()));
            }
            None => ("its frontmatter never ends", "end it with a line of `---`"),
        }
    } else if first.contains('\0') {
        ("it is not UTF-8", "save it as UTF-8")
    } else if first.starts_with("---\r") {
        ("its lines end in a carriage return alone", "save it with LF or CRLF")
    } else if text.trim_start().lines().next().is_some_and(|line| line.trim_end() == "---") {
        ("its opening `---` is not at the very start", "remove what comes before it")
    } else {
        return Ok(None);
    };
    Err(Fault::new(problem, fix))
}

/// Claude Code forgives what YAML does not: tabs, a repeated key, and any text as a one-line value.
fn by_entry(lines: &[&str]) -> Result<Map<String, Value>, Fault> {
    let spaced = |line: &&str| {
        let rest = line.trim_start_matches('\t');
        "  ".repeat(line.len() - rest.len()) + rest
    };
    let is_content = |line: &&&str| !line.trim().is_empty() && !line.starts_with('#');
    let lines: Vec<String> = lines.iter().filter(is_content).map(spaced).collect();
    let mut members = Map::new();
    for entry in lines.chunk_by(|_, next| next.starts_with([' ', '-'])) {
        match (parse(&entry.join("\n")), entry[0].split_once(": ").filter(|_| entry.len() == 1)) {
            (Ok(parsed), _) => members.extend(parsed),
            (Err(_), Some((key, value))) if !value.contains('\0') => {
                _ = members.insert(key.to_owned(), value.trim().into())
            }
            (Err(why), _) => {
                let problem = format!("its frontmatter cannot be read at `{}`: {why}", text::line(&entry[0], 40));
                let has_lookalike = entry.iter().any(|line| line.contains('\u{A0}'));
                return Err(Fault::new(
                    problem,
                    if has_lookalike { "replace the no-break space there" } else { "make it valid YAML" },
                ));
            }
        }
    }
    Ok(members)
}

fn parse(yaml: &str) -> Result<Map<String, Value>, String> {
    // The YAML parser would take a zero byte for the end of the text.
    if yaml.contains('\0') {
        return Err("it holds a NUL".to_owned());
    }
    if is_too_involved(yaml) {
        return Err("it has too many aliases or levels".to_owned());
    }
    match YamlLoader::load_from_str(yaml).map_err(|error| error.info().to_owned())?.first().map(json) {
        Some(Value::Object(members)) => Ok(members),
        _ => Err("it is not `key: value`".to_owned()),
    }
}

fn is_too_involved(yaml: &str) -> bool {
    let (mut aliases, mut depth) = (0, 0usize);
    Scanner::new(yaml.chars()).any(|token| {
        match token.1 {
            TokenType::Alias(_) => aliases += 1,
            TokenType::BlockSequenceStart | TokenType::BlockMappingStart => depth += 1,
            TokenType::BlockEnd => depth = depth.saturating_sub(1),
            _ => {}
        }
        aliases > MAX_ALIASES || depth > MAX_DEPTH
    })
}

fn json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(json).collect(),
        Yaml::Hash(members) => members.iter().filter_map(|(key, value)| Some((key.as_str()?, json(value)))).collect(),
        _ => Value::Null,
    }
}
