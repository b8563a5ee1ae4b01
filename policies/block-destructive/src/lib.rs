//! Saves what a call would destroy, and stops what cannot be undone.

mod branches;
mod databases;
mod devices;
mod elsewhere;
mod files;
mod git;
mod network;
mod objections;
mod places;
mod processes;
mod statements;

use denywins_sdk::databases::Change;
use denywins_sdk::{
    Action, Agent, Canary, Capabilities, EventKind, Interest, Loss, PathSet, Policy, Probe, SettingsError, ToolCall,
    Verdict, export_policy, host,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct BlockDestructive {
    /// Folders that may be deleted whole, besides build output, caches and the temp folder.
    disposable: PathSet,
    /// The verdict on recursive deletes and discarded work below the project root.
    in_project: InProject,
    /// The verdict on destruction that no copy can undo, as in a cloud, a cluster or a registry.
    elsewhere: Action,
    /// Whether what git could not bring back is copied before a call destroys it.
    save: bool,
    /// Names or globs of branches that take no commits and no pushes.
    protected_branches: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum InProject {
    /// Let it through, without a copy.
    Pass,
    /// Save the work and let it through. Ask if it cannot be saved.
    Save,
    /// Save the work and ask the user.
    Ask,
    /// Block it.
    Deny,
}

impl Default for BlockDestructive {
    fn default() -> Self {
        let (disposable, protected_branches) = Default::default();
        Self { disposable, in_project: InProject::Ask, elsewhere: Action::Ask, save: true, protected_branches }
    }
}

impl InProject {
    /// The verdict on a loss of which there is no copy.
    fn unsaved(self) -> Action {
        match self {
            Self::Pass => Action::Pass,
            Self::Save | Self::Ask => Action::Ask,
            Self::Deny => Action::Deny,
        }
    }
}

/// If a save fails, the host asks the user.
impl BlockDestructive {
    fn save(&self, loss: &Loss) {
        if self.save {
            host::save(loss);
        }
    }

    fn saves_folders(&self) -> bool {
        self.save && self.in_project != InProject::Pass
    }

    /// For what is probably not worth keeping.
    fn save_if_there_is_room(&self, loss: &Loss) -> Verdict {
        if self.saves_folders() && loss.can_be_saved() {
            host::save(loss);
        }
        Verdict::Pass
    }

    /// For a folder or uncommitted work. It is saved even under a denial, which a person may lift.
    fn save_and_judge(&self, loss: &Loss) -> Action {
        if self.saves_folders() {
            host::save(loss);
        }
        if self.in_project == InProject::Save { Action::Pass } else { self.in_project.unsaved() }
    }
}

const ASK_THE_USER: &str = "If it is really wanted, ask the user to do it.";

impl Policy for BlockDestructive {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[
        Interest::WriteTo("/dev"),
        Interest::WriteTo("/**/physicaldrive*"),
        Interest::Overwrite,
        Interest::Delete,
        Interest::Sql,
        Interest::UnresolvedCommand,
        Interest::Command("git"),
        Interest::CommandWith("rm", &[]),
        Interest::CommandWith("deno", &["http"]),
    ];
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn effects() -> Vec<Interest<'static>> {
        let tables = [elsewhere::effects(), denywins_sdk::databases::effects(Change::Resets)];
        [Self::EFFECTS, databases::EFFECTS, devices::EFFECTS, processes::EFFECTS, &tables.concat()].concat()
    }

    fn validate(&self) -> Result<(), SettingsError> {
        if self.in_project == InProject::Save && !self.save {
            return Err(SettingsError::new(
                "save",
                "`in-project = \"save\"` would let work go without a copy: drop one of the two",
            ));
        }
        self.protected_branches.iter().enumerate().try_for_each(|(index, branch)| {
            branches::check_pattern(branch)
                .map_err(|why| SettingsError::new(format!("protected-branches[{index}]"), why))
        })
    }

    fn narrowed_effects(&self) -> Option<Vec<Interest<'_>>> {
        let others = Self::effects().into_iter().filter(|effect| *effect != Interest::Command("git"));
        self.protected_branches.is_empty().then(|| others.chain(git::ALWAYS_JUDGED).collect())
    }

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let files = files::Files::new(self, call);
        // Nothing is skipped after a denial, since all must be saved if a person lets the call through.
        let mut objections = objections::Objections::default();
        let mut add = |verdict| objections.add(verdict);
        for change in call.changes() {
            add(devices::judge_write(&change));
            add(files.judge(&change));
        }
        for command in call.commands() {
            let program = command.program();
            add(match program.as_str() {
                "git" => self.judge_git(&command, files.places()),
                "rm" => elsewhere::judge_remote_rm(&command),
                "deno" => network::judge_deno(&command),
                _ => Verdict::strictest([
                    databases::judge_program(&program, &command, self),
                    devices::judge_program(&program, &command),
                    processes::judge(&program, &command, self.elsewhere),
                ]),
            });
            add(elsewhere::judge(&command, self.elsewhere));
        }
        call.queries().iter().for_each(|query| add(databases::judge_query(query, self.elsewhere)));
        call.unresolved().iter().for_each(|doubt| add(network::judge(doubt)));
        objections.verdict()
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
            ("DELETE FROM t WHERE 1 = 1", "sqlite", "ask"),
            ("UPDATE t SET a = (SELECT b FROM u WHERE c)", "postgres", "ask"),
            ("UPDATE t SET a = 1 WHERE true", "postgres", "ask"),
            ("UPDATE t SET a = 1 WHERE true AND id = 2", "postgres", "pass"),
            ("WITH x AS (SELECT 1) UPDATE t SET a = 1", "postgres", "ask"),
            ("UPDATE t JOIN u ON t.id = u.id SET a = 1", "mysql", "pass"),
            ("INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET a = 1", "postgres", "pass"),
            ("INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", "mysql", "pass"),
            ("MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN UPDATE SET a = 1", "postgres", "pass"),
            ("SELECT * FROM t FOR UPDATE", "postgres", "pass"),
            ("GRANT SELECT (a), UPDATE (b) ON t TO app", "postgres", "pass"),
            ("CREATE TRIGGER g AFTER UPDATE ON t BEGIN UPDATE n SET a = 1; DELETE FROM m; END", "sqlite", "pass"),
            ("CREATE TRIGGER g AFTER UPDATE ON t BEGIN SELECT 1; END; DELETE FROM m", "sqlite", "ask"),
            (
                "CREATE TEMP TABLE t (a int); UPDATE t SET a = 1; DELETE FROM t; TRUNCATE t; DROP TABLE t",
                "postgres",
                "pass",
            ),
            ("CREATE TEMPORARY TABLE IF NOT EXISTS t AS SELECT 1; DROP TABLE IF EXISTS t", "mysql", "pass"),
            ("DROP TABLE pg_temp.t", "postgres", "pass"),
            ("CREATE TEMP TABLE t (a int); DROP TABLE t, users", "postgres", "deny"),
            ("CREATE TEMP TABLE t (a int); DROP TABLE public.t", "postgres", "deny"),
            ("CREATE TEMP TABLE t (a int); DROP TABLE t.users", "postgres", "deny"),
            ("CREATE TEMP TABLE t (a int); DROP TABLE t; DROP TABLE t", "postgres", "deny"),
            ("DROP TABLE t; CREATE TEMP TABLE t (a int)", "postgres", "deny"),
            ("BEGIN; CREATE TEMP TABLE t (a int); ROLLBACK; DROP TABLE t", "postgres", "deny"),
            ("CREATE TEMP TABLE t (a int) ON COMMIT DROP; DROP TABLE t", "postgres", "deny"),
            ("CREATE TEMPORARY TABLE t (a int); DROP TEMPORARY TABLE t; DROP TABLE t", "mysql", "deny"),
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
