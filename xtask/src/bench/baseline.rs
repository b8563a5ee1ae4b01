//! What it costs that rules come from a signed baseline, and not from the config itself.

use std::fs;

use anyhow::{Context, Result};

use super::FIVE;
use super::calls::{self, Call};
use super::subject::Subject;

const REFERENCE: &str = "oci://registry.example/platform/base:1";

/// The five usual policies and 25 that no call of the mix offends. Five have an exception for another repository.
pub fn thirty_rules() -> String {
    let rule = |number: usize| {
        let table = match number % 5 {
            0 | 1 => format!("use = 'command-rules'\nsettings.deny = ['tool{number} deploy', 'tool{number} destroy']"),
            2 => format!("use = 'protect-files'\nsettings.secrets = false\nsettings.no-write = ['vendor{number}']"),
            3 => format!("use = 'content-rules'\nsettings.deny = ['legacy{number}\\(']"),
            _ => format!(
                "use = 'command-rules'\nsettings.ask = ['tool{number} apply']\n\
                 [[policy.rule{number}.exception]]\nremotes = ['code.example/team/other']\nreason = 'It is reviewed there.'"
            ),
        };
        format!("[policy.rule{number}]\nmessage = 'Ask the platform team.'\n{table}\n")
    };
    (0..25).map(rule).fold(FIVE.to_owned(), |rules, rule| rules + &rule)
}

pub fn subjects(hook: impl Fn(&str, &str, Vec<Call>) -> Result<Subject>) -> Result<Vec<Subject>> {
    let rules = thirty_rules();
    let in_file = signed(hook("the same from a signed baseline, in a file", "", calls::mix())?, &rules)?;
    let in_store = stored(signed(hook("the same, from a registry", "", calls::mix())?, &rules)?)?;
    Ok(vec![hook("30 rules in the config", &rules, calls::mix())?, in_file, in_store])
}

fn signed(subject: Subject, rules: &str) -> Result<Subject> {
    let project = &subject.project;
    fs::write(project.join("base.toml"), rules)?;
    subject.prepare(&["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "../key"])?;
    subject.prepare(&["denywins", "policy", "vet", "base.toml", "--key", "../key"])?;
    let key = fs::read_to_string(project.join("../key.pub"))?;
    fs::write(project.join("denywins.toml"), format!("[vetting]\nsigners.security = \"{}\"\n", key.trim()))?;
    subject.prepare(&["denywins", "add", "base.toml", "--yes"])?;
    subject.start_session().map(|_| subject)
}

/// Moves the baseline to where `sync` would have put it, so that the benchmark needs no registry.
fn stored(subject: Subject) -> Result<Subject> {
    let project = &subject.project;
    let lock = fs::read_to_string(project.join("denywins.lock"))?;
    let digest = lock.split_once("sha256:").and_then(|(_, rest)| rest.get(..64)).context("nothing is pinned")?;
    let store = project.join("../.local/share/denywins/store");
    fs::create_dir_all(&store)?;
    for file in fs::read_dir(project)?.flatten() {
        if let Some(ending) = file.file_name().to_string_lossy().strip_prefix("base.") {
            fs::rename(file.path(), store.join(format!("{digest}.{ending}")))?;
        }
    }
    for file in ["denywins.toml", "denywins.lock"].map(|name| project.join(name)) {
        fs::write(&file, fs::read_to_string(&file)?.replace("./base.toml", REFERENCE))?;
    }
    Ok(subject)
}
