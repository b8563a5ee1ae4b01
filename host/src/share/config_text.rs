//! Adds and removes a policy's table or an entry of `extends`, and leaves every other byte of the config as it is.
//!
//! toml_edit renders the new table and finds the old one. It does not print the rest, since it
//! would drop a BOM and change line endings.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use toml_edit::{DocumentMut, Item, Table};

/// `lines` with the line ending that `model` uses.
pub fn with_line_endings_of(model: &str, lines: &str) -> String {
    if model.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines.to_owned() }
}

pub fn with_policy(text: &str, name: &str, table: Table) -> Result<String> {
    let mut policies = Table::new();
    policies.set_implicit(true);
    policies.insert(name, Item::Table(table));
    let mut addition = DocumentMut::new();
    addition.insert("policy", Item::Table(policies));
    with_tables(text, &addition.to_string())
}

/// The text with tables of policies at its end.
pub fn with_tables(text: &str, addition: &str) -> Result<String> {
    // A last line without an ending stays so, which is how removal knows to restore it.
    let addition = match text.trim_start_matches('\u{FEFF}') {
        "" => addition.to_owned(),
        body if body.ends_with('\n') => format!("\n{addition}"),
        _ => format!("\n\n{}", addition.trim_end()),
    };
    let edited = format!("{text}{}", with_line_endings_of(text, &addition));
    ensure!(
        edited.parse::<toml::Table>().is_ok(),
        "it has an inline table or list there, which cannot be added to\nhelp: write each policy as a [policy.NAME] table, and each exception as a [[policy.NAME.exception]]"
    );
    Ok(edited)
}

/// Comments within the table go with it. Those above and below it stay.
pub fn without_policy(text: &str, name: &str) -> Result<String> {
    let (bom, body) = split_bom(text);
    let document = toml_edit::Document::parse(body)?;
    let item = document.get("policy").and_then(|policies| policies.get(name)).context("it has no such table")?;
    let mut spans = Vec::new();
    collect_spans(item, &mut spans);
    spans.sort_by_key(|span| span.start);

    let (mut kept, mut from) = (String::new(), None);
    for span in spans {
        let Range { start, end } = line_around(body, &span);
        let between = body.get(from.unwrap_or(0)..start).unwrap_or_default();
        let is_filler = between.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        if from.is_none() || !is_filler {
            kept += without_ending(between).filter(|rest| rest.is_empty() || rest.ends_with('\n')).unwrap_or(between);
        }
        from = from.max(Some(end));
    }
    kept += &body[from.unwrap_or(0)..];
    let kept = if body.ends_with('\n') { &kept } else { without_ending(&kept).unwrap_or(&kept) };

    let mut wanted = policies_and_rest(body)?;
    wanted.0.remove(name);
    if policies_and_rest(kept).ok() != Some(wanted) {
        bail!("the table shares its lines with others\nhelp: remove it by hand");
    }
    Ok(format!("{bom}{kept}"))
}

pub fn with_baseline(text: &str, uses: &str) -> Result<String> {
    let (bom, body) = split_bom(text);
    let document = toml_edit::Document::parse(body)?;
    let entry = toml_edit::Value::from(uses).to_string();
    let (at, addition) = match document.get("extends").and_then(Item::as_array) {
        Some(list) => {
            let (whole, last) =
                (list.span().context("it has no list")?, list.iter().last().and_then(|last| last.span()));
            match last {
                // In a list of several lines, a comment after the last entry stays with that entry.
                Some(last) if list.trailing_comma() && body[last.end..whole.end].contains('\n') => {
                    let start = line_around(body, &last).start;
                    let indent = &body[start..body.len() - body[start..].trim_start().len()];
                    (line_around(body, &(whole.end..whole.end)).start, format!("{indent}{entry},\n"))
                }
                Some(last) => (last.end, format!(", {entry}")),
                None => (whole.start + 1, entry),
            }
        }
        None => {
            let (at, line) = (end_of_heading(body), format!("extends = [{entry}]"));
            match (&body[..at], &body[at..]) {
                ("", "") => (at, format!("{line}\n")),
                ("", _) => (at, format!("{line}\n\n")),
                (before, _) if before.ends_with('\n') => (at, format!("{line}\n")),
                _ => (at, format!("\n{line}")),
            }
        }
    };
    Ok([bom, &body[..at], &with_line_endings_of(body, &addition), &body[at..]].concat())
}

/// Where the comments end that are about the whole file, and not about the table right below them.
fn end_of_heading(body: &str) -> usize {
    let length =
        |start: &str| body.split_inclusive('\n').take_while(|line| line.starts_with(start)).map(str::len).sum();
    let rest = body[length("#")..].lines().next().unwrap_or_default();
    // An editor looks for its `#:schema` in the first line.
    length(if rest.trim_start().starts_with('[') { "#:" } else { "#" })
}

pub fn without_baseline(text: &str, uses: &str) -> Result<String> {
    let (bom, body) = split_bom(text);
    let document = toml_edit::Document::parse(body)?;
    let list = document.get("extends").and_then(Item::as_array).context("it extends nothing")?;
    let index = list.iter().position(|entry| entry.as_str().is_some_and(|typed| typed.trim() == uses));
    let span_of = |index: Option<usize>| list.get(index?)?.span();
    let (own, whole) = span_of(index).zip(list.span()).context("it no longer extends that")?;
    let (before, after) =
        (span_of(index.and_then(|index| index.checked_sub(1))), span_of(index.map(|index| index + 1)));
    let lines = line_around(body, &own);
    let is_alone = body[lines.start..own.start].trim().is_empty()
        && after.as_ref().unwrap_or(&(whole.end - 1..whole.end)).start >= lines.end;
    let gone = match (before, after) {
        (None, None) => line_around(body, &whole),
        _ if is_alone => lines,
        (_, Some(after)) => own.start..after.start,
        (Some(before), None) => before.end..own.end,
    };
    let (head, tail) = (&body[..gone.start], &body[gone.end..]);
    let kept = match (head, tail) {
        ("", _) => tail.strip_prefix("\r\n").or(tail.strip_prefix('\n')).unwrap_or(tail).to_owned(),
        (_, "") if !body.ends_with('\n') => without_ending(head).unwrap_or(head).to_owned(),
        _ => [head, tail].concat(),
    };
    ensure!(kept.parse::<toml::Table>().is_ok(), "its `extends` cannot be edited\nhelp: remove the entry by hand");
    Ok(format!("{bom}{kept}"))
}

fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches('\u{FEFF}').len())
}

/// The whole lines that a span stands in, with the last one's ending.
fn line_around(body: &str, span: &Range<usize>) -> Range<usize> {
    let start = body[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    start..body[span.end..].find('\n').map_or(body.len(), |newline| span.end + newline + 1)
}

/// Where each header and each value of an item stands. Its parts need not be together.
fn collect_spans(item: &Item, spans: &mut Vec<Range<usize>>) {
    let mut of_table = |table: &Table| {
        spans.extend(table.span().filter(|_| !table.is_implicit() && !table.is_dotted()));
        table.iter().for_each(|(_, item)| collect_spans(item, spans));
    };
    match item {
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().for_each(of_table),
        Item::Value(value) => spans.extend(value.span()),
        Item::None => {}
    }
}

fn without_ending(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n'))
}

fn policies_and_rest(text: &str) -> Result<(toml::Table, toml::Table)> {
    let mut rest: toml::Table = text.parse()?;
    Ok((rest.remove("policy").map(toml::Value::try_into).transpose()?.unwrap_or_default(), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> Table {
        Table::from_iter([("use", "./x.wasm")])
    }

    #[test]
    fn removal_undoes_addition_byte_for_byte() {
        let bodies =
            ["", "\n", "# c", "# c\n", "version = 1\n\n\n", "[policy.a] # why\nmode = 'ask'\n# end", "[policy]\n"];
        for body in bodies.into_iter().chain(["policy.a.mode = 'ask'\n", "a = 1\r\nb = 2\n"]) {
            for text in [body.to_owned(), format!("\u{FEFF}{body}"), body.replace('\r', "").replace('\n', "\r\n")] {
                let added = with_policy(&text, "x.y", table()).unwrap();
                assert!(added.starts_with(&text) && added.contains("[policy.\"x.y\"]"), "{added:?}");
                assert_eq!(without_policy(&added, "x.y").unwrap(), text);
                let added = with_baseline(&text, "./b.toml").unwrap();
                assert_eq!(
                    split_bom(&added).1.parse::<toml::Table>().unwrap()["extends"][0].as_str(),
                    Some("./b.toml")
                );
                assert_eq!(without_baseline(&added, "./b.toml").unwrap(), text, "{added:?}");
            }
        }
    }

    #[test]
    fn a_baseline_joins_the_list_as_that_is_laid_out() {
        for (before, after) in [
            ("# Ours.\n\n[policy.a]\n", "# Ours.\nextends = [\"b\"]\n\n[policy.a]\n"),
            ("# Of a.\n[policy.a]\n", "extends = [\"b\"]\n\n# Of a.\n[policy.a]\n"),
            ("#:schema x\n[policy.a]\n", "#:schema x\nextends = [\"b\"]\n[policy.a]\n"),
            ("extends = ['a'] # why\n", "extends = ['a', \"b\"] # why\n"),
            ("extends = [\r\n  'a', # why\r\n]\r\n", "extends = [\r\n  'a', # why\r\n  \"b\",\r\n]\r\n"),
            ("extends = [\n  'a'\n]\n", "extends = [\n  'a', \"b\"\n]\n"),
        ] {
            assert_eq!(with_baseline(before, "b").unwrap(), after);
            assert_eq!(without_baseline(after, "b").unwrap(), before);
        }
        assert_eq!(without_baseline("extends = ['b', 'a']", "b").unwrap(), "extends = ['a']");
    }

    #[test]
    fn an_addition_follows_the_files_line_endings() {
        assert_eq!(with_policy("# c\r\n", "x", table()).unwrap(), "# c\r\n\r\n[policy.x]\r\nuse = \"./x.wasm\"\r\n");
    }

    #[test]
    fn a_table_is_removed_however_it_is_written() {
        for (before, after) in [
            (
                "[policy.a]\n\n[policy.x]\n# in\nagents = [\n 'a',\n] # z\n\n# b's\n[policy.b]\n",
                "[policy.a]\n\n# b's\n[policy.b]\n",
            ),
            (
                "# above\n[policy.x]\nsettings.a = 1\n[policy.b]\n[policy.x.grant]\napprove = true\n",
                "# above\n[policy.b]\n",
            ),
            ("[policy]\nx = { use = 'a' }\nb = {}\n", "[policy]\nb = {}\n"),
            ("policy.x.use = 'a'\npolicy.b.use = 'b'\npolicy.x.mode = 'ask'\n", "policy.b.use = 'b'\n"),
            ("[[policy.x.settings.rule]]\na = '''\n[policy.b]\n'''\n[policy.b]\n", "[policy.b]\n"),
        ] {
            assert_eq!(without_policy(before, "x").unwrap(), after);
        }
    }

    #[test]
    fn an_edit_that_would_touch_another_policy_is_refused() {
        let inline = "policy = { x = {}, b = {} }\n";
        assert!(without_policy(inline, "x").unwrap_err().to_string().contains("by hand"));
        assert!(with_policy(inline, "c", table()).unwrap_err().to_string().contains("inline"));
    }
}
