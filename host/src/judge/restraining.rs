//! Before a call runs, leaves its ticket and starts its watch. At the start of a session, prepares for that.

use std::io;
use std::rc::Rc;

use super::leave::Leave;
use super::machine::Prospect;
use super::{Delivery, Guard, Judge, Report, message};
use crate::client::Client;
use crate::config::format::Mode;
use crate::config::{CONFIG_NAME, Instance, LOCK_NAME};
use crate::decision::{Decision, Outcome};
use crate::event::{Event, ToolCall};
use crate::fault::Fault;
use crate::paths::{AbsPath, Repository};
use crate::protect::confine::{self, Mounts, OwnFiles, Session, Ticket, Transcript};
use crate::protect::watch::{Keeper, Known, Slot, Watch, Watches};
use crate::protect::{Restraint, key_for, session_key};
use crate::sandbox::{Facts, Unseen};
use crate::site::Site;
use crate::text;

impl Guard<'_> {
    /// What it does about unseen programs under its settings, even while it is paused or only observes.
    pub fn unseen(&self) -> Option<Unseen> {
        let ready = self.ready.as_ref().ok()?;
        let wanted = ready.policy.summary.unseen(ready.narrowed.as_deref())?;
        // A warning stops nothing, so it comes after the call.
        Some(if self.instance.mode() == Mode::Warn { Unseen::Watch } else { wanted })
    }

    /// The same, while it is in force.
    pub fn unseen_in_force(&self) -> Option<Unseen> {
        self.unseen().filter(|_| self.pause.is_none() && !self.is_waived() && self.instance.mode() != Mode::Observe)
    }
}

/// The name under which a call's watch and ticket are kept. Not every client gives its calls an id.
pub(super) fn slot_of(site: &Site, event: &Event, delivery: &Delivery) -> Slot {
    let (session, agent) = (session_key(event.client, event.session.as_deref()), key_for(&event.agent.id));
    let call = event.call();
    let text = || call.map(|call| call.command_line().map_or_else(|| call.essence(), |line| line.trim().to_owned()));
    let call = key_for(&(&session, &agent, delivery.call_id.clone().or_else(text)));
    Slot { project: key_for(&site.project_at(&site.directory)), session, agent, call, is_background: false }
}

/// Tells the watches of other calls what this one changes.
pub(super) fn tell_other_watches(site: &Site, watches: &Watches, own: &Slot, facts: &Facts) {
    let mut known = Known::in_call(&facts.effects);
    known.extend((!facts.unseen(&site.disk).is_empty()).then(|| Known::Program(facts.event.agent.to_string())));
    watches.beside(own).filter(|_| !known.is_empty()).for_each(|slot| watches.add_known(slot, &known));
}

fn why_no_session(site: &Site, client: Client) -> String {
    confine::obstacle_by_design(site, client).unwrap_or_else(|| "the session has no id, or there is no home".to_owned())
}

/// A call that is about to run, if the user agrees.
pub(super) struct Outgoing<'o> {
    pub facts: &'o Facts,
    pub delivery: &'o Delivery,
    /// One for each guard.
    pub reports: &'o [Report],
    pub leave: &'o Leave<'o>,
}

