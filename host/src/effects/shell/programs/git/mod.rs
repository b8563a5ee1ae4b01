//! What git's subcommands do to the working tree.

mod head;
mod listing;
mod steps;
mod submodules;
mod unlisted;

use std::cell::RefCell;

pub use self::unlisted::Unlisted;
use super::super::invocation::Invocation;
use super::super::limits;
use super::super::partial::{self, ANYTHING, NUMBER, base_name};
use super::super::stream::Output;
use super::walk::{self, Found};
use super::{copy, patch};
use crate::effects::AccessKind::{self, Checkout, Delete, Write};
use crate::effects::process::{Input, Process, Touch};
use crate::effects::{ChosenBy, Manner};
use crate::paths::{AbsPath, FileKind, Ignored, Tracked, git_top_level};
use crate::syntax::command_line::valued_global_options;
use crate::syntax::options::{self, Arguments, lists};

/// Options that take a value in the subcommands that change files.
const VALUED: &str = "--message --source --orphan --exclude --pathspec-from-file --strategy --onto --output --depth \
    --branch --origin --prefix --format --file --output-directory --reference --filter --create --force-create --exec";

/// The options of `filter-branch` that give a command.
const FILTERS: &str = "--setup --env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter";

pub fn run(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let global = Arguments::leading(&arguments, valued_global_options("git").unwrap_or_default());
    global.values("-C").for_each(|folder| invocation.change_directory(folder));
    let Some(name) = global.operands.first().copied() else { return };
    let rest = &arguments[global.first_operand + 1..];
    invocation.origin = crate::text::line(&format!("git {name}"), 60);
    let key = format!("alias.{name}");
    let given = global.values("-c").find_map(|setting| setting.strip_prefix(&key)?.strip_prefix('='));
    let configured =
        earlier(invocation).find_map(|words| words.windows(2).find(|pair| pair[0] == key).map(|pair| &*pair[1]));
    if let Some(alias) = given.or(configured) {
        let line = alias.strip_prefix('!').map_or_else(|| format!("git {alias}"), str::to_owned);
        return invocation.start_shell(
            &format!("{line} \"$@\""),
            global.operands.iter().map(|word| (*word).to_owned()).collect(),
            &invocation.inner_frame(),
        );
    }
    // The options that follow belong to the command that it runs.
    if let Some(used) = options::subcommand(rest, "foreach", "").filter(|_| name == "submodule") {
        return submodules::foreach(invocation, &rest[used..]);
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
    let parsed = Arguments::parse(rest, &format!("{VALUED} {short}"));
    let work_tree = global.value("--work-tree").map(str::to_owned).or_else(|| invocation.variable("GIT_WORK_TREE"));
    if let Some(folder) = work_tree
        .as_ref()
        .filter(|folder| !invocation.shell.cwd.is_within(&invocation.locate(folder), invocation.analysis.style()))
    {
        invocation.change_directory(folder);
    }
    if !parsed.has("--help") {
        let recurses = global.values("-c").any(|setting| setting.to_ascii_lowercase().starts_with("submodule.recurse"));
        let mut git = Git { invocation, parsed, work_tree, recurses, passed_over: None, listed: Listed::UnlessIgnored };
        git.note_steps(name);
        git.run(name, rest);
        git.move_head(name);
    }
}

/// The arguments of the latest git commands before this one.
fn earlier<'a>(invocation: &'a Invocation) -> impl Iterator<Item = &'a [String]> {
    let commands = invocation.analysis.effects.commands.iter().rev().skip(1).take(limits::PASSES);
    commands.filter(|command| command.program == "git").map(|command| &command.arguments[command.global_options..])
}

/// The top of the working tree that the command runs in.
pub fn top(invocation: &Invocation) -> String {
    let (files, here) = (&invocation.analysis.files, invocation.locate("."));
    let planned = here.ancestors().find(|folder| files.planned(&folder.child(".git")).is_some());
    let nearest = planned.into_iter().chain(git_top_level(files.disk, &here)).max_by_key(|top| top.as_str().len());
    // A folder that is yet to be made is most likely a checkout of its own.
    nearest.filter(|_| files.kind(&here).is_some()).unwrap_or(here).as_str().to_owned()
}

struct Git<'g, 'i, 'a> {
    invocation: &'g mut Invocation<'i, 'a>,
    parsed: Arguments<'g>,
    work_tree: Option<String>,
    /// It is told to work in submodules too.
    recurses: bool,
    /// The tracked files, while only the others are wanted.
    passed_over: Option<Tracked>,
    listed: Listed,
}

/// The files that pathspecs can match.
#[derive(Clone, Copy, PartialEq)]
enum Listed {
    Tracked,
    UnlessIgnored,
    All,
}

