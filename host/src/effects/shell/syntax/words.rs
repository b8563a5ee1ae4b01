//! Reads the quoting and the expansions of one word from its text, as a shell does when it expands.
//!
//! The parser's own word parts keep escapes in some places and drop them in others, and leave a
//! substitution that does not parse empty. So it is asked only where each substitution ends.

use std::cell::OnceCell;
use std::ops::Range;

use shuck_parser::parser::Parser;

use super::super::{escapes, limits};
use super::{Code, Parameter, Part};

const OPERATORS: [&str; 23] = [
    ":-", ":=", ":+", ":?", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "+", "?", "#", "%", "/", "^", ",", ":",
    "@", "*",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Word,
    /// Inside double quotes.
    Text,
    Heredoc {
        expands: bool,
        strips_tabs: bool,
    },
    /// The word in `"${name:-word}"`, where double quotes nest and single ones are text.
    QuotedOperand,
}

pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    offset: Option<usize>,
    /// Where the parser found substitutions, in order.
    substitutions: Vec<Range<usize>>,
    depth: usize,
    reparsed: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, offset: Option<usize>, substitutions: Vec<Range<usize>>) -> Self {
        Self { text, at: 0, offset, substitutions, depth: 0, reparsed: 0 }
    }

    pub fn parts(mut self, context: Context) -> Vec<Part> {
        if let Context::Heredoc { expands: false, strips_tabs } = context {
            let lines = self.text.split_inclusive('\n');
            return vec![Part::Quoted(
                lines.map(|line| if strips_tabs { line.trim_start_matches('\t') } else { line }).collect(),
            )];
        }
        self.until("", context)
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        self.at += if found { expected.len() } else { 0 };
        found
    }

    fn give_up(&mut self) -> Part {
        self.at = self.text.len();
        Part::Unreadable
    }

    /// Reads up to one of the characters in `ends`, which is left unread.
    fn until(&mut self, ends: &str, context: Context) -> Vec<Part> {
        if self.depth >= limits::NESTING {
            return vec![self.give_up()];
        }
        self.depth += 1;
        let quoted = context != Context::Word;
        let strips_tabs = matches!(context, Context::Heredoc { strips_tabs: true, .. });
        let mut parts = Vec::new();
        while !self.rest().starts_with(|c| ends.contains(c)) {
            if strips_tabs && (self.at == 0 || self.text[..self.at].ends_with('\n')) {
                while self.eat("\t") {}
            }
            let Some(c) = self.next() else { break };
            match c {
                '\\' => self.escape(&mut parts, context),
                '\'' if !quoted => {
                    let inside = self.rest().split('\'').next().unwrap_or_default();
                    self.at += inside.len();
                    self.eat("'");
                    parts.push(Part::Quoted(inside.to_owned()));
                }
                '"' if !quoted || context == Context::QuotedOperand => {
                    let inside = self.until("\"", Context::Text);
                    self.eat("\"");
                    parts.extend(inside.is_empty().then(|| Part::Quoted(String::new())));
                    parts.extend(inside);
                }
                '`' => parts.push(self.backticks(context)),
                '$' if !quoted && self.rest().starts_with('"') => {}
                '$' => match self.dollar(quoted) {
                    Some(part) => parts.push(part),
                    None => push(&mut parts, c, quoted),
                },
                // zsh's `=(…)` is like `<(…)`, at the start of a word.
                '<' | '>' | '=' if !quoted && self.rest().starts_with('(') && (c != '=' || self.at == 1) => {
                    parts.push(match self.substitution() {
                        Some(code) => Part::Process { code, is_input: c != '>' },
                        None => self.give_up(),
                    })
                }
                _ => push(&mut parts, c, quoted),
            }
        }
        self.depth -= 1;
        parts
    }

    fn escape(&mut self, parts: &mut Vec<Part>, context: Context) {
        let escapable = |c| match context {
            Context::Word => true,
            Context::Text => "$`\\\"".contains(c),
            Context::QuotedOperand => "$`\\\"}".contains(c),
            Context::Heredoc { .. } => "$`\\".contains(c),
        };
        match self.rest().chars().next() {
            Some('\n') => self.at += 1,
            Some(c) if escapable(c) => {
                self.at += c.len_utf8();
                push(parts, c, true);
            }
            _ => push(parts, '\\', true),
        }
    }

    fn backticks(&mut self, context: Context) -> Part {
        let start = self.at;
        let mut text = String::new();
        loop {
            match self.next() {
                None => return Part::Unreadable,
                Some('`') => break,
                Some('\\') if self.rest().starts_with(['$', '`', '\\']) => text.extend(self.next()),
                Some('\\') if context == Context::Text && self.eat("\"") => text.push('"'),
                Some(c) => text.push(c),
            }
        }
        let offset = self.offset.filter(|_| start + text.len() + 1 == self.at).map(|offset| offset + start);
        Part::Command { code: Code { text, offset, parsed: OnceCell::new() }, quoted: context != Context::Word }
    }

    /// What follows a `$`, or nothing if it is plain text.
    fn dollar(&mut self, quoted: bool) -> Option<Part> {
        if !quoted && self.eat("'") {
            let start = self.at;
            while let Some(c) = self.rest().chars().next().filter(|c| *c != '\'') {
                self.next();
                if c == '\\' {
                    self.next();
                }
            }
            let text = escapes::decode(&self.text[start..self.at]);
            self.eat("'");
            return Some(Part::Quoted(text.split('\0').next().unwrap_or_default().to_owned()));
        }
        if self.rest().starts_with('(') {
            let command = |code| Part::Command { code, quoted };
            return Some(
                self.arithmetic().or_else(|| self.substitution().map(command)).unwrap_or_else(|| self.give_up()),
            );
        }
        if self.eat("[") {
            let parts = self.until("]", Context::Text);
            self.eat("]");
            return Some(Part::Arithmetic(parts));
        }
        let parameter = if self.eat("{") {
            let Some(parameter) = self.braced(quoted) else { return Some(self.give_up()) };
            parameter
        } else {
            // In zsh, `$=name` and `$~name` split and glob the value, as bash always does.
            let mut rest = self.rest().chars();
            let is_flagged =
                rest.next().is_some_and(|c| "=~^".contains(c)) && rest.next().is_some_and(char::is_alphabetic);
            let flags = String::from_iter((is_flagged && !quoted).then(|| self.next()).flatten());
            Parameter { name: self.name(false)?, flags, is_bare: true, ..Parameter::default() }
        };
        Some(Part::Parameter { parameter: Box::new(parameter), quoted })
    }

    fn name(&mut self, braced: bool) -> Option<String> {
        let rest = self.rest();
        let length = match rest.chars().next()? {
            '0'..='9' if braced => rest.bytes().take_while(u8::is_ascii_digit).count(),
            '0'..='9' | '@' | '*' | '#' | '?' | '$' | '!' | '-' => 1,
            _ => rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
        };
        self.at += length;
        (length > 0).then(|| rest[..length].to_owned())
    }

    fn braced(&mut self, quoted: bool) -> Option<Parameter> {
        let flags = self.flags();
        // zsh takes a word in place of the name: `${(f)"$(ls)"}`.
        if self.rest().starts_with("\"$") || self.rest().starts_with("$(") || self.rest().starts_with("${") {
            let operand = self.until("}", if quoted { Context::QuotedOperand } else { Context::Word });
            return self.eat("}").then(|| Parameter { flags, operand, ..Parameter::default() });
        }
        let has_prefix = self.rest().starts_with(['#', '!']) && !self.rest()[1..].starts_with(['}', ':']);
        let prefix = if has_prefix { self.next() } else { None };
        let name = self.name(true).unwrap_or_default();
        let index = self.eat("[").then(|| self.until("]", Context::Word));
        if index.is_some() {
            self.eat("]");
        }
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        let substitutes = operator.ends_with(['-', '=', '+', '?']);
        let context = if quoted && substitutes { Context::QuotedOperand } else { Context::Word };
        let (ends, separator) = match operator {
            ":" => (":}", ":"),
            _ if operator.starts_with('/') => ("/}", "/"),
            _ => ("}", "\0"),
        };
        let operand = self.until(ends, context);
        let second = self.eat(separator).then(|| self.until("}", Context::Word));
        // In bash 5.3 `${ command; }` runs a command.
        let runs = name.is_empty()
            && matches!(operand.first(), Some(Part::Bare(text)) if text.starts_with([' ', '\t', '\n', '|']));
        (self.eat("}") && !runs).then_some(Parameter {
            prefix,
            name,
            index,
            operator,
            operand,
            second,
            flags,
            is_bare: false,
        })
    }

    fn flags(&mut self) -> String {
        let rest = self.rest();
        let listed = rest.strip_prefix('(').and_then(|rest| rest.bytes().take(64).position(|byte| byte == b')'));
        let start = listed.map_or(0, |length| length + 2);
        let end = start + rest[start..].bytes().take_while(|byte| b"=~^".contains(byte)).count();
        self.at += end;
        rest[..end].replace(['(', ')'], "")
    }

    /// `((…))`, unless it turns out to be a subshell inside a substitution.
    fn arithmetic(&mut self) -> Option<Part> {
        let inside = self.rest().strip_prefix("((")?;
        let mut open = 0;
        let length = inside.find(|c| {
            open += i32::from(c == '(') - i32::from(c == ')');
            open < 0
        })?;
        if !inside[length..].starts_with("))") {
            return None;
        }
        let (whole, end) = (self.text, self.at + 2 + length);
        self.text = &whole[..end];
        self.at += 2;
        let parts = self.until("", Context::QuotedOperand);
        (self.text, self.at) = (whole, end + 2);
        Some(Part::Arithmetic(parts))
    }

    /// The code in the parentheses that open here, after a `$`, `<` or `>`.
    fn substitution(&mut self) -> Option<Code> {
        let start = self.at - 1;
        let closes = |end: &usize| *end > start + 2 && self.text.get(..*end).is_some_and(|text| text.ends_with(')'));
        let found = self.substitutions.binary_search_by_key(&start, |range| range.start).ok();
        let end = found.map(|index| self.substitutions[index].end).filter(closes).or_else(|| {
            self.reparsed += self.text.len() - start;
            let word = (self.reparsed < limits::CODE_BYTES)
                .then(|| Parser::parse_word_string(&format!("${}", &self.text[start + 1..])))?;
            Some(start + word.parts.first()?.span.end.offset()).filter(closes)
        })?;
        self.at = end;
        let offset = self.offset.map(|offset| offset + start + 2);
        Some(Code { text: self.text[start + 2..end - 1].to_owned(), offset, parsed: OnceCell::new() })
    }
}

fn push(parts: &mut Vec<Part>, c: char, quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Quoted(text)), true) | (Some(Part::Bare(text)), false) => text.push(c),
        (_, true) => parts.push(Part::Quoted(c.into())),
        (_, false) => parts.push(Part::Bare(c.into())),
    }
}
