//! One path pattern: a literal folder, then globs that are matched a name at a time.

use super::excerpt;

const MAX_LENGTH: usize = 4096;
const MAX_GLOBS: usize = u64::BITS as usize - 1;
const MAX_ALTERNATIVES: usize = 256;

#[derive(Clone, Debug)]
pub struct Pattern {
    pub excludes: bool,
    /// The leading names without wildcards, from the project root, `~` or `/`.
    pub literal: String,
    globs: Vec<Glob>,
}

#[derive(Clone, Debug)]
enum Glob {
    /// `**`: any number of folders.
    Folders,
    /// A name whose only wildcard is `*`, if it has any. Most are, and these need no compiling.
    Stars(String),
    Name(glob::Pattern),
}

/// How a path below a pattern's literal folder relates to the pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Apart,
    /// Something below the path could match.
    Above,
    Covered,
}

/// How names are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Exact,
    Folded,
}

impl Case {
    pub fn same_name(self, a: &str, b: &str) -> bool {
        let folded = |name| str::chars(name).flat_map(char::to_lowercase);
        a == b || self == Self::Folded && folded(a).eq(folded(b))
    }
}

/// A pattern that matches exactly this path.
pub fn escape(path: &str) -> String {
    let mut escaped = String::new();
    for c in path.chars() {
        if matches!(c, '*' | '?' | '[' | ']' | '{' | '}') {
            escaped.extend(['[', c, ']']);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

impl Pattern {
    pub fn excluding(self) -> Self {
        Self { excludes: true, ..self }
    }

    /// Braces give several patterns.
    pub fn parse(typed: &str) -> Result<Vec<Self>, String> {
        let refuse = |why: &str| format!("`{}` is not a valid path pattern: {why}", excerpt(typed));
        // Config is shared between platforms, so a backslash always separates.
        let text = typed.trim().replace('\\', "/");
        let (excludes, text) = text.strip_prefix('!').map_or((false, text.as_str()), |rest| (true, rest));
        match text {
            "" => return Err(refuse("it is empty; `.` is the whole project")),
            _ if text.len() > MAX_LENGTH => return Err(refuse("it is longer than any path")),
            _ if text.starts_with(['$', '%']) && text.contains('/') => {
                return Err(refuse("variables are not expanded; start from the project root, `~` or `/`"));
            }
            _ => {}
        }
        if !text.contains(['*', '?', '[', '{']) {
            return Ok(vec![Self { excludes, literal: format!("{text}/"), globs: Vec::new() }]);
        }
        let alternatives = expand_braces(text).map_err(refuse)?;
        alternatives.iter().map(|text| Self::parse_one(text, excludes).map_err(refuse)).collect()
    }

    fn parse_one(text: &str, excludes: bool) -> Result<Self, &'static str> {
        let mut pattern = Self { excludes, literal: String::new(), globs: Vec::new() };
        for name in text.split('/') {
            match name {
                _ if pattern.globs.is_empty()
                    && let Some(plain) = unescape(name) =>
                {
                    pattern.literal += &(plain + "/")
                }
                "" | "." => {}
                ".." => return Err("`..` cannot follow a wildcard"),
                "**" => pattern.globs.push(Glob::Folders),
                _ if !name.contains(['?', '[']) && !name.contains("**") => {
                    pattern.globs.push(Glob::Stars(name.to_owned()))
                }
                _ => pattern.globs.push(Glob::Name(glob::Pattern::new(name).map_err(|error| error.msg)?)),
            }
        }
        while matches!(pattern.globs.last(), Some(Glob::Folders)) {
            pattern.globs.pop();
        }
        if pattern.globs.len() > MAX_GLOBS { Err("it has too many names after a wildcard") } else { Ok(pattern) }
    }

    pub fn is_literal(&self) -> bool {
        self.globs.is_empty()
    }

    /// Whether anything at any depth below the literal folder could match.
    pub fn is_open_ended(&self) -> bool {
        matches!(self.globs.first(), Some(Glob::Folders))
    }

    /// Whether a file or folder of this name could be what the last glob matches.
    pub fn may_end_in(&self, name: &str, case: Case) -> bool {
        self.globs.last().is_some_and(|last| match last {
            Glob::Folders => true,
            Glob::Stars(glob) => stars_match(glob, name, case),
            Glob::Name(glob) => name_matches(glob, name, case),
        })
    }

    /// Roughly the nanoseconds that a name takes to match against each glob.
    pub fn costs(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.globs.iter().map(|glob| match glob {
            Glob::Folders => 10,
            Glob::Stars(glob) => 20 + glob.len(),
            Glob::Name(glob) => 100 * glob.as_str().len(),
        })
    }

    /// Matches `below`, a path relative to the literal folder.
    pub fn progress(&self, below: &str, case: Case) -> Progress {
        // One bit for each glob that the names so far have reached.
        let bit = |at: usize| 1_u64 << at;
        let mut reached = bit(0);
        let mut names = below.split('/').filter(|name| !name.is_empty());
        loop {
            for (at, glob) in self.globs.iter().enumerate() {
                if reached & bit(at) != 0 && matches!(glob, Glob::Folders) {
                    reached |= bit(at + 1);
                }
            }
            if reached & bit(self.globs.len()) != 0 {
                return Progress::Covered;
            }
            if reached == 0 {
                return Progress::Apart;
            }
            let Some(name) = names.next() else { return Progress::Above };
            let step = |(at, glob): (usize, &Glob)| match glob {
                _ if reached & bit(at) == 0 => 0,
                Glob::Folders => bit(at),
                Glob::Stars(glob) if stars_match(glob, name, case) => bit(at + 1),
                Glob::Name(glob) if name_matches(glob, name, case) => bit(at + 1),
                _ => 0,
            };
            reached = self.globs.iter().enumerate().map(step).fold(0, |all, next| all | next);
        }
    }
}

fn stars_match(glob: &str, name: &str, case: Case) -> bool {
    let may_hold_capitals = |text: &str| text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
    if case == Case::Folded && (may_hold_capitals(glob) || may_hold_capitals(name)) {
        return stars_match(&glob.to_lowercase(), &name.to_lowercase(), Case::Exact);
    }
    super::stars::fits(glob, name)
}

/// A glob also matches its own text, since folders such as `[id]` are common in web projects.
pub fn name_matches(glob: &glob::Pattern, name: &str, case: Case) -> bool {
    let options = glob::MatchOptions { case_sensitive: case == Case::Exact, ..glob::MatchOptions::new() };
    glob.matches_with(name, options) || case.same_name(glob.as_str(), name)
}

/// The one name that `glob` stands for, if its only brackets are those of [`escape`].
fn unescape(glob: &str) -> Option<String> {
    let mut name = String::new();
    let mut chars = glob.chars();
    while let Some(c) = chars.next() {
        name.push(match c {
            '*' | '?' => return None,
            '[' => chars.next().filter(|c| "*?[]{}".contains(*c) && chars.next() == Some(']'))?,
            _ => c,
        });
    }
    Some(name)
}

fn expand_braces(text: &str) -> Result<Vec<String>, &'static str> {
    let mut done = Vec::new();
    let mut pending = vec![text.to_owned()];
    while let Some(text) = pending.pop() {
        let unescaped = |(at, _): &(usize, &str)| !(text[..*at].ends_with('[') && text[at + 1..].starts_with(']'));
        let Some((open, _)) = text.rmatch_indices('{').find(unescaped) else {
            done.push(text);
            continue;
        };
        let close = text.match_indices('}').filter(unescaped).find(|(at, _)| *at > open);
        let (close, _) = close.ok_or("a `{` is never closed")?;
        let (before, after) = (&text[..open], &text[close + 1..]);
        pending.extend(text[open + 1..close].split(',').map(|choice| format!("{before}{choice}{after}")));
        if done.len() + pending.len() > MAX_ALTERNATIVES {
            return Err("its braces give too many alternatives");
        }
    }
    Ok(done)
}
