//! What PowerShell code would do. Whatever is not understood is unresolved.

mod cmd;
mod cmdlets;
mod commands;
mod dotnet;
mod lexer;
mod parameters;
mod script;

use base64::Engine;

pub(super) use self::cmdlets::is_understood;
use super::process::{Input, Process};
use script::Script;

/// The options of `pwsh` that take a value and run nothing, each with its shortest prefix.
const VALUED: &[(&str, usize)] = &[
    ("executionpolicy", 2),
    ("ep", 2),
    ("inputformat", 3),
    ("if", 2),
    ("outputformat", 1),
    ("of", 2),
    ("windowstyle", 1),
    ("configurationname", 4),
    ("settingsfile", 3),
];

/// Reads the process's command line if it is PowerShell, and says whether it was.
pub(super) fn read(process: &mut dyn Process) -> bool {
    let arguments = process.arguments().to_vec();
    match process.program().to_ascii_lowercase().as_str() {
        "pwsh" => read_arguments(process, &arguments, true),
        "powershell" => read_arguments(process, &arguments, false),
        "cmd" => cmd::read(process, &arguments),
        _ => return false,
    }
    true
}

pub(super) fn read_script(process: &mut dyn Process, script: &str) {
    Script::new(process).run(script);
}

/// An operand is a file to `pwsh`, and a command to Windows PowerShell.
fn read_arguments(process: &mut dyn Process, mut rest: &[String], operand_is_file: bool) {
    let mut is_file = operand_is_file;
    while let Some((option, after)) = rest.split_first().filter(|(word, _)| word.starts_with('-') && word.len() > 1) {
        let typed = option.trim_start_matches('-').to_ascii_lowercase();
        let is = |name: &str, shortest: usize| typed.len() >= shortest && name.starts_with(&typed);
        rest = after;
        if is("command", 1) || is("file", 1) {
            is_file = is("file", 1);
            break;
        } else if is("encodedcommand", 1) || typed == "ec" {
            return match rest.first().and_then(|encoded| decoded(encoded)) {
                Some(script) => read_script(process, &script),
                None => process.unresolved_command("its encoded command cannot be decoded"),
            };
        } else if is("workingdirectory", 2) || typed == "wd" {
            process.change_directory(rest.split_off_first().map_or(".", String::as_str));
        } else if VALUED.iter().any(|(name, shortest)| is(name, *shortest)) {
            rest.split_off_first();
        } else if is("help", 1) || is("version", 1) && operand_is_file {
            return;
        }
    }
    match rest {
        [] => read_stdin(process),
        [dash] if dash == "-" => read_stdin(process),
        [path, ..] if is_file => Script::new(process).run_file(path),
        words => read_script(process, &words.join(" ")),
    }
}

fn read_stdin(process: &mut dyn Process) {
    match process.stdin() {
        Input::Text(script) => read_script(process, &script),
        Input::Unknown => process.unresolved_command("the code that it runs is only known at run time"),
        Input::Absent => {}
    }
}

/// Base64 of UTF-16.
fn decoded(encoded: &str) -> Option<String> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded.trim()).ok()?;
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
    String::from_utf16(&units).ok()
}
