//! `rsync` and `scp`.

use super::super::NameFilter;
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING, base_name, inside};
use super::super::{limits, wildcard};
use super::walk::{self, Found};
use super::{copy, remote};
use crate::effects::connections::SCP_OPTIONS;
use crate::effects::process::Process;
use crate::effects::{AccessKind, Manner};
use crate::paths::FileKind;
use crate::syntax::command_line::RSYNC_OPTIONS;
use crate::syntax::options::Arguments;

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let is_scp = invocation.program == "scp";
    let parsed = Arguments::parse(&arguments, if is_scp { SCP_OPTIONS } else { RSYNC_OPTIONS });
    parsed.values("--log-file").for_each(|path| invocation.writes(path));
    let [sources @ .., destination] = parsed.operands.as_slice() else { return };
    // Another kind of rule could take a file back in.
    if !parsed.has("--include --include-from -f --filter") {
        let mut filter = NameFilter::default();
        parsed.values("--exclude").for_each(|glob| filter.skip(glob));
        invocation.skipped = filter.skipped;
    }
    if parsed.has("-n --dry-run --list-only") {
        return;
    } else if is_scp || parsed.operands.iter().any(|path| remote::is_remote(path)) {
        remote::copy_across(invocation, &parsed.operands, remote::is_remote);
        if parsed.has("--delete") && !remote::is_remote(destination) {
            invocation.access(AccessKind::Delete, &inside(destination, ANYTHING), None, true);
        }
        return;
    }
    parsed.values("--backup-dir").for_each(|folder| {
        let start = if invocation.is_folder(destination) {
            (*destination).to_owned()
        } else {
            partial::folder_name(destination)
        };
        invocation.writes_in(&partial::joined(&start, folder));
    });
    let rules = rules(&arguments);
    let keeps = |found: &Found| {
        let applies = |pattern: &str| {
            let (folders_only, pattern) =
                (pattern.ends_with('/'), pattern.trim_end_matches("/***").trim_end_matches('/'));
            let text = if pattern.contains('/') { &found.path } else { base_name(&found.path) };
            (!folders_only || found.kind == FileKind::Folder)
                && wildcard::matches(pattern.trim_start_matches('/'), text)
        };
        rules.iter().find(|(_, pattern)| applies(pattern)).is_none_or(|(includes, _)| *includes)
    };
    for source in sources {
        let is_tree = invocation.is_folder(source);
        let goes_inside =
            is_tree || sources.len() > 1 || destination.ends_with('/') || invocation.is_folder(destination);
        let target = match *source {
            _ if parsed.has("-R --relative") => inside(destination, source.rsplit("/./").next().unwrap_or(source)),
            _ if source.ends_with('/') || !goes_inside => (*destination).to_owned(),
            _ => inside(destination, base_name(source)),
        };
        if parsed.has("--files-from") {
            invocation.writes_in(destination);
            continue;
        }
        if is_tree && parsed.has("--delete --del --delete-before --delete-during --delete-after --delete-excluded") {
            remove_others(
                invocation,
                source,
                &target,
                if parsed.has("--delete-excluded") { &|_| true } else { &keeps },
            );
        }
        copy::place(invocation, source, &target, false, &keeps);
        if parsed.has("--remove-source-files") {
            invocation.access(AccessKind::Delete, source, Some(Manner::Move), is_tree);
        }
    }
}

/// The patterns of `--include` and `--exclude` in order, each with whether it includes.
fn rules(arguments: &[String]) -> Vec<(bool, &str)> {
    let rule = |at: usize| {
        let (name, attached) =
            arguments[at].split_once('=').map_or((&*arguments[at], None), |(name, value)| (name, Some(value)));
        let pattern = attached.or(arguments.get(at + 1).map(String::as_str))?;
        (name == "--include" || name == "--exclude").then_some((name == "--include", pattern))
    };
    (0..arguments.len()).filter_map(rule).take(limits::PASSES).collect()
}

/// `--delete` removes from `target` what `source` lacks.
fn remove_others(invocation: &mut Invocation, source: &str, target: &str, keeps: &dyn Fn(&Found) -> bool) {
    if !invocation.is_folder(target) {
        return;
    }
    let tree = walk::tree(invocation, target, limits::WALKED_ENTRIES, keeps);
    let is_missing = |invocation: &Invocation, path: &str| invocation.kind(&inside(source, path)).is_none();
    let removed = (tree.entries.iter()).filter(|found| {
        is_missing(invocation, &found.path) && !is_missing(invocation, &partial::folder_name(&found.path))
    });
    let (folders, files): (Vec<&Found>, _) = removed.partition(|found| found.kind == FileKind::Folder);
    let [mut folders, files] =
        [folders, files].map(|all| all.iter().map(|found| inside(target, &found.path)).collect::<Vec<_>>());
    folders.extend(tree.unlisted.iter().map(|folder| inside(&inside(target, folder), ANYTHING)));
    for (paths, are_trees) in [(files, false), (folders, true)] {
        for path in invocation.analysis.summarise(paths, limits::LISTED_PATHS) {
            invocation.access(AccessKind::Delete, &path, None, are_trees);
        }
    }
}
