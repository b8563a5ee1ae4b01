//! Claude Code's side of a shell call, a step at a time, so that a test can come between the steps.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{BINARY, Project, Ran, Reply};

/// What each program is started under.
pub type Account = &'static [&'static str];
pub const ROOT: Account = &["unshare", "--map-root-user", "--mount"];
pub const USER: Account = &["unshare", "--map-user=1000", "--map-group=1000"];
pub const WITHOUT_NAMESPACES: Account =
    &["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--uid", "1000", "--gid", "1000"];
pub const AS_IT_IS: Account = &["env"];

pub fn under(account: Account, command: &Command) -> Command {
    let mut outer = Command::new(account[0]);
    outer.args(&account[1..]).arg(command.get_program()).args(command.get_args()).env_clear();
    outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(command.get_current_dir().unwrap()).stdin(std::process::Stdio::null());
    outer
}

pub struct Shell<'p> {
    pub project: &'p Project,
    pub account: Account,
    pub program: &'static str,
    /// The agent's folder, from the project root.
    pub folder: &'static str,
    pub prelude: PathBuf,
    pub calls: Cell<usize>,
}

pub struct Call {
    pub reply: Reply,
    /// As the client would run it.
    pub text: String,
    pub payload: Value,
}

impl<'p> Shell<'p> {
    /// A session that our hook did not see start, so nothing in it is confined.
    pub fn unprepared(project: &'p Project, account: Account) -> Self {
        project.write("~/.claude/session-env/1/hook.sh", "");
        let prelude = project.path("~/.claude/session-env/1/hook.sh");
        Self { project, account, program: "bash", folder: ".", prelude, calls: Cell::new(0) }
    }

    #[track_caller]
    pub fn start(project: &'p Project, account: Account) -> Self {
        let shell = Self::unprepared(project, account);
        shell.event("main", "SessionStart").expect("pass", &["unseen programs are confined."]);
        shell
    }

    pub fn event(&self, caller: &str, event: &str) -> Reply {
        self.send(&Project::payload(caller, event, ""))
    }

    pub fn send(&self, payload: &Value) -> Reply {
        let input = self.project.home.with_file_name(format!("payload-{:?}", std::thread::current().id()));
        std::fs::write(&input, self.project.localise(&payload.to_string())).unwrap();
        let mut hook =
            under(self.account, self.project.command(BINARY).arg("hook").env("CLAUDE_ENV_FILE", &self.prelude));
        Ran::from(hook.stdin(std::fs::File::open(input).unwrap()).output().unwrap()).into()
    }

    /// `input` is a command, or a tool's whole input.
    pub fn before(&self, caller: &str, input: impl Into<Value>) -> Call {
        let mut payload = Project::payload(caller, "Bash", input);
        payload["tool_use_id"] = format!("toolu_{}", self.calls.replace(self.calls.get() + 1)).into();
        payload["transcript_path"] = "/home/dev/transcript.jsonl".into();
        payload["cwd"] = format!("/home/dev/project/{}", self.folder).into();
        let reply = self.send(&payload);
        if reply.verdict == "rewrite" {
            payload["tool_input"] = serde_json::from_str(&reply.text).unwrap();
        }
        Call { reply, text: self.project.localise(payload["tool_input"]["command"].as_str().unwrap()), payload }
    }

    /// Runs a command as the client does, for an agent or for a person.
    pub fn run(&self, text: &str) -> Ran {
        self.run_ending(&format!("eval '{}' < /dev/null && pwd -P >| /dev/null", text.replace('\'', r#"'"'"'"#)))
    }

    pub fn run_ending(&self, end: &str) -> Ran {
        let lines = std::fs::read_to_string(&self.prelude).ok().filter(|lines| !lines.is_empty());
        let script = format!("true && {}\n: && {end}", lines.as_deref().map_or(":", str::trim));
        let mut shell = self.project.command(self.program);
        under(self.account, shell.args(["-c", &script]).current_dir(self.project.path(self.folder)))
            .output()
            .unwrap()
            .into()
    }

    pub fn after(&self, call: &Call, ran: &Ran) -> Reply {
        let mut payload = call.payload.clone();
        if ran.status == Some(0) {
            payload["hook_event_name"] = "PostToolUse".into();
            payload["tool_response"] = json!({ "stdout": ran.stdout, "stderr": ran.stderr });
        } else {
            payload["hook_event_name"] = "PostToolUseFailure".into();
            payload["error"] = format!("{}{}", ran.stdout, ran.stderr).into();
        }
        self.send(&payload)
    }

    /// All three steps of a call that must not be stopped.
    #[track_caller]
    pub fn call(&self, caller: &str, command: &str) -> (Ran, Reply) {
        let call = self.before(caller, command);
        assert!(matches!(call.reply.verdict, "pass" | "rewrite"), "{command}: {:#?}", call.reply);
        let ran = self.run(&call.text);
        let reply = self.after(&call, &ran);
        (ran, reply)
    }

    /// Checks that the call succeeds, and that nobody is told anything.
    #[track_caller]
    pub fn works(&self, caller: &str, command: &str) -> Ran {
        let (ran, reply) = self.call(caller, command);
        assert!(
            ran.status == Some(0) && reply.text.is_empty() && reply.notice.is_empty(),
            "{command}: {ran:#?} {reply:#?}"
        );
        ran
    }

    /// Checks that the kernel refuses the call, and that the agent is told why.
    #[track_caller]
    pub fn is_refused(&self, caller: &str, command: &str) -> Reply {
        let (ran, reply) = self.call(caller, command);
        assert!(ran.status != Some(0) && reply.text.contains("confined this call"), "{command}: {ran:#?} {reply:#?}");
        reply
    }

    /// The tickets and watches that are left.
    pub fn leftovers(&self) -> String {
        let find =
            "cd ~/.local/state/denywins; find shells watches -type f ! -name status.json ! -name turn.lock || true";
        self.project.sh(find).stdout
    }
}
