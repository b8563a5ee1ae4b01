//! `cmd /c`: its file commands and redirects, and Windows' own file programs.

use crate::effects::process::{Input, Process, Touch};
use crate::effects::{AccessKind, Manner};
use crate::text::{self, UNKNOWN};

pub(super) fn read(process: &mut dyn Process, arguments: &[String]) {
    // Git Bash needs the slash doubled.
    let is_command =
        |word: &String| word.starts_with('/') && matches!(word.trim_start_matches('/'), "c" | "C" | "k" | "K");
    let line = match arguments.iter().position(is_command).map(|at| &arguments[at + 1..]) {
        Some([line]) => line.clone(),
        Some(words) => words
            .iter()
            .map(|word| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() })
            .collect::<Vec<_>>()
            .join(" "),
        None if process.stdin() == Input::Absent => return,
        None => return process.unresolved_command("cmd reads its commands from standard input"),
    };
    let line = with_variables(process, &line);
    let mut stdin = Input::Absent;
    let mut command = Vec::new();
    let mut tokens = tokens(&line, "&|<>\n").into_iter();
    loop {
        match tokens.next() {
            Some(Token::Word(word)) => command.push(word),
            Some(Token::Sign('<')) if let Some(Token::Word(path)) = tokens.next() => {
                stdin = process.read(&slashed(&path))
            }
            Some(Token::Sign('>')) => {
                command.pop_if(|word| word == "1" || word == "2");
                let mut target = tokens.next();
                let appends = target.take_if(|next| *next == Token::Sign('>')).is_some();
                match target.or_else(|| tokens.next()) {
                    Some(Token::Word(path)) if !path.eq_ignore_ascii_case("nul") => {
                        let manner = appends.then_some(Manner::Append);
                        process.touch(Touch {
                            manner,
                            is_redirect: true,
                            ..Touch::new(AccessKind::Write, slashed(&path))
                        });
                    }
                    Some(Token::Sign('&')) => _ = tokens.next(),
                    _ => {}
                }
            }
            sign => {
                let next_input = if sign == Some(Token::Sign('|')) { Input::Unknown } else { Input::Absent };
                run(process, std::mem::take(&mut command), std::mem::replace(&mut stdin, next_input));
                if sign.is_none() {
                    return;
                }
            }
        }
    }
}

#[derive(PartialEq)]
enum Token {
    Word(String),
    Sign(char),
}

