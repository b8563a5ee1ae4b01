//! Stops an edit that switches a test off.

mod markers;
mod names;
mod stream_edit;

use std::cell::LazyCell;
use std::collections::BTreeSet;

use denywins_sdk::{
    Access, Agent, Canary, Capabilities, Effect, Manner, PathSet, Place, Policy, Probe, ToolCall, Verdict,
    export_policy, host,
};
use markers::{Language, Skip};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BlockSkip {}

/// How much of the edited files one call reads for context. Further edits are judged on their own text.
const CONTEXT_BYTES: usize = 2 << 20;
/// How many skips of one file are traced to their tests.
const TRACED_SKIPS: usize = 16;

impl Policy for BlockSkip {
    const EVENTS: &[&str] = &["before-tool"];
    const EFFECTS: &[&str] = markers::EFFECTS;
    const CAPABILITIES: Capabilities = Capabilities::NONE.read(&["/", "~", "."]);
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, _agent: &Agent) -> Verdict {
        let (project, mut context): (Project, _) = (LazyCell::new(|| PathSet::of(Place::Project)), CONTEXT_BYTES);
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
                    .find_map(|(before, after)| added(language, || before, &after))
            };
            if let Some(marker) = added_by(&write, language, &project, &mut context).or_else(&mut by_script) {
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
fn added_by(write: &Access, language: Language, project: &Project, context: &mut usize) -> Option<String> {
    let read = |path: String| host::read_file(&path).ok().flatten();
    let old = || read(write.real_path()).unwrap_or_default();
    // A test that is moved or copied keeps the skips that it had.
    let brought = || read(write.source().filter(|source| !is_own_test(source, write, project))?);
    let after = write.after().or_else(brought)?;
    match write.before() {
        Some(before) => {
            // Only the file shows what an edit joins, and whether it lies in a string or a comment.
            let whole = if *context > 0 { old() } else { String::new() };
            *context = context.saturating_sub(whole.len());
            if !before.is_empty() && whole.len() <= CONTEXT_BYTES && whole.contains(&before) {
                let new = whole.replacen(&before, &after, (CONTEXT_BYTES / after.len().max(1)).max(1));
                added(language, || whole, &new)
            } else {
                added(language, || before, &after)
            }
        }
        None if write.manner() == Some(Manner::Append) => added(language, String::new, &after),
        None => match write.source().filter(|source| is_own_test(source, write, project)) {
            Some(source) => added(language, || read(source).unwrap_or_default(), &after),
            None => added(language, old, &after),
        },
    }
}

type Project = LazyCell<PathSet>;

fn is_own_test(source: &str, write: &Access, project: &Project) -> bool {
    !write.exists() && project.contains(source)
}

fn added(language: Language, old: impl FnOnce() -> String, new: &str) -> Option<String> {
    let skips = language.skips(new);
    if skips.is_empty() {
        return None;
    }
    let old = old();
    let kept = language.skips(&old);
    // An `.only` switches off every other test, so it is no fair trade for a skip.
    let grows = |focuses| {
        let count = |skips: &[Skip]| skips.iter().filter(|skip| skip.focuses() == focuses).count();
        count(&skips) > count(&kept)
    };
    let skipped: BTreeSet<_> = kept.iter().map(Skip::test).collect();
    let mut fresh = skips.iter().filter(|skip| !skipped.contains(&skip.test()));
    let culprit = match [true, false].into_iter().find(|focuses| grows(*focuses)) {
        Some(focuses) => fresh.chain(&skips).find(|skip| skip.focuses() == focuses),
        // With no more skips than before, one may still have moved to a test that ran.
        None => fresh.by_ref().take(TRACED_SKIPS).find(|skip| skip.test().is_some_and(|test| old.contains(test))),
    };
    culprit.map(|skip| skip.marker.chars().take(60).collect())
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
