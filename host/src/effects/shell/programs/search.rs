//! `grep`, `rg` and `ls`: what they read, and the names that they print.

use regex_lite::Regex;

use super::super::allowance::Cost;
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING, base_name};
use super::super::state::Status;
use super::super::stream::Output;
use super::super::{NameFilter, limits, wildcard};
use super::git;
use super::walk::{self, Found};
use crate::effects::process::{Input, Process, Touch};
use crate::effects::search::{globs_of_type, is_quiet, posix, valued_options};
use crate::effects::{AccessKind, ChosenBy, Manner};
use crate::paths::{AbsPath, Disk, FileKind, Ignored};
use crate::syntax::options::Arguments;

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let is_grep = invocation.program.ends_with("grep");
    let parsed = Arguments::parse(&arguments, &valued_options(&invocation.program));
    let mut paths = parsed.operands.clone();
    let mut patterns: Vec<&str> = parsed.values("-e --regexp").collect();
    if !parsed.has("-e --regexp -f --file --files") && !paths.is_empty() {
        patterns.push(paths.remove(0));
    }
    parsed.values("-f --file").for_each(|path| invocation.reads(path));
    parsed.values("--pre").for_each(|program| invocation.run(vec![program.to_owned()], Input::Unknown));
    let is_recursive =
        !is_grep || parsed.has("-r -R --recursive --dereference-recursive -d=recurse --directories=recurse");
    let input = invocation.input().filter(|_| paths.is_empty() && !(is_grep && is_recursive));
    if paths.is_empty() && input.is_none() && is_recursive && !parsed.has("--version --help --type-list") {
        paths.push(".");
    }
    let shows_content = !is_quiet(&invocation.program, &parsed);
    let names_only = parsed.has("-l --files-with-matches --files-without-match --files") || is_grep && parsed.has("-L");
    let NameFilter { names, skipped } = name_filter(&parsed);
    invocation.skipped = skipped;
    for path in paths.iter().filter(|path| **path != "-") {
        let tree = is_recursive && invocation.kind(path) != Some(FileKind::File);
        let manner = if shows_content { tree.then_some(Manner::Search) } else { Some(Manner::List) };
        let names = if tree { names.clone() } else { Vec::new() };
        invocation.touch(Touch { manner, tree, names, ..Touch::new(AccessKind::Read, *path) });
    }
    if parsed.has("-q --quiet") {
        return invocation.print_nothing();
    } else if !invocation.output_is_wanted() {
        return;
    }
    if names_only && !shows_content {
        let lines =
            matching_files(invocation, &parsed, &paths, matcher(&parsed, &patterns, invocation).as_ref(), is_recursive);
        invocation.print(Output::names(&lines, parsed.has("-Z -0 --null")));
    } else if is_recursive
        && paths.iter().any(|path| invocation.is_folder(path))
        && !parsed.has("-h --no-filename --json")
    {
        let pattern = matcher(&parsed, &patterns, invocation).filter(|_| shows_content);
        let files = matching_files(invocation, &parsed, &paths, pattern.as_ref(), true);
        invocation.print(Output::lines(files.iter().map(|path| format!("{path}:{ANYTHING}")), true));
    } else if let Some(input) = input.filter(|_| shows_content && !parsed.has("-o --only-matching -n -b -H --replace"))
    {
        let is_affordable =
            input.text.len() <= limits::FILTERED_BYTES.min(invocation.analysis.allowance.room(Cost::Text) / 8);
        let pattern = matcher(&parsed, &patterns, invocation)
            .filter(|_| !parsed.has("-A -B -C -z") && is_affordable && invocation.afford(4 * input.text.len()));
        let keeps = |line: &&str| {
            !partial::is_known(line)
                || pattern.as_ref().is_none_or(|pattern| pattern.is_match(line) != parsed.has("-v --invert-match"))
        };
        invocation.print(Output::lines(
            input.text.lines().filter(keeps),
            input.loose || pattern.is_none() || parsed.has("-m"),
        ));
    }
}

