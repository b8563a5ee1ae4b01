//! Git commands that rewrite shared history, drop saved work or touch a protected branch.

use denywins_sdk::{Action, Command, Interest, PathSet, Place, UNKNOWN, Verdict};

use crate::{BlockDestructive, branches};

/// The commands that can be stopped where no branch is protected.
pub const ALWAYS_JUDGED: [Interest; 5] = [
    Interest::Command("git push"),
    Interest::Command("git stash"),
    Interest::Command("git worktree"),
    Interest::Command("git branch"),
    Interest::Command("git reflog"),
];

impl BlockDestructive {
    pub fn judge_git(&self, git: &Command) -> Verdict {
        let subcommand = git.subcommand().unwrap_or_default();
        let first_operand = || git.operands().into_iter().next().unwrap_or_default();
        let loses = match subcommand.as_str() {
            _ if git.has_any_option(&["--help", "-h", "--dry-run"]) => return Verdict::Pass,
            "push" => return self.push(git),
            "commit" => return self.commit(git),
            "merge" | "cherry-pick" | "revert" | "am" if makes_commit(git) => return self.commit(git),
            "stash" if matches!(first_operand().as_str(), "drop" | "clear") => "stashed work",
            "worktree" if git.has_option("--force") && first_operand() == "remove" => {
                "the uncommitted work in a worktree"
            }
            "branch" if git.has_option("-D") || git.has_option("--force") && git.has_option("--delete") => {
                "a branch, even if it was never merged"
            }
            "reflog" if matches!(first_operand().as_str(), "expire" | "delete") => {
                "the record from which lost commits are recovered"
            }
            _ => return Verdict::Pass,
        };
        if is_scratch(git) {
            return Verdict::Pass;
        }
        self.in_project
            .because(format!("`{}` would discard {loses}.", git.shown()))
            .instead("Leave it in place, or ask the user.")
    }

    fn commit(&self, git: &Command) -> Verdict {
        if self.protected_branches.is_empty() || is_scratch(git) {
            return Verdict::Pass;
        }
        self.protect(git, "commit to", current_branch(git))
    }

    fn push(&self, git: &Command) -> Verdict {
        let operands = git.operands();
        let refspecs = operands.get(1..).unwrap_or_default();
        let starts = |sign| refspecs.iter().any(|refspec| refspec.starts_with(sign) && refspec.len() > 1);
        let rewriting = if git.has_any_option(&["--force", "--mirror"]) || starts('+') {
            Verdict::deny(format!("`{}` is a force push, which can overwrite other people's commits.", git.shown()))
                .instead("Push without force, or use `--force-with-lease`, which asks the user.")
        } else if git.has_option("--force-with-lease") {
            Verdict::ask(format!("`{}` rewrites the history of a remote branch.", git.shown()))
                .instead("Push new commits on top, or ask the user.")
        } else if git.has_any_option(&["--delete", "--prune"]) || starts(':') {
            Verdict::ask(format!("`{}` deletes a remote branch or tag.", git.shown()))
                .instead("Leave it in place, or ask the user.")
        } else {
            Verdict::Pass
        };
        if self.protected_branches.is_empty() {
            return rewriting;
        }
        let mut targets: Vec<_> = refspecs.iter().map(|refspec| destination(git, refspec)).collect();
        if git.has_any_option(&["--all", "--branches"]) {
            targets.push(Some("*".to_owned()));
        } else if refspecs.is_empty() && !git.has_option("--tags") {
            targets.push(current_branch(git));
        }
        let protected = targets.into_iter().map(|target| self.protect(git, "push to", target));
        Verdict::strictest(protected.chain([rewriting]))
    }

    fn protect(&self, git: &Command, doing: &str, branch: Option<String>) -> Verdict {
        let Some(name) = branch else { return Verdict::Pass };
        let (action, branch) = match branches::protected(&self.protected_branches, &name) {
            _ if name.contains(UNKNOWN) => {
                (Action::Ask, "a branch that is only known at run time, and may be protected".to_owned())
            }
            Some(name) => (Action::Deny, format!("{name}, a protected branch")),
            None => return Verdict::Pass,
        };
        action
            .because(format!("`{}` would {doing} {branch}.", git.shown()))
            .instead("Work on a branch of your own (`git switch -c NAME`), and open a pull request.")
    }
}

fn makes_commit(git: &Command) -> bool {
    !git.has_any_option(&["--abort", "--quit", "--ff-only", "--no-commit", "--squash"])
}

fn current_branch(git: &Command) -> Option<String> {
    git.repository()?.branch()
}

fn destination(git: &Command, refspec: &str) -> Option<String> {
    match refspec.trim_start_matches('+').rsplit(':').next().unwrap_or_default() {
        "HEAD" | "@" => current_branch(git),
        // A lone colon pushes every branch that both sides have.
        "" => Some("*".to_owned()),
        name if name.starts_with("@{") => Some(UNKNOWN.into()),
        name => Some(branches::short(name).to_owned()),
    }
}

/// Whether the command works on a throwaway repository in the temp folder.
fn is_scratch(git: &Command) -> bool {
    PathSet::of(Place::Temp).contains(&git.works_in())
}
