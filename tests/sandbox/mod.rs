//! Components that misbehave, through the real hook and beside a bundled policy whose verdict must stand.

mod answers;
mod capabilities;
mod events;
pub mod guest;
mod interest;
mod loading;
mod resources;
mod restraints;

use std::io::Write;
use std::process::Stdio;

use denywins::component::digest;
use serde_json::Value;

use crate::harness::{BINARY, Project, Ran, Reply};

/// For the whole hook: the limit on a policy's memory, and as much again for the host and its compiler.
const MAX_DATA_KB: u32 = 256 << 10;
const GUARDED: &str = "denywins: src-write-guard denied this call.\nThe main agent may not change src/app.py";

/// A project in which the component is pinned as `rogue`, and judges before src-write-guard.
struct Arena(Project);

impl Arena {
    fn new(component: &[u8]) -> Self {
        Self::with(component, "")
    }

    /// `table` is more of the component's table. What it grants is not trusted yet.
    fn with(component: &[u8], table: &str) -> Self {
        let mut project = Project::new();
        // Each of the compiler's threads has a stack, which counts as memory.
        project.set_env("RAYON_NUM_THREADS", "2");
        let arena = Self(project);
        arena.configure(table);
        arena.pin(component);
        arena
    }

    fn trusted(component: &[u8], table: &str) -> Self {
        let arena = Self::with(component, table);
        arena.0.denywins(&["trust", "--yes"]).expect(0, &[]);
        arena
    }

    fn configure(&self, table: &str) {
        let config = format!("[policy.src-write-guard]\n[policy.rogue]\nuse = './rogue.wasm'\n{table}\n");
        self.0.write("denywins.toml", config);
    }

    fn pin(&self, component: &[u8]) {
        self.0.write("rogue.wasm", component);
        let lock = format!("version = 1\n[policy.rogue]\nuse = './rogue.wasm'\ndigest = '{}'\n", digest(component));
        self.0.write("denywins.lock", lock);
    }

    /// The kernel holds the hook to the memory limit, so going past it shows as another failure.
    fn call(&self, tool: &str, input: impl Into<Value>) -> Reply {
        let payload = self.0.localise(&Project::payload("main", tool, input).to_string());
        let mut hook = (self.0.command("/bin/sh"))
            .args(["-c", &format!("ulimit -d {MAX_DATA_KB}; exec \"$0\" hook"), BINARY])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        hook.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
        Ran::from(hook.wait_with_output().unwrap()).into()
    }

    /// A call that src-write-guard does not mind.
    fn safe_call(&self) -> Reply {
        self.call("Bash", "echo hello")
    }

    /// A call that src-write-guard denies, whatever the component does.
    #[track_caller]
    fn guarded_call(&self) -> Reply {
        let reply = self.call("Write", "src/app.py");
        assert!(reply.is("deny", &[GUARDED]) || reply.is("fault", &[GUARDED]), "{reply:?}");
        reply
    }
}

/// The component fails for this cause, which denies, and the other policy is still heard.
#[track_caller]
fn assert_contained(component: &[u8], cause: &str) {
    let reply = Arena::new(component).guarded_call().expect("fault", &["denywins: rogue denied", cause, "help: "]);
    assert!(reply.text.len() < 3000, "{reply:?}");
}
