//! What Python, Node, Perl and Ruby code would do.
//!
//! The code is cut into tokens and followed once, with every branch taken. A variable holds all
//! the values that it may have. What a library call does is looked up in [`library`].

mod actions;
mod calls;
mod command_line;
mod expressions;
mod imports;
mod lexer;
mod library;
mod reader;
mod scope;
mod statements;
mod transforms;
mod value;

use super::process::{Input, Process};
use command_line::{Invocation, Source};
use reader::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    Python,
    Node,
    Perl,
    Ruby,
}

impl Language {
    fn interpreter(self) -> &'static str {
        match self {
            Self::Python => "python3",
            Self::Node => "node",
            Self::Perl => "perl",
            Self::Ruby => "ruby",
        }
    }

    fn of(program: &str) -> Option<Self> {
        match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "pythonw" | "py" | "pypy" | "ipython" => Some(Self::Python),
            "node" | "nodejs" | "tsx" | "ts-node" | "bun" | "deno" => Some(Self::Node),
            "perl" => Some(Self::Perl),
            "ruby" | "jruby" => Some(Self::Ruby),
            _ => None,
        }
    }
}

/// Reads the process's command line if it is an interpreter, and says whether it was.
pub(super) fn read(process: &mut dyn Process) -> bool {
    let Some(language) = Language::of(process.program()) else { return false };
    let Some(invocation) = Invocation::parse(language, process.program(), process.arguments()) else { return false };
    invocation.touch_operands(process);
    let (name, code) = match &invocation.source {
        Source::None => return true,
        Source::Inline(code) => ("-c", Input::Text(code.as_str().into())),
        Source::Stdin => ("-", process.stdin()),
        Source::File(path) if is_installed(path) => return true,
        Source::File(path) => (path.as_str(), process.read(path)),
    };
    match code {
        Input::Text(code) => {
            Reader::new(process, language, name, &invocation.arguments).run(&invocation.imports, &code)
        }
        Input::Unknown => process.unresolved_command("its code cannot be read before it runs"),
        Input::Absent => {}
    }
    true
}

/// Reads a script that is run directly, if its `#!` line names `interpreter`, and says whether it did.
pub(super) fn read_script(process: &mut dyn Process, interpreter: &str, path: &str, code: &str) -> bool {
    let Some(language) = Language::of(interpreter) else { return false };
    if !is_installed(path) {
        let arguments = process.arguments().to_vec();
        let first_line = code.lines().next().unwrap_or_default().split_whitespace();
        let switches = first_line.filter(|word| word.starts_with('-')).chain([path]).map(str::to_owned);
        let words: Vec<String> = switches.chain(arguments.iter().cloned()).collect();
        if let Some(invocation) = Invocation::parse(language, interpreter, &words) {
            invocation.touch_operands(process);
        }
        Reader::new(process, language, path, &arguments).run(&[], code);
    }
    true
}

/// An installed tool is a program like any binary: all of them write to computed paths somewhere.
fn is_installed(path: &str) -> bool {
    let path = path.replace('\\', "/");
    ["node_modules/", "site-packages/", "venv/bin/", "vendor/bundle/", ".yarn/"].iter().any(|part| path.contains(part))
        || ["/usr/bin/", "/usr/lib/", "/usr/local/bin/", "/usr/share/"].iter().any(|folder| path.starts_with(folder))
}
