//! The one option parser. Options are named in lists such as `"-o --output"`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

const TABLE: &str = include_str!("options.txt");
/// Each name in the table, with its options.
static ROWS: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let rows = TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(": "));
    rows.flat_map(|(names, list)| names.split(", ").map(move |name| (name, list))).collect()
});
/// How many letters of a cluster such as `-rf` are read.
const MAX_CLUSTER: usize = 64;

/// Which options a program has, as far as that is known.
#[derive(Clone, Copy, Debug)]
pub struct Grammar<'g> {
    list: &'g str,
    /// The list is a row of `options.txt`. Otherwise it names only the options that take a value.
    is_complete: bool,
    has_clusters: bool,
    ends_at_operand: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
    Number,
    /// It takes two values, and only the second is kept.
    TwoValues,
}

/// One option of a command.
#[derive(Clone, Debug)]
pub struct GivenOption<'a> {
    /// Its whole long name where the grammar has one, and otherwise as it was typed.
    pub name: String,
    pub value: Option<&'a str>,
    /// The argument that it stands in.
    pub index: usize,
    /// The grammar says whether it takes a value.
    pub is_known: bool,
}

/// A command's arguments, split into options and operands.
#[derive(Debug, Default)]
pub struct Arguments<'a> {
    options: Vec<GivenOption<'a>>,
    pub operands: Vec<&'a str>,
    /// Where each operand stands among the arguments.
    pub operand_indexes: Vec<usize>,
    /// Where the first operand stands, or the number of arguments if there is none.
    pub first_operand: usize,
    /// How many operands came before `--`, if it was given.
    pub before_dashes: Option<usize>,
}

pub fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

impl<'g> Grammar<'g> {
    /// `valued` lists the options that take a value: `-i?` takes one only if it is attached, and
    /// `--arg:` takes two. If it lists a long option with one dash, such as `-out`, short options do
    /// not cluster.
    pub fn of_valued(valued: &'g str) -> Self {
        let is_long_with_one_dash = |name: &str| !name.starts_with("--") && name.trim_end_matches(['?', ':']).len() > 2;
        let has_clusters = !valued.split(' ').any(is_long_with_one_dash);
        Self { list: valued, is_complete: false, has_clusters, ends_at_operand: false }
    }

    /// For a program of which we do not know whether `-rf` is one option or two.
    pub fn without_clusters(self) -> Self {
        Self { has_clusters: false, ..self }
    }

    pub fn ending_at_operand(self) -> Self {
        Self { ends_at_operand: true, ..self }
    }

    /// Reads an option's name as the program would: `--delete` for `-d` and `--del`.
    fn find(&self, typed: &str) -> Option<(Cow<'g, str>, Takes)> {
        if !self.is_complete {
            return self.list.split(' ').find_map(|entry| match entry.strip_prefix(typed)? {
                "" => Some((entry.into(), Takes::Value)),
                "?" => Some((entry[..typed.len()].into(), Takes::AttachedValue)),
                ":" => Some((entry[..typed.len()].into(), Takes::TwoValues)),
                _ => None,
            });
        }
        let listed = self.exactly(typed).or_else(|| self.abbreviated(typed)).map(|(name, takes)| (name.into(), takes));
        listed.or_else(|| {
            let negated = format!("--{}", typed.strip_prefix("--no-")?);
            let (name, _) = self.exactly(&negated).or_else(|| self.abbreviated(&negated))?;
            Some((format!("--no-{}", &name[2..]).into(), Takes::Nothing))
        })
    }

