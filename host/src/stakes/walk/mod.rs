//! Goes through the files that an access reaches, and sorts them by whether git could bring them back.

mod disposable;
mod reach;

use std::collections::{HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::rc::Rc;

pub(super) use self::reach::Reach;
use super::checkout::{Checkout, Standing, is_placeholder};
use super::earlier::{self, Origin};
use super::{Disposable, Doomed, Loss, MAX_FILES, Stakes, known_ends};
use crate::effects::{Access, AccessKind, Effects, GitStep, Manner, Pick};
use crate::paths::{AbsPath, FileKind};
use crate::storage;

/// How many entries are looked at for a path that is mostly unknown.
const MAX_GUESSED_ENTRIES: usize = 5000;

pub(super) struct Walk<'w> {
    stakes: &'w Stakes,
    effects: &'w Effects,
    step: Option<&'w GitStep>,
    earlier: Vec<&'w GitStep>,
    reach: Reach<'w>,
    disposable: Disposable<'w>,
    /// The call changes a file of ignore rules, so any file may be ignored or not.
    changes_ignore_rules: bool,
    /// What a partly unknown path starts and ends with.
    ends: (&'w str, &'w str),
    /// Globs of which a file's name must match one, if there are any.
    names: Vec<glob::Pattern>,
    /// The last folder that was found disposable as a whole. A long list of paths has many in one such folder.
    last_output: Option<AbsPath>,
    /// For a guess, how many more entries it may look at.
    entries_left: Option<usize>,
    loss: &'w mut Loss,
}

/// One entry that is still to be looked at.
struct Pending<'w> {
    path: AbsPath,
    /// Where it will lie by then, if the call moves it.
    moved_to: Option<AbsPath>,
    checkout: Option<Rc<Checkout>>,
    reach: Reach<'w>,
    /// The call has moved it away.
    has_left: bool,
}

impl<'w> Walk<'w> {
    pub fn new(
        stakes: &'w Stakes,
        effects: &'w Effects,
        step: Option<&'w GitStep>,
        reach: Reach<'w>,
        disposable: Disposable<'w>,
        loss: &'w mut Loss,
    ) -> Self {
        let earlier: Vec<_> = step.into_iter().flat_map(|step| earlier::steps_before(effects, step)).collect();
        let changes_ignore_rules = step.is_some_and(|step| earlier::changes_ignore_rules(stakes, &earlier, step));
        Self {
            stakes,
            effects,
            step,
            earlier,
            reach,
            disposable,
            changes_ignore_rules,
            ends: ("", ""),
            names: Vec::new(),
            last_output: None,
            entries_left: None,
            loss,
        }
    }

    /// Passes over the files whose names match none of these globs, if there are any.
    pub fn keep_to(&mut self, names: &[String]) {
        self.names = names.iter().map(|name| glob::Pattern::new(name)).collect::<Result<_, _>>().unwrap_or_default();
    }

    /// What lies at the path, and what the accesses before `index` move there.
    pub fn everything_at(&mut self, real: &AbsPath, is_tree: bool, index: usize) {
        if real.is_too_long() {
            return self.loss.obstruct("a path is too long".to_owned());
        }
        let is_output = self.last_output.as_ref().is_some_and(|folder| real.is_within(folder, self.stakes.disk.style));
        if is_output && self.stakes.moves.is_empty() || self.is_over() {
            return;
        }
        let has_left = self.stakes.moves.has_left(real, index);
        self.search(real, None, is_tree, has_left);
        let Some(origins) = self.stakes.moves.origins(real, index) else {
            return self.loss.obstruct("the call moves too many files there".to_owned());
        };
        for Origin { path, moved_to } in origins {
            self.search(&path, Some(moved_to), is_tree, false);
        }
    }

    /// What a partly unknown path may stand for. A known folder is searched whole for a tree, or for a delete of what
    /// a search finds. Any other path is unlikely to be any one file, so work nearby is only noted as worth a copy.
    pub fn guess(&mut self, Access { kind, target, choice, .. }: &'w Access) {
        let (start, end) = known_ends(&target.real);
        let known = target.real.ancestors().find(|folder| folder.is_known() && folder.parent().is_some());
        self.ends = (start, if target.tree { "" } else { end });
        let search = choice.as_ref().filter(|_| *kind == AccessKind::Delete && !target.tree);
        search.into_iter().for_each(|search| self.keep_to(&search.names));
        if let Some(folder) = known.as_ref().filter(|_| target.tree || search.is_some()) {
            return self.everything_at(folder, true, usize::MAX);
        }
        self.entries_left = Some(MAX_GUESSED_ENTRIES);
        if let Some(checkout) = self.stakes.checkout_of(known.as_ref().unwrap_or(&self.stakes.folder)) {
            self.search(known.as_ref().unwrap_or(&checkout.repository.top), None, true, false);
        }
    }

