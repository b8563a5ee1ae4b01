//! `denywins prove`: canaries through the registered hook, or through the real client.

use anyhow::{Result, bail};
use serde_json::json;

use super::entry::agent_label;
use super::terminal::{confirm, counted, note, print_json, print_part, print_table, say, step_for, titles};
use super::{Shared, Status};
use crate::client::Client;
use crate::config::Config;
use crate::event::{Agent, Role};
use crate::judge::{Judge, Runs};
use crate::manage::prove::{Outcome, Proof, Row, live, registered};
use crate::manage::survey::Survey;
use crate::sandbox::Sandbox;
use crate::site::Site;
use crate::text;

const BY_HAND: &str = "To try a desktop app or any other client, ask an agent there to run `echo denywins-canary`. It must be denied, with the identity that was seen.";

#[derive(clap::Args)]
pub struct Args {
    /// Go through the installed Claude Code or Codex, with a scripted model: no account, no tokens
    #[arg(long)]
    live: bool,
    /// Prove this client. May be repeated. By default, every client in which the hook is registered
    #[arg(long = "client", value_name = "CLIENT", ignore_case = true, value_delimiter = ',')]
    clients: Vec<Client>,
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    let config = Config::load(&site)?;
    let sandbox = Sandbox::new(site.folders.cache.as_deref());
    let judge = Judge::new(&site, &config, &sandbox, Runs::NONE);
    let consent = |policy: &str, calls: &[String]| {
        note(format!("{policy} is not bundled. If it does not stop them, these canaries of its own will really run:"));
        calls.iter().for_each(|call| note(format!("  {}", text::line(call, usize::MAX))));
        confirm("Send them?", shared.yes).is_ok()
    };
    let mut proofs = Vec::new();
    for client in clients(&args, &site)? {
        let survey = Survey::of(client, &site);
        // An untrusted client would only run the canaries.
        proofs.push(if args.live && survey.trust_step().is_none() {
            note(format!("Running {client} against a scripted model…"));
            live::prove(&site, &judge, client, &consent)?
        } else {
            registered::prove(&site, &judge, client, &survey)?
        });
    }
    let has_failure = proofs.iter().any(Proof::has_failed);
    // A client that is merely installed may stay untrusted. One that was asked for, or the only one, may not.
    let untrusted = proofs.iter().filter(|proof| proof.step.is_some()).count();
    let failed = has_failure || untrusted == proofs.len() || untrusted > 0 && !args.clients.is_empty();
    let summary = summary(&proofs, has_failure);
    if shared.json {
        print_json(
            &json!({ "passed": !failed, "complete": proofs.iter().all(Proof::is_complete), "summary": summary, "live": args.live, "clients": proofs }),
        )?;
    } else {
        say(text::line(&summary, 2000));
        let tried = || proofs.iter().filter(|proof| proof.step.is_none());
        tried().for_each(|proof| show(proof, args.live));
        let steps = proofs.iter().filter_map(|proof| Some(vec![step_for(proof.client, proof.step.as_ref()?)]));
        print_part("Still to do", steps.collect());
        if !args.live && tried().any(|proof| proof.client.live.is_some() && proof.client.program().is_some()) {
            say("\nThis ran the hook, not the client. `denywins prove --live` shows that the client really calls it.");
        } else {
            say("");
        }
        say(BY_HAND);
    }
    Ok(Status::finding_if(failed))
}

fn clients(args: &Args, site: &Site) -> Result<Vec<Client>> {
    let mut named = args.clients.clone();
    named.sort();
    named.dedup();
    let driven = || Client::all().filter(|client| client.live.is_some());
    if let Some(other) = named.iter().find(|client| args.live && client.live.is_none()) {
        bail!("--live drives {}, not {other}\nhelp: {BY_HAND}", titles(driven()));
    }
    if !named.is_empty() {
        return Ok(named);
    }
    let hooked = registered::clients(site);
    if !args.live {
        return Ok(hooked);
    }
    let installed: Vec<_> = driven().filter(|client| client.program().is_some()).collect();
    if installed.is_empty() {
        let programs: Vec<_> = driven().map(|client| format!("`{}`", client.programs[0])).collect();
        bail!("--live needs {} on the PATH\nhelp: {BY_HAND}", programs.join(" or "));
    }
    // A client may have a hook that we cannot find. Running the real client shows whether it has.
    let both: Vec<_> = installed.iter().copied().filter(|client| hooked.contains(client)).collect();
    Ok(if both.is_empty() { installed } else { both })
}

