//! Git's pathspecs, and the subcommands that print files or their names.

use super::super::super::partial::{self, ANYTHING, NUMBER, base_name};
use super::super::super::state::Status;
use super::super::super::stream::{Output, Packed};
use super::super::super::{limits, wildcard};
use super::super::arguments::lists;
use super::super::search;
use super::super::walk::{self, Found, Ignored};
use super::index::{self, Unlisted};
use super::{Git, earlier};
use crate::effects::process::Process;
use crate::paths::FileKind;

impl<'g> Git<'g, '_, '_> {
    pub(super) fn summarised(&mut self, specs: &[&str]) -> Vec<String> {
        let paths = self.matches(specs);
        self.it.analysis.summarise(paths, limits::LISTED_PATHS)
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
        let top = self.top();
        let unlisted = if self.sees_ignored { Unlisted::default() } else { Unlisted::read(self.it, &top) };
        let (real, disk) = (self.it.locate(if folder.is_empty() { "." } else { folder }), self.it.analysis.place.disk);
        let is_passed_over = |found: &Found| match found.kind {
            _ if self.passed_over.is_empty() => false,
            // Another checkout tracks its own files.
            FileKind::Folder => disk.kind(&real.child(&found.path).child(".git")).is_some(),
            _ => self.passed_over.contains(real.child(&found.path).as_str()),
        };
        let keeps = |found: &Found| {
            let path = partial::joined(folder, &found.path);
            base_name(&path) != ".git"
                && !is_passed_over(found)
                && !unlisted.holds(&path, &real.child(&found.path))
                && !exclusions.iter().any(|spec| covers(spec, &path))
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

    /// The operands that are pathspecs rather than revisions.
    fn pathspecs(&self) -> Vec<&'g str> {
        let is_path = |spec: &str| spec.contains('*') || spec.starts_with(':') || self.it.kind(spec).is_some();
        let operands = self.parsed.operands.iter().copied().enumerate();
        let specs =
            operands.filter(|(at, spec)| self.parsed.before_dashes.map_or_else(|| is_path(spec), |count| *at >= count));
        specs.map(|(_, spec)| spec).collect()
    }

    /// A diff or an archive, which holds only what the pathspecs match.
    pub(super) fn packed(&mut self, prefix: &str) -> Output {
        let name = |git: &Self, path: &String| {
            let is_file = git.it.kind(path) == Some(FileKind::File);
            format!("{prefix}{}", if is_file { path.clone() } else { partial::inside(path, ANYTHING) })
        };
        let paths = self.summarised(&self.pathspecs());
        let is_told = !paths.is_empty() && self.it.directory() == self.top();
        let names = paths.iter().map(|path| name(self, path));
        if is_told { Output::packing(Packed::Names(names.collect())) } else { Output::unknown() }
    }

    /// `git grep` is `grep -r` on what the pathspecs match.
    pub(super) fn grep(&mut self, rest: &[String]) {
        let mut arguments = vec!["-r".to_owned()];
        let start = rest.iter().position(|word| word == "--").unwrap_or(rest.len());
        arguments.extend_from_slice(&rest[..start]);
        let specs: Vec<_> = rest[start..].iter().skip(1).map(String::as_str).collect();
        if self.it.output_is_wanted() {
            arguments.extend(self.summarised(&specs));
        } else {
            let is_glob = |spec: &str| spec.starts_with('*');
            arguments.extend(
                specs.iter().map(|spec| if is_glob(spec) { format!("--include={spec}") } else { (*spec).to_owned() }),
            );
        }
        (self.it.arguments, self.it.program) = (arguments.into(), "grep".to_owned());
        search::run(self.it);
    }

    pub(super) fn show(&mut self, name: &str) {
        let lists_names = name == "ls-files" || self.parsed.has("--name-only");
        let only_counts = self.parsed.has("--stat --name-status --numstat --quiet")
            || name == "log" && !self.parsed.has("-p --patch");
        for operand in self.parsed.operands.clone().into_iter().filter(|_| !lists_names && !only_counts) {
            match operand.split_once(':') {
                Some((_, path)) if path.starts_with("./") => self.it.reads(path),
                Some((_, path)) if !path.is_empty() => self.it.reads(&partial::inside(&self.top(), path)),
                _ if self.it.kind(operand) == Some(FileKind::File) => self.it.reads(operand),
                _ => {}
            }
        }
        if lists_names && self.it.output_is_wanted() {
            let lists_others = name == "ls-files" && self.parsed.has("-o --others");
            let mut files = Vec::new();
            // Which files have changed is not worked out.
            if name != "ls-files" || self.parsed.has("-m -d -u --modified --deleted --unmerged") {
                files = partial::blur(&self.files(), limits::PASSES);
            } else if !lists_others || self.parsed.has("-c --cached") {
                files = self.files();
            }
            if lists_others {
                files.extend(self.untracked());
            }
            self.it.print(Output::names(&files, self.parsed.has("-z")));
        } else if lists("diff show", name)
            && self.it.frame.stdout.is_some()
            && !self.parsed.has("--no-index --no-prefix")
        {
            let output = self.packed("");
            self.it.print(output);
        }
    }

    /// The files that the pathspecs match, or all below the current folder.
    fn files(&mut self) -> Vec<String> {
        let specs = self.pathspecs();
        let mut files = Vec::new();
        for path in self.matches(if specs.is_empty() { &["."] } else { &specs }) {
            files.extend(if self.it.is_folder(&path) { self.files_matching(&path, &[]) } else { vec![path] });
        }
        files
    }

    /// What `ls-files --others` names.
    fn untracked(&mut self) -> Vec<String> {
        let may_untrack = |words: &[String]| {
            words.first().is_some_and(|name| lists("rm reset restore read-tree update-index checkout switch", name))
        };
        let top = self.top();
        if !earlier(self.it).any(may_untrack) {
            self.passed_over = index::tracked(self.it, &top).unwrap_or_default();
        }
        let only_ignored = self.parsed.has("-i --ignored");
        let uses_files = self.parsed.has("--exclude-standard");
        self.sees_ignored = only_ignored || !uses_files;
        let (files, ignored, root) = (self.files(), Ignored::read(&top), self.it.locate(&top));
        let (here, style) = (self.it.locate("."), self.it.analysis.style());
        let is_excluded = |path: &str| {
            let covers = |glob: &str| path.split('/').any(|name| wildcard::matches(glob.trim_end_matches('/'), name));
            self.parsed.values("-x --exclude").any(covers)
        };
        let is_ignored = |path: &String| {
            let real = here.join(path, style);
            let mut places = real.ancestors();
            is_excluded(path)
                || uses_files && places.any(|place| place.below(&root, style).is_some_and(|it| ignored.holds(it)))
        };
        let (hidden, shown): (Vec<_>, Vec<_>) = files.into_iter().partition(is_ignored);
        // Only the `.gitignore` at the top is read, and another may name any of the rest.
        if only_ignored { [hidden, partial::blur(&shown, limits::PASSES)].concat() } else { shown }
    }

    pub(super) fn rev_parse(&mut self) {
        if self.parsed.has("--show-toplevel") {
            self.it.status = Status::Passed;
            self.it.print(Output::lines([self.top()], false));
        } else if self.parsed.has("--git-dir --git-common-dir --absolute-git-dir") {
            self.it.print(Output::lines([partial::inside(&self.top(), ".git")], false));
        } else if !self.parsed.has("--abbrev-ref --symbolic-full-name --show-prefix --show-cdup --git-path") {
            self.it.print(Output::lines([NUMBER], false));
        }
    }
}
