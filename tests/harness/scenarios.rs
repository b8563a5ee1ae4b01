//! Files of configs with calls and their verdicts, in which a new case is one line.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{DEFAULT_GUARDS, Project, cases};

#[derive(Deserialize)]
struct File {
    scenario: Vec<Scenario>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    name: String,
    #[serde(default = "config_of_init")]
    config: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// A shell line that prepares the project.
    setup: Option<String>,
    trust: Option<bool>,
    /// Each is a verdict, a caller, a tool, its input, and phrases that the reply must hold.
    calls: Vec<Vec<Value>>,
}

fn config_of_init() -> String {
    DEFAULT_GUARDS.to_owned()
}

/// Runs a file under `tests/cases`, each scenario in a fresh project, and lists every wrong verdict.
pub fn run_scenarios(file: &str) {
    let File { scenario: scenarios } = toml::from_str(&std::fs::read_to_string(cases(file)).unwrap()).unwrap();
    assert!(scenarios.iter().any(|scenario| !scenario.calls.is_empty()), "{file} has no calls");
    let mut wrong = Vec::new();
    for Scenario { name, config, files, setup, trust, calls } in scenarios {
        let project = Project::new();
        files.iter().for_each(|(path, content)| project.write(path, project.localise(content)));
        setup.iter().for_each(|line| _ = project.sh(line));
        if trust == Some(false) {
            project.write("denywins.toml", config)
        } else {
            project.configure(&config)
        }
        for call in calls {
            let text = |index: usize| call[index].as_str().unwrap();
            let phrases: Vec<&str> = (4..call.len()).map(text).collect();
            let reply = project.call(text(1), text(2), call[3].clone());
            if !reply.is(text(0), &phrases) {
                wrong.push(format!("{name}: {}\n    got {reply:?}", Value::from(call.clone())));
            }
        }
    }
    assert!(wrong.is_empty(), "{} wrong in {file}:\n{}", wrong.len(), wrong.join("\n"));
}
