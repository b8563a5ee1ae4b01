//! One entry of a list: the leading words of a command.
//!
//! A rule that stops commands matches loosely, so that no spelling gets past it. A rule that
//! permits them matches strictly, so that nothing else gets in.

use std::fmt;

use denywins_sdk::{Command, UNKNOWN};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::operands::Operands;

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub struct Rule {
    typed: String,
    /// The leading `NAME=value` words: settings that a permitted command may be given.
    settings: Vec<Word>,
    program: Word,
    arguments: Vec<Word>,
    /// It ends in a `*`, which stands for any further items too.
    is_open_ended: bool,
}

pub struct Word(glob::Pattern);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// It depends on a word that is only known at run time.
    Maybe,
    Yes,
}

/// A command's words, fetched from the host once for all rules.
pub struct Words {
    pub program: String,
    pub invoked_as: String,
    pub arguments: Vec<String>,
    global_options: usize,
}

/// Where a program named by its path is the one that its bare name would find.
const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

/// Programs whose first operand is the script or the module that really runs.
const INTERPRETERS: &[&str] = &["sh", "bash", "zsh", "dash", "source", ".", "python", "node", "ruby", "perl", "php"];

/// Global options that can make a program run other code.
const STEERING_OPTIONS: &[&str] = &["-c", "--config", "--config-env", "--exec-path", "--git-dir", "--work-tree", "-Z"];

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let refuse = |why: &str| format!("`{typed}` is not a command's leading words: {why}");
        // Config is shared between platforms, so a backslash separates folders and escapes nothing.
        let words = shlex::split(&typed.replace('\\', "/")).ok_or_else(|| refuse("a quote is never closed"))?;
        if words
            .iter()
            .any(|word| matches!(word.as_str(), "|" | "||" | "&&" | "&" | ">" | ">>" | "<") || word.ends_with(';'))
        {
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
        let mut settings = globs.collect::<Result<Vec<_>, _>>()?;
        let mut arguments = settings.split_off(program);
        Ok(Self { typed: typed.trim().to_owned(), settings, program: arguments.remove(0), arguments, is_open_ended })
    }
}

impl Word {
    pub fn text(&self) -> &str {
        self.0.as_str()
    }

    fn literal(&self) -> Option<&str> {
        Some(self.text()).filter(|text| text.is_ascii() && !text.contains(['*', '?', '[']))
    }

    /// `test:*` also matches `test`, as it does in Claude Code's own rules.
    pub fn is(&self, word: &str) -> bool {
        self.0.matches(word) || self.text().strip_suffix(":*") == Some(word)
    }

    /// Paths, addresses and the like are spelt otherwise.
    pub fn could_be_subcommand(&self) -> bool {
        self.text().starts_with(|c: char| c.is_ascii_alphabetic())
            && self.text().chars().all(|c| c.is_ascii_alphanumeric() || "-_:*".contains(c))
    }

    pub fn is_option(&self) -> bool {
        self.text().len() > 1 && self.text().starts_with('-')
    }

    /// Whether the option is among the arguments: `-rf` is in `-f -r`, and `--force` in `--force=yes`.
    fn is_among(&self, arguments: &[String]) -> bool {
        let options = || arguments.iter().take_while(|word| *word != "--").filter(|word| word.starts_with('-'));
        let has_letter = |letter| options().any(|option| !option.starts_with("--") && option.contains(letter));
        options().any(|option| self.is(option) || option.split_once('=').is_some_and(|(name, _)| self.is(name)))
            || self.text().len() <= 4
                && self.text()[1..].chars().all(|letter| letter.is_alphabetic() && has_letter(letter))
    }
}

impl Words {
    pub fn of(command: &Command) -> Self {
        let (program, invoked_as, arguments) = (command.program(), command.invoked_as(), command.arguments());
        Self { program, invoked_as, global_options: command.global_options().len().min(arguments.len()), arguments }
    }

    /// Whether the program is the one that its name stands for, and no look-alike in another folder.
    pub fn is_genuine(&self) -> bool {
        self.invoked_as.rsplit_once(['/', '\\']).is_none_or(|(folder, _)| SYSTEM_FOLDERS.contains(&folder))
    }

