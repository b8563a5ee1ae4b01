//! What programs do with their arguments.
//!
//! Most are a row in `rows` or `wrappers`. Those with a language of their own have a file each.

mod archives;
mod arguments;
mod awk;
mod copy;
mod download;
mod editors;
mod files;
mod filters;
mod find;
mod git;
mod packages;
mod patch;
mod print;
mod remote;
mod rows;
mod scripts;
mod search;
mod sed;
mod sync;
mod table;
mod walk;
mod workspaces;
mod wrappers;
mod xargs;

pub use self::arguments::Arguments;
use self::arguments::lists;
pub use self::copy::transfer;
pub use self::print::{printf, which};
pub use self::scripts::script_text;
use super::invocation::Invocation;
use super::partial;
use crate::effects::{database, inline, powershell};

/// Programs with subcommands, and which of their own options take a value.
const GLOBAL_OPTIONS: &[(&str, &str)] = &[
    ("git", "-C -c --git-dir --work-tree --namespace --config-env --attr-source"),
    ("docker podman nerdctl", "-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey"),
    ("docker-compose podman-compose", remote::COMPOSE_OPTIONS),
    (
        "kubectl oc",
        "-n --namespace --context --kubeconfig --cluster --user -s --server --token --as -v --request-timeout",
    ),
    ("helm", "-n --namespace --kube-context --kubeconfig"),
    ("npm", "-C --prefix -w --workspace --registry --loglevel --userconfig --cache"),
    ("pnpm", "-C --dir -F --filter --filter-prod --workspace-concurrency --registry --loglevel --reporter"),
    ("yarn bun", "--cwd --registry -F --filter"),
    ("cargo", "-C -Z --config --color"),
    ("go", "-C"),
    ("uv poetry pdm", "-C --directory -P --project --python --cache-dir --config-file --color"),
    ("pip pip3", "--python --proxy --log --cache-dir --timeout"),
    ("gh glab", "-R --repo"),
    ("aws", "--profile --region --output --endpoint-url --query --color"),
    ("gcloud", "--project --account --configuration --format --verbosity"),
    ("wrangler", "-c --config -e --env --cwd"),
    ("systemctl", "-H --host -M --machine -t --type"),
    ("make gmake", "-C --directory -f --file"),
    ("ruff", "--config"),
    ("apt apt-get", "-o -c -t"),
    ("terraform tofu terragrunt pulumi az brew dotnet deno gem bundle composer rustup svn hg jj denywins", ""),
];

fn valued_global_options(program: &str) -> Option<&'static str> {
    GLOBAL_OPTIONS.iter().find(|(names, _)| lists(names, program)).map(|(_, valued)| *valued)
}

/// How many leading arguments are options of the program rather than of its subcommand.
pub fn global_options(program: &str, arguments: &[String]) -> usize {
    let count = valued_global_options(program).map_or(0, |valued| arguments::first_operand(arguments, valued));
    if count < arguments.len() { count } else { 0 }
}

/// Programs that print some of their input.
const FILTERS: &str = "head tail grep egrep rg sort uniq cat tee cut tr sed awk tac";
/// Programs that print something about their input.
const VIEWERS: &str = "wc less more jq column nl fold";

/// Whether the text piped to a program can matter, given whether its own output does.
pub fn needs_input(program: &str, output_matters: bool) -> bool {
    !lists(VIEWERS, program) && (output_matters || !lists(FILTERS, program))
}

pub fn run(invoked_as: &str, it: &mut Invocation) {
    let program = it.program.clone();
    let is_reader = !needs_input(&program, false) || lists("echo printf ls pwd basename dirname date find", &program);
    it.analysis.has_acted |= !is_reader;
    if !partial::is_known(&program) {
        return scripts::unknown_program(it);
    }
    let reads_code =
        |it: &mut Invocation| scripts::run_directly(invoked_as, it) || database::read(it) || inline::read(it);
    if it.reading_code(reads_code) || powershell::read(it) {
        return;
    }
    // Homebrew names the GNU tools `gsed`, `gcp` and so on.
    let gnu = program.strip_prefix('g').filter(|name| lists("sed cp mv rm ln tar find xargs grep awk install", name));
    match gnu.unwrap_or(&program) {
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "mksh" | "fish" => scripts::shell(it),
        name @ ("cp" | "mv" | "install" | "ln" | "link" | "ditto") => copy::run(name, it),
        "rm" | "rimraf" | "trash" | "trash-put" | "del-cli" => files::remove(it),
        "chmod" | "chown" | "chgrp" | "chattr" | "chflags" => files::permit(it),
        "dd" => files::dd(it),
        "sd" => editors::replace(it),
        "split" | "csplit" => files::split(it),
        "rename" | "prename" | "file-rename" => files::rename(it),
        "mktemp" => files::temporary(it),
        "rsync" | "scp" => sync::run(it),
        "sed" => sed::run(it),
        "awk" | "mawk" | "nawk" => awk::run(it),
        "ed" | "ex" | "vi" | "vim" | "nvim" => editors::run(it),
        "git" => git::run(it),
        "find" => find::run(it),
        "fd" | "fdfind" => find::fd(it),
        "xargs" => xargs::run(it),
        "parallel" => xargs::parallel(it),
        "zargs" => xargs::zargs(it),
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" => search::run(it),
        "ls" => search::list(it),
        "tar" | "bsdtar" => archives::tar(it),
        "zipfile" | "tarfile" => archives::module(it),
        "at" | "batch" => scripts::run_input(it, &[]),
        "tmux" => wrappers::tmux(it),
        "unzip" => archives::unzip(it),
        "zip" => archives::zip(it),
        "7z" | "7za" | "7zz" | "unrar" | "jar" | "ar" | "cpio" => archives::other(it),
        name if archives::compress(name, it) => {}
        "patch" => patch::run(it),
        "apply_patch" | "applypatch" => patch::agent(it),
        "curl" => download::curl(it),
        "wget" => download::wget(it),
        "ssh" => remote::ssh(it),
        name if print::run(name, it) || filters::run(name, it) => {}
        _ if workspaces::run(it) || wrappers::run(it) || remote::run(it) || packages::run(it, None) => {}
        _ => table::run(it),
    }
}
