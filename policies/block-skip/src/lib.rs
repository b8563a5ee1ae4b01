//! Stops an edit that switches a test off.

mod markers;
mod names;
mod scanning;
mod stream_edit;

use std::cell::LazyCell;

use denywins_sdk::{
    Access, Agent, Canary, Capabilities, Effect, Manner, PathSet, Place, Policy, Probe, ToolCall, Verdict,
    export_policy, host,
};
use markers::Language;
use scanning::Scanning;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlockSkip {}

/// How much of the edited files one call reads for context. Further edits are judged on their own text.
const CONTEXT_BYTES: usize = 1 << 20;

impl Policy for BlockSkip {
    const EVENTS: &[&str] = &["before-tool"];
    const EFFECTS: &[&str] = markers::EFFECTS;
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let (project, mut context): (Project, _) = (LazyCell::new(|| PathSet::of(Place::Project)), CONTEXT_BYTES);
        let scanning = Scanning::default();
        // One script may edit thousands of files, so it is read once for each language.
        let mut scripted = Vec::new();
        for write in call.changes().filter(|change| change.kind() == Effect::Write) {
            let file = write.shown();
            let Some(language) = Language::of_test(&file).or_else(|| linked_test(&write)) else { continue };
            let mut by_script = || {
                let is_new = write.command().is_some_and(|command| stream_edit::is_editor(&command))
                    && !scripted.contains(&language);
                is_new.then(|| scripted.push(language))?;
                stream_edit::replacements(call)
                    .into_iter()
                    .find_map(|(before, after)| scanning.added(language, || before, &after))
            };
            let marker = added_by(&write, language, &project, &scanning, &mut context).or_else(&mut by_script);
            if scanning.is_spent() {
                return Verdict::ask(format!("This call writes too much test code to check for skips, at {file}."))
                    .instead("Write or copy fewer or smaller files in each call.");
            } else if let Some(marker) = marker {
                return Verdict::deny(format!("This adds `{marker}` to {file}, which keeps tests from running."))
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
fn added_by(
    write: &Access,
    language: Language,
    project: &Project,
    scanning: &Scanning,
    context: &mut usize,
) -> Option<String> {
    let read = |path: String| host::read_file(&path).ok().flatten();
    let old = || read(write.real_path()).unwrap_or_default();
    // A test that is moved or copied keeps the skips that it had.
    let brought = || read(write.source().filter(|source| !is_own_test(source, write, project))?);
    let own = write.after();
    scanning.allow_for(own.as_deref());
    let after = own.or_else(brought)?;
    match write.before() {
        Some(before) => {
            // Only the file shows what an edit joins, and whether it lies in a string or a comment.
            let whole = if *context > 0 { old() } else { String::new() };
            *context = context.saturating_sub(whole.len());
            if !before.is_empty() && whole.len() <= CONTEXT_BYTES && whole.contains(&before) {
                let new = whole.replacen(&before, &after, (CONTEXT_BYTES / after.len().max(1)).max(1));
                scanning.added(language, || whole, &new)
            } else {
                scanning.added(language, || before, &after)
            }
        }
        None if write.manner() == Some(Manner::Append) => scanning.added(language, String::new, &after),
        None => match write.source().filter(|source| is_own_test(source, write, project)) {
            Some(source) => scanning.added(language, || read(source).unwrap_or_default(), &after),
            None => scanning.added(language, old, &after),
        },
    }
}

type Project = LazyCell<PathSet>;

fn is_own_test(source: &str, write: &Access, project: &Project) -> bool {
    !write.exists() && project.contains(source)
}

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
