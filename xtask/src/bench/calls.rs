//! The calls that the benchmark sends. `PROJECT` stands for the project's folder.

use serde_json::{Value, json};

const SESSION: &str = "74dc8651-6c57-4282-a0a3-528a66482f16";

#[derive(Clone)]
pub struct Call {
    pub payload: String,
    /// What the reply must hold, so that a hook that judges nothing is noticed. Without it, the reply must be empty.
    pub says: Option<&'static str>,
    /// The text for the client's shell, if the call gets that far.
    pub command: Option<String>,
}

pub fn call(tool: &str, input: Value) -> Call {
    let payload = json!({
        "session_id": SESSION,
        "transcript_path": "PROJECT/../session.jsonl",
        "cwd": "PROJECT",
        "prompt_id": "7f38757d-efa7-4113-b1d7-687337b3c104",
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": tool,
        "tool_input": input,
        "tool_use_id": "toolu_01",
    });
    Call { payload: payload.to_string(), says: None, command: None }
}

pub fn shell(command: &str) -> Call {
    Call { command: Some(command.to_owned()), ..call("Bash", json!({ "command": command, "description": "Run it" })) }
}

pub fn read(path: &str) -> Call {
    call("Read", json!({ "file_path": format!("PROJECT/{path}") }))
}

fn denied(call: Call) -> Call {
    Call { says: Some("src-write-guard denied"), command: None, ..call }
}

/// A command before which work is saved.
pub fn saved(command: &str) -> Call {
    Call { says: Some("denywins undo"), ..shell(command) }
}

/// A test file of about this size, which every bundled policy that reads text must read.
pub fn write(bytes: usize) -> Call {
    const TEST: &str = "def test_total(cart):\n    assert cart.total(\"EUR\") == 10\n";
    call("Write", json!({ "file_path": "PROJECT/tests/test_cart.py", "content": TEST.repeat(bytes / TEST.len()) }))
}

const TEST_LINE: &str = "tests/test_app.py ....\n";

/// Ten settings and ten made-up secrets.
pub fn env_file() -> String {
    (0..10)
        .map(|number| format!("SERVICE_{number}_PORT=808{number}\nSERVICE_{number}_KEY=made-up-value-{number}\n"))
        .collect()
}

pub fn test_run() -> Call {
    shell("python -m pytest -q")
}

/// The event after a call, with 2 KB of output.
pub fn after(call: &Call) -> Call {
    with_output(call, TEST_LINE.repeat(100), None)
}

/// The event after a test run whose output, of about this size, has a secret in every 2 KB.
pub fn masked(bytes: usize) -> Call {
    let part = TEST_LINE.repeat(86) + "with made-up-value-7\n";
    with_output(&test_run(), part.repeat(bytes / part.len()), Some("with [masked:SERVICE_7_KEY]"))
}

fn with_output(call: &Call, output: String, says: Option<&'static str>) -> Call {
    let mut payload: Value = serde_json::from_str(&call.payload).unwrap_or_default();
    payload["hook_event_name"] = "PostToolUse".into();
    payload["tool_response"] = json!({ "stdout": output, "stderr": "" });
    Call { payload: payload.to_string(), says, command: None }
}

pub fn session_start() -> Call {
    let payload =
        json!({ "session_id": SESSION, "cwd": "PROJECT", "hook_event_name": "SessionStart", "source": "startup" });
    Call { payload: payload.to_string(), says: Some("protect-files"), command: None }
}

pub fn stop() -> Call {
    let payload = json!({ "session_id": SESSION, "cwd": "PROJECT", "hook_event_name": "Stop" });
    Call { payload: payload.to_string(), says: None, command: None }
}

/// Of the mix, the call whose policies take longest to compile.
pub fn sql_in_shell() -> Call {
    shell("sqlite3 app.db 'SELECT count(*) FROM users'")
}

/// Twenty calls of a coding session: fourteen shell commands, of which ten are compound, three reads and searches, and three edits.
pub fn mix() -> Vec<Call> {
    let edit = |path: &str| {
        call("Edit", json!({ "file_path": format!("PROJECT/{path}"), "old_string": "x = 1", "new_string": "x = 2" }))
    };
    vec![
        read("src/app.py"),
        shell("git status --short && git diff --stat"),
        call("Grep", json!({ "pattern": "def greet", "path": "src", "output_mode": "content" })),
        edit("tests/test_app.py"),
        shell("python -m pytest tests -q 2>&1 | tail -20"),
        shell("git log --oneline -5"),
        shell("ls -la src && cat src/app.py | head -40"),
        denied(shell("sed -i 's/x = 1/x = 2/' src/app.py")),
        shell("find . -name '*.py' -not -path './build/*' | xargs wc -l"),
        write(2000),
        shell("grep -rn 'TODO' src | sort | head"),
        shell("npm run lint && npm test -- --silent"),
        shell("git add -A && git commit -m \"$(cat <<'EOF'\nDrop the unused flag\n\nIt was never read.\nEOF\n)\""),
        shell("sed -n '1,80p' docs/guide.md"),
        shell("rm -rf build && mkdir -p build && cp README.md build/"),
        read("tests/test_app.py"),
        shell("cargo build --release 2>&1 | tail -5"),
        denied(edit("src/app.py")),
        sql_in_shell(),
        shell("cd docs && wc -l *.md > /tmp/lines.txt"),
    ]
}
