//! Recursive deletes, recursive permission changes, and work that git discards.

use std::cell::OnceCell;

use denywins_sdk::{Access, Action, Command, Effect, Manner, PathSet, Place, ToolCall, UNKNOWN, Verdict};

use crate::{ASK_THE_USER, BlockDestructive};

/// Names that only tools give, wherever they lie in the project.
const GENERATED: &str = "node_modules,bower_components,__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.tox,.nox,\
    .hypothesis,.ipynb_checkpoints,.venv,venv,.eggs,*.egg-info,htmlcov,.coverage,.nyc_output,.next,.nuxt,.output,\
    .svelte-kit,.astro,.angular,.docusaurus,.expo,.vite,.turbo,.parcel-cache,.cache,.eslintcache,.sass-cache,.gradle,\
    .dart_tool,.build,_build,_site,.zig-cache,zig-out,DerivedData,Pods,CMakeFiles,cmake-build-*,storybook-static,\
    playwright-report,test-results,*.pyc,*.pyo,*.o,*.class,*.tsbuildinfo,*.log,*.tmp,.DS_Store";

/// Names of build output that people also give to folders of source code.
const OUTPUT: &str = "build,dist,out,target,obj,coverage,tmp,.tmp,temp";

const HOME_CACHES: &str = "~/{.cache,.npm,.cargo/registry,.gradle/caches,.m2/repository,Library/Caches,\
    Library/Developer/Xcode/DerivedData}";

/// Judges the changes of one call. Its sets are only built for a call that needs them.
pub struct Trees<'a> {
    settings: &'a BlockDestructive,
    call: &'a ToolCall,
    places: OnceCell<Places>,
    sweeps: OnceCell<bool>,
}

struct Places {
    project: PathSet,
    temp: PathSet,
    disposable: PathSet,
    /// What the settings take out of the disposable folders.
    kept: PathSet,
    /// Output names below `src`, which are taken for source.
    source: PathSet,
    /// The project less its disposable folders.
    work: PathSet,
}

impl<'a> Trees<'a> {
    pub fn new(settings: &'a BlockDestructive, call: &'a ToolCall) -> Self {
        Self { settings, call, places: OnceCell::new(), sweeps: OnceCell::new() }
    }

    pub fn judge(&self, change: &Access) -> Verdict {
        match (change.kind(), change.manner()) {
            (_, Some(Manner::Discard)) => self.discard(change),
            (_, Some(Manner::Move)) => Verdict::Pass,
            (Effect::Delete, _) if change.is_tree() || self.is_part_of_a_sweep(change) => self.delete(change),
            (Effect::Write, Some(Manner::Permissions)) if change.is_tree() => self.permissions(change),
            _ => Verdict::Pass,
        }
    }

    fn places(&self) -> &Places {
        self.places.get_or_init(|| {
            let own = self.settings.disposable.patterns();
            let mut disposable = vec![format!("**/{{{GENERATED},{OUTPUT}}}"), "**/bin/{Debug,Release}".to_owned()];
            disposable.extend(own.iter().filter(|pattern| !pattern.starts_with('!')).cloned());
            Places {
                project: PathSet::of(Place::Project),
                temp: PathSet::of(Place::Temp),
                kept: PathSet::new(own.iter().filter_map(|pattern| pattern.strip_prefix('!'))),
                source: PathSet::new([format!("src/**/{{{OUTPUT}}}"), format!("!**/{{{GENERATED}}}")]),
                work: PathSet::new(disposable.iter().map(|pattern| format!("!{pattern}")).chain([".".to_owned()])),
                disposable: PathSet::new(disposable),
            }
        })
    }

    fn is_disposable(&self, change: &Access) -> bool {
        let Places { project, temp, disposable, kept, source, .. } = self.places();
        kept.touched_by(change).is_none()
            && (temp.holds(change)
                || self.settings.disposable.holds(change)
                || disposable.holds(change) && !source.contains(&change.real_path())
                || !project.holds(change) && PathSet::new([HOME_CACHES]).holds(change))
    }