    /// The entries in which a name starts with `typed`.
    fn starting_with<'t>(&self, typed: &'t str) -> impl Iterator<Item = (&'g str, Takes)> + use<'g, 't> {
        let list = self.list;
        list.match_indices(typed).filter_map(move |(at, _)| {
            let before = Some(&list[..at]).filter(|before| before.is_empty() || before.ends_with([' ', '|']))?;
            list[before.rfind(' ').map_or(0, |space| space + 1)..].split(' ').next().map(read_entry)
        })
    }

    fn exactly(&self, typed: &str) -> Option<(&'g str, Takes)> {
        self.starting_with(typed).find(|(names, _)| names.split('|').any(|name| name == typed)).map(by_last_name)
    }

    /// If several fit, it is the oldest: an earlier version takes that, and a later one runs nothing.
    fn abbreviated(&self, typed: &str) -> Option<(&'g str, Takes)> {
        (typed.len() > 2).then(|| self.starting_with(typed).next().map(by_last_name))?
    }

    /// The name under which [`Grammar::parse`] lists this option.
    pub fn name_of<'n>(&self, typed: &'n str) -> Cow<'n, str> {
        self.find(typed).map_or(typed.into(), |(name, _)| name.into_owned().into())
    }

    /// Whether the option is known to take the next word as its value.
    pub fn takes_value(&self, typed: &str) -> bool {
        self.find(typed).is_some_and(|(_, takes)| matches!(takes, Takes::Value | Takes::Number | Takes::TwoValues))
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn parse<'a>(&self, arguments: &'a [String]) -> Arguments<'a> {
        let mut parsed = Arguments { first_operand: arguments.len(), ..Arguments::default() };
        let mut rest = arguments.iter().map(String::as_str).enumerate().peekable();
        while let Some((index, argument)) = rest.next() {
            let has_ended = parsed.before_dashes.is_some() || self.ends_at_operand && !parsed.operands.is_empty();
            if has_ended || argument.len() < 2 || !argument.starts_with('-') {
                parsed.first_operand = parsed.first_operand.min(index);
                parsed.operands.push(argument);
                parsed.operand_indexes.push(index);
                continue;
            } else if argument == "--" {
                parsed.before_dashes = Some(parsed.operands.len());
                continue;
            }
            for (typed, attached) in self.split(argument) {
                let found = self.find(&typed);
                let value = match found.as_ref().map(|(_, takes)| takes).filter(|_| attached.is_none()) {
                    Some(Takes::Value) => rest.next().map(|(_, value)| value),
                    Some(Takes::TwoValues) => rest.nth(1).map(|(_, value)| value),
                    Some(Takes::Number) => rest.next_if(|(_, next)| next.parse::<f32>().is_ok()).map(|(_, next)| next),
                    _ => attached,
                };
                let is_known = found.is_some();
                let name = found.map_or(typed, |(name, _)| name.into_owned());
                parsed.options.push(GivenOption { name, value, index, is_known });
            }
        }
        if self.is_complete && parsed.options.iter().any(|option| option.name.starts_with("--no-")) {
            drop_overruled(&mut parsed.options);
        }
        parsed
    }

    /// The options in one argument, each with the value that is attached to it.
    fn split<'a>(&self, argument: &'a str) -> Vec<(String, Option<&'a str>)> {
        if argument.starts_with("--") || !self.has_clusters {
            let is_short_with_value = |(short, value): &(&str, &str)| {
                *short != "--" && !value.is_empty() && self.takes_value(short) && self.find(argument).is_none()
            };
            let split = argument.split_once('=').or_else(|| argument.split_at_checked(2).filter(is_short_with_value));
            return vec![split.map_or((argument.to_owned(), None), |(name, value)| (name.to_owned(), Some(value)))];
        }
        let mut options = Vec::new();
        for (at, letter) in argument.char_indices().skip(1).take(MAX_CLUSTER).filter(|(_, letter)| letter.is_ascii()) {
            let (name, rest) = (format!("-{letter}"), &argument[at + 1..]);
            match self.find(&name).map_or(Takes::Nothing, |(_, takes)| takes) {
                Takes::Nothing if options.iter().any(|(earlier, _)| *earlier == name) => {}
                Takes::Nothing => options.push((name, None)),
                takes => {
                    options.push((name, Some(rest).filter(|rest| !rest.is_empty() || takes == Takes::AttachedValue)));
                    break;
                }
            }
        }
        options
    }
}

