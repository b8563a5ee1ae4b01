//! `denywins log`: past decisions.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::entry::{row, show};
use super::filter::Filter;
use super::terminal::{json_line, note, print_raw};
use super::{Shared, Status, summary};
use crate::fault::Fault;
use crate::journal::summary::Tally;
use crate::journal::{Entry, Journal, Scope, Skipped, Stream};
use crate::site::Site;
use crate::text;

const USUAL_ENTRIES: usize = 50;
const USUAL_SUMMARY_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Show this entry in full. The start of its id is enough, and `last` is the newest
    #[arg(conflicts_with_all = ["follow", "limit", "all"])]
    id: Option<String>,
    #[command(flatten)]
    filter: Filter,
    /// Only entries with this verdict. May be repeated
    #[arg(long = "verdict", value_name = "VERDICT", ignore_case = true, value_delimiter = ',')]
    #[arg(value_parser = ["pass", "approve", "rewrite", "ask", "deny", "error"])]
    verdicts: Vec<String>,
    /// Only entries in which this policy did more than pass, in any mode
    #[arg(long)]
    policy: Option<String>,
    /// Include other projects
    #[arg(long)]
    everywhere: bool,
    /// Count what is stopped most, by which rule and for whom, and what was allowed or paused
    #[arg(long, conflicts_with = "follow")]
    summary: bool,
    /// Read these journals, of any project, in place of your own: files, folders of them, or - for standard input
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "follow")]
    from: Vec<PathBuf>,
    /// Show the newest N entries, by default 50; or N rows of each table of a summary, by default 10
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Show every entry, or every row
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on showing entries as they are written
    #[arg(long, short)]
    follow: bool,
}

impl Args {
    fn admits(&self, entry: &Entry, scope: &mut Scope) -> bool {
        let has_verdict = |verdict: &String| {
            entry.note.is_none() && verdict.eq_ignore_ascii_case(&entry.verdict)
                || verdict.eq_ignore_ascii_case("error") && entry.has_failed()
        };
        let acted = |name: &String| {
            let policies =
                if entry.verdict == "pass" { [entry.objectors(), entry.advisers()].concat() } else { entry.policies() };
            policies.iter().any(|policy| policy.name.eq_ignore_ascii_case(name) && !policy.is_idle())
        };
        (self.everywhere || !self.from.is_empty() || scope.holds(entry))
            && self.filter.admits(entry)
            && (self.verdicts.is_empty() || self.verdicts.iter().any(has_verdict))
            && self.policy.as_ref().is_none_or(acted)
    }

    fn limit_or(&self, usual: usize) -> usize {
        if self.all { usize::MAX } else { self.limit.unwrap_or(usual) }
    }

    /// Hands each entry that is admitted to `take`, with one of several results that are built side by side.
    fn gather<T: Default + Send>(
        &self,
        site: &Site,
        take: impl Fn(&mut T, Entry, &str) + Sync,
    ) -> Result<(Vec<T>, Skipped)> {
        let stream =
            if self.from.is_empty() { Journal::open(site)?.into_stream() } else { Stream::collected(&self.from)? };
        let (results, skipped) = stream.share_out(|share| {
            // A site cannot be shared between threads.
            let (site, mut result) = (Site::here()?, T::default());
            let mut scope = Scope::of(&site);
            share.each(self.summary && self.policy.is_none(), |entry, line| {
                if self.admits(&entry, &mut scope) {
                    take(&mut result, entry, line);
                }
            });
            Ok::<_, Fault>(result)
        })?;
        skipped.warnings().iter().for_each(note);
        Ok((results.into_iter().collect::<Result<_, _>>()?, skipped))
    }
}

pub fn run(args: Args, shared: Shared) -> Result<Status> {
    let site = Site::here()?;
    if args.summary {
        return summarise(&args, &site, shared);
    } else if !args.from.is_empty() {
        return list_collected(&args, &site, shared);
    }
    let (mut journal, mut scope) = (Journal::open(&site)?, Scope::of(&site));
    if let Some(id) = &args.id {
        let (entry, line) = find(&mut journal, id, |entry| args.admits(entry, &mut scope))?;
        return show_one(&entry, &line, &site, shared);
    }

    let shown = |entry: &Entry, line: &str| if shared.json { json_line(line) } else { row(entry, false) };
    let (mut rows, mut has_more, mut has_any) = (Vec::new(), false, false);
    journal.newest_first(|entry, line| {
        has_any = has_any || args.everywhere || scope.holds(&entry);
        if args.admits(&entry, &mut scope) {
            if rows.len() == args.limit_or(USUAL_ENTRIES) {
                has_more = true;
                return ControlFlow::Break(());
            }
            rows.push(shown(&entry, line));
        }
        ControlFlow::Continue(())
    })?;
    rows.reverse();
    rows.chunks(1000).for_each(|rows| print_raw(rows.concat().as_bytes()));
    journal.skipped.warnings().iter().for_each(note);
    if args.follow {
        journal.follow(|arrived| match arrived {
            Ok((entry, line)) if args.admits(&entry, &mut scope) => print_raw(shown(&entry, line).as_bytes()),
            other => other.err().into_iter().flat_map(Skipped::warnings).for_each(note),
        })?;
    } else if has_more {
        note(format!("These are the newest {}. --all shows the rest.", rows.len()));
    } else if rows.is_empty() {
        note(match (has_any, args.everywhere) {
            (true, _) => "No entries match those filters.".to_owned(),
            (false, true) => "No entries. The hook adds one whenever a client calls it.".to_owned(),
            (false, false) => format!("No entries for {}. --everywhere includes other projects.", scope.folder),
        });
    }
    Ok(Status::Success)
}

