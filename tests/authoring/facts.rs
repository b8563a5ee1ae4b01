//! What a policy sees, in each language. `probe.rs`, `probe.py` and `probe.js` deny with it as JSON.

use serde_json::{Value, json};

use crate::harness::Project;
use crate::unseen::shell::{Shell, USER};

/// The probe's table, which may read only `note`.
pub const TABLE: &str = "settings.commands = ['git push --force', 'CI=* make test']\ngrant.read = ['note']";

/// A shell line, a JSON pointer into what is seen of it, and the value there. `§` is an unknown part.
#[rustfmt::skip]
const SHELL: &[(&str, &str, &str)] = &[
    ("git -C docs push --force-with-l=main -uv origin x", "/command/options", r#"[["--force-with-lease","main"],["--set-upstream",null],["--verbose",null]]"#),
    ("git -C docs push -o ci.skip origin x", "/command/operands", r#"["origin","x"]"#),
    ("git -C docs push", "/command/subcommand", r#""push""#),
    ("git -C docs push", "/command/folder", r#""/home/dev/project/docs""#),
    ("rm --forc a", "/command/forces", "true"),
    ("rm -- -f", "/command/forces", "false"),
    ("/usr/bin/git push origin -f", "/command/hit", r#"["git push --force",true]"#),
    ("git $(pick) --force", "/command/hit", r#"["git push --force",false]"#),
    ("git stash push --force", "/command/hit", "null"),
    ("make test", "/command/tests", "[true,true,true]"),
    ("./make test", "/command/tests", "[false,false,false]"),
    ("git push -v --force", "/command/tests", "[false,true,false]"),

    ("ls", "/git", r#"{"top":"/home/dev/project","branch":"main","remotes":[["origin","https://code.example/@team/site.git"],["origin","git@code.example:team/site.git"]]}"#),
    ("git switch -c topic && git commit", "/command/git/branch", r#""topic""#),
    ("git switch -c topic && echo > a", "/access/git/branch", r#""topic""#),
    ("git switch --detach && git commit", "/command/git/branch", "null"),
    ("git switch $(pick) && git commit", "/command/git/branch", r#""§""#),
    ("git -C ../linked commit", "/command/git/branch", r#""linked""#),
    ("cd / && ls", "/command/git", "null"),

    ("cat docs/api.md", "/access/choice", "null"),
    ("cat docs/ap*", "/access/choice", r#"["/home/dev/project/docs",["ap*"],null]"#),
    ("bash -c 'd=docs; cat $d/ap*'", "/access/by", r#""glob""#),
    ("find docs -name 'ap*' | xargs rm", "/access/choice", r#"["/home/dev/project/docs",["ap*"],"find"]"#),
    ("rm $(git ls-files docs)", "/access/by", r#""git""#),
    ("wc $(git ls-files docs); cat docs/api.md", "/access/by", r#""name""#),
    ("cat ../linked/docs/api.md", "/access/path", r#""docs/api.md""#),
    ("grep -r --include='*.md' x docs", "/access/names", r#"["*.md"]"#),
    ("echo a > b", "/access/redirect", "true"),
    ("touch b", "/access/redirect", "false"),

    ("printf 'one\\nnew\\ntwo\\n' > note", "/access/added", r#"[[2,"new\n"]]"#),
    ("echo three >> note", "/access/added", r#"[[3,"three\n"]]"#),
    ("echo three >> note; sed -i s/one/1/ note", "/access/texts", r#"["one\ntwo\nthree\n","1\ntwo\nthree\n"]"#),
    ("make > note", "/access/added", "null"),
    // The grant does not cover these files, whatever the way to them.
    ("echo a >> hidden", "/access/texts", "[null,null]"),
    ("cp hidden note", "/access/texts", r#"["one\ntwo\n",null]"#),
    ("cat hidden > note", "/access/texts/1", "null"),
    ("cat hidden > note", "/access/added", "null"),

    ("rm -r src-old", "/access/loss", r#"[true,[],[],1,true,""]"#),
    ("git restore docs", "/access/loss", r#"[false,["/home/dev/project/docs/guide.md"],[],0,true,"docs/guide.md"]"#),
    ("rm -r build", "/access/loss", r#"[true,[],[],0,true,""]"#),
    ("rm -r build", "/access/ignored", "true"),
    ("rm -r docs", "/access/ignored", "false"),
    ("git branch -D feature", "/command/loss/2", r#"["refs/heads/feature"]"#),

    ("cat .env", "/exposures/0/what", r#"["show","file",["API_KEY"],"/home/dev/project/.env","API_KEY in .env"]"#),
    ("grep -r API_KEY .", "/exposures/0/by", r#"["grep","grep",true,true]"#),
    ("grep -r API_KEY .", "/exposures/0/exclusion", r#""--exclude=.env""#),
    ("cp .env docs/.env", "/exposures/0/write", r#"["docs/.env",true,true]"#),
    ("cp .env build/a", "/exposures/0/write", r#"["build/a",false,false]"#),
    ("cat hidden", "/exposures/0/what/4", r#""lines of hidden""#),
    ("cut -d= -f1 .env", "/exposures", "[]"),
    ("login made-up-value-1", "/command/operands", r#"["§************"]"#),

    ("ls; ssh -p 23 dev@A.example", "/connection", r#"["a.example",23,"ssh",false,"ssh",1]"#),
    ("curl \"$url\"", "/connection/0", "null"),
    ("echo a > b", "/access/given", "true"),
    ("make > b", "/access/given", "false"),

    ("sqlite3 :memory: 'select 1'", "/in-memory", "true"),
    ("sqlite3 a.db 'select 1'", "/in-memory", "false"),
];

fn seen(project: &Project, payload: &Value) -> Value {
    let reply = project.send(payload);
    let json = reply.text.lines().find(|line| line.starts_with('{')).unwrap_or_else(|| panic!("{reply:?}"));
    let json = json.replace(project.home.to_str().unwrap(), "/home/dev").replace('…', "§").replace("\\uf8ff", "§");
    serde_json::from_str(&json).unwrap()
}

/// The project's config must hold the probe, with [`TABLE`].
#[track_caller]
pub fn assert_all_are_seen(project: &Project) {
    project.write("note", "one\r\ntwo\r\n");
    project.write("hidden", "made-up\n");
    project.write(".env", "API_KEY=made-up-value-1\n");
    project.sh("git remote add origin https://user:made-up@code.example/@team/site.git
        git remote set-url --push origin git@code.example:team/site.git
        git worktree add --quiet -b linked ../linked");
    let wrong = SHELL.iter().filter_map(|(line, pointer, expected)| {
        let found = seen(project, &Project::payload("main", "Bash", *line));
        let is_right = found.pointer(pointer) == Some(&serde_json::from_str(expected).unwrap());
        (!is_right).then(|| format!("{line}: {pointer} is {:?}", found.pointer(pointer).map(Value::to_string)))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);

    let edit = json!({ "file_path": project.path("note"), "old_string": "two", "new_string": "two\nthree" });
    assert_eq!(seen(project, &Project::payload("main", "Edit", edit))["access"]["added"], json!([[3, "three"]]));

    let mut ran = Project::payload("main", "after:Bash", "make > note");
    ran["tool_response"] = json!({ "stdout": "built", "stderr": "" });
    let found = seen(project, &ran);
    assert_eq!((&found["result"], &found["access"]["texts"]), (&json!(["built", false]), &json!(["", "one\ntwo\n"])));
    ran["tool_response"]["stdout"] = "with made-up-value-1".into();
    assert_eq!(seen(project, &ran)["result"][0], "with [masked:API_KEY]");
    let reply = project.feed(&["hook"], project.localise(&ran.to_string()).as_bytes()).json();
    assert_eq!(reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"], "with [masked:API_KEY]");
    for (line, added) in [("echo one > note", json!(null)), ("echo two >> note", json!([[0, "two\n"]]))] {
        assert_eq!(seen(project, &Project::payload("main", "after:Bash", line))["access"]["added"], added, "{line}");
    }
    let mut failed = Project::payload("main", "after:Bash", "false");
    (failed["hook_event_name"], failed["error"]) = ("PostToolUseFailure".into(), "Exit code 1".into());
    assert_eq!(seen(project, &failed)["result"], json!(["Exit code 1", true]));

    let found = seen(project, &Project::payload("main", "Prompt", "Ship it"));
    assert_eq!((&found["prompt"], &found["git"]["branch"]), (&json!("Ship it"), &json!("main")));

    assert_it_restrains(project);

    // The probe denies every call, and what it saves is only copied for one that may run.
    assert_eq!(project.denywins(&["undo", "--list", "--json"]).json()["saves"], json!([]));
    project.configure(&project.read("denywins.toml").replace(TABLE, &format!("mode = 'ask'\n{TABLE}")));
    project.call("main", "Bash", "rm note").expect("ask", &[]);
    project.sh("rm note; denywins undo last");
    assert_eq!(project.read("note"), "one\r\ntwo\r\n");
}

#[track_caller]
fn assert_it_restrains(project: &Project) {
    project.sh("ln -s /usr/bin/touch ~/restrained");
    project.call("main", "Bash", "~/restrained docs/a").expect("deny", &["Unconfined"]);
    let shell = Shell::start(project, USER);
    let (_, reply) = shell.call("main", "~/restrained docs/a tests/a");
    let told = ["ran with docs read-only", "Leave the docs.", "tests/a (new) changed", "Leave the tests."];
    reply.expect("deny", &told);
    assert!(!project.path("docs/a").exists());
    shell.before("main", "git switch feature; ~/restrained").reply.expect("deny", &["Mixed with git switch feature"]);
}