    /// The changes that the call itself has made below the path, and then throws away.
    pub fn earlier_changes(&mut self, real: &AbsPath) {
        let (Some(step), disk) = (self.step, &self.stakes.disk) else { return };
        let mut named: HashSet<_> = self.loss.files().cloned().collect();
        for access in self.effects.accesses.iter().take_while(|access| access.command < Some(step.command)) {
            let (path, is_edit) =
                (&access.target.real, matches!(access.manner, None | Some(Manner::Append | Manner::Copy)));
            let overlaps = path.is_within(real, disk.style) || access.target.tree && real.is_within(path, disk.style);
            if access.kind != AccessKind::Write || !is_edit || !overlaps || self.is_excepted(path) {
                continue;
            } else if self.is_over() {
                return;
            }
            let path = if path.is_within(real, disk.style) { path } else { real };
            let Some(checkout) = self.stakes.checkout_of(path).filter(|found| found.repository.top == step.top) else {
                continue;
            };
            let standing = checkout.standing(disk, path, None);
            // A file that the call makes from nothing is as good as absent.
            let outlook = self.outlook(standing, path, access.command);
            let is_lost = self.is_reached(self.reach, standing, outlook, Some(&checkout), path)
                && self.is_unkept(self.reach, outlook);
            if standing.is_tracked == Some(true) && is_lost && named.insert(path.clone()) {
                self.loss.made.push(path.clone());
            }
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.loss.obstacle.is_some()
    }

    fn is_over(&mut self) -> bool {
        let is_spent = !self.stakes.may_look();
        if is_spent && self.entries_left.is_none() {
            self.loss.obstruct("it is too much to look through".to_owned());
        }
        self.is_stopped() || is_spent || self.entries_left == Some(0)
    }

    fn search(&mut self, real: &AbsPath, moved_to: Option<AbsPath>, is_tree: bool, has_left: bool) {
        // Such as a Windows client's path, under WSL.
        if !Path::new(real.as_str()).is_absolute() {
            let unseen = Pending { path: real.clone(), moved_to, checkout: None, reach: self.reach, has_left };
            if is_tree && !self.is_disposable(&unseen, FileKind::Folder) {
                self.unreadable(real, &io::Error::other("this machine cannot open that path"));
            }
            return;
        } else if self.stakes.disk.kind(real).is_none() && !real.as_str().contains(char::REPLACEMENT_CHARACTER) {
            if let Err(error) = fs::symlink_metadata(real)
                && error.kind() == io::ErrorKind::PermissionDenied
            {
                self.unreadable(real, &error);
            }
            return;
        }
        let own = self.stakes.disk.is_folder(real).then(|| self.stakes.checkout_at(real)).flatten();
        // Git works on the checkout that it is run in. Any other is one of its entries.
        let is_own = |own: &Rc<Checkout>| {
            !matches!(self.reach, Reach::Picked(_))
                || self.step.is_none_or(|step| !step.top.is_known() || step.top == own.repository.top)
        };
        let checkout = own.filter(is_own).or_else(|| self.stakes.checkout_of(&real.parent()?));
        let mut pending =
            VecDeque::from([Pending { path: real.clone(), moved_to, checkout, reach: self.reach, has_left }]);
        while let Some(entry) = pending.pop_front().filter(|_| !self.is_over()) {
            self.entries_left = self.entries_left.map(|left| left - 1);
            match fs::symlink_metadata(&entry.path) {
                Ok(found) if found.is_dir() && is_tree => self.folder(entry, &mut pending),
                Ok(found) if found.is_dir() => {}
                Ok(found) => self.file(&entry, &found),
                Err(_) if entry.path.as_str().contains(char::REPLACEMENT_CHARACTER) => {
                    self.unreadable(&entry.path, &io::Error::other("its name is not Unicode"))
                }
                Err(error) if storage::is_absent(&error) => {}
                Err(error) => self.unreadable(&entry.path, &error),
            }
        }
    }

    fn unreadable(&mut self, path: &AbsPath, error: &io::Error) {
        if self.entries_left.is_none() {
            self.loss.obstruct(format!("cannot read {path}: {error}"));
        }
    }

    fn folder(&mut self, mut folder: Pending<'w>, pending: &mut VecDeque<Pending<'w>>) {
        let Some(reach) = self.reach_inside(&mut folder) else { return };
        let is_guess = self.entries_left.is_some();
        let is_named = folder.path.as_str().len() < self.ends.0.len();
        // In an ignored folder that the path names, the folders below are as likely as its own files.
        let is_ignored = |checkout: &Checkout| {
            let holds = |path: &AbsPath| checkout.ignored.holds(path, FileKind::Folder) == Some(true);
            holds(&folder.path) && !folder.path.parent().is_some_and(|parent| holds(&parent))
        };
        if self.is_disposable(&folder, FileKind::Folder)
            || is_guess
                && !is_named
                && (folder.path.name() == ".git" || folder.checkout.as_deref().is_some_and(is_ignored))
        {
            return;
        }
        let entries = match fs::read_dir(&folder.path) {
            Ok(entries) => entries.flatten().take(self.entries_left.unwrap_or(usize::MAX)),
            Err(error) => return self.unreadable(&folder.path, &error),
        };
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort_unstable();
        if matches!(reach, Reach::Deleted) && !is_guess && !is_named {
            self.loss.is_sweeping = true;
            self.loss.folders.extend((self.loss.folders.len() < MAX_FILES).then(|| folder.path.clone()));
        }
        // Git never touches its own folder, unless it removes the checkout around it.
        let is_own = |name: &String| name == ".git" && !matches!(reach, Reach::Deleted);
        for name in names.iter().filter(|name| !is_own(name)) {
            let (path, moved_to) = (folder.path.child(name), folder.moved_to.as_ref().map(|to| to.child(name)));
            if moved_to.is_some() || path.as_str().starts_with(self.ends.0) {
                pending.push_back(Pending { path, moved_to, checkout: folder.checkout.clone(), reach, ..folder });
            }
        }
    }

    fn file(&mut self, file: &Pending, found: &Metadata) {
        let (stakes, checkout) = (self.stakes, file.checkout.as_deref());
        let (disk, at) = (&stakes.disk, file.moved_to.as_ref().unwrap_or(&file.path));
        let is_removed = !matches!(file.reach, Reach::Overwritten);
        let is_copied = found.is_file() || found.is_symlink();
        let any_case = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        let has_name = self.names.is_empty() || self.names.iter().any(|name| name.matches_with(at.name(), any_case));
        if !has_name || !at.as_str().ends_with(self.ends.1) || !is_copied && (!is_removed || is_socket(found)) {
            return;
        }
        let standing = checkout.map_or(Standing::OUTSIDE, |checkout| checkout.standing(disk, &file.path, Some(found)));
        let standing_there =
            checkout.filter(|_| file.moved_to.is_some()).map_or(standing, |there| there.standing(disk, at, None));
        let outlook = self.outlook(standing_there, at, None);
        if !self.is_reached(file.reach, standing_there, outlook, checkout, at)
            || standing.is_tracked != Some(true) && self.is_disposable(file, FileKind::File)
        {
            return;
        }
        let is_committed =
            standing.is_staged && checkout.is_some_and(|checkout| checkout.is_committed(stakes, &file.path));
        let doomed = Doomed { path: file.path.clone(), bytes: found.len(), is_committed };
        if self.entries_left.is_some() {
            // An ignored file is often a secret, and a write that is not known is no reason to copy one.
            let is_wanted = is_copied && !is_committed && (is_removed || standing.is_ignored == Some(false));
            return self.loss.spare.extend(is_wanted.then_some(doomed));
        }
        let takes_committed = matches!(file.reach, Reach::Deleted | Reach::Overwritten | Reach::Picked(Pick::Tracked));
        let is_counted = !file.has_left && !self.is_excepted(&file.path);
        if takes_committed
            && is_counted
            && standing.is_tracked == Some(true)
            && !is_placeholder(file.path.name().as_bytes())
        {
            self.loss.tracked += 1;
        }
        if !is_committed && is_counted && self.is_unkept(file.reach, outlook) {
            self.loss.lose(doomed);
            if !is_copied {
                self.loss.obstruct(format!("{} is not a regular file", file.path));
            }
        } else if is_copied && (takes_committed || !is_committed) {
            self.loss.spare.push(doomed);
        }
    }
}

/// A socket holds nothing, and its program makes it again.
#[cfg_attr(not(unix), allow(unused_variables))]
fn is_socket(found: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::FileTypeExt::is_socket(&found.file_type());
    #[cfg(not(unix))]
    false
}
