//! What `host/clients/NAME.toml` says of a client.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Version;
use super::settings::Settings;
use crate::event::{EventKind, Role};

/// What the hook needs on every call.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Protocol {
    /// Those that `init` registers, the one before a tool call first.
    pub events: Vec<ClientEvent>,
    /// Those whose name or arguments differ from Claude Code's.
    pub tools: Vec<Tool>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClientEvent {
    pub name: String,
    pub kind: EventKind,
    /// Where the client has a second event of this kind, what that one is for.
    pub only: Option<Only>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Only {
    Mcp,
    Failures,
    Subagents,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub own: String,
    #[serde(rename = "as")]
    pub neutral: String,
    /// Our name for each argument that differs, by the client's.
    #[serde(default)]
    pub arguments: BTreeMap<String, String>,
    /// What it does unasked where Claude Code's tool does not, by our names for the arguments.
    #[serde(default)]
    pub defaults: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Description {
    pub title: String,
    /// The first is looked for on the PATH.
    pub programs: Vec<String>,
    /// Its folder in the home.
    pub folder: String,
    /// Moves that folder.
    pub folder_variable: Option<String>,
    /// Moves the home that holds that folder.
    pub home_variable: Option<String>,
    /// Moves the folder that holds that folder.
    pub parent_variable: Option<String>,
    /// The variable in which it tells its hooks its version.
    pub version_variable: Option<String>,
    /// The variable that it sets for its agents' shell commands, and not in a terminal of the user's.
    pub shell_variable: String,
    pub managed_folder: ManagedFolder,
    /// The protocol of a model that can stand in for its own.
    pub model_api: Option<ModelApi>,
    /// How the variables start in which it keeps credentials.
    pub credential_prefixes: Vec<String>,
    /// Further variables that decide whether it runs hooks, or how.
    #[serde(default)]
    pub steering_variables: Vec<String>,
    /// The subcommands that start no agent and leave its hooks alone.
    pub errands: Vec<String>,
    /// The options with which it loads no hooks, or fewer.
    #[serde(default)]
    pub hookless_options: Vec<String>,
    #[serde(default)]
    pub trust_step: TrustStep,
    pub agents: Agents,
    pub hook: Hook,
    #[serde(default)]
    pub managed: Managed,
    #[serde(default)]
    pub gaps: Vec<Gap>,
    pub canary: Canary,
    /// Present if `prove --live` can run it.
    pub live: Option<Live>,
    pub settings: Settings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManagedFolder {
    pub linux: String,
    pub macos: String,
    pub windows: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModelApi {
    Anthropic,
    OpenaiResponses,
    OpenaiChat,
    /// The same protocol, for a client that is pointed at it by its config.
    OpenaiCompatible,
    Gemini,
}

/// What a person must still do before the client runs a new hook.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TrustStep {
    pub project: Option<String>,
    pub user: Option<String>,
    /// No file tells whether it has been taken.
    #[serde(default)]
    pub is_unseen: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Agents {
    /// The first version whose tool calls say which agent makes them, if any does.
    pub identity_since: Option<Version>,
    /// The role that every agent gets in an earlier version. Without it, that is `unknown`.
    pub role_when_too_old: Option<Role>,
    /// The type of a subagent that is started without one.
    pub default: String,
    #[serde(default)]
    pub built_in: Vec<String>,
    /// Where files define further ones. The last is in the project.
    pub folders: Vec<String>,
    pub format: Option<AgentFormat>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentFormat {
    /// Markdown that needs a `name` and a `description`, and may list `tools` and `hooks`.
    Frontmatter,
    /// TOML files, and tables of the config.
    Roles,
    /// Markdown that needs nothing, and is otherwise named by its file.
    Profiles,
    /// Markdown that is named by its path, and members of `agent` in the settings.
    Paths,
}

/// How our hook is written, and how the client runs a hook.
///
/// In a handler, `{sh}` and `{powershell}` are lines that also deal with a missing binary, and
/// `{either}` serves both shells. `{sh-call}` and `{powershell-call}` only call the binary, and
/// `{powershell-words}` leaves out the call operator. `{program}` and `{arguments}` start it without a shell.
/// `{seconds}` or `{milliseconds}` is the timeout.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Hook {
    pub handler: Map<String, Value>,
    pub handler_at_start: Option<Map<String, Value>>,
    pub handler_on_windows: Option<Map<String, Value>>,
    /// For versions from `fail_closed_since` on.
    pub handler_without_shell: Option<Map<String, Value>>,
    /// The members that make the client block a call whose hook fails.
    pub fail_closed: Map<String, Value>,
    pub fail_closed_since: Option<Version>,
    pub is_always_fail_closed: bool,
    /// The member of a reply that tells the user something.
    pub notice_key: Option<String>,
    /// With exit status 2, the reason goes to stdout as well as stderr.
    pub refuses_on_stdout: bool,
    pub matcher: Matcher,
    /// Other names by which a matcher takes a tool.
    pub matcher_aliases: BTreeMap<String, Vec<String>>,
    /// A handler's `env` reaches the hook.
    pub takes_env: bool,
    /// The variables in which it gives hooks its directory.
    pub directory_variables: Vec<String>,
    pub has_bash_on_windows: bool,
    pub starts_in: StartsIn,
}

/// How a matcher is read.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Matcher {
    /// As a regular expression that may match anywhere.
    #[default]
    Search,
    /// The same, unless it is only names with `|` or `,` between them.
    ListOrSearch,
    /// As a regular expression for the whole name.
    Whole,
}

/// A hook's working directory.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StartsIn {
    #[default]
    ClientDirectory,
    /// The handler's `cwd`, from the project's root.
    Root,
    /// The folder of the settings file, or for a project's file the folder above.
    BesideSettings,
}

/// What `init --managed` prints besides the hooks.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Managed {
    pub settings: Map<String, Value>,
    /// The member of `hooks` that names the folder of the binary.
    pub program_folder_key: Option<ByPlatform>,
    /// How much of the file's path must belong to root, or the client skips the file.
    pub must_be_roots: Option<Ownership>,
    /// What can still switch the hook off.
    pub caveat: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ByPlatform {
    pub unix: String,
    pub windows: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ownership {
    File,
    FileAndFolders,
}

/// A way past all hooks, which `doctor` reports `unless` the setting `key` has that value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gap {
    pub kind: String,
    pub key: String,
    pub unless: Value,
    /// Where to set it, in the user's folder.
    pub file: String,
    pub problem: String,
    pub fix: String,
}

/// The client's side of a hook call, so that `prove` can stand in for it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Canary {
    /// Of every payload, with `{session}`, `{event}` and `{directory}` to fill in.
    pub members: Map<String, Value>,
    #[serde(default)]
    pub keys: PayloadKeys,
    /// An MCP tool's name, and the further members of its call, with `{server}` and `{tool}`.
    pub mcp_name: Option<String>,
    #[serde(default)]
    pub mcp_members: Map<String, Value>,
    #[serde(default)]
    pub has_mcp_input_as_text: bool,
    /// The tool that takes a patch, where that is its only way to change a file.
    pub patch_tool: Option<String>,
    /// JSON pointers into a reply.
    pub decision: String,
    pub reason: String,
    pub rewrite: String,
    pub follow_up: Option<String>,
    #[serde(default)]
    pub can_ask: bool,
    #[serde(default)]
    pub can_approve: bool,
    /// On exit status 2, its model gets the reason from stdout alone.
    #[serde(default)]
    pub hides_stderr: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PayloadKeys {
    pub tool: String,
    pub input: String,
    pub agent_id: String,
    pub agent_type: String,
}

impl Default for PayloadKeys {
    fn default() -> Self {
        let [tool, input, agent_id, agent_type] =
            ["tool_name", "tool_input", "agent_id", "agent_type"].map(str::to_owned);
        Self { tool, input, agent_id, agent_type }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Live {
    /// `{agents}` is the JSON of agents that are defined for the one run.
    pub arguments: Vec<String>,
    /// Those that the scripted model can call.
    pub tools: Vec<String>,
}

/// A template with each `{name}` filled in. A string that is only a placeholder takes the value's type.
pub fn filled(template: &Value, values: &[(&str, Value)]) -> Value {
    match template {
        Value::Array(items) => items.iter().map(|item| filled(item, values)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), filled(member, values))).collect(),
        Value::String(text) => {
            let value = |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, value)| value);
            let whole = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).and_then(value);
            let fill =
                |piece: &str| match piece.split_once('}').and_then(|(name, rest)| Some((value(name)?.as_str()?, rest)))
                {
                    Some((value, rest)) => format!("{value}{rest}"),
                    None => piece.to_owned(),
                };
            whole.cloned().unwrap_or_else(|| text.split('{').map(fill).collect::<String>().into())
        }
        other => other.clone(),
    }
}
