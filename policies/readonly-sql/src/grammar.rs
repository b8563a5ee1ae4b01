//! Parses a query with sqlparser, which must find nothing but reads in it.
//!
//! The parser gets the lexer's tokens, simplified: its own ideas of quotes and comments play no
//! part, and syntax that it lacks is first respelt as syntax that it has. The tokens have been
//! searched for writes before any is dropped here.

use sqlparser::ast::{Query, SetExpr};
use sqlparser::dialect::{GenericDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token as Parsed;

use crate::effort::Effort;
use crate::reading::Fault;
use crate::{functions, is_one_of};
use denywins_sdk::sql::Dialect;
use denywins_sdk::sql::{Token, after_group, bare};

const MAX_RECURSION: usize = 100;

/// Words to find and what to put for them. `_` is any one token, `()` a group, and `a|b` either word.
const RESPELLINGS: &[(&str, &str)] = &[
    ("table", "select * from"),
    ("only _", "t"),
    ("operator ()", "+"),
    ("collate _ . _", ""),
    ("collate _", ""),
    ("between symmetric|asymmetric", "between"),
    ("overlaps|mod|div|glob|regexp|rlike|xor", "+"),
    ("isnull|notnull", "is null"),
    ("sounds like", "+"),
    ("for no key update", "for update"),
    ("for key share", "for share"),
    ("lock in share mode", "for share"),
    ("with rollup", ""),
    ("indexed by _", ""),
    ("not indexed", ""),
    ("use|force|ignore index|key ()", ""),
    ("use|force|ignore index|key for join ()", ""),
    ("use|force|ignore index|key for order|group by ()", ""),
    ("partition ()", ""),
    ("rows from ()", "t"),
    ("search depth|breadth first by _ set _", ""),
    ("cycle _ set _ using _", ""),
    ("group by distinct", "group by"),
    ("using <|>", ""),
    ("exclude current row", ""),
    ("exclude no others", ""),
    ("exclude group|ties", ""),
    ("for system_time all", ""),
    ("rows examined _", ""),
    ("procedure analyse ()", ""),
    ("at local", ""),
    ("sql_no_cache|sql_cache|sql_calc_found_rows", ""),
    ("sql_small_result|sql_big_result|sql_buffer_result|high_priority", ""),
];

/// Words before a parenthesis that are syntax, though a function has the same name.
const SYNTAX: &str = "values array row exists any all some in like not left right cube rollup sets operator system \
    bernoulli repeatable interval varchar char nchar decimal numeric timestamp timestamptz time timetz bit varbit \
    match against first";

pub fn check_query(tokens: &[Token], dialect: Dialect, effort: &mut Effort) -> Result<(), Fault> {
    let own: &dyn sqlparser::dialect::Dialect = match dialect {
        Dialect::Postgres => &PostgreSqlDialect {},
        Dialect::Mysql => &MySqlDialect {},
        Dialect::Sqlite => &SQLiteDialect {},
    };
    let as_written = || tokens.iter().enumerate().filter_map(|(at, _)| for_parser(tokens, at)).collect();
    effort.parse(tokens)?;
    let mut parsed = parse(as_written(), own);
    if parsed.is_err() {
        effort.respell(tokens)?;
        let simple = simplified(tokens, dialect);
        parsed = parse(simple.clone(), own).or_else(|_| parse(simple, &GenericDialect)).or(parsed);
    }
    match parsed {
        Ok(query) if only_reads(&query) => Ok(()),
        Ok(_) => Err(Fault::Changes("it holds a statement that is not a read".into())),
        Err(ParserError::ParserError(why) | ParserError::TokenizerError(why)) => {
            Err(Fault::Unreadable(format!("it does not parse ({})", why.chars().take(120).collect::<String>())))
        }
        Err(ParserError::RecursionLimitExceeded) => Err(Fault::Unreadable("it nests too deeply".into())),
    }
}

fn parse(tokens: Vec<Parsed>, dialect: &dyn sqlparser::dialect::Dialect) -> Result<Box<Query>, ParserError> {
    let mut parser = Parser::new(dialect).with_recursion_limit(MAX_RECURSION).with_tokens(tokens);
    let query = parser.parse_query()?;
    parser.expect_token(&Parsed::EOF)?;
    Ok(query)
}

/// Servers allow a write in a `WITH` only at the top, so subqueries need no visit.
fn only_reads(query: &Query) -> bool {
    let mut pending = vec![&*query.body];
    while let Some(body) = pending.pop() {
        match body {
            SetExpr::Select(_) | SetExpr::Values(_) | SetExpr::Table(_) => {}
            SetExpr::Query(inner) if only_reads(inner) => {}
            SetExpr::SetOperation { left, right, .. } => pending.extend([&**left, &**right]),
            _ => return false,
        }
    }
    query.with.iter().flat_map(|with| &with.cte_tables).all(|table| only_reads(&table.query))
}

fn simplified(tokens: &[Token], dialect: Dialect) -> Vec<Parsed> {
    let mut simple = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        match respelling(tokens, at, dialect) {
            Some((end, words)) => {
                simple.extend(
                    words.split_whitespace().map(|word| sign(word).unwrap_or_else(|| Parsed::make_word(word, None))),
                );
                at = end;
            }
            None => {
                simple.extend(for_parser(tokens, at));
                at += 1;
            }
        }
    }
    simple
}

