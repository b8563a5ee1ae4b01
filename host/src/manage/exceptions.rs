//! Finds the narrowest exception under which a policy lets a stopped call through.

use anyhow::{Context, Result, bail, ensure};

use crate::config::format::Exception;
use crate::config::{self, Config, Instance};
use crate::effects::{Access, Command, Effects};
use crate::event::Event;
use crate::journal::{Entry, Omission};
use crate::judge::{Judge, Judgement, Standing};
use crate::paths::{Anchor, escape};
use crate::sandbox::Sandbox;
use crate::site::Site;
use crate::syntax::command_pattern::CommandPattern;
use crate::text::UNKNOWN;

/// Each is tried by judging the call again.
const MAX_CANDIDATES: usize = 60;

#[derive(Clone, PartialEq)]
enum Candidate {
    Command(String),
    Path(String),
}

/// `None` if the policy no longer objects.
pub fn narrowest(site: &Site, entry: &Entry, instance: &Instance, reason: &str) -> Result<Option<Exception>> {
    let instead = "help: allow it once or with --for, or change the policy's settings";
    ensure!(!entry.omitted.contains(&Omission::Part), "the journal has only a part of that call\n{instead}");
    let event = entry.call().and_then(|call| entry.event_of(call)).context("the journal does not have that call")?;
    let trial = Trial { site, sandbox: Sandbox::new(site.folders.cache.as_deref()), instance, event, entry };
    let (objects, judgement) = trial.judge(&[])?;
    if !objects {
        ensure!(entry.omitted.is_empty(), "the journal left out what {} objects to\n{instead}", instance.name);
        return Ok(None);
    }
    let (commands, paths) = candidates(&judgement.facts.effects, &instance.layer.anchor);
    // A command frees one deed, and a path every deed on it.
    for mut chosen in [commands.clone(), paths.clone(), [commands, paths].concat()] {
        if chosen.is_empty() || chosen.len() > MAX_CANDIDATES || trial.judge(&chosen)?.0 {
            continue;
        }
        for candidate in chosen.clone() {
            let others: Vec<_> = chosen.iter().filter(|other| **other != candidate).cloned().collect();
            if !trial.judge(&others)?.0 {
                chosen = others;
            }
        }
        return Ok(Some(exception_of(&chosen, reason)));
    }
    bail!("no exception for a command or a path lets that call past {} and nothing else\n{instead}", instance.name)
}

/// As a table to add to a config.
pub fn as_text(policy: &str, Exception { commands, exact, paths, remotes, reason, .. }: &Exception) -> String {
    let mut table = toml_edit::Table::new();
    let mut list = |key, items: &[String]| {
        table.extend((!items.is_empty()).then(|| (key, toml_edit::Value::from_iter(items))));
    };
    list("commands", commands);
    list("paths", paths);
    list("remotes", remotes.as_deref().unwrap_or_default());
    table.extend(exact.then_some(("exact", true)));
    table.insert("reason", reason.into());
    format!("[[policy.{}.exception]]\n{table}", toml_edit::Key::new(policy))
}

fn exception_of(chosen: &[Candidate], reason: &str) -> Exception {
    let mut exception = Exception { reason: reason.to_owned(), ..Exception::default() };
    for candidate in chosen.iter().cloned() {
        match candidate {
            Candidate::Command(words) => exception.commands.push(words),
            Candidate::Path(path) => exception.paths.push(path),
        }
    }
    Exception { exact: !exception.commands.is_empty(), ..exception }
}

fn candidates(effects: &Effects, anchor: &Anchor) -> (Vec<Candidate>, Vec<Candidate>) {
    let is_whole = |text: &str| !text.contains(UNKNOWN) && !Omission::is_marked_in(text);
    let of_command = |command: &Command| {
        // What comes on its input would be freed too, whatever that is.
        let is_only_words = command.script.is_none() && command.stdin.is_none() && command.fed_by.is_empty();
        let words =
            std::iter::once(&command.invoked_as).chain(&command.arguments).map(|word| glob::Pattern::escape(word));
        let line = words.map(quoted).collect::<Vec<_>>().join(" ");
        // A pattern takes a backslash for a slash.
        (is_only_words && is_whole(&line) && !line.contains('\\') && CommandPattern::parse(&line).is_ok())
            .then_some(Candidate::Command(line))
    };
    let of_access = |Access { target, .. }: &Access| {
        let home = anchor.disk.home.as_ref().map(|home| anchor.disk.real(home));
        let in_home = home.and_then(|home| Some(format!("~/{}", target.real.below(&home, anchor.disk.style)?)));
        let path = anchor.relative(&target.real).or(in_home).unwrap_or_else(|| target.real.as_str().to_owned());
        // The whole project or home is no exception.
        let is_narrow = !path.is_empty() && path != "~/" && target.real.parent().is_some();
        let start = if path.starts_with('!') { "./" } else { "" };
        (is_narrow && is_whole(&path)).then(|| Candidate::Path(format!("{start}{}", escape(&path))))
    };
    let distinct = |all: Vec<Candidate>| {
        all.into_iter().take(10 * MAX_CANDIDATES).fold(Vec::new(), |mut kept, one| {
            kept.extend(Some(one).filter(|one| !kept.contains(one)));
            kept
        })
    };
    (
        distinct(effects.commands.iter().filter_map(of_command).collect()),
        distinct(effects.accesses.iter().filter_map(of_access).collect()),
    )
}

fn quoted(word: String) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,+%~[]*?".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r#"'"'"'"#)) }
}

/// The call, judged by one policy with a further exception.
struct Trial<'t> {
    site: &'t Site,
    sandbox: Sandbox,
    instance: &'t Instance,
    event: Event,
    entry: &'t Entry,
}

impl Trial<'_> {
    /// Whether the policy objects, with all that came of the call.
    fn judge(&self, chosen: &[Candidate]) -> Result<(bool, Judgement)> {
        let mut config = Config::load(self.site)?;
        config.instances.retain(|one| {
            one.name == self.instance.name && one.layer.document.file == self.instance.layer.document.file
        });
        let Exception { commands, exact, paths, reason, .. } = exception_of(chosen, "");
        let exception = config::Exception { commands, is_exact: exact, paths, reason, ..Default::default() };
        config.instances.iter_mut().for_each(|instance| instance.exceptions.push(exception.clone()));
        let judge = Judge::of_config(self.site, &config, &self.sandbox);
        judge.presumes_confinement.set(self.entry.confinable);
        let judgement = judge.judge(self.event.clone());
        let is_restrained = judgement.reports.iter().any(|report| report.restraint().is_some());
        match judgement
            .reports
            .iter()
            .map(|report| &report.standing)
            .find(|standing| matches!(standing, Standing::Failed(_)))
        {
            Some(Standing::Failed(fault)) => Err(fault.clone().into()),
            _ => Ok((judgement.decision.stops() || is_restrained && !self.entry.is_stopped_call(), judgement)),
        }
    }
}
