//! What one call may cost to analyse. Past a limit the effect is unresolved.
//!
//! `docs/shell.md` states these values.

/// Bytes of one command line or script.
pub const CODE_BYTES: usize = 2 << 20;
/// Bytes parsed in all, nested code counted at each level.
pub const PARSED_BYTES: usize = 8 << 20;
/// Levels of compound commands, substitutions, functions, wrappers and scripts.
pub const NESTING: usize = 64;
/// Statements followed, each pass through a loop counted.
pub const STEPS: usize = 20_000;
/// Bytes of words and output made in all.
pub const EXPANDED_BYTES: usize = 16 << 20;
/// Words from the braces of one word.
pub const BRACE_WORDS: usize = 4096;
/// Passes through one loop. Longer lists are summarised by what their items share.
pub const PASSES: usize = 200;
/// States of the shell that are kept apart after branches.
pub const STATES: usize = 8;
/// Scripts, patches and archives opened.
pub const FOLLOWED_FILES: usize = 64;
/// Bytes of tar archives unpacked to list them.
pub const UNPACKED_BYTES: u64 = 8 << 20;
/// Bytes of a zip archive that is listed.
pub const ZIP_BYTES: u64 = 8 << 20;
/// Folder entries listed for globs, `find` and copies.
pub const WALKED_ENTRIES: usize = 20_000;
/// File accesses reported.
pub const ACCESSES: usize = 20_000;
/// Commands remembered as the source of one text.
pub const PRODUCERS: usize = 32;
