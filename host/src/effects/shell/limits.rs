//! What one call may cost to analyse. The part that passes a limit is summarised or unresolved.
//!
//! `docs/limits.md` states these values.

/// Bytes of one command line or script. Heredocs are quicker to parse, and count for less.
pub const CODE_BYTES: usize = 1 << 20;
/// This many bytes of a quoted heredoc count as one byte of code.
pub const QUOTED_HEREDOC_BYTES: usize = 16;
/// Each line of a quoted heredoc counts as at least this many bytes.
pub const QUOTED_LINE_BYTES: usize = 8;
/// This many bytes of an unquoted heredoc count as one byte of code.
pub const EXPANDED_HEREDOC_BYTES: usize = 4;
/// Bytes of code parsed in all, in any language, nested code counted at each level.
pub const PARSED_BYTES: usize = 3 << 19;
/// Bytes of a script, a patch or another file that is read.
pub const FILE_BYTES: usize = 2 << 20;
/// Levels of compound commands, substitutions, functions, wrappers and scripts.
pub const NESTING: usize = 64;
/// `$(`, `${`, `$[` and pairs of backticks in one text, outside quoted heredocs. The parser follows
/// them by recursion.
pub const EXPANSIONS: usize = 4000;
/// The number of command substitutions in a text, multiplied by its length. The parser's time grows with that.
pub const SUBSTITUTION_WORK: usize = 250_000_000;
/// The parser searches for the end of each open brace. So each byte of a text counts once for every brace that is
/// open at that point, and this limits the sum.
pub const BRACE_WORK: usize = 50_000_000;
/// Heredocs that start on one line.
pub const HEREDOCS: usize = 64;
/// Arguments of one command. More are summarised.
pub const ARGUMENTS: usize = 5000;
/// Options of one command, which are searched again for each operand.
pub const OPTIONS: usize = 1000;
/// Each path behind a summary counts as this many bytes of text, since policies match it against their patterns.
pub const SUMMARISED_PATH_BYTES: usize = 48;
/// Paths from one glob, `find` or archive. Longer lists are summarised by what their items share.
pub const LISTED_PATHS: usize = 2000;
/// Statements followed, each pass through a loop counted.
pub const STEPS: usize = 32_000;
/// Bytes of words and output made in all.
pub const EXPANDED_BYTES: usize = 16 << 20;
/// Further bytes allowed for each byte of the call's own text, which is copied a few times on its way.
pub const EXPANDED_PER_OWN_BYTE: usize = 4;
/// Further bytes allowed for each folder entry that is listed, to hold its path.
pub const EXPANDED_PER_ENTRY: usize = 256;
/// Words from the braces of one word.
pub const BRACE_WORDS: usize = 4096;
/// Pieces of a word that may be copied while its braces are expanded.
pub const BRACE_COPIES: usize = 2 << 20;
/// Passes through one loop. Longer lists are summarised by what their items share.
pub const PASSES: usize = 200;
/// Passes that an outer loop of the call's own text makes, however much the call has cost so far.
pub const OWN_PASSES: usize = 12;
/// How often the allowance is topped up for a command of the call's own text, after earlier ones have used it all.
pub const TOP_UPS: usize = 32;
/// States of the shell that are kept apart after branches.
pub const STATES: usize = 8;
/// Scripts, patches and archives opened.
pub const FOLLOWED_FILES: usize = 80;
/// Bytes of tar archives unpacked to list them.
pub const UNPACKED_BYTES: usize = 10 << 20;
/// Bytes of a zip archive that is listed.
pub const ZIP_BYTES: u64 = 8 << 20;
/// Bytes of git's index. Without it, every file may be untracked.
pub const INDEX_BYTES: u64 = 8 << 20;
/// Bytes searched to tell which files `grep -l` names.
pub const SEARCHED_BYTES: usize = 320 << 10;
/// Bytes of piped text of which `grep` is known to pass only the matching lines.
pub const FILTERED_BYTES: usize = 2 << 20;
/// Folder entries listed for globs, `find` and copies.
pub const WALKED_ENTRIES: usize = 120_000;
/// A walk's arguments may be patterns that are tried on every entry. So for each this many bytes of arguments, an
/// entry counts once more.
pub const WALKING_ARGUMENT_BYTES: usize = 512;
/// File accesses reported.
pub const ACCESSES: usize = 12_000;
/// Commands remembered as the source of one text.
pub const PRODUCERS: usize = 32;