    fn delete(&self, change: &Access) -> Verdict {
        let Places { project, work, .. } = self.places();
        if self.is_disposable(change) || is_worktree_removal(change) {
            return Verdict::Pass;
        }
        let path = change.real_path();
        let what = format!("`{}` would recursively delete {}", change.origin(), change.shown());
        if path.contains(UNKNOWN) && !project.holds(change) {
            let name = path.rsplit('/').next().unwrap_or_default();
            if GENERATED.split(',').any(|generated| generated == name) {
                return Verdict::Pass;
            }
            return self
                .in_doubt()
                .because(format!("{what}, and that path is only known at run time."))
                .instead("Name the folder outright.");
        }
        if !project.holds(change) {
            return Verdict::deny(format!("{what}, outside the project.")).instead(ASK_THE_USER);
        }
        let is_history = ["/.git", "/.git/objects", "/.git/refs"].iter().any(|end| path.ends_with(end));
        // A delete that picks files by name reaches only some of the tree, perhaps only disposable ones.
        let reached = work.touched_by(change);
        let is_whole = reached.as_ref().is_some_and(|hit| hit.certain && hit.shown == change.shown());
        if is_whole && change.is_tree() && (is_history || !PathSet::new(["*"]).holds(change)) {
            return Verdict::deny(format!("{what}, the project's history included.")).instead(ASK_THE_USER);
        }
        if reached.is_none() && work.contains(&path) {
            return Verdict::Pass;
        }
        let reason = match reached.filter(|hit| hit.certain && !is_whole) {
            Some(hit) => format!(
                "`{}` would delete files throughout {}, such as {}.",
                change.origin(),
                change.shown(),
                hit.shown
            ),
            None => format!("{what}."),
        };
        self.settings
            .in_project
            .because(reason)
            .instead("Delete only the files that you mean, by name, or ask the user.")
    }

    /// `rm -rf tests/*` empties a folder, even one that holds only files.
    fn is_part_of_a_sweep(&self, change: &Access) -> bool {
        let has_bare_wildcard = || {
            let line = self.call.command_line().unwrap_or_default();
            line.split([' ', ';', '\n']).any(|word| word == "*" || word.ends_with("/*"))
        };
        // A wildcard gives one access for each file, and they all share their command.
        *self.sweeps.get_or_init(|| {
            has_bare_wildcard() && self.call.commands().iter().any(|rm| rm.program() == "rm" && is_recursive(rm))
        }) && change.origin().starts_with("rm")
    }

    fn discard(&self, change: &Access) -> Verdict {
        if self.is_disposable(change) {
            return Verdict::Pass;
        }
        let action = match self.places().project.holds(change) {
            true => self.settings.in_project,
            false if change.real_path().contains(UNKNOWN) => self.in_doubt(),
            false => Action::Deny,
        };
        action
            .because(format!("`{}` would discard uncommitted work in {}.", change.origin(), change.shown()))
            .instead("Set the work aside with `git stash`, or ask the user.")
    }

    fn permissions(&self, change: &Access) -> Verdict {
        let Places { project, temp, .. } = self.places();
        if project.holds(change) || temp.holds(change) {
            return Verdict::Pass;
        }
        let action = if change.real_path().contains(UNKNOWN) { Action::Ask } else { Action::Deny };
        action
            .because(format!("`{}` would change the permissions of everything in {}.", change.origin(), change.shown()))
            .instead("Change only the files that need it, by name.")
    }

    fn in_doubt(&self) -> Action {
        self.settings.in_project.max(Action::Ask)
    }
}

/// Git itself refuses to remove a worktree that holds work, and forcing it is judged as a git command.
fn is_worktree_removal(change: &Access) -> bool {
    change.command().is_some_and(|command| command.words().iter().take(2).eq(["git", "worktree"]))
}

/// A delete on another machine is no access here, so it is judged by its words.
pub fn judge_remote(rm: &Command) -> Verdict {
    if rm.remote().is_none_or(|remote| remote == "docker") {
        return Verdict::Pass;
    }
    let paths: Vec<_> = rm.arguments().into_iter().filter(|word| !word.starts_with('-')).collect();
    let is_disposable = |path: &String| {
        let is_listed = |name| GENERATED.split(',').chain(OUTPUT.split(',')).any(|listed| listed == name);
        path.split('/').any(is_listed) && !path.contains("..")
    };
    if !is_recursive(rm) || paths.iter().all(is_disposable) {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{}` would delete a whole folder on another machine.", rm.shown())).instead(ASK_THE_USER)
}

fn is_recursive(rm: &Command) -> bool {
    let recurses = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains(['r', 'R']);
    rm.arguments().iter().any(|word| word == "--recursive" || recurses(word))
}
