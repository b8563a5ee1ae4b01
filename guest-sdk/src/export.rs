//! What [`export_policy!`](crate::export_policy) expands to. Nothing here is a stable interface.

use serde_json::json;

use crate::{Policy, SettingsError};

/// Makes a [`Policy`] the component's one export. Its name, version and description are the crate's.
#[macro_export]
macro_rules! export_policy {
    ($policy:ty) => {
        const _: () = {
            struct Exported;

            impl $crate::export::Export for Exported {
                type Policy = $policy;
                const NAME: &str = env!("CARGO_PKG_NAME");
                const VERSION: &str = env!("CARGO_PKG_VERSION");
                const DESCRIPTION: &str = env!("CARGO_PKG_DESCRIPTION");
            }

            #[cfg(target_arch = "wasm32")]
    $crate::export::bindings::export_component!(Exported with_types_in $crate::export::bindings);

            // Keeps the policy from being dead code in a native build.
            #[cfg(not(target_arch = "wasm32"))]
            const _: fn() -> String = $crate::export::manifest::<Exported>;
        };
    };
}

pub trait Export {
    type Policy: Policy;
    const NAME: &str;
    const VERSION: &str;
    const DESCRIPTION: &str;
}

pub fn manifest<E: Export>() -> String {
    let mut manifest = json!({
        "name": E::NAME,
        "version": E::VERSION,
        "description": E::DESCRIPTION,
        "settings": schemars::SchemaGenerator::default().into_root_schema_for::<E::Policy>(),
        "events": E::Policy::EVENTS,
        "effects": E::Policy::effects(),
        "capabilities": E::Policy::CAPABILITIES,
    })
    .to_string();
    // The examples go in as text, so that the host reports a mistake in them.
    manifest.pop();
    format!("{manifest},\"examples\":{}}}", E::Policy::EXAMPLES.trim_start_matches('\u{FEFF}'))
}

pub(crate) fn configure<P: Policy>(settings: &str) -> Result<P, SettingsError> {
    let policy: P = read(settings)?;
    policy.validate()?;
    Ok(policy)
}

fn read<P: Policy>(settings: &str) -> Result<P, SettingsError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(settings)).map_err(|error| {
        let setting = error.path().to_string();
        // The position is in JSON that the user never saw.
        let message = error.inner().to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(message, _)| message);
        SettingsError::new(setting.trim_start_matches('.'), message)
    })
}

#[cfg(target_arch = "wasm32")]
#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", pub_export_macro: true, export_macro_name: "export_component" });
}

#[cfg(target_arch = "wasm32")]
pub(crate) mod backend {
    pub use super::bindings::denywins::policy::facts::*;
    use super::bindings::denywins::policy::host;
    pub use host::{advise, confine, granted_commands, mask, notify, read_file, save, unchanged_since_pass, watch};

    pub fn run(name: &str) -> Result<crate::host::Outcome, String> {
        host::run(name).map(lift)
    }

    pub fn run_on(name: &str, files: &[&Access]) -> Result<Option<crate::host::Outcome>, String> {
        Ok(host::run_on(name, files)?.map(lift))
    }

    pub fn run_for(name: &str, command: &Command) -> Result<crate::host::Outcome, String> {
        host::run_for(name, command).map(lift)
    }

    fn lift(ended: host::Outcome) -> crate::host::Outcome {
        let (passed, timed_out) = (ended.passed(), ended.timed_out());
        crate::host::Outcome { passed, timed_out, command: ended.command(), output: ended.output() }
    }
}

#[cfg(target_arch = "wasm32")]
mod guest {
    use super::{Export, bindings, configure};
    use crate::{Agent, Objection, Policy, Prompt, ToolCall, Verdict};

    /// The host judges only with settings that `validate` has accepted.
    fn validated<P: Policy>(settings: &str) -> P {
        super::read(settings).unwrap_or_else(|_| unreachable!())
    }

    impl<E: Export> bindings::Guest for E {
        fn manifest() -> String {
            super::manifest::<E>()
        }

        fn validate(settings: String) -> Result<(), bindings::SettingsError> {
            let refused = |error: crate::SettingsError| bindings::SettingsError {
                setting: error.setting,
                message: error.message,
            };
            if let Some(effects) = configure::<E::Policy>(&settings).map_err(refused)?.narrowed_effects() {
                bindings::denywins::policy::host::narrow(&effects.iter().map(ToString::to_string).collect::<Vec<_>>());
            }
            Ok(())
        }

        fn judge(settings: String, event: bindings::Event) -> bindings::Verdict {
            let policy: E::Policy = validated(&settings);
            let agent = Agent(event.agent());
            let verdict = match event.kind().as_str() {
                "before-tool" => policy.before_tool(&ToolCall(event), &agent),
                "after-tool" => policy.after_tool(&ToolCall(event), &agent),
                "prompt" => policy.before_prompt(&Prompt(event), &agent),
                "stop" => policy.before_stop(&agent),
                "session-start" => {
                    policy.session_start(&agent);
                    Verdict::Pass
                }
                _ => Verdict::Pass,
            };
            let lower = |Objection { reason, instead }| bindings::Objection { reason, instead };
            match verdict {
                Verdict::Pass => bindings::Verdict::Pass,
                Verdict::Approve => bindings::Verdict::Approve,
                Verdict::Rewrite(input) => bindings::Verdict::Rewrite(serde_json::Value::Object(input).to_string()),
                Verdict::Ask(objection) => bindings::Verdict::Ask(lower(objection)),
                Verdict::Deny(objection) => bindings::Verdict::Deny(lower(objection)),
            }
        }

        fn canaries(settings: String, agent: bindings::Agent) -> String {
            let canaries = validated::<E::Policy>(&settings).canaries(&Agent(agent));
            serde_json::json!(canaries).to_string()
        }
    }
}
