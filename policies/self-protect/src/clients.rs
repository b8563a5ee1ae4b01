//! The clients, from the same descriptions that `init` and `doctor` read.

use denywins_sdk::Interest;

use crate::settings::Settings;

pub struct Client {
    pub programs: &'static [&'static str],
    /// What it does without starting an agent or changing its hooks. To another client, the same words are a prompt.
    pub errands: &'static [&'static str],
    /// The options with which it loads no hooks, or fewer.
    pub hookless_options: &'static [&'static str],
    /// Those that decide which files it reads, or whether it runs hooks.
    variables: &'static [&'static str],
    pub agent_folders: &'static [&'static str],
    /// Those that denywins is registered for.
    pub events: &'static [&'static str],
    /// How the path of each settings file ends, with its index among [`Settings::files`]. The ends that
    /// start with a dot lie in a project or the home.
    pub files: &'static [(&'static str, usize)],
    settings: &'static str,
}

include!(concat!(env!("OUT_DIR"), "/clients.rs"));

impl Client {
    pub fn settings(&self) -> Settings {
        serde_json::from_str(self.settings).expect("the host's tests read every description")
    }
}

/// Whether a variable decides which program runs as the hook, which files it or a client reads, or
/// whether the client runs hooks at all.
pub fn steers_the_hook(variable: &str) -> bool {
    const NAMES: &str = "PATH PATHEXT HOME USERPROFILE APPDATA LOCALAPPDATA PROGRAMDATA TMPDIR TEMP TMP SHELL COMSPEC \
        BASH_ENV ZDOTDIR LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT";
    let variable = variable.to_ascii_uppercase();
    NAMES
        .split(' ')
        .chain(CLIENTS.iter().flat_map(|client| client.variables.iter().copied()))
        .any(|name| name == variable)
        || ["XDG_", "DENYWINS_", "DYLD_"].iter().any(|start| variable.starts_with(start))
}
