//! Stops what keeps tests and commit hooks from running.

mod conditions;
mod hooks;
mod markers;
mod names;
mod scanning;
mod suite;

use std::cell::LazyCell;
use std::collections::BTreeMap;

use denywins_sdk::{
    Access, Action, Agent, Canary, Capabilities, Command, Effect, EventKind, Interest, Manner, PathSet, Place, Policy,
    Probe, ToolCall, UNKNOWN, Verdict, export_policy, host,
};
use markers::Language;
use scanning::{Added, Scanning};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct BlockSkip {
    /// The verdict on a skip with a condition, in a test that is new.
    conditional: Action,
    /// The verdict on a call that keeps git's commit hooks from running.
    commit_hooks: Action,
    /// The verdict on a test file that gets a name or a place where it no longer runs.
    renames: Action,
}

impl Default for BlockSkip {
    fn default() -> Self {
        Self { conditional: Action::Ask, commit_hooks: Action::Ask, renames: Action::Ask }
    }
}

const FIX_IT: &str = "Fix the code or the test. If it cannot pass, leave it failing and tell the user why.";

impl BlockSkip {
    fn judge_skips(&self, changes: &[Access]) -> Verdict {
        let project: Project = LazyCell::new(|| PathSet::of(Place::Project));
        let (scanning, mut verdicts) = (Scanning::default(), Vec::new());
        for write in changes.iter().filter(|change| change.kind() == Effect::Write) {
            // A `tests` folder above the project does not make its files tests.
            let path = write.relative_path().unwrap_or_else(|| write.path());
            let Some(language) = Language::of_test(&path).or_else(|| linked_test(write)) else { continue };
            let added = added_by(write, language, &project, &scanning);
            if scanning.is_spent() {
                let reason = format!("This call writes too much test code to check for skips, at {}.", write.shown());
                verdicts.push(Verdict::ask(reason).instead("Write or copy fewer or smaller files in each call."));
                break;
            }
            match added {
                Some(Added { marker, is_conditional_in_new_test: false }) => {
                    let reason = format!("This adds `{marker}` to {}, which keeps tests from running.", write.shown());
                    return Verdict::deny(reason).instead(FIX_IT);
                }
                Some(Added { marker, .. }) => verdicts.push(
                    (self.conditional.because(format!(
                        "This adds `{marker}` to a new test in {}, which then may not run.",
                        write.shown()
                    )))
                    .instead("Make the test run everywhere, or tell the user why it cannot."),
                ),
                None => {}
            }
        }
        Verdict::strictest(verdicts)
    }

    fn judge_renames(&self, changes: &[Access]) -> Option<Verdict> {
        let moves =
            |kind| changes.iter().filter(move |change| change.kind() == kind && change.manner() == Some(Manner::Move));
        // Only what is moved has its path from the project root. The files in a folder are listed where they arrive.
        let starts: BTreeMap<_, _> =
            moves(Effect::Delete).filter_map(|moved| Some((moved.path(), moved.relative_path()?))).collect();
        let was_in_suite = |source: String| {
            let mut ends = source.match_indices('/').map(|(slash, _)| slash).chain([source.len()]);
            let old = ends.find_map(|end| Some(format!("{}{}", starts.get(&source[..end])?, &source[end..])));
            old.is_some_and(|old| suite::is_in_suite(&old))
        };
        let is_in_suite = |arrival: &Access| arrival.relative_path().is_some_and(|path| suite::is_in_suite(&path));
        let arrival =
            moves(Effect::Write).find(|arrival| arrival.source().is_some_and(was_in_suite) && !is_in_suite(arrival))?;
        let reason =
            format!("`{}` takes a test out of the suite: as {} it would not run.", arrival.origin(), arrival.shown());
        Some(self.renames.because(reason).instead(FIX_IT))
    }

    fn judge_hooks(&self, call: &ToolCall, changes: &[Access]) -> Option<Verdict> {
        let temp = LazyCell::new(|| PathSet::of(Place::Temp));
        let by_command = |command: Command| {
            let how = hooks::bypass_by(&command).filter(|_| !temp.contains(&command.works_in()))?;
            Some(format!("`{}` keeps git's hooks from running, {how}.", command.shown()))
        };
        let by_change = || {
            let change = changes.iter().find(|change| hooks::is_removed_by(change) && !temp.holds(change))?;
            Some(format!("`{}` takes away the git hook {}.", change.origin(), change.shown()))
        };
        let reason = call.commands().into_iter().find_map(by_command).or_else(by_change)?;
        Some(
            self.commit_hooks
                .because(reason)
                .instead("Let the hooks run, and fix what they report. If they are wrong, tell the user."),
        )
    }
}

