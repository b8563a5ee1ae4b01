//! What the policies that replace people's scripts cost: on an edit, and on calls that do not concern them.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::FIVE;
use super::calls::{self, Call};
use super::subject::{Subject, Timed};

/// None of them concerns a call of the mix, apart from its edits.
pub const THREE: &str = r#"
[policy.content-rules]
settings.deny = ['\bconsole\.log\(', '\bbreakpoint\(']
[policy.network-rules]
settings.only = ["code.example"]
[policy.run-checks]
settings.paths = ["**/*.ts"]
grant.run.lint = "true"
"#;

/// Each shape stands ten times, with another word.
const SHAPES: [&str; 5] =
    [r"\bWORD\s*\(", r"(?i)#\s*WORD\b", r"^\s*(import|from)\s+WORD", r"WORD_[A-Z0-9]{16}", r"\.WORD\(\w+,"];
const WORDS: [&str; 10] =
    ["eval", "breakpoint", "pdb", "fixme", "pickle", "system", "skip", "legacy", "secret", "sleep"];

pub fn subjects(hook: impl Fn(&str, &str, Vec<Call>) -> Result<Subject>) -> Result<Vec<Subject>> {
    let rules =
        Vec::from_iter(SHAPES.iter().flat_map(|shape| WORDS.map(|word| format!("'{}'", shape.replace("WORD", word)))));
    let table = |name: usize, rules: &[String]| {
        format!("[policy.r{name}]\nuse = 'content-rules'\nsettings.deny = [{}]\n", rules.join(", "))
    };
    let (together, apart) = (table(0, &rules), rules.chunks(1).enumerate().map(|(name, one)| table(name, one)));
    let edit = |added: &str| {
        let new = format!("def total_500(cart):\n    {added}\n    cart.refresh()\n");
        calls::call(
            "Edit",
            json!({ "file_path": "PROJECT/lib.py", "old_string": "def total_500(cart):\n", "new_string": new }),
        )
    };
    let plain = edit("assert cart.items");
    let mut subjects = Vec::new();
    for (name, config, call) in [
        ("a whole Edit of a file of 2,000 lines", String::new(), plain.clone()),
        ("the same, with 50 content rules in one table", together.clone(), plain.clone()),
        ("the same, in 50 tables", apart.collect(), plain),
        ("in one table, where five rules' word is in the new text", together, edit("cart.evaluate()")),
    ] {
        let subject = hook(name, &format!("{FIVE}{config}"), vec![call])?.timing(Timed::Whole);
        let functions = (0..1000).map(|number| format!("def total_{number}(cart):\n    return sum(cart.prices)\n"));
        fs::write(subject.project.join("lib.py"), functions.collect::<String>())?;
        subjects.push(subject);
    }
    for (name, config) in [
        ("five policies", FIVE.to_owned()),
        ("with content-rules, network-rules and run-checks too", format!("{FIVE}{THREE}")),
    ] {
        subjects.push(hook(&format!("the whole mix, {name}"), &config, calls::mix())?.timing(Timed::Whole));
    }
    Ok(subjects)
}