impl Judge<'_> {
    /// A sentence for the session's first line. A paused guard is prepared for too, since its pause may end.
    pub(super) fn begin_restraints(&self, event: &Event) -> Option<String> {
        let client = Client::named(event.client)?;
        let session =
            self.machine.delivery().and_then(|_| Session::of(self.site, event.client, event.session.as_deref()));
        let ended = session.iter().flat_map(Session::clear_ended).collect::<Vec<_>>();
        if let Some(watches) = self.machine.delivery().and_then(|_| Watches::open(self.site)) {
            let stranded = watches.slots.iter().filter(|slot| ended.contains(&slot.session));
            stranded.for_each(|slot| watches.abandon(self.site, slot));
            watches.forget_old();
        }
        let begin = || {
            session.map_or_else(|| Some(why_no_session(self.site, client)), |session| session.begin(self.site).err())
        };
        let obstacle = self.may_confine().then(begin).flatten();
        let described = self.guards.iter().filter_map(|guard| {
            let way = message::restraint(guard.unseen_in_force()?, obstacle.as_deref());
            Some(format!("For {}, unseen programs are {way}.", guard.instance.name))
        });
        Some(described.collect::<Vec<_>>().join(" ")).filter(|sentences| !sentences.is_empty())
    }

    pub(super) fn foresee_prospect(&self, event: &Event) {
        let (Some(client), Some(call)) = (Client::named(event.client), event.call()) else { return };
        let (is_real, is_presumed) = (self.machine.delivery().is_some(), self.presumes_confinement.get());
        let (site, session, is_script) = (self.site.clone(), event.session.clone(), call.script().is_some());
        self.machine.expect_prospect(move || match Session::of(&site, client.name(), session.as_deref()) {
            _ if !is_real || !is_script => {
                if is_presumed && is_script {
                    Prospect::Confinable
                } else {
                    Prospect::Moot
                }
            }
            Some(session) => session.obstacle(&site).map_or(Prospect::Confinable, Prospect::Hindered),
            None => Prospect::Hindered(why_no_session(&site, client)),
        });
    }

    fn may_confine(&self) -> bool {
        self.guards.iter().any(|guard| guard.unseen() == Some(Unseen::Confine))
    }

    /// Gives the spaces to put before the call's text. A call whose ticket cannot be left is denied.
    pub(super) fn restrain(&self, outgoing: &Outgoing, decision: &mut Decision, notices: &mut Vec<String>) -> usize {
        let Outgoing { facts: Facts { event, .. }, delivery, .. } = outgoing;
        let line = event.call().and_then(ToolCall::script).filter(|_| self.may_confine());
        let session = line.and_then(|_| Session::of(self.site, event.client, event.session.as_deref()));
        let (session, is_restrained) =
            (session.filter(Session::takes_tickets), self.restrainers(outgoing).next().is_some());
        let Some(watches) = Watches::open(self.site) else { return 0 };
        if !is_restrained && session.is_none() && watches.slots.is_empty() {
            return 0;
        }
        let slot = slot_of(self.site, event, delivery);
        if !decision.stops() && !watches.slots.is_empty() {
            tell_other_watches(self.site, &watches, &slot, outgoing.facts);
        }
        let confiner = self.restrainers(outgoing).find(|(_, all)| all.iter().any(|restraint| restraint.confines()));
        let client = confiner.and(Client::named(event.client));
        let own_files = client.map(|client| OwnFiles::of(self.site, client, self.machine.own_files()));
        let ticket = own_files.as_ref().map(|own_files| self.ticket(outgoing, own_files));
        let left = match session.zip(line) {
            Some((session, line)) => session.leave(&slot.agent, &slot.call, line, ticket.as_ref()),
            None => Err(io::ErrorKind::NotFound.into()),
        };
        if let (Err(error), Some((guard, _))) = (&left, confiner) {
            let help = "check the permissions and free space of denywins's state folder";
            let fault = Fault::new(format!("cannot leave the ticket that confines this call: {error}"), help);
            let objections = vec![(guard.instance.name.clone(), message::fault(&fault))];
            *decision = Decision { outcome: Outcome::Deny, objections, rewrite: None };
            return 0;
        }
        if is_restrained && let Err(error) = self.watch(outgoing, own_files.as_ref(), &watches, &slot) {
            let error = text::line(&error.to_string(), 300);
            notices.push(format!("denywins: this call is not watched, because its state cannot be kept: {error}."));
        }
        left.unwrap_or(0)
    }

    fn restrainers<'r>(&'r self, outgoing: &'r Outgoing) -> impl Iterator<Item = (&'r Guard<'r>, &'r [Rc<Restraint>])> {
        let all = self.guards.iter().zip(outgoing.reports).map(|(guard, report)| (guard, report.restraints.as_slice()));
        all.filter(|(_, restraints)| !restraints.is_empty())
    }

    fn ticket(&self, outgoing: &Outgoing, own_files: &OwnFiles) -> Ticket {
        let (Outgoing { facts, delivery, .. }, disk) = (outgoing, &self.site.disk);
        let regions = self.restrainers(outgoing).flat_map(|(_, all)| all).flat_map(|restraint| &restraint.regions);
        let needs_index = facts.effects.commands.iter().any(|command| command.needs_git_index());
        let anchors =
            self.restrainers(outgoing).filter(|_| !needs_index).map(|(guard, _)| &guard.instance.layer.anchor);
        let index_at = |top| Some(disk.real(&Repository::at(disk, top)?.index_file()));
        let indexes = anchors.flat_map(|anchor| anchor.tops()).filter_map(index_at).collect();
        let transcript = delivery.transcript.clone().zip(delivery.call_id.clone());
        Ticket {
            mounts: Mounts { regions: regions.chain(&own_files.regions).cloned().collect(), indexes },
            transcript: transcript.map(|(file, call_id)| Transcript::from_now(file, call_id)),
        }
    }

    fn watch(
        &self,
        outgoing: &Outgoing,
        own_files: Option<&OwnFiles>,
        watches: &Watches,
        slot: &Slot,
    ) -> io::Result<()> {
        let (Outgoing { facts, delivery, leave, .. }, site) = (outgoing, self.site);
        let _turn = watches.take_turn()?;
        if let Ok(earlier) = watches.read(slot) {
            if earlier.event_id.is_some() && earlier.event_id == delivery.event_id {
                return Ok(());
            }
            watches.abandon(site, slot);
        }
        let commands = &facts.effects.commands;
        let program = facts.unseen(&site.disk).first().map(|id| &commands[*id]).or(commands.first());
        let tool = || facts.event.call().map(|call| text::line(&call.tool, 60)).unwrap_or_default();
        let program = facts.masked(program.map_or_else(tool, |command| command.deed()));
        let mut watch = Watch::new(program, facts.event.agent.to_string(), Known::in_watched_call(&facts.effects));
        watch.event_id.clone_from(&delivery.event_id);
        watch.fingerprint = leave.fingerprint().map(str::to_owned);
        for (guard, restraints) in self.restrainers(outgoing) {
            let obstacle = match self.machine.prospect_if_asked() {
                Some(Prospect::Hindered(why)) if guard.unseen() == Some(Unseen::Confine) => Some(why),
                _ => None,
            };
            watch.session_obstacle = watch.session_obstacle.take().or(obstacle.clone());
            watch.add(site, keeper(guard.instance, restraints, obstacle), restraints);
        }
        // The client itself changes its settings, and we our state, so those cannot be watched while they are writable.
        let is_config = |file: &AbsPath| [CONFIG_NAME, LOCK_NAME].contains(&file.name());
        let configs = || self.machine.own_files().into_iter().filter(is_config).collect();
        watch.add_own_files(site, &own_files.map_or_else(configs, |own_files| own_files.unmounted.clone()));
        if !self.is_proof() {
            watch.save_first(site);
        }
        watches.put(slot, &watch)
    }
}

fn keeper(instance: &Instance, restraints: &[Rc<Restraint>], obstacle: Option<String>) -> Keeper {
    let mut own = Vec::from_iter(restraints.iter().map(|restraint| restraint.instead.clone()));
    own.dedup();
    Keeper {
        policy: instance.name.clone(),
        config: instance.layer.document.file.clone(),
        layer: instance.layer_name().to_owned(),
        baseline: instance.baseline().map(|baseline| baseline.label()),
        whereabouts: message::whereabouts(instance),
        instead: own.into_iter().chain(instance.message()).collect::<Vec<_>>().join("\n"),
        obstacle: obstacle.or_else(|| restraints.iter().find_map(|restraint| restraint.obstacle.clone())),
    }
}
