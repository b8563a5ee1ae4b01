//! The agents that the clients which send identity can start here.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Obstacle, Scope, claude, frontmatter, record};
use crate::client::Client;
use crate::client::description::AgentFormat;
use crate::client::settings::Holds;
use crate::fault::Fault;
use crate::manage::setup::file::SettingsFile;
use crate::manage::setup::real;
use crate::paths::Disk;
use crate::site::Site;
use crate::site::settings_files::{managed_folder, matching};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Definition {
    pub client: Client,
    pub scope: Scope,
    pub file: PathBuf,
    /// The type that its calls carry.
    pub name: String,
    /// The frontmatter, or the whole of a role.
    pub settings: Value,
}

/// What a client makes of the files that define agents.
pub struct Agents {
    client: Client,
    pub defined: Vec<Definition>,
    /// The files that it passes over without a word.
    pub skipped: Vec<Obstacle>,
}

impl Agents {
    pub fn of(client: Client, site: &Site) -> Self {
        let project = std::iter::once(site.local.as_path()).chain(site.folders_above());
        let mut folders: Vec<_> = site.user_folder(client).map(|folder| (Scope::User, folder)).into_iter().collect();
        // Each is the `agents` of a folder that may hold other settings too.
        let holders = client.agents.folders.iter().filter_map(|folder| Path::new(folder).parent());
        for folder in project.flat_map(|folder| holders.clone().map(move |holder| folder.join(holder))) {
            if folders.iter().all(|(_, known)| *known != folder) {
                folders.push((Scope::Project, folder));
            }
        }
        let mut agents = Self { client, defined: Vec::new(), skipped: Vec::new() };
        match client.agents.format {
            Some(AgentFormat::Frontmatter) => {
                folders.push((Scope::Managed, managed_folder(client).join(&client.folder)));
                folders.iter().for_each(|(scope, folder)| agents.add_markdown(*scope, folder));
                claude::plugins(site, client).iter().for_each(|plugin| agents.add_plugin(plugin));
            }
            Some(AgentFormat::Roles) => folders.iter().for_each(|(scope, folder)| agents.add_roles(*scope, folder)),
            Some(AgentFormat::Profiles) => {
                folders.iter().for_each(|(scope, folder)| agents.add_profiles(*scope, folder))
            }
            Some(AgentFormat::Paths) => {
                // Settings also lie beside a project's folder.
                let beside = std::iter::once(site.local.as_path()).chain(site.folders_above());
                folders.extend(beside.map(|folder| (Scope::Project, folder.to_owned())));
                folders.iter().for_each(|(scope, folder)| agents.add_by_paths(*scope, folder))
            }
            None => {}
        }
        agents
    }

    /// Agents whose type is their `name`, else that of their file.
    fn add_profiles(&mut self, scope: Scope, folder: &Path) {
        for file in matching(folder, "agents/*.md") {
            let text = String::from_utf8_lossy(&Disk::read(&file, MAX_FILE_BYTES).unwrap_or_default()).into_owned();
            let settings = frontmatter::read(&text).ok().flatten().unwrap_or_default();
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let name = settings["name"].as_str().unwrap_or(stem.trim_end_matches(".agent")).to_owned();
            self.defined.push(Definition { client: self.client, scope, file, name, settings });
        }
    }

    fn add_by_paths(&mut self, scope: Scope, folder: &Path) {
        let files = self.client.description().settings.files.iter().filter(|file| file.holds == Holds::Other);
        for file in files.filter(|file| file.scope == Scope::Project).map(|file| folder.join(&file.path)) {
            let mut all = record(&file);
            for (name, settings) in all.get_mut("agent").and_then(Value::as_object_mut).into_iter().flatten() {
                self.add(scope, &file, name.clone(), settings.take());
            }
        }
        let is_described = |holder: &PathBuf| {
            scope == Scope::User || self.client.agents.folders.iter().any(|described| holder.ends_with(described))
        };
        for holder in Vec::from_iter(["agent", "agents"].map(|name| folder.join(name)).into_iter().filter(is_described))
        {
            for file in matching(&holder, "**/*.md") {
                let settings = markdown(&file).ok().flatten().unwrap_or_default();
                let path =
                    file.strip_prefix(&holder).unwrap_or(&file).with_extension("").to_string_lossy().replace('\\', "/");
                self.add(scope, &file, settings["name"].as_str().map_or(path, str::to_owned), settings);
            }
        }
    }

