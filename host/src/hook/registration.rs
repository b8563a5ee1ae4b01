//! Notices a registration that `denywins init` would improve.

use crate::client::Client;
use crate::client::settings::{Scope, Settings};
use crate::site::{Site, hook_copy};
use crate::text;

/// Adds to the session's first line.
pub(super) fn mention_shortfalls(site: &Site, client: Client, notices: &mut Vec<String>) {
    let of_binary = || hook_copy::notice(site.folders.home.as_deref()?, &std::env::current_exe().ok()?);
    for sentence in missing_events(site, client).into_iter().chain(of_binary()) {
        match notices.first_mut().filter(|first| !first.contains('\n')) {
            Some(first) => *first = format!("{first} {sentence}"),
            None => notices.push(format!("denywins: {sentence}")),
        }
    }
}

/// Those that an earlier version did not register. It says nothing of a hook that stands in none of the client's own files.
fn missing_events(site: &Site, client: Client) -> Option<String> {
    let (mut registered, mut scopes) = (Vec::new(), Vec::new());
    for (scope, settings) in site.hook_settings(client) {
        for ours in Settings::handlers(&settings["hooks"]).filter(|found| found.may_be_ours()) {
            registered.extend(client.event_named(ours.event).map(|event| &event.name));
            scopes.push(scope);
        }
    }
    let missing: Vec<_> =
        client.event_names().into_iter().filter(|name| registered.iter().all(|known| known != name)).collect();
    let command = match scopes.last().filter(|_| !missing.is_empty())? {
        Scope::Managed => format!("`denywins init --managed --client {}` prints", client.name()),
        Scope::User => "`denywins init --user` adds".to_owned(),
        _ => "`denywins init` adds".to_owned(),
    };
    Some(format!("The hook is not registered for {}, which {command}.", text::listed(&missing)))
}
