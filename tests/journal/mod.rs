//! The journal, `log` and `replay`.

mod fleet;
mod log;
mod recording;
mod replay;
mod shipping;

use serde_json::Value;

use crate::harness::Project;

const JOURNAL: &str = "~/.local/state/denywins/journal.jsonl";
const GUARD: &str = "[policy.src-write-guard]\n";

/// The lines of the journal's newest file, each of which must be JSON.
fn entries(project: &Project) -> Vec<Value> {
    project.read(JOURNAL).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
