use std::process::ExitCode;

use denywins::{cli, hook};

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    // The hook reads its own two flags: it must be quick, and must answer a usage error in the
    // client's terms.
    if arguments.next().is_some_and(|command| command == "hook")
        && let Some(options) = hook::Options::parse(arguments)
    {
        hook::run(options);
    }
    cli::run()
}
