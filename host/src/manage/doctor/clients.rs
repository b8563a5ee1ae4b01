//! What is wrong with a client's hooks, its settings or its version.

use std::path::Path;

use super::{Examined, Finding, Level};
use crate::client::Client;
use crate::client::Version;
use crate::client::description::{ClientEvent, Gap, Only};
use crate::client::settings::{LookedIn, select};
use crate::config::CONFIG_NAME;
use crate::event::EventKind;
use crate::hook::deadline;
use crate::manage::setup::{authorship, entry};
use crate::manage::survey::{Obstacle, Registration, Scope, Survey};
use crate::site::Site;
use crate::text;

/// Clients without our hook. One is only a warning while another has it, since it may never be used here.
pub(super) fn registration(site: &Site, clients: &[Examined]) -> Vec<Finding> {
    let is_anywhere = clients.iter().any(Examined::has_ours);
    let finding = |client: Client, is_off| {
        let file = site.project_folder().join(&client.project_files()[0]);
        let problem = format!("denywins is not registered with {client}, so no policy judges its calls");
        let fix = format!("run `denywins init --client {}`", client.name());
        Finding::new(Level::off_if(is_off), "not-registered", file.display(), problem, fix).of(client)
    };
    if clients.is_empty() {
        return vec![finding(Client::DEFAULT, true)];
    }
    let lacking = clients.iter().filter(|examined| !examined.has_ours());
    lacking.map(|examined| finding(examined.survey.client, !is_anywhere)).collect()
}

pub(super) fn check(site: &Site, examined: &Examined, judged: &[EventKind]) -> Vec<Finding> {
    let survey = &examined.survey;
    let mut findings = ours(site, examined, judged);
    for discarded in &survey.discarded {
        // A file that cannot be parsed lists no hooks, so its text has to tell.
        let text = std::fs::read_to_string(&discarded.file).map(|text| text.to_lowercase());
        let held_guards = text.map_or(true, |text| ["hooks", "deny"].iter().any(|word| text.contains(word)));
        findings.push(Finding::of_obstacle(Level::off_if(held_guards), discarded));
    }
    for hook in survey.hooks.iter().filter(|hook| !hook.ours) {
        let has_twin = survey.hooks.iter().any(|other| {
            other.off.is_none()
                && (&other.event, &other.command, &other.matcher) == (&hook.event, &hook.command, &hook.matcher)
        });
        // A plugin is switched off on purpose.
        if let Some(obstacle) = hook.off.as_ref().filter(|obstacle| !has_twin && obstacle.kind != "plugin-disabled") {
            findings.push(Finding::of_obstacle(Level::off_if(hook.is_guard()), obstacle));
        }
    }
    findings.extend(changed_version(examined));
    findings.into_iter().map(|finding| finding.of(survey.client)).collect()
}

/// What concerns our own hook. An event other than a tool call matters only if it is `judged` by a policy.
pub(super) fn ours(site: &Site, examined: &Examined, judged: &[EventKind]) -> Vec<Finding> {
    let survey = &examined.survey;
    let Some(first) = survey.hooks.iter().find(|hook| hook.ours) else { return Vec::new() };
    let mut findings: Vec<_> = survey.doubts.iter().map(|doubt| Finding::of_obstacle(Level::Warning, doubt)).collect();
    for event in survey.client.events() {
        let hooks: Vec<_> = survey.hooks.iter().filter(|hook| hook.ours && hook.event == event.name).collect();
        let blocks = event.kind.fails_closed();
        let level = Level::off_if(blocks || judged.contains(&event.kind) && event.only != Some(Only::Subagents));
        if hooks.is_empty() {
            let problem = format!("denywins is not registered for {}", event.name);
            findings.push(Finding::new(level, "not-registered", first.file.display(), problem, init_again(first)));
        }
        let running: Vec<_> = hooks.iter().copied().filter(|hook| hook.off.is_none()).collect();
        // A second registration makes up for one that is skipped, but not for one that blocks every call.
        let matters = |obstacle: &&Obstacle| running.is_empty() || blocks && obstacle.is_failure_to_start();
        let obstacles = hooks.iter().filter_map(|hook| hook.off.as_ref()).filter(matters);
        findings.extend(obstacles.map(|obstacle| Finding::of_obstacle(level, obstacle)));
        let has_plain_hook = running.iter().any(|hook| authorship::is_only_ours(&hook.handler));
        findings.extend(running.iter().flat_map(|hook| weaknesses(hook, event, has_plain_hook)));
        if blocks && event.only.is_none() {
            findings.extend(coverage(site, survey, &running));
        }
    }
    // A hook of ours under a misspelt event.
    let strays = survey
        .hooks
        .iter()
        .filter(|hook| hook.ours && hook.described_event().is_none())
        .filter_map(|hook| hook.off.as_ref());
    findings.extend(strays.map(|obstacle| Finding::of_obstacle(Level::Warning, obstacle)));
    findings.extend(old_version(examined).into_iter().chain(gaps(site, survey)));
    findings.extend(moved_folders(site, survey));
    findings.into_iter().map(|finding| finding.of(survey.client)).collect()
}

