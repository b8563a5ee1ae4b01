//! Git's pathspecs, and the subcommands that print files or their names.

use super::super::super::partial::{self, ANYTHING, NUMBER, base_name};
use super::super::super::state::Status;
use super::super::super::stream::{Output, Packed};
use super::super::super::{choices, limits, wildcard};
use super::super::search;
use super::super::walk::{self, Found};
use super::unlisted::{self, Unlisted};
use super::{Git, Listed, earlier};
use crate::effects::ChosenBy;
use crate::effects::process::Process;
use crate::paths::{FileKind, Ignored};
use crate::syntax::options::lists;

impl<'g> Git<'g, '_, '_> {
    pub(super) fn summarised(&mut self, specs: &[&str]) -> Vec<String> {
        let paths = self.matches(specs);
        self.invocation.analysis.summarise(paths, limits::LISTED_PATHS)
    }

    /// The paths that pathspecs match. Their wildcards cross folders.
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
            if !spec.contains(['*', '?']) && (exclusions.is_empty() || !self.invocation.is_folder(&spec)) {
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
        let top = self.top();
        let unlisted =
            (self.listed != Listed::All).then(|| Unlisted::read(self.invocation, &top, self.listed == Listed::Tracked));
        let (real, disk) =
            (self.invocation.locate(if folder.is_empty() { "." } else { folder }), self.invocation.analysis.place.disk);
        let is_passed_over = |found: &Found| match (&self.passed_over, found.kind) {
            (None, _) => false,
            // Another checkout tracks its own files.
            (_, FileKind::Folder) => disk.kind(&real.child(&found.path).child(".git")).is_some(),
            (Some(tracked), _) => tracked.has_file(disk, &real.child(&found.path)),
        };
        let keeps = |found: &Found| {
            let path = partial::joined(folder, &found.path);
            base_name(&path) != ".git"
                && !is_passed_over(found)
                && !unlisted.as_ref().is_some_and(|unlisted| unlisted.holds(&real.child(&found.path), found.kind))
                && !exclusions.iter().any(|spec| covers(spec, &path))
        };
        let tree =
            walk::tree(self.invocation, if folder.is_empty() { "." } else { folder }, limits::WALKED_ENTRIES, &keeps);
        let files = tree.entries.iter().filter(|found| found.kind != FileKind::Folder);
        let files = files
            .map(|found| partial::joined(folder, &found.path))
            .filter(|path| literal == spec || covers(spec, path));
        let unlisted = tree
            .unlisted
            .iter()
            .map(|below| partial::joined(&partial::joined(folder, below), &format!("./{ANYTHING}")));
        let files: Vec<_> = files.chain(unlisted).collect();
        let names = choices::selective(base_name(spec)).filter(|_| literal != spec);
        self.invocation.chooses(ChosenBy::Git, folder, names.into_iter().collect(), &files);
        files
    }

