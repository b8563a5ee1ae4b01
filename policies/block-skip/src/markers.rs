//! How each language's test frameworks spell a skip.

use denywins_sdk::Interest;

use crate::names::{self, Name};

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    JavaScript,
    Python,
    Rust,
    Go,
    Java,
    CSharp,
    Ruby,
}

pub struct Skip<'a> {
    pub marker: &'a str,
    pub language: Language,
    /// The text near it on either side.
    pub before: &'a str,
    pub after: &'a str,
}

/// How far from a marker its context is looked for, which keeps a scan linear.
const NEARBY: usize = 200;

/// Covers every file that [`Language::of_test`] picks.
pub const EFFECTS: &[Interest] =
    &[Interest::WriteTo("/**/*.rs"), Interest::WriteTo("/**/*{test,spec,e2e,cypress,.cy.}*")];

impl Language {
    /// The language of a file that can hold tests.
    pub fn of_test(path: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase();
        let language = match path.rsplit_once('.')?.1 {
            // Rust keeps tests beside the code.
            "rs" => return Some(Self::Rust),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            "py" => Self::Python,
            "go" => Self::Go,
            "java" | "kt" => Self::Java,
            "cs" => Self::CSharp,
            "rb" => Self::Ruby,
            _ => return None,
        };
        ["test", "spec", "e2e", "cypress", ".cy."].iter().any(|sign| path.contains(sign)).then_some(language)
    }

    /// `may_examine` is asked about each name that could be a marker.
    pub fn skips(self, text: &str, may_examine: impl Fn() -> bool) -> Vec<Skip<'_>> {
        let (names, is_skip): (&[&str], fn(&Name) -> bool) = match self {
            Self::JavaScript => (JAVASCRIPT, javascript),
            Self::Python => (PYTHON, python),
            Self::Rust => (&["ignore"], rust),
            Self::Go => (&["Skip", "Skipf", "SkipNow"], go),
            Self::Java => (JAVA, java),
            Self::CSharp => (&["Skip", "Ignore", "IgnoreAttribute", "Explicit", "Inconclusive"], csharp),
            Self::Ruby => (RUBY, ruby),
        };
        // Walking the names is slow, so first find the last word that could be a marker, and walk no further.
        let hints = names.iter().filter(|name| !KEYED.contains(name)).map(|name| &name[..name.len().min(4)]);
        let Some(last_hint) = names::last_end(text, hints) else { return Vec::new() };
        let text = &text[..text.floor_char_boundary(last_hint + 2 * NEARBY)];
        // A quick filter: for each first letter, one bit for each length that a marker has.
        let mut lengths = [0u64; 128];
        for name in names {
            lengths[usize::from(name.as_bytes()[0])] |= 1 << name.len();
        }
        let wanted = |name: &[u8]| {
            name.len() < 64
                && lengths[usize::from(name[0] & 127)] >> name.len() & 1 == 1
                && names.iter().any(|listed| listed.as_bytes() == name)
                && may_examine()
        };
        let mut skips = Vec::new();
        names::walk(text, self, wanted, |name| {
            if name.chain.len() < NEARBY && is_skip(&name) {
                let before =
                    &name.before[name.before.ceil_char_boundary(name.before.len().saturating_sub(2 * NEARBY))..];
                let after = &name.after[..name.after.floor_char_boundary(2 * NEARBY)];
                skips.push(Skip { marker: name.chain, language: self, before, after });
            }
        });
        skips
    }
}

impl<'a> Skip<'a> {
    /// Whether it runs this test alone, rather than leaving it out.
    pub fn focuses(&self) -> bool {
        self.marker.ends_with("only") || self.marker.starts_with('f')
    }

    /// The quoted title or the name of the test that follows, where it is easy to see.
    pub fn test(&self) -> Option<&'a str> {
        if matches!(self.language, Language::JavaScript | Language::Ruby) {
            let title = self.after.trim_start_matches([' ', '(']);
            let quote = title.chars().next().filter(|first| matches!(first, '\'' | '"' | '`'))?;
            return Some(&title[..title[1..].find(quote)? + 2]);
        }
        let declares = |line: &&str| ["def ", "fn ", "void ", "Task "].iter().any(|word| line.contains(word));
        let line = self.after.lines().skip(1).take(3).find(declares)?;
        Some(line[..=line.find('(')?].trim_start())
    }
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(NEARBY)]
}

impl Name<'_> {
    fn is_bare(&self) -> bool {
        self.chain == self.last && !self.lead().ends_with('.')
    }

    fn root(&self) -> &str {
        self.chain.split('.').next().unwrap_or_default().trim()
    }

    /// What stands before the chain on its line.
    fn lead(&self) -> &str {
        let near = &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(NEARBY))..];
        near.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{FEFF}').trim()
    }

    fn next(&self) -> &str {
        start_of(self.after).trim_start_matches([' ', '\t'])
    }

    fn is_called_with_title(&self) -> bool {
        self.next().trim_start_matches('(').trim_start().starts_with(['\'', '"', '`'])
    }

    fn is_set_true(&self) -> bool {
        let value = self.next().strip_prefix(':').map(str::trim_start);
        value.is_some_and(|value| value.starts_with("true") || value.starts_with(['\'', '"', '`']))
    }
}

const JAVASCRIPT: &[&str] = &[
    "skip",
    "only",
    "skipIf",
    "runIf",
    "fixme",
    "xit",
    "xtest",
    "xdescribe",
    "xcontext",
    "xspecify",
    "fit",
    "fdescribe",
    "it",
    "test",
    "describe",
];

