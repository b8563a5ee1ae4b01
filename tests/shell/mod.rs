//! What the host makes of shell commands.

pub mod cases;
mod differential;
mod doubt;
mod facts;
mod git_files;
mod limits;
mod options;

use denywins::effects::{Effects, Surroundings, analyse};
use denywins::event::ToolCall;
use denywins::paths::{AbsPath, Disk, Style};

use crate::harness::Project;

/// The effects of a command in a project, without asking any policy.
fn effects(project: &Project, command: &str) -> Effects {
    effects_of(project, &ToolCall::shell(command))
}

fn effects_of(project: &Project, call: &ToolCall) -> Effects {
    let root = AbsPath::from_os(&project.root).unwrap();
    let disk = Disk::new(Style::Posix, AbsPath::from_os(&project.home));
    let temp = root.join("/tmp", Style::Posix);
    analyse(call, &Surroundings { disk: &disk, cwd: root.clone(), project: root, temp })
}
