//! Talking to a person: results on stdout, questions on stderr, and no control characters in either.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use indicatif::HumanCount;

use crate::client::Client;
use crate::text;

/// Prints lines of text.
pub fn say(lines: impl AsRef<str>) {
    print_raw((text::block(lines.as_ref(), usize::MAX) + "\n").as_bytes());
}

/// Prints progress or a warning.
pub fn note(lines: impl AsRef<str>) {
    _ = writeln!(io::stderr(), "{}", text::block(lines.as_ref(), usize::MAX));
}

/// Such as "1 call" and "2,000 calls".
pub fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{} {}", HumanCount(count), if count == 1 { one } else { several })
}

/// Such as "Claude Code and Codex".
pub fn titles(clients: impl Iterator<Item = Client>) -> String {
    text::listed(&Vec::from_iter(clients.map(|client| client.to_string())))
}

/// A step that is left to the user, as a sentence.
pub fn step_for(client: Client, step: &str) -> String {
    format!("For {client}, {step}.")
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_raw(serde_json::to_string_pretty(value)?.split('\n').map(json_line).collect::<String>().as_bytes());
    Ok(())
}

/// A line of JSON, ended, with the same meaning and no control characters. JSON allows DEL and the
/// C1 controls unescaped, and terminals act on them.
pub fn json_line(line: &str) -> String {
    // Without an early exit, this is vectorised.
    if line.bytes().fold(true, |plain, byte| plain & !matches!(byte, 0..0x20 | 0x7f | 0xc2)) {
        return [line, "\n"].concat();
    }
    let mut json = String::new();
    for c in line.chars() {
        match c {
            '\0'..' ' => json.push(' '),
            _ if c.is_control() => _ = write!(json, "\\u{:04x}", c as u32),
            _ => json.push(c),
        }
    }
    json + "\n"
}

pub fn print_table(rows: &[Vec<String>]) {
    table(rows).iter().for_each(say);
}

/// The rows in aligned columns, each cell on one line.
pub fn table(rows: &[Vec<String>]) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| text::line(cell, 500)).collect()).collect();
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Prints indented rows under a title, if there are any.
pub fn print_part(title: &str, mut rows: Vec<Vec<String>>) {
    if !rows.is_empty() {
        say(format!("\n{title}"));
        rows.iter_mut().for_each(|row| row[0].insert_str(0, "  "));
        print_table(&rows);
    }
}

/// A reader that has gone, such as `head`, ends the command quietly.
pub fn print_raw(bytes: &[u8]) {
    match io::stdout().write_all(bytes) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            note(format!("error: cannot write the result: {error}"));
            std::process::exit(2);
        }
    }
}

/// Fails unless the person agrees, or has agreed ahead with `--yes`.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        bail!("there is no terminal at which to ask \"{question}\", so nothing was changed\nhelp: pass --yes to agree");
    }
    eprint!("{} [y/N] ", text::line(question, 500));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was changed");
    }
    Ok(())
}
