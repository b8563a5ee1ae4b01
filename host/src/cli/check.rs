//! `denywins check`: the effects of a call, and each policy's verdict. Nothing is run.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::entry::{freed_label, verdict_label};
use super::terminal::{note, print_json, print_table, say};
use super::{Shared, Status, baseline, fail_with};
use crate::authoring::Case;
use crate::config::{Config, Slot};
use crate::effects::connections::{Connection, Endpoint};
use crate::effects::{Access, Doubt, Effects};
use crate::event::Event;
use crate::journal::reason_of;
use crate::judge::{Judge, Judgement, Report, Runs};
use crate::paths::{AbsPath, Anchor};
use crate::sandbox::Sandbox;
use crate::share::staging::Staging;
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Who runs it: main, a subagent's type, main:TYPE or unknown
    #[arg(long = "as", value_name = "AGENT", default_value = "main")]
    caller: String,
    /// Try this baseline, or this bundled policy or .wasm file with its default settings, in place of the config. May be repeated
    #[arg(long = "policy", value_name = "POLICY", value_delimiter = ',')]
    policies: Vec<String>,
    /// Judge a call of this tool, such as Write or WebFetch; the event after one, as after:Write; or a Prompt, Stop or SessionStart
    #[arg(long, value_name = "TOOL")]
    tool: Option<String>,
    /// The shell command, in quotes. With --tool, its input: a JSON object, or a path, URL, agent type, prompt or SQL
    #[arg(required_unless_present = "tool", value_name = "INPUT")]
    command: Vec<String>,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let staging = (!args.policies.is_empty()).then(|| Staging::new(&site)).transpose()?;
    let site = staging.as_ref().map_or(site, |staging| staging.site.clone());
    let config = match &staging {
        None => Config::load_any(&site)?,
        Some(staging) => {
            let tried = baseline::trials(&args.policies, staging)?.into_iter();
            Config::from_documents(&site, tried.map(|document| Slot::in_project(document, &site.root)).collect())?
        }
    };
    ensure!(
        !config.layers.is_empty(),
        "there is no denywins.toml here\nhelp: run `denywins init`, or try a policy alone, as with `--policy block-destructive`"
    );
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let judge = Judge::new(&site, &config, &sandbox, Runs::NONE);
    let active = judge.guards.iter().filter(|guard| guard.pause.is_none());
    fail_with(active.filter_map(|guard| guard.ready.as_ref().err().cloned()))?;
    let judgement = judge.judge(event(&args, &site)?);
    if shared.json {
        print_json(&as_json(&judgement, &site))?;
    } else {
        show(&judgement, config.project(&site));
    }
    Ok(Status::finding_if(judgement.decision.stops()))
}

fn event(args: &Args, site: &Site) -> Result<Event> {
    let tool = args.tool.as_deref().unwrap_or("Bash");
    let input = match args.command.as_slice() {
        [] => Value::Null,
        [object]
            if args.tool.is_some()
                && object
                    .trim_start()
                    .strip_prefix('{')
                    .is_some_and(|rest| rest.trim_start().starts_with(['"', '}'])) =>
        {
            serde_json::from_str(object).context("the input is not valid JSON")?
        }
        [text] => text.as_str().into(),
        words if tool.to_ascii_lowercase().ends_with("bash") => {
            shlex::try_join(words.iter().map(String::as_str))?.into()
        }
        words => words.join(" ").into(),
    };
    let case = Case::read(&json!({ "tool": tool, "input": input, "agent": args.caller, "verdict": "pass" }))?;
    Ok(case.with_a_real_tool()?.event(&site.local, site.folders.home.as_deref().unwrap_or(&site.local)))
}

