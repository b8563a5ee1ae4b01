//! Which component an instance runs.

use super::{Config, Instance, Source};
use crate::component::Component;
use crate::fault::Fault;
use crate::site::Site;

/// The component of `instance`, if the config admits it.
pub fn admit(_site: &Site, _config: &Config, instance: &Instance) -> Result<Component, Fault> {
    let admitted = match &instance.source {
        Source::Bundled(name) => {
            Component::bundled(name).ok_or_else(|| Fault::new(format!("this build lacks {name}"), "reinstall denywins"))
        }
        Source::File(path) => Component::read(path),
        Source::Registry(reference) => {
            Err(Fault::new(format!("oci://{reference} is not fetched"), "run `denywins sync`"))
        }
    };
    admitted.map_err(|fault| fault.at(instance.place(&["use"])))
}
