//! The clients, for tests that are about one of them.

use denywins::client::Client;

pub const CLAUDE: Client = Client::named("claude").unwrap();
pub const CODEX: Client = Client::named("codex").unwrap();
pub const COPILOT: Client = Client::named("copilot").unwrap();
pub const CURSOR: Client = Client::named("cursor").unwrap();
pub const GEMINI: Client = Client::named("gemini").unwrap();
pub const OPENCODE: Client = Client::named("opencode").unwrap();
