//! `requires`: the oldest denywins that a config is written for.

use crate::fault::Fault;
use crate::text;

const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn check(typed: &str) -> Result<(), Fault> {
    let shown = text::line(typed, 40);
    match numbers_of(typed.trim().trim_start_matches(">=").trim_start().trim_start_matches(['v', 'V'])) {
        None => {
            Err(Fault::new(format!("`{shown}` is not a version"), "write the oldest that will do, such as \"0.2\""))
        }
        wanted if wanted > numbers_of(OWN_VERSION.split('-').next().unwrap_or_default()) => Err(Fault::new(
            format!("it requires denywins {shown} or later, and this is {OWN_VERSION}"),
            "upgrade denywins",
        )),
        Some(_) => Ok(()),
    }
}

fn numbers_of(version: &str) -> Option<[u64; 3]> {
    let mut numbers = [0; 3];
    for (index, part) in version.split('.').enumerate() {
        *numbers.get_mut(index)? = part.parse().ok()?;
    }
    Some(numbers)
}
