//! Deny wins: one decision from many verdicts, whatever their order.

use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Pass,
    Approve,
    /// Members that replace those of the tool's input.
    Rewrite(Map<String, Value>),
    /// With the reason, and what to do instead.
    Ask(String),
    Deny(String),
}

/// One policy's verdict on one call.
#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    pub policy: String,
    pub verdict: Verdict,
}

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Approve,
    #[default]
    Pass,
    Ask,
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub outcome: Outcome,
    /// Every policy that denied, or else asked, with its reason, by name.
    pub objections: Vec<(String, String)>,
    pub rewrite: Option<Map<String, Value>>,
}

impl Verdict {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Approve => "approve",
            Self::Rewrite(_) => "rewrite",
            Self::Ask(_) => "ask",
            Self::Deny(_) => "deny",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ask(reason) | Self::Deny(reason) => Some(reason),
            _ => None,
        }
    }
}

impl Decision {
    /// The name of the verdict that the client sees.
    pub fn name(&self) -> &'static str {
        match self.outcome {
            Outcome::Deny => "deny",
            Outcome::Ask => "ask",
            _ if self.rewrite.is_some() => "rewrite",
            Outcome::Approve => "approve",
            Outcome::Pass => "pass",
        }
    }

    /// Adds a question in a policy's name, to what that has said already if it has.
    pub fn ask(&mut self, policy: &str, reason: &str) {
        self.outcome = self.outcome.max(Outcome::Ask);
        match self.objections.iter_mut().find(|(objector, _)| objector == policy) {
            Some((_, said)) => *said = format!("{said}\n{}", reason.lines().next().unwrap_or_default()),
            None if self.outcome == Outcome::Ask => self.objections.push((policy.to_owned(), reason.to_owned())),
            None => {}
        }
    }

    pub fn stops(&self) -> bool {
        self.outcome >= Outcome::Ask
    }
}

/// Decides on a call from the policies' `opinions`. If they rewrite it, `judge_again` gives their
/// opinions on the new call: objections to either call count, but only approvals of the new one.
pub fn combine(opinions: &[Opinion], judge_again: impl FnOnce(&Map<String, Value>) -> Vec<Opinion>) -> Decision {
    let first = strictest(opinions.iter());
    let rewrites = opinions.iter().filter_map(|opinion| match &opinion.verdict {
        Verdict::Rewrite(input) => Some((&opinion.policy, input)),
        _ => None,
    });
    let Some((_, rewrite)) = rewrites.clone().next().filter(|_| first.outcome != Outcome::Deny) else { return first };
    if rewrites.clone().any(|(_, other)| other != rewrite) {
        let reason =
            "Policies rewrite this call in different ways.\nAsk the user to keep one rewrite in denywins.toml.";
        let denial =
            |(policy, _): (&String, _)| Opinion { policy: policy.clone(), verdict: Verdict::Deny(reason.into()) };
        return strictest(rewrites.map(denial).collect::<Vec<_>>().iter());
    }
    let again = judge_again(rewrite);
    let last = strictest(opinions.iter().filter(|opinion| opinion.verdict != Verdict::Approve).chain(&again));
    Decision { rewrite: (last.outcome != Outcome::Deny).then(|| rewrite.clone()), ..last }
}

fn strictest<'a>(opinions: impl Iterator<Item = &'a Opinion> + Clone) -> Decision {
    let outcome_of = |opinion: &Opinion| match opinion.verdict {
        Verdict::Deny(_) => Some(Outcome::Deny),
        Verdict::Ask(_) => Some(Outcome::Ask),
        Verdict::Approve => Some(Outcome::Approve),
        Verdict::Pass | Verdict::Rewrite(_) => None,
    };
    let outcome = opinions.clone().filter_map(outcome_of).max().unwrap_or(Outcome::Pass);
    let mut objections: Vec<_> = opinions
        .filter(|opinion| outcome_of(opinion) == Some(outcome))
        .filter_map(|opinion| Some((opinion.policy.clone(), opinion.verdict.reason()?.to_owned())))
        .collect();
    objections.sort();
    objections.dedup();
    Decision { outcome, objections, rewrite: None }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A policy's name, its verdict on a call, and its verdict once that call is rewritten.
    type Policy = (String, Verdict, Verdict);

    fn rewrite(command: &str) -> Verdict {
        Verdict::Rewrite(Map::from_iter([("command".to_owned(), command.into())]))
    }

    fn policy() -> impl Strategy<Value = Policy> {
        let verdict = || {
            prop_oneof![
                4 => Just(Verdict::Pass),
                2 => Just(Verdict::Approve),
                2 => "[ab]".prop_map(|command| rewrite(&command)),
                1 => "[xy]".prop_map(Verdict::Ask),
                1 => "[xy]".prop_map(Verdict::Deny),
            ]
        };
        ("[a-z]{3}", verdict(), verdict())
    }

    fn decide(policies: &[Policy]) -> Decision {
        let round = |pick: fn(&Policy) -> &Verdict| -> Vec<_> {
            policies.iter().map(|policy| Opinion { policy: policy.0.clone(), verdict: pick(policy).clone() }).collect()
        };
        combine(&round(|policy| &policy.1), |_| round(|policy| &policy.2))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn order_does_not_matter((policies, shuffled) in prop::collection::vec(policy(), 0..6)
            .prop_flat_map(|policies| (Just(policies.clone()), Just(policies).prop_shuffle())))
        {
            prop_assert_eq!(decide(&policies), decide(&shuffled));
        }

        #[test]
        fn adding_a_policy_never_loosens_a_deny_or_an_ask(policies in prop::collection::vec(policy(), 0..5), added in policy()) {
            let before = decide(&policies);
            let after = decide(&[policies, vec![added]].concat());
            prop_assert!(!before.stops() || after.outcome >= before.outcome);
        }

        #[test]
        fn every_denying_policy_is_named(policies in prop::collection::vec(policy(), 0..6)) {
            let decision = decide(&policies);
            for (name, _, _) in policies.iter().filter(|policy| matches!(policy.1, Verdict::Deny(_))) {
                prop_assert_eq!(decision.outcome, Outcome::Deny);
                prop_assert!(decision.objections.iter().any(|(policy, _)| policy == name));
            }
        }
    }

    #[test]
    fn rewrites_are_judged_again() {
        let policy = |first, second| ("p".to_owned(), first, second);
        let rewriter = || policy(rewrite("a"), Verdict::Pass);
        for (other, outcome, rewritten) in [
            (policy(Verdict::Approve, Verdict::Pass), Outcome::Pass, true),
            (policy(Verdict::Pass, Verdict::Approve), Outcome::Approve, true),
            (policy(Verdict::Pass, Verdict::Deny("no".into())), Outcome::Deny, false),
            (policy(rewrite("a"), rewrite("b")), Outcome::Pass, true),
            (policy(rewrite("b"), Verdict::Pass), Outcome::Deny, false),
        ] {
            let decision = decide(&[rewriter(), other]);
            assert_eq!((decision.outcome, decision.rewrite.is_some()), (outcome, rewritten));
        }
    }
}
