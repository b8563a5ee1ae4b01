//! Which files of a tree a search opens, by its program's own rules.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use gix_ignore::glob::pattern::Case;

use super::options::globs_of_type;
use super::{Program, Search};
use crate::effects::partial;
use crate::effects::shell::{braces, limits, wildcard};
use crate::paths::{AbsPath, Disk, FileKind, Ignored, Repository, Tracked, git_top_level};
use crate::secrets::files::holding_by_name;
use crate::syntax::options::lists;

/// Ripgrep's types that take in files such as `.env` and `*.tfvars`.
const TYPES_OF_SETTINGS: &str = "all sh bash zsh tf config";

#[derive(Clone, Debug, Default)]
pub(super) struct Rules {
    pub takes_hidden: bool,
    pub heeds_git: bool,
    /// `.ignore` and `.rgignore`.
    pub heeds_own_files: bool,
    pub only_tracked: bool,
    pub folds_globs: bool,
    pub globs: Vec<Glob>,
    pub types: Vec<String>,
    pub max_depth: Option<usize>,
    /// With any revisions.
    pub pathspecs: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Glob {
    /// As in `.gitignore`, but `!` excludes.
    Path(String),
    /// Grep's, on names alone.
    Included(String),
    Excluded(String),
    ExcludedFolder(String),
}

/// A search's rules, at work in one folder.
pub struct Reach<'a> {
    search: &'a Search,
    disk: &'a Disk,
    cwd: AbsPath,
    overrides: gix_ignore::Search,
    pathspecs: Pathspecs,
    own_rules: OnceCell<Ignored>,
    /// By the top of each checkout.
    git_rules: RefCell<HashMap<AbsPath, Rc<Ignored>>>,
    tracked: OnceCell<Option<Tracked>>,
}

impl<'a> Reach<'a> {
    pub fn new(search: &'a Search, disk: &'a Disk, cwd: &AbsPath) -> Self {
        let (cwd, mut overrides) = (disk.real(cwd), gix_ignore::Search::default());
        let globs =
            search.rules.globs.iter().filter_map(|glob| if let Glob::Path(glob) = glob { Some(glob) } else { None });
        // A glob that is only known at run time may take any file, and leave none out.
        let known = |glob: &String| {
            if partial::is_known(glob) {
                braces::of_text(glob)
            } else {
                Vec::from_iter((!glob.starts_with('!')).then(|| "*".to_owned()))
            }
        };
        _ = overrides.add_patterns_buffer(
            Vec::from_iter(globs.flat_map(known)).join("\n").as_bytes(),
            "",
            None,
            Default::default(),
        );
        let is_path = |spec: &&String| {
            spec.contains(['*', '?', ':'])
                || !partial::is_known(spec)
                || disk.kind(&cwd.join(spec, disk.style)).is_some()
        };
        let pathspecs = Pathspecs::new(disk, &cwd, search.rules.pathspecs.iter().filter(is_path).map(String::as_str));
        Self {
            search,
            disk,
            cwd,
            overrides,
            pathspecs,
            own_rules: OnceCell::new(),
            git_rules: RefCell::default(),
            tracked: OnceCell::new(),
        }
    }

    /// Whether a search that starts at `top` comes to a file. Both paths are real.
    pub fn opens(&self, top: &AbsPath, file: &AbsPath) -> bool {
        let Some(below) = file.below(top, self.disk.style) else { return false };
        let depth = below.matches('/').count() + 1;
        let rules = &self.search.rules;
        let is_tracked = || {
            let read = || {
                Repository::at(self.disk, &git_top_level(self.disk, &self.cwd)?)?
                    .tracked(self.disk, 8 * limits::INDEX_BYTES)
            };
            self.tracked.get_or_init(read).as_ref().is_none_or(|tracked| tracked.has_file(self.disk, file))
        };
        let admits_all = || {
            self.admits(file, FileKind::File)
                && file.ancestors().skip(1).take(depth - 1).all(|folder| self.admits(&folder, FileKind::Folder))
        };
        match self.search.program {
            Program::Git if !self.pathspecs.cover(file) || below.starts_with(".git/") => false,
            Program::Git if rules.only_tracked => is_tracked(),
            Program::Git => admits_all() || is_tracked(),
            Program::Tool if below.split('/').any(|name| name == ".git") => false,
            _ => rules.max_depth.is_none_or(|most| depth <= most) && admits_all(),
        }
    }

    /// Whether it opens a file that it is given by name. Only grep leaves any out.
    pub fn opens_named(&self, file: &AbsPath) -> bool {
        self.search.program != Program::Grep || self.grep_admits(file.name(), FileKind::File)
    }

    /// Whether it takes one entry of a folder that it has entered.
    pub fn admits(&self, real: &AbsPath, kind: FileKind) -> bool {
        let (rules, is_folder) = (&self.search.rules, kind == FileKind::Folder);
        if self.search.program == Program::Grep {
            return self.grep_admits(real.name(), kind);
        }
        let path = real.below(&self.cwd, self.disk.style).unwrap_or(&real.as_str()[real.root().len()..]);
        let case = if rules.folds_globs { Case::Fold } else { Case::Sensitive };
        let mut patterns = self.overrides.patterns.iter().flat_map(|list| &list.patterns);
        // A glob that takes a file overrules the ignore files.
        match self.overrides.pattern_matching_relative_path(path.into(), Some(is_folder), case) {
            Some(found) => return !found.pattern.is_negative(),
            None if !is_folder && patterns.any(|mapping| !mapping.pattern.is_negative()) => return false,
            None => {}
        }
        let is_ignored = self.ruling(real, is_folder);
        let is_typed = !is_folder && !rules.types.is_empty();
        is_ignored != Some(true)
            && (!is_typed || rules.types.iter().any(|name| is_of_type(real.name(), name)))
            && (rules.takes_hidden || is_typed || is_ignored == Some(false) || !real.name().starts_with('.'))
    }

