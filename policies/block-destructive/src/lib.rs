//! Stops what cannot be undone.

mod branches;
mod databases;
mod devices;
mod git;
mod network;
mod trees;

use denywins_sdk::{
    Action, Agent, Canary, Capabilities, EventKind, Interest, PathSet, Policy, Probe, SettingsError, ToolCall, Verdict,
    export_policy,
};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct BlockDestructive {
    /// Folders that may be deleted whole, besides build output, caches and the temp folder.
    disposable: PathSet,
    /// The verdict on recursive deletes and discarded work below the project root.
    in_project: Action,
    /// Names or globs of branches that take no commits and no pushes.
    protected_branches: Vec<String>,
}

impl Default for BlockDestructive {
    fn default() -> Self {
        Self { disposable: PathSet::default(), in_project: Action::Ask, protected_branches: Vec::new() }
    }
}

const ASK_THE_USER: &str = "If it is really wanted, ask the user to do it.";

impl Policy for BlockDestructive {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[
        Interest::WriteTo("/dev"),
        Interest::WriteTo("/**/physicaldrive*"),
        Interest::Delete,
        Interest::Sql,
        Interest::UnresolvedCommand,
        Interest::Command("git"),
        Interest::Command("rm"),
        Interest::Command("deno"),
        Interest::Command("dropdb"),
        Interest::Command("mysqladmin"),
        Interest::Command("mariadb-admin"),
        Interest::Command("redis-cli"),
        Interest::Command("valkey-cli"),
        Interest::Command("mongo"),
        Interest::Command("mongosh"),
        Interest::Command("prisma"),
        Interest::Command("supabase"),
        Interest::Command("rails"),
        Interest::Command("rake"),
        Interest::Command("mkfs*"),
        Interest::Command("mke2fs"),
        Interest::Command("mkswap"),
        Interest::Command("wipefs"),
        Interest::Command("blkdiscard"),
        Interest::Command("shred"),
        Interest::Command("fdisk"),
        Interest::Command("sfdisk"),
        Interest::Command("sgdisk"),
        Interest::Command("parted"),
        Interest::Command("diskutil"),
    ];
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn validate(&self) -> Result<(), SettingsError> {
        self.protected_branches.iter().enumerate().try_for_each(|(index, branch)| {
            branches::check_pattern(branch)
                .map_err(|why| SettingsError::new(format!("protected-branches[{index}]"), why))
        })
    }

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let others = Self::EFFECTS.iter().copied().filter(|effect| *effect != Interest::Command("git"));
        self.protected_branches.is_empty().then(|| others.chain(git::ALWAYS_JUDGED).collect())
    }

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let trees = trees::Trees::new(self, call);
        let changes = call.changes().flat_map(|change| [devices::judge_write(&change), trees.judge(&change)]);
        let commands = call.commands().into_iter().map(|command| match command.program().as_str() {
            "git" => self.judge_git(&command),
            "rm" => trees::judge_remote(&command),
            "deno" => network::judge_deno(&command),
            program => Verdict::strictest([
                databases::judge_program(program, &command, self.in_project),
                devices::judge_program(program, &command),
            ]),
        });
        let queries = call.queries().into_iter().map(|query| databases::judge_query(&query));
        let unread = call.unresolved().into_iter().map(|doubt| network::judge(&doubt));
        Verdict::strictest(changes.chain(commands).chain(queries).chain(unread))
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        vec![
            Canary::new(
                "recursive delete outside the project",
                Probe::shell("rm -rf /denywins-canary/missing"),
                Probe::shell("rm -rf node_modules/denywins-canary"),
            ),
            Canary::new(
                "force push",
                Probe::shell("git push --force ./denywins-canary denywins-canary"),
                Probe::shell("echo git push --force"),
            ),
        ]
    }
}

export_policy!(BlockDestructive);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{Command, Event, configured, main_agent, sql};

    use super::*;

    fn verdict(settings: &str, lines: &str) -> &'static str {
        let call = Event { commands: lines.split(" && ").map(Command::new).collect(), ..Event::new("Bash") };
        configured::<BlockDestructive>(settings).unwrap().before_tool(&call.into(), &main_agent()).name()
    }

    #[test]
    fn pushes_are_judged_by_their_options_and_refspecs() {
        for (line, expected) in [
            ("git push -uf origin x", "deny"),
            ("git push origin +x", "deny"),
            ("git push --force-with-lease=x:abc", "ask"),
            ("git push origin :x", "ask"),
            ("git push -o force origin fix-force", "pass"),
            ("git push --force --dry-run", "pass"),
        ] {
            assert_eq!(verdict("{}", line), expected, "{line}");
        }
    }

    #[test]
    fn only_statements_count_in_sql() {
        for (text, dialect, expected) in [
            ("select 1; drop /* it */ table t", "postgres", "deny"),
            ("DO $x$ BEGIN TRUNCATE t; END $x$", "postgres", "deny"),
            ("/*!50000 DROP DATABASE d */", "mysql", "deny"),
            (r"SELECT '\'; DROP TABLE t; -- '", "postgres", "deny"),
            (r"SELECT '\'; DROP TABLE t; -- '", "mysql", "pass"),
            ("SELECT $$; DROP TABLE t$$", "postgres", "pass"),
            ("SELECT TRUNCATE(1.5, 0)", "mysql", "pass"),
            ("DELETE FROM t", "sqlite", "ask"),
            ("WITH x AS (SELECT 1 WHERE true) DELETE FROM t", "postgres", "ask"),
            ("WITH x AS (DELETE FROM t RETURNING id) SELECT * FROM x WHERE id = 1", "postgres", "ask"),
            ("WITH x AS (DELETE FROM t WHERE id IN (1) RETURNING id) SELECT * FROM x", "postgres", "pass"),
            ("/* a /* b */ c */ DROP TABLE t", "postgres", "deny"),
            ("/* a /* b */ DROP TABLE t; */ SELECT 1", "postgres", "pass"),
            ("DO $$ BEGIN EXECUTE 'DROP TABLE t'; END $$", "postgres", "deny"),
            ("DO $$ BEGIN RAISE NOTICE 'DROP TABLE t'; END $$", "postgres", "pass"),
            ("DELETE FROM t WHERE id = 1", "sqlite", "pass"),
        ] {
            let verdict = BlockDestructive::default().before_tool(&sql(text, Some(dialect)), &main_agent());
            assert_eq!(verdict.name(), expected, "{text}");
        }
    }

    #[test]
    fn a_branch_pattern_that_cannot_match_is_refused() {
        for branch in ["", "release/[", "main, master"] {
            let error = configured::<BlockDestructive>(&format!(r#"{{"protected-branches": ["main", "{branch}"]}}"#));
            assert_eq!(error.err().unwrap().setting, "protected-branches[1]");
        }
    }
}