    fn has_steering_option(&self) -> bool {
        let options = &self.arguments[..self.global_options];
        options.iter().enumerate().any(|(at, option)| {
            let is_cosmetic = |setting: &String| {
                let setting = setting.to_ascii_lowercase();
                setting.starts_with("color.") || setting.starts_with("core.quotepath=") || setting == "core.pager=cat"
            };
            STEERING_OPTIONS.contains(&option.split('=').next().unwrap_or_default())
                && !(option == "-c" && options.get(at + 1).is_some_and(is_cosmetic))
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

/// The effects of every command that these rules may catch, unless one's program is a glob.
pub fn effects_to_catch<'a>(rules: impl Iterator<Item = &'a Rule>) -> Option<Vec<String>> {
    let (mut effects, mut scripts) = (Vec::new(), String::new());
    for rule in rules {
        let program = family(bare(rule.program.literal()?));
        let operand = rule.arguments.iter().find(|word| !word.is_option()).and_then(Word::literal);
        effects.push(format!("command:{program}*/{}", operand.unwrap_or_default()));
        scripts += &format!("/{program}");
    }
    effects.extend(INTERPRETERS.iter().map(|interpreter| format!("command:{interpreter}*{scripts}")));
    Some(effects)
}

impl Rule {
    /// The loose match: any path to the program, and the rule's options anywhere among the arguments.
    pub fn catches(&self, words: &Words) -> Match {
        let script = words.arguments.iter().position(|word| !word.starts_with('-'));
        let script = script.filter(|_| INTERPRETERS.contains(&family(&words.program)));
        let as_script = script.map(|at| self.catches_as(bare(&words.arguments[at]), &words.arguments[at + 1..], 0));
        self.catches_as(&words.program, &words.arguments, words.global_options).max(as_script.unwrap_or(Match::No))
    }

    fn catches_as(&self, program: &str, arguments: &[String], global_options: usize) -> Match {
        let (own, program) = (bare(self.program.text()), program.to_ascii_lowercase());
        let is_same =
            family(own.trim_end_matches(":*")).eq_ignore_ascii_case(family(&program)) || self.program.is(&program);
        if !is_same {
            return Match::No;
        }
        let has_options =
            match self.arguments.iter().filter(|word| word.is_option()).all(|option| option.is_among(arguments)) {
                true => Match::Yes,
                false
                    if arguments.iter().any(|word| {
                        word.strip_prefix('-').is_some_and(|name| name.trim_start_matches('-').starts_with(UNKNOWN))
                    }) =>
                {
                    Match::Maybe
                }
                false => Match::No,
            };
        has_options.min(self.operands(&program, arguments, global_options).are_found())
    }

    fn operands<'a>(&'a self, program: &str, arguments: &'a [String], global_options: usize) -> Operands<'a> {
        // A rule such as `kubectl -n prod delete` names the value of a global option.
        let skipped = if self.arguments.first().is_some_and(Word::is_option) { 0 } else { global_options };
        Operands::new(family(program), &self.arguments, arguments, skipped)
    }

    fn names_program(&self, words: &Words) -> bool {
        let own = self.program.text();
        if !own.contains('/') {
            return words.is_genuine() && (self.program.is(&words.program) || family(own) == family(&words.program));
        }
        let path = words.invoked_as.replace('\\', "/");
        path.contains('/')
            && !path.contains("/../")
            && (self.program.is(&path) || own.trim_start_matches("./") == path.trim_start_matches("./"))
    }

    /// The genuine program, then the rule's words in their order.
    fn starts(&self, words: &Words) -> bool {
        let starts = |arguments: &[String]| {
            arguments.len() >= self.arguments.len()
                && self.arguments.iter().zip(arguments).all(|(own, word)| own.is(word))
        };
        let is_named = !self.arguments.is_empty() && starts(&words.arguments);
        self.names_program(words)
            && (is_named || starts(&words.arguments[words.global_options..]) && !words.has_steering_option())
    }

    /// The strict match. Where the rule ends in an item of a list, `peers` must name the other items.
    pub fn permits(&self, words: &Words, peers: &[Self]) -> bool {
        self.starts(words) && self.accounts_for_operands(words, peers)
    }

    /// Like [`Rule::permits`], but options may stand anywhere, as they may for the rule that this one excepts.
    pub fn excepts(&self, words: &Words, peers: &[Self]) -> bool {
        let has_options = self.arguments.iter().filter(|word| word.is_option()).all(|it| it.is_among(&words.arguments));
        // Before a script's name, an option can be code of its own.
        let is_free_in_order = !INTERPRETERS.contains(&family(&words.program)) && !words.has_steering_option();
        (self.starts(words) || self.names_program(words) && has_options && is_free_in_order)
            && self.accounts_for_operands(words, peers)
    }

    fn accounts_for_operands(&self, words: &Words, peers: &[Self]) -> bool {
        let operands = self.operands(&words.program, &words.arguments, words.global_options);
        let Some(others) = operands.others() else { return self.starts(words) };
        // A peer names another item if it differs from this rule only in its last word.
        let stem = |rule: &Self| {
            let leading = &rule.arguments[..rule.arguments.len().saturating_sub(1)];
            leading.iter().chain([&rule.program]).map(|word| word.text().to_owned()).collect::<Vec<_>>()
        };
        let last_words = peers.iter().filter(|peer| !others.is_empty() && stem(peer) == stem(self));
        let own = operands.wanted.last().map(|last| last.word);
        let items: Vec<_> = last_words.filter_map(|peer| peer.arguments.last()).chain(own).collect();
        self.is_open_ended || others.iter().all(|other| items.iter().any(|item| item.is(other)))
    }

    pub fn permits_setting(&self, name: &str, value: &str) -> bool {
        self.settings.iter().any(|setting| setting.is(&format!("{name}={value}")))
    }

    /// Whether the rule says more than a program's name.
    pub fn has_arguments(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// A command line that the rule probably matches.
    pub fn sample(&self) -> String {
        self.typed.replace('*', "denywins-canary")
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.typed)
    }
}
