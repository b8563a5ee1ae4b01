//! Each client: its payloads and replies, its settings files, and the real program.

mod real_claude;
