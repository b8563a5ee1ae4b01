//! Finds the text that a command line carries to a file or a program: heredocs, what `echo` and
//! `printf` send on, and patches. Code on its way to an interpreter is kept, since it is the call.
//!
//! This only splits words. It has to cope with lines that are cut short or that no shell accepts,
//! and to be done before the real parser has had the chance to fail.

use std::ops::Range;

use super::{Hidden, Omission};

pub(super) const PATCH_START: &str = "*** Begin Patch";
const MAX_DEPTH: usize = 8;
const MAX_WORDS: usize = 1500;

const SHELLS: [&str; 9] = ["sh", "bash", "zsh", "dash", "ksh", "ssh", "eval", "pwsh", "powershell"];
/// Without a version, such as the 3 of `python3`.
const INTERPRETERS: [&str; 15] = [
    "python", "node", "ruby", "perl", "php", "deno", "bun", "xargs", "psql", "mysql", "mariadb", "sqlite", "duckdb",
    "sqlcmd", "mongosh",
];
const PRINTERS: [&str; 4] = ["echo", "printf", "Write-Output", "write-output"];
const POWERSHELL_WRITERS: [&str; 4] = ["Set-Content", "Add-Content", "Out-File", "New-Item"];
/// The strings in which Python and PowerShell carry whole files.
const LONG_STRINGS: [(&str, &str); 4] = [("\"\"\"", "\"\"\""), ("'''", "'''"), ("@'\n", "\n'@"), ("@\"\n", "\n\"@")];

pub(super) fn find(line: &str) -> Vec<Hidden> {
    let mut scan = Scan { line, at: 0, end: line.len(), words_left: MAX_WORDS, hidden: Vec::new() };
    if line.starts_with(PATCH_START) {
        scan.hide_patch(0..line.len());
        return scan.hidden;
    }
    scan.commands(0, false);
    for (open, close) in LONG_STRINGS.into_iter().filter(|(open, _)| line.contains(open)) {
        let mut at = 0;
        while let Some(start) = line[at..].find(open).map(|found| at + found + open.len()) {
            let Some(length) = line[start..].find(close) else { break };
            scan.hidden.push((start..start + length, Omission::Text));
            at = start + length + close.len();
        }
    }
    scan.hidden
}

struct Scan<'a> {
    line: &'a str,
    at: usize,
    end: usize,
    words_left: usize,
    hidden: Vec<Hidden>,
}

#[derive(Default)]
struct Pipeline {
    /// The words of each command, without redirections.
    commands: Vec<Vec<Range<usize>>>,
    here_strings: Vec<Range<usize>>,
    /// The word that ends each heredoc.
    heredocs: Vec<Range<usize>>,
    writes_file: bool,
}

/// What a pipeline does with the text that it is given.
#[derive(Clone, Copy, PartialEq)]
enum Consumer {
    Shell,
    Interpreter,
    Patch,
    Other,
}

impl<'a> Scan<'a> {
    /// Reads to the end, or to the `)` of a substitution.
    fn commands(&mut self, depth: usize, in_substitution: bool) {
        let (mut pipeline, mut command) = (Pipeline::default(), Vec::new());
        // What plain `echo`s print, which a later `done > file` or `} > file` may yet send on.
        let (mut printed, mut heredocs, mut open) = (Vec::new(), Vec::new(), 0_usize);
        loop {
            if self.words_left == 0 || depth > MAX_DEPTH {
                self.hidden.push((self.at..self.end, Omission::Part));
                self.at = self.end;
            }
            self.at += self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            self.words_left = self.words_left.saturating_sub(1);
            match self.rest() {
                [b'\\', b'\n', ..] => self.at += 2,
                [b'#', ..] => self.at = self.line_end(self.at),
                [b'<', b'<', b'<', ..] => pipeline.here_strings.push(self.operand(depth)),
                [b'<', b'<', ..] => pipeline.heredocs.push(self.operand(depth)),
                [b'<' | b'>', ..] | [b'&', b'>', ..] | [b'0'..=b'9', b'>', ..] => {
                    let is_output = !matches!(self.rest()[0], b'<' | b'2');
                    let target = self.operand(depth);
                    pipeline.writes_file |= is_output && !matches!(self.text(&target), "1" | "2" | "/dev/null");
                }
                [b'|', next, ..] if *next != b'|' => {
                    pipeline.commands.push(std::mem::take(&mut command));
                    self.at += 1;
                }
                rest @ ([] | [b';' | b'&' | b'|' | b'(' | b')' | b'\n', ..]) => {
                    pipeline.commands.push(std::mem::take(&mut command));
                    let ended = std::mem::take(&mut pipeline);
                    let consumer = self.finish(&ended, &mut printed, depth);
                    heredocs.extend(ended.heredocs.into_iter().map(|word| (word, consumer)));
                    let Some(separator) = rest.first() else { return };
                    self.at += if rest.starts_with(b"||") { 2 } else { 1 };
                    match separator {
                        b'(' => open += 1,
                        b')' if open == 0 && in_substitution => return,
                        b')' => open = open.saturating_sub(1),
                        b'\n' => heredocs.drain(..).for_each(|(word, consumer)| self.heredoc(&word, consumer, depth)),
                        _ => {}
                    }
                }
                _ => command.push(self.word(depth)),
            }
        }
    }