impl Git<'_, '_, '_> {
    fn run(&mut self, name: &str, rest: &[String]) {
        let operands = self.parsed.operands.clone();
        let first = operands.first().copied().unwrap_or_default();
        self.parsed.values("--output").for_each(|path| self.invocation.writes(path));
        match name {
            "rm" | "mv" | "clean" if self.parsed.has("-n --dry-run --cached") => {}
            "rm" => self.paths(&operands, Delete, None, self.parsed.has("-r")),
            "mv" => operands
                .iter()
                .rev()
                .skip(1)
                .for_each(|path| copy::transfer(self.invocation, path, operands[operands.len() - 1], true)),
            "clean" => self.clean(),
            "checkout" | "switch" => self.checkout(name == "switch"),
            "restore" if self.parsed.has("-S --staged") && !self.parsed.has("-W --worktree") => {}
            "restore" => self.paths(&operands, Write, Some(Manner::Discard), true),
            "reset" if self.parsed.has("--hard") => {
                self.invocation.origin += " --hard";
                self.whole(Write, Some(Manner::Discard));
            }
            "reset" if self.parsed.has("--merge --keep") => self.whole(Checkout, None),
            "read-tree" if self.parsed.has("-u") => self.whole(Write, Some(Manner::Discard)),
            "checkout-index" => match self.parsed.value("--prefix") {
                Some(prefix) => self.invocation.writes(&format!("{prefix}{ANYTHING}")),
                None => self.paths(&self.parsed.operands_or("."), Write, Some(Manner::Discard), true),
            },
            "stash" => self.stash(),
            _ if self.parsed.has("--quit --dry-run --show-current-patch --analyze") => {}
            "merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "filter-branch" | "filter-repo" => {
                self.parsed
                    .values("-x --exec")
                    .filter(|_| name == "rebase")
                    .for_each(|line| self.invocation.run_line(line));
                self.whole(Checkout, None);
                // These run in a checkout of their own.
                self.invocation.change_directory(self.invocation.analysis.place.temp.child(".git-rewrite").as_str());
                self.parsed.values(FILTERS).for_each(|line| self.invocation.run_line(line));
            }
            "difftool" => self.parsed.values("-x --extcmd").for_each(|line| self.invocation.run_line(line)),
            "for-each-repo" => {
                self.invocation.change_directory(ANYTHING);
                let words = rest.iter().skip_while(|word| word.starts_with('-')).cloned();
                self.invocation.run(std::iter::once("git".to_owned()).chain(words).collect(), Input::Absent);
            }
            "bisect" if first == "run" => {
                self.whole(Checkout, None);
                self.invocation.run(rest[1..].to_vec(), Input::Absent);
            }
            "bisect" | "sparse-checkout" if !lists("log list view visualize terms", first) => {
                self.whole(Checkout, None)
            }
            "submodule" if first == "add" => self.clone_into(&operands[1..]),
            "apply" | "am" => {
                let top = self.top();
                patch::git(self.invocation, name, rest, &top);
            }
            "merge-file" if !self.parsed.has("-p --stdout") => self.invocation.writes(first),
            "clone" => self.clone_into(&operands),
            "init" => self.invocation.makes_folder(&partial::joined(first, ".git")),
            "worktree" => match operands[..] {
                ["add", path, ..] => self.invocation.makes_folder(path),
                ["move", from, to] => copy::transfer(self.invocation, from, to, true),
                _ => {}
            },
            "archive" => {
                let output = self.packed(self.parsed.value("--prefix").unwrap_or_default());
                match self.parsed.value("-o") {
                    Some(path) => self.invocation.writes_text(path, output, false),
                    None => self.invocation.print(output),
                }
            }
            "bundle" if first == "create" => {
                operands.iter().skip(1).take(1).for_each(|path| self.invocation.writes(path))
            }
            "format-patch" if !self.parsed.has("--stdout") => {
                let folder = self.parsed.value("-o --output-directory").unwrap_or(".");
                self.invocation.writes(&partial::inside(folder, &format!("{NUMBER}.patch")));
            }
            "config" if operands.len() > 1 && !self.parsed.has("--get --get-all --get-regexp") && first != "get" => {
                self.parsed.values("-f --file").for_each(|path| self.invocation.writes(path));
            }
            "commit" | "tag" => self.parsed.values("-F --file").for_each(|path| self.invocation.reads(path)),
            "grep" => self.grep(rest),
            "branch" | "rev-parse" | "symbolic-ref"
                if self.parsed.has("--show-current")
                    || self.parsed.has(if name == "rev-parse" { "--abbrev-ref" } else { "--short" })
                        && operands == ["HEAD"] =>
            {
                self.branch().into_iter().for_each(|branch| self.invocation.print(Output::lines([branch], false)));
            }
            "rev-parse" => self.rev_parse(),
            "show" | "cat-file" | "blame" | "diff" | "log" | "ls-files" => self.show(name),
            _ => {}
        }
    }

    fn top(&self) -> String {
        if self.work_tree.is_some() { self.invocation.directory() } else { top(self.invocation) }
    }

    fn whole(&mut self, kind: AccessKind, manner: Option<Manner>) {
        let top = self.top();
        self.invocation.access(kind, &top, manner, true);
    }

    /// Reports what pathspecs match.
    fn paths(&mut self, specs: &[&str], kind: AccessKind, manner: Option<Manner>, tree: bool) {
        let unknown = self.parsed.has("--pathspec-from-file").then_some(ANYTHING);
        for path in self.summarised(specs).iter().map(String::as_str).chain(unknown) {
            // Git replaces a link, and never writes through one.
            let found = self.invocation.analysis.files.kind(&self.invocation.analysis.files.resolve(
                &self.invocation.shell.cwd,
                path,
                false,
            ));
            let tree = tree && found.is_none_or(|found| found == FileKind::Folder);
            self.invocation.report(Touch { manner, tree, ..Touch::new(kind, path) }, None, false);
        }
    }

    /// How many of the operands of `checkout` or `switch` come before the paths.
    fn revision_count(&self, is_switch: bool) -> usize {
        match self.parsed.before_dashes {
            _ if is_switch => self.parsed.operands.len(),
            Some(count) => count,
            None => usize::from(!self.parsed.operands.first().is_none_or(|name| self.is_path(name))),
        }
    }

    fn checkout(&mut self, is_switch: bool) {
        let (operands, revisions) = (self.parsed.operands.clone(), self.revision_count(is_switch));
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
                if earlier(self.invocation)
                    .find(|words| words.first().is_some_and(|name| name == "stash"))
                    .is_some_and(|words| words.iter().any(|word| word == "--")) => {}
            (Some("push") | None, specs @ [_, ..]) => self.paths(specs, Checkout, None, true),
            _ => self.whole(Checkout, None),
        }
    }

    fn clean(&mut self) {
        let specs = self.parsed.operands_or(".");
        self.listed = if self.parsed.has("-x -X") { Listed::All } else { Listed::UnlessIgnored };
        let kept: Vec<_> =
            self.parsed.values("-e --exclude").map(|spec| format!(":!{}", spec.trim_start_matches('/'))).collect();
        if !self.parsed.has("-X") {
            let specs: Vec<_> = specs.into_iter().chain(kept.iter().map(String::as_str)).collect();
            return self.paths(&specs, Delete, Some(Manner::Discard), true);
        }
        let top = self.invocation.locate(&self.top());
        if !kept.is_empty() || self.invocation.analysis.files.planned(&top.child(".gitignore")).is_some() {
            // Under rules that the call adds, any untracked file may be ignored.
            return self.paths(&specs, Delete, Some(Manner::Discard), true);
        }
        // `-X` removes only what is ignored.
        let ignored = Ignored::new(self.invocation.analysis.place.disk, top);
        for spec in specs {
            // It takes an ignored folder whole, whatever a pathspec names or matches in it.
            let spec = if spec.contains(['*', '?', ':']) { "." } else { spec };
            let (removed, real) = (RefCell::new(Vec::new()), self.invocation.locate(spec));
            let is_ignored = |folder: &AbsPath| ignored.holds(folder, FileKind::Folder) == Some(true);
            if let Some(folder) = real.ancestors().filter(|_| real.is_known()).take_while(is_ignored).last() {
                self.invocation.access(Delete, folder.as_str(), Some(Manner::Discard), true);
                continue;
            } else if self.invocation.kind(spec).is_some_and(|kind| kind != FileKind::Folder) {
                if ignored.holds(&real, FileKind::File) != Some(false) {
                    self.paths(&[spec], Delete, Some(Manner::Discard), true);
                }
                continue;
            }
            let keeps = |found: &Found| {
                let is_ignored = ignored.holds(&real.child(&found.path), found.kind) != Some(false);
                removed.borrow_mut().extend(is_ignored.then(|| found.path.clone()));
                found.path != ".git" && !is_ignored
            };
            let unlisted = walk::tree(self.invocation, spec, limits::WALKED_ENTRIES, &keeps).unlisted;
            let unlisted = unlisted.iter().map(|folder| partial::joined(folder, ANYTHING));
            let removed: Vec<_> =
                removed.take().into_iter().chain(unlisted).map(|path| partial::inside(spec, &path)).collect();
            self.invocation.chooses(ChosenBy::Git, spec, Vec::new(), &removed);
            for path in self.invocation.analysis.summarise(removed, limits::LISTED_PATHS) {
                self.invocation.access(Delete, &path, Some(Manner::Discard), true);
            }
        }
    }

    fn clone_into(&mut self, operands: &[&str]) {
        let named =
            operands.first().map(|url| base_name(url).rsplit(':').next().unwrap_or_default().trim_end_matches(".git"));
        if let Some(folder) = operands.get(1).copied().or(named) {
            self.invocation.makes_folder(folder);
            self.invocation.makes_folder(&partial::inside(folder, ".git"));
        }
    }
}
