//! Settings that hold patterns. The host does the matching, so every policy matches alike.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::{Access, Agent, Command, Interest, backend};

/// Globs from the project root, `~` or `/`. A folder covers its contents, and a pattern that
/// starts with `!` excludes, wherever it stands in the list.
#[derive(Default)]
pub struct PathSet {
    patterns: Vec<String>,
    compiled: OnceCell<backend::PathSet>,
}

/// Where an access reaches a [`PathSet`], or a command a [`CommandSet`].
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// The path or the pattern, for a message.
    pub shown: String,
    /// False if it only might: a path or a word is partly unknown, or a tree is too large to search.
    pub certain: bool,
}

/// A place whose path differs from machine to machine.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Place {
    /// The folder that relative patterns start from.
    Project,
    /// The user's home.
    Home,
    /// The temp folders, less the project and the home where they lie inside one.
    Temp,
    /// The config, locks, components, cache, state and binary of denywins.
    Denywins,
    /// The copies that denywins has saved.
    Saved,
    /// The files that are secret by their names, such as env files and keys.
    Secrets,
    /// The files that give the project its git remotes. It is empty unless an exception goes by those.
    Remotes,
}

impl PathSet {
    /// A set of patterns that are known to be valid. A broken one traps when the set is first used.
    pub fn new<T: Into<String>>(patterns: impl IntoIterator<Item = T>) -> Self {
        Self { patterns: patterns.into_iter().map(Into::into).collect(), compiled: OnceCell::new() }
    }

    /// A place on this machine.
    pub fn of(place: Place) -> Self {
        Self::new(backend::place(match place {
            Place::Project => "project",
            Place::Home => "home",
            Place::Temp => "temp",
            Place::Denywins => "denywins",
            Place::Saved => "saved",
            Place::Secrets => "secrets",
            Place::Remotes => "remotes",
        }))
    }

    /// The patterns as they were given.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Where the access reaches the set: as named, through symlinks, in a git worktree of the
    /// project or, for a tree, anywhere below its path. This is the test for a deny list.
    pub fn touched_by(&self, access: &Access) -> Option<Hit> {
        let hit = self.compiled()?.touched_by(&access.0)?;
        Some(Hit { shown: hit.shown, certain: hit.certain })
    }

    /// Whether all that the access really reaches lies in the set. This is the test for an allow list.
    pub fn holds(&self, access: &Access) -> bool {
        self.compiled().is_some_and(|set| set.holds(&access.0))
    }

    /// Whether a path, absolute or from the project root, lies in the set.
    pub fn contains(&self, path: &str) -> bool {
        self.compiled().is_some_and(|set| set.contains(path))
    }

    /// The set as [narrowed effects](crate::Policy::narrowed_effects) of one kind, such as
    /// [`Interest::WriteTo`].
    pub fn as_effects<'a>(&'a self, kind: fn(&'a str) -> Interest<'a>) -> Vec<Interest<'a>> {
        let included = self.patterns.iter().filter(|pattern| !pattern.starts_with('!'));
        included.map(|pattern| kind(pattern)).collect()
    }

    /// A path in the set at which a [canary](crate::Canary) may write, if a pattern has room for one.
    pub fn canary_path(&self) -> Option<String> {
        const NAME: &str = "denywins-canary";
        let candidates = self.patterns.iter().filter(|pattern| !pattern.starts_with(['!', '~'])).map(|pattern| {
            let pattern = pattern.replace('\\', "/").replace("**/", "");
            let path = pattern.trim_end_matches("/**").trim_end_matches('/').replace('*', NAME);
            if path.contains(NAME) { path } else { format!("{path}/{NAME}.txt") }
        });
        candidates.filter(|path| !path.contains(['?', '[', '{'])).find(|path| self.contains(path))
    }

    fn compiled(&self) -> Option<&backend::PathSet> {
        (!self.patterns.is_empty()).then(|| self.handle())
    }

    pub(crate) fn handle(&self) -> &backend::PathSet {
        self.compiled.get_or_init(|| backend::PathSet::new(&self.patterns))
    }
}

/// The leading words of commands, with globs, such as `git push --force`. A final `*` stands for any
/// further paths, addresses or packages too.
#[derive(Default)]
pub struct CommandSet {
    patterns: Vec<String>,
    compiled: OnceCell<backend::CommandSet>,
}

