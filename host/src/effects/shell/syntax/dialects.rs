//! Parses text as bash or as zsh. A call does not say which shell will run it.

use std::ops::Range;

use shuck_parser::parser::{ParseResult, Parser, ShellDialect};

use super::super::allowance::{Allowance, Cost};
use super::statements::Lowering;
use super::{Block, Node, Statement, density};
use crate::text;

/// What starting the parser costs, in bytes of text.
const START: usize = 256;
const BEFORE_COMMANDS: [&str; 12] =
    ["if", "then", "elif", "else", "while", "until", "do", "in", "time", "coproc", "!", "{"];

/// `offset` is where `source` stands in the call's own text, if it does.
pub fn parse(source: &str, offset: Option<usize>, is_zsh: bool, allowance: &Allowance) -> Block {
    let unreadable = |reason, text| Statement::of(Node::Unreadable(reason, text::line(text, 60)));
    let cost = match density::weigh(source) {
        Ok(weight) if START + weight <= allowance.room(Cost::Code) => START + weight,
        weighed => return vec![unreadable(weighed.err().unwrap_or(density::TOO_LONG), source)],
    };
    let is_zsh = is_zsh || source.starts_with("#!") && source.lines().next().is_some_and(|line| line.contains("zsh"));
    let dialects =
        if is_zsh { [ShellDialect::Zsh, ShellDialect::Bash] } else { [ShellDialect::Bash, ShellDialect::Zsh] };
    let (lowering, readable) = (Lowering { source, offset }, for_the_parser(source));
    let mut failed = None;
    for dialect in dialects.into_iter().take_while(|_| allowance.spend(Cost::Code, cost)) {
        let parsed = Parser::with_dialect(&readable, dialect).parse();
        if parsed.is_ok() {
            let mark = (is_zsh || dialect == ShellDialect::Zsh).then(|| Statement::of(Node::Zsh));
            return mark.into_iter().chain(lowering.block(&parsed.file.body)).collect();
        }
        failed.get_or_insert(parsed);
    }
    let Some(failed) = failed else { return vec![unreadable(density::TOO_LONG, source)] };
    // A shell runs the lines before a syntax error.
    let error = failed.diagnostics.first().map_or(0, |diagnostic| diagnostic.span.start.offset());
    let line = source.get(..error).and_then(|before| before.rfind('\n')).map_or(0, |newline| newline + 1);
    let sound = failed.file.body.stmts.iter().take_while(|statement| statement.span.end.offset() <= line);
    let rest = if source[line..].trim().is_empty() { source } else { &source[line..] };
    std::iter::once(unreadable(reason(&failed), rest))
        .chain(sound.map(|statement| lowering.statement(statement)))
        .collect()
}

/// A copy of the same length, with the forms that mislead the parser replaced. Words are read from the original.
fn for_the_parser(source: &str) -> String {
    // With this option the parser would expand aliases, and its words would not be those written.
    let mut plain = source.replace("expand_aliases", "expand-aliases");
    for choices in leading_choices(source) {
        plain.replace_range(choices.clone(), &"_".repeat(choices.len()));
    }
    // zsh's `>!` overwrites a file, where bash would write to one named `!`.
    if !plain.contains(">!") && !plain.contains(">>|") && !plain.contains(">&!") {
        return plain;
    }
    plain.replace(">!", "> ").replace(">>|", ">> ").replace(">&!", ">& ")
}

/// Where an argument starts with zsh's choices, as in `rm (a|b)/c`. The parser would see a subshell.
fn leading_choices(source: &str) -> impl Iterator<Item = Range<usize>> {
    source.match_indices(" (").filter_map(|(space, _)| {
        let length = source[space + 2..].find(|c: char| !c.is_alphanumeric() && !"|._-*?".contains(c))?;
        let choices = space + 1..space + 3 + length;
        source.get(choices.clone()).filter(|text| text.ends_with(')') && text.contains('|'))?;
        let before = source[..space].trim_end_matches(' ').rsplit([' ', '\t', '\n', ';', '&', '|', '(', '`']).next()?;
        (!before.is_empty() && !BEFORE_COMMANDS.contains(&before) && !before.ends_with(')')).then_some(choices)
    })
}

fn reason(failed: &ParseResult) -> &'static str {
    let messages = failed.terminal_error.iter().map(ToString::to_string);
    let mut messages = messages.chain(failed.diagnostics.first().map(|diagnostic| diagnostic.message.clone()));
    let is_deep = messages.any(|message| message.contains("too deep") || message.contains("too long"));
    if is_deep { "it is nested too deeply" } else { "it does not parse as a shell command" }
}
