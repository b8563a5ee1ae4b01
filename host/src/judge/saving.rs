//! Saves what policies want saved before a call runs. If that fails, the user is asked.

use std::rc::Rc;

use super::leave::Leave;
use super::{Delivery, Judge, Report};
use crate::decision::Decision;
use crate::protect::{Plan, Store};
use crate::stakes::Loss;
use crate::text;

/// What became of the copy that policies asked for.
#[derive(Clone, Debug, Default)]
pub enum Saving {
    #[default]
    Unneeded,
    Saved {
        id: String,
        /// What it holds, if people should be told of it.
        news: Option<String>,
    },
    Failed(String),
}

impl Judge<'_> {
    /// `reports` are those of the call that would run, one for each guard. Without a `delivery`, or where the call
    /// will not run, this only finds out whether it could be saved.
    pub(super) fn save(
        &self,
        reports: &mut [Report],
        decision: &mut Decision,
        leave: &Leave,
        delivery: Option<&Delivery>,
    ) -> Saving {
        let losses: Vec<Rc<Loss>> = reports.iter().flat_map(|report| report.saves.clone()).collect();
        let losses: Vec<&Loss> = losses.iter().map(Rc::as_ref).collect();
        let may_run = |delivery: &&Delivery| delivery.lets_run(decision);
        let outcome = Plan::of(&losses).and_then(|plan| {
            let Some((plan, delivery)) = plan.zip(delivery.filter(may_run)) else { return Ok(Saving::Unneeded) };
            let store = Store::of(&self.site.folders).map_err(|fault| fault.problem)?;
            let save = plan.carry_out(&store, &delivery.id, &self.site.project_at(&self.site.directory))?;
            let news = plan.is_worth_telling.then(|| save.summary(self.config.project(self.site)));
            Ok(Saving::Saved { id: save.id, news })
        });
        outcome.unwrap_or_else(|why| {
            let why = text::line(&why, 500);
            let reason = format!(
                "What this call would destroy cannot be saved first: {why}.\nLeave it in place, or ask the user."
            );
            for (report, guard) in reports.iter_mut().zip(&self.guards).filter(|(report, _)| !report.saves.is_empty()) {
                if leave.frees(guard.instance) && leave.allowance().is_some_and(|allowance| allowance.is_unsaved) {
                    report.is_allowed = true;
                } else {
                    // In `warn` mode that becomes a warning, like its other questions.
                    if report.mode.stops() {
                        decision.ask(&report.policy, &reason);
                    }
                    report.object(&reason);
                }
            }
            Saving::Failed(why)
        })
    }
}
