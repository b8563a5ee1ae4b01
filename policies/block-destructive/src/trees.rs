//! Recursive deletes, recursive permission changes, and work that git discards.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use denywins_sdk::{Access, Action, ChosenBy, Command, Effect, Manner, PathSet, Place, ToolCall, UNKNOWN, Verdict};

use crate::{ASK_THE_USER, BlockDestructive};

/// Folder names that only tools use, so they are disposable anywhere in the project.
const GENERATED: &str = "node_modules,bower_components,__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.tox,.nox,\
    .hypothesis,.ipynb_checkpoints,.venv,venv,.eggs,*.egg-info,htmlcov,.coverage,.nyc_output,.next,.nuxt,.output,\
    .svelte-kit,.astro,.angular,.docusaurus,.expo,.vite,.turbo,.parcel-cache,.cache,.eslintcache,.sass-cache,.gradle,\
    .dart_tool,.build,_build,_site,.zig-cache,zig-out,DerivedData,Pods,CMakeFiles,cmake-build-*,storybook-static,\
    playwright-report,test-results,*.pyc,*.pyo,*.o,*.class,*.tsbuildinfo,*.log,*.tmp,*.orig,*.rej,*.swp,\
    .DS_Store";

/// Names of build output that people also give to folders of source code.
const OUTPUT: &str = "build,dist,out,target,obj,coverage,tmp,.tmp,temp";

const HOME_CACHES: &str = "~/{.cache,.npm,.cargo/registry,.gradle/caches,.m2/repository,Library/Caches,\
    Library/Developer/Xcode/DerivedData}";

/// Temp folders that are not disposable as a whole, since other programs keep their files there.
const SHARED_TEMP: &[&str] = &["/tmp", "/var/tmp", "/private/tmp"];

/// Judges the changes of one call. Its sets are only built for a call that needs them.
pub struct Trees<'a> {
    settings: &'a BlockDestructive,
    call: &'a ToolCall,
    places: OnceCell<Places>,
    /// Where the call moves the project's own files to.
    moved: OnceCell<BTreeSet<String>>,
}

struct Places {
    project: PathSet,
    /// All of the project but its root.
    below_root: PathSet,
    home_caches: PathSet,
    temp: PathSet,
    disposable: PathSet,
    /// What the settings take out of the disposable folders.
    kept: PathSet,
    /// Output names below `src`, which are taken for source.
    source: PathSet,
}

impl<'a> Trees<'a> {
    pub fn new(settings: &'a BlockDestructive, call: &'a ToolCall) -> Self {
        Self { settings, call, places: OnceCell::new(), moved: OnceCell::new() }
    }

