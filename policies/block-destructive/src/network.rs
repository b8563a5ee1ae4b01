//! Running code that nobody has seen, straight from the network.

use denywins_sdk::{Command, Effect, Unresolved, Verdict};

const DOWNLOADERS: &[&str] = &[
    "curl",
    "wget",
    "fetch",
    "http",
    "https",
    "xh",
    "aria2c",
    "nc",
    "ncat",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
];

pub fn judge(doubt: &Unresolved) -> Verdict {
    let Some(command) = doubt.command().filter(|_| doubt.kind() == Effect::Command) else { return Verdict::Pass };
    let is_downloader = |source: &Command| DOWNLOADERS.contains(&source.program().to_ascii_lowercase().as_str());
    // In `curl … | sudo sh`, the pipe may be recorded on the wrapper.
    match doubt.command().into_iter().flat_map(Command::involved).skip(1).find(is_downloader) {
        Some(source) => refuse(&command, &format!("what `{}` downloads", source.shown())),
        None if command.arguments().iter().any(|code| evaluates_a_download(code)) => refuse(&command, "a download"),
        None => Verdict::Pass,
    }
}

pub fn judge_deno(command: &Command) -> Verdict {
    let words = command.subcommand_and_operands();
    let mut operands = words.iter().skip_while(|word| *word == "run");
    match operands.next().filter(|script| is_address(script)) {
        Some(address) => refuse(command, address),
        None => Verdict::Pass,
    }
}

fn is_address(word: &str) -> bool {
    word.starts_with("https://") || word.starts_with("http://")
}

fn evaluates_a_download(code: &str) -> bool {
    let has = |signs: &[&str]| signs.iter().any(|sign| code.contains(sign));
    has(&["https://", "http://"]) && has(&["exec(", "eval(", "DownloadString("])
}

fn refuse(command: &Command, code: &str) -> Verdict {
    Verdict::deny(format!("`{}` would run {code} as code, unseen.", command.program()))
        .instead("Download it to a file and read it, then run it in a later call; or use a package manager.")
}
