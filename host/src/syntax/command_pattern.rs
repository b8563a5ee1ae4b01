//! Command patterns: the leading words of a command, such as `git push --force`.
//!
//! A pattern that stops commands matches loosely, so that no spelling gets past it. One that permits
//! them matches strictly, so that nothing else gets in.

use std::cell::OnceCell;

use super::command_line::{CommandLine, ParsedOption, global_options};
use super::operands::Operands;
use super::{UNKNOWN, excerpt};

/// Where a program named by its path is the one that its bare name would find.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

/// Programs whose first operand is the script or the module that really runs.
const INTERPRETERS: &[&str] =
    &["sh", "bash", "zsh", "dash", "source", ".", "python", "py", "node", "ruby", "perl", "php"];

/// Global options that can make a program run other code.
const STEERING_OPTIONS: &[&str] = &["-c", "--config", "--config-env", "--exec-path", "--git-dir", "--work-tree", "-Z"];

#[derive(Debug)]
pub struct CommandPattern {
    pub typed: String,
    /// The leading `NAME=value` words: variables that a permitted command may be given.
    variables: Vec<Word>,
    program: Word,
    arguments: Vec<Word>,
    /// It ends in a `*`, which stands for any further items too.
    is_open_ended: bool,
}

#[derive(Debug)]
pub(super) struct Word(glob::Pattern);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It depends on a word that is only known at run time.
    Maybe,
    Yes,
}

/// A command, as patterns see it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub program: &'a str,
    pub invoked_as: &'a str,
    pub arguments: &'a [String],
    /// Filled when a pattern first needs it. Most are ruled out by the program's name.
    pub parsed: &'a OnceCell<CommandLine>,
}

/// A list of patterns, which may name the items of one command between them.
#[derive(Debug, Default)]
pub struct CommandSet(pub Vec<CommandPattern>);

impl CommandSet {
    /// The first pattern that certainly catches the command, or else the first that may.
    pub fn catching(&self, command: Candidate) -> Option<(&CommandPattern, Match)> {
        let matches = self.0.iter().rev().map(|pattern| (pattern, pattern.catches(command)));
        matches.filter(|(_, fit)| *fit != Match::No).max_by_key(|(_, fit)| *fit)
    }

    /// Whether a pattern permits the command, or one such as `uv run pytest` permits a wrapper that starts it.
    pub fn holds<'a>(&self, command: Candidate, wrappers: impl IntoIterator<Item = Candidate<'a>>) -> bool {
        let permits_through = |wrapper: Candidate| {
            // `sh -c` starts whatever a text says, and no pattern for it says which text.
            wrapper.arguments.iter().any(|word| word == command.invoked_as)
                && self.0.iter().any(|pattern| !pattern.arguments.is_empty() && pattern.permits(wrapper, &self.0))
        };
        self.0.iter().any(|pattern| pattern.permits(command, &self.0)) || wrappers.into_iter().any(permits_through)
    }

    /// Like [`CommandSet::holds`], but options may stand anywhere, as they may for the pattern that is excepted.
    pub fn excepts(&self, command: Candidate) -> bool {
        self.0.iter().any(|pattern| pattern.excepts(command, &self.0))
    }

    /// Whether a pattern has all of the command's words in their order, and no others.
    pub fn is_exactly(&self, command: Candidate) -> bool {
        self.0.iter().any(|pattern| {
            pattern.names_program(command)
                && pattern.arguments.len() == command.arguments.len()
                && pattern.arguments.iter().zip(command.arguments).all(|(own, word)| own.is(word))
        })
    }

    /// Whether a pattern for the command starts with this variable. A wrapper hands its variables on,
    /// so for one any pattern will do.
    pub fn allows_variable(&self, command: Candidate, is_wrapper: bool, name: &str, value: &str) -> bool {
        let assignment = format!("{name}={value}");
        let mut naming = self.0.iter().filter(|pattern| pattern.variables.iter().any(|word| word.is(&assignment)));
        naming.any(|pattern| is_wrapper || pattern.permits(command, &self.0))
    }
}

