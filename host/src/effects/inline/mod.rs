//! What Python, Node, Perl and Ruby code would do.
//!
//! The code is cut into tokens and followed once, with every branch taken. A variable holds all
//! the values that it may have. What a library call does is looked up in [`library`].

mod actions;
mod addresses;
mod calls;
mod command_line;
mod drivers;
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
use command_line::{InterpreterLine, Source};
use reader::CodeReader;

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
    let Some(invocation) = InterpreterLine::parse(language, process.program(), process.arguments()) else {
        return false;
    };
    invocation.touch_operands(process);
    let (name, code) = match &invocation.source {
        Source::None => return true,
        Source::Inline(code) => ("-c", Input::Text(code.as_str().into())),
        Source::Stdin => ("-", process.stdin()),
        Source::File(path) if is_installed(process, path) => return true,
        Source::File(path) => (path.as_str(), process.read(path)),
    };
    match code {
        Input::Text(code) => {
            CodeReader::new(process, language, name, &invocation.arguments).run(&invocation.imports, &code)
        }
        Input::Unknown => process.unresolved_command("its code cannot be read before it runs"),
        Input::Absent => {}
    }
    true
}

/// Reads a script that is run directly, if its `#!` line names `interpreter`.
pub(super) fn read_script(process: &mut dyn Process, interpreter: &str, path: &str, code: &str) {
    let Some(language) = Language::of(interpreter) else { return };
    if !is_installed(process, path) {
        let arguments = process.arguments().to_vec();
        let first_line = code.lines().next().unwrap_or_default().split_whitespace();
        let switches = first_line.filter(|word| word.starts_with('-')).chain([path]).map(str::to_owned);
        let words: Vec<String> = switches.chain(arguments.iter().cloned()).collect();
        if let Some(invocation) = InterpreterLine::parse(language, interpreter, &words) {
            invocation.touch_operands(process);
        }
        CodeReader::new(process, language, path, &arguments).run(&[], code);
    }
}

/// An installed tool is not read, just as a binary is not. Every such tool writes to a computed path somewhere.
fn is_installed(process: &dyn Process, path: &str) -> bool {
    const PARTS: [&str; 5] = ["node_modules/", "site-packages/", "venv/bin/", "vendor/bundle/", ".yarn/"];
    const SYSTEM: [&str; 4] = ["/usr/bin/", "/usr/lib/", "/usr/local/bin/", "/usr/share/"];
    let slashed = path.replace('\\', "/");
    // A `..` may leave whatever folder stands before it.
    let end = slashed.rsplit("../").next().unwrap_or_default();
    (PARTS.iter().any(|part| end.contains(part)) || SYSTEM.iter().any(|folder| end.starts_with(folder)))
        && !process.was_written(path)
}
