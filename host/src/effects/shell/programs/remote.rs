//! Commands that run on another machine or in a container. They are listed, but their paths are not local accesses.

use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING};
use super::super::state::Shell;
use super::{copy, scripts};
use crate::effects::connections::SSH_OPTIONS;
use crate::effects::flow::Inherited;
use crate::effects::process::Process;
use crate::effects::{AccessKind, Manner};
use crate::paths::AbsPath;
use crate::syntax::command_line::{COMPOSE_OPTIONS, valued_global_options};
use crate::syntax::options::{self, Arguments, lists};

const CONTAINER_OPTIONS: &str = "-e --env --env-file -u --user -w --workdir --index -v --volume --mount -p --publish \
    --name --network --net --entrypoint --platform -l --label -m --memory --cpus --gpus -h --hostname --add-host \
    --link --restart --pull --cap-add --cap-drop --device --tmpfs --security-opt --shm-size --ulimit --volumes-from \
    --log-driver --dns --ipc --pid --health-cmd --expose";
const POD_OPTIONS: &str = "-c --container -n --namespace --context --kubeconfig -f --image --env --restart --retries";
/// The programs, the subcommand, and the option whose value is run on another machine.
const CARRIERS: [(&str, &str, &str); 4] = [
    ("gcloud", "compute ssh|beta compute ssh|cloud-shell ssh", "--command"),
    ("aws", "ecs execute-command", "--command"),
    ("fly flyctl", "ssh console", "-C --command"),
    ("vagrant", "ssh", "-c --command"),
];

fn leave_for(invocation: &mut Invocation, place: &str) {
    invocation.mark_wrapper();
    invocation.frame.remote.get_or_insert_with(|| place.into());
    invocation.shell = Shell::new(AbsPath::unknown());
}

pub fn ssh(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let host = Arguments::leading(&arguments, SSH_OPTIONS).first_operand;
    let Some(rest) = arguments.get(host + 1..) else { return };
    let line = Arguments::leading(rest, SSH_OPTIONS).operands.join(" ");
    if line.is_empty() && invocation.input().is_none() {
        return;
    }
    leave_for(invocation, "ssh");
    if line.is_empty() {
        scripts::run_input(invocation, &[])
    } else {
        invocation.start_shell(&line, Vec::new(), &invocation.inner_frame())
    }
}

/// Says whether the command is one that reaches another machine, or into a container.
pub fn run(invocation: &mut Invocation) -> bool {
    by_carrier(invocation).is_some() || in_container(invocation)
}

fn by_carrier(invocation: &mut Invocation) -> Option<()> {
    let (_, subcommands, option) = CARRIERS.iter().find(|(programs, ..)| lists(programs, &invocation.program))?;
    let arguments = invocation.arguments.clone();
    let used =
        options::subcommand(&arguments, subcommands, valued_global_options(&invocation.program).unwrap_or_default())?;
    let line = Arguments::parse(&arguments[used..], option).value(option)?;
    leave_for(invocation, "ssh");
    invocation.start_shell(line, Vec::new(), &invocation.inner_frame());
    Some(())
}

fn in_container(invocation: &mut Invocation) -> bool {
    let (program, arguments) = (invocation.program.clone(), invocation.arguments.clone());
    let is_pod = lists("kubectl oc", &program);
    if !is_pod && !lists("docker podman nerdctl docker-compose podman-compose", &program) {
        return false;
    }
    let global = format!("{} {COMPOSE_OPTIONS}", valued_global_options(&program).unwrap_or_default());
    if let Some(used) = options::subcommand(&arguments, "cp|rsync|compose cp|container cp", &global) {
        copy_across(invocation, &Arguments::parse(&arguments[used..], POD_OPTIONS).operands, is_in_container);
        return true;
    }
    let starts = "exec|run|compose exec|compose run|container exec|container run";
    let Some(used) = options::subcommand(&arguments, starts, &global) else { return false };
    let parsed = Arguments::leading(&arguments[used..], if is_pod { POD_OPTIONS } else { CONTAINER_OPTIONS });
    let dashes = arguments.iter().position(|argument| argument == "--").filter(|_| is_pod);
    let mut words = invocation.words_from(dashes.unwrap_or(used + parsed.first_operand) + 1);
    if let Some(entrypoint) = parsed.value("--entrypoint").filter(|entrypoint| !entrypoint.is_empty()) {
        words.texts.insert(0, entrypoint.to_owned());
        words.spans.clear();
    }
    if words.texts.first().is_some_and(|first| !first.starts_with('-')) {
        leave_for(invocation, if is_pod { "kubectl" } else { "docker" });
        // A new container has only what its image and these options give it.
        if !is_pod
            && arguments[..used] == ["run"]
            && !parsed.has("--env-file")
            && parsed.values("-e --env").all(|setting| setting.contains('='))
        {
            invocation.shell.inherited = Inherited::Nothing;
        }
        for setting in parsed.values("-e --env") {
            let (name, value) = setting.split_once('=').unwrap_or((setting, ANYTHING));
            invocation.shell.export(name, value, invocation.given_in(setting));
        }
        invocation.start(words);
    }
    true
}

/// `host:path`, but not `C:\path`.
pub fn is_remote(path: &str) -> bool {
    path.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains('/'))
}

/// `container:path` or `namespace/pod:path`. A local path with a colon has to start with `.` or `/`.
fn is_in_container(path: &str) -> bool {
    path.split_once(':').is_some_and(|(place, _)| place.len() > 1 && !place.starts_with(['.', '/']))
}

/// The local side of a copy to or from another machine.
pub fn copy_across(invocation: &mut Invocation, operands: &[&str], is_remote: fn(&str) -> bool) {
    let Some((destination, sources)) = operands.split_last() else { return };
    for source in sources {
        match (source.split_once(':').filter(|_| is_remote(source)), is_remote(destination)) {
            (None, false) => copy::transfer(invocation, source, destination, false),
            (None, true) => invocation.access(AccessKind::Read, source, Some(Manner::Copy), true),
            (Some((_, path)), false) if path.ends_with(['/', '*']) || path.ends_with("/.") => {
                invocation.writes_in(destination)
            }
            (Some((_, path)), false) if invocation.is_folder(destination) => {
                invocation.writes(&partial::inside(destination, partial::base_name(path)));
            }
            (Some(_), false) => invocation.writes(destination),
            (Some(_), true) => {}
        }
    }
}
