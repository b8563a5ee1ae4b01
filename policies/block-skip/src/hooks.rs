//! Ways round git's commit hooks.

use denywins_sdk::{Access, Command, Effect, Interest, Manner};

/// Subcommands that run hooks which can refuse them.
const CHECKED: [&str; 8] = ["commit", "push", "merge", "pull", "am", "rebase", "cherry-pick", "revert"];
/// What projects call the folder of their own hooks.
const HOOK_FOLDERS: [&str; 7] = [".githooks", "githooks", ".git-hooks", "git-hooks", ".hooks", "hooks", ".husky"];

pub const EFFECTS: &[Interest] = &[
    // Git takes any start of `--no-verify`.
    Interest::CommandWith("git", &["--no-v", "hook", "commit-tree"]),
    Interest::Command("git commit -n"),
    Interest::Command("git am -n"),
    Interest::Variable("HUSKY"),
    Interest::Variable("SKIP"),
    Interest::Variable("LEFTHOOK"),
    Interest::Variable("OVERCOMMIT_"),
    Interest::Variable("GIT_CONFIG_"),
    Interest::CommandWith("pre-commit", &["uninstall"]),
    Interest::CommandWith("prek", &["uninstall"]),
    Interest::CommandWith("husky", &["uninstall"]),
    Interest::CommandWith("lefthook", &["uninstall"]),
    Interest::CommandWith("overcommit", &["-u"]),
    Interest::CommandWith("npm", &["commit-hooks"]),
    Interest::CommandWith("yarn", &["commit-hooks"]),
    Interest::CommandWith("pnpm", &["commit-hooks"]),
    Interest::WriteTo("/**/.git/hooks"),
    Interest::DeleteOf("/**/{.git/hooks,.husky,.githooks}"),
];

/// How the command keeps hooks from running, as a phrase such as "with `--no-verify`".
pub fn bypass_by(command: &Command) -> Option<String> {
    let uninstalls = match command.program().as_str() {
        "git" => return bypass_by_git(command),
        "pre-commit" | "prek" | "husky" | "lefthook" => {
            command.operands().first().is_some_and(|action| action == "uninstall")
        }
        "overcommit" => command.has_any_option(&["--uninstall", "-u"]),
        "npm" | "yarn" | "pnpm" if command.has_option("--no-commit-hooks") => {
            return Some("with `--no-commit-hooks`".to_owned());
        }
        _ => false,
    };
    (uninstalls && !command.has_option("--help")).then(|| "by uninstalling them".to_owned())
}

fn bypass_by_git(git: &Command) -> Option<String> {
    let subcommand = git.subcommand().filter(|_| !git.has_any_option(&["--help", "--dry-run"]))?;
    match subcommand.as_str() {
        "commit-tree" => return Some("by making a commit without `git commit`".to_owned()),
        "config" => return changes_hooks_path(git).then(|| "by changing `core.hooksPath`".to_owned()),
        _ if !CHECKED.contains(&subcommand.as_str()) => return None,
        _ if git.has_option("--no-verify") => return Some("with `--no-verify`".to_owned()),
        _ => {}
    }
    let switches_off = |setting: &str| {
        let (key, value) = setting.trim_start_matches("--config-env=").split_once('=').unwrap_or((setting, ""));
        let key = key.to_ascii_lowercase();
        key == "core.hookspath" && !is_hook_folder(value)
            || key.starts_with("hook.") && key.ends_with(".enabled") && value != "true"
    };
    if git.global_options().iter().any(|setting| switches_off(setting)) {
        return Some("by a setting for this command".to_owned());
    }
    let is_switch = |(name, value): &(String, String)| match name.as_str() {
        "HUSKY" | "LEFTHOOK" => matches!(value.as_str(), "0" | "false"),
        "SKIP" | "HUSKY_SKIP_HOOKS" | "LEFTHOOK_EXCLUDE" | "SKIP_SIMPLE_GIT_HOOKS" | "OVERCOMMIT_DISABLE" => {
            !matches!(value.as_str(), "" | "0")
        }
        _ => name.starts_with("GIT_CONFIG_") && value.to_ascii_lowercase().contains("core.hookspath"),
    };
    git.environment().into_iter().find(is_switch).map(|(name, _)| format!("by setting `{name}`"))
}

/// Pointing it at the project's own hooks installs them.
fn changes_hooks_path(git: &Command) -> bool {
    let operands = git.operands();
    let Some(at) = operands.iter().position(|key| key.eq_ignore_ascii_case("core.hooksPath")) else { return false };
    let unsets = git.has_any_option(&["--unset", "--unset-all"]) || operands[0] == "unset";
    unsets || operands.get(at + 1).is_some_and(|folder| !is_hook_folder(folder))
}

fn is_hook_folder(path: &str) -> bool {
    !path.starts_with(['/', '~']) && path.split(['/', '\\']).any(|name| HOOK_FOLDERS.contains(&name))
}

/// Whether the change takes away a hook that is there. The project's own hook scripts may be edited like any file.
pub fn is_removed_by(change: &Access) -> bool {
    let path = format!("{}/", change.real_path());
    let is_installed = path.contains("/.git/hooks/");
    if !is_installed && !path.contains("/.husky/") && !path.contains("/.githooks/")
        || path.ends_with(".sample/")
        || !change.exists()
    {
        return false;
    }
    match (change.kind(), change.manner()) {
        (Effect::Delete, Some(Manner::Discard)) => false,
        (Effect::Delete, _) => true,
        (Effect::Write, Some(Manner::Permissions)) => {
            change.command().is_some_and(|chmod| chmod.arguments().iter().any(|mode| stops_running(mode)))
        }
        (Effect::Write, None) => is_installed,
        _ => false,
    }
}

/// Such as `-x`, `a-x`, `u=rw` and `644`.
fn stops_running(mode: &str) -> bool {
    match u32::from_str_radix(mode, 8) {
        Ok(bits) => bits & 0o100 == 0,
        Err(_) => mode.trim_start_matches(['u', 'g', 'o', 'a']).split_at_checked(1).is_some_and(|(sign, rights)| {
            rights.chars().all(|right| "rwxX".contains(right))
                && (sign == "-" && rights.contains('x') || sign == "=" && !rights.contains('x'))
        }),
    }
}
