//! `denywins doctor`: every hook that clients would find here, and each way in which a guard is off.

use std::path::MAIN_SEPARATOR;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::init::changes::shown;
use super::terminal::{counted, print_json, print_table, say};
use super::{Shared, Status};
use crate::manage::doctor::{self, Examined, Finding, Level};
use crate::manage::setup::{authorship, entry};
use crate::manage::survey::Registration;
use crate::site::Site;
use crate::text;

const COMMAND_WIDTH: usize = 60;

pub fn run(shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let report = doctor::examine(&site);
    let (off, warnings) = (report.count(Level::Off), report.count(Level::Warning));
    if shared.json {
        let clients = Value::from_iter(report.clients.iter().map(client_as_json));
        print_json(
            &json!({ "ok": off == 0, "clients": clients, "findings": report.findings, "unseen": report.outlooks }),
        )?;
        return Ok(Status::finding_if(off > 0));
    }
    let (problems, warned) =
        (counted(off as u64, "problem", "problems"), counted(warnings as u64, "warning", "warnings"));
    say(match (off, warnings) {
        (0, 0) => "No guard is off.".to_owned(),
        (0, _) => format!("No guard is off, with {warned}."),
        _ => format!("A guard is off: {problems} and {warned}."),
    });
    for client in &report.clients {
        say(format!("\n{}", heading(client)));
        print_table(&client.survey.hooks.iter().map(|hook| row(&site, hook)).collect::<Vec<_>>());
        for outlook in report.outlooks.iter().filter(|outlook| outlook.client == client.survey.client) {
            say(format!("  For {}, unseen programs are {}.", outlook.policy, outlook.described()));
        }
    }
    report.findings.iter().for_each(|finding| say(format!("\n{}", described(&site, finding))));
    Ok(Status::finding_if(off > 0))
}

pub(super) fn described(site: &Site, Finding { level, file, problem, fix, .. }: &Finding) -> String {
    let file = file.strip_prefix(&format!("{}{MAIN_SEPARATOR}", site.local.display())).unwrap_or(file);
    let level = if *level == Level::Off { "off" } else { "warning" };
    format!("{level}: {}: {}\n  fix: {}", text::line(file, 500), text::line(problem, 1000), text::line(fix, 500))
}

fn heading(Examined { survey, version, last_call, .. }: &Examined) -> String {
    let version = version.map(|version| format!(" {version}")).unwrap_or_default();
    let called = match last_call.map(|time| time.elapsed().unwrap_or_default().as_secs()) {
        None => "has never called denywins here".to_owned(),
        Some(seconds) => {
            let unit = [86_400, 3600, 60].into_iter().find(|unit| seconds >= *unit).unwrap_or(1);
            format!(
                "last called denywins {} ago",
                humantime::format_duration(Duration::from_secs(seconds / unit * unit))
            )
        }
    };
    format!("{}{version} {called}{}", survey.client, if survey.hooks.is_empty() { ", and has no hooks." } else { "." })
}

fn row(site: &Site, hook: &Registration) -> Vec<String> {
    let state = hook.off.as_ref().map_or("  runs".to_owned(), |obstacle| format!("  will not run ({})", obstacle.kind));
    let event = hook.matcher.as_ref().map_or(hook.event.clone(), |matcher| format!("{} ({matcher})", hook.event));
    // What follows in our own command only handles a missing binary.
    let line = entry::sh_part(&hook.command).replace(&entry::copy_first_in_sh(), "");
    let call = line.trim_start_matches("{ ").split(" || ").next();
    let command = call.filter(|_| authorship::is_only_ours(&hook.handler)).unwrap_or(&hook.command);
    vec![state, event, shown(site, &hook.file), text::line(command, COMMAND_WIDTH)]
}

fn client_as_json(Examined { survey, program, version, last_call, last_live_proof, .. }: &Examined) -> Value {
    let hooks = survey.hooks.iter().map(|hook| {
        json!({
            "scope": hook.scope,
            "file": hook.file.to_string_lossy(),
            "event": hook.event,
            "matcher": hook.matcher,
            "command": hook.command,
            "ours": hook.ours,
            "runs": hook.off.is_none(),
            "obstacle": hook.off.as_ref().map(|obstacle| obstacle.kind),
        })
    });
    json!({
        "client": survey.client,
        "program": program.as_ref().map(|program| program.to_string_lossy()),
        "version": version.map(|version| version.to_string()),
        "last_call": last_call.map(|time| humantime::format_rfc3339_seconds(time).to_string()),
        "last_live_proof": last_live_proof,
        "hooks": Value::from_iter(hooks),
    })
}
