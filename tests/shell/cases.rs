//! Labelled commands, judged by the real component. `writes` says whether running one changed `src/`.

use serde_json::Value;

use crate::harness::shell;
use crate::harness::{Project, cases};

/// The labels count a branch switch as a write.
const CONFIG: &str = "[policy.src-write-guard]\nsettings.checkouts = \"deny\"\n";
pub const FILES: [&str; 4] = ["shell.jsonl", "shell-everyday.jsonl", "shell-sessions.jsonl", "shell-options.jsonl"];
const TOOLS_FILE: &str = "shell-tools.jsonl";
const ZSH_FILE: &str = "shell-zsh.jsonl";
pub const ALL_FILES: [&str; 6] = [FILES[0], FILES[1], FILES[2], FILES[3], TOOLS_FILE, ZSH_FILE];

pub fn read(name: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(cases(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A case with `doubtful` changes nothing, but only running it could show that: it must ask.
fn check(name: &str, config: &str) {
    // In the project, the config would be one more file for the commands to copy or restore.
    let project = Project::new();
    project.write("~/.config/denywins/denywins.toml", config);
    let cases = read(name);
    let payloads: Vec<_> = cases.iter().map(|case| Project::payload("main", "Bash", case["command"].clone())).collect();
    let wrong = cases.iter().zip(project.send_all(&payloads)).filter_map(|(case, reply)| {
        let wanted = match (case["writes"] == true, case["doubtful"] == true) {
            (true, _) => "stop",
            (false, true) => "ask",
            (false, false) => "pass",
        };
        (!reply.is(wanted, &[])).then(|| format!("{}: {}: wanted {wanted}, got {reply:?}", case["id"], case["command"]))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn commands_that_fool_text_matching_get_their_verdicts() {
    check(FILES[0], CONFIG);
}

#[test]
fn everyday_commands_get_their_verdicts() {
    check(FILES[1], CONFIG);
}

#[test]
fn steps_of_working_sessions_get_their_verdicts() {
    check(FILES[2], CONFIG);
}

#[test]
fn the_forms_of_options_get_their_verdicts() {
    check(FILES[3], CONFIG);
}

/// These are model-labelled and never run, since they need many tools. A checkout is no write here.
#[test]
fn the_tools_of_many_ecosystems_get_their_verdicts() {
    check(TOOLS_FILE, "[policy.src-write-guard]");
}

#[test]
fn the_syntax_of_zsh_gets_its_verdicts() {
    check(ZSH_FILE, CONFIG);
}

#[test]
#[ignore = "needs bubblewrap and the programs that the cases run"]
fn the_labels_are_what_bash_does() {
    check_labels(&FILES, str::to_owned);
}

#[test]
#[ignore = "needs bubblewrap and zsh"]
fn the_labels_are_what_zsh_does() {
    check_labels(&[ZSH_FILE], |command| format!("zsh -fc '{}'", command.replace('\'', r"'\''")));
}

fn check_labels(files: &[&str], for_bash: fn(&str) -> String) {
    let wrong = files.iter().flat_map(|name| read(name)).filter_map(|case| {
        let command = for_bash(case["command"].as_str().unwrap());
        let run = shell::run(&Project::new(), "/home/dev/project".as_ref(), &command);
        let writes = run.changed.iter().any(|path| path.starts_with("src"));
        (!run.passed || case["writes"] != writes).then(|| format!("{}: {run:?}", case["id"]))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn faults_reported_in_other_guards_are_absent() {
    for case in read("reports.jsonl") {
        let mut project = Project::with(&format!("[policy.{}]", case["policy"].as_str().unwrap()));
        let cwd = case["input"]["cwd"].as_str().unwrap();
        if !cwd.starts_with('/') {
            // No Windows project exists here to hold a config, so the user's layer does.
            project.write("~/.config/denywins/denywins.toml", project.read("denywins.toml"));
            project.set_env("CLAUDE_PROJECT_DIR", cwd);
        }
        for (name, value) in case["env"].as_object().into_iter().flatten() {
            project.set_env(name, value.as_str().unwrap());
        }
        let mut payload = Project::payload("main", "Bash", "");
        payload.as_object_mut().unwrap().extend(case["input"].as_object().unwrap().clone());
        let (reply, verdict) = (project.send(&payload), case["verdict"].as_str().unwrap());
        assert!(reply.is(verdict, &[]), "{}: {reply:?}", case["source"]);
    }
}

#[test]
fn messages_name_the_part_at_fault() {
    let project = Project::with(CONFIG);
    project.call("main", "Bash", "ls && sed -i s/a/b/ src/app.py").expect("deny", &["src/app.py", "sed -i"]);
    project.call("main", "Bash", "ls; echo hi > \"$f\"").expect("ask", &["> \"$f\""]);
    project.call("main", "Bash", "ls\necho 'unclosed").expect("ask", &["does not parse"]);
    project.call("main", "Bash", "echo hi > \"build/$name\"").expect("pass", &[]);
}
