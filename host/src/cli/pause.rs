//! `denywins pause` and `denywins resume`.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::terminal::{print_json, say};
use super::{Shared, Status, record};
use crate::config::pause::{self, MAX_PAUSE, Pause};
use crate::config::{Config, allowance, parse_duration};
use crate::site::Site;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// Such as 90s, 15m or 2h, up to 24h
    #[arg(value_parser = parse_length)]
    duration: Duration,
    /// Pause only this policy. May be repeated
    #[arg(long = "policy", value_name = "POLICY", value_delimiter = ',')]
    policies: Vec<String>,
}

fn parse_length(typed: &str) -> Result<Duration, &'static str> {
    parse_duration(typed)
        .filter(|length| !length.is_zero() && *length <= MAX_PAUSE)
        .ok_or("give a time such as 90s, 15m or 2h, up to 24h")
}

pub fn pause(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let config = Config::load(&site)?;
    args.policies.iter().try_for_each(|name| check_name(&config, name))?;
    let project = &config.project(&site).folder;
    let scopes = if args.policies.is_empty() { vec![None] } else { args.policies.into_iter().map(Some).collect() };
    let pauses: Vec<_> = scopes.into_iter().map(|policy| Pause::new(&site, project, policy, args.duration)).collect();
    let (instances, still_on): (Vec<_>, Vec<_>) =
        config.instances.iter().partition(|instance| pauses.iter().any(|pause| pause.covers(instance)));
    let [paused, still_on] =
        [&instances, &still_on].map(|group| group.iter().map(|instance| instance.name.as_str()).collect::<Vec<_>>());
    if paused.is_empty() {
        bail!("nothing here can be paused: self-protect and the system's policies are always on");
    }
    pause::begin(&site, &pauses)?;
    let length = humantime::format_duration(args.duration);
    record(&site, "pause", &format!("pause {} for {length}", text::listed(&paused)), &instances);
    if shared.json {
        print_json(
            &json!({ "paused": paused, "still_on": still_on, "project": project, "seconds": args.duration.as_secs() }),
        )?;
    } else {
        say(format!(
            "Paused {} in {project} for {length}. Still on: {}.",
            text::listed(&paused),
            text::listed(&still_on)
        ));
    }
    Ok(Status::Success)
}

fn check_name(config: &Config, name: &str) -> Result<()> {
    let pausable = config.instances.iter().filter(|instance| instance.is_the_users());
    let names: Vec<&str> = pausable.map(|instance| instance.name.as_str()).collect();
    if names.contains(&name) {
        return Ok(());
    }
    if config.instances.iter().any(|instance| instance.name == name) {
        bail!("{name} cannot be paused: self-protect and the system's policies are always on");
    }
    let help = match text::closest(name, names) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`denywins list` shows the policies here".to_owned(),
    };
    bail!("no policy here is named `{name}`\nhelp: {help}")
}

pub fn resume(shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let (was_paused, allowances) = (pause::end(&site)?, allowance::end(&site, &site.project_at(&site.directory))?);
    let ended = [was_paused.then_some("pauses"), (allowances > 0).then_some("allowances")];
    let ended: Vec<_> = ended.into_iter().flatten().collect();
    record(
        &site,
        "resume",
        &format!(
            "resume, which ended {}",
            if ended.is_empty() { "nothing".to_owned() } else { format!("the {}", text::listed(&ended)) }
        ),
        &[],
    );
    if shared.json {
        print_json(&json!({ "resumed": was_paused, "ended_allowances": allowances }))?;
    } else {
        say(if was_paused { "Every policy is on again." } else { "Nothing was paused here." });
        if allowances > 0 {
            say("The calls that you had allowed are stopped again.");
        }
    }
    Ok(Status::Success)
}
