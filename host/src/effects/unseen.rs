//! Which commands may change files in ways that analysis does not see, and which would not work if confined.

use super::{Command, CommandId, Doubt, Effects, powershell};
use crate::paths::{Disk, FileKind, Repository, git_top_level};
use crate::syntax::options::lists;

/// The programs that run none of the project's code, and whose writes analysis reports. Any other is unseen, even if
/// some of its writes are known: a formatter loads plugins, and an interpreter libraries.
const UNDERSTOOD: [&str; 7] = [
    ": true false test [ [[ cd pushd popd dirs pwd eval command builtin exec noglob nocorrect - exit return break \
    continue export declare typeset local readonly unset set shopt shift read mapfile readarray let getopts echo printf \
    print trap alias unalias emulate setopt unsetopt wait umask ulimit hash disown type jobs",
    "env timeout gtimeout time nice ionice nohup setsid stdbuf flock xargs sudo doas su runuser pkexec ssh sshpass",
    "cp mv install ln link rm rmdir unlink mkdir touch mkfifo truncate chmod chown chgrp dd split csplit mktemp tee \
    sponge sed gsed awk gawk mawk patch apply_patch applypatch rsync scp curl wget find gfind fd fdfind",
    "tar zip unzip gzip gunzip bzip2 bunzip2 xz unxz zstd zcat bzcat xzcat zgrep",
    "cat tac head tail wc sort shuf uniq cut tr less more bat nl od xxd hexdump strings fold fmt column rev cmp comm \
    paste join diff base64 iconv envsubst jq yq grep egrep fgrep rg ag ls tree stat file du df md5sum sha1sum sha256sum \
    sha512sum shasum cksum",
    "basename dirname realpath readlink which whereis date seq expr bc yes sleep clear sync printenv nproc uuidgen uname \
    id groups whoami hostname uptime free ps pgrep pidof kill pkill lsof ss netstat ping dig nslookup host denywins",
    // Commands of cmd.exe.
    "dir where findstr copy move del ren md rd",
];
const SHELLS: &str = "sh bash zsh dash ksh ash mksh source . pwsh powershell cmd";
/// Scripts that only set a shell's variables.
const ACTIVATORS: &str = "activate env nvm.sh conda.sh sdkman-init.sh .bashrc .zshrc .profile .bash_profile .zprofile";
const SYSTEM_FOLDERS: [&str; 6] = ["/usr/", "/bin/", "/sbin/", "/opt/homebrew/", "/nix/store/", "C:/Program Files"];

/// The subcommands of git that work without writing its index.
const GIT_READERS: &str = "status diff log show blame grep shortlog describe whatchanged range-diff cherry reflog \
    rev-parse rev-list name-rev merge-base show-ref for-each-ref symbolic-ref ls-files ls-tree ls-remote cat-file \
    diff-tree diff-index diff-files check-ignore check-attr hash-object count-objects fsck var version help branch tag \
    notes remote config fetch push clone init archive bundle format-patch";
const GIT_WRITERS: &str = "add commit rm mv reset restore checkout switch stash merge pull rebase cherry-pick revert am \
    apply clean update-index read-tree checkout-index write-tree commit-tree update-ref merge-file gc prune repack \
    worktree submodule bisect sparse-checkout";
const FORGE_SUBCOMMANDS: &str = "api auth browse gist issue label mr pr release repo run search secret status variable \
    workflow ci";

/// They need a set-id program, which cannot gain rights in a user namespace.
const PRIVILEGED: &str = "sudo doas su runuser pkexec podman podman-compose buildah crontab at batch snap flatpak";
/// They leave a server behind, which would stay confined for everyone.
const MULTIPLEXERS: &str = "tmux screen zellij";
/// They have a server do their work, which confinement does not reach.
const DELEGATORS: &str = "docker docker-compose nerdctl systemd-run";

/// In the order of the call.
pub fn commands(effects: &Effects, disk: &Disk) -> Vec<CommandId> {
    let all = &effects.commands;
    let mut parts = vec![Parts::default(); all.len()];
    for command in all {
        if let Some(parent) = command.parent {
            parts[parent].has_children = true;
            parts[parent].follows_a_script |= command.script != all[parent].script;
        }
    }
    let doubted = effects.unresolved.iter().filter(|unresolved| matches!(unresolved.doubt, Doubt::Command));
    doubted.filter_map(|unresolved| unresolved.command).for_each(|id| parts[id].is_doubted = true);
    (0..all.len()).filter(|id| all[*id].remote.is_none() && !is_understood(&all[*id], parts[*id], disk)).collect()
}

