//! `options.txt` against the programs that it describes.

use std::process::Command;

use denywins::syntax::command_line::CommandLine;

use crate::harness::{Project, Ran};

const TABLE: &str = include_str!("../../host/src/syntax/options.txt");
const LACKS_VALUE: [&str; 3] = ["requires a value", "requires an argument", "requires parameter"];
const UNKNOWN: [&str; 4] = ["unknown option", "unrecognized option", "is unknown", "is ambiguous"];

/// These take the next word if there is one, and do not complain if there is none.
const LENIENT: [&str; 8] =
    ["--contains", "--no-contains", "--merged", "--no-merged", "--points-at", "--cacheinfo", "--filter", "--help"];

/// Whether the program says that the option lacks a value. `None` if this version has no such option.
fn wants_value(mut command: Command, option: &str) -> Option<bool> {
    let said = Ran::from(command.arg(option).output().ok()?).stderr;
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    (!says(&UNKNOWN)).then(|| says(&LACKS_VALUE))
}

/// Only options that we say take a value are tried: given none, the program stops before it does anything.
#[test]
#[ignore = "needs git and the GNU tools"]
fn an_option_that_takes_the_next_word_does_so_in_the_real_program() {
    let (project, mut tried, mut wrong) = (Project::new(), 0, Vec::new());
    for (names, options) in TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "))
    {
        let words: Vec<_> = names.split(", ").next().unwrap().split(' ').collect();
        let valued = options.split(' ').filter_map(|entry| entry.strip_suffix('=')?.rsplit('|').next());
        for option in valued.filter(|option| option.starts_with("--") && !LENIENT.contains(option)) {
            let mut command = project.command(words[0]);
            command.args(&words[1..]);
            match wants_value(command, option) {
                Some(true) => tried += 1,
                Some(false) => wrong.push(format!("{} {option}", words.join(" "))),
                None => {}
            }
        }
    }
    assert!(wrong.is_empty() && tried > 400, "{tried} were right, and these were not: {wrong:?}");
}

#[test]
fn abbreviations_and_clusters_are_read_as_the_program_reads_them() {
    for (line, expected) in [
        ("git branch --del --force x", "--delete --force | x"),
        ("git restore --stage a", "--staged | a"),
        ("git commit -am --amend", "--all --message=--amend |"),
        ("git push --force --no-force", "--no-force |"),
        ("git commit --un", "--untracked-files |"),
        ("git -c a=b clean -fdx -- -n", "--force -d -x | -n"),
        ("rm a --recur -f", "--recursive --force | a"),
        ("sed --in=.bak -ne p a", "--in-place=.bak --quiet --expression=p | a"),
        ("timeout -s KILL 5 rm -f", "--signal=KILL | 5 rm -f"),
        ("xargs --max-lines rm", "--max-lines | rm"),
        ("deploy --env prod -rf", "--env -rf | prod"),
    ] {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        let parsed = CommandLine::parse(&words[0], &words[1..]);
        let options = parsed.options.iter().map(|option| match &option.value {
            Some(value) => format!("{}={value}", option.name),
            None => option.name.clone(),
        });
        let operands = parsed.operands.iter().map(|index| words[index + 1].clone());
        assert_eq!(options.chain(["|".to_owned()]).chain(operands).collect::<Vec<_>>().join(" "), expected, "{line}");
    }
}
