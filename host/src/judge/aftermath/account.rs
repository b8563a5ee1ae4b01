//! What the agent, the user and the journal are told of a call that was confined or watched.

use std::io;

use crate::judge::message;
use crate::paths::Anchor;
use crate::protect::watch::{Change, ChangeKind, Findings, Keeper, MAX_SCANNED, Watch};
use crate::text;

const NAMED_CHANGES: usize = 10;
/// How programs word EROFS.
const READ_ONLY_SIGNS: [&str; 4] = ["Read-only file system", "read-only file system", "EROFS", "ReadOnlyFilesystem"];
/// These have other causes too, so they count only in a failure. A mount point that is replaced or removed is busy.
const WEAK_SIGNS: [&str; 4] = ["Device or resource busy", "device or resource busy", "EBUSY", INDEX_SIGNS[0]];
const INDEX_SIGNS: [&str; 2] = ["could not write index", "index.lock"];
const CHECKOUT_SIGNS: [&str; 2] = ["unable to unlink old", "unable to create file"];

#[derive(Default)]
pub struct Aftermath {
    /// For the agent.
    pub paragraphs: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    /// One for each policy whose paths a call has met.
    pub encounters: Vec<Encounter>,
    /// The files that changed, as they are shown.
    pub changed: Vec<String>,
    pub save: Option<String>,
    pub fingerprint: Option<String>,
}

pub struct Encounter {
    pub keeper: Keeper,
    /// A write was refused, rather than seen.
    pub was_refused: bool,
    /// In the host's words alone.
    pub reason: String,
}

fn holds(output: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| output.contains(sign))
}

pub(super) fn shows_refusal(output: &str, has_failed: bool) -> bool {
    holds(output, &READ_ONLY_SIGNS) || has_failed && holds(output, &WEAK_SIGNS)
}

impl Aftermath {
    pub(super) fn is_empty(&self) -> bool {
        self.paragraphs.is_empty() && self.notices.is_empty()
    }

    pub(super) fn tell_of_lapse(&mut self, why: &str) {
        let why = text::line(why, 400);
        self.notices
            .push(format!("denywins: in this session unseen programs are watched, not confined, because {why}."));
    }

    pub(super) fn tell_of_escape(&mut self, watch: &Watch) {
        self.notices.push(format!("denywins: `{}` was to run confined, and did not.", watch.program));
    }

    pub(super) fn tell_of_damage(&mut self, error: &io::Error) {
        let error = text::line(&error.to_string(), 300);
        self.notices
            .push(format!("denywins: what this call changed is not known, because its watch is damaged: {error}."));
    }

    pub(super) fn tell_of_changes(&mut self, project: &Anchor, watch: &Watch, findings: &Findings) {
        let (program, agent) = (&watch.program, text::line(&watch.agent, 120));
        let meanwhile = match findings.others.as_slice() {
            [] => String::new(),
            others => format!(" Meanwhile {} ran a program in another call.", text::line(&text::listed(others), 300)),
        };
        for (duty, changes) in watch.duties.iter().zip(&findings.changes).filter(|(_, changes)| !changes.is_empty()) {
            let names = names_of(changes, project);
            let listed = text::listed(&names);
            let notice = format!("denywins: {listed} changed while {agent} ran `{program}`.");
            self.changed.extend(names);
            let Some(keeper) = &duty.keeper else {
                self.notices.push(format!("{notice} That can switch guards off."));
                self.paragraphs.push(format!("{notice} That can switch guards off. Tell the user."));
                continue;
            };
            let why =
                keeper.obstacle.iter().map(|why| format!(" It was not confined, because {}.", text::line(why, 400)));
            let (policy, why) = (&keeper.policy, why.collect::<String>());
            self.notices.push(format!("{notice} {policy} does not let that agent change it.{meanwhile}{why}"));
            let reason = format!("{listed} changed during this call, which ran `{program}`.{meanwhile}");
            let encounter = Encounter { keeper: keeper.clone(), was_refused: false, reason };
            let advice = "Nothing was undone. If the call did that, tell the user.";
            self.add(watch, encounter, "found changes that this agent may not make", Some(advice));
        }
        if findings.is_partial {
            self.notices
                .push(format!("denywins: the guarded paths hold over {MAX_SCANNED} files, so not all were watched."));
        }
        if let Some(id) = &findings.save {
            self.notices.push(format!(
                "denywins: uncommitted work there was saved first. `denywins undo {id}` brings it back."
            ));
            self.save = Some(id.clone());
        }
    }

    /// Says nothing unless the output shows that the kernel refused a write.
    pub(super) fn explain_refusal(&mut self, watch: &Watch, output: &str, has_failed: bool) {
        let confined = watch.duties.iter().filter(|_| shows_refusal(output, has_failed));
        for (paths, keeper) in confined.filter_map(|duty| duty.confined_paths().zip(duty.keeper.as_ref())) {
            let reason = format!(
                "`{}` ran with {paths} read-only, like the files of denywins and the client's settings, and a write was refused.",
                watch.program,
            );
            let advice = if holds(output, &INDEX_SIGNS) {
                Some(
                    "Git's index was read-only too, so that no checkout ends half done. Run git commands yourself, as calls of their own.",
                )
            } else {
                holds(output, &CHECKOUT_SIGNS)
                    .then_some("If it ran git, that may be half done. Show the user `git status`.")
            };
            self.add(
                watch,
                Encounter { keeper: keeper.clone(), was_refused: true, reason },
                "confined this call",
                advice,
            );
        }
    }

    fn add(&mut self, watch: &Watch, encounter: Encounter, act: &str, advice: Option<&str>) {
        let Encounter { keeper, reason, .. } = &encounter;
        let lines = [Some(reason.as_str()), advice, Some(&keeper.instead)].into_iter().flatten();
        let said = message::unlike_a_fault(&lines.collect::<Vec<_>>().join("\n"));
        self.paragraphs.push(message::attributed(&keeper.policy, act, &said));
        self.encounters.push(encounter);
        self.fingerprint.clone_from(&watch.fingerprint);
    }
}

fn names_of(changes: &[Change], project: &Anchor) -> Vec<String> {
    let name = |Change { path, kind, .. }: &Change| match kind {
        ChangeKind::Created => format!("{} (new)", project.show(path)),
        ChangeKind::Changed => project.show(path),
        ChangeKind::Deleted => format!("{} (deleted)", project.show(path)),
    };
    let more = changes.len().checked_sub(NAMED_CHANGES).filter(|more| *more > 0).map(|more| format!("{more} more"));
    changes.iter().take(NAMED_CHANGES).map(name).chain(more).collect()
}
