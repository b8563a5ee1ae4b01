//! `find` and `fd`, evaluated against the real tree.

mod expression;

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use self::expression::{Action, Candidate, Expression, Query};
use super::super::expand::Words;
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING, base_name, inside};
use super::super::stream::Output;
use super::super::{choices, escapes, glob, limits, wildcard};
use super::walk::{self, Found};
use super::xargs;
use crate::effects::process::Process;
use crate::effects::search::posix;
use crate::effects::{AccessKind, ChosenBy, Manner};
use crate::paths::{AbsPath, Entry, FileKind, Frontier};
use crate::syntax::options::{Arguments, lists};

/// A file that an action applies to.
#[derive(Clone)]
struct Match {
    path: Box<str>,
    /// How much of the path is the starting point.
    start: u32,
    is_certain: bool,
}

/// A file that the walk has yet to visit. There can be a hundred thousand, so its paths are only spelt out then.
enum Pending {
    Start,
    Entry(Rc<Listed>, usize),
}

struct Listed {
    path: String,
    real: AbsPath,
    depth: usize,
    entries: Rc<[Entry]>,
}

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let flags = arguments.iter().take_while(|word| lists("-H -L -P -E -X -d -s -x -O2 -O3", word)).count();
    let count = arguments[flags..].iter().take_while(|word| !word.starts_with('-') && !lists("( !", word)).count();
    let here = [".".to_owned()];
    let starts = if count == 0 { &here } else { &arguments[flags..flags + count] };
    let (mut query, expression) = Query::parse(&arguments, flags + count);
    query.follows_links |= arguments[..flags].iter().any(|flag| flag == "-L" || flag == "-H");
    starts.iter().for_each(|start| invocation.access(AccessKind::Read, start, Some(Manner::List), true));
    query.outputs.iter().for_each(|path| invocation.writes(path));
    if query.actions.iter().all(|action| matches!(action, Action::Print(_))) && !invocation.output_is_wanted() {
        return;
    }
    let mut matches = vec![Vec::new(); query.actions.len()];
    let names: Vec<_> = expression.required_names().into_iter().flatten().filter_map(choices::selective).collect();
    for start in starts {
        let counts: Vec<_> = matches.iter().map(Vec::len).collect();
        walk(invocation, &query, &expression, start, &mut matches);
        let found = matches.iter().zip(counts).flat_map(|(all, earlier)| &all[earlier..]);
        let paths: Vec<_> = found.map(|found| &*found.path).collect();
        invocation.afford(names.len() * 32 + arguments.len());
        invocation.chooses(ChosenBy::Walk, start, names.clone(), &paths);
    }
    invocation.print_nothing();
    for (action, matches) in query.actions.iter().zip(matches) {
        match action {
            Action::Print(format) => {
                let format = escapes::decode(format);
                let directives = format.matches('%').count();
                let paid = matches
                    .iter()
                    .take_while(|found| invocation.afford(format.len() + directives * found.path.len() / 4));
                let text: String = paid.map(|found| formatted(&format, found)).collect();
                let loose = matches.len() > 1 || matches.iter().any(|found| !found.is_certain);
                drop(matches);
                invocation.print(Output { loose, ..Output::of(text) });
            }
            Action::Delete => delete(invocation, &query, starts, &matches),
            Action::Run(range, takes_many, enters) => {
                let mut command = invocation.words_from(range.start);
                command.texts.truncate(range.len());
                command.spans.truncate(range.len());
                execute(invocation, &command, matches, *takes_many, *enters);
            }
        }
    }
}

