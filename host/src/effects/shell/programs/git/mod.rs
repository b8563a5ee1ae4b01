//! What git's subcommands do to the working tree.

mod index;
mod listing;
mod submodules;

use std::cell::RefCell;
use std::collections::BTreeSet;

pub use self::index::Unlisted;
use super::super::invocation::Invocation;
use super::super::limits;
use super::super::partial::{self, ANYTHING, NUMBER, base_name};
use super::super::stream::Output;
use super::arguments::{self, Arguments, lists};
use super::walk::{self, Found, Ignored};
use super::{copy, patch};
use crate::effects::AccessKind::{self, Checkout, Delete, Write};
use crate::effects::Manner;
use crate::effects::process::{Input, Process, Touch};
use crate::paths::{Disk, FileKind, git_top_level};

/// Options that take a value in the subcommands that change files.
const VALUED: &str = "--message --source --orphan --exclude --pathspec-from-file --strategy --onto --output --depth \
    --branch --origin --prefix --format --file --output-directory --reference --filter --create --force-create --exec";

/// The options of `filter-branch` that give a command.
const FILTERS: &str = "--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter";

pub fn run(it: &mut Invocation) {
    let arguments = it.arguments.clone();
    let global = Arguments::leading(&arguments, super::valued_global_options("git").unwrap_or_default());
    global.values("-C").for_each(|folder| it.change_directory(folder));
    let Some(name) = global.operands.first().copied() else { return };
    let rest = &arguments[global.first_operand + 1..];
    it.origin = crate::text::line(&format!("git {name}"), 60);
    let key = format!("alias.{name}");
    let given = global.values("-c").find_map(|setting| setting.strip_prefix(&key)?.strip_prefix('='));
    let configured = earlier(it).find_map(|words| words.windows(2).find(|pair| pair[0] == key).map(|pair| &*pair[1]));
    if let Some(alias) = given.or(configured) {
        let line = alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), str::to_owned);
        return it.start_shell(
            &format!("{line} \"$@\""),
            global.operands.iter().map(|word| (*word).to_owned()).collect(),
            &it.inner_frame(),
        );
    }
    // The options that follow belong to the command that it runs.
    if let Some(used) = arguments::subcommand(rest, "foreach", "").filter(|_| name == "submodule") {
        return submodules::foreach(it, &rest[used..]);
    }
    let short = match name {
        "checkout" | "switch" | "worktree" => "-b -B -c -C",
        "restore" => "-s",
        "clean" => "-e",
        "clone" => "-b -o -c -j",
        "archive" | "format-patch" => "-o",
        "config" => "-f",
        "merge-file" => "-L",
        "ls-files" => "-x -X",
        "difftool" => "-t -x --extcmd",
        "filter-branch" => FILTERS,
        _ => "-m -F -X -x",
    };
    let parsed =
        Arguments::parse(rest, &format!("{VALUED} {short}")).completing("--hard --force --worktree --discard-changes");
    let work_tree = global.value("--work-tree").map(str::to_owned).or_else(|| it.variable("GIT_WORK_TREE"));
    if let Some(folder) =
        work_tree.as_ref().filter(|folder| !it.shell.cwd.is_within(&it.locate(folder), it.analysis.style()))
    {
        it.change_directory(folder);
    }
    if !parsed.has("--help") {
        Git { it, parsed, work_tree, passed_over: BTreeSet::new(), sees_ignored: false }.run(name, rest);
    }
}

/// The arguments of the latest git commands before this one.
fn earlier<'a>(it: &'a Invocation) -> impl Iterator<Item = &'a [String]> {
    let commands = it.analysis.effects.commands.iter().rev().skip(1).take(limits::PASSES);
    commands.filter(|command| command.program == "git").map(|command| &command.arguments[command.global_options..])
}

/// The top of the working tree that the command runs in.
pub fn top(it: &Invocation) -> String {
    let (files, here) = (&it.analysis.files, it.locate("."));
    let planned = here.ancestors().find(|folder| files.planned(&folder.child(".git")).is_some());
    let nearest = planned.into_iter().chain(git_top_level(files.disk, &here)).max_by_key(|top| top.as_str().len());
    // A folder that is yet to be made is most likely a checkout of its own.
    nearest.filter(|_| files.kind(&here).is_some()).unwrap_or(here).as_str().to_owned()
}

struct Git<'g, 'i, 'a> {
    it: &'g mut Invocation<'i, 'a>,
    parsed: Arguments<'g>,
    work_tree: Option<String>,
    /// The tracked files, by absolute path, while only the others are wanted.
    passed_over: BTreeSet<String>,
    /// Whether pathspecs match ignored files too.
    sees_ignored: bool,
}

