//! Package managers that are told to work in packages of a workspace, as with `pnpm --filter site`.
//! Relative paths then start from each package's folder.

use serde_json::Value;
use yaml_rust2::YamlLoader;

use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING};
use super::super::{limits, wildcard};
use super::{packages, table, wrappers};
use crate::effects::process::Process;
use crate::paths::{AbsPath, Disk};
use crate::syntax::command_line::valued_global_options;
use crate::syntax::options::{self, Arguments, lists};

const EVERY_PACKAGE: &str = "*";
const FOREACH_OPTIONS: &str = "--from --include --exclude -j --jobs";
/// Past this many, the packages' names are not read, and any may be selected.
const NAMED_PACKAGES: usize = 1000;

/// Says whether the command selects packages.
pub fn run(invocation: &mut Invocation) -> bool {
    if !lists("npm npx pnpm yarn bun lerna", &invocation.program) || !invocation.is_local() {
        return false;
    }
    let arguments = invocation.arguments.clone();
    let Some((selectors, used)) = selection(&invocation.program, &arguments) else { return false };
    let valued = valued_global_options(&invocation.program).unwrap_or_default();
    Arguments::leading(&arguments, valued)
        .values(packages::FOLDER_OPTIONS)
        .for_each(|folder| invocation.change_directory(folder));
    let folders = selected(invocation, &selectors);
    let count = if folders.iter().all(|folder| partial::is_known(folder)) { folders.len() } else { usize::MAX };
    invocation.skip_arguments(used);
    let mut passes = invocation.analysis.passes(folders, limits::PASSES, &invocation.frame);
    let shell = invocation.shell.clone();
    while let Some(folder) = passes.next(invocation.analysis) {
        invocation.shell = shell.clone();
        invocation.change_directory(&folder);
        if !wrappers::run(invocation) && !packages::run(invocation, Some(count)) {
            table::run(invocation);
        }
    }
    true
}

/// The names, globs and paths that select packages, and how many leading arguments only do that.
fn selection<'a>(program: &str, arguments: &'a [String]) -> Option<(Vec<&'a str>, usize)> {
    let valued = format!("{} -p --package --scope", valued_global_options(program).unwrap_or("-w --workspace"));
    if program == "yarn" {
        if let Some(used) = options::subcommand(arguments, "workspace", &valued) {
            return Some((vec![arguments.get(used)?], used + 1));
        } else if let Some(used) = options::subcommand(arguments, "workspaces foreach", &valued) {
            let options = Arguments::leading(&arguments[used..], FOREACH_OPTIONS).first_operand;
            return Some((vec![EVERY_PACKAGE], used + options));
        }
        return Some((vec![EVERY_PACKAGE], options::subcommand(arguments, "workspaces run", &valued)? - 1));
    }
    // The options of the command that is started are not the package manager's.
    let subcommand = options::subcommand(arguments, "run|run-script|exec|x", &valued).unwrap_or(0);
    let end = match program {
        "npm" | "lerna" => arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()),
        _ => subcommand + options::first_operand(&arguments[subcommand..], &valued),
    };
    let parsed = Arguments::parse(&arguments[..end], &valued);
    let (named, every) = match program {
        "npm" | "npx" => ("-w --workspace", parsed.has("--workspaces --ws")),
        "lerna" => ("--scope", subcommand > 0),
        _ => ("-F --filter --filter-prod", parsed.has("-r --recursive --workspaces")),
    };
    match parsed.values(named).collect::<Vec<_>>() {
        // To npm this is not `-w s`.
        _ if arguments[..end].iter().any(|word| word == "-ws") => Some((vec![EVERY_PACKAGE], 0)),
        names if names.is_empty() => every.then(|| (vec![EVERY_PACKAGE], 0)),
        names => Some((names, 0)),
    }
}

/// The folders of the selected packages. Where a workspace has none of them, an unknown one of it.
fn selected(invocation: &mut Invocation, selectors: &[&str]) -> Vec<String> {
    let here = invocation.shell.cwd.clone();
    let workspace = here.ancestors().take(limits::NESTING).find_map(|folder| Some((patterns(&folder)?, folder)));
    let Some((patterns, root)) = workspace else { return vec![here.as_str().to_owned()] };
    let mut manifests = vec![root.child("package.json").as_str().to_owned()];
    invocation.shell.cwd = root.clone();
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        let found = invocation.glob(&partial::inside(pattern, "package.json"));
        let own = found.iter().filter(|manifest| !manifest.contains("node_modules/"));
        manifests.extend(own.map(|manifest| root.join(manifest, invocation.analysis.style()).as_str().to_owned()));
    }
    invocation.shell.cwd = here.clone();
    let reads_names = manifests.len() <= NAMED_PACKAGES && invocation.afford(manifests.len() * 1024);
    let style = invocation.analysis.style();
    let is_selected = |index: usize, folder: &str| {
        let manifest = reads_names.then(|| json(&partial::inside(folder, "package.json"))).flatten();
        let name = manifest.as_ref().and_then(|manifest| manifest["name"].as_str()).unwrap_or_default();
        selectors.iter().any(|selector| {
            // Dependents, changed packages and exclusions are not worked out. The root has to be named.
            if *selector == EVERY_PACKAGE || selector.contains("...") || selector.contains(['!', '[']) || !reads_names {
                return index > 0;
            }
            let path = here.join(selector.trim_matches(['{', '}']), style);
            wildcard::matches(selector, name)
                || name.split_once('/').is_some_and(|(_, unscoped)| unscoped == *selector)
                || index > 0
                    && [path.as_str(), &format!("{path}/*")].iter().any(|pattern| wildcard::matches(pattern, folder))
        })
    };
    let folders = manifests.iter().filter_map(|manifest| manifest.strip_suffix("/package.json")).enumerate();
    let folders: Vec<_> =
        folders.filter(|(index, folder)| is_selected(*index, folder)).map(|(_, folder)| folder.to_owned()).collect();
    if folders.is_empty() { vec![partial::inside(root.as_str(), ANYTHING)] } else { folders }
}

/// The globs of the packages, if this is the root of a workspace. A list that cannot be read is empty,
/// so that any folder may be the selected one.
fn patterns(folder: &AbsPath) -> Option<Vec<String>> {
    if let Some(text) = text(folder.child("pnpm-workspace.yaml").as_str()) {
        let documents = YamlLoader::load_from_str(&text).unwrap_or_default();
        let listed = documents.first().and_then(|settings| settings["packages"].as_vec()).into_iter().flatten();
        return Some(listed.filter_map(|pattern| pattern.as_str().map(str::to_owned)).collect());
    }
    let text = text(folder.child("package.json").as_str()).filter(|text| text.contains("\"workspaces\""))?;
    let Ok(manifest) = serde_json::from_str::<Value>(&text) else { return Some(Vec::new()) };
    let listed = manifest["workspaces"].as_array().or(manifest["workspaces"]["packages"].as_array())?;
    Some(listed.iter().filter_map(|pattern| pattern.as_str().map(str::to_owned)).collect())
}

fn json(file: &str) -> Option<Value> {
    serde_json::from_str(&text(file)?).ok()
}

fn text(file: &str) -> Option<String> {
    let bytes = Disk::read(file, 256 << 10).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
}
