//! Functions, which are how a `SELECT` changes things.

use sqlparser::keywords::ALL_KEYWORDS;

use crate::reading::Fault;
use crate::statements::{Checker, changes};
use crate::{is_one_of, settings};
use denywins_sdk::sql::{Token, after_group, bare};

/// The built-in functions of the three databases and their usual extensions that only read.
const READING: &str = include_str!("reading_functions.txt");

/// Built-in and common extension functions that change something. A final `*` stands for any text.
const CHANGING: &str = "nextval setval lo_creat* lo_export lo_from_bytea lo_import lo_put lo_truncate* lo_unlink \
    lowrite dblink dblink_exec dblink_open dblink_send_query dblink_cancel_query pg_advisory_lock* pg_advisory_xact* \
    pg_try_advisory* pg_backup_* pg_start_backup pg_stop_backup pg_cancel_backend pg_terminate_backend pg_copy_* \
    pg_create_* pg_drop_* pg_file_write pg_file_rename pg_file_unlink pg_import_* pg_log_* pg_logical_emit_message \
    pg_logical_slot_get_* pg_nextoid pg_notify pg_promote pg_reload_conf pg_replication_origin_advance \
    pg_replication_origin_create pg_replication_origin_drop pg_replication_origin_session_setup \
    pg_replication_slot_advance pg_rotate_logfile* pg_stat_reset* pg_stat_statements_reset pg_stop_making_* \
    pg_switch_* pg_sync_* pg_truncate_* pg_wal_replay_* pg_xlog_replay_* pg_restore_* pg_clear_* \
    pg_extension_config_dump binary_upgrade_* brin_summarize_* brin_desummarize_* gin_clean_pending_list heap_force_* \
    autoprewarm_* ts_rewrite connectby xpath_table addgeometrycolumn dropgeometry* updategeometrysrid http_post \
    http_put http_patch http_delete get_lock sys_exec sys_eval group_replication_* asynchronous_connection_failover_* \
    keyring_key_* spider_* load_extension writefile edit eval fts3_tokenizer optimize pragma_optimize \
    pragma_wal_checkpoint";

/// Functions that run their first argument as SQL.
const RUNNING: &str =
    "query_to_xml query_to_xml_and_xmlschema ts_stat crosstab crosstab2 crosstab3 crosstab4 sha3_query";

/// We take a user's function to change data if its name starts or ends with one of these.
const CHANGE_VERBS: &str = "activate add alter anonymize apply approve archive assign attach backfill bump cancel \
    charge clean cleanup clear close compress create deactivate decrement del delete dequeue destroy detach disable do \
    drop enable enqueue exec execute expire fix flush grant import increment init insert install kill lock mark merge \
    migrate move notify populate process prune publish purge put rebuild recalculate recompute refresh register \
    reindex remove rename repair reset restore revoke rotate run save schedule seed send set sync terminate tidy \
    toggle touch transfer truncate unschedule update upsert vacuum wipe write";
const READING_WORDS: &str = "avg by calc calculate can compute count current describe fetch find format get has info \
    is list lookup report search select show size st stats status sum summary to top total uid jwt version view";

impl Checker<'_> {
    /// Checks every call of a function.
    pub fn calls(&mut self, tokens: &[Token]) -> Result<(), Fault> {
        let mut known: Vec<&str> = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let before = at.checked_sub(1).map_or("", |index| bare(tokens, index));
            let is_call = bare(tokens, at + 1) == "(";
            // Under ANSI_QUOTES, MySQL takes "name" for a name. SQLite takes 'name' for one anyway.
            let spelt = if let (Token::Text(text), true) = (token, is_call) {
                text.to_ascii_lowercase()
            } else {
                String::new()
            };
            let Some(name) = token.name().or((!spelt.is_empty()).then_some(&spelt)) else { continue };
            // PostgreSQL calls `f(x)` for `(x).f` too, and a pragma's table needs no parentheses.
            if !is_call {
                let may_call =
                    before == "." && (name.contains(['_', '\\']) || name == "nextval") || name.starts_with("pragma_");
                if may_call {
                    self.effort.look_up(name)?;
                }
                if may_call && (is_changing(name) || name == "ts_stat") {
                    return changes(format!("{name} changes the database or the server"));
                }
                continue;
            }
            let is_reading = self.effort.look_up(name)?;
            if is_one_of(before, "as :: into") || known.contains(&name) {
                continue;
            }
            let end = after_group(tokens, at + 1);
            let arguments = &tokens[at + 2..end];
            if is_one_of(name, RUNNING) {
                self.running_call(name, arguments)?;
            } else if name == "set_config" {
                match arguments {
                    [Token::Text(setting), comma, rest @ ..] if comma.bare() == "," => {
                        let value = rest.split(|token| token.bare() == ",").next().unwrap_or_default();
                        settings::check_setting(&setting.to_ascii_lowercase(), value)?;
                    }
                    _ => return changes("the setting that set_config changes is not written out"),
                }
            } else if bare(tokens, end) == "as"
                && is_one_of(before, "with recursive ,")
                && starts_definition(tokens, end)
            {
                // It names the columns of a WITH query.
            } else if !is_reading && is_changing(name) {
                return changes(format!("{name}() changes the database or the server"));
            } else if is_reading || is_syntax(name) {
                known.extend(token.name());
            } else {
                check_users_function(name, arguments, before)?;
            }
        }
        Ok(())
    }

    fn running_call(&mut self, name: &str, arguments: &[Token]) -> Result<(), Fault> {
        let ends = |token: &Token| is_one_of(token.bare(), ", )");
        match arguments {
            [Token::Text(sql), end, rest @ ..] if ends(end) => {
                self.quoted_sql(sql)?;
                if name == "crosstab" && !rest.is_empty() { self.running_call("", rest) } else { Ok(()) }
            }
            // `%I` and `%L` stay one name or one string, outside quotes, comments and calls.
            [format, _, Token::Text(template), end, ..]
                if format.bare() == "format"
                    && name != "crosstab"
                    && ends(end)
                    && arguments.get(after_group(arguments, 1)).is_some_and(ends)
                    && !template.replace("count(*)", "").contains(['\'', '"', '(', '$', '-', '/']) =>
            {
                match template.replace("%I", "\"name\"").replace("%L", "'text'") {
                    sql if sql.contains('%') => changes("it runs SQL that is put together at run time"),
                    sql => self.quoted_sql(&sql),
                }
            }
            _ => changes("it runs SQL that is put together at run time"),
        }
    }
}

