//! Remembers how each path came into the call: from a glob, a walk or git, or written out.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use crate::effects::Choice;

/// Paths travel through variables, pipes and files as text, so they are known by their text. Where
/// the same text comes in twice, the later way counts.
#[derive(Default)]
pub struct Choices {
    /// By a hash with a random key, since a walk can bring more paths than are worth keeping.
    chosen: HashMap<u64, Rc<Choice>, foldhash::fast::RandomState>,
    hasher: RandomState,
    /// What `find -exec` or `xargs -I` has put inside a longer word, such as a script for `sh -c`.
    /// It only looks written out.
    pub inserted: Option<String>,
}

impl Choices {
    pub fn of(&self, path: &str) -> Option<&Rc<Choice>> {
        self.chosen.get(&key(&self.hasher, path))
    }

    pub fn add<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>, choice: &Rc<Choice>) {
        self.chosen.extend(paths.into_iter().map(|path| (key(&self.hasher, path), choice.clone())));
    }

    pub fn mark_written_out(&mut self, word: &str) {
        if !self.chosen.is_empty() && self.inserted.as_deref() != Some(word) {
            self.chosen.remove(&key(&self.hasher, word));
        }
    }
}

fn key(hasher: &RandomState, path: &str) -> u64 {
    hasher.hash_one(path.trim_start_matches("./").trim_end_matches('/'))
}

/// The name in a glob, unless it takes any.
pub fn selective(name: &str) -> Option<String> {
    (!matches!(name, "*" | "**" | ".*" | ".[!.]*" | ".[^.]*" | ".??*" | "..?*")).then(|| name.to_owned())
}
