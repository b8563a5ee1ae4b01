//! An interpreter's own options: where the code is, and what is left for it.

use super::Language;
use crate::effects::AccessKind;
use crate::effects::process::{Process, Touch};

#[derive(Default)]
pub(super) enum Source {
    Inline(String),
    File(String),
    #[default]
    Stdin,
    /// Nothing runs, as with `--version` or a syntax check.
    None,
}

#[derive(Default)]
pub(super) struct InterpreterLine {
    pub source: Source,
    pub arguments: Vec<String>,
    /// Modules that options load.
    pub imports: Vec<String>,
    /// `-n` and `-p` read the arguments as files.
    reads_operands: bool,
    /// `-i` rewrites them, and keeps a backup under this suffix.
    in_place: Option<String>,
}

/// Node's options that take the next word.
const NODE_VALUED: &str = "-r --require --import --loader --experimental-loader --env-file --input-type -C \
    --conditions --title --tsconfig -P --project --config -O --compiler-options";

impl InterpreterLine {
    /// `None` where the interpreter acts as another tool: `python -m X`, `bun install`.
    pub fn parse(language: Language, program: &str, words: &[String]) -> Option<Self> {
        let mut invocation = Self::default();
        let mut rest = match (program, words.first().map(String::as_str)) {
            ("deno", Some("eval")) => {
                let code = words[1..].iter().find(|word| !word.starts_with('-'))?;
                return Some(Self { source: Source::Inline(code.clone()), ..invocation });
            }
            ("deno" | "bun", Some("run")) | ("tsx", Some("watch")) => &words[1..],
            _ => words,
        };
        while let Some((word, after)) = rest.split_first().filter(|(word, _)| word.starts_with('-') && *word != "-") {
            rest = after;
            match (word.as_str(), language) {
                ("--", _) => break,
                ("--version" | "--help", _) => return Some(Self { source: Source::None, ..invocation }),
                (_, Language::Node) => invocation.node_option(word, &mut rest)?,
                _ if word.starts_with("--") => {}
                _ => invocation.letters(language, &word[1..], &mut rest)?,
            }
            if language == Language::Python && matches!(invocation.source, Source::Inline(_)) {
                break;
            }
        }
        if let (Source::Stdin, Some((script, after))) = (&invocation.source, rest.split_first()) {
            if matches!(program, "deno" | "bun") && !script.contains('.') {
                return None;
            }
            if !matches!(script.as_str(), "-" | "/dev/stdin") {
                invocation.source = Source::File(script.clone());
            }
            rest = after;
        }
        invocation.arguments = rest.to_vec();
        Some(invocation)
    }

    fn node_option(&mut self, word: &str, rest: &mut &[String]) -> Option<()> {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        match name {
            "-p" | "--print" if rest.first().is_none_or(|next| next == "-e") => {}
            "-e" | "--eval" | "-p" | "--print" | "-pe" => self.add_code(attached.unwrap_or_else(|| next_word(rest))),
            "-c" | "--check" | "-v" | "-h" | "--test" => self.source = Source::None,
            "--run" => return None,
            _ if attached.is_none() && NODE_VALUED.split(' ').any(|valued| valued == name) => _ = next_word(rest),
            _ => {}
        }
        Some(())
    }

    fn letters(&mut self, language: Language, letters: &str, rest: &mut &[String]) -> Option<()> {
        use Language::{Perl, Python, Ruby};
        for (at, letter) in letters.char_indices() {
            let attached = &letters[at + letter.len_utf8()..];
            let mut value = || if attached.is_empty() { next_word(rest) } else { attached };
            match (language, letter) {
                (Python, 'm') => return None,
                (Python, 'c') | (Perl, 'e' | 'E') | (Ruby, 'e') => self.add_code(value()),
                (Perl, 'M' | 'm') | (Ruby, 'r') => self.imports.push(value().to_owned()),
                (Python, 'W' | 'X') | (Perl | Ruby, 'I') | (Ruby, 'C' | 'E') => _ = value(),
                (Perl | Ruby, 'i') => self.in_place = Some(attached.to_owned()),
                (Perl | Ruby, 'F' | 'x') | (Perl, 'C' | 'D' | 'd') | (Ruby, 'K' | 'W') => {}
                (Python, 'V' | 'h') | (Perl, 'c' | 'v' | 'V' | 'h') | (Ruby, 'c' | 'h') => self.source = Source::None,
                _ => {
                    self.reads_operands |= language != Python && matches!(letter, 'n' | 'p' | 'a');
                    continue;
                }
            }
            break;
        }
        Some(())
    }

    fn add_code(&mut self, code: &str) {
        match &mut self.source {
            Source::Inline(earlier) => earlier.extend(["\n", code]),
            Source::None => {}
            _ => self.source = Source::Inline(code.to_owned()),
        }
    }

    pub fn touch_operands(&self, process: &mut dyn Process) {
        for path in self.arguments.iter().filter(|word| *word != "-") {
            if self.reads_operands {
                process.touch(Touch::new(AccessKind::Read, path));
            }
            let Some(suffix) = &self.in_place else { continue };
            let origin = Some(format!("{} -i", process.program()));
            match &self.source {
                Source::Inline(code) if process.program() == "perl" => process.edit_with_perl(path, code),
                _ => process.touch(Touch { origin: origin.clone(), ..Touch::new(AccessKind::Write, path) }),
            }
            if !suffix.is_empty() && process.afford(0) {
                let backup = process.backup(path, suffix);
                process.touch(Touch { origin, ..Touch::new(AccessKind::Write, backup) });
            }
        }
    }
}

fn next_word<'a>(rest: &mut &'a [String]) -> &'a str {
    rest.split_off_first().map_or("", String::as_str)
}
