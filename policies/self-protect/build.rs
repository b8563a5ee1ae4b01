//! Makes constants of what the clients' descriptions say. Most calls need only the names of programs
//! and files, so the rules for settings stay JSON until a call changes such a file.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, error, fs};

use serde_json::Value;

const DESCRIPTIONS: &str = "../../host/clients";

fn main() -> Result<(), Box<dyn error::Error>> {
    println!("cargo::rerun-if-changed={DESCRIPTIONS}");
    let files: BTreeSet<_> = fs::read_dir(DESCRIPTIONS)?.flatten().map(|entry| entry.path()).collect();
    let (mut clients, mut interests) = (String::new(), String::new());
    for file in files {
        let client: Value = toml::from_str(&fs::read_to_string(file)?)?;
        let list = |pointer| texts(client.pointer(pointer).unwrap_or_default());
        let described = items(&client["settings"]["files"]);
        let single = ["/folder-variable", "/home-variable", "/version-variable"].into_iter().flat_map(list);
        let variables: Vec<_> = single
            .chain(list("/steering-variables"))
            .chain(described.iter().flat_map(|file| texts(&file["variable"])))
            .collect();
        let events: Vec<_> =
            items(&client["protocol"]["events"]).iter().flat_map(|event| texts(&event["name"])).collect();
        let (programs, errands, hookless, agents) =
            (list("/programs"), list("/errands"), list("/hookless-options"), list("/agents/folders"));
        let (ends, settings) = (path_ends(&client), client["settings"].to_string());
        writeln!(
            clients,
            "Client {{ programs: &{programs:?}, errands: &{errands:?}, hookless_options: &{hookless:?}, variables: &{variables:?}, \
             agent_folders: &{agents:?}, events: &{events:?}, files: &{ends:?}, settings: {settings:?} }},"
        )?;
        let plugins = ends.iter().filter(|(_, index)| described[*index]["holds"] == "code");
        for folder in BTreeSet::from_iter(plugins.filter_map(|(end, _)| end.rsplit('/').nth(1))) {
            write!(interests, "Interest::WriteTo({:?}),", format!("/**/{folder}"))?;
        }
        programs.iter().try_for_each(|program| write!(interests, "Interest::Command({program:?}),"))?;
    }
    let constants =
        format!("pub const CLIENTS: &[Client] = &[{clients}];\npub const EFFECTS: &[Interest] = &[{interests}];\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("clients.rs"), constants)?)
}

/// How the path of each file ends, with the file's index.
fn path_ends(client: &Value) -> Vec<(String, usize)> {
    let mut ends = Vec::new();
    for (index, file) in items(&client["settings"]["files"]).iter().enumerate() {
        let folders: Vec<_> = match file["scope"].as_str() {
            Some("plugin") => continue,
            Some("user") => texts(&client["folder"]),
            Some("managed") => {
                let by_system = client["managed-folder"].as_object().into_iter().flatten();
                by_system.filter_map(|(_, folder)| folder.as_str()?.rsplit(['/', '\\']).next()).collect()
            }
            _ => vec![""],
        };
        for end in folders.iter().map(|folder| format!("{folder}/{}", file["path"].as_str().unwrap_or_default())) {
            let end = end.trim_start_matches('/').to_owned();
            if ends.iter().all(|(known, _): &(String, _)| !known.eq_ignore_ascii_case(&end)) {
                ends.push((end, index));
            }
        }
    }
    ends
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice)
}

fn texts(list: &Value) -> Vec<&str> {
    items(list).iter().filter_map(Value::as_str).collect()
}