    /// What the strongest ignore rule says of this very entry.
    fn ruling(&self, real: &AbsPath, is_folder: bool) -> Option<bool> {
        let rules = &self.search.rules;
        let own = || Ignored::by_files(self.disk, real.join(real.root(), self.disk.style), &[".rgignore", ".ignore"]);
        let by_own = rules.heeds_own_files.then(|| self.own_rules.get_or_init(own).ruling(real, is_folder)).flatten();
        by_own.or_else(|| {
            let top = git_top_level(self.disk, &real.parent().filter(|_| rules.heeds_git)?)?;
            let ignored = self
                .git_rules
                .borrow_mut()
                .entry(top.clone())
                .or_insert_with(|| Ignored::new(self.disk, top).into())
                .clone();
            ignored.ruling(real, is_folder)
        })
    }

    /// The last option that matches wins. If none does, a file is taken unless the first option is `--include`.
    fn grep_admits(&self, name: &str, kind: FileKind) -> bool {
        let fits = |glob: &str| wildcard::matches(glob.trim_end_matches('/'), name);
        let globs = &self.search.rules.globs;
        if kind == FileKind::Folder {
            return !globs.iter().any(|glob| matches!(glob, Glob::ExcludedFolder(glob) if fits(glob)));
        }
        let mut on_files = globs.iter().filter_map(|glob| match glob {
            Glob::Included(glob) => Some((fits(glob) || !partial::is_known(glob), true)),
            Glob::Excluded(glob) => Some((fits(glob) && !glob.ends_with('/'), false)),
            _ => None,
        });
        let last = on_files.clone().rfind(|(matches, _)| *matches);
        last.map_or_else(|| on_files.next().is_none_or(|(_, includes)| !includes), |(_, includes)| includes)
    }

    pub fn exclusion_of_named(&self, file: &AbsPath) -> Option<String> {
        self.exclusion(file, FileKind::File).filter(|_| self.search.program == Program::Grep)
    }

    /// What to add to the search, so that it leaves out a file, or all of a folder.
    pub fn exclusion(&self, real: &AbsPath, kind: FileKind) -> Option<String> {
        let name = escaped(real.name());
        Some(match self.search.program {
            Program::Grep if kind == FileKind::Folder => format!("--exclude-dir={}", quoted(name)),
            Program::Grep => format!("--exclude={}", quoted(name)),
            Program::Ripgrep => format!("-g {}", quoted(format!("!{name}"))),
            Program::Other => format!("--ignore {}", quoted(name)),
            Program::Git => match real.below(&self.cwd, self.disk.style) {
                Some(path) => quoted(format!(":!{}", escaped(path))),
                None => Pathspecs::exclusion(real.below(&git_top_level(self.disk, &self.cwd)?, self.disk.style)?),
            },
            Program::Tool => format!("!{name}"),
            Program::PowerShell => return None,
        })
    }
}

/// A glob that matches only this text.
fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| ["*?[]{}\\".contains(c).then_some('\\'), Some(c)]).flatten().collect()
}

/// One word of a shell.
fn quoted(text: String) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn is_of_type(file: &str, name: &str) -> bool {
    match globs_of_type(name) {
        Some(globs) => braces::of_text(&globs).iter().any(|glob| wildcard::matches(glob, file)),
        None => lists(TYPES_OF_SETTINGS, name) || !partial::is_known(name) || holding_by_name(file).is_none(),
    }
}

/// Git's pathspecs, as absolute globs whose wildcards cross folders.
pub struct Pathspecs {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Pathspecs {
    /// With none that includes anything, they cover all below `cwd`.
    pub fn new<'s>(disk: &Disk, cwd: &AbsPath, specs: impl Iterator<Item = &'s str>) -> Self {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        let absolute = |folder: &AbsPath, spec: &str| {
            let escaped = folder.as_str().replace('[', r"\[");
            folder
                .join(spec, disk.style)
                .as_str()
                .replacen(folder.as_str(), &escaped, 1)
                .replace("**/", "*")
                .replace(crate::text::UNKNOWN, "*")
        };
        for spec in specs {
            let without = |magics: &[&str], spec: &'s str| magics.iter().find_map(|magic| spec.strip_prefix(magic));
            let exclusion = without(&[":!", ":^", ":(exclude)", ":(top,exclude)"], spec);
            let is_from_top = spec.starts_with(":(top,");
            let spec = exclusion.unwrap_or(spec).trim_start_matches(":(glob)");
            let from_top =
                without(&[":/", ":(top)"], spec).or(is_from_top.then_some(spec)).zip(git_top_level(disk, cwd));
            let glob = from_top.map_or_else(|| absolute(cwd, spec), |(rest, top)| absolute(&top, rest));
            match exclusion {
                Some(_) => excluded.extend(partial::is_known(spec).then_some(glob)),
                None => included.push(glob),
            }
        }
        included.extend(included.is_empty().then(|| absolute(cwd, ".")));
        Self { included, excluded }
    }

    /// The pathspec that leaves out a file, by its path from the top.
    pub fn exclusion(path: &str) -> String {
        quoted(format!(":(top,exclude){}", escaped(path)))
    }

    pub fn cover(&self, real: &AbsPath) -> bool {
        let covers = |glob: &String| {
            wildcard::matches(glob, real.as_str()) || wildcard::matches(&partial::inside(glob, "*"), real.as_str())
        };
        self.included.iter().any(covers) && !self.excluded.iter().any(covers)
    }
}