fn show(judgement: &Judgement, project: &Anchor) {
    let Effects { commands, accesses, queries, unresolved, .. } = &judgement.facts.effects;
    let row = |kind: &str, what: String, origin: &str| vec![format!("  {kind}"), what, origin.to_owned()];
    let place =
        |access: &Access| project.show(&access.target.path) + if access.target.tree { " and below" } else { "" };
    let mut rows: Vec<_> = commands
        .iter()
        .map(|command| row("run", command.shown(), command.remote.as_deref().unwrap_or_default()))
        .collect();
    rows.extend(accesses.iter().map(|access| row(access.kind.name(), place(access), &access.origin)));
    rows.extend(queries.iter().map(|query| row("sql", text::line(query.text.trim(), 100), &query.origin)));
    rows.extend(judgement.facts.connections(&project.disk).iter().map(|Connection { endpoint, origin, .. }| {
        let Endpoint { host, port, protocol } = endpoint;
        let port = port.map(|port| format!(", port {port}")).unwrap_or_default();
        let place =
            format!("{} ({protocol}{port})", host.as_deref().unwrap_or("a host that is only known at run time"));
        row("connect", place, origin)
    }));
    rows.extend(unresolved.iter().map(|effect| {
        let known = if let Doubt::Access(access) = &effect.doubt { place(access) + ": " } else { String::new() };
        row(&format!("unresolved {}", effect.doubt.name()), known + &effect.reason, &effect.origin)
    }));
    let unseen = judgement.facts.unseen(&project.disk).iter().map(|id| &commands[*id]);
    rows.extend(unseen.map(|command| row("unseen", "it may change other files".to_owned(), &command.deed())));
    say(if rows.is_empty() { "No effects" } else { "Effects" });
    print_table(&rows);

    say(format!("\nVerdicts for {}", judgement.facts.event.agent));
    let verdict_row = |report: &Report| {
        let verdict = verdict_label(report.standing.name(), report.mode, report.rewritten);
        let saves = if report.saves_something() { ", and saves first" } else { "" };
        let file = report
            .config
            .as_deref()
            .map(|file| AbsPath::from_os(file).map_or_else(|| file.display().to_string(), |file| project.show(&file)));
        let restrains = if report.restraint().is_some() { ", and confines or watches it" } else { "" };
        let verdict = verdict + freed_label(report.is_allowed, report.is_excepted) + saves + restrains;
        let verdict =
            report.ran.iter().fold(verdict, |verdict, line| format!("{verdict}, if `{}` passes", text::line(line, 60)));
        vec![format!("  {}", report.policy), verdict, file.unwrap_or_else(|| "built in".to_owned())]
    };
    print_table(&judgement.reports.iter().map(verdict_row).collect::<Vec<_>>());

    let rewritten = judgement.decision.rewrite.as_ref().and_then(|input| input.get("command")?.as_str());
    say(format!(
        "\nDecision: {}{}",
        judgement.decision.name(),
        rewritten.map(|line| format!(", as `{line}`")).unwrap_or_default()
    ));
    if judgement.decision.stops() {
        say(&judgement.message);
    }
    judgement.advice.iter().for_each(say);
    judgement.notices.iter().for_each(note);
}

fn as_json(judgement: &Judgement, site: &Site) -> Value {
    let Effects { commands, accesses, queries, unresolved, .. } = &judgement.facts.effects;
    let access = |access: &Access| {
        let (manner, target) = (access.manner.map(|manner| manner.name()), &access.target);
        json!({ "kind": access.kind.name(), "manner": manner, "path": target.path, "real_path": target.real, "tree": target.tree, "chosen_by": access.chosen_by(), "redirect": access.is_redirect, "origin": access.origin })
    };
    let unseen = judgement.facts.unseen(&site.disk);
    let commands = commands.iter().enumerate().map(|(id, command)| {
        let (line, word) = (command.line(), |index: &usize| &command.arguments[*index]);
        let options: Vec<_> = line.options.iter().map(|option| (&option.name, &option.value)).collect();
        let (subcommand, operands) = (line.subcommand.as_ref().map(word), Vec::from_iter(line.operands.iter().map(word)));
        json!({ "program": command.program, "arguments": command.arguments, "subcommand": subcommand, "options": options, "operands": operands, "directory": command.directory, "remote": command.remote, "unseen": unseen.binary_search(&id).is_ok() })
    });
    let queries = queries
        .iter()
        .map(|query| json!({ "text": query.text, "dialect": query.dialect.map(|dialect| dialect.name()), "origin": query.origin }));
    let unresolved = unresolved.iter().map(|effect| {
        let known = if let Doubt::Access(known) = &effect.doubt { access(known) } else { Value::Null };
        json!({ "kind": effect.doubt.name(), "reason": effect.reason, "origin": effect.origin, "access": known })
    });
    let connections = judgement.facts.connections(&site.disk).iter().map(|Connection { endpoint, origin, .. }| {
        json!({ "host": endpoint.host, "port": endpoint.port, "protocol": endpoint.protocol, "origin": origin })
    });
    let policies = judgement.reports.iter().map(|report| {
        let reason = reason_of(&report.standing);
        json!({ "name": report.policy, "config": report.config.as_ref().map(|file| file.to_string_lossy()), "mode": report.mode, "verdict": report.standing.name(), "reason": reason, "rewritten": report.rewritten, "allowed": report.is_allowed, "excepted": report.is_excepted, "saves": report.saves_something(), "restrains": report.restraint().is_some(), "runs": report.ran })
    });
    json!({
        "verdict": judgement.decision.name(),
        "message": judgement.message,
        "advice": judgement.advice,
        "rewrite": judgement.decision.rewrite,
        "notices": judgement.notices,
        "agent": judgement.facts.event.agent,
        "policies": Value::from_iter(policies),
        "effects": {
            "commands": Value::from_iter(commands),
            "accesses": Value::from_iter(accesses.iter().map(access)),
            "queries": Value::from_iter(queries),
            "connections": Value::from_iter(connections),
            "unresolved": Value::from_iter(unresolved),
        },
    })
}