impl CommandPattern {
    pub fn parse(typed: &str) -> Result<Self, String> {
        let refuse = |why: &str| format!("`{}` is not a command's leading words: {why}", excerpt(typed));
        // Config is shared between platforms, so a backslash separates folders and escapes nothing.
        let words = shlex::split(&typed.replace('\\', "/")).ok_or_else(|| refuse("a quote is never closed"))?;
        let is_operator = |word: &String| matches!(word.as_str(), "|" | "||" | "&&" | "&" | ">" | ">>" | "<");
        if words.iter().any(|word| is_operator(word) || word.ends_with(';')) {
            return Err(refuse("each rule names one command, without pipes or redirects"));
        }
        let program = words.iter().position(|word| !word.contains('=')).ok_or_else(|| refuse("it names no program"))?;
        if words[program].starts_with(['!', '^']) || words[program].contains(['(', '|', ',']) {
            return Err(refuse("write it as it is typed, such as `git push`, and list exceptions under `except`"));
        }
        let end = words.iter().rposition(|word| word != "*").map_or(0, |last| last + 1).max(program + 1);
        let is_open_ended = end < words.len();
        let globs =
            words[..end].iter().map(|word| glob::Pattern::new(word).map(Word).map_err(|error| refuse(error.msg)));
        let mut variables = globs.collect::<Result<Vec<_>, _>>()?;
        let mut arguments = variables.split_off(program);
        Ok(Self { typed: typed.trim().to_owned(), variables, program: arguments.remove(0), arguments, is_open_ended })
    }

    /// Whether the pattern that `typed` spells could catch the command. It is much quicker than parsing.
    pub fn may_concern(typed: &str, command: Candidate) -> bool {
        let first = typed.split_whitespace().next().unwrap_or_default();
        let start = first.split('*').next().unwrap_or_default().trim_end_matches(':');
        let may_name = |program: &str| {
            let start = family(start);
            program.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
        };
        !first.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:*".contains(c))
            || may_name(command.program)
            || command.script().is_some_and(|(script, _)| may_name(script))
    }

    /// Roughly how many steps a match can take for each byte of a command.
    pub fn weight(&self) -> u64 {
        let words = self.variables.iter().chain([&self.program]).chain(&self.arguments).map(Word::text);
        words.map(|word| if word.contains('*') { word.len() as u64 } else { 1 }).sum()
    }

    /// The loose match: any path to the program, and the pattern's options anywhere among the arguments.
    pub fn catches(&self, command: Candidate) -> Match {
        let as_script = command.script().map_or(Match::No, |(program, arguments)| {
            self.catches_itself(Candidate { program, invoked_as: program, arguments, parsed: &OnceCell::new() })
        });
        self.catches_itself(command).max(as_script)
    }

    fn catches_itself(&self, command: Candidate) -> Match {
        let (own, program) = (bare(self.program.text()), command.program.to_ascii_lowercase());
        if !family(own.trim_end_matches(":*")).eq_ignore_ascii_case(family(&program)) && !self.program.is(&program) {
            return Match::No;
        }
        let may_be_any_option =
            |word: &String| word.starts_with('-') && word.trim_start_matches('-').starts_with(UNKNOWN);
        let has_options = match self.has_its_options(command) {
            true => Match::Yes,
            false if command.arguments.iter().any(may_be_any_option) => Match::Maybe,
            false => return Match::No,
        };
        has_options.min(Operands::new(family(&program), &self.arguments, command).are_found())
    }

    fn has_its_options(&self, command: Candidate) -> bool {
        self.arguments.iter().filter(|word| word.is_option()).all(|option| option.is_given_to(command))
    }

    fn names_program(&self, command: Candidate) -> bool {
        let own = self.program.text();
        if !own.contains('/') {
            return command.is_genuine()
                && (self.program.is(command.program) || family(own) == family(command.program));
        }
        let path = command.invoked_as.replace('\\', "/");
        path.contains('/')
            && !path.contains("/../")
            && (self.program.is(&path) || own.trim_start_matches("./") == path.trim_start_matches("./"))
    }

    /// The genuine program, then the pattern's words in their order.
    fn starts(&self, command: Candidate) -> bool {
        let starts = |arguments: &[String]| {
            arguments.len() >= self.arguments.len()
                && self.arguments.iter().zip(arguments).all(|(own, word)| own.is(word))
        };
        self.names_program(command)
            && (!self.arguments.is_empty() && starts(command.arguments)
                || starts(&command.arguments[command.global_options()..]) && !command.has_steering_option())
    }

    /// The strict match. Where the pattern ends in an item of a list, `peers` must name the other items.
    fn permits(&self, command: Candidate, peers: &[Self]) -> bool {
        self.starts(command) && self.accounts_for_operands(command, peers)
    }

