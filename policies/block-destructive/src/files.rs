//! Deletes, overwrites and discards, judged by what git could not bring back.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use denywins_sdk::{Access, Action, ChosenBy, Command, Effect, Loss, Manner, ToolCall, Verdict};

use crate::places::{GENERATED, Places, starts_unknown};
use crate::{ASK_THE_USER, BlockDestructive};

/// Judges the changes of one call. Its sets are only built for a call that needs them.
pub struct Files<'a> {
    settings: &'a BlockDestructive,
    call: &'a ToolCall,
    places: OnceCell<Places>,
    /// The scratch paths to which the call moves other files, each with a final slash.
    moved: OnceCell<BTreeSet<String>>,
    is_shell: OnceCell<bool>,
}

impl<'a> Files<'a> {
    pub fn new(settings: &'a BlockDestructive, call: &'a ToolCall) -> Self {
        Self { settings, call, places: OnceCell::new(), moved: OnceCell::new(), is_shell: OnceCell::new() }
    }

    pub fn places(&self) -> &Places {
        self.places.get_or_init(|| Places::new(&self.settings.disposable))
    }

    pub fn judge(&self, change: &Access) -> Verdict {
        let judge = match (change.kind(), change.manner()) {
            (_, Some(Manner::Discard)) => Self::discard,
            (Effect::Delete, Some(Manner::Move)) => return Verdict::Pass,
            (Effect::Delete, _) if change.deletes_cache() => return Verdict::Pass,
            (Effect::Delete, _) if change.is_tree() || is_found(change) || is_swept(change) => Self::delete_folder,
            (Effect::Delete, _) | (Effect::Write, Some(Manner::Copy | Manner::Move)) => Self::destroy_file,
            // A client's own edits are the work itself, and a formatter that goes through a tree destroys nothing.
            (Effect::Write, None) if self.is_shell() && !change.is_tree() => Self::destroy_file,
            (Effect::Write, Some(Manner::Permissions)) if change.is_tree() || is_found(change) => {
                return self.permissions(change);
            }
            _ => return Verdict::Pass,
        };
        if self.places().is_scratch(change) && !self.holds_moved_work(change) {
            Verdict::Pass
        } else {
            judge(self, change)
        }
    }

    fn is_shell(&self) -> bool {
        *self.is_shell.get_or_init(|| {
            matches!(self.call.tool().as_str(), "Bash" | "Monitor" | "PowerShell") || !self.call.commands().is_empty()
        })
    }

    fn loss(&self, change: &Access) -> Loss {
        change.loss(self.places().disposable(Some(change)))
    }

    fn destroy_file(&self, change: &Access) -> Verdict {
        if self.settings.save && !self.places().kernel.holds(change) {
            self.settings.save(&self.loss(change));
        }
        self.history(change)
    }

    fn delete_folder(&self, change: &Access) -> Verdict {
        let (places, path) = (self.places(), change.real_path());
        let what = format!("`{}` would recursively delete {}", change.origin(), change.shown());
        if starts_unknown(&path) && GENERATED.split(',').any(|name| path.rsplit('/').next() == Some(name)) {
            return Verdict::Pass;
        }
        let loss = self.loss(change);
        let is_by_git = change.command().is_some_and(|command| command.program() == "git");
        let is_ours = places.project.holds(change) || places.is_scratch(change) || places.is_chosen(change);
        let is_root = || places.project.holds(change) && !places.below_root.holds(change) && !is_by_git;
        let refusal = if starts_unknown(&path) {
            let verdict = self.in_doubt().because(format!("{what}, a path that is only known at run time."));
            verdict.instead("Name the folder outright.")
        } else if !is_ours {
            Verdict::deny(format!("{what}, outside the project.{}", irretrievable(&loss))).instead(ASK_THE_USER)
        } else if is_root()
            || ["/.git", "/.git/objects", "/.git/refs"].iter().any(|end| path.ends_with(end)) && change.exists()
        {
            Verdict::deny(format!("{what}, and with it the project's history.")).instead(ASK_THE_USER)
        } else if loss.is_empty() && is_by_git {
            return Verdict::Pass;
        } else if places.is_chosen(change)
            || loss.tracked() == 0 && (loss.is_empty() || places.looks_like_output(change))
        {
            return self.settings.save_if_there_is_room(&loss);
        } else if loss.tracked() == 0 && self.settings.saves_folders() && change.is_ignored() && !places.is_kept(change)
        {
            Verdict::Pass
        } else {
            let verdict = self.settings.save_and_judge(&loss).because(format!("{what}.{}", irretrievable(&loss)));
            return Verdict::strictest([
                verdict.instead("Delete only the files that you mean, by name, or ask the user."),
                self.history(change),
            ]);
        };
        self.settings.save(&loss);
        refusal
    }

