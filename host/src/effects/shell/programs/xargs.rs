//! `xargs` and GNU `parallel`.

use super::super::expand::Words;
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING};
use super::super::stream::{Output, Source};
use super::super::{escapes, limits};
use super::arguments::Arguments;
use crate::effects::process::Process;

/// Takes the items from a file or from standard input, which the commands then do not get.
fn take_input(it: &mut Invocation, file: Option<&str>) -> Output {
    file.into_iter().for_each(|path| it.reads(path));
    let input = it.data(file.unwrap_or("-"));
    it.frame.stdin = Source::Absent;
    it.mark_wrapper();
    input
}

pub fn run(it: &mut Invocation) {
    let arguments = it.arguments.clone();
    let valued = "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s -R -S -i? -l? -e?";
    let parsed = Arguments::leading(&arguments, valued);
    let input = take_input(it, parsed.value("-a --arg-file"));
    let marker = parsed.value("-I -J -i --replace").or(parsed.has("--replace").then_some(""));
    let marker = marker.map(|marker| if marker.is_empty() { "{}" } else { marker });
    let delimiter =
        parsed.value("-d --delimiter").map(escapes::decode).or(parsed.has("-0 --null").then(|| "\0".into()));
    let items: Vec<String> = match delimiter.filter(|it| !it.is_empty()) {
        // What is not known ends in a newline, whatever the real separator is.
        Some(end) => input
            .text
            .replace(&format!("{ANYTHING}\n"), &format!("{ANYTHING}{end}"))
            .split_terminator(&end)
            .map(str::to_owned)
            .collect(),
        None if marker.is_some() => {
            input.text.lines().map(|line| line.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        }
        None => input.text.lines().flat_map(split_line).collect(),
    };
    let mut command = it.words_from(parsed.first_operand);
    if command.texts.is_empty() {
        command.texts.push("echo".to_owned());
    }
    command.producers = input.producers;
    let size = parsed.value("-n --max-args").and_then(|size| size.parse().ok());
    let size = size.or((marker.is_some() || parsed.has("-L -l")).then_some(1)).filter(|size| *size > 0);
    if items.is_empty() && marker.is_none() {
        it.start(command.clone());
    }
    let mut passes = it.analysis.passes(items, size.map_or(limits::LISTED_PATHS, |_| limits::PASSES), &it.frame);
    loop {
        let batch: Vec<_> = (0..size.unwrap_or(usize::MAX)).map_while(|_| passes.next(it.analysis)).collect();
        let words = match (marker, batch.first()) {
            (_, None) => break,
            (Some(marker), Some(item)) => filled(it, &command, marker, item),
            (None, _) => Words { texts: [command.texts.clone(), batch].concat(), ..command.clone() },
        };
        start_maybe(it, words, input.loose);
    }
}

/// zsh's `zargs [OPTIONS] -- ITEMS -- COMMAND`.
pub fn zargs(it: &mut Invocation) {
    let arguments = it.arguments.clone();
    let mut parts = arguments.rsplitn(3, |word| word == "--");
    if let (Some(command), Some(items)) = (parts.next(), parts.next()) {
        it.mark_wrapper();
        it.start(Words::of([command, items].concat()));
    }
}

fn split_line(line: &str) -> Vec<String> {
    let plain = || line.split_whitespace().map(str::to_owned).collect();
    if line.contains(['"', '\'', '\\']) { shlex::split(line).unwrap_or_else(plain) } else { plain() }
}

/// `command` with `item` in place of each `marker`.
pub fn filled(it: &mut Invocation, command: &Words, marker: &str, item: &str) -> Words {
    let written = command.texts.iter().take_while(|word| !word.contains(marker)).count();
    Words {
        texts: command.texts.iter().map(|word| it.replaced(word, marker, item)).collect(),
        spans: command.spans.iter().take(written).cloned().collect(),
        producers: command.producers.clone(),
    }
}

/// Starts a command that, if `is_uncertain`, may not run with these very words.
pub fn start_maybe(it: &mut Invocation, words: Words, is_uncertain: bool) {
    let depth = it.analysis.files.branches.len();
    if is_uncertain {
        it.analysis.files.open_branch();
    }
    if it.analysis.afford(words.texts.iter().map(|word| word.len() + 32).sum()) {
        it.start(words);
    }
    it.analysis.files.branches.truncate(depth);
}

/// The markers of `parallel` and `fd`, with what each stands for.
pub fn markers(item: &str) -> [(&'static str, String); 6] {
    let name = partial::base_name(item);
    let stem =
        |path: &str| path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |it| it.0).to_owned();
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

pub fn parallel(it: &mut Invocation) {
    let arguments = it.arguments.clone();
    let valued = "-j --jobs -P -n -N -a --arg-file -I --joblog --halt --delay --timeout --colsep --results";
    let parsed = Arguments::leading(&arguments, valued);
    if parsed.has("--dry-run --version --help") {
        return;
    }
    parsed.values("--joblog").for_each(|path| it.writes(path));
    let mut groups = parsed.operands.split(|word| word.starts_with(":::"));
    let template = groups.next().unwrap_or_default().join(" ").replace(parsed.value("-I").unwrap_or("{}"), "{}");
    let input = take_input(it, parsed.value("-a --arg-file"));
    let mut items: Vec<String> = groups.flatten().map(|item| (*item).to_owned()).collect();
    if parsed.operands.contains(&"::::") {
        items = vec![ANYTHING.to_owned()];
    } else if items.is_empty() {
        items = input.text.split_terminator(['\n', '\0']).map(str::to_owned).collect();
    }
    let mut passes = it.analysis.passes(items, limits::PASSES, &it.frame);
    while let Some(item) = passes.next(it.analysis) {
        let fill = |line: String, (marker, value): &(&str, String)| it.replaced(&line, marker, &escapes::quote(value));
        let line = match markers(&item).iter().fold(template.replace("{2}", ANYTHING), fill) {
            _ if template.is_empty() => item,
            line if line == template => format!("{line} {}", escapes::quote(&item)),
            line => line,
        };
        it.start_shell(&line, Vec::new(), &it.inner_frame());
    }
}
