//! What the host makes of shell commands.

mod cases;
mod differential;
mod facts;
mod limits;
mod sandbox;

use denywins::effects::{Effects, Surroundings, analyse};
use denywins::event::ToolCall;
use denywins::paths::{AbsPath, Disk, Style};

use crate::harness::Project;

/// The effects of a command in a project, without asking any policy.
fn effects(project: &Project, command: &str) -> Effects {
    let root = AbsPath::from_os(&project.root).unwrap();
    let disk = Disk::new(Style::Posix, AbsPath::from_os(&project.home));
    let temp = root.join("/tmp", Style::Posix);
    analyse(&ToolCall::shell(command), &Surroundings { disk: &disk, cwd: root.clone(), project: root, temp })
}

/// SplitMix64, so that a seed gives the same commands everywhere.
struct Random(u64);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % count as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A number from the environment, for longer runs than the default.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}
