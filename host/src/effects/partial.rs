//! Text of which a part is only known at run time.

use std::collections::BTreeMap;

use crate::secrets::names;
use crate::text::UNKNOWN;

/// Text of which nothing is known.
pub const ANYTHING: &str = "\u{F8FF}";
/// A number such as `$$`. The leading digit keeps it from passing for any name or absolute path.
pub const NUMBER: &str = "0\u{F8FF}";

/// In place of a name, the whole environment.
pub const ALL_VARIABLES: &str = "*";

/// The unknown value of a variable, for languages whose values are followed as text alone. It is only marked with
/// its name if that suggests a secret.
pub fn marked(name: &str) -> Option<String> {
    let is_address = ["_URL", "_URI", "_DSN"].iter().any(|end| name.ends_with(end));
    (name == ALL_VARIABLES || is_address || names::suggests_secret(name)).then(|| format!("{UNKNOWN}${name}{UNKNOWN}"))
}

/// The names of the variables that are [`marked`] in a text.
pub fn marks(text: &str) -> impl Iterator<Item = &str> {
    text.split(UNKNOWN).skip(1).filter_map(|part| part.strip_prefix('$')).filter(|name| marked(name).is_some())
}

pub fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Whether there is some text, and none of it is known.
pub fn is_opaque(text: &str) -> bool {
    !is_known(text) && text.chars().all(|c| c == UNKNOWN || c.is_whitespace())
}

/// What `a` and `b` share at both ends, with an unknown part between.
pub fn either(a: &str, b: &str) -> String {
    let is_number = |text: &str| text == NUMBER || text.parse::<i64>().is_ok();
    if a == b {
        return a.to_owned();
    } else if is_number(a) && is_number(b) {
        return NUMBER.to_owned();
    }
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b && *a != UNKNOWN).map(|(a, _)| a.len_utf8()).sum()
    }
    let start = shared(a.chars().zip(b.chars()));
    let end = shared(a[start..].chars().rev().zip(b[start..].chars().rev()));
    format!("{}{UNKNOWN}{}", &a[..start], &a[a.len() - end..])
}

pub fn any_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut texts = texts.into_iter();
    let first = texts.next().unwrap_or_default().to_owned();
    texts.fold(first, |shared, text| either(&shared, text))
}

/// What all of `texts` start with, and an unknown rest.
pub fn common_start(texts: &[String]) -> String {
    let first = texts.first().map_or("", String::as_str);
    let shared = |text: &String| first.chars().zip(text.chars()).take_while(|(a, b)| a == b).count();
    first.chars().take(texts.iter().map(shared).min().unwrap_or(0)).chain([UNKNOWN]).collect()
}

/// Paths with an unknown part that stand for any of `paths`, and for none of them with certainty.
pub fn blur(paths: &[String], limit: usize) -> Vec<String> {
    let shared = by_folder(paths, limit).into_iter().map(any_of);
    shared.map(|path| if is_known(&path) { path + ANYTHING } else { path }).collect()
}

/// The items by the first name in which they differ, or all together if that gives too many groups.
pub fn by_folder(items: &[String], limit: usize) -> Vec<Vec<&str>> {
    let all = any_of(items.iter().map(String::as_str));
    let shared = all.split(UNKNOWN).next().and_then(|start| start.rfind('/')).map_or(0, |slash| slash + 1);
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for item in items {
        groups.entry(item[shared..].split('/').next().unwrap_or_default()).or_default().push(item);
        if groups.len() > limit {
            return vec![items.iter().map(String::as_str).collect()];
        }
    }
    groups.into_values().collect()
}

/// The last name of a path, as `basename` prints it.
pub fn base_name(path: &str) -> &str {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    if name.is_empty() { path } else { name }
}

/// The folder of a path, as `dirname` prints it.
pub fn folder_name(path: &str) -> String {
    let (folder, name) = path.trim_end_matches('/').rsplit_once('/').unwrap_or((".", path));
    match name.rfind(UNKNOWN) {
        // The unknown part may hold slashes.
        Some(_) if folder == "." && !path.starts_with("./") => ANYTHING.to_owned(),
        Some(_) => format!("{folder}/{UNKNOWN}"),
        None if folder.is_empty() => "/".to_owned(),
        None => folder.to_owned(),
    }
}

/// `path` as seen from outside `folder`.
pub fn joined(folder: &str, path: &str) -> String {
    let is_absolute =
        path.starts_with(['/', '\\']) || path.get(1..3).is_some_and(|drive| drive == ":/" || drive == ":\\");
    if is_absolute || folder.is_empty() { path.to_owned() } else { inside(folder, path) }
}

/// `name` below `folder`, even if it starts with a slash.
pub fn inside(folder: &str, name: &str) -> String {
    format!("{}/{}", folder.trim_end_matches('/'), name.trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_keeps_folders_apart() {
        let items = ["docs", "tests"].iter().flat_map(|top| (0..20).map(move |n| format!("./{top}/{n}.md")));
        let summary = blur(&items.collect::<Vec<_>>(), 5).join(" ").replace(UNKNOWN, "§");
        assert_eq!(summary, "./docs/§.md ./tests/§.md");
    }

    #[test]
    fn shared_ends_never_overlap() {
        assert_eq!(either("aa", "aaa").replace(UNKNOWN, "§"), "aa§");
        assert_eq!(either("1", "20"), NUMBER);
    }
}
