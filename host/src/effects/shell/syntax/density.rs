//! Counts what the parser's own limits do not bound, before it sees a text.

use super::super::limits;

pub const TOO_LONG: &str = "it is too long to analyse";
const TOO_DENSE: &str = "it holds too many substitutions, braces or heredocs";

/// What `source` costs the parser, in bytes of commands, or why it would take too much time or stack.
pub fn weigh(source: &str) -> Result<usize, &'static str> {
    if source.len() > limits::CODE_BYTES * limits::QUOTED_HEREDOC_BYTES {
        return Err(TOO_LONG);
    }
    let (mut substitutions, mut others) = (0, 0);
    let (mut code, mut expanded, mut quoted) = (0, 0, 0);
    let mut braces = Braces::default();
    let mut heredoc: Option<(&str, bool)> = None;
    for line in source.lines() {
        let inside = heredoc;
        heredoc = match inside {
            Some((end, _)) => inside.filter(|_| line.trim_start_matches('\t') != end),
            None => heredoc_opened_by(line),
        };
        match inside {
            // The bodies of quoted heredocs are only text.
            Some((_, true)) => {
                quoted += limits::QUOTED_LINE_BYTES.max(line.len() + 1);
                continue;
            }
            // What is expanded costs as much as a command does.
            Some(_) => expanded += line.len() + 1 + limits::EXPANDED_HEREDOC_BYTES * line.matches('$').count(),
            None => code += line.len() + 1,
        }
        substitutions += line.matches("$(").count() + line.matches('`').count().div_ceil(2);
        others += line.matches("${").count() + line.matches("$[").count();
        braces.read(line);
        if line.matches("<<").count() > limits::HEREDOCS || braces.work > limits::BRACE_WORK {
            return Err(TOO_DENSE);
        }
    }
    let weight = code + expanded / limits::EXPANDED_HEREDOC_BYTES + quoted / limits::QUOTED_HEREDOC_BYTES;
    if weight > limits::CODE_BYTES {
        Err(TOO_LONG)
    } else if substitutions + others > limits::EXPANSIONS
        || substitutions.saturating_mul(code + expanded) > limits::SUBSTITUTION_WORK
    {
        Err(TOO_DENSE)
    } else if has_long_prefix(source) {
        Err("it is nested too deeply")
    } else {
        Ok(weight)
    }
}

/// The line that ends the heredoc, and whether it is quoted.
fn heredoc_opened_by(line: &str) -> Option<(&str, bool)> {
    let rest = line.split_once("<<")?.1.trim_start_matches(['-', ' ']);
    if let Some(quoted) = rest.strip_prefix(['\'', '"']) {
        return Some((quoted.split_once(['\'', '"'])?.0, true));
    }
    let bare = rest.strip_prefix('\\').unwrap_or(rest);
    let end = bare.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    end.starts_with(char::is_alphabetic).then_some((end, bare.len() < rest.len()))
}

/// The parser looks for the end of each `{`, of each `{{` apart from that, and of each `[` in a pattern.
#[derive(Default)]
struct Braces {
    open: usize,
    doubled: usize,
    work: usize,
}

impl Braces {
    fn read(&mut self, line: &str) {
        let (mut previous, mut brackets) = (0, 0);
        for byte in line.bytes() {
            let is_doubled = usize::from(std::mem::replace(&mut previous, byte) == byte);
            match byte {
                b'{' => (self.open, self.doubled) = (self.open + 1, self.doubled + is_doubled),
                b'}' => {
                    (self.open, self.doubled) = (self.open.saturating_sub(1), self.doubled.saturating_sub(is_doubled))
                }
                b'[' => brackets += 1,
                b']' | b' ' => brackets = 0,
                _ => {}
            }
            self.work = self.work.saturating_add(self.open + self.doubled + brackets);
        }
    }
}

/// `time` and `coproc` take a command without any bracket, and the parser follows them by recursion.
fn has_long_prefix(source: &str) -> bool {
    let count = |run: &mut usize, word: &str| {
        *run = match word.trim_end_matches('\\') {
            "time" | "coproc" => *run + 1,
            "-p" | "--" | "!" | "" => *run,
            _ => 0,
        };
        Some(*run)
    };
    source.matches("time").chain(source.matches("coproc")).nth(limits::NESTING).is_some()
        && source.split_whitespace().scan(0, count).any(|run| run > limits::NESTING)
}
