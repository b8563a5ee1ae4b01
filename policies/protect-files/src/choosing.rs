//! How a command came by a file: whether it was aimed at it, or met it among many.

use std::cell::RefCell;

use denywins_sdk::{Access, ChosenBy, Command, PathSet};

/// Tells whether a search is narrowed to names in one set, as by `--include=.env*`.
#[derive(Default)]
pub struct Aim {
    /// The last globs, with the answer. The thousands of accesses of one command all have the same.
    last: RefCell<(Vec<String>, bool)>,
}

impl Aim {
    pub fn is_at(&self, set: &PathSet, search: &Access) -> bool {
        let globs = if search.is_tree() {
            search.names()
        } else {
            search.choice().map(|choice| choice.names()).unwrap_or_default()
        };
        let mut last = self.last.borrow_mut();
        if last.0 != globs {
            let is_aimed =
                globs.iter().map(|glob| glob.replace('*', "")).any(|name| !name.is_empty() && set.contains(&name));
            *last = (globs, is_aimed);
        }
        last.1
    }
}

/// Whether a walk or a listing of a wider tree came upon the file.
pub fn is_found_in_passing(access: &Access, set: &PathSet) -> bool {
    matches!(access.chosen_by(), ChosenBy::Walk | ChosenBy::Git)
        && access.choice().is_some_and(|choice| !set.contains(&choice.folder()))
}

/// Whether the file comes from git's listing of what it tracks, and so can be restored.
pub fn is_listed_as_tracked(access: &Access) -> bool {
    let lists_tracked = |git: Command| {
        git.subcommand().is_some_and(|subcommand| subcommand == "ls-files")
            && !git.has_any_option(&["--others", "--ignored"])
    };
    access.chosen_by() == ChosenBy::Git
        && access.choice().and_then(|choice| choice.command()).is_some_and(lists_tracked)
}