    fn excepts(&self, command: Candidate, peers: &[Self]) -> bool {
        // Before a script's name, an option can be code of its own.
        let takes_any_order = || !INTERPRETERS.contains(&family(command.program)) && !command.has_steering_option();
        (self.starts(command) || self.names_program(command) && self.has_its_options(command) && takes_any_order())
            && self.accounts_for_operands(command, peers)
    }

    fn accounts_for_operands(&self, command: Candidate, peers: &[Self]) -> bool {
        let operands = Operands::new(family(command.program), &self.arguments, command);
        let Some(others) = operands.others() else { return self.starts(command) };
        // Two patterns name items of the same list if they differ only in their last word.
        let stem = |pattern: &Self| {
            let leading = &pattern.arguments[..pattern.arguments.len().saturating_sub(1)];
            leading.iter().chain([&pattern.program]).map(|word| word.text().to_owned()).collect::<Vec<_>>()
        };
        let like_this = peers.iter().filter(|peer| !others.is_empty() && stem(peer) == stem(self));
        let items: Vec<_> = like_this.filter_map(|peer| peer.arguments.last()).chain(operands.last_wanted()).collect();
        self.is_open_ended || others.iter().all(|other| items.iter().any(|item| item.is(other)))
    }
}

impl Word {
    pub fn text(&self) -> &str {
        self.0.as_str()
    }

    /// `test:*` also matches `test`, as it does in Claude Code's own rules.
    pub fn is(&self, word: &str) -> bool {
        self.0.matches(word) || self.text().strip_suffix(":*") == Some(word)
    }

    /// False for a word that looks like a path, an address or a package.
    pub fn could_be_subcommand(&self) -> bool {
        self.text().starts_with(|c: char| c.is_ascii_alphabetic())
            && self.text().chars().all(|c| c.is_ascii_alphanumeric() || "-_:*".contains(c))
    }

    pub fn is_option(&self) -> bool {
        self.text().len() > 1 && self.text().starts_with('-')
    }

    /// Whether the command has this option: `-rf` is in `-f -r`, and `--force` in `--force=yes`.
    fn is_given_to(&self, command: Candidate) -> bool {
        let line = command.line();
        let lists = [&line.separate_options, &line.options];
        let has = |name: &str| lists.iter().any(|options| line.named(options, name).next().is_some());
        let is_spelt = |option: &ParsedOption| {
            let with_value = || option.value.as_ref().is_some_and(|value| self.is(&format!("{}={value}", option.name)));
            self.is(&command.arguments[option.index]) || self.is(&option.name) || with_value()
        };
        let letters = &self.text()[1..];
        has(self.text())
            || lists.into_iter().flatten().any(is_spelt)
            || letters.len() <= 3 && letters.chars().all(|letter| letter.is_alphabetic() && has(&format!("-{letter}")))
    }
}

impl<'a> Candidate<'a> {
    pub fn line(&self) -> &'a CommandLine {
        self.parsed.get_or_init(|| CommandLine::parse(self.program, self.arguments))
    }

    pub(super) fn global_options(&self) -> usize {
        global_options(self.program, self.arguments)
    }

    /// Whether the program is the one that its name stands for, and no look-alike in another folder.
    pub fn is_genuine(&self) -> bool {
        self.invoked_as.rsplit_once(['/', '\\']).is_none_or(|(folder, _)| SYSTEM_FOLDERS.contains(&folder))
    }

    /// The name of the script or module that an interpreter runs, with the arguments that it gets.
    pub fn script(&self) -> Option<(&'a str, &'a [String])> {
        let interprets = INTERPRETERS.contains(&family(self.program));
        let at = interprets.then(|| self.arguments.iter().position(|word| !word.starts_with('-')))??;
        Some((bare(&self.arguments[at]), &self.arguments[at + 1..]))
    }

    fn has_steering_option(&self) -> bool {
        let (line, count) = (self.line(), self.global_options());
        let is_cosmetic = |setting: &str| {
            let setting = setting.to_ascii_lowercase();
            setting.starts_with("color.") || setting.starts_with("core.quotepath=") || setting == "core.pager=cat"
        };
        line.separate_options.iter().chain(&line.options).filter(|option| option.index < count).any(|option| {
            STEERING_OPTIONS.contains(&option.name.as_str())
                && !(option.name == "-c" && option.value.as_deref().is_some_and(is_cosmetic))
        })
    }
}

/// `python3.12` is `python`, and `pip3` is `pip`.
fn family(program: &str) -> &str {
    let stem = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if matches!(stem, "python" | "pip") { stem } else { program }
}

fn bare(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
