//! The part of a parse tree that analysis needs, owning its text.

mod density;
mod dialects;
mod statements;
mod words;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

pub use dialects::parse;

pub type Block = Vec<Statement>;

#[derive(Debug)]
pub struct Statement {
    pub node: Node,
    pub redirects: Vec<Redirect>,
    pub negated: bool,
    pub background: bool,
}

#[derive(Debug)]
pub enum Node {
    Simple(Vec<Assignment>, Vec<Word>),
    Pipeline(Block),
    /// `a && b || c`: each later statement, with whether it runs on success.
    Chain(Box<Statement>, Vec<(bool, Statement)>),
    Group(Block),
    Subshell(Block),
    If(Vec<(Block, Block)>, Block),
    For {
        names: Vec<String>,
        words: Option<Vec<Word>>,
        body: Block,
    },
    While(Loop),
    Case(Word, Vec<Arm>),
    Function(String, Rc<Statement>),
    Test(Test),
    Arithmetic(Word),
    /// Code that cannot be followed, with the reason and its text.
    Unreadable(&'static str, String),
    /// Stands first in code that only zsh accepts, or whose `#!` line names it.
    Zsh,
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Block,
    pub until: bool,
    pub body: Block,
    /// The last part of `for ((…))`.
    pub step: Block,
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: Block,
    pub falls_through: bool,
}

/// The inside of `[[ ]]`.
#[derive(Debug)]
pub enum Test {
    Not(Box<Test>),
    /// `&&` if true, else `||`.
    Both(bool, Box<Test>, Box<Test>),
    Unary(String, Word),
    Binary(Word, String, Word),
}

#[derive(Debug)]
pub struct Assignment {
    pub name: String,
    pub index: Option<Word>,
    pub append: bool,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    Scalar(Word),
    /// Elements, each perhaps with a key.
    Array(Vec<(Option<Word>, Word)>),
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: i32,
    pub operator: Operator,
    pub target: Word,
    /// As it was written, for messages.
    pub shown: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Read,
    Write,
    Append,
    ReadWrite,
    /// `>&`, whose target is a descriptor or a file.
    Duplicate,
    DuplicateInput,
    Heredoc,
    HereString,
}

#[derive(Debug, Default)]
pub struct Word {
    pub parts: Vec<Part>,
    /// Where it stands in the call's own text.
    pub span: Option<Range<usize>>,
    /// An assignment given to `export` or its like, which is neither split nor globbed.
    pub declares: bool,
}

#[derive(Debug)]
pub enum Part {
    /// Text in which braces, tildes and wildcards count.
    Bare(String),
    Quoted(String),
    Parameter {
        parameter: Box<Parameter>,
        quoted: bool,
    },
    Command {
        code: Code,
        quoted: bool,
    },
    Process {
        code: Code,
        is_input: bool,
    },
    Arithmetic(Vec<Part>),
    /// Text whose end was not found.
    Unreadable,
}

#[derive(Debug, Default)]
pub struct Parameter {
    /// `#` for a length, `!` for keys or indirection.
    pub prefix: Option<char>,
    pub name: String,
    pub index: Option<Vec<Part>>,
    /// Such as `:-` or `%%`. Empty for none.
    pub operator: &'static str,
    pub operand: Vec<Part>,
    /// What follows the second `/` or `:`.
    pub second: Option<Vec<Part>>,
    /// zsh's flags, as the `f` of `${(f)name}` and the `=` of `${=name}`.
    pub flags: String,
    /// Whether it was written without braces, so that in bash a `[…]` or `:h` after it is plain text.
    pub is_bare: bool,
}

/// The inside of a substitution, parsed when it is first run.
#[derive(Debug)]
pub struct Code {
    pub text: String,
    pub offset: Option<usize>,
    pub parsed: OnceCell<Block>,
}

impl Statement {
    fn of(node: Node) -> Self {
        Self { node, redirects: Vec::new(), negated: false, background: false }
    }

    /// The program, if this is a simple command that names it plainly.
    pub fn program(&self) -> Option<&str> {
        let Node::Simple(_, words) = &self.node else { return None };
        words.first()?.bare()
    }
}

impl Word {
    /// Whether it has no variable or substitution.
    pub fn is_literal(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Bare(_) | Part::Quoted(_)))
    }

    /// Its text, if it has no quotes and no expansions.
    pub fn bare(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [Part::Bare(name)] => Some(name),
            _ => None,
        }
    }
}