fn matcher(parsed: &Arguments, patterns: &[&str], invocation: &Invocation) -> Option<Regex> {
    let is_fixed = invocation.program == "fgrep" || parsed.has("-F --fixed-strings");
    let is_extended = invocation.program != "grep" || parsed.has("-E -P --extended-regexp --perl-regexp");
    let each =
        patterns.iter().map(|pattern| if is_fixed { regex_lite::escape(pattern) } else { (*pattern).to_owned() });
    let pattern = each.collect::<Vec<_>>().join(if is_extended || is_fixed { "|" } else { r"\|" });
    let pattern = match (parsed.has("-x --line-regexp"), parsed.has("-w --word-regexp")) {
        (false, false) => pattern,
        _ if pattern.contains('|') => return None,
        (true, _) => format!("^{pattern}$"),
        (_, true) => format!(r"\b{pattern}\b"),
    };
    posix::regex(&pattern, is_extended || is_fixed, parsed.has("-i --ignore-case -S --smart-case"))
        .filter(|_| !parsed.has("-f --file"))
}

fn name_filter(parsed: &Arguments) -> NameFilter {
    let mut filter = NameFilter::default();
    parsed.values("-t --type").for_each(|name| filter.take(&globs_of_type(name).unwrap_or_else(|| "*".to_owned())));
    for (name, glob) in parsed.options().filter_map(|option| Some((option.name.as_str(), option.value?))) {
        match (name, glob.strip_prefix('!')) {
            ("-g" | "--glob" | "--iglob", Some(excluded)) => filter.skip(excluded),
            ("-g" | "--glob" | "--include", _) => filter.take(glob),
            // It takes names in any letter case, which our globs cannot say.
            ("--iglob", None) => [&glob.to_lowercase(), "*"].into_iter().for_each(|glob| filter.take(glob)),
            ("--exclude", _) => filter.skip_files(glob),
            ("--exclude-dir", _) => filter.skip_folders(glob),
            _ => {}
        }
    }
    filter
}

fn matching_files(
    invocation: &mut Invocation,
    parsed: &Arguments,
    paths: &[&str],
    pattern: Option<&Regex>,
    is_recursive: bool,
) -> Vec<String> {
    let (names, is_grep) = (name_filter(parsed).names, invocation.program.ends_with("grep"));
    let negated = parsed.values("-g --glob").filter_map(|glob| glob.strip_prefix('!'));
    let excluded: Vec<_> = parsed
        .values("--exclude --exclude-dir")
        .chain(negated)
        .map(|glob| glob.trim_start_matches("**/").trim_end_matches("/**").trim_end_matches('/'))
        .collect();
    let top = git::top(invocation);
    let ignored = (!is_grep && !parsed.has("-u --no-ignore"))
        .then(|| Ignored::new(invocation.analysis.place.disk, invocation.locate(&top)));
    let is_git = invocation.id.is_some_and(|id| invocation.analysis.effects.commands[id].program == "git");
    let unlisted = is_git.then(|| git::Unlisted::read(invocation, &top, false));
    let keeps = |found: &Found| {
        let name = base_name(&found.path);
        !excluded.iter().any(|glob| wildcard::matches(glob, name) || wildcard::matches(glob, &found.path))
            && name != ".git"
            && (is_grep || !name.starts_with('.') || parsed.has("--hidden -u -."))
            && (found.kind == FileKind::Folder
                || names.is_empty()
                || names.iter().any(|glob| wildcard::matches(glob, name)))
    };
    let mut files = Vec::new();
    for path in paths {
        if !is_recursive || !invocation.is_folder(path) {
            files.push((*path).to_owned());
            continue;
        }
        let real = invocation.locate(path);
        let is_left_out = |real: &AbsPath, kind| {
            ignored.as_ref().is_some_and(|ignored| ignored.holds(real, kind) == Some(true))
                || unlisted.as_ref().is_some_and(|unlisted| unlisted.holds(real, kind))
        };
        let keeps = |found: &Found| keeps(found) && !is_left_out(&real.child(&found.path), found.kind);
        let tree = walk::tree(invocation, path, limits::WALKED_ENTRIES, &keeps);
        let found = tree.entries.into_iter().filter(|found| found.kind == FileKind::File).map(|found| found.path);
        let unlisted = tree.unlisted.iter().map(|folder| partial::joined(folder, ANYTHING));
        let found: Vec<_> = found.chain(unlisted).map(|below| partial::inside(path, &below)).collect();
        invocation.chooses(ChosenBy::Walk, path, names.clone(), &found);
        files.extend(found);
    }
    if parsed.has("--files") {
        return files;
    }
    let pattern = pattern.filter(|_| !parsed.has("-v -z -U"));
    let wants_match = !parsed.has(if is_grep { "-L --files-without-match" } else { "--files-without-match" });
    let (mut named, mut undecided) = (Vec::new(), Vec::new());
    for path in files {
        match pattern.and_then(|pattern| holds(invocation, &path, pattern)) {
            Some(matches) if matches == wants_match => named.push(path),
            Some(_) => {}
            None => undecided.push(path),
        }
    }
    [named, partial::blur(&undecided, limits::PASSES)].concat()
}

