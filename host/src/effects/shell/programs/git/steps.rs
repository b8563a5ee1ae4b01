//! What each of git's commands does to uncommitted work, stashes and branches.

use super::super::super::limits;
use super::super::super::partial::{self, ANYTHING};
use super::Git;
use crate::effects::{Cleaning, Extent, GitDeed, GitStep, Pick};
use crate::paths::{Head, Repository};

impl Git<'_, '_, '_> {
    /// It comes before the command moves the head, since revisions are relative to that.
    pub(super) fn note_steps(&mut self, subcommand: &str) {
        let Some(command) = self.invocation.id.filter(|_| !self.invocation.analysis.is_dead) else { return };
        if self.parsed.has("--dry-run") {
            return;
        }
        let mut deeds: Vec<_> = self.on_files(subcommand).into_iter().chain(self.on_branches(subcommand)).collect();
        // Of another machine's files nothing is known, so only what is plain from the words counts there.
        deeds.retain(|deed| {
            self.invocation.is_local() || matches!(deed, GitDeed::DropsStash(_) | GitDeed::Moves { to: None, .. })
        });
        let is_elsewhere = !self.invocation.analysis.effects.commands[command].checkout_folder().is_known();
        for deed in deeds {
            let top = self.invocation.locate(&if is_elsewhere { ANYTHING.to_owned() } else { self.top() });
            let conditions = self.invocation.analysis.files.branches.clone();
            if self.invocation.analysis.afford(256 + top.as_str().len() + 8 * conditions.len()) {
                self.invocation.analysis.effects.git_steps.push(GitStep { command, top, conditions, deed });
            }
        }
    }

    fn on_files(&self, subcommand: &str) -> Vec<GitDeed> {
        let (parsed, operands) = (&self.parsed, self.parsed.operands.as_slice());
        let in_submodules = parsed.has("--recurse-submodules") || self.recurses;
        let from = |revision: &str| GitDeed::Picks(Pick::From { revision: self.revision(revision), in_submodules });
        let unstaged = GitDeed::Picks(Pick::Unstaged { in_submodules });
        let is_partial = parsed.has("-p --patch -i --interactive --pathspec-from-file");
        let is_forced = parsed.has("-f --force");
        let clears = |folder: &str, extent| GitDeed::Clears { folder: self.invocation.locate(folder), extent };
        vec![match (subcommand, operands) {
            ("rm", _) if parsed.has("--cached") => GitDeed::Unstages,
            ("rm", _) => GitDeed::Picks(Pick::Tracked),
            ("clean", _) => GitDeed::Picks(Pick::Untracked(Cleaning {
                ignored: parsed.has("-x -X"),
                unignored: !parsed.has("-X") || parsed.has("-e --exclude"),
                in_folders: parsed.has("-d") || !operands.is_empty(),
                in_repositories: self.invocation.arguments.iter().map(|word| force_count(word)).sum::<usize>() > 1,
            })),
            ("restore", _) if parsed.has("-S --staged") && !parsed.has("-W --worktree") => GitDeed::Unstages,
            ("restore", _) => match parsed.value("-s --source").or(parsed.has("-S --staged").then_some("HEAD")) {
                Some(revision) => from(revision),
                None => unstaged,
            },
            ("checkout", [first, ..]) if self.revision_count(false) > 0 => from(first),
            ("checkout", [_, ..]) | ("checkout-index", _) => unstaged,
            ("reset", _) if !parsed.has("--hard") => GitDeed::Unstages,
            ("checkout" | "switch" | "reset" | "read-tree", _) => from(operands.last().unwrap_or(&"HEAD")),
            ("update-index", _) => {
                return vec![GitDeed::Adds { paths: None, extent: Extent::Ignored }, GitDeed::Unstages];
            }
            ("add" | "stage", _) => {
                let is_exact = !is_partial && !parsed.has("-N --intent-to-add -e --edit");
                let is_plain = |spec: &&str| partial::is_known(spec) && !spec.contains(['*', '?', '[', ':']);
                let paths = match operands {
                    [] if parsed.has("-A --all -u --update") => vec![self.invocation.locate(&self.top())],
                    _ => operands.iter().take(limits::PASSES).map(|spec| self.invocation.locate(spec)).collect(),
                };
                let is_exact = is_exact && operands.len() <= limits::PASSES && operands.iter().all(is_plain);
                let extent = match () {
                    _ if parsed.has("-u --update") => Extent::Tracked,
                    _ if is_forced => Extent::Ignored,
                    _ => Extent::Untracked,
                };
                GitDeed::Adds { paths: is_exact.then_some(paths), extent }
            }
            ("mv", [.., destination]) => {
                GitDeed::Adds { paths: Some(vec![self.invocation.locate(destination)]), extent: Extent::Untracked }
            }
            ("commit", []) if !is_partial => GitDeed::Commits { all: parsed.has("-a --all") },
            ("stash", ["pop" | "branch", ..]) => GitDeed::Unstashes { drops: true },
            ("stash", ["apply", ..]) => GitDeed::Unstashes { drops: false },
            ("stash", ["clear"]) => GitDeed::DropsStash(None),
            ("stash", ["drop", rest @ ..]) => GitDeed::DropsStash(Some((*rest.first().unwrap_or(&"0")).to_owned())),
            ("stash", [] | ["push"] | ["save", ..]) if !is_partial && !parsed.has("-S --staged") => {
                GitDeed::Stashes(match () {
                    _ if parsed.has("-a --all") => Extent::Ignored,
                    _ if parsed.has("-u --include-untracked") => Extent::Untracked,
                    _ => Extent::Tracked,
                })
            }
            ("worktree", ["remove", name]) => {
                // Without `--force`, git refuses to remove anything but ignored files.
                return self.worktrees_named(name).iter().map(|folder| clears(folder, Extent::Ignored)).collect();
            }
            ("submodule", [action @ ("deinit" | "update"), named @ ..]) if is_forced => {
                let extent = if *action == "deinit" { Extent::Ignored } else { Extent::Tracked };
                let (top, style) = (self.top(), self.invocation.analysis.style());
                let all = Repository::submodules(self.invocation.analysis.place.disk, &self.invocation.locate(&top));
                let is_named = |folder: &String| {
                    let holds =
                        |spec: &&str| self.invocation.locate(folder).is_within(&self.invocation.locate(spec), style);
                    named.is_empty() || named.iter().take(limits::PASSES).any(holds)
                };
                let folders = all.iter().take(limits::PASSES).map(|path| partial::inside(&top, path));
                return folders.filter(is_named).map(|folder| clears(&folder, extent)).collect();
            }
            _ => return Vec::new(),
        }]
    }

    fn on_branches(&self, subcommand: &str) -> Vec<GitDeed> {
        let (parsed, operands) = (&self.parsed, self.parsed.operands.as_slice());
        let moves = |name: &str, to: Option<&str>| GitDeed::Moves {
            reference: if name == "HEAD" { self.revision(name) } else { reference_of(name) },
            to: to.map(|to| self.revision(to)),
        };
        let holds = |revision: &str| GitDeed::Holds(self.revision(revision));
        let start = |rest: &[&'_ str]| rest.first().map_or("HEAD".to_owned(), |start| (*start).to_owned());
        let is_forced = parsed.has("-f --force");
        vec![match (subcommand, operands) {
            ("branch", _) if parsed.has("-r --remotes -l --list") => return Vec::new(),
            ("branch", names) if parsed.has("-D") || is_forced && parsed.has("-d --delete") => {
                return names.iter().map(|name| moves(name, None)).collect();
            }
            ("branch", [old @ .., new]) if parsed.has("-M -C") || is_forced && parsed.has("-m --move -c --copy") => {
                moves(new, Some(&start(old)))
            }
            ("branch" | "tag", _) if parsed.has("-d --delete -m --move -l --list") => return Vec::new(),
            ("branch", [name, rest @ ..]) if is_forced => moves(name, Some(&start(rest))),
            ("branch" | "tag", [_, rest @ ..]) => holds(&start(rest)),
            ("checkout" | "switch", rest) | ("worktree", ["add", _, rest @ ..]) => {
                match parsed.value("-B -C --force-create") {
                    Some(name) => moves(name, Some(&start(rest))),
                    None if parsed.has("-b -c --create") => holds(&start(rest)),
                    None => return Vec::new(),
                }
            }
            ("merge", [other]) if !parsed.has("--squash --no-commit") => holds(other),
            ("reset", [to]) if parsed.has("--hard --keep --merge") => moves("HEAD", Some(to)),
            ("reset", [to]) if *to != "HEAD" && parsed.before_dashes != Some(0) && !self.is_path(to) => {
                GitDeed::Uncommits { reference: self.revision("HEAD"), to: self.revision(to) }
            }
            ("update-ref", [name, rest @ ..]) if !name.starts_with("refs/") || name.starts_with("refs/heads/") => {
                moves(name, rest.first().copied().filter(|_| !parsed.has("-d")))
            }
            ("update-ref", ["refs/stash", ..]) => GitDeed::DropsStash(None),
            ("fetch" | "pull", [remote, refspecs @ ..]) => {
                let forced = |refspec: &&str| {
                    let (from, name) = refspec.strip_prefix('+').or(is_forced.then_some(refspec))?.split_once(':')?;
                    let is_branch = !name.is_empty() && (!name.starts_with("refs/") || name.starts_with("refs/heads/"));
                    let from = from.trim_start_matches("refs/heads/");
                    let to = if *remote == "." { from.to_owned() } else { format!("{remote}/{from}") };
                    is_branch.then(|| moves(name, Some(&to)))
                };
                return refspecs.iter().filter_map(forced).collect();
            }
            _ => return Vec::new(),
        }]
    }

    /// The revision as it can be looked up before the call, which may have moved the head.
    fn revision(&self, typed: &str) -> String {
        let steps = typed.strip_prefix("HEAD").or(typed.strip_prefix('@'));
        match (steps.filter(|steps| steps.is_empty() || steps.starts_with(['~', '^'])), self.checkout_and_head()) {
            (Some(steps), Some((_, Head::Branch(name)))) => format!("refs/heads/{name}{steps}"),
            (Some(steps), _) => format!("HEAD{steps}"),
            (None, _) => typed.to_owned(),
        }
    }

    /// Git also takes the last names of a worktree's path.
    fn worktrees_named(&self, name: &str) -> Vec<String> {
        let disk = self.invocation.analysis.place.disk;
        if !partial::is_known(name) || self.invocation.kind(name).is_some() {
            return vec![name.to_owned()];
        }
        let repository = Repository::at(disk, &self.invocation.locate(&self.top()));
        let others = repository.map(|repository| repository.other_checkouts(disk)).unwrap_or_default();
        let end = format!("/{}", name.trim_end_matches('/'));
        others.iter().map(|top| top.as_str().to_owned()).filter(|top| top.ends_with(&end)).collect()
    }
}

fn reference_of(branch: &str) -> String {
    format!("refs/heads/{}", branch.trim_start_matches("refs/heads/"))
}

/// The option parser lists `-ff` as one `-f`.
fn force_count(word: &str) -> usize {
    match word.strip_prefix('-') {
        Some(letters) if !letters.starts_with('-') => letters.matches('f').count(),
        long => usize::from(long == Some("-force")),
    }
}
