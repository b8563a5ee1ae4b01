//! What git's subcommands do to the working tree.

use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING, NUMBER, base_name};
use super::super::state::Status;
use super::super::stream::Output;
use super::super::{limits, wildcard};
use super::arguments::{Arguments, lists};
use super::walk::{self, Found};
use super::{copy, patch, search};
use crate::effects::AccessKind::{self, Checkout, Delete, Read, Write};
use crate::effects::Manner;
use crate::effects::process::{Process, Touch};
use crate::paths::{Disk, FileKind, git_top_level};

/// Options that take a value in the subcommands that change files.
const VALUED: &str = "--message --source --orphan --exclude --pathspec-from-file --strategy --onto --output --depth \
    --branch --origin --prefix --format --file --output-directory --reference --filter";

pub fn run(it: &mut Invocation) {
    let arguments = it.arguments.clone();
    let global = Arguments::leading(&arguments, super::valued_global_options("git").unwrap_or_default());
    global.values("-C").for_each(|folder| it.change_directory(folder));
    let Some(name) = global.operands.first().copied() else { return };
    let rest = &arguments[global.first_operand + 1..];
    it.origin = crate::text::line(&format!("git {name}"), 60);
    for (key, value) in global.values("-c").filter_map(|setting| setting.split_once('=')) {
        if key.strip_prefix("alias.") == Some(name) {
            return it.run_line(&value.strip_prefix('!').map_or_else(|| format!("git {value}"), str::to_owned));
        }
    }
    let short = match name {
        "checkout" | "switch" | "worktree" => "-b -B -c -C",
        "restore" => "-s",
        "clean" => "-e",
        "clone" => "-b -o -c -j",
        "archive" | "format-patch" => "-o",
        "config" => "-f",
        "merge-file" => "-L",
        _ => "-m -F -X -x",
    };
    let parsed = Arguments::parse(rest, &format!("{VALUED} {short}"));
    let work_tree = global.value("--work-tree").map(str::to_owned).or_else(|| it.variable("GIT_WORK_TREE"));
    if let Some(folder) =
        work_tree.as_ref().filter(|folder| !it.shell.cwd.is_within(&it.locate(folder), it.analysis.style()))
    {
        it.change_directory(folder);
    }
    if !parsed.has("--help") {
        Git { it, parsed, work_tree }.run(name, rest);
    }
}

