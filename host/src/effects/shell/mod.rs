//! Follows a shell command line without running it.

use super::process::Process;
use super::{Doubt, Effects, Surroundings, Unresolved};

pub(super) fn analyse(line: &str, _surroundings: &Surroundings) -> Effects {
    let unresolved = Unresolved {
        doubt: Doubt::Command,
        reason: "it is not analysed".to_owned(),
        origin: crate::text::line(line, 80),
        command: None,
    };
    Effects { unresolved: vec![unresolved], ..Effects::default() }
}

/// Lets `reader` act as `program`, which is not itself listed as a command.
pub(super) fn analyse_as(
    program: &str,
    surroundings: &Surroundings,
    _reader: &mut dyn FnMut(&mut dyn Process),
) -> Effects {
    analyse(program, surroundings)
}
