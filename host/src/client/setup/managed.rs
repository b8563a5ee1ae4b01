//! The machine-wide settings with which a company installs the hook.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Product, entry};

/// Where the client reads them on this system.
pub fn file(client: Product) -> PathBuf {
    let [linux, macos, windows] = match client {
        Product::Claude => [
            "/etc/claude-code/managed-settings.json",
            "/Library/Application Support/ClaudeCode/managed-settings.json",
            r"C:\Program Files\ClaudeCode\managed-settings.json",
        ],
        Product::Codex => [
            "/etc/codex/requirements.toml",
            "/etc/codex/requirements.toml",
            r"C:\ProgramData\OpenAI\Codex\requirements.toml",
        ],
        Product::Cursor => [
            "/etc/cursor/hooks.json",
            "/Library/Application Support/Cursor/hooks.json",
            r"C:\ProgramData\Cursor\hooks.json",
        ],
        Product::Gemini => [
            "/etc/gemini-cli/settings.json",
            "/Library/Application Support/GeminiCli/settings.json",
            r"C:\ProgramData\gemini-cli\settings.json",
        ],
        Product::Copilot => [
            "/etc/github-copilot/policy.d/denywins.json",
            "/etc/github-copilot/policy.d/denywins.json",
            r"C:\ProgramData\GitHub\Copilot\policy.d\denywins.json",
        ],
    };
    PathBuf::from(if cfg!(windows) {
        windows
    } else if cfg!(target_os = "macos") {
        macos
    } else {
        linux
    })
}

/// The file or folder for whose owner or mode `client` would skip a managed file.
#[cfg(unix)]
pub fn unprotected(client: Product, file: &Path) -> Option<&Path> {
    use std::os::unix::fs::MetadataExt;
    let checked = match client {
        Product::Gemini => usize::MAX,
        Product::Copilot => 1,
        _ => 0,
    };
    file.ancestors().take(checked).find(|path| path.metadata().is_ok_and(|it| it.uid() != 0 || it.mode() & 0o022 != 0))
}

#[cfg(not(unix))]
pub fn unprotected(_: Product, _: &Path) -> Option<&Path> {
    None
}

/// What can still switch the managed hook off.
pub fn caveat(client: Product) -> Option<&'static str> {
    (client == Product::Gemini).then_some(
        "Gemini CLI still skips the hook in an untrusted folder, and where any settings file lists it in `hooksConfig.disabled`. `denywins doctor` finds both.",
    )
}

/// The text of that file. `program` is absolute, since a project can change the PATH of hooks.
pub fn text(client: Product, program: &str) -> Result<String> {
    let events = client.events().iter();
    let mut hooks: Value = events
        .map(|(event, moment)| (*event, json!([entry::item(client, event, *moment, &entry::Launch::of(program))])))
        .collect();
    let settings = match client {
        Product::Claude => json!({ "hooks": hooks }),
        Product::Codex => {
            let key = if cfg!(windows) { "windows_managed_dir" } else { "managed_dir" };
            hooks[key] = json!(Path::new(program).parent());
            // Codex shows no hook what is typed into a terminal.
            let features = json!({ "hooks": true, "unified_exec_tty": false });
            return Ok(toml::to_string(&json!({ "features": features, "hooks": hooks }))?);
        }
        Product::Gemini => json!({ "hooksConfig": { "enabled": true }, "hooks": hooks }),
        Product::Cursor | Product::Copilot => json!({ "version": 1, "hooks": hooks }),
    };
    Ok(serde_json::to_string_pretty(&settings)? + "\n")
}
