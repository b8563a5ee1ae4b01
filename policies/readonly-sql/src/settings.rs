//! `SET`, `RESET` and `PRAGMA`, which count as reads while they only touch the connection.

use crate::is_one_of;
use crate::reading::Fault;
use crate::statements::changes;
use denywins_sdk::sql::{Token, bare};

/// Settings that reach beyond the connection, or that lift a protection.
const LASTING: &str = "global persist persist_only password resource allow_system_table_mods zero_damaged_pages";
const READ_ONLY: &str = "default_transaction_read_only transaction_read_only tx_read_only";
/// Character sets in which a quote or backslash can be the second half of a character.
const AMBIGUOUS_ENCODINGS: &str = "big5 cp932 gb18030 gbk johab sjis shiftjis shiftjis2004 mskanji uhc win932 win936 \
    win949 win950 windows932 windows936 windows949 windows950";

/// Pragmas that only report, with or without an argument.
const REPORTING_PRAGMAS: &str = "collation_list compile_options data_version database_list foreign_key_check \
    foreign_key_list freelist_count function_list index_info index_list index_xinfo integrity_check module_list \
    page_count pragma_list quick_check table_info table_list table_xinfo";
/// Pragmas whose value lasts as long as the connection.
const CONNECTION_PRAGMAS: &str = "analysis_limit automatic_index busy_timeout cache_size cache_spill \
    case_sensitive_like cell_size_check defer_foreign_keys foreign_keys full_column_names key mmap_size \
    read_uncommitted recursive_triggers reverse_unordered_selects short_column_names synchronous temp_store threads";
/// Pragmas that report when they are given no value.
const STORED_PRAGMAS: &str = "application_id auto_vacuum encoding journal_mode journal_size_limit locking_mode \
    max_page_count page_size query_only schema_version secure_delete trusted_schema user_version wal_autocheckpoint \
    writable_schema";

/// Checks what follows `SET`.
pub fn check_set(tokens: &[Token]) -> Result<(), Fault> {
    let mut depth = 0;
    let assignments = tokens.split(|token| {
        depth += i32::from(token.bare() == "(") - i32::from(token.bare() == ")");
        depth == 0 && token.bare() == ","
    });
    for assignment in assignments {
        let sign = assignment.iter().position(|token| token.bare().starts_with(['=', ':']) || token.bare() == "to");
        let (target, value) = match sign {
            Some(at) => (&assignment[..at], &assignment[at + 1..]),
            None => (assignment, assignment.get(1..).unwrap_or_default()),
        };
        if (bare(target, 0), bare(target, 1)) == ("default", "role") {
            return changes("it changes an account");
        }
        for token in target {
            match token {
                Token::Variable(name) if let Some(name) = name.strip_prefix("@@") => {
                    name.split('.').try_for_each(|part| check_setting(part, value))?;
                }
                Token::Word(name) | Token::Name(name) => check_setting(name, value)?,
                _ => {}
            }
        }
    }
    Ok(())
}

pub fn check_setting(name: &str, value: &[Token]) -> Result<(), Fault> {
    let spelt = |token: &Token| match token {
        Token::Word(text) | Token::Name(text) | Token::Text(text) | Token::Number(text) if !text.contains('\\') => {
            Some(text.to_ascii_lowercase().replace(['-', '_'], ""))
        }
        _ => None,
    };
    let values: Option<Vec<String>> = value.iter().map(spelt).collect();
    let all = |is_safe: &dyn Fn(&str) -> bool| values.as_ref().is_some_and(|all| all.iter().all(|v| is_safe(v)));
    let keeps_lexing = match name {
        _ if is_one_of(name, LASTING) || name.contains('\\') => return changes("the setting outlasts the connection"),
        _ if name == "write" || is_one_of(name, READ_ONLY) && !all(&|value| is_one_of(value, "on true 1 yes")) => {
            return changes("it turns read-only mode off");
        }
        "names" | "charset" | "character" | "client_encoding" | "character_set_client" => {
            all(&|value| !is_one_of(value, AMBIGUOUS_ENCODINGS) && !value.starts_with(|c: char| c.is_ascii_digit()))
        }
        // The other quoting modes are allowed for in any case.
        "sql_mode" if only_removes_a_mode(value) => true,
        "sql_mode" => all(&|value| {
            !["oracle", "mssql"].iter().any(|mode| value.contains(mode))
                && !value.starts_with(|c: char| ('1'..='9').contains(&c))
        }),
        _ => true,
    };
    if keeps_lexing { Ok(()) } else { changes("it changes how the server reads later statements") }
}

/// The usual `REPLACE(@@sql_mode, 'ONLY_FULL_GROUP_BY', '')`.
fn only_removes_a_mode(value: &[Token]) -> bool {
    let operands: Vec<&Token> = value.iter().filter(|token| !is_one_of(token.bare(), "( ) , select replace")).collect();
    matches!(operands[..], [Token::Variable(modes), _, Token::Text(new)] if modes == "@@sql_mode" && new.is_empty())
}

/// Checks what follows `RESET`. The words refused are MySQL's, where it erases logs and settings.
pub fn check_reset(tokens: &[Token]) -> Result<(), Fault> {
    if is_one_of(bare(tokens, 0), "master slave replica binary persist query") {
        return changes("RESET changes the server");
    }
    Ok(())
}

/// Checks what follows `PRAGMA`.
pub fn check_pragma(tokens: &[Token]) -> Result<(), Fault> {
    let tokens = if bare(tokens, 1) == "." { &tokens[2..] } else { tokens };
    let name = tokens.first().and_then(Token::name).unwrap_or_default();
    let turns_on = matches!(tokens.get(2), Some(Token::Word(on) | Token::Number(on)) if is_one_of(on, "on true yes 1"));
    if is_one_of(name, REPORTING_PRAGMAS)
        || is_one_of(name, CONNECTION_PRAGMAS)
        || is_one_of(name, STORED_PRAGMAS) && tokens.len() == 1
        || name == "query_only" && turns_on
    {
        return Ok(());
    }
    changes("this PRAGMA is not known to leave the database as it is")
}
