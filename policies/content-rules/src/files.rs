//! What a call adds to files.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, HashSet};

use denywins_sdk::{Access, Action, Effect, Manner, ToolCall, host};

use crate::ContentRules;
use crate::difference::Difference;
use crate::expression::Expression;

/// The sandbox's allowance grows with the call, but not with the files that it changes. `docs/limits.md` states these.
const MAX_SEARCHED_BYTES: usize = 1 << 20;
const MAX_FETCHED_BYTES: usize = 32 << 20;
const MAX_BYTES_ELSEWHERE: usize = 1 << 20;

/// The verdict, the file and line, and the rule.
pub type Finding<'r> = (Action, String, &'r Expression);

pub struct Search<'r> {
    rules: &'r ContentRules,
    has_run: bool,
    /// By real path, each with its accesses in order.
    files: BTreeMap<String, Vec<Access>>,
    searched_left: Cell<usize>,
    fetched_left: Cell<usize>,
    /// Each line that the covered files of the project held before the call, with the number of its file.
    earlier_lines: OnceCell<BTreeMap<String, HashSet<usize>>>,
}

impl<'r> Search<'r> {
    pub fn before(rules: &'r ContentRules, call: &ToolCall) -> Self {
        let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let accesses = call.possible_accesses().filter(|access| !access.is_tree() && !leaves_text_alone(access));
        accesses.for_each(|access| files.entry(access.real_path()).or_default().push(access));
        let (searched_left, fetched_left) = (MAX_SEARCHED_BYTES.into(), MAX_FETCHED_BYTES.into());
        Self { rules, has_run: false, files, searched_left, fetched_left, earlier_lines: OnceCell::new() }
    }

    /// It looks only at the files whose text the call did not give.
    pub fn after(rules: &'r ContentRules, call: &ToolCall) -> Self {
        Self { has_run: true, ..Self::before(rules, call) }
    }

    pub fn findings(&self) -> Vec<Finding<'r>> {
        let mut findings = Vec::new();
        for (number, accesses) in self.files.values().enumerate() {
            let writes = Vec::from_iter(accesses.iter().filter(|access| access.kind() == Effect::Write));
            let is_due = |write: &&&Access| !self.has_run || !write.is_text_given();
            let Some((write, is_certain)) =
                writes.iter().filter(is_due).find_map(|write| Some((write, self.covers(write)?)))
            else {
                continue;
            };
            let mut note = |difference: &Difference, first_line: usize| {
                for breach in self.rules.breaches(difference, &|line| self.was_elsewhere(line, number)) {
                    let line =
                        if first_line == 0 { String::new() } else { format!(":{}", first_line + breach.lines_before) };
                    let action = if is_certain { breach.action } else { Action::Ask };
                    findings.push((action, format!("{}{line}", write.shown()), breach.rule));
                }
            };
            let texts = self.texts(accesses);
            let difference = texts.as_ref().map(|(old, new)| Difference::of(old, new));
            let given: usize = writes.iter().filter_map(|write| write.after()).map(|text| text.len()).sum();
            match difference {
                _ if texts.as_ref().is_some_and(|(_, new)| is_binary(new)) && given == 0 => {}
                Some(difference) if take(&self.searched_left, difference.bytes().saturating_sub(2 * given)) => {
                    note(&difference, 1)
                }
                _ if self.has_run && !write.exists() => {}
                _ if self.has_run => {
                    host::notify(&format!("What this call added to {} could not be checked.", write.shown()))
                }
                _ => {
                    for write in &writes {
                        let replaced = write.before().unwrap_or_default();
                        for passage in write.added().into_iter().flatten() {
                            note(&Difference::of(&replaced, &passage.text), passage.line as usize);
                        }
                    }
                }
            }
        }
        findings
    }

    /// Whether the rules apply to the file, and if so, whether that is certain.
    fn covers(&self, access: &Access) -> Option<bool> {
        self.rules.paths.as_ref().map_or(Some(true), |paths| paths.touched_by(access).map(|hit| hit.certain))
    }

    /// The file before the call and after it.
    fn texts(&self, accesses: &[Access]) -> Option<(String, String)> {
        let fetch = |text: &dyn Fn() -> Option<String>| {
            let text = (self.fetched_left.get() > 0).then(text)??;
            self.fetched_left.set(self.fetched_left.get().saturating_sub(text.len()));
            Some(text)
        };
        let new = fetch(&|| accesses.last()?.new_text())?;
        Some((fetch(&|| accesses.first()?.old_text())?, new))
    }

    /// Whether the line only comes from another file to which the rules apply, as in a move.
    fn was_elsewhere(&self, line: &str, own: usize) -> bool {
        let collect = || {
            let (mut lines, left) = (BTreeMap::<_, HashSet<_>>::new(), Cell::new(MAX_BYTES_ELSEWHERE));
            let firsts =
                self.files.values().enumerate().filter_map(|(number, accesses)| Some((number, accesses.first()?)));
            let covered =
                firsts.filter(|(_, first)| first.relative_path().is_some() && self.covers(first) == Some(true));
            let texts = covered.filter_map(|(number, first)| Some((number, first.old_text()?)));
            for (number, text) in texts.take_while(|(_, text)| take(&left, text.len())) {
                text.lines().for_each(|line| _ = lines.entry(line.trim().to_owned()).or_default().insert(number));
            }
            lines
        };
        let is_known = |line: &str| {
            self.earlier_lines
                .get_or_init(collect)
                .get(line.trim())
                .is_some_and(|files| files.iter().any(|file| *file != own))
        };
        self.files.len() > 1 && line.lines().next().is_some() && line.lines().all(is_known)
    }
}

/// What git or `denywins undo` brings back was there before.
fn leaves_text_alone(access: &Access) -> bool {
    use Manner::{CreateFolder, Discard, List, Metadata, Permissions, Restore};
    access.kind() == Effect::Checkout
        || matches!(access.manner(), Some(List | Permissions | Metadata | CreateFolder | Discard | Restore))
}

fn is_binary(text: &str) -> bool {
    text.bytes().take(8000).any(|byte| byte == 0)
}

fn take(allowance: &Cell<usize>, bytes: usize) -> bool {
    allowance.get().checked_sub(bytes).map(|left| allowance.set(left)).is_some()
}
