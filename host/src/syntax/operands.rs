//! Which of a command pattern's words must stand in their place, and which may stand anywhere.
//!
//! A subcommand has its place: `git push` is not `git stash push`. An item, such as a path, an
//! address or a package, may be any one of a list.

use super::UNKNOWN;
use super::command_line::ParsedOption;
use super::command_pattern::{Candidate, Match, Word};
use super::options::lists;

/// Programs that take a list of items and have no subcommands. An option of theirs is taken to have
/// no value, unless it is known to.
const LISTERS: &str = "rm rmdir cat touch mkdir curl wget make rake just gradle gradlew mvn kill pkill killall";
/// Words after which other programs take such a list.
const LIST_OPENERS: &str = "install i add remove rm rmi uninstall purge update upgrade origin upstream";
/// The same in one program. `*` is any word, such as the kind in `kubectl delete namespace`.
const OWN_LIST_OPENERS: [(&str, &[&str]); 3] =
    [("kubectl oc", &["delete", "*"]), ("gcloud", &["delete"]), ("git", &["branch"])];
/// Programs and words whose next operand is what runs, and gets those after it.
const RUNNERS: &str = "sh bash zsh dash source . python node ruby perl php npx ssh run exec";
/// Options that take free text in most programs that have them.
const TEXT_OPTIONS: &str = "-m --message --body --title --search --grep --label";

/// One of a pattern's words that is no option.
struct Wanted<'a> {
    word: &'a Word,
    is_item: bool,
}

/// One of a command's words that is no option.
struct Given<'a> {
    text: &'a str,
    /// It follows an option, which may or may not take a value.
    may_be_value: bool,
    /// It follows an option that is known to take one.
    is_value: bool,
    /// The argument that it stands in or, for a known value, that its option stands in.
    index: usize,
    after: Option<&'a ParsedOption>,
}

pub(super) struct Operands<'a> {
    wanted: Vec<Wanted<'a>>,
    given: Vec<Given<'a>>,
    /// Whether the pattern's last word is an item of a list, in which the operands after it are items too.
    ends_in_list: bool,
    /// Whether an option is taken to have no value, unless it is known to.
    has_plain_options: bool,
}

impl<'a> Operands<'a> {
    /// An option and the word after it, such as `-X POST`, are found together wherever they stand,
    /// and are then left out on both sides.
    pub fn new(program: &str, pattern: &'a [Word], command: Candidate<'a>) -> Self {
        let mut given = given_words(program, pattern, command);
        let mut has_plain_options = lists(LISTERS, program);
        let (mut wanted, mut runs) = (Vec::new(), lists(RUNNERS, program));
        let may_take_value =
            |option: &&Word| !lists(LISTERS, program) || command.line().grammar.takes_value(option.text());
        for (at, word) in pattern.iter().enumerate().filter(|(_, word)| !word.is_option()) {
            let option = pattern[..at].last().filter(|before| before.is_option()).filter(may_take_value);
            if option.is_some_and(|option| take_pair(&mut given, option, word, command)) {
                continue;
            }
            wanted.push(Wanted { word, is_item: has_plain_options || !word.could_be_subcommand() });
            has_plain_options |= lists(LIST_OPENERS, word.text()) || opens_own_list(program, &wanted);
            runs |= lists(RUNNERS, word.text());
        }
        // A pattern such as `kubectl -n prod delete` names the value of a global option.
        let skipped = if pattern.first().is_some_and(Word::is_option) { 0 } else { command.global_options() };
        given.retain(|given| given.index >= skipped);
        let ends_in_list = !runs && wanted.last().is_some_and(|last| last.is_item);
        Self { wanted, given, ends_in_list, has_plain_options }
    }

    pub fn last_wanted(&self) -> Option<&'a Word> {
        self.wanted.last().map(|last| last.word)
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

    /// The words that must be taken for operands, where a pattern permits something.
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

fn opens_own_list(program: &str, wanted: &[Wanted]) -> bool {
    OWN_LIST_OPENERS.iter().filter(|(programs, _)| lists(programs, program)).any(|(_, opener)| {
        let last = &wanted[wanted.len().saturating_sub(opener.len())..];
        last.len() == opener.len()
            && opener.iter().zip(last).all(|(own, given)| *own == "*" || *own == given.word.text())
    })
}

/// The subcommand, the operands and the values of options, in their order.
fn given_words<'a>(program: &str, pattern: &[Word], command: Candidate<'a>) -> Vec<Given<'a>> {
    let line = command.line();
    let options: Vec<_> = line.separate_options.iter().chain(&line.options).collect();
    let takes_text = |option: &ParsedOption| {
        lists(TEXT_OPTIONS, &option.name) && !lists(RUNNERS, program) || (program, &*option.name) == ("kill", "-s")
    };
    let values = options.iter().filter_map(|option| {
        let text = option.value.as_deref()?;
        // An address is an item wherever it stands, as in `--url=…` or `--proxy …`.
        let is_address = option.name == "--url" || text.contains("://");
        let is_value = takes_text(option) || option.is_known && !is_address;
        Some(Given { text, may_be_value: !is_address, is_value, index: option.index, after: Some(option) })
    });
    let operands = line.subcommand.iter().chain(&line.operands).map(|&index| {
        let text = command.arguments[index].as_str();
        let before = options[..options.partition_point(|option| option.index < index)].last().copied();
        let after = before.filter(|option| option.index + 1 == index && option.value.is_none() && !option.is_known);
        // `+nightly` is a kind of option, and `+main` a branch.
        let unmarked = text.strip_prefix('+').filter(|_| !pattern.iter().any(|word| word.text() == text));
        let (may_be_value, is_value) = (after.is_some() || unmarked.is_some(), after.is_some_and(takes_text));
        Given { text: unmarked.unwrap_or(text), may_be_value, is_value, index, after }
    });
    let mut given: Vec<_> = values.chain(operands).collect();
    given.sort_by_key(|given| given.index);
    given
}

/// Whether the option is given the value, as in `-X POST`, `-sX POST`, `-XPOST` or `--request=POST`.
/// The value is then taken out of `given`.
fn take_pair(given: &mut Vec<Given>, option: &Word, value: &Word, command: Candidate) -> bool {
    let line = command.line();
    let (name, letter) = (line.grammar.name_of(option.text()), option.text().get(1..).filter(|rest| rest.len() == 1));
    let is_option = |own: &ParsedOption| {
        let ends_cluster =
            !own.is_known && !own.name.starts_with("--") && letter.is_some_and(|end| own.name.ends_with(end));
        own.name == name || option.is(&own.name) || ends_cluster
    };
    if let Some(at) = given.iter().position(|given| given.after.is_some_and(is_option) && value.is(given.text)) {
        given.remove(at);
        return true;
    }
    let mut attached = line.options.iter().filter_map(|own| own.name.strip_prefix(option.text()));
    letter.is_some() && attached.any(|text| !text.is_empty() && value.is(text))
}
