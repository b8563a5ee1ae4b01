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
