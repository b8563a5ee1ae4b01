//! Git commands that rewrite shared history, drop saved work or touch a protected branch.

use denywins_sdk::{Action, Command, Interest, UNKNOWN, Verdict};

use crate::files::irretrievable;
use crate::places::Places;
use crate::{BlockDestructive, branches};

const LEAVE_IT: &str = "Leave it in place, or ask the user.";

/// The commands that can be stopped where no branch is protected.
pub const ALWAYS_JUDGED: [Interest; 3] =
    [Interest::Drop, Interest::Command("git push"), Interest::Command("git reflog")];

impl BlockDestructive {
    pub fn judge_git(&self, git: &Command, places: &Places) -> Verdict {
        let (subcommand, is_scratch) = (git.subcommand().unwrap_or_default(), places.temp.contains(&git.works_in()));
        match subcommand.as_str() {
            _ if git.has_any_option(&["--help", "-h", "--dry-run"]) => Verdict::Pass,
            "push" => self.push(git),
            _ if is_scratch => Verdict::Pass,
            "commit" => self.commit(git),
            "merge" | "cherry-pick" | "revert" | "am" if makes_commit(git) => self.commit(git),
            "reflog"
                if git.operands().first().is_some_and(|action| matches!(&**action, "expire" | "delete" | "drop")) =>
            {
                let reason =
                    format!("`{}` would discard the record from which lost commits are recovered.", git.shown());
                self.in_project.unsaved().because(reason).instead(LEAVE_IT)
            }
            "stash" | "branch" | "checkout" | "switch" | "reset" | "update-ref" | "fetch" | "pull" | "worktree"
            | "submodule" => self.drops(git, places),
            _ => Verdict::Pass,
        }
    }

    fn drops(&self, git: &Command, places: &Places) -> Verdict {
        let loss = git.loss(places.disposable(None));
        // Unless it is forced, git only removes a worktree in which nothing but ignored files would be lost.
        let is_careful = git.subcommand_and_operands().starts_with(&["worktree".into(), "remove".into()])
            && !git.has_option("--force");
        if is_careful && self.saves_folders() {
            self.save(&loss);
        }
        if loss.is_empty() || is_careful {
            return self.save_if_there_is_room(&loss);
        }
        self.save_and_judge(&loss)
            .because(format!("`{}` would discard work.{}", git.shown(), irretrievable(&loss)))
            .instead(LEAVE_IT)
    }

    fn commit(&self, git: &Command) -> Verdict {
        if self.protected_branches.is_empty() {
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