    fn discard(&self, change: &Access) -> Verdict {
        let (places, loss) = (self.places(), self.loss(change));
        let is_ours = places.project.holds(change) || places.is_scratch(change);
        let is_unknown = starts_unknown(&change.real_path());
        // Taking one side of a conflict is meant to replace what git has put there.
        let takes_side = |git: Command| git.has_any_option(&["--ours", "--theirs"]);
        if loss.is_empty() && !is_unknown && (is_ours || change.exists())
            || !change.is_tree() && change.command().is_some_and(takes_side)
            || places.is_chosen(change)
        {
            return self.settings.save_if_there_is_room(&loss);
        }
        let action = match self.settings.save_and_judge(&loss) {
            _ if is_unknown => self.in_doubt(),
            action if is_ours => action,
            _ => Action::Deny,
        };
        action
            .because(format!(
                "`{}` would discard uncommitted work in {}.{}",
                change.origin(),
                change.shown(),
                irretrievable(&loss)
            ))
            .instead("Set the work aside with `git stash`, or ask the user.")
    }

    /// Branches and their commits can also be lost through git's own files.
    fn history(&self, change: &Access) -> Verdict {
        let path = change.real_path();
        let inside = path.rsplit_once("/.git/").map_or("", |(_, inside)| inside);
        let is_history = ["refs/heads", "refs/stash", "packed-refs", "logs", "objects", "modules"]
            .iter()
            .any(|start| inside.starts_with(start));
        if !is_history || inside.ends_with(".lock") || self.loss(change).is_empty() {
            return Verdict::Pass;
        }
        let verdict = self.settings.elsewhere.because(format!(
            "`{}` would destroy {}, which holds git's history.",
            change.origin(),
            change.shown()
        ));
        verdict.instead("Use git's own commands, or ask the user.")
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

    /// `mv docs /tmp/x && rm -rf /tmp/x` deletes `docs`.
    fn holds_moved_work(&self, change: &Access) -> bool {
        let moved = self.moved.get_or_init(|| {
            let mut moved = BTreeSet::new();
            for arrival in self
                .call
                .changes()
                .filter(|other| other.kind() == Effect::Write && other.manner() == Some(Manner::Move))
            {
                if arrival
                    .source()
                    .is_some_and(|source| !self.places().temp.contains(&source) || overlaps(&moved, &source))
                {
                    moved.insert(arrival.real_path() + "/");
                }
            }
            moved
        });
        !moved.is_empty() && overlaps(moved, &change.real_path())
    }

    fn in_doubt(&self) -> Action {
        self.settings.in_project.unsaved().max(Action::Ask)
    }
}

/// Whether one of `paths`, which end in a slash, is the path, lies in it or holds it.
fn overlaps(paths: &BTreeSet<String>, path: &str) -> bool {
    let folder = format!("{path}/");
    paths.range(folder.clone()..).next().is_some_and(|next| next.starts_with(&folder))
        || folder.match_indices('/').any(|(slash, _)| paths.contains(&folder[..=slash]))
}

/// A sentence that names what would be lost, to follow another.
pub fn irretrievable(loss: &Loss) -> String {
    if loss.is_empty() { String::new() } else { format!(" Git could not bring back {}.", loss.shown()) }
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