/// What analysis found below a command.
#[derive(Clone, Copy, Default)]
struct Parts {
    has_children: bool,
    follows_a_script: bool,
    is_doubted: bool,
}

fn is_understood(command: &Command, parts: Parts, disk: &Disk) -> bool {
    let (program, first) = (command.program.as_str(), command.arguments.first().map_or("", String::as_str));
    let is_preloaded = command.environment.iter().any(|(name, _)| name == "LD_PRELOAD");
    match program {
        _ if parts.is_doubted || is_preloaded => false,
        _ if command.is_function || parts.follows_a_script => true,
        _ if !is_the_systems(command, disk) => false,
        _ if command.arguments == ["--version"] => true,
        "source" | "." if lists(ACTIVATORS, first.rsplit('/').next().unwrap_or(first)) => true,
        _ if lists(SHELLS, program) => parts.has_children || command.is_wrapper,
        "git" => {
            let is_known = |name| lists(GIT_READERS, name) || lists(GIT_WRITERS, name);
            (parts.has_children || command.subcommand().is_none_or(is_known)) && !command.runs_git_hooks(disk)
        }
        "gh" | "glab" => lists(FORGE_SUBCOMMANDS, first),
        _ => UNDERSTOOD.iter().any(|names| lists(names, program)) || powershell::is_understood(program),
    }
}

/// `./cat` may be any program, and so may `cat` on a `PATH` that the call has set.
fn is_the_systems(command: &Command, disk: &Disk) -> bool {
    let name = command.invoked_as.as_str();
    let locate = |path: &str| command.directory.join(path, disk.style);
    let is_system_file = |path: &str| SYSTEM_FOLDERS.iter().any(|folder| locate(path).as_str().starts_with(folder));
    if name.contains(['/', '\\']) {
        return is_system_file(name);
    }
    let search = command.environment.iter().filter(|(variable, _)| variable == "PATH");
    let mut places = search.flat_map(|(_, folders)| folders.split(':').take(16)).map(|one| format!("{one}/{name}"));
    let is_there = |path: &String| disk.kind(&locate(path)).is_some_and(|kind| kind != FileKind::Folder);
    places.find(is_there).is_none_or(|path| is_system_file(&path))
}

impl Command {
    pub fn needs_git_index(&self) -> bool {
        self.program == "git" && self.subcommand().is_some_and(|name| lists(GIT_WRITERS, name))
    }

    /// Whether it may move a checkout's files in a way that its accesses do not show.
    pub fn may_move_checkout(&self, disk: &Disk) -> bool {
        let words = || self.arguments.iter().map(String::as_str).collect::<Vec<_>>();
        match self.program.as_str() {
            "git" => match (self.subcommand(), self.line().operands.first().map(|at| self.arguments[*at].as_str())) {
                (Some("worktree" | "submodule"), Some(action)) => !lists("list status summary foreach", action),
                // Hook managers set unstaged work aside, and put it back.
                _ => self.runs_git_hooks(disk),
            },
            "gh" | "glab" => {
                matches!(words()[..], ["pr", "merge", ..] | ["repo", "sync", ..] | ["issue", "develop", ..])
            }
            _ => false,
        }
    }

    /// Whether it needs more than a confined command has, wherever it works. Root needs no set-id program.
    pub fn needs_freedom(&self, is_root: bool) -> bool {
        self.program == "denywins" || lists(MULTIPLEXERS, &self.program) || !is_root && lists(PRIVILEGED, &self.program)
    }

    pub fn works_through_a_server(&self) -> bool {
        lists(DELEGATORS, &self.program)
    }

    fn runs_git_hooks(&self, disk: &Disk) -> bool {
        let hooks: &[&str] = match self.subcommand() {
            Some("commit") => &["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"],
            Some("push") => &["pre-push"],
            _ => return false,
        };
        let top = git_top_level(disk, &self.works_in);
        top.and_then(|top| Repository::at(disk, &top)).is_some_and(|repository| repository.has_hook(disk, hooks))
    }
}
