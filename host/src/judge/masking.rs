//! Takes known secrets out of a tool's output before any policy sees it, and keeps the knowledge of them fresh.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Guard, Judge, Report, Standing};
use crate::event::{Event, EventBody};
use crate::secrets::Label;
use crate::text;

/// A person who adds a secret file does so between prompts.
const AGE_AT_A_PROMPT: Duration = Duration::from_secs(10);

impl Guard<'_> {
    fn masks(&self) -> bool {
        self.pause.is_none()
            && self.ready.as_ref().is_ok_and(|ready| ready.policy.summary.masks(ready.narrowed.as_deref()))
    }

    /// Whether it may want an event that policies get only by naming it.
    fn may_want(&self, event: &Event, has_leaks: bool) -> bool {
        self.ready.as_ref().map_or(true, |ready| {
            let summary = &ready.policy.summary;
            let is_picky = matches!(event.body, EventBody::AfterTool { .. }) && summary.takes_only_secret_output();
            event.body.kind().is_some_and(|kind| ready.takes(kind)) && (!is_picky || has_leaks && self.masks())
        })
    }
}

impl Judge<'_> {
    /// Masks the output of an event, and gives the secrets that it held. `None` if no policy wants the event.
    pub(super) fn prepare(&self, event: &mut Event) -> Option<Vec<Label>> {
        let is_optional = event.body.kind().is_some_and(|kind| kind.is_optional());
        let is_wanted =
            |event: &Event, has_leaks| !is_optional || self.guards.iter().any(|guard| guard.may_want(event, has_leaks));
        let (secrets, masks, may_be_wanted) =
            (&self.site.secrets, self.guards.iter().any(Guard::masks), is_wanted(event, true));
        let mut leaks = BTreeSet::new();
        match &mut event.body {
            EventBody::SessionStart if masks => secrets.refresh(Duration::ZERO),
            EventBody::Prompt(_) if masks => secrets.refresh(AGE_AT_A_PROMPT),
            EventBody::AfterTool { output, .. } if may_be_wanted && !output.is_empty() => {
                let masked = secrets.known().replaced(output, |value| {
                    if !leaks.contains(&value.label) {
                        leaks.insert(value.label.clone());
                    }
                    Some(value.mask())
                });
                if !leaks.is_empty() {
                    *output = masked.into_owned();
                }
            }
            _ => {}
        }
        is_wanted(event, !leaks.is_empty()).then(|| leaks.into_iter().collect())
    }

    /// What the user is told at the start of a session, if some secrets cannot be masked.
    pub(super) fn masking_shortfall(&self) -> Option<String> {
        let why = self.guards.iter().any(Guard::masks).then(|| self.site.secrets.shortfall())??;
        Some(text::line(&format!("denywins: {why}."), 600))
    }
}

/// The secrets to keep from the model. A policy that has failed may have wanted all.
pub(super) fn wanted(leaks: &[Label], reports: &[Report]) -> Vec<Label> {
    let wants = |report: &Report, leak| matches!(report.standing, Standing::Failed(_)) || report.masks.contains(leak);
    leaks.iter().filter(|leak| reports.iter().any(|report| wants(report, *leak))).cloned().collect()
}
