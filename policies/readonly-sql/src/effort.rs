//! How much SQL one call may have checked. Past that it is refused with the reason, before the
//! sandbox's limits would end the policy without one.

use crate::functions;
use crate::reading::Fault;
use denywins_sdk::sql::Token;

/// Bytes of SQL in one call. A statement is cut into tokens before it can be weighed.
const TEXT_BYTES: usize = 1 << 20;
/// Words and operators in one query. The parser's tree can be as deep, and is freed by recursion.
const OPERATORS: usize = 6000;

// The work that one call may take. This and the costs below are in roughly thousands of instructions.
const WHOLE_CALL: usize = 340_000;
/// A longer call may take more, since the sandbox gives it more fuel.
const ALLOWED_PER_BYTE: usize = 1;
const STATEMENT: usize = 10;
const TOKEN: usize = 2;
const BUILT_IN_FUNCTION: usize = 15;
const FUNCTION: usize = 40;
const FUNCTION_NAME_BYTE: usize = 3;
const PARSER_START: usize = 30;
const PARSED_TOKEN: usize = 6;
const RESPELT_TOKEN: usize = 15;

/// What the call has cost so far.
#[derive(Default)]
pub struct Effort {
    bytes: usize,
    work: usize,
}

impl Effort {
    pub fn take_text(&mut self, sql: &str) -> Result<(), Fault> {
        self.bytes += sql.len();
        if self.bytes > TEXT_BYTES { Err(Fault::TooLong) } else { Ok(()) }
    }

    pub fn search(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        self.spend(STATEMENT + TOKEN * tokens.len())
    }

    /// Whether the function is a built-in one that only reads.
    pub fn look_up(&mut self, function: &str) -> Result<bool, Fault> {
        let is_reading = functions::is_reading(function);
        let work = if is_reading { BUILT_IN_FUNCTION } else { FUNCTION + FUNCTION_NAME_BYTE * function.len() };
        self.spend(work).map(|()| is_reading)
    }

    pub fn parse(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        let operators = tokens.iter().filter(|token| !matches!(token.bare(), "" | "," | "." | "(" | ")"));
        if operators.count() > OPERATORS {
            return Err(Fault::TooLong);
        }
        self.spend(PARSER_START + PARSED_TOKEN * tokens.len())
    }

    /// Spends enough for the two parses that may follow.
    pub fn respell(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        self.spend(2 * PARSER_START + (RESPELT_TOKEN + 2 * PARSED_TOKEN) * tokens.len())
    }

    fn spend(&mut self, work: usize) -> Result<(), Fault> {
        self.work = self.work.saturating_add(work);
        if self.work > WHOLE_CALL + ALLOWED_PER_BYTE * self.bytes { Err(Fault::TooLong) } else { Ok(()) }
    }
}
