//! `git submodule foreach`.

use super::super::super::invocation::Invocation;
use super::super::super::limits;
use super::super::super::partial::{self, ANYTHING};
use super::super::arguments::Arguments;
use crate::effects::process::Process;
use crate::paths::Disk;

pub fn foreach(it: &mut Invocation, arguments: &[String]) {
    let parsed = Arguments::leading(arguments, "");
    let Some((line, rest)) = parsed.operands.split_first() else { return };
    // Git gives the first word to a shell, and any others as its arguments.
    let line = if rest.is_empty() { (*line).to_owned() } else { format!("{line} \"$@\"") };
    let words: Vec<String> = parsed.operands.iter().map(|word| (*word).to_owned()).collect();
    let top = super::top(it);
    let mut paths = listed(&top);
    // The call itself may add the first one.
    if paths.is_empty() {
        paths.push(ANYTHING.to_owned());
    }
    it.mark_wrapper();
    let mut passes = it.analysis.passes(paths, limits::PASSES, &it.frame);
    while let Some(path) = passes.next(it.analysis) {
        it.change_directory(&partial::inside(&top, &path));
        for (name, value) in [("toplevel", &top), ("sm_path", &path), ("displaypath", &path)] {
            it.shell.export(name, value.as_str());
        }
        it.start_shell(&line, words.clone(), &it.inner_frame());
    }
}

/// The `path` of each submodule in `.gitmodules`.
fn listed(top: &str) -> Vec<String> {
    let bytes = Disk::read(partial::inside(top, ".gitmodules"), 1 << 20).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let settings = text.lines().filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim().eq_ignore_ascii_case("path"));
    paths.map(|(_, path)| path.trim().trim_matches('"').to_owned()).collect()
}
