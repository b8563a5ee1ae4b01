//! Whether each policy's unseen programs would be confined or watched, in each client.

use serde::Serialize;

use crate::client::Client;
use crate::judge::{Guard, message};
use crate::protect::confine;
use crate::sandbox::Unseen;
use crate::site::Site;

#[derive(Serialize)]
pub struct Outlook {
    pub policy: String,
    pub client: Client,
    /// `confined` or `watched`.
    pub restraint: &'static str,
    /// Why they are only watched, if the policy would confine them.
    pub why: Option<String>,
    #[serde(skip)]
    pub is_the_systems_fault: bool,
    #[serde(skip)]
    pub config: String,
    #[serde(skip)]
    wanted: Unseen,
}

pub fn outlooks(site: &Site, guards: &[Guard], clients: &[Client]) -> Vec<Outlook> {
    let mut outlooks = Vec::new();
    for client in clients.iter().copied() {
        let obstacle = std::cell::LazyCell::new(|| confine::obstacle(site, client));
        for (guard, wanted) in guards.iter().filter_map(|guard| Some((guard, guard.unseen_in_force()?))) {
            let why = (wanted == Unseen::Confine).then(|| obstacle.clone()).flatten();
            outlooks.push(Outlook {
                policy: guard.instance.name.clone(),
                client,
                restraint: if wanted == Unseen::Confine && why.is_none() { "confined" } else { "watched" },
                is_the_systems_fault: why.is_some() && confine::obstacle_by_design(site, client).is_none(),
                why,
                config: guard.instance.place(&[]),
                wanted,
            });
        }
    }
    outlooks
}

impl Outlook {
    pub fn described(&self) -> String {
        message::restraint(self.wanted, self.why.as_deref())
    }
}