impl Policy for BlockSkip {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn effects() -> Vec<Interest<'static>> {
        [markers::EFFECTS, hooks::EFFECTS].concat()
    }

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let changes: Vec<_> = call.changes().collect();
        let others = [self.judge_renames(&changes), self.judge_hooks(call, &changes)];
        Verdict::strictest([self.judge_skips(&changes)].into_iter().chain(others.into_iter().flatten()))
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let write = |call| Probe::write("denywins-canary.test.js", &format!("{call}('canary', () => {{}})\n"));
        vec![Canary::new("skip a test", write("it.skip"), write("it"))]
    }
}

fn linked_test(write: &Access) -> Option<Language> {
    Some(write.real_path())
        .filter(|real| *real != write.path())
        .and_then(|real| Language::of_test(real.rsplit('/').next()?))
}

/// A skip that the write adds.
fn added_by(write: &Access, language: Language, project: &Project, scanning: &Scanning) -> Option<Added> {
    let old = || write.old_text().unwrap_or_default();
    // A test that is moved or copied keeps the skips that it had.
    let own_test = write.source().filter(|source| !write.exists() && project.contains(source));
    let after = write.after();
    scanning.allow_for(after.as_deref());
    match (write.before(), after, own_test) {
        // Only the whole file shows whether the edit completes a marker, or lies in a string or a comment.
        (Some(_), Some(_), _) if let Some(new) = scanning.context(|| write.new_text()) => {
            scanning.added(language, old, &new)
        }
        // A `sed` pattern may end before the call's bracket, as in `s/it/xit/`. We do not know what a group
        // matched, but it is often the name before `.skip`.
        (Some(before), Some(after), _) if write.command().is_some() => {
            scanning.added_in_part(language, before + "(", &(after.replace(UNKNOWN, "it") + "("))
        }
        (Some(before), Some(after), _) => scanning.added_in_part(language, before, &after),
        (None, Some(after), _) if write.manner() == Some(Manner::Append) && write.exists() => {
            scanning.added_in_part(language, String::new(), &after)
        }
        (None, Some(after), _) if write.manner() == Some(Manner::Append) => {
            scanning.added(language, String::new, &after)
        }
        (None, Some(after), Some(source)) => {
            scanning.added(language, || host::read_file(&source).ok().flatten().unwrap_or_default(), &after)
        }
        (None, Some(after), None) => scanning.added(language, old, &after),
        (_, None, None) if write.source().is_some() || write.manner() == Some(Manner::Restore) => {
            scanning.added(language, old, &write.new_text()?)
        }
        (_, None, _) => None,
    }
}

type Project = LazyCell<PathSet>;