fn walk(invocation: &mut Invocation, query: &Query, expression: &Expression, start: &str, matches: &mut [Vec<Match>]) {
    let real = invocation.analysis.files.resolve(&invocation.shell.cwd, start, query.follows_links);
    let matched = |path: &str, is_certain| Match { path: path.into(), start: start.len() as u32, is_certain };
    // What cannot be listed may hold any file of a wanted name.
    let guess = |folder: &str, matches: &mut [Vec<Match>]| {
        let below = if query.max_depth == Some(1) { folder.to_owned() } else { inside(folder, ANYTHING) };
        let spelt = |name: &str| match glob::blurred(name).trim_start_matches("./") {
            name if name.starts_with(ANYTHING) => inside(folder, name),
            name => inside(&below, name),
        };
        for name in expression.required_names().unwrap_or_else(|| vec!["*"]) {
            matches.iter_mut().for_each(|all| all.push(matched(&spelt(name), false)));
        }
    };
    let Some(kind) = invocation.analysis.files.kind(&real).filter(|_| invocation.is_local()) else {
        return guess(start, matches);
    };
    let mut pending = Frontier::new([Pending::Start]);
    let (mut seen, mut unlisted, weight) = (HashSet::new(), Vec::new(), invocation.walking_weight());
    while let Some(next) = pending.pop() {
        let (path, mut real, mut kind, depth) = match next {
            Pending::Start => (start.to_owned(), real.clone(), kind, 0),
            Pending::Entry(folder, index) => {
                let Entry { name, kind } = &folder.entries[index];
                (inside(&folder.path, name), folder.real.child(name), *kind, folder.depth + 1)
            }
        };
        if kind == FileKind::Symlink && query.follows_links {
            real = invocation.locate(real.as_str());
            kind = invocation.analysis.files.kind(&real).unwrap_or(kind);
        }
        let mut size = || size_of(invocation, &real, kind);
        let mut file = Candidate { path: &path, kind, size: &mut size, acts: Vec::new(), is_pruned: false };
        if depth >= query.min_depth {
            expression.holds(&mut file, true);
        }
        let Candidate { acts, is_pruned, .. } = file;
        for (action, is_certain) in acts {
            matches[action].push(matched(&path, is_certain));
        }
        if kind != FileKind::Folder
            || is_pruned
            || query.max_depth == Some(depth)
            || query.follows_links && !seen.insert(real.clone())
        {
            continue;
        }
        let Some(entries) = invocation.analysis.files.list(&real, weight) else {
            unlisted.push(path);
            continue;
        };
        let folder = Rc::new(Listed { path, real, depth, entries });
        for (index, entry) in folder.entries.iter().enumerate() {
            pending.push(&entry.name, Pending::Entry(folder.clone(), index));
        }
    }
    // Thousands of unlisted folders are replaced by the top folders that hold them.
    let top = |path: &String| {
        path[start.trim_end_matches('/').len()..]
            .split('/')
            .find(|name| !name.is_empty())
            .map_or(start.to_owned(), |name| inside(start, name))
    };
    let tops: BTreeSet<_> = unlisted.iter().map(top).collect();
    tops.iter().for_each(|folder| guess(folder, matches));
}

fn size_of(invocation: &mut Invocation, real: &AbsPath, kind: FileKind) -> Option<u64> {
    match kind {
        FileKind::Folder => invocation.analysis.files.list(real, 1).map(|entries| entries.len() as u64),
        _ if invocation.analysis.files.planned(real).is_some() => None,
        _ => std::fs::symlink_metadata(real).ok().map(|found| found.len()),
    }
}

fn formatted(format: &str, found: &Match) -> String {
    let mut pieces = format.split('%');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let mut chars = piece.chars();
        let value = match chars.next() {
            Some('p') => found.path.to_string(),
            Some('P') => found.path.get(found.start as usize..).unwrap_or_default().trim_start_matches('/').to_owned(),
            Some('f') => base_name(&found.path).to_owned(),
            Some('h') => partial::folder_name(&found.path),
            _ => ANYTHING.to_owned(),
        };
        text + &value + chars.as_str()
    })
}

fn delete(invocation: &mut Invocation, query: &Query, starts: &[String], matches: &[Match]) {
    invocation.origin += " -delete";
    // With nothing to pick files by, it empties the tree as `rm -r` would.
    let takes_files = matches.iter().any(|found| invocation.kind(&found.path) != Some(FileKind::Folder));
    let takes_all =
        !query.is_selective && query.max_depth.is_none() && !invocation.arguments.iter().any(|word| word == "l");
    if takes_all && takes_files {
        return starts.iter().for_each(|start| invocation.access(AccessKind::Delete, start, None, true));
    }
    let paths = matches.iter().map(|found| found.path.to_string()).collect();
    invocation.analysis.files.open_branch();
    for path in invocation.analysis.summarise(paths, limits::LISTED_PATHS) {
        invocation.access(AccessKind::Delete, &path, None, false);
    }
    invocation.analysis.files.branches.pop();
}