    fn add_markdown(&mut self, scope: Scope, folder: &Path) {
        // A document may have frontmatter too.
        let is_agent =
            |settings: &Value| ["name", "description", "tools"].iter().any(|key| settings.get(key).is_some());
        for file in matching(folder, "agents/**/*.md") {
            if let Some(read) = markdown(&file).map(|settings| settings.filter(is_agent)).transpose() {
                self.add_checked(scope, &file, read, &["name", "description"]);
            }
        }
    }

    /// A plugin's agent loads whatever its frontmatter, under a name that its folders are part of.
    fn add_plugin(&mut self, claude::Plugin { id, folder }: &claude::Plugin) {
        for file in matching(folder, "agents/**/*.md") {
            let settings = markdown(&file).ok().flatten().unwrap_or_default();
            let path = file.strip_prefix(folder.join("agents")).unwrap_or(&file).with_extension("");
            let mut parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
            if let Some((last, name)) = parts.last_mut().zip(settings["name"].as_str()) {
                *last = name.into();
            }
            let name = format!("{}:{}", id.split('@').next().unwrap_or_default(), parts.join(":"));
            self.add(Scope::Plugin, &file, name, settings);
        }
    }

    fn add_roles(&mut self, scope: Scope, folder: &Path) {
        let client = self.client;
        let Some(like_config) = client.description().settings.files.iter().find(|file| file.is_toml()) else { return };
        let read = |file: &Path| SettingsFile::read(client, like_config, file).map(|file| file.value);
        let (config, mut declared) = (folder.join("config.toml"), Vec::new());
        let tables = read(&config).unwrap_or_default()["agents"].as_object().cloned().unwrap_or_default();
        for (name, table) in tables.into_iter().filter(|(_, table)| table.is_object()) {
            let own_file = table["config_file"].as_str().map(|file| real(&folder.join(file)));
            let renamed = own_file.as_ref().and_then(|file| read(file).ok()?["name"].as_str().map(str::to_owned));
            declared.extend(own_file);
            self.add(scope, &config, renamed.unwrap_or(name), table);
        }
        for file in matching(folder, "agents/**/*.toml").iter().filter(|file| !declared.contains(&real(file))) {
            self.add_checked(scope, file, read(file), &["name", "description", "developer_instructions"]);
        }
    }

    fn add_checked(&mut self, scope: Scope, file: &Path, read: Result<Value, Fault>, required: &[&str]) {
        match read.and_then(|settings| Ok((self.name_in(&settings, required)?, settings))) {
            Ok((name, settings)) => self.add(scope, file, name, settings),
            Err(fault) => {
                let mut obstacle = Obstacle::of_fault("skipped-agent", file, fault);
                obstacle.fault.problem.insert_str(0, "the agent is skipped: ");
                self.skipped.push(obstacle);
            }
        }
    }

    fn name_in(&self, settings: &Value, required: &[&str]) -> Result<String, Fault> {
        let text = |key: &str| settings[key].as_str().unwrap_or_default().trim();
        if let Some(key) = required.iter().find(|key| text(key).is_empty()) {
            return Err(Fault::new(format!("it has no `{key}` text"), format!("add the key `{key}`")));
        }
        let name = text("name");
        if self.client.agents.format == Some(AgentFormat::Frontmatter) && (name.contains(':') || name.starts_with('-'))
        {
            return Err(Fault::new("its `name` has a colon or starts with a hyphen", "choose another name"));
        }
        Ok(name.to_owned())
    }

    fn add(&mut self, scope: Scope, file: &Path, name: String, settings: Value) {
        self.defined.push(Definition { client: self.client, scope, file: file.to_owned(), name, settings });
    }
}

fn markdown(file: &Path) -> Result<Option<Value>, Fault> {
    let bytes = Disk::read(file, MAX_FILE_BYTES)
        .map_err(|error| Fault::new(format!("it cannot be read: {error}"), "repair or remove the file"))?;
    frontmatter::read(&String::from_utf8_lossy(&bytes))
}