pub(super) fn init_again(hook: &Registration) -> String {
    match hook.scope {
        Scope::Managed => format!("install what `denywins init --managed --client {}` prints", hook.client.name()),
        Scope::User => format!("run `denywins init --user --client {}`", hook.client.name()),
        _ => format!("run `denywins init --client {}`", hook.client.name()),
    }
}

/// The ways in which a hook that runs may still let a call through, or loop the agent.
fn weaknesses(hook: &Registration, event: &ClientEvent, has_plain_hook: bool) -> Vec<Finding> {
    let warning = |kind, problem| Finding::new(Level::Warning, kind, hook.file.display(), problem, init_again(hook));
    let blocks_on_failure = hook.fails_closed() || hook.command.contains("exit 2");
    // `init` leaves a person's own line alone. The hook that it puts beside it stops what that lets through.
    let is_own_line = !authorship::is_only_ours(&hook.handler);
    let is_covered = is_own_line && has_plain_hook;
    let mut findings = Vec::new();
    if event.kind.fails_closed() && !blocks_on_failure && !is_covered && !hook.client.hook.is_always_fail_closed {
        findings
            .push(warning("fails-open", format!("if denywins is missing or crashes, {} runs the call", hook.client)));
    }
    if event.kind == EventKind::Stop && blocks_on_failure {
        let problem = format!("if denywins is missing, this {} hook sends the agent back for ever", hook.event);
        let fix = if is_own_line { "keep your line from exiting with 2 then".to_owned() } else { init_again(hook) };
        findings.push(Finding::new(Level::Warning, "may-loop", hook.file.display(), problem, fix));
    }
    if !is_covered && hook.timeout().is_some_and(|timeout| timeout <= deadline(event.kind)) {
        let deadline = humantime::format_duration(deadline(event.kind));
        findings.push(warning(
            "short-timeout",
            format!("the {} hook's timeout ends before denywins's own deadline of {deadline}", hook.event),
        ));
    }
    findings
}

/// Which calls and starts the hooks that run before a tool call leave out.
fn coverage(site: &Site, survey: &Survey, running: &[&Registration]) -> Vec<Finding> {
    let Some(first) = running.first() else { return Vec::new() };
    let (client, file) = (survey.client, first.file.display());
    let mut findings = Vec::new();
    let filter = |hook: &&Registration| hook.matcher.clone().or_else(|| hook.handler["if"].as_str().map(str::to_owned));
    if let Some(filters) = running.iter().map(filter).collect::<Option<Vec<_>>>() {
        let problem =
            format!("the hook sees only calls that match `{}`, and no policy judges the others", filters.join("|"));
        findings.push(Finding::new(Level::Off, "narrow-matcher", &file, problem, init_again(first)));
    }
    let local =
        client.init_files(&[Scope::Local]).pop().map(|(_, path)| Path::new(site.root.folder.as_str()).join(path));
    let holds_anywhere = |hook: &&Registration| {
        !matches!(hook.scope, Scope::Project | Scope::Local) || Some(&hook.file) == local.as_ref()
    };
    if client.settings.files.iter().any(|file| file.from == LookedIn::Start) && !running.iter().any(holds_anywhere) {
        let has_local = local.as_ref().is_some_and(|local| local.parent() == first.file.parent());
        let fix = format!("run `denywins init{} --client {}`", if has_local { "" } else { " --user" }, client.name());
        let problem = format!("started in a subdirectory, {client} would not read this file, and would run unguarded");
        findings.push(Finding::new(Level::Warning, "subdirectory", &file, problem, fix));
    }
    let is_bare = |hook: &&Registration| {
        entry::words(&hook.command).first().is_some_and(|program| program == entry::BARE_PROGRAM)
    };
    if let Some((_, file)) =
        survey.setting("/env/PATH").filter(|_| client.settings.hands_env_to_hooks && running.iter().all(is_bare))
    {
        let problem = "`env.PATH` here decides which program the hook's `denywins` is";
        let fix = "remove it, or run `denywins init --user`, which registers an absolute path";
        findings.push(Finding::new(Level::Warning, "path-override", file.display(), problem, fix));
    }
    findings
}

