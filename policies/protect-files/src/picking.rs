//! How a command came by a file: whether it was aimed at it, or met it among many.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use denywins_sdk::{Access, Command, PathSet, ToolCall};

const FILTERS: &[&str] = &["--include", "--glob", "--iglob", "-g", "-name", "-iname"];
/// A command of thousands of words can meet thousands of protected files. Past this many words in
/// all, nothing more is excused.
const MAX_WORDS: usize = 400_000;
const MAX_NARROWED_SETS: usize = 32;

/// Answers questions about the accesses of one call.
pub struct Picking<'a> {
    call: &'a ToolCall,
    line: OnceCell<String>,
    filters: OnceCell<Vec<String>>,
    lists_tracked: OnceCell<bool>,
    words_left: Cell<usize>,
    /// The accesses of one command all leave out the same names.
    narrowed: RefCell<Vec<Rc<PathSet>>>,
}

fn involved(access: &Access) -> impl Iterator<Item = Command> {
    access.command().into_iter().flat_map(Command::involved)
}

fn is_walker(command: &Command) -> bool {
    matches!(command.program().as_str(), "find" | "fd" | "fdfind")
}

fn values(arguments: &[String], options: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    for (at, word) in arguments.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        let (name, attached) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let value = attached.or(arguments.get(at + 1).map(String::as_str));
        values.extend(value.filter(|_| options.contains(&name)).map(str::to_owned));
    }
    values
}

/// The names that a search is narrowed to, as in `--include=.env*`, without their wildcards.
fn plain_names(globs: &[String]) -> Vec<String> {
    // A search tool takes several globs in one text: `*.md .env`, `*.md,.env` or `*.{md,env}`.
    let choices = |glob: &str| match glob.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?)))
    {
        Some((start, (choices, end))) => choices.split(',').take(50).map(|it| format!("{start}{it}{end}")).collect(),
        None => glob.split(',').map(str::to_owned).collect::<Vec<_>>(),
    };
    let globs = globs.iter().flat_map(|text| text.split_whitespace()).filter(|glob| !glob.starts_with('!'));
    let name = |glob: String| glob.rsplit('/').next().unwrap_or_default().replace('*', "");
    globs.flat_map(choices).map(name).filter(|name| !name.is_empty()).collect()
}

impl<'a> Picking<'a> {
    pub fn new(call: &'a ToolCall) -> Self {
        let (line, filters, lists_tracked, narrowed) = Default::default();
        Self { call, line, filters, lists_tracked, words_left: Cell::new(MAX_WORDS), narrowed }
    }

    fn arguments(&self, command: &Command) -> Option<Vec<String>> {
        let arguments = (self.words_left.get() > 0).then(|| command.arguments())?;
        let words = arguments.iter().map(|word| 1 + word.len() / 256).sum();
        self.words_left.set(self.words_left.get().saturating_sub(words));
        Some(arguments)
    }

    /// The values of these options, and the `glob` of a search tool.
    fn globs(&self, access: &Access, options: &[&str]) -> Option<Vec<String>> {
        let mut globs = Vec::from_iter(self.call.argument("glob").filter(|_| options.contains(&"--glob")));
        for command in involved(access) {
            globs.extend(values(&self.arguments(&command)?, options));
        }
        Some(globs)
    }

    /// Whether any search of the call is narrowed to names in the set.
    pub fn has_aimed_search(&self, set: &PathSet) -> bool {
        let filters = self.filters.get_or_init(|| {
            let given = self.call.commands().into_iter().flat_map(|command| values(&command.arguments(), FILTERS));
            let mut names = plain_names(&given.chain(self.call.argument("glob")).collect::<Vec<_>>());
            names.sort();
            names.dedup();
            names
        });
        filters.iter().any(|name| set.contains(name))
    }

    pub fn is_aimed(&self, search: &Access, set: &PathSet) -> bool {
        self.globs(search, FILTERS).is_none_or(|globs| plain_names(&globs).iter().any(|name| set.contains(name)))
    }

    /// The set without the names that a read of a tree leaves out, as with `--exclude=.env`. `None`
    /// if it leaves none out.
    pub fn less_excluded(&self, set: &PathSet, read: &Access) -> Option<Rc<PathSet>> {
        let globs = self.globs(read, &["--glob", "-g"])?;
        let negated = globs.iter().filter_map(|glob| Some(glob.strip_prefix('!')?.to_owned()));
        let names = self.globs(read, &["--exclude", "--exclude-dir"])?.into_iter().chain(negated);
        // Anything but a plain name might not be a valid pattern.
        let is_plain = |name: &String| {
            (1..100).contains(&name.trim_matches(['.', '/']).len())
                && !name.contains("**")
                && name.trim_end_matches('/').chars().all(|c| c.is_alphanumeric() || "._-*".contains(c))
        };
        let excluded: Vec<_> = names.filter(is_plain).take(50).map(|name| format!("!/**/{name}")).collect();
        let patterns = (!excluded.is_empty()).then(|| [set.patterns(), &excluded].concat())?;
        let mut known = self.narrowed.borrow_mut();
        if let Some(same) = known.iter().find(|narrowed| narrowed.patterns() == patterns) {
            return Some(same.clone());
        }
        (known.len() < MAX_NARROWED_SETS).then(|| known.push(Rc::new(PathSet::new(patterns))))?;
        known.last().cloned()
    }

    /// Whether a walk of a wider tree came upon the file.
    pub fn is_found_in_passing(&self, access: &Access, set: &PathSet) -> bool {
        let arguments = involved(access).find(is_walker).and_then(|walker| self.arguments(&walker));
        arguments.is_some_and(|arguments| arguments.first().is_none_or(|start| !set.contains(start)))
    }

    /// Whether the file only stands in for what git lists. Analysis cannot ask git, so it reports
    /// every file, and secrets are not among the tracked ones.
    pub fn is_tracked(&self, access: &Access) -> bool {
        let lists_tracked = |command: Command| {
            let words = (command.program() == "git").then(|| self.arguments(&command)).flatten().unwrap_or_default();
            words.iter().any(|word| word == "ls-files" || word == "--name-only")
                && !words.iter().any(|word| word == "--ignored" || word == "--others")
                && !command.has_short_option(&['o', 'i'])
        };
        if !self.lists_tracked.get_or_init(|| self.call.commands().into_iter().any(lists_tracked)) {
            return false;
        }
        let line = self.line.get_or_init(|| self.call.command_line().unwrap_or_default());
        let Some(left) = self.words_left.get().checked_sub(line.len() / 16) else { return false };
        self.words_left.set(left);
        // A loop's variable does not say what fed it.
        (line.contains("in $(git ") || involved(access).any(lists_tracked))
            && !line.contains(access.path().rsplit('/').next().unwrap_or_default())
    }

    /// Whether `git clean` is told to remove ignored files too.
    pub fn reaches_ignored(&self, discard: &Access) -> bool {
        let is_cluster = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains(['x', 'X']);
        discard.command().is_some_and(|git| self.arguments(&git).is_none_or(|words| words.iter().any(is_cluster)))
    }
}
