//! Follows a shell command line without running it.
//!
//! `syntax` parses, `flow` follows the control structure, `expand` turns words into arguments, and
//! `programs` knows what each command does with them. `files` is the disk as the call leaves it.
//! A part that passes a limit is given up alone: `allowance` keeps enough for the rest.

mod accesses;
mod allowance;
mod arithmetic;
pub(super) mod braces;
mod builtins;
mod carrying;
mod choices;
mod command;
mod conditions;
mod escapes;
mod expand;
mod files;
mod flow;
mod glob;
mod invocation;
pub(super) mod limits;
mod name_filter;
mod parameters;
mod programs;
mod reading;
mod redirects;
mod state;
mod stream;
mod summaries;
mod syntax;
pub(super) mod wildcard;
mod zsh;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use self::allowance::{Allowance, Cost};
use self::carrying::Carrying;
use self::choices::Choices;
use self::expand::Words;
use self::files::Files;
use self::invocation::Invocation;
pub(super) use self::name_filter::NameFilter;
pub(super) use self::parameters::trimmed_if_short;
pub(super) use self::programs::{awk_filter, cutter, echo, printf, sed_filter, translator};
use self::state::Shell;
use self::stream::{Frame, Pipe};
use self::syntax::Block;
use super::process::Process;
use super::{AccessKind, ChosenBy, CommandId, Effects, Manner, Surroundings, partial};
use crate::paths::{AbsPath, Style, Target};
use crate::text_list::TextList;

pub(super) fn analyse(line: &str, surroundings: &Surroundings) -> Effects {
    let mut analysis = Analysis::new(surroundings);
    analysis.reuses_files = ["xargs", "read ", "$(", "mapfile"].iter().any(|sign| line.contains(sign));
    analysis.allowance.grant(Cost::Text, line.len().saturating_mul(limits::EXPANDED_PER_OWN_BYTE));
    let shell = Shell::new(surroundings.cwd.clone());
    let block = analysis.parse(line, Some(0), &shell);
    analysis.subshell(&block, shell, &Frame::default());
    analysis.recover(WHOLE_COMMAND, &Frame::default());
    analysis.effects
}

/// Lets `reader` act as `program`, which is not itself listed as a command.
pub(super) fn analyse_as(
    program: &str,
    surroundings: &Surroundings,
    reader: &mut dyn FnMut(&mut dyn Process),
) -> Effects {
    let mut analysis = Analysis::new(surroundings);
    let shell = Shell::new(surroundings.cwd.clone());
    reader(&mut Invocation::new(&mut analysis, shell, &Frame::default(), None, program.to_owned(), Words::default()));
    analysis.recover(WHOLE_COMMAND, &Frame::default());
    analysis.effects
}

const WHOLE_COMMAND: &str = "the whole command";
const TOO_MANY_COMMANDS: &str = "it runs too many commands to follow";

/// The key by which repeats of an access are dropped: its kind, manner, target, choice and command, and whether it
/// is a redirect.
type Reported = (AccessKind, Option<Manner>, Target, Option<ChosenBy>, Option<CommandId>, bool);

/// All that is known of one call so far, whichever branch is being followed.
struct Analysis<'a> {
    place: &'a Surroundings<'a>,
    effects: Effects,
    files: Files<'a>,
    reported: HashSet<Reported>,
    choices: Choices,
    carrying: Carrying,
    /// A query has attached a file, so no database is only in memory any more.
    has_attached: bool,
    /// The code being followed will not run: its commands are listed, and do nothing.
    is_dead: bool,
    /// Something may have changed the disk, so a test of a file can go either way.
    has_acted: bool,
    /// The call may take names from a file that it writes, so listings sent to files matter.
    reuses_files: bool,
    /// `exec` gave the shell a standard input of its own.
    has_hidden_input: bool,
    loops: usize,
    lines_read: usize,
    numbers: usize,
    depth: usize,
    allowance: Rc<Allowance>,
    /// Why the part that is being followed is given up, once it is.
    spent: Option<&'static str>,
    /// A `while read` loop has passed its mark, so the lines that are left are summarised.
    hurries_reading: bool,
    /// The items that each summary stands for.
    summaries: HashMap<String, TextList>,
}