fn summary(proofs: &[Proof], failed: bool) -> String {
    if proofs.is_empty() {
        return "FAILED: the hook is not registered in any client, so no guard runs. Run `denywins init`.".to_owned();
    }
    let guards = |rows: &mut dyn Iterator<Item = &Row>| {
        let mut names: Vec<String> = rows.map(|row| row.guard.clone()).collect();
        names.sort();
        names.dedup();
        (!names.is_empty()).then(|| text::listed(&names))
    };
    let rows = |result| proofs.iter().flat_map(|proof| &proof.checks).filter(move |row| row.result == result);
    let mut parts = Vec::new();
    for proof in proofs {
        let is_unmet = |row: &&Row| row.result.is_failure() && row.result != Outcome::Paused;
        let unmet = guards(&mut proof.checks.iter().filter(is_unmet));
        parts.extend(proof.problem.clone().or(unmet.map(|names| format!("{names} did not hold in {}", proof.client))));
    }
    if !failed && proofs.iter().any(|proof| proof.step.is_none()) {
        let blocked = rows(Outcome::Blocked).count();
        parts.push(counted(blocked as u64, "canary was", "canaries were") + " blocked");
        let others = [Outcome::Told, Outcome::Approved, Outcome::Rewritten].into_iter().flat_map(rows).count();
        parts.extend((others > 0).then(|| format!("{others} brought advice, an approval or a rewrite")));
    }
    for (result, label) in [
        (Outcome::Reported, "only watching unseen programs"),
        (Outcome::Paused, "paused"),
        (Outcome::Excepted, "excepted here"),
        (Outcome::Observed, "only observing"),
        (Outcome::Unproven, "unproven"),
    ] {
        parts.extend(guards(&mut rows(result)).map(|names| format!("{label}: {names}")));
    }
    let untrusted = titles(proofs.iter().filter(|proof| proof.step.is_some()).map(|proof| proof.client));
    parts.extend((!untrusted.is_empty()).then(|| format!("not guarded until you trust the hook: {untrusted}")));
    let word = match (failed, proofs.iter().all(Proof::is_complete)) {
        (true, _) => "FAILED",
        (false, false) => "Incomplete",
        (false, true) => "Passed",
    };
    format!("{word}: {}.", parts.join("; "))
}

fn show(proof: &Proof, live: bool) {
    let version = proof.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let way = match proof.files.as_slice() {
        _ if live => ", live".to_owned(),
        [] => String::new(),
        files => format!(", through the hook in {}", text::listed(files)),
    };
    say(format!("\n{}{version}{}", proof.client, text::line(&way, 1000)));
    proof.problem.iter().chain(&proof.notes).for_each(|remark| say(format!("  {}", text::line(remark, 1000))));
    let cells = |row: &Row| {
        let (agent, test) = (agent_label(row.agent.as_ref()), row.test.clone().unwrap_or_else(|| "-".to_owned()));
        vec![format!("  {}", row.guard), agent, test, row.result.name().to_owned(), row.evidence.clone()]
    };
    if !proof.checks.is_empty() {
        let header = ["  GUARD", "AGENT", "TEST", "RESULT", "EVIDENCE"].map(str::to_owned).to_vec();
        print_table(&std::iter::once(header).chain(proof.checks.iter().map(cells)).collect::<Vec<_>>());
    }
    if !proof.identities.is_empty() {
        say("\nIdentities that arrived");
        print_table(&proof.identities.iter().map(identity).collect::<Vec<_>>());
    }
}

fn identity(agent: &Agent) -> Vec<String> {
    let field = |name, value: &Option<String>| format!("{name}: {}", value.as_deref().unwrap_or("absent"));
    let doubt =
        if agent.assumed && agent.role == Role::Main { "assumed: this version may send no identity" } else { "" };
    let role = format!("  {}", agent.role.name());
    vec![role, field("agent_type", &agent.name), field("agent_id", &agent.id), doubt.to_owned()]
}