impl CommandSet {
    /// A set of patterns that are known to be valid. A broken one traps when the set is first used.
    pub fn new<T: Into<String>>(patterns: impl IntoIterator<Item = T>) -> Self {
        Self { patterns: patterns.into_iter().map(Into::into).collect(), compiled: OnceCell::new() }
    }

    /// The patterns as they were given.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// The pattern that catches the command: by any path to the program, with the pattern's options
    /// anywhere and in any spelling. This is the test for a deny list.
    pub fn touched_by(&self, command: &Command) -> Option<Hit> {
        let hit = self.compiled()?.touched_by(&command.0)?;
        Some(Hit { shown: hit.shown, certain: hit.certain })
    }

    /// Whether it is the genuine program, or is started by such a wrapper, with a pattern's words in
    /// their order and no further items. This is the test for an allow list.
    pub fn holds(&self, command: &Command) -> bool {
        self.compiled().is_some_and(|set| set.holds(&command.0))
    }

    /// Like [`CommandSet::holds`], with options anywhere. This is the test for exceptions to a deny list.
    pub fn excepts(&self, command: &Command) -> bool {
        self.compiled().is_some_and(|set| set.excepts(&command.0))
    }

    /// Whether a pattern that holds the command starts with this variable, as `CI=* npm test` does.
    pub fn allows_variable(&self, command: &Command, name: &str, value: &str) -> bool {
        self.compiled().is_some_and(|set| set.allows_variable(&command.0, name, value))
    }

    /// The set as [narrowed effects](crate::Policy::narrowed_effects).
    pub fn as_effects(&self) -> Vec<Interest<'_>> {
        self.patterns.iter().map(|pattern| Interest::Command(pattern)).collect()
    }

    /// For [canaries](crate::Probe::unreached), each pattern with a command that it stands for.
    pub fn canary_commands(&self) -> impl Iterator<Item = (&str, String)> {
        self.patterns.iter().map(|pattern| (pattern.trim(), crate::canary::command_for(pattern.trim())))
    }

    fn compiled(&self) -> Option<&backend::CommandSet> {
        (!self.patterns.is_empty()).then(|| self.compiled.get_or_init(|| backend::CommandSet::new(&self.patterns)))
    }
}

/// Globs on an agent's type, or `@main`, `@subagent` and `@unknown`. It displays as a phrase such
/// as "coder or any subagent".
#[derive(Clone, Debug, Default)]
pub struct AgentSet {
    patterns: Vec<String>,
}

impl AgentSet {
    /// A set of patterns that are known to be valid.
    pub fn new<T: Into<String>>(patterns: impl IntoIterator<Item = T>) -> Self {
        Self { patterns: patterns.into_iter().map(Into::into).collect() }
    }

    /// The patterns as they were given.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    /// Whether any pattern matches. An agent that the client does not identify matches only `@unknown`.
    pub fn contains(&self, agent: &Agent) -> bool {
        agent.0.matches(&self.patterns)
    }
}

impl fmt::Display for AgentSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, pattern) in self.patterns.iter().enumerate() {
            if index > 0 {
                f.write_str(if index + 1 == self.patterns.len() { " or " } else { ", " })?;
            }
            f.write_str(match pattern.as_str() {
                "@main" => "the main agent",
                "@subagent" => "a subagent",
                "@unknown" => "an agent of a client that sends no identity",
                name => name,
            })?;
        }
        Ok(())
    }
}

/// Reads a list of patterns, checking each on its own so that an error names its place in the list.
/// The schema's `format` tells `denywins doctor` what the strings are.
macro_rules! pattern_list {
    ($set:ident, $check:path, $format:literal) => {
        impl<'de> Deserialize<'de> for $set {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Checked(String);

                impl<'de> Deserialize<'de> for Checked {
                    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                        let pattern = String::deserialize(deserializer)?;
                        $check(&pattern).map_err(D::Error::custom)?;
                        Ok(Self(pattern))
                    }
                }

                Ok(Self::new(Vec::<Checked>::deserialize(deserializer)?.into_iter().map(|checked| checked.0)))
            }
        }

        impl serde::Serialize for $set {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.patterns.serialize(serializer)
            }
        }

        impl JsonSchema for $set {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($set).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "array", "items": { "type": "string", "format": $format } })
            }
        }
    };
}

pattern_list!(PathSet, backend::check_path_pattern, "path-pattern");
pattern_list!(CommandSet, backend::check_command_pattern, "command-pattern");
pattern_list!(AgentSet, backend::check_agent_pattern, "agent-pattern");
