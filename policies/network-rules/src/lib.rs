//! Says which hosts an agent may reach.

mod hosts;

use denywins_sdk::{
    Action, Agent, Canary, Connection, EventKind, Interest, Policy, Probe, ToolCall, Verdict, export_policy,
};
use hosts::{Endpoint, HostGlob};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct NetworkRules {
    /// If given, any other host is denied, apart from this machine. Each is a glob such as `*.example.com`.
    only: Option<Vec<HostGlob>>,
    /// Hosts that are denied.
    deny: Vec<HostGlob>,
    /// Hosts that the user is asked about.
    ask: Vec<HostGlob>,
    /// Hosts to which `deny` and `ask` do not apply.
    except: Vec<HostGlob>,
    /// The verdict on a connection whose host is only known at run time.
    unresolved: Action,
}

impl Default for NetworkRules {
    fn default() -> Self {
        Self { only: None, deny: Vec::new(), ask: Vec::new(), except: Vec::new(), unresolved: Action::Ask }
    }
}

const NAMED_HOSTS: usize = 10;

impl Policy for NetworkRules {
    const EVENTS: &[EventKind] = &[EventKind::BeforeTool];
    const EFFECTS: &[Interest<'static>] = &[Interest::Connection];
    const EXAMPLES: &str = include_str!("../examples.json");

    fn before_tool(&self, call: &ToolCall, agent: &Agent) -> Verdict {
        Verdict::strictest(call.connections().iter().map(|connection| self.judge(connection, agent)))
    }

    fn canaries(&self, _agent: &Agent) -> Vec<Canary> {
        let probe = |endpoint: &Endpoint| Probe::unreached(&format!("curl 'https://{endpoint}/'"));
        let mut free = self.only.iter().flatten().map(HostGlob::example).chain([Endpoint::named("localhost")]);
        let safe = free.find(|endpoint| self.action(endpoint) == Action::Pass);
        let canary = |name: String, endpoint: Endpoint| match self.action(&endpoint) {
            Action::Pass => Canary::unproven(name, format!("the settings let {endpoint} through")),
            _ => Canary::new(name, probe(&endpoint), safe.as_ref().map_or_else(|| Probe::shell("true"), probe)),
        };
        let listed = self.deny.iter().chain(&self.ask).map(|glob| canary(format!("reach {glob}"), glob.example()));
        let unlisted = || canary("reach an unlisted host".to_owned(), Endpoint::named("denywins-canary.invalid"));
        listed.chain(self.only.as_ref().map(|_| unlisted())).collect()
    }
}

impl NetworkRules {
    fn judge(&self, connection: &Connection, agent: &Agent) -> Verdict {
        let Some(endpoint) = Endpoint::of(connection) else {
            let has_rules = self.only.is_some() || !self.deny.is_empty() || !self.ask.is_empty();
            let reason = format!("`{}` would reach a host that is only known at run time.", connection.origin());
            let action = if has_rules { self.unresolved } else { Action::Pass };
            return action.because(reason).instead("Spell the address out.");
        };
        let (subject, host) = (agent.subject(), &endpoint.host);
        match self.action(&endpoint) {
            Action::Pass => Verdict::Pass,
            Action::Ask => {
                Verdict::ask(format!("{subject} needs the user's consent to reach {host} (`{}`).", connection.origin()))
                    .instead("If nobody can be asked, report what you need from there.")
            }
            Action::Deny => Verdict::deny(format!("{subject} may not reach {host} (`{}`).", connection.origin()))
                .instead(self.advice()),
        }
    }

    fn action(&self, endpoint: &Endpoint) -> Action {
        let lists = |globs: &[HostGlob]| globs.iter().any(|glob| glob.covers(endpoint));
        let is_excepted = lists(&self.except);
        if lists(&self.deny) && !is_excepted {
            Action::Deny
        } else if lists(&self.ask) && !is_excepted {
            Action::Ask
        } else if endpoint.is_loopback || self.only.as_deref().is_none_or(lists) {
            Action::Pass
        } else {
            Action::Deny
        }
    }

    fn advice(&self) -> String {
        let mut names = Vec::from_iter(self.only.iter().flatten().take(NAMED_HOSTS).map(ToString::to_string));
        names.extend(self.only.as_ref().filter(|only| only.len() > NAMED_HOSTS).map(|_| "…".to_owned()));
        match names.as_slice() {
            [] => "Do the work without it, or tell the user what you need from there.".to_owned(),
            _ => format!("The permitted hosts are {}. Tell the user if you need another.", names.join(", ")),
        }
    }
}

export_policy!(NetworkRules);

#[cfg(test)]
mod tests {
    use denywins_sdk::testing::configured;

    use super::*;

    #[test]
    fn a_glob_covers_the_hosts_that_it_seems_to() {
        for (glob, host, expected) in [
            (" Code.Example. ", "code.example", true),
            ("code.example", "a.code.example", false),
            ("*.docs.example", "a.b.docs.example", true),
            ("*.docs.example", "evildocs.example", false),
            ("10.*", "10.1.2.3", true),
            ("10.*", "10.evil.example", false),
            ("[2001:DB8:0::1]:443", "2001:db8::1", true),
            ("::ffff:192.0.2.1", "192.0.2.1", true),
            ("code.example:22", "code.example", false),
            ("localhost", "127.0.0.2", true),
        ] {
            let rules: NetworkRules = configured(&format!(r#"{{"deny": ["{glob}"]}}"#)).unwrap();
            assert_eq!(rules.action(&Endpoint::named(host)) == Action::Deny, expected, "{glob} {host}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused_with_its_place() {
        for glob in
            ["", "https://a.example", "a.example/x", "me@a.example", "10.0.0.0/8", "a b", "bücher.example", "a:b"]
                .into_iter()
                .chain([".example", "a..b", "010.0.0.1", "a,b", "!a.example", "a.example:70000"])
        {
            let error = configured::<NetworkRules>(&format!(r#"{{"only": ["ok.example", "{glob}"]}}"#)).err();
            assert_eq!(error.map(|error| error.setting).as_deref(), Some("only[1]"), "{glob}");
        }
    }
}
