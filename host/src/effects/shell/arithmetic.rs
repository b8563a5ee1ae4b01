//! The integer expressions that counters use. Anything else has no known value.

use super::limits;
use super::partial::NUMBER;
use super::state::Shell;

/// From the loosest to the tightest, longer spellings first.
const LEVELS: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

/// Evaluates `text`, making its assignments.
pub fn evaluate(text: &str, shell: &mut Shell) -> Option<i64> {
    let mut calculator = Calculator { rest: text, shell, depth: 0 };
    let mut value = calculator.assignment();
    while calculator.eat(",") {
        value = calculator.assignment();
    }
    if calculator.rest.trim().is_empty() {
        return value;
    }
    // What was not understood may have assigned to any name in it.
    let unread = calculator.rest;
    if unread.contains("++") || unread.contains("--") || unread.contains('=') {
        let names = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        names.filter(|name| is_name(name)).take(limits::PASSES).for_each(|name| shell.set_text(name, NUMBER));
    }
    None
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

struct Calculator<'a> {
    rest: &'a str,
    shell: &'a mut Shell,
    depth: usize,
}

impl<'a> Calculator<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == crate::text::UNKNOWN;
        let (word, rest) = rest.split_at(rest.find(|c| !is_part(c)).unwrap_or(rest.len()));
        self.rest = rest;
        word
    }

    fn value_of(&self, name: &str) -> Option<i64> {
        self.shell.value(name)?.parse().ok()
    }

    fn store(&mut self, name: &str, value: Option<i64>) -> Option<i64> {
        self.shell.set_text(name, value.map_or_else(|| NUMBER.to_owned(), |value| value.to_string()));
        value
    }

    fn assignment(&mut self) -> Option<i64> {
        let start = self.rest;
        let name = self.word();
        let assigns = is_name(name) && !self.rest.trim_start().starts_with("==");
        let Some(operator) = ["=", "+=", "-=", "*=", "/="].into_iter().find(|operator| assigns && self.eat(operator))
        else {
            self.rest = start;
            return self.binary(0);
        };
        let value = self.binary(0);
        let value = if operator == "=" { value } else { apply(&operator[..1], self.value_of(name), value) };
        self.store(name, value)
    }

    fn binary(&mut self, level: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = apply(operator, left, self.binary(level + 1));
        }
        left
    }

    fn operand(&mut self) -> Option<i64> {
        let step = |calculator: &mut Self| {
            [("++", 1), ("--", -1)].into_iter().find(|(step, _)| calculator.eat(step)).map(|step| step.1)
        };
        if self.depth < limits::NESTING && self.eat("(") {
            self.depth += 1;
            let value = self.assignment();
            self.depth -= 1;
            return value.filter(|_| self.eat(")"));
        }
        let before = step(self);
        let sign = if self.eat("-") { -1 } else { 1 };
        let word = self.word();
        if !is_name(word) {
            return word.parse::<i64>().ok().filter(|_| word == "0" || !word.starts_with('0')).map(|n| n * sign);
        }
        let old = self.value_of(word);
        match before.or_else(|| step(self)) {
            Some(change) => {
                let new = self.store(word, apply("+", old, Some(change)));
                if before.is_some() { new } else { old }
            }
            None => old?.checked_mul(sign),
        }
    }
}

fn apply(operator: &str, left: Option<i64>, right: Option<i64>) -> Option<i64> {
    let (a, b) = (left?, right?);
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "||" => Some((a != 0 || b != 0).into()),
        "&&" => Some((a != 0 && b != 0).into()),
        "==" => Some((a == b).into()),
        "!=" => Some((a != b).into()),
        "<=" => Some((a <= b).into()),
        ">=" => Some((a >= b).into()),
        "<" => Some((a < b).into()),
        _ => Some((a > b).into()),
    }
}
