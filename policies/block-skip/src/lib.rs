//! Stops an edit that switches a test off.

mod markers;
mod names;
mod scanning;

use std::cell::LazyCell;

use denywins_sdk::{
    Access, Agent, Canary, Capabilities, Effect, EventKind, Interest, Manner, PathSet, Place, Policy, Probe, ToolCall,
    UNKNOWN, Verdict, export_policy, host,
};
use markers::Language;
use scanning::Scanning;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlockSkip {}

impl Policy for BlockSkip {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = markers::EFFECTS;
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let project: Project = LazyCell::new(|| PathSet::of(Place::Project));
        let scanning = Scanning::default();
        for write in call.changes().filter(|change| change.kind() == Effect::Write) {
            // A `tests` folder above the project does not make its files tests.
            let path = write.relative_path().unwrap_or_else(|| write.path());
            let Some(language) = Language::of_test(&path).or_else(|| linked_test(&write)) else { continue };
            let marker = added_by(&write, language, &project, &scanning);
            if scanning.is_spent() {
                return Verdict::ask(format!(
                    "This call writes too much test code to check for skips, at {}.",
                    write.shown()
                ))
                .instead("Write or copy fewer or smaller files in each call.");
            } else if let Some(marker) = marker {
                return Verdict::deny(format!(
                    "This adds `{marker}` to {}, which keeps tests from running.",
                    write.shown()
                ))
                .instead("Fix the code or the test. If it cannot pass, leave it failing and tell the user why.");
            }
        }
        Verdict::Pass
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

/// The marker of a skip that the write adds.
fn added_by(write: &Access, language: Language, project: &Project, scanning: &Scanning) -> Option<String> {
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
            scanning.added(language, || before + "(", &(after.replace(UNKNOWN, "it") + "("))
        }
        (Some(before), Some(after), _) => scanning.added(language, || before, &after),
        (None, Some(after), _) if write.manner() == Some(Manner::Append) => {
            scanning.added(language, String::new, &after)
        }
        (None, Some(after), Some(source)) => {
            scanning.added(language, || host::read_file(&source).ok().flatten().unwrap_or_default(), &after)
        }
        (None, Some(after), None) => scanning.added(language, old, &after),
        (_, None, None) if write.source().is_some() => scanning.added(language, old, &write.new_text()?),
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
        BlockSkip {}.before_tool(call, &main_agent()).name()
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
            ("src/a.rs", "#[cfg_attr(unix, ignore)]", "walk(path, ignore)"),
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