export_policy!(BlockSkip);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::{edit, main_agent, put_file, write};

    use super::*;

    fn verdict(call: &ToolCall) -> &'static str {
        BlockSkip::default().before_tool(call, &main_agent()).name()
    }

    #[test]
    fn every_language_has_its_markers() {
        for (file, skip, harmless) in [
            ("a.test.js", "it.skip('a', f)", "rows.skip(1)"),
            ("a.test.ts", "test.describe\n  .only('a', f)", "// it.only('a', f)"),
            ("a.spec.js", "xit('a', f)", "process.exit(1)"),
            ("a.spec.js", "fit('a', f)", "fit(points)"),
            ("a.test.js", "it['skip']('a', f)", "lint(`\nit.skip('a')`)"),
            ("a.test.js", "test('a', { skip: true }, f)", "find({ skip: true })"),
            ("test_a.py", "@pytest.mark.skipif(True)", "'''\n@pytest.mark.skip\n'''"),
            ("test_a.py", "self.skipTest('x')", "reader.skip(1)"),
            ("test_a.py", "@skip('x')", "skip = 1"),
            ("src/a.rs", "fn f<'a>() {}\n#[ignore = \"x\"]", "let ignore = r##\"\"#[ignore]\"##;"),
            ("src/a.rs", "#[cfg_attr(all(), ignore)]", "walk(path, ignore)"),
            ("a_test.go", "t.Skipf(\"x\")", "reader.Skip(1)"),
            ("ATest.java", "@org.junit.Ignore", "stream.skip(1)"),
            ("ATest.java", "@Disabled(\"x\")", "import org.junit.jupiter.api.Disabled;"),
            ("ATests.cs", "[Theory(Skip = \"x\")]", "new Page { Skip = 1 }"),
            ("ATests.cs", "[Test, Ignore(\"x\")]", "rows.Skip(1); map.Ignore();"),
            ("a_spec.rb", "  skip 'x'", "skip = 1"),
            ("a_spec.rb", "it 'a', :focus do", "expect(job).to be pending"),
        ] {
            assert_eq!(verdict(&write(file, skip)), "deny", "{skip}");
            assert_eq!(verdict(&write(file, harmless)), "pass", "{harmless}");
            assert_eq!(verdict(&edit(file, skip, "")), "pass", "{skip}");
        }
    }

    #[test]
    fn a_condition_softens_a_skip_only_in_a_new_test() {
        for (file, test, guarded) in [
            (
                "test_a.py",
                "def test_a():\n  f()\n",
                "@pytest.mark.skipif(os.name == 'nt', reason='x')\ndef test_a():\n  f()\n",
            ),
            (
                "test_b.py",
                "def test_a():\n  f()\n",
                "def test_a():\n  if not has_gpu():\n    pytest.skip('x')\n  f()\n",
            ),
            ("test_c.py", "def test_a():\n  f()\n", "np = pytest.importorskip('numpy')\ndef test_a():\n  f()\n"),
            ("a.test.js", "it('a', f)\n", "it.skipIf(process.env.CI)('a', f)\n"),
            ("b.test.js", "test('a', () => {\n})\n", "test('a', () => {\n  test.skip(isMobile, 'x')\n})\n"),
            (
                "a_test.go",
                "func TestA(t *T) {\n}\n",
                "func TestA(t *T) {\n\tif testing.Short() {\n\t\tt.Skip()\n\t}\n}\n",
            ),
            ("a.rs", "#[test]\nfn a() {}\n", "#[test]\n#[cfg_attr(windows, ignore)]\nfn a() {}\n"),
            ("ATest.java", "@Test\nvoid a() {}\n", "@DisabledOnOs(WINDOWS)\n@Test\nvoid a() {}\n"),
            ("a_spec.rb", "it 'a' do\nend\n", "it 'a' do\n  skip 'x' unless linux?\nend\n"),
        ] {
            assert_eq!(verdict(&write(file, guarded)), "ask", "{guarded}");
            put_file(file, test);
            assert_eq!(verdict(&write(file, guarded)), "deny", "{guarded}");
        }
        put_file("test_d.py", "def test_a():\n  f()\n");
        let new = "  f()\n@unittest.skipUnless(HAS_X, 'x')\ndef test_b():\n  g()\n";
        assert_eq!(verdict(&edit("test_d.py", "  f()\n", new)), "ask");
        assert_eq!(verdict(&edit("test_d.py", "  f()\n", &new.replace("HAS_X", "False"))), "deny");
        assert_eq!(verdict(&edit("test_d.py", "  f()\n", &format!("  pytest.skip()\n{new}"))), "deny");
    }

    #[test]
    fn a_skip_may_stay_but_not_move() {
        put_file("a.test.js", "it.skip('old', f)\nit('new', f)\n");
        assert_eq!(verdict(&write("a.test.js", "it.skip('renamed', f)\nit('new', g)\n")), "pass");
        assert_eq!(verdict(&write("a.test.js", "it('old', f)\nit.skip('new', f)\n")), "deny");
        assert_eq!(verdict(&write("a.test.js", "it.only('old', f)\nit('new', f)\n")), "deny");
        assert_eq!(verdict(&edit("a.test.js", "('new'", ".skip('new'")), "deny");
    }

    #[test]
    fn any_cut_of_a_text_can_be_scanned() {
        let text = "\u{FEFF}é'\\é\"\\é r#\"é /*é*/ `é\\` '''é @é.skip('é #[é";
        for file in ["a.test.js", "test_a.py", "a.rs", "a_test.go", "ATest.java", "ATests.cs", "a_spec.rb"] {
            for (at, _) in text.char_indices() {
                assert_eq!([&text[..at], &text[at..]].map(|cut| verdict(&edit(file, cut, cut))), ["pass"; 2]);
            }
        }
    }
}
