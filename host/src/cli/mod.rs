//! The commands that people run. Each has a module with its `Args` and a `run`.

mod add;
mod allow;
mod baseline;
mod check;
mod confine;
mod doctor;
mod entry;
mod filter;
mod forget;
mod init;
mod list;
mod log;
mod pause;
mod policy;
mod prove;
mod remove;
mod replay;
mod review;
mod schema;
mod summary;
mod sync;
mod terminal;
mod test;
mod trust;
mod undo;
mod uninstall;
mod update;

use std::process::ExitCode;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::client::Client;
use crate::config::Instance;
use crate::site::Site;
use crate::{journal, text};

const START_HERE: &str =
    "Start with `denywins init` in a project.\nExit status: 0 for success, 1 for a finding, 2 for an error.";

/// One hook for coding agents: sandboxed policies judge every tool call, and deny wins.
#[derive(Parser)]
#[command(name = "denywins", version, after_help = START_HERE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

/// The flags that every command takes.
#[derive(clap::Args, Clone, Copy)]
pub struct Shared {
    /// Answer yes to every question
    #[arg(long, short, global = true, display_order = 100)]
    pub yes: bool,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write a config, and register the hook with your clients
    Init(init::Args),
    /// Remove the hook from your clients' settings
    Uninstall(uninstall::Args),
    /// Show the configured policies, and the bundled ones
    List,
    /// Show what a shell command or another call would touch, and each policy's verdict on it
    Check(check::Args),
    /// Run the tests in denywins.test.toml against this project's config
    Test(test::Args),
    /// Show that each guard fires, by sending it calls that it must stop
    Prove(prove::Args),
    /// Show past decisions, or a summary of them
    Log(log::Args),
    /// Judge past calls again, and show what another config or policy would change
    Replay(replay::Args),
    /// List every client's hooks, and find what leaves a guard off
    Doctor,
    /// Review what this project's config and the baselines grant their policies, and put it in force
    Trust(trust::Args),
    /// Let a stopped call through: once, for a while, or always
    Allow(allow::Args),
    /// Bring back what was saved before a call destroyed it
    Undo(undo::Args),
    /// Switch policies off in this project for a while
    Pause(pause::Args),
    /// End this project's pauses, and what `allow` has let through
    Resume,
    /// Drop the kept copy that stands in for a missing config
    Forget,
    /// Review a policy or a baseline from a file, a registry or the bundle, and add it to the config
    Add(add::Args),
    /// Take a policy or a baseline out of the config and the lock
    Remove(remove::Args),
    /// Fetch exactly what is pinned, and compile every policy ahead
    Sync(sync::Args),
    /// Show what has changed in the sources of policies and baselines, and move their pins
    Update(update::Args),
    /// Make, test and publish a policy or a baseline of your own
    #[command(subcommand)]
    Policy(policy::Command),
    /// Print the JSON Schema of denywins.toml
    Schema,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Judge one event from standard input. Clients run this
    Hook {
        /// The client that runs the hook, as for `init`. A client's marker in the payload outranks it
        #[arg(long)]
        client: Option<String>,
        /// The event, for a client whose payload does not name it
        #[arg(long)]
        event: Option<String>,
        /// The user's home, in place of the one that the environment names
        #[arg(long)]
        home: Option<String>,
    },
    /// Compile the component on standard input into a cache. The hook runs this
    #[command(hide = true)]
    Compile { cache: std::path::PathBuf },
    /// Start a client's shell again, as its ticket says. That shell runs this
    #[command(hide = true)]
    Confine(confine::Args),
    /// Make a canary's empty file. `prove --live` runs this under another name
    #[command(hide = true)]
    Canary { file: std::path::PathBuf },
}

/// How a command that ran to its end turned out.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Success,
    Finding,
}

impl Shared {
    /// Prints what a person must see on the way. With --json, stdout is the result alone.
    fn show(self, lines: impl AsRef<str>) {
        if self.json { terminal::note(lines) } else { terminal::say(lines) }
    }
}

impl Status {
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Success }
    }
}

