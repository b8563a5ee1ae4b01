//! Adds and removes a policy's table, and leaves every other byte of the config as it is.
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
    let (bom, body) = text.split_at(text.len() - text.trim_start_matches('\u{FEFF}').len());
    let document = toml_edit::Document::parse(body)?;
    let item = document.get("policy").and_then(|policies| policies.get(name)).context("it has no such table")?;
    let mut spans = Vec::new();
    collect_spans(item, &mut spans);
    spans.sort_by_key(|span| span.start);

    let (mut kept, mut from) = (String::new(), None);
    for span in spans {
        let start = body[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        let end = body[span.end..].find('\n').map_or(body.len(), |newline| span.end + newline + 1);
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
            }
        }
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
