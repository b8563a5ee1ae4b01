//! Where a change lies: in the project, in a scratch folder, or in output that tools make again.

use denywins_sdk::{Access, Disposable, PathSet, Place, UNKNOWN};

/// Names that only tools use, so they are disposable anywhere in the project.
pub const GENERATED: &str = "node_modules,bower_components,__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.tox,.nox,\
    .hypothesis,.ipynb_checkpoints,.venv,venv,.eggs,*.egg-info,htmlcov,.coverage,.nyc_output,.next,.nuxt,.output,\
    .svelte-kit,.astro,.angular,.docusaurus,.expo,.vite,.turbo,.parcel-cache,.cache,.eslintcache,.sass-cache,.gradle,\
    .dart_tool,.build,_build,_site,.zig-cache,zig-out,DerivedData,Pods,CMakeFiles,cmake-build-*,storybook-static,\
    playwright-report,test-results,*.pyc,*.pyo,*.o,*.class,*.tsbuildinfo,*.log,*.tmp,*.orig,*.rej,*.swp,\
    .DS_Store";

/// Names of build output that people also give to folders of source code.
pub const OUTPUT: &str = "build,dist,out,target,obj,coverage,tmp,.tmp,temp";

const HOME_CACHES: &str = "~/{.cache,.npm,.cargo/registry,.gradle/caches,.m2/repository,Library/Caches,\
    Library/Developer/Xcode/DerivedData}";
/// What the kernel shows as files.
const KERNEL: &str = "/{dev,proc,sys,run}";

/// Temp folders that are not disposable as a whole, since other programs keep their files there.
const SHARED_TEMP: &[&str] = &["/tmp", "/var/tmp", "/private/tmp"];

pub struct Places {
    pub project: PathSet,
    /// All of the project but its root.
    pub below_root: PathSet,
    pub temp: PathSet,
    pub kernel: PathSet,
    home_caches: PathSet,
    /// What the settings make disposable, whether or not git tracks it.
    chosen: PathSet,
    /// What the settings take out of the disposable folders.
    kept: PathSet,
    disposable: Disposable,
    nothing: Disposable,
}

impl Places {
    pub fn new(settings: &PathSet) -> Self {
        let (kept, chosen): (Vec<_>, Vec<_>) = settings.patterns().iter().partition(|pattern| pattern.starts_with('!'));
        // The host charges for a match by the length of a pattern, once for each alternative in it.
        let anywhere = |names: &'static str| names.split(',').map(|name| format!("**/{name}"));
        let generated: Vec<_> = anywhere(GENERATED).chain([".git/**/*.lock".to_owned()]).collect();
        let output = anywhere(OUTPUT).chain(["**/bin/{Debug,Release}".to_owned(), format!("!**/src/**/{{{OUTPUT}}}")]);
        Self {
            project: PathSet::of(Place::Project),
            below_root: PathSet::new(["*"]),
            temp: PathSet::of(Place::Temp),
            kernel: PathSet::new([KERNEL]),
            home_caches: PathSet::new([HOME_CACHES]),
            disposable: Disposable {
                always: PathSet::new(generated.iter().chain(chosen.iter().copied())),
                if_ignored: PathSet::new(output),
            },
            chosen: PathSet::new(chosen),
            kept: PathSet::new(kept.iter().map(|pattern| &pattern[1..])),
            nothing: Disposable::default(),
        }
    }

    /// What does not count as lost by this change, or by a command.
    pub fn disposable(&self, change: Option<&Access>) -> &Disposable {
        let is_kept = change.map_or(!self.kept.patterns().is_empty(), |change| self.is_kept(change));
        if is_kept { &self.nothing } else { &self.disposable }
    }

    /// Whether it lies in the temp folder or in a cache of the user's, where nothing is kept for long.
    pub fn is_scratch(&self, change: &Access) -> bool {
        (self.temp.holds(change) && !SHARED_TEMP.contains(&change.real_path().as_str())
            || self.home_caches.holds(change) && !self.project.holds(change))
            && !self.is_kept(change)
    }

    pub fn is_chosen(&self, change: &Access) -> bool {
        self.chosen.holds(change) && !self.is_kept(change)
    }

    /// Whether its name is one of build output. That says nothing of what git tracks in it.
    pub fn looks_like_output(&self, change: &Access) -> bool {
        let path = change.relative_path();
        path.is_some_and(|path| self.disposable.if_ignored.contains(&path)) && !self.is_kept(change)
    }

    pub fn is_kept(&self, change: &Access) -> bool {
        self.kept.touched_by(change).is_some()
    }
}

/// Whether not even the top folder of the path is known.
pub fn starts_unknown(path: &str) -> bool {
    path.split_once(UNKNOWN).is_some_and(|(known, _)| known.matches('/').count() <= 1)
}
