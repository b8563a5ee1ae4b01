//! Lists that are too long to follow item by item.
//!
//! A summary such as `docs/….md` takes the place of many items. It remembers them, so that a policy
//! still finds the one secret among thousands of files.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use super::allowance::Mark;
use super::stream::Frame;
use super::{Analysis, limits, partial};
use crate::paths::{AbsPath, PathList};
use crate::text_list::TextList;

/// The summary of items that have nothing in common. Two unknown parts keep it apart from any other unknown word.
const ANY_ITEM: &str = "\u{F8FF}\u{F8FF}";
/// How many summaries take the place of the passes that a loop has no room for.
const LAST_PASSES: usize = 3;
/// How many arguments at each end of an overlong command keep their places.
const KEPT_ARGUMENTS: usize = 32;

/// The items of a loop, or of a program that starts a command for each.
pub struct Passes {
    pending: VecDeque<String>,
    /// `None` once the rest has been summarised.
    mark: Option<Mark>,
    /// Passes that are made whatever they cost.
    owed: usize,
}

impl Passes {
    pub fn next(&mut self, analysis: &mut Analysis) -> Option<String> {
        if self.owed == 0 && self.mark.take_if(|mark| analysis.allowance.is_past(*mark)).is_some() {
            self.pending = analysis.last_passes(self.pending.make_contiguous()).into();
        }
        self.owed = self.owed.saturating_sub(1);
        self.pending.pop_front().filter(|_| !analysis.is_spent())
    }
}

impl Analysis<'_> {
    /// At most `limit` items that stand for all of `items`: for each folder where they part ways, one
    /// real item and what the rest share.
    pub fn summarise(&mut self, items: Vec<String>, limit: usize) -> Vec<String> {
        if items.len() <= limit {
            return items;
        }
        let groups = partial::by_folder(&items, limit / 2).into_iter();
        let mut summary: Vec<_> = groups.flat_map(|group| [group[0].to_owned(), self.stand_in(&group)]).collect();
        summary.dedup();
        summary
    }

    pub fn passes(&mut self, items: Vec<String>, limit: usize, frame: &Frame) -> Passes {
        let owed = self.owed_passes(frame);
        Passes { pending: self.summarise(items, limit).into(), mark: Some(self.allowance.mark()), owed }
    }

    pub fn owed_passes(&self, frame: &Frame) -> usize {
        if frame.is_own_text() && self.loops <= 1 { limits::OWN_PASSES } else { 0 }
    }

    /// A few summaries for the items that a loop has not reached.
    pub fn last_passes(&mut self, items: &[String]) -> Vec<String> {
        partial::by_folder(items, LAST_PASSES).iter().map(|group| self.stand_in(group)).collect()
    }

    /// Summarises the operands in the middle of a command that has too many.
    pub fn shorten(&mut self, words: &mut Vec<String>) {
        let end = words.split_off(words.len() - KEPT_ARGUMENTS);
        let mut operands = Vec::new();
        let mut may_be_value = true;
        for word in words.split_off(KEPT_ARGUMENTS) {
            let is_option = word.starts_with('-');
            if std::mem::replace(&mut may_be_value, is_option) || is_option { &mut *words } else { &mut operands }
                .push(word);
        }
        words.extend(self.summarise(operands, limits::LISTED_PATHS));
        words.extend(end);
    }

    fn stand_in(&mut self, group: &[&str]) -> String {
        let shared = partial::any_of(group.iter().copied());
        if group.iter().all(|item| *item == shared) {
            return shared;
        }
        let summary = if partial::is_opaque(&shared) { ANY_ITEM.to_owned() } else { shared };
        match self.choices.of(group[0]).filter(|_| group.iter().all(|item| self.choices.of(item).is_some())).cloned() {
            Some(choice) => self.choices.add([summary.as_str()], &choice),
            None => self.choices.mark_written_out(&summary),
        }
        let mut members = TextList::default();
        for item in group {
            match self.summaries.get(*item) {
                Some(_) if *item == summary => {}
                Some(earlier) => earlier.iter().for_each(|member| members.push(member)),
                None if partial::is_known(item) => members.push(item),
                None => {}
            }
        }
        self.afford(members.len() * 16);
        // Two lists can have the same summary, and then it stands for both.
        match self.summaries.entry(summary.clone()) {
            Entry::Vacant(entry) => _ = entry.insert(members),
            Entry::Occupied(known) if known.get().ends_with(&members) => {}
            Entry::Occupied(mut known) => members.iter().for_each(|member| known.get_mut().push(member)),
        }
        summary
    }

    /// The paths that `path` stands for, if it ends in a summary.
    pub fn members(&mut self, cwd: &AbsPath, path: &str) -> PathList {
        if self.summaries.is_empty() || partial::is_known(path) {
            return PathList::default();
        }
        let mut starts = std::iter::once(0).chain(path.match_indices('/').map(|(slash, _)| slash + 1).take(64));
        let found = starts.find_map(|at| Some((&path[..at], self.summaries.get(&path[at..])?)));
        let Some((folder, items)) = found else { return PathList::default() };
        let mut bytes = 0;
        let members = items.iter().map(|item| cwd.join(&format!("{folder}{item}"), self.style()));
        let members =
            members.inspect(|member| bytes += member.as_str().len() / 4 + limits::SUMMARISED_PATH_BYTES).collect();
        self.afford(bytes);
        members
    }
}