/// Whether a file holds a match, if it is unchanged and there is room to search it.
fn holds(invocation: &mut Invocation, path: &str, pattern: &Regex) -> Option<bool> {
    let room = Some(invocation.analysis.allowance.room(Cost::Searched)).filter(|room| *room > 0)?;
    let real = Some(invocation.locate(path)).filter(|real| invocation.analysis.files.planned(real).is_none())?;
    let bytes = Disk::read(&real, room as u64 / 2).ok();
    invocation.analysis.allowance.spend(Cost::Searched, bytes.as_ref().map_or(0, Vec::len) + 256);
    Some(pattern.is_match(&String::from_utf8_lossy(&bytes?)))
}

pub fn list(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "-I --ignore -w -T");
    let mut paths = parsed.operands_or(".");
    paths.iter().for_each(|path| invocation.access(AccessKind::Read, path, Some(Manner::List), false));
    if !invocation.output_is_wanted() || parsed.has("-l -R -s -i -g -o -n -m -F -p") {
        return;
    }
    let mut lines = Vec::new();
    // `ls a || ls b` picks the one that is there.
    if !invocation.analysis.has_acted
        && paths.iter().all(|path| partial::is_known(path) && invocation.locate(path).is_known())
    {
        let count = paths.len();
        paths.retain(|path| {
            invocation
                .analysis
                .files
                .kind(&invocation.analysis.files.resolve(&invocation.shell.cwd, path, false))
                .is_some()
        });
        invocation.status = Status::of(Some(paths.len() == count));
    }
    for path in paths {
        if parsed.has("-d") || invocation.kind(path) == Some(FileKind::File) || path.contains('*') {
            lines.push(path.to_owned());
            continue;
        }
        let entries =
            invocation.is_folder(path).then(|| invocation.analysis.files.list(&invocation.locate(path), 1)).flatten();
        let Some(entries) = entries else { return };
        let shown = entries.iter().filter(|entry| !entry.name.starts_with('.') || parsed.has("-a -A"));
        let names: Vec<_> = shown.map(|entry| entry.name.to_string()).collect();
        let paths: Vec<_> = names.iter().flat_map(|name| [partial::inside(path, name), name.clone()]).collect();
        invocation.chooses(ChosenBy::Glob, path, Vec::new(), &paths);
        lines.extend(names);
    }
    invocation.print(Output::lines(lines, parsed.has("-t -S -r -U -X -v -I --ignore --sort")));
}