/// Names that matter only before a key, as in `it['skip']`.
const KEYED: &[&str] = &["it", "test", "describe"];

fn javascript(name: &Name) -> bool {
    const RUNNERS: &[&str] = &["it", "test", "describe", "context", "suite", "specify", "bench", "QUnit", "Deno"];
    match name.last {
        runner if KEYED.contains(&runner) => {
            let key = name.after.strip_prefix('[').and_then(|key| key.get(1..5));
            matches!(key, Some("skip" | "only"))
        }
        // An option, as in `test('adds', { skip: true }, …)`.
        "skip" | "only" if name.chain == name.last && name.is_set_true() => {
            let callee = name.lead().split(['(', '.']).next().unwrap_or_default().trim_start_matches("await ");
            (callee == "t" || RUNNERS.contains(&callee)) && !name.lead().contains("=>")
        }
        "skip" if matches!(name.chain, "this.skip" | "t.skip" | "ctx.skip" | "testInfo.skip") => {
            name.next().starts_with("()") || name.is_called_with_title()
        }
        "skip" | "only" | "skipIf" | "runIf" | "fixme" => RUNNERS.contains(&name.root()),
        "fit" => name.is_bare() && (name.is_called_with_title() || name.next().starts_with(".each")),
        _ => name.is_bare() && name.next().starts_with(['(', '.']),
    }
}

const PYTHON: &[&str] =
    &["skip", "skipif", "skipIf", "skipUnless", "skipTest", "SkipTest", "importorskip", "xfail", "expectedFailure"];

fn python(name: &Name) -> bool {
    let lead = name.lead();
    match name.last {
        _ if lead.starts_with("from ") || lead.starts_with("import ") || lead.ends_with("def") => false,
        "SkipTest" => lead.ends_with("raise"),
        "skipTest" => true,
        _ => lead == "@" || matches!(name.root(), "pytest" | "unittest" | "mark"),
    }
}

fn rust(name: &Name) -> bool {
    let lead = name.lead();
    let attribute = lead.rsplit_once("#[").map(|(_, inside)| inside.trim());
    name.is_bare()
        && attribute.is_some_and(|inside| {
            inside.is_empty() || inside.starts_with("cfg_attr") && inside.ends_with(',') && !inside.contains(']')
        })
}

fn go(name: &Name) -> bool {
    name.next().starts_with('(')
        && (matches!(name.root(), "t" | "b" | "f" | "tb" | "tt") || name.lead().ends_with(".T()."))
        && !name.next()[1..].starts_with(|first: char| first.is_ascii_digit())
}

const JAVA: &[&str] = &[
    "Disabled",
    "Ignore",
    "DisabledIf",
    "DisabledOnOs",
    "DisabledOnJre",
    "DisabledIfSystemProperty",
    "DisabledIfEnvironmentVariable",
    "enabled",
    "assumeTrue",
    "assumeFalse",
    "SkipException",
];

fn java(name: &Name) -> bool {
    let next = || name.next().replace(' ', "");
    match name.last {
        "enabled" => name.lead().starts_with("@Test") && next().starts_with("=false"),
        "assumeTrue" => next().starts_with("(false"),
        "assumeFalse" => next().starts_with("(true"),
        "SkipException" => name.lead().ends_with("new"),
        _ => name.before.ends_with('@'),
    }
}

fn csharp(name: &Name) -> bool {
    let lead = name.lead();
    let in_attribute = lead.starts_with('[') && !lead.ends_with(']') && lead.ends_with(['[', '(', ',']);
    match name.last {
        _ if name.root() == "Assert" => true,
        // An attribute's arguments may take a line each.
        "Skip" => name.next().strip_prefix('=').is_some_and(|reason| {
            in_attribute || lead.is_empty() && name.is_bare() && reason.trim_start().starts_with('"')
        }),
        "Inconclusive" => false,
        _ => in_attribute && (lead.ends_with('[') || !name.chain.contains('.')),
    }
}

const RUBY: &[&str] = &[
    "skip",
    "pending",
    "omit",
    "focus",
    "xit",
    "xspecify",
    "xexample",
    "xscenario",
    "xdescribe",
    "xcontext",
    "xfeature",
    "fit",
    "fdescribe",
    "fcontext",
];

fn ruby(name: &Name) -> bool {
    const EXAMPLES: &[&str] = &["it", "specify", "example", "scenario", "describe", "context", "RSpec.describe"];
    let (lead, next) = (name.lead(), name.next());
    let starts_statement = lead.is_empty() || lead.ends_with([';', '{']) || lead.ends_with(" do");
    match name.last {
        "skip" | "pending" | "omit" | "focus" if name.chain != name.last => false,
        // Metadata, as in `it 'adds', :skip do`.
        "skip" | "pending" | "focus" if lead.ends_with(", :") || lead.ends_with(',') && name.is_set_true() => {
            EXAMPLES.contains(&lead.split([' ', '(']).next().unwrap_or_default())
        }
        "skip" | "pending" | "omit" => {
            let ends = next.is_empty() || next.starts_with(['\n', '\r', '#', '}', '(']);
            starts_statement
                && (ends || name.is_called_with_title() || next.starts_with("if ") || next.starts_with("unless "))
        }
        "focus" => false,
        _ if name.root() == "RSpec" => true,
        "fit" => starts_statement && name.is_bare() && name.is_called_with_title(),
        _ => starts_statement && name.is_bare() && !next.starts_with('='),
    }
}
