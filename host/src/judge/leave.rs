//! Whether a person has allowed the call that is being judged.

use std::cell::OnceCell;

use super::Delivery;
use crate::config::Instance;
use crate::config::allowance::{self, Allowance, Taker};
use crate::sandbox::Facts;
use crate::site::Site;

/// Nothing is read until a policy objects, which few do.
pub(super) struct Leave<'a> {
    site: &'a Site,
    facts: &'a Facts,
    /// `None` where nothing may be used up, as in `denywins check`.
    taker: Option<Taker>,
    fingerprint: OnceCell<Option<String>>,
    allowance: OnceCell<Option<Allowance>>,
}

impl<'a> Leave<'a> {
    /// Unless it `is_heeded`, nothing counts as allowed.
    pub fn new(site: &'a Site, facts: &'a Facts, delivery: Option<&Delivery>, is_heeded: bool) -> Self {
        let taker = delivery.map(|delivery| Taker { event_id: delivery.event_id.clone(), receiver: delivery.receiver });
        let allowance = if is_heeded { OnceCell::new() } else { OnceCell::from(None) };
        Self { site, facts, taker, fingerprint: OnceCell::new(), allowance }
    }

    /// The same for the same call, in the same folder and by the same kind of agent, in any session.
    pub fn fingerprint(&self) -> Option<&str> {
        let Self { site, facts: Facts { event, folder, .. }, .. } = self;
        let take = || {
            let call = format!("{:?}", (site.disk.real(folder), event.agent.caller(), event.call()?.essence()));
            allowance::fingerprint(site, &call).ok()
        };
        self.fingerprint.get_or_init(take).as_deref()
    }

    pub fn allowance(&self) -> Option<&Allowance> {
        let find = || {
            let mut open = allowance::open_to(self.site, self.taker.as_ref()).into_iter();
            open.find(|allowance| Some(allowance.call.as_str()) == self.fingerprint())
        };
        self.allowance.get_or_init(find).as_ref()
    }

    pub fn frees(&self, instance: &Instance) -> bool {
        self.allowance().is_some_and(|allowance| allowance.frees(instance))
    }

    /// Uses the allowance up, if it is for one call. False if it has gone meanwhile.
    pub fn take(&self) -> bool {
        self.allowance().is_some_and(|allowance| {
            self.taker.as_ref().is_none_or(|taker| allowance::take(self.site, allowance, taker))
        })
    }
}