pub fn run() -> ExitCode {
    let parsed = grammar().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let Cli { command, shared } = parsed.unwrap_or_else(|error| with_advice(error).exit());
    match dispatch(command, shared) {
        Ok(Status::Success) => ExitCode::SUCCESS,
        Ok(Status::Finding) => ExitCode::from(1),
        Err(error) => {
            report(&error);
            ExitCode::from(2)
        }
    }
}

/// Every command takes the shared flags, but its help shows only those that it has a use for.
fn grammar() -> clap::Command {
    let cli = Cli::command();
    let flags: Vec<_> = cli.get_arguments().filter(|flag| flag.is_global_set()).cloned().collect();
    cli.mut_subcommands(|command| {
        let asks = matches!(
            command.get_name(),
            "init" | "uninstall" | "prove" | "trust" | "allow" | "undo" | "add" | "update"
        );
        let reports = !matches!(command.get_name(), "schema" | "completions" | "hook");
        command.args(flags.iter().map(|flag| flag.clone().hide(if flag.get_id() == "yes" { !asks } else { !reports })))
    })
}

/// In `denywins check rm -rf src`, the option is not meant for us.
fn with_advice(mut error: clap::Error) -> clap::Error {
    if error.kind() == ErrorKind::UnknownArgument && std::env::args_os().nth(1).is_some_and(|first| first == "check") {
        let advice = "put the shell command in quotes: denywins check 'rm -rf build'";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    }
    error
}

fn report(error: &anyhow::Error) {
    terminal::note(format!("error: {}", text::block(&format!("{error:#}"), 20_000)));
}

/// Leaves a journal entry for what a person has just done, and to which policies.
fn record(site: &Site, command: &str, note: &str, policies: &[&Instance]) {
    if let Err(trouble) = journal::record_act(site, command, note, policies) {
        terminal::note(format!("warning: this is not in the journal: {trouble}"));
    }
}

/// Ends a command with all of these errors, if there are any.
fn fail_with(errors: impl IntoIterator<Item = impl Into<anyhow::Error>>) -> Result<()> {
    let mut errors: Vec<_> = errors.into_iter().map(Into::into).collect();
    let last = errors.pop();
    errors.iter().for_each(report);
    last.map_or(Ok(()), Err)
}

fn dispatch(command: Command, shared: Shared) -> Result<Status> {
    match command {
        Command::Init(args) => init::run(args, shared),
        Command::Uninstall(args) => uninstall::run(args, shared),
        Command::List => list::run(shared),
        Command::Check(args) => check::run(args, shared),
        Command::Test(args) => test::run(args, shared),
        Command::Prove(args) => prove::run(args, shared),
        Command::Log(args) => log::run(args, shared),
        Command::Replay(args) => replay::run(args, shared),
        Command::Doctor => doctor::run(shared),
        Command::Trust(args) => trust::run(args, shared),
        Command::Allow(args) => allow::run(args, shared),
        Command::Undo(args) => undo::run(args, shared),
        Command::Pause(args) => pause::pause(args, shared),
        Command::Resume => pause::resume(shared),
        Command::Forget => forget::run(shared),
        Command::Add(args) => add::run(args, shared),
        Command::Remove(args) => remove::run(args, shared),
        Command::Sync(args) => sync::run(args, shared),
        Command::Update(args) => update::run(args, shared),
        Command::Policy(command) => policy::run(command, shared),
        Command::Schema => schema::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar(), "denywins", &mut script);
            terminal::print_raw(&script);
            Ok(Status::Success)
        }
        Command::Compile { cache } => crate::sandbox::compiler::serve(&cache).map(|()| Status::Success),
        Command::Confine(args) => confine::run(args),
        Command::Canary { file } => crate::manage::prove::unseen::leave_canary(&file).map(|()| Status::Success),
        Command::Hook { .. } => bail!("`hook` must come before any flag"),
    }
}

impl clap::ValueEnum for Client {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Client>> = LazyLock::new(|| Client::all().collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name().into())
    }
}
