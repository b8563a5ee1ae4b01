//! `xargs` and GNU `parallel`.

use super::super::expand::Words;
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING};
use super::super::stream::{Output, Source};
use super::super::{escapes, limits};
use crate::effects::process::Process;
use crate::syntax::options::Arguments;

/// Takes the items from a file or from standard input, which the commands then do not get.
fn take_input(invocation: &mut Invocation, file: Option<&str>) -> Output {
    file.into_iter().for_each(|path| invocation.reads(path));
    let input = invocation.data(file.unwrap_or("-"));
    let items = invocation.carried_in(file.unwrap_or("-"));
    invocation.carried.extend(items);
    invocation.frame.stdin = Source::Absent;
    invocation.mark_wrapper();
    input
}

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let valued = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s -R -S -i? -l? -e?";
    let parsed = Arguments::leading(&arguments, valued);
    let input = take_input(invocation, parsed.value("-a --arg-file"));
    let marker = parsed.value("-I -J -i --replace").or(parsed.has("--replace").then_some(""));
    let marker = marker.map(|marker| if marker.is_empty() { "{}" } else { marker });
    let delimiter =
        parsed.value("-d --delimiter").map(escapes::decode).or(parsed.has("-0 --null").then(|| "\0".into()));
    let items: Vec<String> = match delimiter.filter(|delimiter| !delimiter.is_empty()) {
        // What is not known ends in a newline, whatever the real separator is.
        Some(end) => input
            .text
            .replace(&format!("{ANYTHING}\n"), &format!("{ANYTHING}{end}"))
            .split_terminator(&end)
            .map(str::to_owned)
            .collect(),
        None if marker.is_some() => {
            input.text.lines().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect()
        }
        None => input.text.lines().flat_map(split_line).collect(),
    };
    drop(input.text);
    let mut command = invocation.words_from(parsed.first_operand);
    if command.texts.is_empty() {
        command.texts.push("echo".to_owned());
    }
    (command.producers, command.carried) = (input.producers, invocation.carried.clone());
    let size = parsed.value("-n --max-args").and_then(|size| size.parse().ok());
    let size = size.or((marker.is_some() || parsed.has("-L -l")).then_some(1)).filter(|size| *size > 0);
    if items.is_empty() && marker.is_none() {
        invocation.start(command.clone());
    }
    let mut passes =
        invocation.analysis.passes(items, size.map_or(limits::LISTED_PATHS, |_| limits::PASSES), &invocation.frame);
    loop {
        let batch: Vec<_> = (0..size.unwrap_or(usize::MAX)).map_while(|_| passes.next(invocation.analysis)).collect();
        match (marker, batch.first()) {
            (_, None) => break,
            (Some(marker), Some(item)) => start_filled(invocation, &command, marker, item, input.loose),
            (None, _) => start_maybe(
                invocation,
                Words { texts: [command.texts.clone(), batch].concat(), ..command.clone() },
                input.loose,
            ),
        }
    }
}

/// zsh's `zargs [OPTIONS] -- ITEMS -- COMMAND`.
pub fn zargs(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let mut parts = arguments.rsplitn(3, |word| word == "--");
    if let (Some(command), Some(items)) = (parts.next(), parts.next()) {
        invocation.mark_wrapper();
        invocation.start(Words::of([command, items].concat()));
    }
}

fn split_line(line: &str) -> Vec<String> {
    let plain = || line.split_whitespace().map(str::to_owned).collect();
    if line.contains(['"', '\'', '\\']) { shlex::split(line).unwrap_or_else(plain) } else { plain() }
}

/// `command` with `item` in place of each `marker`.
pub fn filled(invocation: &mut Invocation, command: &Words, marker: &str, item: &str) -> Words {
    let written = command.texts.iter().take_while(|word| !word.contains(marker)).count();
    Words {
        texts: command.texts.iter().map(|word| invocation.replaced(word, marker, item)).collect(),
        spans: command.spans.iter().take(written).cloned().collect(),
        producers: command.producers.clone(),
        carried: command.carried.clone(),
    }
}

/// Starts the [`filled`] command.
pub fn start_filled(invocation: &mut Invocation, command: &Words, marker: &str, item: &str, is_uncertain: bool) {
    let is_inserted = command.texts.iter().any(|word| word.contains(marker) && word != marker);
    let outer = std::mem::replace(&mut invocation.analysis.choices.inserted, is_inserted.then(|| item.to_owned()));
    let words = filled(invocation, command, marker, item);
    start_maybe(invocation, words, is_uncertain);
    invocation.analysis.choices.inserted = outer;
}

/// Starts a command that, if `is_uncertain`, may not run with these very words.
pub fn start_maybe(invocation: &mut Invocation, words: Words, is_uncertain: bool) {
    let depth = invocation.analysis.files.branches.len();
    if is_uncertain {
        invocation.analysis.files.open_branch();
    }
    if invocation.analysis.afford(words.texts.iter().map(|word| word.len() + 32).sum()) {
        invocation.start(words);
    }
    invocation.analysis.files.branches.truncate(depth);
}

/// The markers of `parallel` and `fd`, with what each stands for.
pub fn markers(item: &str) -> [(&'static str, String); 6] {
    let name = partial::base_name(item);
    let stem = |path: &str| {
        path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |split| split.0).to_owned()
    };
    let folder = partial::folder_name(item);
    [
        ("{}", item.into()),
        ("{1}", item.into()),
        ("{.}", stem(item)),
        ("{/}", name.into()),
        ("{/.}", stem(name)),
        ("{//}", folder),
    ]
}

pub fn parallel(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let valued = "-j --jobs -P -n -N -a --arg-file -I --joblog --halt --delay --timeout --colsep --results";
    let parsed = Arguments::leading(&arguments, valued);
    if parsed.has("--dry-run --version --help") {
        return;
    }
    parsed.values("--joblog").for_each(|path| invocation.writes(path));
    let mut groups = parsed.operands.split(|word| word.starts_with(":::"));
    let template = groups.next().unwrap_or_default().join(" ").replace(parsed.value("-I").unwrap_or("{}"), "{}");
    let input = take_input(invocation, parsed.value("-a --arg-file"));
    let mut items: Vec<String> = groups.flatten().map(|item| (*item).to_owned()).collect();
    if parsed.operands.contains(&"::::") {
        items = vec![ANYTHING.to_owned()];
    } else if items.is_empty() {
        items = input.text.split_terminator(['\n', '\0']).map(str::to_owned).collect();
    }
    let mut passes = invocation.analysis.passes(items, limits::PASSES, &invocation.frame);
    while let Some(item) = passes.next(invocation.analysis) {
        let fill =
            |line: String, (marker, value): &(&str, String)| invocation.replaced(&line, marker, &escapes::quote(value));
        let line = match markers(&item).iter().fold(template.replace("{2}", ANYTHING), fill) {
            _ if template.is_empty() => item.clone(),
            line if line == template => format!("{line} {}", escapes::quote(&item)),
            line => line,
        };
        let outer = invocation.analysis.choices.inserted.replace(item);
        invocation.start_shell(&line, Vec::new(), &invocation.inner_frame());
        invocation.analysis.choices.inserted = outer;
    }
}