    /// The operands that are pathspecs rather than revisions.
    fn pathspecs(&self) -> Vec<&'g str> {
        let is_path = |spec: &str| spec.contains('*') || spec.starts_with(':') || self.invocation.kind(spec).is_some();
        let operands = self.parsed.operands.iter().copied().enumerate();
        let specs =
            operands.filter(|(at, spec)| self.parsed.before_dashes.map_or_else(|| is_path(spec), |count| *at >= count));
        specs.map(|(_, spec)| spec).collect()
    }

    /// A diff or an archive, which holds only what the pathspecs match.
    pub(super) fn packed(&mut self, prefix: &str) -> Output {
        let name = |git: &Self, path: &String| {
            let is_file = git.invocation.kind(path) == Some(FileKind::File);
            format!("{prefix}{}", if is_file { path.clone() } else { partial::inside(path, ANYTHING) })
        };
        let paths = self.summarised(&self.pathspecs());
        let is_told = !paths.is_empty() && self.invocation.directory() == self.top();
        let names = paths.iter().map(|path| name(self, path));
        if is_told { Output::packing(Packed::Names(names.collect())) } else { Output::unknown() }
    }

    /// `git grep` is `grep -r` on what the pathspecs match.
    pub(super) fn grep(&mut self, rest: &[String]) {
        let mut arguments = vec!["-r".to_owned()];
        let start = rest.iter().position(|word| word == "--").unwrap_or(rest.len());
        arguments.extend_from_slice(&rest[..start]);
        let specs: Vec<_> = rest[start..].iter().skip(1).map(String::as_str).collect();
        if self.invocation.output_is_wanted() {
            arguments.extend(self.summarised(&specs));
        } else {
            let is_glob = |spec: &str| spec.starts_with('*');
            arguments.extend(
                specs.iter().map(|spec| if is_glob(spec) { format!("--include={spec}") } else { (*spec).to_owned() }),
            );
        }
        (self.invocation.arguments, self.invocation.program) = (arguments.into(), "grep".to_owned());
        search::run(self.invocation);
    }

    pub(super) fn show(&mut self, name: &str) {
        let lists_names = name == "ls-files" || self.parsed.has("--name-only");
        let only_counts = self.parsed.has("--stat --name-status --numstat --quiet")
            || name == "log" && !self.parsed.has("-p --patch");
        for operand in self.parsed.operands.clone().into_iter().filter(|_| !lists_names && !only_counts) {
            match operand.split_once(':') {
                Some((_, path)) if path.starts_with("./") => self.invocation.reads(path),
                Some((_, path)) if !path.is_empty() => self.invocation.reads(&partial::inside(&self.top(), path)),
                _ if self.invocation.kind(operand) == Some(FileKind::File) => self.invocation.reads(operand),
                _ => {}
            }
        }
        if lists_names && self.invocation.output_is_wanted() {
            let lists_others = name == "ls-files" && self.parsed.has("-o --others");
            let mut files = Vec::new();
            // A commit can name files that are not in the index.
            self.listed = if name == "ls-files" { Listed::Tracked } else { Listed::UnlessIgnored };
            // Which files have changed is not worked out.
            if name != "ls-files" || self.parsed.has("-m -d -u --modified --deleted --unmerged") {
                files = partial::blur(&self.files(), limits::PASSES);
                self.invocation.chooses(ChosenBy::Git, ".", Vec::new(), &files);
            } else if !lists_others || self.parsed.has("-c --cached") {
                files = self.files();
            }
            if lists_others {
                files.extend(self.untracked());
            }
            self.invocation.print(Output::names(&files, self.parsed.has("-z")));
        } else if lists("diff show", name)
            && self.invocation.frame.stdout.is_some()
            && !self.parsed.has("--no-index --no-prefix")
        {
            let output = self.packed("");
            self.invocation.print(output);
        }
    }

    /// The files that the pathspecs match, or all below the current folder.
    fn files(&mut self) -> Vec<String> {
        let specs = self.pathspecs();
        let mut files = Vec::new();
        for path in self.matches(if specs.is_empty() { &["."] } else { &specs }) {
            files.extend(if self.invocation.is_folder(&path) { self.files_matching(&path, &[]) } else { vec![path] });
        }
        files
    }

    /// What `ls-files --others` names.
    fn untracked(&mut self) -> Vec<String> {
        let may_untrack = |words: &[String]| {
            words.first().is_some_and(|name| lists("rm reset restore read-tree update-index checkout switch", name))
        };
        let top = self.top();
        if !earlier(self.invocation).any(may_untrack) {
            self.passed_over = unlisted::tracked(self.invocation, &top);
        }
        let only_ignored = self.parsed.has("-i --ignored");
        let uses_files = self.parsed.has("--exclude-standard");
        self.listed = if only_ignored || !uses_files { Listed::All } else { Listed::UnlessIgnored };
        let (files, ignored) =
            (self.files(), Ignored::new(self.invocation.analysis.place.disk, self.invocation.locate(&top)));
        let (here, style) = (self.invocation.locate("."), self.invocation.analysis.style());
        let is_excluded = |path: &str| {
            let covers = |glob: &str| path.split('/').any(|name| wildcard::matches(glob.trim_end_matches('/'), name));
            self.parsed.values("-x --exclude").any(covers)
        };
        // Where it cannot be told, the file may be among those that are listed.
        let is_listed = |path: &String| match partial::is_known(path) {
            true if is_excluded(path) => only_ignored,
            true if uses_files => ignored.holds(&here.join(path, style), FileKind::File) != Some(!only_ignored),
            is_known => !only_ignored || !is_known || self.parsed.has("-X --exclude-from --exclude-per-directory"),
        };
        files.into_iter().filter(is_listed).collect()
    }

    pub(super) fn rev_parse(&mut self) {
        if self.parsed.has("--show-toplevel") {
            self.invocation.status = Status::Passed;
            self.invocation.print(Output::lines([self.top()], false));
        } else if self.parsed.has("--git-dir --git-common-dir --absolute-git-dir") {
            self.invocation.print(Output::lines([partial::inside(&self.top(), ".git")], false));
        } else if !self.parsed.has("--abbrev-ref --symbolic-full-name --show-prefix --show-cdup --git-path") {
            self.invocation.print(Output::lines([NUMBER], false));
        }
    }
}