    pub fn judge(&self, change: &Access) -> Verdict {
        match (change.kind(), change.manner()) {
            (_, Some(Manner::Discard)) => self.discard(change),
            (_, Some(Manner::Move)) => Verdict::Pass,
            _ if change.deletes_by_product() => Verdict::Pass,
            (Effect::Delete, _) if change.is_tree() || is_found(change) || is_swept(change) => self.delete(change),
            (Effect::Write, Some(Manner::Permissions)) if change.is_tree() || is_found(change) => {
                self.permissions(change)
            }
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
                below_root: PathSet::new(["*"]),
                home_caches: PathSet::new([HOME_CACHES]),
                temp: PathSet::of(Place::Temp),
                kept: PathSet::new(own.iter().filter_map(|pattern| pattern.strip_prefix('!'))),
                source: PathSet::new([format!("src/**/{{{OUTPUT}}}"), format!("!**/{{{GENERATED}}}")]),
                disposable: PathSet::new(disposable),
            }
        })
    }

    fn is_disposable(&self, change: &Access) -> bool {
        let Places { project, temp, disposable, kept, source, home_caches, .. } = self.places();
        kept.touched_by(change).is_none()
            && (temp.holds(change)
                || self.settings.disposable.holds(change)
                || disposable.holds(change) && !source.contains(&change.real_path())
                || !project.holds(change) && home_caches.holds(change))
    }

    fn delete(&self, change: &Access) -> Verdict {
        let path = change.real_path();
        let what = format!("`{}` would recursively delete {}", change.origin(), change.shown());
        if self.is_disposable(change) && !SHARED_TEMP.contains(&path.as_str()) {
            let action = if self.holds_moved_work(&path) { self.settings.in_project } else { Action::Pass };
            return action.because(format!("{what}, which this call fills from the project.")).instead(ASK_THE_USER);
        }
        if self.places().project.holds(change) {
            // A missing path with an extension is taken for a file, as in `rm -rf node_modules package-lock.json`.
            let has_extension = last_name(&path).rfind('.').is_some_and(|at| at > 0);
            if has_extension && !change.exists() && !path.contains(UNKNOWN) {
                return Verdict::Pass;
            }
            let is_history = ["/.git", "/.git/objects", "/.git/refs"].iter().any(|end| path.ends_with(end));
            if is_history || !self.places().below_root.holds(change) {
                return Verdict::deny(format!("{what}, and with it the project's history.")).instead(ASK_THE_USER);
            }
            let verdict = self.settings.in_project.because(format!("{what}."));
            return verdict.instead("Delete only the files that you mean, by name, or ask the user.");
        }
        if !starts_unknown(&path) {
            return Verdict::deny(format!("{what}, outside the project.")).instead(ASK_THE_USER);
        }
        if GENERATED.split(',').any(|name| last_name(&path) == name) {
            return Verdict::Pass;
        }
        let verdict = self.in_doubt().because(format!("{what}, a path that is only known at run time."));
        verdict.instead("Name the folder outright.")
    }

    /// `mv docs /tmp/x && rm -rf /tmp/x` deletes `docs`.
    fn holds_moved_work(&self, folder: &str) -> bool {
        let moved = self.moved.get_or_init(|| {
            let Places { project, disposable, .. } = self.places();
            let is_work = |source: String| project.contains(&source) && !disposable.contains(&source);
            let moves = self.call.changes().filter(|change| change.manner() == Some(Manner::Move));
            moves.filter(|change| change.source().is_some_and(is_work)).map(|change| change.real_path() + "/").collect()
        });
        let folder = format!("{folder}/");
        moved.range(folder.clone()..).next().is_some_and(|path| path.starts_with(&folder))
    }

    fn discard(&self, change: &Access) -> Verdict {
        // Taking one side of a conflict loses nothing that is not in a commit.
        let takes_side = |git: Command| git.has_any_option(&["--ours", "--theirs"]);
        if self.is_disposable(change) || !change.is_tree() && change.command().is_some_and(takes_side) {
            return Verdict::Pass;
        }
        let action = match self.places().project.holds(change) {
            true => self.settings.in_project,
            false if starts_unknown(&change.real_path()) => self.in_doubt(),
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
        let action = if starts_unknown(&change.real_path()) { Action::Ask } else { Action::Deny };
        action
            .because(format!("`{}` would change the permissions of everything in {}.", change.origin(), change.shown()))
            .instead("Change only the files that need it, by name.")
    }

    fn in_doubt(&self) -> Action {
        self.settings.in_project.max(Action::Ask)
    }
}

/// Whether a search came upon the file, as in `find -delete` or `find | xargs rm`. Empty ones lose nothing.
fn is_found(change: &Access) -> bool {
    let picks_empty = |walker: Command| walker.has_option("-empty");
    change.chosen_by() == ChosenBy::Walk
        && !change.choice().and_then(|choice| choice.command()).is_some_and(picks_empty)
}

/// `rm -rf tests/*` empties a folder, even one that holds only files.
fn is_swept(change: &Access) -> bool {
    change.chosen_by() == ChosenBy::Glob
        && change.choice().is_some_and(|choice| choice.names().is_empty())
        && change.command().is_some_and(|rm| rm.program() == "rm" && rm.has_option("--recursive"))
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether not even the top folder of the path is known.
fn starts_unknown(path: &str) -> bool {
    path.split_once(UNKNOWN).is_some_and(|(known, _)| known.matches('/').count() <= 1)
}

/// The host reports no accesses on another machine, so a delete there is judged by its arguments.
pub fn judge_remote(rm: &Command) -> Verdict {
    if rm.remote().is_none_or(|remote| remote == "docker") {
        return Verdict::Pass;
    }
    let is_disposable = |path: &String| {
        let is_listed = |name| GENERATED.split(',').chain(OUTPUT.split(',')).any(|listed| listed == name);
        path.split('/').any(is_listed) && !path.contains("..")
    };
    if !rm.has_option("--recursive") || rm.operands().iter().all(is_disposable) {
        return Verdict::Pass;
    }
    Verdict::deny(format!("`{}` would delete a whole folder on another machine.", rm.shown())).instead(ASK_THE_USER)
}
