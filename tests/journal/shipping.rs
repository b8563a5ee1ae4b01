//! The manual's recipe for rsyslog, with the real one on loopback.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use super::{GUARD, JOURNAL};
use crate::harness::Project;

struct Rsyslog(Child);

impl Rsyslog {
    /// Debian's own config sets the work folder, and includes the recipe.
    fn start(project: &Project, name: &str, recipe: &str) -> Self {
        let folder = project.path(&format!("~/{name}"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("conf"), format!("$WorkDirectory {}\n{recipe}", folder.display())).unwrap();
        let mut command = project.command("/usr/sbin/rsyslogd");
        Self(command.arg("-n").arg("-f").arg(folder.join("conf")).arg("-i").arg(folder.join("pid")).spawn().unwrap())
    }
}

impl Drop for Rsyslog {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The file's lines, once it has so many different ones. After a new connection, rsyslog sends the last one again.
fn arrived(file: &Path, count: usize) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for _ in 0..1200 {
        lines = lines_of(&[file]);
        if lines.len() >= count {
            break;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    lines
}

/// Only whole lines, since one may be under way.
fn lines_of(files: &[&Path]) -> BTreeSet<String> {
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap_or_default()).collect();
    text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs rsyslog"]
fn the_recipe_ships_every_line_unchanged() {
    let collector = Project::new();
    let (homes, fleet) = (collector.path("~/homes"), collector.path("~/fleet"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let recipes = include_str!("../../docs/fleet.md").split("```rsyslog\n").skip(1).map(|rest| {
        let recipe = rest.split("```").next().unwrap().replace("10514", &port);
        let recipe = recipe
            .replace("/home/*", &format!("{}/*", homes.display()))
            .replace("/var/log/denywins", fleet.to_str().unwrap());
        recipe.replace("logs.example.com", "127.0.0.1").replace("0.0.0.0", "127.0.0.1")
    });
    let [sending, collecting] = <[String; 2]>::try_from(Vec::from_iter(recipes)).unwrap();
    let rule = |number| format!("[policy.rule{number}]\nuse = 'command-rules'\nsettings.deny = ['deploy']\n");
    let [ada, bo] = ["ada", "bo"].map(|user| {
        let mut project = Project::with(&(0..30).map(rule).chain([GUARD.to_owned()]).collect::<String>());
        project.set_env("USER", user);
        project.set_env("XDG_STATE_HOME", &format!("{}/{user}/.local/state", homes.display()));
        project
    });
    let journal = |user: &str| homes.join(user).join(&JOURNAL[2..]);

    // An entry from before rsyslog started, which also waits for the collector.
    ada.call("main", "Write", "src/é #012 %msg%.py").expect("deny", &[]);
    let _sender = Rsyslog::start(&collector, "sender", &sending);
    std::thread::sleep(Duration::from_secs(1));
    let _receiver = Rsyslog::start(&collector, "receiver", &collecting);
    let collected = fleet.join("fleet.jsonl");
    assert_eq!(arrived(&collected, 1), lines_of(&[&journal("ada")]));

    // A new user, a line far beyond rsyslog's usual limit, and a rotation.
    bo.call("main", "Bash", format!("deploy {}", "again ".repeat(1000))).expect("deny", &[]);
    assert!(journal("bo").metadata().unwrap().len() > 16_000);
    ada.call("main", "Bash", "ls");
    let rotated = journal("ada").with_file_name("journal.1.jsonl");
    fs::rename(journal("ada"), &rotated).unwrap();
    ada.call("main", "Bash", "deploy");

    assert_eq!(arrived(&collected, 4), lines_of(&[&rotated, &journal("ada"), &journal("bo")]));
    let summary = collector.denywins(&["log", "--summary", "--from", fleet.to_str().unwrap()]);
    summary.expect(0, &["4 entries", "Stopped: 3", "ada   2", "bo    1"]);
}