/// A client may hand its settings' `env` to the hook, which then looks elsewhere than this process does.
fn moved_folders(site: &Site, survey: &Survey) -> Vec<Finding> {
    let has_user_layer = site.folders.configs().any(|folder| folder.join(CONFIG_NAME).exists());
    let is_unregistered =
        site.folders.unregistered_config.as_ref().is_some_and(|folder| folder.join(CONFIG_NAME).exists());
    let names_home =
        survey.hooks.iter().any(|hook| hook.ours && hook.off.is_none() && hook.command.contains(" --home "));
    let finding = |(variable, what, hides_user_layer): (&str, &str, bool)| {
        let (value, file) =
            survey.setting(&format!("/env/{variable}")).filter(|_| survey.client.settings.hands_env_to_hooks)?;
        let problem = format!("`env.{variable}` here moves where the hook looks for {what}");
        let (level, fix) = (Level::off_if(hides_user_layer), "remove it, or set the same value in your shell");
        (value.as_str() != std::env::var(variable).ok().as_deref())
            .then(|| Finding::new(level, "moved-folder", file.display(), problem, fix))
    };
    let variables = [
        ("HOME", "your own config, trust store and journal", has_user_layer && !names_home),
        ("XDG_CONFIG_HOME", "your own config", is_unregistered),
        ("XDG_DATA_HOME", "the trust store and fetched components", false),
        ("XDG_STATE_HOME", "the journal and pauses", false),
    ];
    variables.into_iter().filter_map(finding).collect()
}

fn old_version(Examined { survey, program, version, .. }: &Examined) -> Option<Finding> {
    let (client, fails_closed_since) = (survey.client, survey.client.hook.fail_closed_since?);
    let version = version.filter(|version| *version < fails_closed_since)?;
    let no_identity = client.agents.identity_since.filter(|first| version < *first).map(|first| {
        format!(
            "is too old to say which agent calls (that came in {first}): without identity, every subagent counts as the main agent. It also "
        )
    });
    let has_no_shell = survey.hooks.iter().any(|hook| hook.ours && hook.handler["args"].is_array());
    let failure = if has_no_shell { "is missing, crashes or " } else { "" };
    let fails_open = format!("is too old to fail closed: it runs a call whose hook {failure}outlives its timeout");
    let problem = format!("{client} {version} {}{fails_open}", no_identity.unwrap_or_default());
    let fix = format!("upgrade it to {fails_closed_since} or later");
    Some(Finding::new(Level::Warning, "old-client", program.as_ref()?.display(), problem, fix))
}

fn changed_version(Examined { survey, program, version, last_live_proof, .. }: &Examined) -> Option<Finding> {
    let (now, proven) = ((*version)?, last_live_proof.as_deref()?);
    let problem =
        format!("{} has changed from {} to {now} since the last live proof", survey.client, text::line(proven, 60));
    let finding = Finding::new(
        Level::Warning,
        "version-changed",
        program.as_ref()?.display(),
        problem,
        "run `denywins prove --live`",
    );
    (Version::find(proven) != Some(now)).then_some(finding)
}

fn gaps(site: &Site, survey: &Survey) -> Vec<Finding> {
    let finding = |gap: &'static Gap| {
        let set = survey
            .settings
            .iter()
            .rev()
            .find_map(|(_, file)| Some((&file.path, select(&file.value, &gap.key).pop()?.1)));
        let file = set.map_or(site.user_folder(survey.client)?.join(&gap.file), |(file, _)| file.clone());
        let is_open = set.is_none_or(|(_, value)| *value != gap.unless);
        is_open.then(|| Finding::new(Level::Warning, &gap.kind, file.display(), &gap.problem, &gap.fix))
    };
    survey.client.description().gaps.iter().filter_map(finding).collect()
}
