//! Whether a text only reads, on every server that might run it.

use crate::effort::Effort;
use crate::statements::Checker;
use denywins_sdk::sql::Dialect;
use denywins_sdk::sql::{Flaw, Lexing, Statement, Statements};

/// Deeper nesting is refused before the parser, which recurses and backtracks, sees it.
const MAX_NESTING: usize = 32;

/// Why a statement is not known to be a read, as a clause.
#[derive(Debug)]
pub enum Fault {
    /// It changes something, or may.
    Changes(String),
    /// It is no SQL that is understood here.
    Unreadable(String),
    /// Checking it would pass a limit.
    TooLong,
}

#[derive(Debug)]
pub struct Refusal {
    pub statement: String,
    pub fault: Fault,
}

/// Judges the texts of one call, in their order.
#[derive(Default)]
pub struct Reading {
    /// The statements that are prepared and only read.
    prepared: Vec<String>,
    effort: Effort,
}

impl Reading {
    /// The text must parse as a read in one of the dialects, and hide a write in none of them.
    pub fn check(&mut self, sql: &str, dialect: Option<Dialect>) -> Result<(), Refusal> {
        self.effort.take_text(sql).map_err(|fault| Refusal { statement: String::new(), fault })?;
        let candidates = dialect.as_ref().map_or(&Dialect::ALL[..], std::slice::from_ref);
        let mut first_refusal = None;
        let mut understood = None;
        let mut prepared = Vec::new();
        for &dialect in candidates {
            prepared.clone_from(&self.prepared);
            match check_as(sql, Lexing::usual(dialect), true, &mut prepared, &mut self.effort) {
                Ok(()) => {
                    understood = Some(dialect);
                    break;
                }
                Err(refusal @ Refusal { fault: Fault::TooLong, .. }) => return Err(first_refusal.unwrap_or(refusal)),
                Err(refusal) => _ = first_refusal.get_or_insert(refusal),
            }
        }
        if let (None, Some(refusal)) = (understood, first_refusal) {
            return Err(refusal);
        }
        for &dialect in candidates {
            let usual = (understood != Some(dialect)).then(|| Lexing::usual(dialect));
            for lexing in usual.into_iter().chain(Lexing::unusual(dialect, sql)) {
                check_as(sql, lexing, false, &mut prepared.clone(), &mut self.effort)?;
            }
        }
        self.prepared = prepared;
        Ok(())
    }
}

/// Unless `must_parse`, what a server would reject is let through: only changes count.
fn check_as(
    sql: &str,
    lexing: Lexing,
    must_parse: bool,
    prepared: &mut Vec<String>,
    effort: &mut Effort,
) -> Result<(), Refusal> {
    for statement in Statements::new(sql, lexing) {
        let mut checker = Checker { lexing, must_parse, prepared, effort, depth: 0 };
        match check_statement(&statement, &mut checker) {
            Err(Fault::Unreadable(_)) if !must_parse => {}
            Err(fault) => return Err(Refusal { statement: statement.text.to_owned(), fault }),
            Ok(()) => {}
        }
    }
    Ok(())
}

pub fn check_statement(statement: &Statement, checker: &mut Checker) -> Result<(), Fault> {
    checker.effort.search(&statement.tokens)?;
    let mut depth = 0usize;
    let too_deep = statement.tokens.iter().any(|token| {
        match token.bare() {
            "(" | "[" => depth += 1,
            ")" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    });
    match statement.flaw {
        Some(Flaw::Unclosed) => Err(Fault::Unreadable("a quote or comment is never closed".into())),
        Some(Flaw::Comments) => Err(Fault::Changes("what its executable comments do depends on the server".into())),
        None if too_deep => Err(Fault::Changes(format!("it nests more than {MAX_NESTING} deep"))),
        // Servers and drivers disagree on whether the text ends there.
        None if statement.text.contains('\0') => Err(Fault::Changes("it holds a NUL character".into())),
        None => checker.statement(&statement.tokens),
    }
}