fn summarise(args: &Args, site: &Site, shared: Shared) -> Result<Status> {
    if let Some(typed) = &args.id {
        bail!(
            "a summary is of many entries, and takes no id\nhelp: to read a file, write `--from {}`",
            text::line(typed, 300)
        );
    }
    let (tallies, skipped) = args.gather(site, |tally: &mut Tally, entry, _| tally.add(entry))?;
    let summary = tallies.into_iter().reduce(Tally::merged).unwrap_or_default().summary();
    if summary.entries == 0 {
        let is_of_project = !args.everywhere && args.from.is_empty();
        note(if is_of_project {
            "No such entries in this project. --everywhere includes the others."
        } else {
            "No such entries."
        });
    }
    summary::show(summary, skipped, args.limit_or(USUAL_SUMMARY_ROWS), shared).map(|()| Status::Success)
}

/// Collected entries are in no order, so all must be read.
fn list_collected(args: &Args, site: &Site, shared: Shared) -> Result<Status> {
    let start = args.id.as_ref().map(|id| id.to_ascii_lowercase()).filter(|id| id != "last");
    let limit = args.limit_or(USUAL_ENTRIES);
    // One more than is shown tells that there are more.
    let keep_newest = |found: &mut Vec<(Entry, String)>| {
        found.sort_by(|(a, _), (b, _)| (&a.time, &a.id).cmp(&(&b.time, &b.id)));
        found.drain(..found.len().saturating_sub(limit.saturating_add(1)));
    };
    let (shares, _) = args.gather(site, |found: &mut Vec<_>, entry, line| {
        found.extend(start.as_ref().is_none_or(|start| entry.id.starts_with(start)).then(|| (entry, line.to_owned())));
        if found.len() / 2 > limit {
            keep_newest(found);
        }
    })?;
    let mut found = shares.concat();
    keep_newest(&mut found);
    match (&args.id, &found[..]) {
        (Some(id), []) => bail!(no_entry(id)),
        (Some(id), [_, _, ..]) if start.is_some() => bail!(several_entries(id)),
        (Some(_), [.., (entry, line)]) => return show_one(entry, line, site, shared),
        (None, []) => note("No such entries."),
        (None, _) => {}
    }
    for (entry, line) in &found[found.len().saturating_sub(limit)..] {
        print_raw(if shared.json { json_line(line) } else { row(entry, true) }.as_bytes());
    }
    if found.len() > limit {
        note(format!("These are the newest {limit}. --all shows the rest."));
    }
    Ok(Status::Success)
}

fn show_one(entry: &Entry, line: &str, site: &Site, shared: Shared) -> Result<Status> {
    if shared.json {
        print_raw(json_line(line).as_bytes())
    } else {
        show(entry, site)
    }
    Ok(Status::Success)
}

fn no_entry(id: &str) -> Fault {
    Fault::new(format!("the journal has no entry `{id}`"), "`denywins log` shows the ids in its first column")
}

fn several_entries(id: &str) -> Fault {
    Fault::new(format!("several entries have an id that starts with `{id}`"), "give more of it")
}

/// An id is looked for in every project. `last` is the newest entry that the filters admit.
pub fn find(journal: &mut Journal, id: &str, mut admits: impl FnMut(&Entry) -> bool) -> Result<(Entry, String)> {
    let (start, mut found) = (id.to_ascii_lowercase(), Vec::new());
    journal.newest_first(|entry, line| {
        let is_certain = start == "last" && admits(&entry) || entry.id == start;
        if is_certain || entry.id.starts_with(&start) {
            found.push((entry, line.to_owned()));
        }
        if is_certain || found.len() > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    journal.skipped.warnings().iter().for_each(note);
    match found.pop() {
        Some(entry) if found.is_empty() => Ok(entry),
        Some(_) => bail!(several_entries(id)),
        None => bail!(no_entry(id)),
    }
}