    fn finish(&mut self, pipeline: &Pipeline, printed: &mut Vec<Range<usize>>, depth: usize) -> Consumer {
        let consumer =
            pipeline.commands.iter().rev().map(|words| self.consumer(words)).find(|found| *found != Consumer::Other);
        // `ssh host 'cat > file'` takes text, not commands.
        let stores = |word: &Range<usize>| {
            let code = self.unquoted(word).map_or("", |code| self.text(&code));
            code.contains("cat >") || code.contains("tee ")
        };
        let is_stored =
            consumer == Some(Consumer::Shell) && pipeline.commands.last().is_some_and(|words| words.iter().any(stores));
        let consumer = consumer.filter(|_| !is_stored).unwrap_or(Consumer::Other);
        let sends_on = pipeline.writes_file || pipeline.commands.len() > 1;
        let mut carried = pipeline.here_strings.clone();
        for (position, words) in pipeline.commands.iter().enumerate() {
            let is_among = |names: &[&str], word: &Range<usize>| names.contains(&self.program(word));
            if let Some(printer) = words.iter().position(|word| is_among(&PRINTERS, word)) {
                let arguments = words[printer + 1..].iter().skip_while(|word| matches!(self.text(word), "-n" | "-e"));
                if sends_on { &mut carried } else { &mut *printed }.extend(arguments.cloned());
            } else if words.first().is_some_and(|word| is_among(&POWERSHELL_WRITERS, word)) {
                let named = words.iter().position(|word| self.text(word).eq_ignore_ascii_case("-Value"));
                let is_positional = position == 0 && words.len() > 2 && !self.text(&words[1]).starts_with('-');
                carried.extend(named.or(is_positional.then_some(1)).and_then(|before| words.get(before + 1)).cloned());
            } else if sends_on && position == 0 {
                match words.as_slice() {
                    [] => carried.append(printed),
                    [word] if is_among(&["}", "done", "fi"], word) => carried.append(printed),
                    // PowerShell prints a bare string.
                    [word] if self.text(word).starts_with(['"', '\'']) => carried.push(word.clone()),
                    _ => {}
                }
            }
            let runs_shell = self.consumer(words) == Consumer::Shell;
            for word in words.iter().filter_map(|word| self.unquoted(word)).collect::<Vec<_>>() {
                if self.text(&word).starts_with(PATCH_START) {
                    self.hide_patch(word);
                } else if runs_shell {
                    self.nested(word, depth);
                }
            }
        }
        // Words side by side become one mark.
        carried.dedup_by(|next, earlier| {
            let is_plain = |word: &Range<usize>| !self.text(word).contains(['$', '`']);
            let joins =
                next.start == earlier.end + 1 && is_plain(next) && is_plain(earlier) && consumer == Consumer::Other;
            earlier.end = if joins { next.end } else { earlier.end };
            joins
        });
        for words in carried {
            let expands = !self.text(&words).starts_with('\'');
            self.carry(self.unquoted(&words).unwrap_or(words), consumer, expands, depth);
        }
        consumer
    }

    fn consumer(&self, words: &[Range<usize>]) -> Consumer {
        let has = |names: &[&str]| {
            let operands = words.iter().take_while(|word| !PRINTERS.contains(&self.program(word)));
            operands.map(|word| self.program(word)).any(|program| names.contains(&program))
        };
        match words.first().map(|word| self.program(word)) {
            Some("cat" | "tee") => Consumer::Other,
            _ if has(&["tee"]) => Consumer::Other,
            _ if has(&SHELLS) => Consumer::Shell,
            _ if has(&INTERPRETERS) => Consumer::Interpreter,
            _ if has(&["patch", "apply", "am"]) => Consumer::Patch,
            _ => Consumer::Other,
        }
    }