impl Grammar<'static> {
    /// The row of `options.txt` for a program, or for one of its subcommands such as `git push`.
    pub fn of(command: &str) -> Option<Self> {
        let &(_, list) = ROWS.iter().find(|(name, _)| *name == command)?;
        let (ends_at_operand, list) = list.strip_prefix("... ").map_or((false, list), |rest| (true, rest));
        Some(Self { list, is_complete: true, has_clusters: true, ends_at_operand })
    }
}

fn read_entry(entry: &str) -> (&str, Takes) {
    match entry.split_at(entry.len().saturating_sub(1)) {
        (names, "=") => (names, Takes::Value),
        (names, "?") => (names, Takes::AttachedValue),
        (names, "#") => (names, Takes::Number),
        _ => (entry, Takes::Nothing),
    }
}

fn by_last_name((names, takes): (&str, Takes)) -> (&str, Takes) {
    (names.rsplit('|').next().unwrap_or(names), takes)
}

/// Of `--force` and `--no-force`, the later one counts.
fn drop_overruled(options: &mut Vec<GivenOption>) {
    let read = |option: &GivenOption| match option.name.strip_prefix("--no-") {
        Some(name) => (format!("--{name}"), false),
        None => (option.name.clone(), true),
    };
    let last: BTreeMap<_, _> = options.iter().map(read).collect();
    options.retain(|option| Some(read(option)).is_some_and(|(name, is_on)| last.get(&name) == Some(&is_on)));
}

impl<'a> Arguments<'a> {
    /// Options may stand anywhere. [`Grammar::of_valued`] says what `valued` is.
    pub fn parse(arguments: &'a [String], valued: &str) -> Self {
        Grammar::of_valued(valued).parse(arguments)
    }

    /// Options end at the first operand.
    pub fn leading(arguments: &'a [String], valued: &str) -> Self {
        Grammar::of_valued(valued).ending_at_operand().parse(arguments)
    }

    /// In the order in which they were given.
    pub fn options(&self) -> impl Iterator<Item = &GivenOption<'a>> {
        self.options.iter()
    }

    /// The first of these options that was given. `--name=value` in the list asks for that value.
    pub fn find(&self, names: &str) -> Option<&str> {
        let is_named = |GivenOption { name, value, .. }: &&GivenOption| {
            names.split(' ').any(|wanted| match wanted.split_once('=') {
                Some((wanted, expected)) => wanted == name && *value == Some(expected),
                None => wanted == name && *value != Some("false"),
            })
        };
        self.options.iter().find(is_named).map(|option| option.name.as_str())
    }

    pub fn has(&self, names: &str) -> bool {
        self.find(names).is_some()
    }

    pub fn values<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'a str> + 's {
        self.options.iter().filter(move |option| lists(names, &option.name)).filter_map(|option| option.value)
    }

    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).last()
    }

    /// The operands, or `fallback` if there are none.
    pub fn operands_or(&self, fallback: &'a str) -> Vec<&'a str> {
        if self.operands.is_empty() { vec![fallback] } else { self.operands.clone() }
    }
}

/// How many arguments the subcommand takes up, if they start with one of `choices`, such as
/// `"run|tool run"`. `valued` lists the options that may come before or among its words.
pub fn subcommand(arguments: &[String], choices: &str, valued: &str) -> Option<usize> {
    choices.split('|').find_map(|choice| {
        choice.split_terminator(' ').try_fold(0, |at, word| {
            let found = at + first_operand(&arguments[at..], valued);
            (arguments.get(found)? == word).then_some(found + 1)
        })
    })
}

/// Where the first argument stands that is neither an option nor its value.
pub fn first_operand(arguments: &[String], valued: &str) -> usize {
    let mut at = 0;
    while let Some(option) = arguments.get(at).filter(|word| word.len() > 1 && word.starts_with(['-', '+'])) {
        at += 1 + usize::from(lists(valued, option));
    }
    at.min(arguments.len())
}
