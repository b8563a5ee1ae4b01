//! Notices a hook that an earlier version registered, for fewer events than there now are.

use crate::client::Client;
use crate::client::settings::{Scope, Settings};
use crate::site::Site;
use crate::text;

/// Adds to the session's first line. It says nothing of a hook that stands in none of the client's own files.
pub(super) fn mention_missing_events(site: &Site, client: Client, notices: &mut Vec<String>) {
    let (mut registered, mut scopes) = (Vec::new(), Vec::new());
    for (scope, settings) in site.hook_settings(client) {
        for ours in Settings::handlers(&settings["hooks"]).filter(|found| found.may_be_ours()) {
            registered.extend(client.event_named(ours.event).map(|event| &event.name));
            scopes.push(scope);
        }
    }
    let missing: Vec<_> =
        client.event_names().into_iter().filter(|name| registered.iter().all(|known| known != name)).collect();
    let command = match scopes.last().filter(|_| !missing.is_empty()) {
        None => return,
        Some(Scope::Managed) => format!("`denywins init --managed --client {}` prints", client.name()),
        Some(Scope::User) => "`denywins init --user` adds".to_owned(),
        Some(_) => "`denywins init` adds".to_owned(),
    };
    let sentence = format!("The hook is not registered for {}, which {command}.", text::listed(&missing));
    match notices.first_mut().filter(|first| !first.contains('\n')) {
        Some(first) => *first = format!("{first} {sentence}"),
        None => notices.push(format!("denywins: {sentence}")),
    }
}
