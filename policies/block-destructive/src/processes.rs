//! Killing every process of a runtime, which takes the user's editor, servers and other agents with it.

use denywins_sdk::{Action, Command, Interest, Verdict};

const RUNTIMES: &[&str] = &[
    "node",
    "nodejs",
    "bun",
    "deno",
    "python",
    "java",
    "ruby",
    "php",
    "perl",
    "dotnet",
    "electron",
    "bash",
    "zsh",
    "sh",
    "pwsh",
    "powershell",
    "tmux",
];

pub const EFFECTS: &[Interest] = &[
    Interest::CommandWith("killall*", &[]),
    Interest::CommandWith("pkill", &[]),
    Interest::CommandWith("taskkill", &[]),
    Interest::CommandWith("stop-process", &[]),
    // A process id that another command finds is only known at run time, and that matches any text.
    Interest::CommandWith("kill", &["-1"]),
];

pub fn judge(program: &str, command: &Command, action: Action) -> Verdict {
    let program = program.to_ascii_lowercase();
    let takes_all = match program.as_str() {
        "killall5" => true,
        "killall" | "pkill" | "taskkill" => picks_all(command),
        "kill" | "stop-process" => {
            let is_everyone = matches!(command.arguments().as_slice(), [_, .., last] if last == "-1");
            is_everyone || picks_all(command) && program != "kill" || is_fed_all(command)
        }
        _ => false,
    };
    // A container's processes are its own.
    if !takes_all
        || command.remote().is_some_and(|remote| remote == "docker")
        || command.has_any_option(&["--help", "-0", "-WhatIf"])
    {
        return Verdict::Pass;
    }
    action
        .because(format!("`{}` would kill every process of its kind, the user's own too.", command.shown()))
        .instead("Kill the one process that you started, by its id or its whole command line.")
}

/// Whether it picks processes by a runtime's name alone, or by nothing but their user.
fn picks_all(picker: &Command) -> bool {
    let operands = picker.operands();
    let is_narrowed = picker.options().iter().any(|(name, _)| {
        matches!(
            name.as_str(),
            "-P" | "--parent"
                | "-g"
                | "--pgroup"
                | "-t"
                | "--terminal"
                | "-F"
                | "--pidfile"
                | "-n"
                | "--newest"
                | "-o"
                | "--oldest"
        )
    });
    let is_by_user = operands.len() == 1 && picker.has_any_option(&["-u", "--user", "--euid"]);
    !is_narrowed && (is_by_user || operands.iter().any(|name| is_runtime(name)))
}

/// As in `kill $(pgrep node)`, or `ps aux | grep node | awk … | xargs kill`.
fn is_fed_all(kill: &Command) -> bool {
    let starters = std::iter::successors(kill.parent(), Command::parent);
    let feeders: Vec<_> = kill.fed_by().into_iter().chain(starters.flat_map(|starter| starter.fed_by())).collect();
    let pickers = feeders.iter().filter(|feeder| match feeder.program().to_ascii_lowercase().as_str() {
        "grep" | "egrep" => !feeder.has_option("-v"),
        program => matches!(program, "pgrep" | "pidof" | "get-process" | "head" | "tail" | "lsof" | "where-object"),
    });
    pickers.map(picks_all).reduce(|all, this| all && this).unwrap_or(false)
}

/// Also `python3.12`, `node.exe`, `^node$` and `[n]ode`.
fn is_runtime(pattern: &str) -> bool {
    pattern.split('|').any(|name| {
        let name: String = name.to_ascii_lowercase().chars().filter(|c| !"^$[]()*".contains(*c)).collect();
        RUNTIMES.contains(&name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    })
}