impl<'a> Analysis<'a> {
    fn new(place: &'a Surroundings<'a>) -> Self {
        let allowance = Rc::new(Allowance::new());
        Self {
            place,
            effects: Effects::default(),
            files: Files::new(place.disk, allowance.clone()),
            reported: HashSet::new(),
            choices: Choices::default(),
            carrying: Carrying::default(),
            has_attached: false,
            is_dead: false,
            has_acted: false,
            reuses_files: false,
            has_hidden_input: false,
            loops: 0,
            lines_read: 0,
            numbers: 0,
            depth: 0,
            allowance,
            spent: None,
            hurries_reading: false,
            summaries: HashMap::new(),
        }
    }

    fn style(&self) -> Style {
        self.place.disk.style
    }

    /// `offset` is where the code stands in the call's own text, if it does.
    fn parse(&mut self, code: &str, offset: Option<usize>, shell: &Shell) -> Block {
        syntax::parse(code, offset, shell.options.zsh, &self.allowance)
    }

    fn pipe(&self, wanted: bool) -> Rc<Pipe> {
        Rc::new(Pipe { wanted, branches: self.files.branches.len(), ..Pipe::default() })
    }

    /// A number that no other temporary file of the call has.
    fn next_number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    /// Reports code that could do anything. `command` runs it, in `frame`.
    fn doubt(&mut self, reason: &str, origin: &str, mut command: Option<CommandId>, frame: &Frame) {
        self.has_acted = true;
        let is_repeat =
            self.effects.unresolved.last().is_some_and(|last| last.reason == reason && last.command == command);
        if !is_repeat && !self.is_dead {
            // `ssh` itself runs here, so what it hands on gets a command of its own.
            let is_local = |id: &CommandId| self.effects.commands[*id].remote.is_none();
            if let Some(carrier) = command.filter(|id| frame.remote.is_some() && is_local(id)) {
                let producers = self.effects.commands[carrier].fed_by.clone();
                let words = Words { producers, ..Words::of(vec![partial::ANYTHING.to_owned()]) };
                let frame = Frame {
                    parent: command,
                    remote: frame.remote.clone(),
                    script: frame.script.clone(),
                    ..Frame::default()
                };
                command = Some(self.list(&words, &Shell::new(AbsPath::unknown()), &frame));
            }
            self.effects.doubt(reason, origin, command);
        }
    }

    /// Reports code that cannot be read to its end. In the call's own text, that hides commands that
    /// the agent typed. Elsewhere the code is like a program of unknown effects.
    fn give_up(&mut self, reason: &str, origin: &str, frame: &Frame) {
        let script = frame.script.as_ref().map(|script| crate::text::line(script.name(), 60));
        self.doubt(reason, script.as_deref().unwrap_or(origin), frame.parent, frame);
        if frame.is_own_text() && !self.is_dead {
            self.effects.mark_unread(reason, origin);
        }
    }

    /// Abandons the part that is being followed, until [`Analysis::recover`].
    fn exhaust(&mut self, reason: &'static str) {
        self.spent.get_or_insert(reason);
    }

    fn is_spent(&self) -> bool {
        self.spent.is_some()
    }

    /// Ends a part of the call. If it was abandoned, that is reported and analysis goes on after it.
    fn recover(&mut self, origin: &str, frame: &Frame) {
        if let Some(reason) = self.spent.take() {
            self.give_up(reason, origin, frame);
        }
    }

    /// Counts text that is made or searched, and says whether analysis goes on.
    fn afford(&mut self, bytes: usize) -> bool {
        if !self.allowance.spend(Cost::Text, bytes) {
            self.exhaust("it expands to too much text");
        }
        !self.is_spent()
    }

    /// Counts the work in a folder, which may look at each folder above it.
    fn afford_folder(&mut self, folder: &AbsPath) -> bool {
        let text = folder.as_str();
        self.afford(text.len().saturating_mul(text.matches('/').count()) / 16)
    }

    /// The characters at which text is split into words. It pays for splitting `bytes` bytes.
    fn separators(&mut self, shell: &Shell, bytes: usize) -> String {
        let separators = shell.value("IFS").unwrap_or(" \t\n");
        if self.afford(separators.len().saturating_mul(1 + bytes / 64)) { separators.to_owned() } else { String::new() }
    }

    /// Goes one level deeper, unless that is past a limit.
    fn enter(&mut self) -> bool {
        if !self.allowance.spend(Cost::Steps, 1) {
            self.exhaust(TOO_MANY_COMMANDS);
        } else if self.depth >= limits::NESTING {
            self.exhaust("it is nested too deeply");
        }
        self.depth += usize::from(!self.is_spent());
        !self.is_spent()
    }

    fn leave(&mut self) {
        self.depth -= 1;
    }
}
