//! content-rules, also where the text only shows once the call has run.

use serde_json::json;

use crate::harness::{Project, run_scenarios};
use crate::unseen::shell::{AS_IT_IS, Shell};

const NO_LOGS: &str = "[policy.content-rules]\nmessage = 'Use the logger.'\nsettings.deny = ['console\\.log\\(']\n";

#[test]
fn only_new_text_counts() {
    run_scenarios("rules/content.toml");
}

#[test]
fn what_a_program_has_written_is_checked_afterwards() {
    let project = Project::with(NO_LOGS);
    project.write("src/a.js", "start()\nconsole.log('uncommitted')\n");
    project.write("~/reversed", ")2(gol.elosnoc\n");
    let shell = Shell::unprepared(&project, AS_IT_IS);
    shell.works("main", "rev src/a.js | rev | perl -pe 's/^/  /' > src/t.js && mv src/t.js src/a.js");
    let (_, reply) = shell.call("main", "rev ~/reversed >> src/a.js");
    reply.expect("told", &["src/a.js:3 has got text that matches", "Take that text out again.\nUse the logger."]);
    shell.works("main", "date >> src/a.js");

    // The client reports the folder that the command has moved to.
    let mut call = shell.before("main", "cd src && rev ~/reversed > b.js");
    let ran = shell.run(&call.text);
    call.payload["cwd"] = "/home/dev/project/src".into();
    for _hook in 0..2 {
        shell.after(&call, &ran).expect("told", &["\nsrc/b.js:1"]);
    }
    assert_eq!(project.sh("grep -rl uncommitted ~/.local/state || true").stdout, "");
}

#[test]
fn a_call_without_a_clue_loads_no_policy() {
    let project = Project::with(NO_LOGS);
    let asked = |tool, input| {
        project.call("main", tool, input);
        project.denywins(&["log", "--json"]).stdout.lines().count()
    };
    let before = asked("Bash", json!("ls"));
    assert_eq!([asked("after:Edit", json!("src/app.py")), asked("Prompt", json!("Hello"))], [before; 2]);
    assert_eq!(asked("after:Bash", json!("make > a")), before + 1);
}

#[test]
fn large_texts_and_costly_expressions_stay_within_the_limits() {
    let rules: Vec<_> = (0..48).map(|number| format!(r"'\bbanned_{number}\b'")).collect();
    let project = Project::with(&format!(
        "[policy.content-rules]\nsettings.deny = ['(a+)+$x', '.*[^A-Z]\\d{{9}}', {}]\n",
        rules.join(", ")
    ));
    let text = format!("{}\n{}", "a".repeat(200_000), "let é = total(1)\n".repeat(100_000));
    let write = |text: String| json!({ "file_path": "/home/dev/project/big.js", "content": text });
    project.call("main", "Write", write(text.clone())).expect("quiet", &[]);
    project.call("main", "Write", write(text.clone() + "banned_47\n")).expect("deny", &["big.js:100002"]);

    project.write("big.js", text.repeat(5) + "end()\n");
    let edit = json!({ "file_path": "/home/dev/project/big.js", "old_string": "end()", "new_string": "banned_3" });
    project.call("main", "Edit", edit).expect("deny", &["big.js:500006"]);
    project.call("main", "Bash", "cp big.js /tmp/copy.js").expect("quiet", &[]);
    project.call("main", "after:Bash", "./generate > big.js").expect("quiet", &["big.js could not be checked"]);
}

#[test]
fn fifty_expressions_with_no_plain_text_search_a_large_write() {
    let rules = Vec::from_iter((20..70).map(|length| format!(r"'\b[A-Z]{{{length}}}\b'")));
    let project = Project::with(&format!("[policy.content-rules]\nsettings.deny = [{}]\n", rules.join(", ")));
    let write = |text: String| json!({ "file_path": "/home/dev/project/big.js", "content": text });
    for line in ["let é = total(1)\n", "\n", "a\n"] {
        let text = line.repeat(500_000 / line.len());
        project.call("main", "Write", write(text.clone())).expect("quiet", &[]);
        let place = format!("big.js:{}", text.lines().count() + 1);
        project.call("main", "Write", write(format!("{text}é {}\n", "X".repeat(69)))).expect("deny", &[&place]);
    }
}

#[test]
fn replay_does_not_take_text_that_was_left_out_for_harmless() {
    let project = Project::with("[policy.block-destructive]\n");
    project.call("main", "Write", json!({ "file_path": "/home/dev/project/a.js", "content": "console.log(1)" }));
    project.call("main", "Read", "a.js");
    project.configure(NO_LOGS);
    assert!(project.denywins(&["replay"]).stdout.contains("1 would not, 1 cannot be judged"));
}
