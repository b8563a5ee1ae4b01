//! `git submodule foreach`.

use super::super::super::invocation::Invocation;
use super::super::super::limits;
use super::super::super::partial::{self, ANYTHING};
use crate::effects::process::Process;
use crate::paths::Repository;
use crate::syntax::options::Arguments;

pub fn foreach(invocation: &mut Invocation, arguments: &[String]) {
    let parsed = Arguments::leading(arguments, "");
    let Some((line, rest)) = parsed.operands.split_first() else { return };
    // Git gives the first word to a shell, and any others as its arguments.
    let line = if rest.is_empty() { (*line).to_owned() } else { format!("{line} \"$@\"") };
    let words: Vec<String> = parsed.operands.iter().map(|word| (*word).to_owned()).collect();
    let top = super::top(invocation);
    let mut paths = Repository::submodules(invocation.analysis.place.disk, &invocation.locate(&top));
    // There is no submodule yet, but the call itself may add one.
    if paths.is_empty() {
        paths.push(ANYTHING.to_owned());
    }
    invocation.mark_wrapper();
    let mut passes = invocation.analysis.passes(paths, limits::PASSES, &invocation.frame);
    while let Some(path) = passes.next(invocation.analysis) {
        invocation.change_directory(&partial::inside(&top, &path));
        for (name, value) in [("toplevel", &top), ("sm_path", &path), ("displaypath", &path)] {
            invocation.shell.export(name, value.as_str(), Vec::new());
        }
        invocation.start_shell(&line, words.clone(), &invocation.inner_frame());
    }
}
