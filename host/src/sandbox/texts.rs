//! The text of the files that a call changes, worked out when a policy asks.

use std::rc::Rc;
use std::time::{Duration, Instant};

use wasmtime::Result;

use super::limits::DISK_COST;
use super::runtime::denywins::policy::facts as wit;
use super::state::{Handed, State, unknown_handle};
use crate::effects::{Access, Contents, Effects};
use crate::event::EventKind;
use crate::paths::{AbsPath, Disk, git_top_level};
use crate::process::git;
use crate::secrets::Known;

/// Each starts git.
const MAX_STAGED_READS: usize = 20;
const GIT_TIME: Duration = Duration::from_millis(500);

/// The best guess at a file's earlier text, if the hook did not see the call before it ran.
fn staged_text(disk: &Disk, real: &AbsPath) -> Rc<str> {
    let staged = git_top_level(disk, real).and_then(|top| {
        let name = format!(":0:{}", real.below(&top, disk.style)?);
        git::text(top.as_ref(), &["cat-file", "blob", &name], "", GIT_TIME).ok()
    });
    staged.unwrap_or_default().replace("\r\n", "\n").into()
}

impl Handed for wit::Passage {
    fn weight(&self) -> u64 {
        self.text.weight()
    }

    fn conceal(&mut self, known: &Known) {
        self.text.conceal(known);
    }
}

impl State {
    pub(super) fn old_text_of(&mut self, index: usize) -> Result<Option<String>> {
        let (facts, context) = self.enter()?;
        if !facts.event.is(EventKind::AfterTool) {
            return self.text(|contents, effects, disk| contents.before(effects, disk, index));
        }
        let real = &facts.access(index).ok_or_else(unknown_handle)?.target.real;
        let is_due = self.may_read(&context)?(real) && facts.effects.accesses.iter().any(Access::has_unknown_text);
        self.staged_reads += usize::from(is_due && facts.earlier_texts.is_none());
        let may_ask_git = self.staged_reads <= MAX_STAGED_READS;
        self.text(|_, _, disk| match &facts.earlier_texts {
            _ if !is_due => None,
            Some(texts) => texts.get(real).cloned(),
            None => may_ask_git.then(|| staged_text(disk, real)),
        })
    }

    pub(super) fn new_text_of(&mut self, index: usize) -> Result<Option<String>> {
        let has_run = self.enter()?.0.event.is(EventKind::AfterTool);
        self.text(|contents, effects, disk| match has_run {
            true => contents.on_disk(&effects.accesses.get(index)?.target.real),
            false => contents.after(effects, disk, index),
        })
    }

    fn text(
        &mut self,
        question: impl FnOnce(&mut Contents, &Effects, &Disk) -> Option<Rc<str>>,
    ) -> Result<Option<String>> {
        let (facts, context) = self.enter()?;
        self.limits.charge(DISK_COST)?;
        let (may_read, started) = (self.may_read(&context)?, Instant::now());
        let contents = self.contents.get_or_insert_with(|| Contents::new(&facts.effects, may_read));
        let text = question(contents, &facts.effects, &context.anchor.disk);
        // That work has an allowance of its own, so that large files or a slow disk fail no policy.
        self.limits.excuse(started.elapsed());
        self.answer(|facts, _| Some(text.as_deref().map(|text| facts.masked(text.to_owned()))))
    }

    pub(super) fn added_by(&mut self, index: usize) -> Result<Option<Vec<wit::Passage>>> {
        let (facts, context) = self.enter()?;
        let access = facts.access(index).ok_or_else(unknown_handle)?;
        self.limits.charge(DISK_COST + access.after.as_ref().map_or(0, |after| after.len() as u64))?;
        // After the call, the file no longer shows what was there.
        let (machine, has_run) = (context.machine.clone(), facts.event.is(EventKind::AfterTool));
        if has_run && access.replaces_whole_text() {
            return Ok(None);
        }
        let may_read = move |real: &_| !has_run && !machine.hides(real);
        let contents = self.hidden_contents.get_or_insert_with(|| Contents::new(&facts.effects, may_read));
        let added = contents.added(&facts.effects, &context.anchor.disk, access, index);
        let lower = |(line, text)| wit::Passage { line, text };
        self.answer(|_, _| Some(added.map(|passages| passages.into_iter().map(lower).collect())))
    }
}
