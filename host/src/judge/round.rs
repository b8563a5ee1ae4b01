//! Asks every policy about one event.

use std::rc::Rc;
use std::time::Instant;

use super::leave::Leave;
use super::{Guard, Judge, Ready, Report, Standing};
use crate::config::format::Mode;
use crate::decision::{Opinion, Verdict};
use crate::event::EventKind;
use crate::sandbox::Facts;

impl Judge<'_> {
    /// Adds one report for each guard, in their order.
    pub(super) fn round(
        &self,
        facts: &Rc<Facts>,
        rewritten: bool,
        leave: &Leave,
        reports: &mut Vec<Report>,
        notices: &mut Vec<String>,
    ) -> Vec<Opinion> {
        let asked: Vec<_> = self.guards.iter().map(|guard| guard.asked_about(facts)).collect();
        self.sandbox.prefetch(asked.iter().flatten().map(|ready| &*ready.policy));
        // Checks can take minutes, which a call that is denied anyway is spared. So they come last.
        let checks = |asked: &Result<&Ready, Standing>| {
            asked.as_ref().is_ok_and(|Ready { context, .. }| {
                let is_real =
                    context.is_bundled && !context.grants.run.is_empty() && !context.machine.pretends(context);
                is_real && facts.event.is(EventKind::BeforeTool)
            })
        };
        let mut turns = Vec::from_iter(self.guards.iter().zip(asked).enumerate());
        turns.sort_by_key(|(_, (_, asked))| checks(asked));
        let (mut answers, mut is_denied) = (Vec::new(), false);
        for (index, (guard, asked)) in turns {
            let asked = if is_denied && checks(&asked) { Err(Standing::Uninterested) } else { asked };
            let (report, verdict) = self.hear(guard, asked, facts, leave, notices);
            is_denied |= matches!(verdict, Verdict::Deny(_));
            answers.push((
                index,
                Report { rewritten, ..report },
                Opinion { policy: guard.instance.name.clone(), verdict },
            ));
        }
        answers.sort_by_key(|(index, ..)| *index);
        let (heard, opinions): (Vec<_>, _) = answers.into_iter().map(|(_, report, opinion)| (report, opinion)).unzip();
        reports.extend(heard);
        opinions
    }

    /// One policy's answer, and what that counts for.
    fn hear(
        &self,
        guard: &Guard,
        asked: Result<&Ready, Standing>,
        facts: &Rc<Facts>,
        leave: &Leave,
        notices: &mut Vec<String>,
    ) -> (Report, Verdict) {
        let (started, mut report) = (Instant::now(), Report::of(guard));
        match asked {
            Ok(ready) => self.consult(guard, ready, facts, &mut report, notices),
            Err(standing) => report.standing = standing,
        }
        let verdict = guard.effective(&report.standing, &facts.event, notices);
        // A fault is never allowed away.
        report.is_allowed = (verdict.reason().is_some() || report.restraint().is_some())
            && matches!(report.standing, Standing::Judged(_))
            && leave.frees(guard.instance);
        let verdict = if report.is_allowed { Verdict::Pass } else { verdict };
        report.restraints.retain(|_| !report.is_allowed);
        (Report { time: started.elapsed(), ..report }, verdict)
    }

    fn consult(&self, guard: &Guard, ready: &Ready, facts: &Rc<Facts>, report: &mut Report, notices: &mut Vec<String>) {
        let Ready { policy, settings, context, .. } = ready;
        report.standing = match self.sandbox.judge(policy, settings, facts.clone(), context.clone()) {
            Ok(answer) => {
                notices.extend(
                    answer
                        .notices
                        .iter()
                        .map(|notice| facts.masked(format!("denywins: {} says: {notice}", guard.instance.name))),
                );
                report.is_excepted = answer.is_excepted;
                if report.mode != Mode::Observe {
                    report.saves = if facts.event.is(EventKind::BeforeTool) { answer.saves } else { Vec::new() };
                    (report.masks, report.restraints) = (answer.masks, answer.restraints);
                }
                report.advice = (!answer.advice.is_empty()).then(|| facts.masked(answer.advice));
                report.ran = answer.ran;
                Standing::Judged(match answer.verdict {
                    Verdict::Ask(reason) => Verdict::Ask(facts.masked(reason)),
                    Verdict::Deny(reason) => Verdict::Deny(facts.masked(reason)),
                    other => other,
                })
            }
            Err(fault) => Standing::Failed(fault.at(guard.instance.place(&[]))),
        }
    }
}
