//! File utilities whose operands need more than a row of the table.

use super::super::files::Planned;
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING};
use super::super::state::Status;
use super::super::stream::Output;
use super::{copy, sed, walk};
use crate::effects::process::Process;
use crate::effects::{AccessKind, Manner};
use crate::paths::FileKind;
use crate::syntax::options::Arguments;

pub fn remove(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "");
    let is_rm = invocation.program.ends_with("rm");
    let tree = !is_rm || parsed.has("-r -R --recursive");
    if is_rm && tree {
        invocation.origin += " -r";
    }
    for operand in &parsed.operands {
        for path in if is_rm { vec![(*operand).to_owned()] } else { walk::expanded(invocation, operand) } {
            let kind =
                invocation.analysis.files.kind(&invocation.analysis.files.resolve(&invocation.shell.cwd, &path, false));
            // Without `-r` a folder stays.
            if tree || kind != Some(FileKind::Folder) || parsed.has("-d --dir") {
                invocation.access(AccessKind::Delete, &path, None, tree && kind != Some(FileKind::Symlink));
            }
        }
    }
    invocation.print_nothing();
}

pub fn permit(invocation: &mut Invocation) {
    // A mode such as `-x` looks like an option.
    let is_mode = |word: &str| {
        word.len() > 1 && word.starts_with('-') && word[1..].starts_with(|c| "rwxXstugoai01234567".contains(c))
    };
    let arguments: Vec<_> =
        invocation.arguments.iter().map(|word| if is_mode(word) { format!("a{word}") } else { word.clone() }).collect();
    let parsed = Arguments::parse(&arguments, "--reference --from");
    let tree = parsed.has("-R --recursive");
    if tree {
        invocation.origin += " -R";
    }
    for path in parsed.operands.iter().skip(usize::from(!parsed.has("--reference"))) {
        invocation.access(AccessKind::Write, path, Some(Manner::Permissions), tree);
    }
    invocation.print_nothing();
}

pub fn dd(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let operand = |name: &str| arguments.iter().rev().find_map(|argument| argument.strip_prefix(name));
    let input = operand("if=").unwrap_or("-");
    invocation.reads(input);
    let is_whole = input == "-" && ["count=", "skip=", "seek=", "conv="].iter().all(|name| operand(name).is_none());
    let text = if is_whole { invocation.data("-") } else { Output::unknown() };
    match operand("of=") {
        Some(path) => {
            invocation.writes_text(path, text, operand("oflag=").is_some_and(|flags| flags.contains("append")))
        }
        None => invocation.print(text),
    }
}

pub fn split(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let valued = "-l --lines -b --bytes -C -n --number -a --suffix-length -t -f --prefix --additional-suffix --filter";
    let parsed = Arguments::parse(&arguments, valued);
    parsed.operands.iter().take(1).for_each(|path| invocation.reads(path));
    if let Some(line) = parsed.value("--filter") {
        return invocation.run_line(line);
    }
    let prefix = match invocation.program.as_str() {
        "split" => parsed.operands.get(1).copied().unwrap_or("x"),
        _ => parsed.value("-f --prefix").unwrap_or("xx"),
    };
    invocation.writes(&format!("{prefix}{ANYTHING}"));
}

/// Perl's `rename s/old/new/ FILE…` and util-linux's `rename old new FILE…`.
pub fn rename(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "");
    let Some((rule, rest)) = parsed.operands.split_first().filter(|_| !parsed.has("-n --no-act --nono --dry-run"))
    else {
        return;
    };
    let is_perl =
        rule.contains('/') || rule.starts_with(['s', 'y']) && rule.ends_with(|c: char| c.is_ascii_punctuation());
    let script = sed::Script::parse(&rule.replace("$1", r"\1").replace("$2", r"\2"), true, false);
    for path in rest.iter().skip(usize::from(!is_perl)) {
        let renamed = if is_perl { script.apply(path) } else { Some(path.replacen(rule, rest[0], 1)) };
        let renamed = renamed.unwrap_or_else(|| partial::inside(&partial::folder_name(path), ANYTHING));
        if renamed.trim_end() != *path {
            copy::place(invocation, path, renamed.trim_end(), true, &|_| true);
        }
    }
}

/// `mktemp`. The random part of the name stays as `X`s, so that later commands can find the file.
pub fn temporary(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "-p --suffix");
    let temp = invocation.variable("TMPDIR").unwrap_or_else(|| "/tmp".to_owned());
    let template = parsed.operands.first().copied();
    let in_temp = template.is_none() || parsed.has("-t --tmpdir");
    let folder = parsed.value("-p --tmpdir").unwrap_or(if in_temp { &temp } else { "" });
    let name = template.unwrap_or("tmp.XXXXXXXXXX");
    let (start, end) = name.split_at(name.rfind("XXX").map_or(name.len(), |at| at + 3));
    let suffix = parsed.value("--suffix").unwrap_or_default();
    let path = partial::joined(folder, &format!("{start}{}{end}{suffix}", invocation.analysis.next_number()));
    let creates = !parsed.has("-u --dry-run");
    if creates && parsed.has("-d --directory") {
        invocation.makes_folder(&path);
    } else if creates {
        invocation.writes(&path);
        if invocation.is_local() {
            invocation.analysis.files.plan(&invocation.locate(&path), Planned::text(Output::default()));
        }
    }
    invocation.status = Status::Passed;
    invocation.print(Output::lines([path], false));
}