impl Git<'_, '_, '_> {
    fn run(&mut self, name: &str, rest: &[String]) {
        let operands = self.parsed.operands.clone();
        let first = operands.first().copied().unwrap_or_default();
        self.parsed.values("--output").for_each(|path| self.it.writes(path));
        match name {
            "rm" | "mv" | "clean" if self.parsed.has("-n --dry-run --cached") => {}
            "rm" => self.paths(&operands, Delete, None, self.parsed.has("-r")),
            "mv" => operands
                .iter()
                .rev()
                .skip(1)
                .for_each(|path| copy::transfer(self.it, path, operands[operands.len() - 1], true)),
            "clean" => self.clean(),
            "checkout" | "switch" => self.checkout(name == "switch"),
            "restore" if self.parsed.has("-S --staged") && !self.parsed.has("-W --worktree") => {}
            "restore" => self.paths(&operands, Write, Some(Manner::Discard), true),
            "reset" if self.parsed.has("--hard") => {
                self.it.origin += " --hard";
                self.whole(Write, Some(Manner::Discard));
            }
            "reset" if self.parsed.has("--merge --keep") => self.whole(Checkout, None),
            "read-tree" if self.parsed.has("-u") => self.whole(Write, Some(Manner::Discard)),
            "checkout-index" => match self.parsed.value("--prefix") {
                Some(prefix) => self.it.writes(&format!("{prefix}{ANYTHING}")),
                None => self.paths(&self.parsed.operands_or("."), Write, Some(Manner::Discard), true),
            },
            "stash" => self.stash(),
            _ if self.parsed.has("--quit --dry-run --show-current-patch --analyze") => {}
            "merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "filter-branch" | "filter-repo" => {
                self.parsed.values("-x --exec").filter(|_| name == "rebase").for_each(|line| self.it.run_line(line));
                self.whole(Checkout, None);
                // These run in a checkout of their own.
                self.it.change_directory(self.it.analysis.place.temp.child(".git-rewrite").as_str());
                self.parsed.values(FILTERS).for_each(|line| self.it.run_line(line));
            }
            "difftool" => self.parsed.values("-x --extcmd").for_each(|line| self.it.run_line(line)),
            "for-each-repo" => {
                self.it.change_directory(ANYTHING);
                let words = rest.iter().skip_while(|word| word.starts_with('-')).cloned();
                self.it.run(std::iter::once("git".to_owned()).chain(words).collect(), Input::Absent);
            }
            "bisect" if first == "run" => {
                self.whole(Checkout, None);
                self.it.run(rest[1..].to_vec(), Input::Absent);
            }
            "bisect" | "sparse-checkout" if !lists("log list view visualize terms", first) => {
                self.whole(Checkout, None)
            }
            "submodule" if first == "add" => self.clone_into(&operands[1..]),
            "apply" | "am" => {
                let top = self.top();
                patch::git(self.it, name, rest, &top);
            }
            "merge-file" if !self.parsed.has("-p --stdout") => self.it.writes(first),
            "clone" => self.clone_into(&operands),
            "init" => self.it.makes_folder(&partial::joined(first, ".git")),
            "worktree" => match operands[..] {
                ["add", path, ..] => self.it.makes_folder(path),
                ["move", from, to] => copy::transfer(self.it, from, to, true),
                _ => {}
            },
            "archive" => {
                let output = self.packed(self.parsed.value("--prefix").unwrap_or_default());
                match self.parsed.value("-o") {
                    Some(path) => self.it.writes_text(path, output, false),
                    None => self.it.print(output),
                }
            }
            "bundle" if first == "create" => operands.iter().skip(1).take(1).for_each(|path| self.it.writes(path)),
            "format-patch" if !self.parsed.has("--stdout") => {
                let folder = self.parsed.value("-o --output-directory").unwrap_or(".");
                self.it.writes(&partial::inside(folder, &format!("{NUMBER}.patch")));
            }
            "config" if operands.len() > 1 && !self.parsed.has("--get --get-all --get-regexp") && first != "get" => {
                self.parsed.values("-f --file").for_each(|path| self.it.writes(path));
            }
            "commit" | "tag" => self.parsed.values("-F --file").for_each(|path| self.it.reads(path)),
            "grep" => self.grep(rest),
            "branch" | "rev-parse"
                if self.parsed.has("--show-current") || self.parsed.has("--abbrev-ref") && operands == ["HEAD"] =>
            {
                self.branch().into_iter().for_each(|branch| self.it.print(Output::lines([branch], false)));
            }
            "rev-parse" => self.rev_parse(),
            "show" | "cat-file" | "blame" | "diff" | "log" | "ls-files" => self.show(name),
            _ => {}
        }
    }

    fn top(&self) -> String {
        if self.work_tree.is_some() { self.it.directory() } else { top(self.it) }
    }

    /// The current branch, unless the call may have changed it.
    fn branch(&self) -> Option<String> {
        let moves = |words: &[String]| {
            words.first().is_some_and(|name| lists("checkout switch symbolic-ref rebase", name))
                || words.iter().take(2).eq(["branch", "-m"])
        };
        let head =
            Disk::read(format!("{}/.git/HEAD", self.top()), 4096).ok().filter(|_| !earlier(self.it).any(moves))?;
        Some(String::from_utf8(head).ok()?.strip_prefix("ref: refs/heads/")?.trim_end().to_owned())
    }

    fn whole(&mut self, kind: AccessKind, manner: Option<Manner>) {
        let top = self.top();
        self.it.access(kind, &top, manner, true);
    }

    /// Reports what pathspecs match.
    fn paths(&mut self, specs: &[&str], kind: AccessKind, manner: Option<Manner>, tree: bool) {
        let unknown = self.parsed.has("--pathspec-from-file").then_some(ANYTHING);
        for path in self.summarised(specs).iter().map(String::as_str).chain(unknown) {
            // Git replaces a link, and never writes through one.
            let found = self.it.analysis.files.kind(&self.it.analysis.files.resolve(&self.it.shell.cwd, path, false));
            let tree = tree && found.is_none_or(|found| found == FileKind::Folder);
            self.it.report(Touch { manner, tree, ..Touch::new(kind, path) }, None, false);
        }
    }

    fn checkout(&mut self, is_switch: bool) {
        let operands = self.parsed.operands.clone();
        let is_path = |name: &&str| {
            let branch = format!("{}/.git/refs/heads/{name}", self.top());
            (self.it.kind(name).is_some() || name.contains('*') || name.starts_with(':'))
                && self.it.kind(&branch) != Some(FileKind::File)
        };
        let revisions = match self.parsed.before_dashes {
            _ if is_switch => operands.len(),
            Some(count) => count,
            None => usize::from(!operands.first().is_none_or(is_path)),
        };
        let stays =
            operands.first().is_none_or(|first| lists("HEAD @", first) || self.branch().as_deref() == Some(first));
        if operands.len() > revisions || self.parsed.has("--pathspec-from-file") {
            self.paths(&operands[revisions..], Write, Some(Manner::Discard), true);
        } else if self.parsed.has("-f --force --discard-changes -p --patch") {
            self.whole(Write, Some(Manner::Discard));
        } else if !stays || is_switch && self.parsed.has("--orphan") {
            self.whole(Checkout, None);
        }
    }

    fn stash(&mut self) {
        let operands = self.parsed.operands.clone();
        let action = operands.first().filter(|_| self.parsed.before_dashes != Some(0));
        match (action.copied(), &operands[usize::from(action.is_some())..]) {
            (Some("list" | "show" | "drop" | "clear" | "create" | "store"), _) => {}
            // What the call itself stashed is reported already.
            (Some("pop" | "apply"), [])
                if earlier(self.it)
                    .find(|words| words.first().is_some_and(|name| name == "stash"))
                    .is_some_and(|words| words.iter().any(|word| word == "--")) => {}
            (Some("push") | None, specs @ [_, ..]) => self.paths(specs, Checkout, None, true),
            _ => self.whole(Checkout, None),
        }
    }

    fn clean(&mut self) {
        let specs = self.parsed.operands_or(".");
        self.sees_ignored = self.parsed.has("-x");
        let kept: Vec<_> =
            self.parsed.values("-e --exclude").map(|spec| format!(":!{}", spec.trim_start_matches('/'))).collect();
        if !self.parsed.has("-X") {
            let specs: Vec<_> = specs.into_iter().chain(kept.iter().map(String::as_str)).collect();
            return self.paths(&specs, Delete, Some(Manner::Discard), true);
        }
        // `-X` removes only what is ignored.
        let ignored = Ignored::read(&self.top());
        for spec in specs {
            let (removed, is_ignored) =
                (RefCell::new(Vec::new()), |path: &str| ignored.holds(&partial::joined(spec, path)));
            let keeps = |found: &Found| {
                removed.borrow_mut().extend(is_ignored(&found.path).then(|| found.path.clone()));
                found.path != ".git" && !is_ignored(&found.path)
            };
            let unlisted = walk::tree(self.it, spec, limits::WALKED_ENTRIES, &keeps).unlisted;
            let unlisted = unlisted.iter().map(|folder| partial::joined(folder, ANYTHING));
            let removed = removed.take().into_iter().chain(unlisted).collect();
            for path in self.it.analysis.summarise(removed, limits::LISTED_PATHS) {
                self.it.access(Delete, &partial::inside(spec, &path), Some(Manner::Discard), true);
            }
        }
    }

    fn clone_into(&mut self, operands: &[&str]) {
        let named =
            operands.first().map(|url| base_name(url).rsplit(':').next().unwrap_or_default().trim_end_matches(".git"));
        if let Some(folder) = operands.get(1).copied().or(named) {
            self.it.makes_folder(folder);
            self.it.makes_folder(&partial::inside(folder, ".git"));
        }
    }
}