fn starts_definition(tokens: &[Token], keyword_as: usize) -> bool {
    let words = tokens[keyword_as + 1..].iter().take_while(|token| is_one_of(token.bare(), "not materialized")).count();
    let open = keyword_as + 1 + words;
    bare(tokens, open) == "(" && is_one_of(bare(tokens, open + 1), "select values with table (")
}

fn is_changing(name: &str) -> bool {
    let matches = |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
    // A backslash is an escape in PostgreSQL's U&"…".
    name.contains('\\') || CHANGING.split(' ').any(matches)
}

pub fn is_reading(name: &str) -> bool {
    // The file is sorted, one name to a line, and is searched in place.
    let mut range = READING;
    while !range.is_empty() {
        let start = range[..range.len() / 2].rfind('\n').map_or(0, |at| at + 1);
        let (line, after) = range[start..].split_once('\n').unwrap_or((&range[start..], ""));
        match name.cmp(line.trim_end()) {
            std::cmp::Ordering::Less => range = &range[..start],
            std::cmp::Ordering::Greater => range = after,
            std::cmp::Ordering::Equal => return true,
        }
    }
    false
}

/// Keywords stand before parentheses too, as in `IN (…)` and `DECIMAL(8, 2)`.
fn is_syntax(name: &str) -> bool {
    let is_keyword = || ALL_KEYWORDS.binary_search(&name.to_ascii_uppercase().as_str()).is_ok();
    name.starts_with("pragma_") || is_keyword() && !is_one_of(name, CHANGE_VERBS)
}

/// We cannot see the body of a user's function, so we go by its name and by where it is called.
fn check_users_function(name: &str, arguments: &[Token], before: &str) -> Result<(), Fault> {
    let words: Vec<&str> =
        name.split('_').filter(|word| !is_one_of(word, "fn f sp usp udf func proc") && !word.is_empty()).collect();
    let is_verb = |word: Option<&&str>| word.is_some_and(|word| is_one_of(word, CHANGE_VERBS));
    let starts_reading = words.first().is_some_and(|word| is_one_of(word, READING_WORDS));
    let makes_if_missing = words.windows(2).any(|pair| is_one_of(pair[0], "or and") && is_verb(pair.last()));
    if makes_if_missing || !starts_reading && (is_verb(words.first()) || is_verb(words.last())) {
        return changes(format!("{name}() is no built-in function, and its name says that it changes something"));
    }
    let takes_column = arguments.iter().enumerate().any(|(at, token)| {
        let is_constant = is_one_of(token.bare(), "true false null array date timestamp interval current_date");
        let is_type_or_label =
            at > 0 && bare(arguments, at - 1) == "::" || is_one_of(bare(arguments, at + 1), "=> := (");
        token.name().is_some() && !is_constant && !is_type_or_label
    });
    let is_compared = is_one_of(before, "= <> != < > <= >= between like");
    if takes_column || is_compared || words.iter().any(|word| is_one_of(word, READING_WORDS)) {
        return Ok(());
    }
    changes(format!("{name}() is not known to only read, and it is called for its own sake rather than on a column"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_function_is_found_and_none_changes() {
        for name in READING.lines() {
            assert!(is_reading(name), "{name} is out of order");
            assert!(!is_changing(name) && !is_one_of(name, RUNNING), "{name} is on two lists");
        }
        assert!(!is_reading("") && !is_reading("lowe") && !is_reading("zzz"));
    }
}
