//! All that came of one event.

use std::rc::Rc;

use super::aftermath::Aftermath;
use super::{Report, Saving, Standing, message};
use crate::decision::{Decision, Outcome};
use crate::event::{Event, EventBody, EventKind};
use crate::fault::Fault;
use crate::sandbox::Facts;
use crate::secrets::Label;

pub struct Judgement {
    pub facts: Rc<Facts>,
    pub decision: Decision,
    /// For the agent: why the call is stopped, or else what it should know.
    pub message: String,
    /// What policies tell the agent besides, in paragraphs.
    pub advice: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    /// One for each configured policy, and another for each that judged a rewritten call.
    pub reports: Vec<Report>,
    pub saving: Saving,
    /// The secrets in a tool's output that are to be kept from the model.
    pub masks: Vec<Label>,
    /// Stands for the exact call, if it is stopped or restrained and `denywins allow` can let it through.
    pub fingerprint: Option<String>,
    /// A policy has asked whether the call could be confined, and it could.
    pub can_confine: bool,
    /// How many spaces are to go before the command, so that the wrapper can tell it from another agent's.
    pub padding: usize,
    pub aftermath: Option<Aftermath>,
}

impl Judgement {
    /// The answer when the policies cannot be asked at all.
    pub fn of_fault(event: Event, fault: &Fault) -> Self {
        let (outcome, message, notices) = match event.body {
            EventBody::BeforeTool(_) => (Outcome::Deny, message::unjudged(fault), Vec::new()),
            _ => (
                Outcome::Pass,
                String::new(),
                vec![format!("denywins cannot run, and blocks every tool call.\n{}", message::fault(fault))],
            ),
        };
        Self::without_policies(event, outcome, message, notices)
    }

    pub(super) fn without_policies(event: Event, outcome: Outcome, message: String, notices: Vec<String>) -> Self {
        let facts = Rc::new(Facts::bare(event));
        let (decision, saving) = (Decision { outcome, ..Decision::default() }, Saving::Unneeded);
        let (advice, reports, masks, fingerprint, can_confine, padding, aftermath) = Default::default();
        Self {
            facts,
            decision,
            message,
            advice,
            notices,
            reports,
            saving,
            masks,
            fingerprint,
            can_confine,
            padding,
            aftermath,
        }
    }

    /// Has the client put the spaces before the command. That is no policy's rewrite, so the journal does not show it.
    pub fn pad_command(&mut self) {
        let Some(call) = self.facts.event.call().filter(|_| self.padding > 0) else { return };
        let changes = self.decision.rewrite.get_or_insert_default();
        let padded = " ".repeat(self.padding) + call.rewritten(changes).command_line().unwrap_or_default();
        changes.insert("command".to_owned(), padded.into());
    }

    /// Adds what came of confined and watched calls. At a stop, only the user can be told.
    pub fn add(&mut self, mut aftermath: Aftermath) {
        self.notices.append(&mut aftermath.notices);
        if self.facts.event.is(EventKind::AfterTool) {
            let places = aftermath.encounters.iter().map(|encounter| encounter.keeper.whereabouts.clone()).collect();
            let earlier = Some(std::mem::take(&mut self.message)).filter(|message| !message.is_empty());
            let parts = earlier.into_iter().chain(aftermath.paragraphs.drain(..)).chain(message::for_the_user(places));
            self.message = parts.collect::<Vec<_>>().join("\n\n");
            self.fingerprint = aftermath.fingerprint.take();
        }
        self.aftermath = Some(aftermath);
    }

    /// Adds a paragraph for the agent. That for the user stays last.
    pub fn tell(&mut self, paragraph: &str) {
        let end = self.message.rfind(&format!("\n\n{}", message::FOR_THE_USER)).unwrap_or(self.message.len());
        self.message.insert_str(end, &format!("{}{paragraph}", if end == 0 { "" } else { "\n\n" }));
    }

    /// No policy asks for such an event, and nothing went wrong.
    pub fn is_empty(&self) -> bool {
        let is_optional = self.facts.event.body.kind().is_some_and(EventKind::is_optional);
        let is_idle =
            |report: &Report| is_optional && !matches!(report.standing, Standing::Judged(_) | Standing::Failed(_));
        self.reports.iter().all(is_idle) && self.message.is_empty() && self.notices.is_empty()
    }
}
