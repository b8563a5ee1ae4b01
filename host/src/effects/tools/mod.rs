//! What tools other than the shell would do.

use super::{Effects, Surroundings};
use crate::event::ToolCall;

pub(super) fn analyse(call: &ToolCall, _surroundings: &Surroundings) -> Effects {
    let mut effects = Effects::default();
    super::database::read_mcp_call(call, &mut effects);
    effects
}
