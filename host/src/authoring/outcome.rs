//! Whether a judgement is the one that a case expects.

use serde::Serialize;

use super::case::Case;
use crate::judge::{Judgement, Standing};
use crate::text;

/// All text here is inert.
#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub expected: String,
    /// A verdict, or `error`: a policy that fails has not denied.
    pub got: String,
    /// What was said, or how a policy failed. It may be empty, or several lines.
    pub detail: String,
    passed: bool,
}

impl CaseResult {
    /// `silence` explains a judgement in which no policy was asked.
    pub(super) fn of(case: &Case, judgement: &Judgement, silence: &str) -> Self {
        let standings = || judgement.reports.iter().map(|report| &report.standing);
        let fault =
            standings().find_map(|standing| if let Standing::Failed(fault) = standing { Some(fault) } else { None });
        let has_several = judgement.reports.iter().any(|report| report.config.is_some());
        let named = |(policy, reason): &(String, String)| {
            if has_several { format!("{policy}: {reason}") } else { reason.clone() }
        };
        let told =
            Vec::from_iter(judgement.decision.objections.iter().map(named).chain(judgement.advice.iter().cloned()));
        let got = match (judgement.decision.name(), case.verdict.as_str()) {
            _ if fault.is_some() => "error",
            ("pass", "told" | "quiet") => {
                if judgement.advice.is_empty() {
                    "quiet"
                } else {
                    "told"
                }
            }
            (verdict, _) => verdict,
        };
        let rewrite = judgement.decision.rewrite.iter().map(|members| serde_json::json!(members).to_string());
        let mut said = Vec::from_iter(told.into_iter().chain(rewrite));
        let lacking =
            case.says.as_ref().filter(|words| got == case.verdict && !said.iter().any(|text| text.contains(*words)));
        said.splice(..0, lacking.map(|words| format!("It does not say \"{words}\".")));
        said.extend((!standings().any(|standing| matches!(standing, Standing::Judged(_)))).then(|| silence.to_owned()));
        said.extend(judgement.notices.iter().cloned());
        let detail = text::block(&fault.map_or_else(|| said.join("\n"), ToString::to_string), 1000);
        let passed = got == case.verdict && lacking.is_none();
        Self { name: case.title(), expected: case.verdict.clone(), got: got.to_owned(), detail, passed }
    }

    pub fn passed(&self) -> bool {
        self.passed
    }
}
