//! The bundled guards, each on calls that it must stop and calls that it must let through.

mod recipes;

use crate::harness::run_scenarios;

#[test]
fn the_guards_work_together() {
    run_scenarios("guards.toml");
}

macro_rules! one_file_each {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            run_scenarios(&format!("guards/{}.toml", stringify!($name).replace('_', "-")));
        }
    )*};
}

one_file_each!(block_destructive block_skip command_rules protect_files require_tests self_protect tool_rules write_scope);
