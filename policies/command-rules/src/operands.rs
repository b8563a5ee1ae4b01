//! Which of a rule's words must stand in their place, and which may stand anywhere.
//!
//! A subcommand has its place: `git push` is not `git stash push`. An item, such as a path, an
//! address or a package, may be any one of a list.

use denywins_sdk::UNKNOWN;

use crate::rule::{Match, Word};

/// Programs that take a list of items and have no subcommands. Their options take no value, but for
/// those in [`VALUED`].
const LISTERS: &str = "rm rmdir cat touch mkdir curl wget make rake just gradle gradlew mvn kill pkill killall";
/// Words after which other programs take such a list.
const LIST_OPENERS: &str = "install i add remove rm rmi uninstall purge update upgrade origin upstream";
/// Programs and words whose next operand is what runs, and gets those after it.
const RUNNERS: &str = "sh bash zsh dash source . python node ruby perl php npx ssh run exec";

/// Options whose value is no operand, by program. Those of `*` hold free text in many.
const VALUED: &[(&str, &str)] = &[
    ("*", "-m --message --body --title --search --grep --label"),
    (
        "curl",
        "-X --request -H --header -d --data --data-raw --data-binary --data-urlencode --json -F --form -o --output -u \
         --user -A --user-agent -e --referer -b --cookie -c --cookie-jar -w --write-out -T -D --max-time \
         --connect-timeout --retry",
    ),
    ("wget", "-O --output-document -o -P --directory-prefix -T --timeout -t --tries -U --header --post-data --method"),
    ("make", "-j --jobs -C -f"),
    ("kill", "-s"),
    ("mkdir", "-m"),
];

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// One of a rule's words that is no option.
pub struct Wanted<'a> {
    pub word: &'a Word,
    pub is_item: bool,
}

/// One of a command's words that is no option.
pub struct Given<'a> {
    pub text: &'a str,
    /// It follows an option, which may or may not take a value.
    may_be_value: bool,
    /// It follows an option that is known to take one.
    is_value: bool,
}

pub struct Operands<'a> {
    pub wanted: Vec<Wanted<'a>>,
    given: Vec<Given<'a>>,
    /// Whether the rule's last word is an item of a list, in which the operands after it are items too.
    ends_in_list: bool,
    /// Whether an option is taken to have no value, unless it is known to.
    has_plain_options: bool,
}

impl<'a> Operands<'a> {
    /// An option and the word after it, such as `-X POST`, are found together wherever they stand,
    /// and are then left out on both sides.
    pub fn new(program: &str, rule: &'a [Word], arguments: &'a [String], skipped: usize) -> Self {
        let mut is_paired = vec![false; arguments.len()];
        let mut has_plain_options = lists(LISTERS, program);
        let (mut wanted, mut runs) = (Vec::new(), lists(RUNNERS, program));
        for (at, word) in rule.iter().enumerate().filter(|(_, word)| !word.is_option()) {
            let option = rule[..at].last().filter(|before| before.is_option() && !has_no_value(program, before.text()));
            if let Some(found) = option.and_then(|option| pair_in(arguments, option, word)) {
                is_paired[found] = true;
                continue;
            }
            wanted.push(Wanted { word, is_item: has_plain_options || !word.could_be_subcommand() });
            has_plain_options |= lists(LIST_OPENERS, word.text());
            runs |= lists(RUNNERS, word.text());
        }
        let ends_in_list = !runs && wanted.last().is_some_and(|last| last.is_item);
        let mut given = Vec::new();
        let (mut option, mut has_ended) = (None, false);
        for (text, is_paired) in arguments.iter().zip(is_paired).skip(skipped) {
            let before: Option<&str> = option.take();
            if !has_ended
                && text.starts_with(['-', '+'])
                && !rule.iter().any(|own| !own.is_option() && own.text() == text)
            {
                has_ended = text == "--";
                match text.split_once('=').filter(|_| !is_paired) {
                    // `--url=…` names an item as well.
                    Some((name, text)) => {
                        given.push(Given { text, may_be_value: true, is_value: takes_value(program, name) })
                    }
                    None => {
                        option = Some(text.as_str()).filter(|text| text.starts_with('-') && !has_ended && !is_paired)
                    }
                }
            } else if !is_paired {
                let is_value = before.is_some_and(|option| takes_value(program, option));
                given.push(Given { text, may_be_value: before.is_some(), is_value });
            }
        }
        Self { wanted, given, ends_in_list, has_plain_options }
    }

    /// Whether the wanted words are there. Which options take a value is mostly not known, so the word
    /// after an option is tried both as its value and as an operand.
    pub fn are_found(&self) -> Match {
        // How well each number of wanted words has been matched so far.
        let mut matched = vec![Match::No; self.wanted.len() + 1];
        matched[0] = Match::Yes;
        for given in &self.given {
            for (count, Wanted { word, is_item }) in self.wanted.iter().enumerate().rev() {
                let fit = match given.text.split_once(UNKNOWN) {
                    _ if given.is_value && given.text.contains(' ') => Match::No,
                    _ if word.is(given.text) => Match::Yes,
                    Some((start, _)) if !given.is_value && word.text().starts_with(start) => Match::Maybe,
                    _ => Match::No,
                };
                matched[count + 1] = matched[count + 1].max(matched[count].min(fit));
                if !given.may_be_value && !is_item {
                    matched[count] = Match::No;
                }
            }
        }
        matched[self.wanted.len()]
    }

    /// The words that must be taken for operands, where a rule permits something.
    fn certain(&self) -> impl Iterator<Item = &'a str> + '_ {
        let is_wanted = |given: &Given| self.wanted.iter().any(|wanted| wanted.word.is(given.text));
        let counts = move |given: &&Given| {
            !given.is_value
                && (!given.may_be_value || self.has_plain_options || given.text.contains("://") || is_wanted(given))
        };
        self.given.iter().filter(counts).map(|given| given.text)
    }

    /// If the operands start with the wanted words, the further items of the list that those end in.
    pub fn others(&self) -> Option<Vec<&'a str>> {
        let mut operands = self.certain();
        let leads = self.wanted.iter().all(|wanted| operands.next().is_some_and(|text| wanted.word.is(text)));
        leads.then(|| operands.filter(|_| self.ends_in_list).collect())
    }
}

fn takes_value(program: &str, option: &str) -> bool {
    // The last letter of a cluster such as `-sSo` decides.
    let last = option.chars().last().filter(|_| !option.starts_with("--")).map(|letter| format!("-{letter}"));
    let own = |(name, options): &(&str, &str)| *name == program && lists(options, last.as_deref().unwrap_or(option));
    VALUED.iter().any(own) || lists(VALUED[0].1, option) && !lists(RUNNERS, program)
}

fn has_no_value(program: &str, option: &str) -> bool {
    lists(LISTERS, program) && !takes_value(program, option)
}

/// Where the value stands, if the option is given it: `-X POST`, `-sX POST`, `-XPOST` or `--request=POST`.
fn pair_in(arguments: &[String], option: &Word, value: &Word) -> Option<usize> {
    let name = option.text();
    let is_option = |word: &String| {
        option.is(word)
            || name.len() == 2 && word.starts_with('-') && !word.starts_with("--") && word.ends_with(&name[1..])
    };
    (0..arguments.len()).find(|at| {
        let attached = arguments[*at]
            .strip_prefix(name)
            .and_then(|rest| rest.strip_prefix('=').or((name.len() == 2).then_some(rest)));
        attached.is_some_and(|text| !text.is_empty() && value.is(text))
            || arguments[..*at].last().is_some_and(is_option) && value.is(&arguments[*at])
    })
}