fn execute(invocation: &mut Invocation, command: &Words, matches: Vec<Match>, takes_many: bool, enters: bool) {
    let is_uncertain = matches.iter().any(|found| !found.is_certain);
    let paths: Vec<_> = matches.into_iter().map(|found| found.path.into_string()).collect();
    if paths.is_empty() {
        // It will not run, but rules on commands still see it.
        let was_dead = std::mem::replace(&mut invocation.analysis.is_dead, true);
        let words = xargs::filled(invocation, command, "{}", ANYTHING);
        invocation.start(words);
        invocation.analysis.is_dead = was_dead;
    } else if takes_many && !enters {
        let mut words = xargs::filled(invocation, command, "{}", "");
        words.texts.pop();
        words.texts.extend(invocation.analysis.summarise(paths, limits::LISTED_PATHS));
        xargs::start_maybe(invocation, words, is_uncertain);
    } else {
        let cwd = invocation.shell.cwd.clone();
        let mut passes = invocation.analysis.passes(paths, limits::PASSES, &invocation.frame);
        while let Some(mut path) = passes.next(invocation.analysis) {
            if enters {
                invocation.change_directory(&partial::folder_name(&path));
                let choice = invocation.analysis.choices.of(&path).cloned();
                path = inside(".", base_name(&path));
                choice.iter().for_each(|choice| invocation.analysis.choices.add([path.as_str()], choice));
            }
            xargs::start_filled(invocation, command, "{}", &path, is_uncertain);
            invocation.shell.cwd = cwd.clone();
        }
    }
}

pub fn fd(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let exec = arguments.iter().position(|word| lists("-x --exec -X --exec-batch", word));
    let valued = "-e --extension -t --type -E --exclude -d --max-depth -S --size -j --changed-within --changed-before";
    let parsed = Arguments::parse(&arguments[..exec.unwrap_or(arguments.len())], valued);
    let starts = parsed.operands.get(1..).filter(|starts| !starts.is_empty()).unwrap_or(&["."]);
    starts.iter().for_each(|start| invocation.access(AccessKind::Read, start, Some(Manner::List), true));
    if exec.is_none() && !invocation.output_is_wanted() {
        return;
    }
    let pattern = parsed.operands.first().filter(|_| !parsed.has("-p --full-path -F --fixed-strings"));
    let regex = pattern.and_then(|pattern| posix::regex(pattern, true, true));
    let is_wanted = |found: &Found| {
        let name = base_name(&found.path);
        let is_named = match pattern.filter(|_| parsed.has("-g --glob")) {
            Some(glob) => wildcard::matches(glob, name),
            None => regex.as_ref().is_none_or(|regex| regex.is_match(name)),
        };
        let has_end = !parsed.has("-e --extension") || parsed.values("-e --extension").any(|end| name.ends_with(end));
        let other_kind =
            if found.kind == FileKind::Folder { "-t=f --type=f --type=file" } else { "-t=d --type=d --type=directory" };
        is_named && has_end && !parsed.has(other_kind)
    };
    let keeps = |found: &Found| {
        let name = base_name(&found.path);
        (!name.starts_with('.') || parsed.has("-H --hidden -u"))
            && !parsed.values("-E --exclude").any(|excluded| excluded == name)
    };
    let as_glob = |pattern: &&str| {
        let text = pattern.replace(['\\', '^', '$'], "");
        if parsed.has("-g --glob") { text } else { format!("*{text}*") }
    };
    let endings = parsed.values("-e --extension").map(|end| format!("*.{end}"));
    let names: Vec<_> =
        pattern.filter(|pattern| !matches!(**pattern, "" | ".")).map(as_glob).into_iter().chain(endings).collect();
    let mut paths = Vec::new();
    for start in starts {
        let tree = walk::tree(invocation, start, limits::WALKED_ENTRIES, &keeps);
        let earlier = paths.len();
        paths.extend(tree.entries.iter().filter(|found| is_wanted(found)).map(|found| inside(start, &found.path)));
        paths.extend(tree.unlisted.iter().map(|folder| inside(&inside(start, folder), ANYTHING)));
        invocation.afford(names.len() * 32 + arguments.len());
        invocation.chooses(ChosenBy::Walk, start, names.clone(), &paths[earlier..]);
    }
    let Some(exec) = exec else {
        return invocation.print(Output::names(&paths, parsed.has("-0 --print0")));
    };
    let command: Vec<_> = arguments[exec + 1..].iter().take_while(|word| *word != ";").collect();
    let mut passes = invocation.analysis.passes(paths, limits::PASSES, &invocation.frame);
    while let Some(path) = passes.next(invocation.analysis) {
        let markers = xargs::markers(&path);
        let fill = |word: &&String| {
            markers.iter().fold((*word).clone(), |word, (marker, value)| invocation.replaced(&word, marker, value))
        };
        let mut texts: Vec<_> = command.iter().map(fill).collect();
        texts.extend(texts.iter().eq(command.iter().copied()).then_some(path));
        xargs::start_maybe(invocation, Words::of(texts), true);
    }
}