fn tokens(line: &str, signs: &str) -> Vec<Token> {
    let (mut tokens, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => (is_quoted, _) = (!is_quoted, word.get_or_insert_default()),
            '^' if !is_quoted && !signs.is_empty() => word.get_or_insert_default().extend(chars.next()),
            _ if !is_quoted && (c.is_whitespace() || signs.contains(c)) => {
                tokens.extend(word.take().map(Token::Word));
                tokens.extend(signs.contains(c).then_some(Token::Sign(c)));
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    tokens.extend(word.map(Token::Word));
    tokens
}

/// A Windows command line as a program's arguments.
pub(super) fn words(line: &str) -> Vec<String> {
    tokens(line, "")
        .into_iter()
        .filter_map(|token| if let Token::Word(word) = token { Some(word) } else { None })
        .collect()
}

fn with_variables(process: &dyn Process, mut rest: &str) -> String {
    let mut line = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        line.push_str(before);
        let name = after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        let closed = after[name.len()..].strip_prefix('%').filter(|_| !name.is_empty());
        let value = closed.and_then(|_| process.variable(&name.to_ascii_uppercase()));
        line.push_str(&value.unwrap_or_else(|| UNKNOWN.into()));
        rest = closed.unwrap_or(after);
    }
    line + rest
}

fn slashed(path: &str) -> String {
    path.replace('\\', "/")
}

fn run(process: &mut dyn Process, mut words: Vec<String>, stdin: Input) {
    if words.is_empty() {
        return;
    }
    let program = words.remove(0);
    let name = program.trim_start_matches('@').to_ascii_lowercase();
    let (operands, has_subfolders) = operands(process, &words);
    let mut touch_all = |kind, manner, tree| {
        for path in &operands {
            process.touch(Touch { manner, tree, origin: Some(name.clone()), ..Touch::new(kind, path) });
        }
    };
    match name.as_str() {
        "echo" | "echo." | "dir" | "set" | "ver" | "cls" | "rem" | "exit" | "title" | "pause" | "chcp" => {}
        "type" => touch_all(AccessKind::Read, None, false),
        "del" | "erase" if has_subfolders => {
            for path in words.iter().filter(|word| !is_switch(word)).map(|word| slashed(word)) {
                let (folder, names) = match path.rsplit_once('/').unwrap_or((".", &path)) {
                    _ if process.is_folder(&path) => (path.as_str(), Vec::new()),
                    (folder, name) => (folder, vec![name.to_owned()]),
                };
                process.touch(Touch { tree: true, names, ..Touch::new(AccessKind::Delete, folder) });
            }
        }
        "del" | "erase" | "rd" | "rmdir" => touch_all(AccessKind::Delete, None, has_subfolders),
        "md" | "mkdir" => touch_all(AccessKind::Write, Some(Manner::CreateFolder), false),
        "mklink" => process.touch(Touch::new(AccessKind::Write, operands.first().map_or("", String::as_str))),
        "cd" | "chdir" | "pushd" => process.change_directory(operands.first().map_or(".", String::as_str)),
        "copy" | "move" | "ren" | "rename" => {
            let (sources, destination) = match operands.as_slice() {
                [sources @ .., destination] if !sources.is_empty() => (sources, destination.as_str()),
                sources => (sources, "."),
            };
            for source in sources {
                let beside = format!("{}/{destination}", super::script::parent(source));
                process.transfer(source, if name.starts_with("ren") { &beside } else { destination }, name != "copy");
            }
        }
        "if" | "for" | "call" | "start" | "popd" | "goto" => {
            process.unresolved_command(&format!("cmd's `{name}` is not followed"))
        }
        _ if name.contains(['(', '/']) && !name.contains('.') => {
            process.unresolved_command("this form of cmd's syntax is not followed")
        }
        _ => run_program(process, &slashed(&program), words, stdin),
    }
}

fn is_switch(word: &str) -> bool {
    word.strip_prefix('/').is_some_and(|rest| {
        rest.split([':', '/'])
            .next()
            .is_some_and(|name| name.len() <= 5 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
            && !rest.contains('.')
            && rest.split('/').skip(1).all(|more| more.len() == 1)
    })
}

/// The paths among the words, with wildcards expanded, and whether `/s` is there.
fn operands(process: &mut dyn Process, words: &[String]) -> (Vec<String>, bool) {
    let mut paths = Vec::new();
    for path in words.iter().filter(|word| !is_switch(word)).map(|word| slashed(word)) {
        paths.extend(if path.contains(['*', '?']) { process.glob(&path.replace("*.*", "*")) } else { vec![path] });
    }
    (paths, words.iter().any(|word| is_switch(word) && word.split('/').any(|switch| switch.eq_ignore_ascii_case("s"))))
}

/// Starts a program. The shell's tables know those of POSIX, and this adds those of Windows.
pub(super) fn run_program(process: &mut dyn Process, program: &str, mut words: Vec<String>, stdin: Input) {
    let name = program.rsplit('/').next().unwrap_or_default().to_ascii_lowercase();
    let paths =
        || words.iter().filter(|word| !is_switch(word) && !word.starts_with(['+', '-'])).map(|word| slashed(word));
    match name.trim_end_matches(".exe") {
        "robocopy" | "xcopy" => {
            let has =
                |switches: &[&str]| words.iter().any(|word| switches.contains(&word.to_ascii_lowercase().as_str()));
            let (source, destination) =
                (paths().next().unwrap_or_default(), paths().nth(1).unwrap_or_else(|| ".".into()));
            let from = if has(&["/mov", "/move"]) { AccessKind::Delete } else { AccessKind::Read };
            let to = if has(&["/mir", "/purge"]) { AccessKind::Delete } else { AccessKind::Write };
            for (kind, path) in [(from, source), (to, destination)] {
                process.touch(Touch { tree: true, origin: Some(name.clone()), ..Touch::new(kind, path) });
            }
        }
        "attrib" | "icacls" | "takeown" if words.len() > 1 => {
            let path = paths().next().unwrap_or_else(|| ".".into());
            process.touch(Touch { manner: Some(Manner::Permissions), ..Touch::new(AccessKind::Write, path) });
        }
        // Package managers install their launchers as such files, without a folder in the name.
        _ if (name.ends_with(".bat") || name.ends_with(".cmd"))
            && program.contains('/')
            && !name.starts_with("gradlew")
            && !name.starts_with("mvnw") =>
        {
            process.unresolved_command(&format!("the batch file {} is not followed", text::line(&name, 60)));
        }
        _ => {}
    }
    words.insert(0, program.to_owned());
    process.run(words, stdin);
}
