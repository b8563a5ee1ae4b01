//! Programs whose effects cannot be read: which they are, and how they are confined or watched.

mod confining;
mod faults;
mod real_clients;
pub mod shell;
mod watching;

use crate::harness::{Project, cases};

const GUARD: &str = "[policy.src-write-guard]\nsettings.writers = ['coder']\n";
const CODER: &str = "subagent:coder";

/// The fixture with a makefile whose target `do` runs the variable `X`, out of the sight of analysis.
fn guarded(config: &str) -> Project {
    let project = Project::with(config);
    project.write("Makefile", project.read("Makefile") + "do: ; @$(X)\n");
    project.sh("git commit -qm 'Add a target' Makefile");
    project
}

fn unseen(line: &str) -> String {
    format!("make -s do X={}", shlex::try_quote(line).unwrap())
}

#[test]
fn a_program_is_unseen_unless_all_its_writes_are_known() {
    let project = Project::with(GUARD);
    project
        .sh("cp /bin/cat build/cat; mkdir -p .venv/bin; touch .venv/bin/activate; echo 'git status' > scripts/look.sh");
    let table: toml::Table = std::fs::read_to_string(cases("unseen.toml")).unwrap().parse().unwrap();
    let mut wrong = Vec::new();
    for (line, expected) in table["unseen"].as_table().unwrap() {
        let commands = project.denywins(&["check", "--json", line]).json()["effects"]["commands"].take();
        let unseen = commands.as_array().unwrap().iter().filter(|command| command["unseen"] == true);
        let programs = unseen.map(|command| command["program"].as_str().unwrap()).collect::<Vec<_>>().join(" ");
        wrong.extend((Some(programs.as_str()) != expected.as_str()).then(|| format!("{line}: {programs}")));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn git_is_unseen_where_it_would_run_a_hook() {
    let project = Project::with(GUARD);
    let is_unseen =
        |line| project.denywins(&["check", "--json", line]).json()["effects"]["commands"][0]["unseen"] == true;
    assert_eq!(["git commit -m x", "git push"].map(is_unseen), [false, false]);
    project.write(".git/hooks/pre-commit", "");
    assert_eq!(["git commit -m x", "git push", "git add ."].map(is_unseen), [true, false, false]);
    project.sh("git config core.hooksPath .husky; mkdir .husky; touch .husky/pre-push");
    assert_eq!(["git commit -m x", "git push"].map(is_unseen), [false, true]);
}