/// Where the syntax at `at` ends and what stands in for it, if the parser may lack it.
fn respelling(tokens: &[Token], at: usize, dialect: Dialect) -> Option<(usize, &'static str)> {
    let word = tokens[at].name()?;
    let before = at.checked_sub(1).map_or("", |index| bare(tokens, index));
    let next = bare(tokens, at + 1);
    // Many built-ins have a syntax of their own between the parentheses.
    if next == "(" && !is_one_of(word, SYNTAX) && !is_one_of(before, "as ::") && functions::is_reading(word) {
        let end = after_group(tokens, at + 1);
        let defines_query = bare(tokens, end) == "as" && is_one_of(before, "with recursive");
        return (bare(tokens, end - 1) == ")" && !defines_query).then_some((end, "f ( )"));
    }
    match tokens[at].bare() {
        "into" => {
            let targets = tokens[at + 1..].iter().take_while(|t| matches!(t, Token::Variable(_)) || t.bare() == ",");
            return Some((at + 1 + targets.count(), ""));
        }
        "is" if dialect == Dialect::Sqlite && !is_one_of(next, "distinct") && bare(tokens, at + 2) != "distinct" => {
            return Some((at + 1 + usize::from(next == "not"), "="));
        }
        "in" if dialect == Dialect::Sqlite && next != "(" && before != "not" => return Some((at + 1, "=")),
        "not" if dialect == Dialect::Sqlite && next == "in" && bare(tokens, at + 2) != "(" => {
            return Some((at + 2, "="));
        }
        "not" if is_one_of(next, "glob regexp rlike") => return Some((at + 2, "+")),
        "binary" if dialect == Dialect::Mysql && before != "as" => return Some((at + 1, "")),
        "only" if !is_one_of(before, "from join , table") => return None,
        _ => {}
    }
    RESPELLINGS.iter().find_map(|(pattern, words)| Some((matched(tokens, at, pattern)?, *words)))
}

fn matched(tokens: &[Token], start: usize, pattern: &str) -> Option<usize> {
    pattern.split(' ').try_fold(start, |at, expected| match expected {
        "_" => tokens.get(at).map(|_| at + 1),
        "()" => (bare(tokens, at) == "(").then(|| after_group(tokens, at)),
        _ => expected.split('|').any(|word| word == bare(tokens, at)).then_some(at + 1),
    })
}

/// The token at `at` for the parser, which need not know values, nor one operator from another.
fn for_parser(tokens: &[Token], at: usize) -> Option<Parsed> {
    let next = tokens.get(at + 1);
    let precedes_text = matches!(next, Some(Token::Text(_)));
    Some(match &tokens[at] {
        // The prefixes of x'1F', N'é' and _utf8'é', and strings that continue in the next.
        Token::Word(word) if precedes_text && (is_one_of(word, "b n x") || word.starts_with('_')) => return None,
        Token::Text(_) if precedes_text => return None,
        Token::Word(word) => Parsed::make_word(word, None),
        Token::Variable(name) if name == "@" && next.is_some_and(|next| next.bare().is_empty()) => return None,
        Token::Name(name) | Token::Variable(name) => Parsed::make_word(name, Some('"')),
        Token::Text(_) => Parsed::SingleQuotedString("1".into()),
        // MySQL's names may start with digits.
        Token::Number(name) if name.contains(char::is_alphabetic) => Parsed::make_word(name, Some('"')),
        Token::Number(_) => Parsed::Number("1".into(), false),
        // The placeholder of `:name` and `:'name'`, unless it stands in an array slice.
        Token::Sign(colon)
            if colon == ":"
                && at > 0
                && is_one_of(bare(tokens, at - 1), "= < > <= >= <> != ( , limit offset like and") =>
        {
            return None;
        }
        Token::Sign(mark)
            if mark.ends_with('?')
                && next.is_none_or(|next| is_one_of(next.bare(), ") , and or order group limit")) =>
        {
            if mark == "?" {
                Parsed::Number("1".into(), false)
            } else {
                return None;
            }
        }
        Token::Sign(text) => match sign(text) {
            Some(sign) => sign,
            None if is_one_of(bare(tokens, at + 1), "any all some") => Parsed::Eq,
            None if text.starts_with(|c| "+-*/<>=~!@#%^&|?:".contains(c)) => Parsed::Plus,
            None => Parsed::Char(text.chars().next()?),
        },
    })
}

fn sign(text: &str) -> Option<Parsed> {
    Some(match text {
        "(" => Parsed::LParen,
        ")" => Parsed::RParen,
        "[" => Parsed::LBracket,
        "]" => Parsed::RBracket,
        "," => Parsed::Comma,
        "." => Parsed::Period,
        ":" => Parsed::Colon,
        "::" => Parsed::DoubleColon,
        "*" => Parsed::Mul,
        "+" => Parsed::Plus,
        "=" => Parsed::Eq,
        _ => return None,
    })
}
