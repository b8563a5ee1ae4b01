//! The configs in docs/recipes.md do what the page says.

use crate::harness::Project;

/// The config under a heading of the page.
pub fn recipe(heading: &str) -> String {
    let page = include_str!("../../docs/recipes.md").replace("\r\n", "\n");
    let (_, section) = page.split_once(&format!("\n## {heading}\n")).unwrap();
    section.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0.to_owned()
}

#[track_caller]
fn check(heading: &str, calls: &[[&str; 4]]) {
    let project = Project::with(&recipe(heading));
    for [verdict, caller, tool, input] in calls {
        let reply = project.call(caller, tool, *input);
        assert_eq!(reply.verdict, *verdict, "{caller} {tool} {input}: {reply:?}");
    }
}

#[test]
fn no_role_can_delegate_its_way_out() {
    check(
        "Four roles",
        &[
            ["pass", "subagent:reviewer", "Grep", "src"],
            ["deny", "subagent:reviewer", "Agent", "implementer"],
            ["pass", "subagent:implementer", "Edit", "src/app.py"],
            ["deny", "subagent:implementer", "Edit", "README.md"],
            ["deny", "subagent:implementer", "Agent", "general-purpose"],
            ["deny", "subagent:implementer", "Workflow", ""],
            ["pass", "subagent:tester", "Bash", "make test 2>&1 | tail"],
            ["deny", "subagent:tester", "Bash", "make generate"],
            ["deny", "subagent:tester", "Write", "Makefile"],
            ["pass", "main:coordinator", "Agent", "tester"],
            ["deny", "main:coordinator", "Agent", "fork"],
        ],
    );
}

#[test]
fn an_action_is_its_owners_alone() {
    check(
        "One owner for each action",
        &[
            ["pass", "subagent:team-ads", "Bash", "ads update"],
            ["deny", "subagent:team-ads", "Bash", "git push"],
            ["pass", "subagent:team-site", "Bash", "npx wrangler deploy"],
            ["deny", "subagent:general-purpose", "Bash", "ads update"],
            ["deny", "main", "Bash", "npx wrangler@latest deploy"],
            ["pass", "main", "Bash", "ads report"],
        ],
    );
}

#[test]
fn house_commands_are_rewritten_denied_and_approved() {
    check(
        "House commands",
        &[
            ["rewrite", "main", "Bash", "pip install mkdocs"],
            ["deny", "subagent:coder", "Bash", "pip install twine && twine upload dist/*"],
            ["approve", "main", "Bash", "git log --oneline | head"],
            ["pass", "main", "Bash", "git add ."],
        ],
    );
}

#[test]
fn the_tests_cannot_be_put_out_of_the_way() {
    check(
        "Done means the tests pass",
        &[
            ["deny", "main", "Edit", "Makefile"],
            ["deny", "main", "Bash", "rm tests/test_app.py"],
            ["deny", "main", "Bash", "echo '@unittest.skip' >> tests/test_app.py"],
            ["pass", "main", "Edit", "tests/test_app.py"],
            ["pass", "main", "Edit", "src/app.py"],
        ],
    );
}

#[test]
fn the_strict_src_guard_gives_no_benefit_of_the_doubt() {
    check(
        "A strict src guard",
        &[
            ["deny", "main", "Bash", "echo x > \"$target\""],
            ["deny", "main", "Bash", "git switch feature"],
            ["deny", "subagent:general-purpose", "Write", "src/app.py"],
            ["pass", "subagent:coder", "Bash", "echo x > \"$target\""],
            ["pass", "main", "Bash", "echo x > \"docs/$name\""],
            ["pass", "main", "Bash", "git diff src"],
        ],
    );
}

#[test]
fn the_database_reader_has_no_other_way_to_the_database() {
    let reader = "subagent:db-reader";
    check(
        "A database reader",
        &[
            ["pass", reader, "Bash", "PGHOST=db psql -c 'SELECT * FROM users' | head"],
            ["pass", reader, "Bash", "psql -f sql/report.sql > /tmp/report.txt"],
            ["pass", reader, "Bash", "echo 'SELECT 1' | sqlite3 app.db"],
            ["pass", reader, "Read", "sql/report.sql"],
            ["deny", reader, "Bash", "psql -c 'DELETE FROM users'"],
            ["deny", reader, "Bash", "python3 scripts/codegen.py"],
            ["deny", reader, "Bash", r"psql -c '\! python3 fix.py'"],
            ["deny", reader, "Bash", "echo > app.db"],
            ["deny", reader, "Agent", "general-purpose"],
        ],
    );
}

/// With the programs of this machine on its PATH.
fn with_tools(headings: &[&str]) -> Project {
    let mut project = Project::with(&String::from_iter(headings.iter().map(|heading| recipe(heading))));
    project.set_env("PATH", &std::env::var("PATH").unwrap());
    project
}

#[test]
#[ignore = "needs ruff"]
fn an_edit_is_formatted_and_then_linted() {
    let project = with_tools(&["Lint and report", "Format after each edit"]);
    project.write("src/new.py", "x=1;y=2\n");
    project.call("main", "after:Write", "src/new.py").expect("quiet", &[]);
    assert_eq!(project.read("src/new.py"), "x = 1\ny = 2\n");
    project.write("src/new.py", "import os\n");
    project.call("main", "after:Bash", "echo import os > src/new.py").expect("told", &["src/new.py:1:8: F401"]);
}

#[test]
#[ignore = "needs make"]
fn a_push_waits_for_the_tests() {
    let project = with_tools(&["Tests before push"]);
    project.write("Makefile", "test: ; @echo 2 failed; test -e green\n");
    project.call("main", "Bash", "git push -u origin HEAD").expect("deny", &["2 failed"]);
    project.write("green", "");
    project.call("main", "Bash", "gh pr create --fill").expect("quiet", &[]);
}

#[test]
fn rules_on_branches_text_and_hosts_stop_only_what_they_name() {
    for (heading, stopped, safe) in [
        ("No edits on main", "sed -i s/a/b/ src/app.py", "git switch -c fix && sed -i s/a/b/ src/app.py"),
        ("No debugging statements", "echo '    breakpoint()' >> src/app.py", "echo '# See the debugger' >> src/app.py"),
        ("Commit message rules", "git commit -am 'WIP: cart'", "git commit -am 'Add the cart'; echo wip"),
        ("Allowed hosts", "git clone https://github.com.example/x", "git clone git@github.com:team/x"),
    ] {
        check(heading, &[["deny", "main", "Bash", stopped], ["pass", "main", "Bash", safe]]);
    }
}

#[test]
fn a_briefing_and_a_warning_reach_the_model() {
    let project = Project::with(&(recipe("A briefing at the start") + &recipe("A warning only")));
    project.call("main", "SessionStart", "").expect("told", &["Change the port", "## main", " M src/util.py"]);
    project.call("main", "Bash", "grep -rn TODO .").expect("told", &["Prefer rg"]);
    project.call("main", "Bash", "ps | grep x").expect("quiet", &[]);
}

#[test]
fn the_tests_on_the_testing_page_pass() {
    let page = include_str!("../../docs/testing.md").replace("\r\n", "\n");
    let project = Project::with(&["No edits on main", "Tests before push", "A warning only"].map(recipe).concat());
    project.write("denywins.test.toml", page.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0);
    project.denywins(&["test"]).expect(0, &["4 passed, 0 failed"]);
}
