//! Finds the ways in which a guard may be off.

use crate::client::setup::{CLAUDE_WITH_IDENTITY, Product, entry, program};
use crate::judge::Guard;
use crate::site::Site;

/// What `init` warns of.
pub fn after_init(_site: &Site, _guards: &[Guard], clients: &[Product], user: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    if !user && program::find(entry::BARE_PROGRAM).is_none() {
        warnings.push("denywins is not on the PATH, so every call is blocked until it is installed there".to_owned());
    }
    let version = clients.contains(&Product::Claude).then(|| Product::Claude.version()).flatten();
    if let Some(version) = version.filter(|version| *version < CLAUDE_WITH_IDENTITY) {
        warnings
            .push(format!("Claude Code {version} sends no identity: upgrade it to {CLAUDE_WITH_IDENTITY} or later"));
    }
    warnings
}
