//! The names and globs of protected branches.

pub fn short(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or_else(|| name.strip_prefix("heads/")).unwrap_or(name)
}

/// The protected branch that `name` stands for. A refspec can hold a wildcard too.
pub fn protected<'a>(patterns: &'a [String], name: &'a str) -> Option<&'a str> {
    let matches = |pattern, name| glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name));
    patterns.iter().map(|pattern| short(pattern.trim())).find_map(|pattern| {
        matches(pattern, name).then_some(name).or_else(|| matches(name, pattern).then_some(pattern))
    })
}

pub fn check_pattern(pattern: &str) -> Result<(), String> {
    if pattern.trim().is_empty() || pattern.trim().contains(char::is_whitespace) || pattern.starts_with('!') {
        return Err(format!("`{pattern}` is not a branch: give one name or glob in each string"));
    }
    glob::Pattern::new(pattern).map(drop).map_err(|error| format!("`{pattern}` is not a valid glob: {}", error.msg))
}
