//! Editors that are driven by commands: `ed`, `ex`, `vim` and `sd`.

use super::super::invocation::Invocation;
use super::super::partial;
use crate::effects::AccessKind;
use crate::effects::process::{Input, Process, Touch};
use crate::syntax::options::{Arguments, lists};

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, if invocation.program == "ed" { "-p" } else { "-c --cmd -u -S -i -T" });
    let (inline, paths): (Vec<&str>, Vec<&str>) = parsed.operands.iter().partition(|operand| operand.starts_with('+'));
    let mut script: Vec<String> =
        inline.iter().map(|command| &command[1..]).chain(parsed.values("-c --cmd")).map(str::to_owned).collect();
    match invocation.stdin() {
        Input::Text(text) => script.extend(text.lines().map(str::to_owned)),
        Input::Unknown => script.push(partial::ANYTHING.to_owned()),
        Input::Absent => {}
    }
    // Without commands to go by, an editor is there to change the file.
    let mut saves = script.is_empty() && !parsed.has("-R --version") || parsed.has("-S");
    let mut in_text = false;
    for line in &script {
        if in_text {
            in_text = line != ".";
            continue;
        }
        let commands: Vec<_> = if invocation.program == "ed" || line.contains('!') && !line.contains("q!") {
            vec![line.as_str()]
        } else {
            line.split('|').collect()
        };
        for command in commands {
            let command = command.trim_start_matches(|c: char| c.is_ascii_digit() || ":,;$%. ".contains(c));
            let (name, operand) = command.split_once(' ').map_or((command, ""), |(name, rest)| (name, rest.trim()));
            let is_write =
                lists("w W wq write wa wall wqa wqall x xa xit up update sav saveas", name.trim_end_matches('!'));
            match command.strip_prefix('!').or(operand.strip_prefix('!').filter(|_| is_write || name == "r")) {
                Some(line) => invocation.run_line(line),
                None if is_write && !operand.is_empty() => invocation.writes(operand.trim_start_matches(['>', ' '])),
                None if lists("e edit E", name) && !operand.is_empty() => invocation.writes(operand),
                None if lists("r read", name) && !operand.is_empty() => invocation.reads(operand),
                None => {
                    saves |=
                        is_write || partial::is_opaque(command) || command.contains("ZZ") || command.ends_with(":wq")
                }
            }
            in_text = lists("a i c", command);
        }
    }
    paths.iter().for_each(|path| if saves { invocation.writes(path) } else { invocation.reads(path) });
}

/// `sd FIND REPLACEMENT FILE…`
pub fn replace(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "-f --flags -n --max-replacements");
    let [before, after, paths @ ..] = parsed.operands.as_slice() else { return };
    let kind = if parsed.has("-p --preview") { AccessKind::Read } else { AccessKind::Write };
    for path in paths {
        invocation.touch(Touch {
            before: Some((*before).into()),
            after: Some((*after).into()),
            ..Touch::new(kind, *path)
        });
    }
}