struct Git<'g, 'i, 'a> {
    it: &'g mut Invocation<'i, 'a>,
    parsed: Arguments<'g>,
    work_tree: Option<String>,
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
            "merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "filter-branch" | "filter-repo" => {
                if !self.parsed.has("--quit --dry-run --show-current-patch --analyze") {
                    self.parsed.values("-x").filter(|_| name == "rebase").for_each(|line| self.it.run_line(line));
                    self.whole(Checkout, None);
                }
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
            "archive" => self.parsed.values("-o").for_each(|path| self.it.writes(path)),
            "bundle" if first == "create" => operands.iter().skip(1).take(1).for_each(|path| self.it.writes(path)),
            "format-patch" if !self.parsed.has("--stdout") => {
                let folder = self.parsed.value("-o --output-directory").unwrap_or(".");
                self.it.writes(&partial::inside(folder, &format!("{NUMBER}.patch")));
            }
            "config" if operands.len() > 1 && !self.parsed.has("--get --get-all --get-regexp") && first != "get" => {
                self.parsed.values("-f --file").for_each(|path| self.it.writes(path));
            }
            "commit" | "tag" => self.parsed.values("-F --file").for_each(|path| self.it.reads(path)),
            "grep" => {
                let all = std::mem::replace(&mut self.it.arguments, [&["-r".to_owned()], rest].concat().into());
                self.it.program = "grep".to_owned();
                search::run(self.it);
                self.it.arguments = all;
            }
            "show" | "cat-file" | "blame" | "diff" | "log" | "ls-files" | "rev-parse" => self.show(name),
            _ => {}
        }
    }

    /// The top of the working tree.
    fn top(&self) -> String {
        let (it, files) = (&*self.it, &self.it.analysis.files);
        let planned = it.shell.cwd.ancestors().find(|folder| files.planned(&folder.child(".git")).is_some());
        let on_disk = git_top_level(files.disk, &it.locate(".")).filter(|_| it.shell.cwd.is_known());
        // A folder that is yet to be made is most likely a checkout of its own.
        let is_new = files.disk.kind(&it.locate(".")).is_none() && files.planned(&it.locate(".")).is_none();
        let top = planned.into_iter().chain(on_disk).max_by_key(|top| top.as_str().len()).filter(|_| !is_new);
        self.work_tree
            .as_ref()
            .map_or_else(|| top.unwrap_or_else(|| it.shell.cwd.clone()), |_| it.shell.cwd.clone())
            .as_str()
            .to_owned()
    }

    fn whole(&mut self, kind: AccessKind, manner: Option<Manner>) {
        let top = self.top();
        self.it.access(kind, &top, manner, true);
    }

    /// Reports what pathspecs match. Their wildcards cross folders.
    fn paths(&mut self, specs: &[&str], kind: AccessKind, manner: Option<Manner>, tree: bool) {
        let unknown = self.parsed.has("--pathspec-from-file").then_some(ANYTHING);
        for path in self.matches(specs).iter().map(String::as_str).chain(unknown) {
            self.it.access(kind, path, manner, tree && self.it.kind(path) != Some(FileKind::File));
        }
    }

    fn matches(&mut self, specs: &[&str]) -> Vec<String> {
        let excluded = |spec: &str| {
            [":!", ":^", ":(exclude)"].iter().find_map(|magic| spec.strip_prefix(magic).map(str::to_owned))
        };
        let exclusions: Vec<_> = specs.iter().filter_map(|spec| excluded(spec)).collect();
        let mut specs: Vec<_> = specs.iter().filter(|spec| excluded(spec).is_none()).copied().collect();
        specs.extend((specs.is_empty() && !exclusions.is_empty()).then_some("."));
        let mut paths = Vec::new();
        for spec in specs {
            let from_top = spec.strip_prefix(":/").or(spec.strip_prefix(":(top)"));
            let spec = from_top.map_or_else(
                || spec.trim_start_matches(":(glob)").to_owned(),
                |rest| partial::inside(&self.top(), rest),
            );
            if !spec.contains(['*', '?']) && (exclusions.is_empty() || !self.it.is_folder(&spec)) {
                paths.push(spec);
            } else {
                paths.extend(self.files_matching(&spec, &exclusions));
            }
        }
        paths
    }

    fn files_matching(&mut self, spec: &str, exclusions: &[String]) -> Vec<String> {
        let literal = spec.find(['*', '?']).map_or(spec, |at| &spec[..spec[..at].rfind('/').unwrap_or(0)]);
        let folder = if literal == "." { "" } else { literal };
        let covers = |spec: &str, path: &str| {
            let spec = spec.trim_start_matches("./").trim_end_matches('/').replace("**/", "*");
            let path = path.trim_start_matches("./");
            wildcard::matches(&spec, path) || wildcard::matches(&format!("{spec}/*"), path)
        };
        let keeps = |found: &Found| {
            let path = partial::joined(folder, &found.path);
            !lists(".git node_modules", base_name(&path)) && !exclusions.iter().any(|spec| covers(spec, &path))
        };
        let tree = walk::tree(self.it, if folder.is_empty() { "." } else { folder }, limits::WALKED_ENTRIES, &keeps);
        let files = tree.entries.iter().filter(|found| found.kind != FileKind::Folder);
        let files = files
            .map(|found| partial::joined(folder, &found.path))
            .filter(|path| literal == spec || covers(spec, path));
        let unlisted = tree
            .unlisted
            .iter()
            .map(|below| partial::joined(&partial::joined(folder, below), &format!("./{ANYTHING}")));
        files.chain(unlisted).collect()
    }

    fn checkout(&mut self, is_switch: bool) {
        let operands = self.parsed.operands.clone();
        let is_path = |name: &&str| {
            let branch = format!("{}/.git/refs/heads/{name}", self.top());
            (self.it.kind(name).is_some() || name.contains('*') || name.starts_with(':'))
                && self.it.kind(&branch).is_none()
        };
        let revisions = match self.parsed.before_dashes {
            _ if is_switch => operands.len(),
            Some(count) => count,
            None => usize::from(!operands.first().is_none_or(is_path)),
        };
        let creates = self.parsed.has("-b -B -c -C --create --force-create --orphan --detach");
        let stays = operands.first().is_none_or(|first| {
            lists("HEAD @", first) || creates && self.parsed.has("--create") && operands.len() == 1
        });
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
            (Some("push") | None, specs @ [_, ..]) => self.paths(specs, Checkout, None, true),
            _ => self.whole(Checkout, None),
        }
    }

    fn clean(&mut self) {
        let specs = self.parsed.operands_or(".");
        let kept: Vec<_> =
            self.parsed.values("-e --exclude").map(|spec| format!(":!{}", spec.trim_start_matches('/'))).collect();
        let ignores = Disk::read(format!("{}/.gitignore", self.top()), 1 << 16).ok().filter(|_| self.parsed.has("-X"));
        let Some(ignores) = ignores else {
            let specs: Vec<_> = specs.into_iter().chain(kept.iter().map(String::as_str)).collect();
            return self.paths(&specs, Delete, Some(Manner::Discard), true);
        };
        // `-X` removes only what is ignored.
        let ignores = String::from_utf8_lossy(&ignores);
        let globs: Vec<_> = ignores
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(['#', '!']))
            .map(|line| base_name(line.trim_end_matches("/*")))
            .collect();
        let is_ignored = |name: &str| globs.iter().any(|glob| wildcard::matches(glob, name));
        let keeps =
            |found: &Found| !found.path.starts_with(".git/") && !found.path.rsplit('/').skip(1).take(1).any(is_ignored);
        for spec in specs {
            let tree = walk::tree(self.it, spec, limits::WALKED_ENTRIES, &keeps);
            let ignored = tree.entries.into_iter().map(|found| found.path).filter(|path| is_ignored(base_name(path)));
            for path in ignored.chain(tree.unlisted.iter().map(|folder| partial::joined(folder, ANYTHING))) {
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

    /// Subcommands that print files or their names.
    fn show(&mut self, name: &str) {
        let operands = self.parsed.operands.clone();
        let lists_names = name == "ls-files" || self.parsed.has("--name-only");
        let shows_content = !lists_names
            && !self.parsed.has("--stat --name-status --numstat --quiet")
            && (name != "log" || self.parsed.has("-p --patch"));
        for operand in operands.iter().filter(|_| shows_content && name != "rev-parse") {
            match operand.split_once(':') {
                Some((_, path)) if path.starts_with("./") => self.it.reads(path),
                Some((_, path)) if !path.is_empty() => self.it.reads(&partial::inside(&self.top(), path)),
                _ if self.it.kind(operand) == Some(FileKind::File) => self.it.touch(Touch::new(Read, *operand)),
                _ => {}
            }
        }
        if !self.it.output_is_wanted() {
        } else if self.parsed.has("--show-toplevel") {
            self.it.status = Status::Passed;
            self.it.print(Output::lines([self.top()], false));
        } else if name == "rev-parse"
            && !self.parsed.has("--abbrev-ref --git-dir --git-common-dir --show-prefix --show-cdup --git-path")
        {
            self.it.print(Output::lines([NUMBER], false));
        } else if lists_names {
            let is_spec = |(at, spec): &(usize, &&str)| {
                self.parsed
                    .before_dashes
                    .map_or(spec.contains('*') || self.it.kind(spec).is_some(), |count| *at >= count)
            };
            let specs: Vec<_> = operands.iter().enumerate().filter(is_spec).map(|(_, spec)| *spec).collect();
            let mut files = Vec::new();
            for path in self.matches(if specs.is_empty() { &["."] } else { &specs }) {
                files.extend(if self.it.is_folder(&path) { self.files_matching(&path, &[]) } else { vec![path] });
            }
            let end = if self.parsed.has("-z") { "\0" } else { "\n" };
            self.it.print(Output {
                loose: true,
                ..Output::of(files.iter().map(|file| format!("{file}{end}")).collect::<String>())
            });
        }
    }
}
