//! The scripts of `package.json`, and other commands that are given as text.

use std::rc::Rc;

use serde_json::Value;

use super::super::invocation::Invocation;
use super::super::stream::Frame;
use super::super::{escapes, partial};
use crate::effects::process::Process;
use crate::paths::Disk;
use crate::syntax::command_line::valued_global_options;
use crate::syntax::options::{Arguments, lists};

pub const FOLDER_OPTIONS: &str = "-C --prefix --dir --cwd";

/// What `yarn X` and `pnpm X` do themselves, rather than run a script or a binary named X.
const OWN_COMMANDS: &str = "add install i ci remove rm uninstall update up upgrade link unlink init create publish pack \
    list ls why info view outdated audit config cache store version help login logout workspace workspaces global \
    dedupe prune rebuild import set bin root env patch deploy fetch licenses";

/// Says whether the command runs a script or a binary of a package. `selected` is how many packages
/// of a workspace it was told to work in, the current folder being one of them.
pub fn run(invocation: &mut Invocation, selected: Option<usize>) -> bool {
    let (program, arguments) = (invocation.program.clone(), invocation.arguments.clone());
    if lists("concurrently hyperfine", &program) {
        let parsed = Arguments::parse(&arguments, "-n --names -c -p -w --warmup -r --runs -m --export-json --prepare");
        parsed.operands.iter().filter(|line| !line.starts_with("npm:")).for_each(|line| invocation.run_line(line));
        return true;
    } else if !lists("npm pnpm yarn bun", &program) {
        return false;
    }
    let valued = valued_global_options(&program).unwrap_or_default();
    let (all, leading) = (Arguments::parse(&arguments, valued), Arguments::leading(&arguments, valued));
    let is_explicit = leading.operands.first().is_some_and(|first| lists("run run-script", first));
    let at = match leading.first_operand + usize::from(is_explicit) {
        at if is_explicit => at + Arguments::leading(&arguments[at..], valued).first_operand,
        at => at,
    };
    let Some(name) = arguments.get(at).map(|name| if name == "t" { "test" } else { name }) else { return false };
    let is_own = match program.as_str() {
        "npm" => !lists("test start stop restart", name),
        "bun" => lists(OWN_COMMANDS, name) || lists("test build", name),
        _ => lists(OWN_COMMANDS, name),
    };
    let options = if program == "npm" { &all } else { &leading };
    if is_own && !is_explicit {
        return false;
    }
    options
        .values(FOLDER_OPTIONS)
        .filter(|_| selected.is_none())
        .for_each(|folder| invocation.change_directory(folder));
    let passed: Vec<&str> = match program.as_str() {
        "npm" => all.operands.iter().skip(1 + usize::from(is_explicit)).copied().collect(),
        _ => arguments[at + 1..].iter().map(String::as_str).filter(|word| *word != "--").collect(),
    };
    // Among several packages, those without the script are passed over.
    let may_be_binary = program != "npm" && partial::is_known(name) && selected.is_none_or(|count| count == 1);
    if !run_script(invocation, name, &passed, selected.is_none()) && may_be_binary {
        invocation.start(invocation.words_from(at));
    }
    true
}

fn run_script(invocation: &mut Invocation, name: &str, passed: &[&str], looks_above: bool) -> bool {
    let manifests = invocation
        .shell
        .cwd
        .ancestors()
        .take(if looks_above { usize::MAX } else { 1 })
        .map(|folder| folder.child("package.json"));
    let manifest =
        { manifests }.find(|path| invocation.analysis.files.kind(path).is_some()).filter(|_| invocation.is_local());
    let Some(manifest) = manifest else { return false };
    let real = invocation.locate(manifest.as_str());
    // If the call rewrites the file in a way that is not followed, its present scripts are the best guess.
    let planned =
        invocation.analysis.files.read(&real).and_then(|output| serde_json::from_str::<Value>(&output.text).ok());
    let on_disk = || serde_json::from_slice(&Disk::read(&real, 1 << 20).ok()?).ok();
    let Some(package) = planned.or_else(on_disk) else { return false };
    let scripts = &package["scripts"];
    if !scripts[name].is_string() {
        return false;
    }
    invocation.shell.cwd = manifest.parent().unwrap_or_else(|| manifest.clone());
    let frame = Frame { script: Some(Rc::new(manifest)), ..invocation.inner_frame() };
    for stage in ["pre", "", "post"] {
        if let Some(line) = scripts[format!("{stage}{name}")].as_str() {
            let passed = passed.iter().filter(|_| stage.is_empty()).map(|word| escapes::quote(word));
            invocation.start_shell(&passed.fold(line.to_owned(), |line, word| line + " " + &word), Vec::new(), &frame);
        }
    }
    true
}