    fn heredoc(&mut self, word: &Range<usize>, consumer: Consumer, depth: usize) {
        let typed = self.text(word);
        let marker = typed.replace(['\'', '"', '\\'], "");
        let (start, mut body_end) = (self.at, self.end);
        while self.at < self.end {
            let line = self.at..self.line_end(self.at);
            self.at = self.end.min(line.end + 1);
            if self.text(&line).trim_start_matches('\t').trim_end_matches('\r') == marker {
                body_end = start.max(line.start - 1);
                break;
            }
        }
        self.carry(start..body_end, consumer, marker.len() == typed.len(), depth);
    }

    fn carry(&mut self, body: Range<usize>, consumer: Consumer, expands: bool, depth: usize) {
        let text = self.text(&body);
        match consumer {
            _ if text.starts_with(PATCH_START) => self.hide_patch(body),
            Consumer::Shell => self.nested(body, depth),
            Consumer::Interpreter => {}
            // The files that a patch changes go with it, as do the commands that a text expands.
            _ if consumer == Consumer::Patch || expands && (text.contains("$(") || text.contains('`')) => {
                self.hidden.push((body, Omission::Part));
            }
            _ => self.hidden.push((body, Omission::Text)),
        }
    }

    /// Keeps the lines that name files, and the sign of the first line of each change.
    fn hide_patch(&mut self, patch: Range<usize>) {
        let (mut at, mut change) = (patch.start, None::<Range<usize>>);
        while at < patch.end {
            let end = self.line_end(at).min(patch.end);
            match self.line.as_bytes()[at..end] {
                [b'*', b'*', b'*', b' ', ..] => self.hidden.extend(change.take().map(|range| (range, Omission::Text))),
                [b'@', b'@', ..] if change.is_none() => self.hidden.push((end.min(at + 3)..end, Omission::Text)),
                _ => change.get_or_insert(end.min(at + 1)..end).end = end,
            }
            at = end + 1;
        }
        self.hidden.extend(change.map(|range| (range, Omission::Text)));
    }

    fn nested(&mut self, code: Range<usize>, depth: usize) {
        let outer = (self.at, self.end);
        (self.at, self.end) = (code.start, code.end);
        self.commands(depth + 1, false);
        (self.at, self.end) = outer;
    }

    /// The word after the redirection that starts here.
    fn operand(&mut self, depth: usize) -> Range<usize> {
        self.at += 1;
        self.at += self.rest().iter().take_while(|byte| b"<>&|-".contains(byte)).count();
        self.at += self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        self.word(depth)
    }

    fn word(&mut self, depth: usize) -> Range<usize> {
        let (start, mut quoted) = (self.at, false);
        loop {
            self.at += match self.rest() {
                [] => break,
                [b'\\', _, ..] => 2,
                [b'$', b'(', ..] => {
                    self.at += 2;
                    self.commands(depth + 1, true);
                    0
                }
                [b'"', ..] => {
                    quoted = !quoted;
                    1
                }
                _ if quoted => 1,
                [b'\'', rest @ ..] => rest.iter().position(|byte| *byte == b'\'').map_or(rest.len() + 1, |at| at + 2),
                [b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>', ..] => break,
                _ => 1,
            };
        }
        start..self.at
    }

    /// What lies between the quotes of a word that is one quoted string.
    fn unquoted(&self, word: &Range<usize>) -> Option<Range<usize>> {
        match self.text(word).as_bytes() {
            [open @ (b'"' | b'\''), .., close] if open == close => Some(word.start + 1..word.end - 1),
            _ => None,
        }
    }

    fn program(&self, word: &Range<usize>) -> &'a str {
        let path = Some(self.text(word)).filter(|path| path.len() < 100).unwrap_or_default();
        path.rsplit('/').next().unwrap_or(path).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    }

    fn text(&self, range: &Range<usize>) -> &'a str {
        self.line.get(range.clone()).unwrap_or_default()
    }

    fn rest(&self) -> &'a [u8] {
        &self.line.as_bytes()[self.at..self.end]
    }

    fn line_end(&self, from: usize) -> usize {
        self.text(&(from..self.end)).find('\n').map_or(self.end, |length| from + length)
    }
}
