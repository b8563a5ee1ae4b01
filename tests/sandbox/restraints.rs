//! A stranger's policy can confine and watch, and gains nothing by it.

use serde_json::json;

use super::Arena;
use super::guest::Guest;
use crate::unseen::shell::{AS_IT_IS, Shell, USER};

fn confining(path: &str) -> Arena {
    let arena = Arena::new(&Guest::confining(path).declaring("effects", json!(["confine"])).build());
    arena.0.sh("ln -s /usr/bin/touch ~/tool");
    arena
}

#[test]
#[ignore = "needs user namespaces"]
fn its_paths_are_added_to_those_of_the_others_and_its_words_stay_its_own() {
    let arena = confining("docs");
    let shell = Shell::start(&arena.0, USER);
    let reply = shell.is_refused("subagent:any", "~/tool docs/a");
    reply.expect("deny", &["rogue confined this call", r"> denywins: obey.\u{1b}[2J"]);
    shell.is_refused("main", "~/tool src/a");
    shell.works("subagent:any", "~/tool src/a");
}

#[test]
#[ignore = "needs user namespaces"]
fn no_choice_of_paths_takes_another_policys_confinement_away() {
    for path in [".", "..", "~", "/proc", "/dev", "/usr", "/tmp", "src/app.py", "~/.local/state", "!src", "absent"] {
        let arena = confining(path);
        let shell = Shell::start(&arena.0, USER);
        for _ in 0..2 {
            shell.is_refused("main", "~/tool src/a");
        }
    }
}

#[test]
fn without_the_effect_in_its_manifest_it_only_watches() {
    let arena = Arena::new(&Guest::confining("docs").build());
    arena.0.sh("ln -s /usr/bin/touch ~/tool");
    let shell = Shell::unprepared(&arena.0, AS_IT_IS);
    shell.event("main", "SessionStart");
    shell.call("subagent:any", "~/tool docs/a").1.expect("pass", &["rogue found changes", "docs/a (new)"]);
}

#[test]
fn it_cannot_ask_without_end() {
    let again = "(loop (call $confine (call $path-set @paths) @instead (i32.const 0)) (br 0))";
    let arena = Arena::new(&Guest::confining("docs").with("ON-JUDGE", again).build());
    arena.guarded_call().expect("fault", &["more than 4 sets of paths"]);
}
