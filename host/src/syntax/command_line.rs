//! A command's arguments as its own program reads them: subcommand, options and operands.

use super::options::{self, Arguments, Grammar, lists};

pub const COMPOSE_OPTIONS: &str = "-f --file -p --project-name --profile --env-file --project-directory";

/// Programs with subcommands, and which of their own options take a value.
const GLOBAL_OPTIONS: &[(&str, &str)] = &[
    ("git", "-C -c --git-dir --work-tree --namespace --config-env --attr-source"),
    ("docker podman nerdctl", "-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey"),
    ("docker-compose podman-compose", COMPOSE_OPTIONS),
    (
        "kubectl oc",
        "-n --namespace --context --kubeconfig --cluster --user -s --server --token --as -v --request-timeout",
    ),
    ("helm", "-n --namespace --kube-context --kubeconfig"),
    ("npm", "-C --prefix -w --workspace --registry --loglevel --userconfig --cache"),
    ("pnpm", "-C --dir -F --filter --filter-prod --workspace-concurrency --registry --loglevel --reporter"),
    ("yarn bun", "--cwd --registry -F --filter"),
    ("cargo", "-C -Z --config --color"),
    ("go", "-C"),
    ("uv poetry pdm", "-C --directory -P --project --python --cache-dir --config-file --color"),
    ("pip pip3", "--python --proxy --log --cache-dir --timeout"),
    ("gh glab", "-R --repo -X --method"),
    ("aws", "--profile --region --output --endpoint-url --query --color"),
    ("gcloud", "--project --account --configuration --format --verbosity"),
    ("wrangler", "-c --config -e --env --cwd"),
    ("systemctl", "-H --host -M --machine -t --type"),
    ("make gmake", "-C --directory -f --file"),
    ("ruff", "--config"),
    ("apt apt-get", "-o -c -t"),
    ("terraform tofu terragrunt pulumi az brew dotnet deno gem bundle composer rustup svn hg jj denywins", ""),
];
pub const RSYNC_OPTIONS: &str = "-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from \
    --log-file --backup-dir --suffix --link-dest --chmod --chown --port --timeout --bwlimit --max-size -T --temp-dir";
/// Those whose own options must stand before the subcommand. After it, the same letters mean other things.
const WITH_SEPARATE_OPTIONS: &str = "git docker podman nerdctl docker-compose podman-compose";
/// Global options that name the folder to work in.
pub const FOLDER_OPTIONS: &str = "-C --prefix --dir --cwd --directory";

pub fn valued_global_options(program: &str) -> Option<&'static str> {
    GLOBAL_OPTIONS.iter().find(|(names, _)| lists(names, program)).map(|(_, valued)| *valued)
}

/// How many leading arguments are options of the program rather than of its subcommand.
pub fn global_options(program: &str, arguments: &[String]) -> usize {
    let count = valued_global_options(program).map_or(0, |valued| options::first_operand(arguments, valued));
    if count < arguments.len() { count } else { 0 }
}

/// `arguments` with the abbreviations of long options spelt out, if there are any.
pub fn spelt_out(program: &str, arguments: &[String]) -> Option<Vec<String>> {
    arguments.iter().any(|word| word.len() > 2 && word.starts_with("--")).then_some(())?;
    let (grammar, start) = grammar_of(program, arguments);
    let parsed = grammar.is_complete().then(|| grammar.parse(&arguments[start..]))?;
    let mut spelt = None;
    for option in parsed.options() {
        let word = &arguments[start + option.index];
        let (typed, attached) = word.split_at(word.find('=').unwrap_or(word.len()));
        if typed.starts_with("--") && typed != option.name {
            spelt.get_or_insert_with(|| arguments.to_vec())[start + option.index] =
                format!("{}{attached}", option.name);
        }
    }
    spelt
}

/// The grammar of the arguments from some index on, with that index.
fn grammar_of(program: &str, arguments: &[String]) -> (Grammar<'static>, usize) {
    let guessed = |valued| Grammar::of_valued(valued).without_clusters();
    let at = global_options(program, arguments);
    match arguments.get(at).filter(|word| lists(WITH_SEPARATE_OPTIONS, program) && !word.starts_with('-')) {
        Some(subcommand) => {
            let nested = arguments.get(at + 1).and_then(|next| Grammar::of(&format!("{program} {subcommand} {next}")));
            (nested.or_else(|| Grammar::of(&format!("{program} {subcommand}"))).unwrap_or(guessed("")), at + 1)
        }
        None if program == "rsync" => (Grammar::of_valued(RSYNC_OPTIONS), 0),
        None => (Grammar::of(program).unwrap_or(guessed(valued_global_options(program).unwrap_or_default())), 0),
    }
}

/// One option, apart from the words that it was read from.
#[derive(Clone, Debug)]
pub struct ParsedOption {
    /// Its whole long name where that is known, and otherwise as it was typed.
    pub name: String,
    pub value: Option<String>,
    /// The argument that it stands in.
    pub index: usize,
    /// We know whether it takes a value.
    pub is_known: bool,
}

#[derive(Clone, Debug)]
pub struct CommandLine {
    pub grammar: Grammar<'static>,
    /// Those of the program, where they are apart from those of its subcommand.
    pub separate_options: Vec<ParsedOption>,
    pub options: Vec<ParsedOption>,
    /// Where the subcommand stands among the arguments.
    pub subcommand: Option<usize>,
    /// Where the operands stand, apart from the subcommand.
    pub operands: Vec<usize>,
}

impl CommandLine {
    pub fn parse(program: &str, arguments: &[String]) -> Self {
        let (grammar, start) = grammar_of(program, arguments);
        let parsed = grammar.parse(&arguments[start..]);
        let valued = valued_global_options(program);
        let at = global_options(program, arguments);
        let subcommand = valued.and(arguments.get(at)).filter(|word| !word.starts_with('-')).map(|_| at);
        let before = &arguments[..start.saturating_sub(1)];
        let separate = Grammar::of_valued(valued.unwrap_or_default()).without_clusters().parse(before);
        let operands = parsed.operand_indexes.iter().map(|index| start + index);
        Self {
            grammar,
            separate_options: owned(&separate, 0),
            options: owned(&parsed, start),
            operands: operands.filter(|index| subcommand.is_none_or(|at| *index > at)).collect(),
            subcommand,
        }
    }

    /// Whether the option is given, under any of its spellings.
    pub fn has(&self, name: &str) -> bool {
        self.named(&self.options, name).any(|option| option.value.as_deref() != Some("false"))
    }

    /// Those of `options` that are the option `name`.
    pub fn named<'o>(&self, options: &'o [ParsedOption], name: &str) -> impl Iterator<Item = &'o ParsedOption> {
        let (name, is_guessed) = (self.grammar.name_of(name).into_owned(), !self.grammar.is_complete());
        options.iter().filter(move |option| {
            // Where the program is not known, a word such as `-rf` may be a cluster.
            let may_hold =
                || name.len() == 2 && !option.name.starts_with("--") && option.name[1..].contains(&name[1..]);
            option.name == name || is_guessed && name.is_ascii() && may_hold()
        })
    }
}

fn owned(parsed: &Arguments, start: usize) -> Vec<ParsedOption> {
    let own = |option: &options::GivenOption| ParsedOption {
        name: option.name.clone(),
        value: option.value.filter(|value| !value.is_empty()).map(str::to_owned),
        index: start + option.index,
        is_known: option.is_known,
    };
    parsed.options().map(own).collect()
}
