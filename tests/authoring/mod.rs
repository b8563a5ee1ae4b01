//! `policy new`, `policy build` and `policy test`.

mod examples;
mod facts;
mod languages;
mod projects;
mod tutorial;

use std::env;
use std::path::Path;

use crate::harness::{BINARY, Project};

/// A project with componentize-py, jco and the other programs of this process's `PATH` after denywins.
fn with_tools(first: &[&Path]) -> Project {
    let mut project = Project::with_cold_cache();
    let own = [Path::new(BINARY).parent().unwrap()].into_iter().chain(first.iter().copied()).map(Path::to_owned);
    let path = env::join_paths(own.chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    project.set_env("PATH", path.to_str().unwrap());
    project
}

fn tool_home(variable: &str, default: &str) -> String {
    env::var(variable).unwrap_or_else(|_| env::home_dir().unwrap().join(default).display().to_string())
}

fn cargo_home() -> String {
    tool_home("CARGO_HOME", ".cargo")
}

/// A project in which cargo builds for WebAssembly: that of `DENYWINS_WASM_TOOLCHAIN`, else rustup's.
fn with_rust() -> Project {
    let bin = env::var_os("DENYWINS_WASM_TOOLCHAIN").map(|toolchain| Path::new(&toolchain).join("bin"));
    let mut project = with_tools(bin.as_deref().as_slice());
    project.env.push(("CARGO_HOME".to_owned(), cargo_home()));
    project.env.push(("RUSTUP_HOME".to_owned(), tool_home("RUSTUP_HOME", ".rustup")));
    let is_for_downloads =
        |name: &str| ["CARGO_HTTP", "CARGO_NET", "SSL_CERT"].iter().any(|start| name.starts_with(start));
    project
        .env
        .extend(env::vars().filter(|(name, _)| is_for_downloads(name) || name.to_lowercase().ends_with("_proxy")));
    // The SDK's dependencies are then compiled once.
    project.env.push(("CARGO_TARGET_DIR".to_owned(), format!("{}/policies", env!("CARGO_TARGET_TMPDIR"))));
    project
}
