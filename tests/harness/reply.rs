//! How a run of the binary ended, and what Claude Code would make of that.

use std::process::Output;

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    /// Checks the exit status, and that stdout or stderr holds each phrase.
    #[track_caller]
    pub fn expect(self, status: i32, phrases: &[&str]) -> Self {
        let holds = |phrase: &&str| self.stdout.contains(phrase) || self.stderr.contains(phrase);
        let Self { stdout, stderr, .. } = &self;
        assert!(
            self.status == Some(status) && phrases.iter().all(holds),
            "wanted status {status} and {phrases:?}, got {:?}\nstdout: {stdout}\nstderr: {stderr}",
            self.status
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    /// pass, approve, rewrite, ask, deny; fault: stopped because something failed; or broken: the
    /// client would let the call run.
    pub verdict: &'static str,
    /// What the agent is told, also beside a pass, or the rewritten input.
    pub text: String,
    /// What the user is told.
    pub notice: String,
}

impl From<Ran> for Reply {
    fn from(ran: Ran) -> Self {
        let json = if ran.stdout.trim().is_empty() { Ok(Value::Null) } else { serde_json::from_str(&ran.stdout) };
        let reply: Value = match (ran.status, json) {
            (Some(2), _) if !ran.stderr.is_empty() => {
                return Self::new("deny", ran.stderr, String::new());
            }
            (Some(0), Ok(reply)) => reply,
            _ => return Self { verdict: "broken", text: format!("{ran:?}"), notice: String::new() },
        };
        let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let specific = &reply["hookSpecificOutput"];
        let reason = string(&specific["permissionDecisionReason"]);
        let context = specific.get("additionalContext").map(string);
        let (verdict, text) = match specific["permissionDecision"].as_str() {
            _ if reply["decision"] == "block" => ("deny", string(&reply["reason"])),
            _ if specific["hookEventName"] == "PostToolUseFailure" && context.is_some() => ("deny", context.unwrap()),
            Some("deny") => ("deny", reason),
            Some("ask") => ("ask", reason),
            _ if specific.get("updatedInput").is_some() => ("rewrite", specific["updatedInput"].to_string()),
            Some("allow") => ("approve", reason),
            _ => ("pass", context.unwrap_or(reason)),
        };
        Self::new(verdict, text, string(&reply["systemMessage"]))
    }
}

impl Reply {
    /// A fault matches no other verdict, so a crashed policy cannot stand in for a rule.
    pub fn new(verdict: &'static str, text: String, notice: String) -> Self {
        let failed = matches!(verdict, "ask" | "deny") && text.lines().any(|line| line.starts_with("error: "));
        Self { verdict: if failed { "fault" } else { verdict }, text, notice }
    }

    /// Whether a rule stops the call.
    pub fn stops(&self) -> bool {
        matches!(self.verdict, "ask" | "deny")
    }

    /// The id of the call's journal entry, as a stop gives it.
    #[track_caller]
    pub fn entry(&self) -> &str {
        &self.text.split_once("This is journal entry ").unwrap_or_else(|| panic!("no entry in {self:#?}")).1[..10]
    }

    /// The verdict `stop` accepts ask or deny. `told` and `quiet` are a pass with and without advice. Phrases may be in the text or in the notice.
    pub fn is(&self, verdict: &str, phrases: &[&str]) -> bool {
        let pass = if self.text.is_empty() { "quiet" } else { "told" };
        (self.verdict == verdict || verdict == "stop" && self.stops() || verdict == pass && self.verdict == "pass")
            && phrases.iter().all(|phrase| self.text.contains(phrase) || self.notice.contains(phrase))
    }

    #[track_caller]
    pub fn expect(self, verdict: &str, phrases: &[&str]) -> Self {
        assert!(self.is(verdict, phrases), "wanted {verdict} with {phrases:?}, got {self:#?}");
        self
    }
}
