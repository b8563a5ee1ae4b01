//! The agents that the clients which send identity can start here.

use std::path::{Path, PathBuf};

use serde_json::Value;
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use super::{Scope, claude, folders_above, matching};
use crate::client::setup::file::{BYTE_ORDER_MARK, SettingsFile};
use crate::client::setup::{Product, managed};
use crate::config::Document;
use crate::site::Site;

/// Bounds what the aliases in a frontmatter can expand to.
const MAX_ALIASES: usize = 16;
/// The YAML parser recurses, and limits only the nesting of brackets.
const MAX_DEPTH: usize = 64;

pub struct Definition {
    pub client: Product,
    pub scope: Scope,
    pub file: PathBuf,
    /// The type that its calls carry.
    pub name: String,
    /// The frontmatter, or the whole of a Codex role. Null if it cannot be read.
    pub settings: Value,
    /// Why it cannot be read.
    pub flaw: Option<String>,
}

/// The types that a client has without any file.
pub fn built_in(client: Product) -> &'static [&'static str] {
    match client {
        Product::Claude => &[
            "general-purpose",
            "Explore",
            "Plan",
            "fork",
            "workflow-subagent",
            "statusline-setup",
            "claude-code-guide",
        ],
        Product::Codex => &["default", "worker", "explorer"],
        _ => &[],
    }
}

/// The agents defined in files, for every client that sends identity.
pub fn defined(site: &Site) -> Vec<Definition> {
    Product::ALL.into_iter().flat_map(|client| of(client, site)).collect()
}

pub fn of(client: Product, site: &Site) -> Vec<Definition> {
    let project = std::iter::once(site.local.as_path()).chain(folders_above(site));
    let mut folders: Vec<_> = client.user_folder(site).map(|folder| (Scope::User, folder)).into_iter().collect();
    for folder in project.map(|folder| folder.join(format!(".{}", client.name()))) {
        if folders.iter().all(|(_, known)| *known != folder) {
            folders.push((Scope::Project, folder));
        }
    }
    let mut agents = Vec::new();
    match client {
        Product::Claude => {
            folders.push((Scope::Managed, managed::file(client).with_file_name(".claude")));
            for (scope, folder) in folders {
                agents.extend(matching(&folder, "agents/**/*.md").iter().filter_map(|file| markdown(scope, file, "")));
            }
            for claude::Plugin { id, folder } in claude::plugins(site) {
                let prefix = format!("{}:", id.split('@').next().unwrap_or_default());
                agents.extend(
                    matching(&folder, "agents/*.md").iter().filter_map(|file| markdown(Scope::Plugin, file, &prefix)),
                );
            }
        }
        Product::Codex => folders.iter().for_each(|(scope, folder)| agents.extend(roles(*scope, folder))),
        _ => {}
    }
    agents
}

fn roles(scope: Scope, folder: &Path) -> Vec<Definition> {
    let read = |file: &Path| SettingsFile::read(Product::Codex, file).map(|file| file.value).unwrap_or_default();
    let role = |file: &Path, name: String, settings| Definition {
        client: Product::Codex,
        scope,
        file: file.to_owned(),
        name,
        settings,
        flaw: None,
    };
    let config = folder.join("config.toml");
    let tables = read(&config)["agents"].as_object().cloned().unwrap_or_default();
    let inline =
        tables.into_iter().filter(|(_, table)| table.is_object()).map(|(name, table)| role(&config, name, table));
    let in_files = matching(folder, "agents/**/*.toml").into_iter().map(|file| {
        let settings = read(&file);
        role(&file, name_of(&settings, &file), settings)
    });
    inline.chain(in_files).collect()
}

/// `None` for a file without frontmatter, such as a README.
fn markdown(scope: Scope, file: &Path, prefix: &str) -> Option<Definition> {
    let read = match Document::read(file) {
        Ok(document) => {
            let text = document?.text;
            let mut lines = text.trim_start_matches(BYTE_ORDER_MARK).trim_start().lines();
            lines.next().filter(|line| line.trim_end() == "---")?;
            frontmatter(&lines.take_while(|line| line.trim_end() != "---").collect::<Vec<_>>())
        }
        Err(fault) => Err(fault.problem.trim_start_matches(&format!("{}: ", file.display())).to_owned()),
    };
    let (settings, flaw) = match read {
        Ok(settings) => (settings, None),
        Err(flaw) => (Value::Null, Some(flaw)),
    };
    let name = format!("{prefix}{}", name_of(&settings, file));
    Some(Definition { client: Product::Claude, scope, file: file.to_owned(), name, settings, flaw })
}

fn name_of(settings: &Value, file: &Path) -> String {
    settings["name"].as_str().map_or_else(|| file.file_stem().unwrap_or_default().display().to_string(), str::to_owned)
}

fn frontmatter(lines: &[&str]) -> Result<Value, String> {
    let parse = |text: String| {
        if is_too_involved(&text) {
            return Err("it has too many aliases or levels".to_owned());
        }
        let documents = YamlLoader::load_from_str(&text).map_err(|error| error.to_string())?;
        documents.first().map(json).filter(Value::is_object).ok_or_else(|| "it is not a mapping".to_owned())
    };
    // Claude Code takes a one-line description with colons in it, which YAML does not.
    let quoted = lines.iter().map(|line| match line.strip_prefix("description:") {
        Some(text) if !text.trim_start().starts_with(['|', '>']) => "description: \"\"",
        _ => line,
    });
    parse(lines.join("\n")).or_else(|_| parse(quoted.collect::<Vec<_>>().join("\n")))
}

fn is_too_involved(yaml: &str) -> bool {
    let (mut aliases, mut depth) = (0, 0usize);
    Scanner::new(yaml.chars()).any(|token| {
        match token.1 {
            TokenType::Alias(_) => aliases += 1,
            TokenType::BlockSequenceStart | TokenType::BlockMappingStart => depth += 1,
            TokenType::BlockEnd => depth = depth.saturating_sub(1),
            _ => {}
        }
        aliases > MAX_ALIASES || depth > MAX_DEPTH
    })
}

fn json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Real(_) => yaml.as_f64().into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Array(items) => items.iter().map(json).collect(),
        Yaml::Hash(members) => members.iter().filter_map(|(key, value)| Some((key.as_str()?, json(value)))).collect(),
        _ => Value::Null,
    }
}
