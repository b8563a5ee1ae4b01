//! Programs that start another one, as a table.

use super::super::arithmetic::is_name;
use super::super::expand::Words;
use super::super::invocation::Invocation;
use super::super::partial;
use super::super::state::Variable;
use super::scripts;
use crate::effects::flow::Inherited;
use crate::effects::process::Process;
use crate::syntax::command_line::valued_global_options;
use crate::syntax::options::{self, Arguments, lists};

/// Lists are separated by spaces.
#[derive(Clone, Copy)]
struct Wrapper {
    names: &'static str,
    /// Separated by `|`.
    subcommands: &'static str,
    /// Options whose value does not matter.
    valued: &'static str,
    /// How many operands come before the command.
    skips: usize,
    /// Options that name the folder to run in.
    enters: &'static str,
    /// Options whose value is a line for a shell.
    lines: &'static str,
    /// Options that name a file to write.
    writes: &'static str,
    /// Options with which nothing is started.
    unless: &'static str,
    /// The command's words are joined and given to a shell.
    joins: bool,
    /// Any number of operands come before a `--`, and the command after it.
    after_dashes: bool,
}

const PLAIN: Wrapper = Wrapper {
    names: "",
    subcommands: "",
    valued: "",
    skips: 0,
    enters: "",
    lines: "",
    writes: "",
    unless: "",
    joins: false,
    after_dashes: false,
};

const fn plain(names: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { names, valued, ..PLAIN }
}

const fn sub(names: &'static str, subcommands: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { names, subcommands, valued, ..PLAIN }
}

const UV: &str = "--with --with-requirements --with-editable --from -p --python --project --package --extra --group \
    --env-file --index --index-url";

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    Wrapper { enters: "-C --chdir", lines: "-S --split-string", ..plain("env", "-u --unset -P -a") },
    Wrapper { enters: "-D --chdir", unless: "-l --list -v -k -K -V", ..plain("sudo doas pkexec", "-u --user -g --group -h -p -C -R -T -U") },
    Wrapper { lines: "-c --command", skips: 1, ..plain("su", "-s --shell -g") },
    Wrapper { lines: "-c --command", ..plain("runuser", "-u --user -s --shell -g") },
    Wrapper { skips: 1, ..plain("timeout gtimeout", "-s --signal -k --kill-after") },
    Wrapper { skips: 1, unless: "-p", ..plain("gosu su-exec taskset chrt faketime", "") },
    Wrapper { skips: 1, lines: "-c --command", ..plain("flock", "-w --wait --timeout -E") },
    Wrapper { writes: "-o --output", ..plain("time gtime", "-f --format") },
    Wrapper { writes: "-o --output", ..plain("strace ltrace", "-e -p -s -u -E -P") },
    Wrapper { joins: true, ..plain("watch", "-n --interval") },
    Wrapper { lines: "-c --command", ..plain("script", "") },
    Wrapper { lines: "--run --command", ..plain("nix-shell", "-p -A -I") },
    plain("nohup setsid unbuffer chronic busybox toybox fakeroot cross-env winpty valgrind proxychains torsocks shx \
        corepack xcrun arch entr unshare", ""),
    plain("nice ionice", "-n --adjustment -c --class"),
    plain("setpriv prlimit numactl firejail catchsegv eatmydata pkgx tsp", ""),
    plain("chpst", "-u -U -e -n -m"),
    Wrapper { skips: 1, ..plain("envdir setuidgid repeat", "") },
    plain("retry", "-t --times -d --delay"),
    sub("perf", "stat|record", "-e --event -o --output -r --repeat -F"),
    sub("gum", "spin", "--title -s --spinner"),
    sub("jj", "util exec", ""),
    Wrapper { lines: "-c --command", ..sub("repo", "forall", "-j -r -g") },
    Wrapper { lines: "-x --exec", ..plain("nodemon", "-w --watch -e --ext -i --ignore -d --delay") },
    Wrapper { lines: "-s --shell", ..sub("cargo", "watch", "-w --watch -i --ignore -x --exec -d --delay") },
    plain("stdbuf", "-i -o -e"),
    plain("screen", "-S -c -t -p -X"),
    plain("systemd-run", "-u --unit -p --property -E --setenv"),
    Wrapper { joins: true, ..plain("watchexec", "-w --watch -e --exts -f -i --ignore") },
    plain("caffeinate", "-t -w"),
    plain("sshpass", "-p -f -d -P"),
    plain("xvfb-run", "-s --server-args -n -e -f"),
    plain("dotenv env-cmd", "-e -f -v"),
    Wrapper { lines: "-c --call", ..plain("npx pnpx bunx", "-p --package -w --workspace") },
    Wrapper { joins: true, ..sub("lerna", "exec", "--scope --ignore --concurrency") },
    Wrapper { enters: "-C --cd", lines: "-c --command", after_dashes: true, ..sub("mise rtx", "exec|x", "-j --jobs") },
    sub("volta", "run", "--node --npm --yarn --pnpm --env"),
    sub("fnm", "exec", "--using"),
    sub("devbox", "run", "-c --config -e --env"),
    Wrapper { after_dashes: true, ..sub("chamber saml2aws bws vercel flox", "exec|run|env run|activate", "") },
    Wrapper { skips: 1, joins: true, ..sub("sops", "exec-env", "") },
    Wrapper { lines: "-c --call", enters: "--prefix", ..sub("npm", "exec|x", "-p --package -w --workspace") },
    Wrapper { enters: "-C --dir --cwd", ..sub("pnpm yarn bun", "exec|dlx|x", "-p --package -F --filter --filter-prod") },
    Wrapper { enters: "--directory", ..sub("uv", "run|tool run", UV) },
    Wrapper { enters: "--directory", ..plain("uvx", UV) },
    Wrapper { enters: "-C --directory --cwd", ..sub("poetry pipenv pdm hatch rye pixi pipx conda mamba micromamba", "run", "-n --name -p --prefix -e --spec") },
    sub("bundle composer pyenv rbenv asdf opam", "exec", ""),
    sub("doppler op infisical dotenvx railway", "run", "-p --project -c --config -f --env --env-file"),
    Wrapper { skips: 1, ..sub("direnv aws-vault nvm", "exec", "") },
    Wrapper { skips: 1, ..sub("rustup", "run", "") },
];

/// Says whether the program is one of these.
pub fn run(invocation: &mut Invocation) -> bool {
    let (program, arguments) = (invocation.program.clone(), invocation.arguments.clone());
    if program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python" || program == "py" {
        return module(invocation);
    } else if program == "rtk" {
        return output_filter(invocation);
    } else if let Some(at) = arguments.iter().position(|word| lists("-c --command", word)).filter(|_| program == "nix")
    {
        invocation.mark_wrapper();
        invocation.start(invocation.words_from(at + 1));
        return true;
    }
    let found = WRAPPERS.iter().filter(|wrapper| lists(wrapper.names, &program)).find_map(|wrapper| {
        let global = valued_global_options(&program).unwrap_or_default();
        Some((wrapper, options::subcommand(&arguments, wrapper.subcommands, global)?))
    });
    found.map(|(wrapper, used)| wrapper.apply(invocation, used)).is_some()
}

/// The line that `tmux` starts a window with, or types into one.
pub fn tmux(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let starts = "new|new-session|new-window|neww|split-window|run-shell|send-keys|send";
    let Some(used) = options::subcommand(&arguments, starts, "-L -S -f") else { return };
    let parsed = Arguments::leading(&arguments[used..], "-s -t -n -c -x -y -e -F");
    parsed.values("-c").for_each(|folder| invocation.change_directory(folder));
    let submits = |word: &&str| lists("Enter C-m", word);
    // Keys may be meant for any program, so only a whole line is taken for a command.
    let line: Vec<_> = parsed.operands.iter().copied().take_while(|word| !submits(word)).collect();
    if !arguments[used - 1].starts_with("send") || parsed.operands.iter().any(submits) {
        invocation.run_line(&line.join(" "));
    }
}

/// `rtk` shortens the output of other programs. Most of its subcommands are their names.
fn output_filter(invocation: &mut Invocation) -> bool {
    let arguments = invocation.arguments.clone();
    let at = options::first_operand(&arguments, "");
    let Some(name) = arguments.get(at) else { return false };
    let rest = &arguments[at + 1..];
    invocation.mark_wrapper();
    match name.as_str() {
        "init" | "gain" | "discover" | "config" | "rewrite" | "hook" | "verify" | "help" => return false,
        "proxy" | "run" | "err" | "test" | "summary" => {
            let parsed = Arguments::leading(rest, "-c --command");
            match parsed.value("-c --command") {
                // `proxy` keeps its words apart, unless it is given only one.
                None if name == "proxy" && parsed.operands.len() > 1 => {
                    invocation.start(invocation.words_from(at + 1 + parsed.first_operand));
                }
                line => invocation.start_shell(
                    line.unwrap_or(&parsed.operands.join(" ")),
                    Vec::new(),
                    &invocation.inner_frame(),
                ),
            }
        }
        "read" | "smart" | "json" | "log" => {
            let parsed = Arguments::parse(rest, "-l --level -m --max-lines --tail-lines -d --depth");
            invocation.start(Words::of(std::iter::once("cat").chain(parsed.operands).map(str::to_owned).collect()));
        }
        "lint" => invocation.start(Words::of([&["eslint".to_owned()], rest].concat())),
        _ => invocation.start(invocation.words_from(at)),
    }
    true
}

/// `python -m black` is read as `black`.
fn module(invocation: &mut Invocation) -> bool {
    let is_flag = |index: usize| {
        invocation.arguments[index].starts_with('-') || index > 0 && lists("-W -X", &invocation.arguments[index - 1])
    };
    let options = (0..invocation.arguments.len()).take_while(|index| is_flag(*index));
    let Some(at) = { options }
        .find(|index| invocation.arguments[*index].starts_with("-m") || invocation.arguments[*index].ends_with('m'))
    else {
        return false;
    };
    let mut words = invocation.words_from(at + 1);
    if let Some(attached) = invocation.arguments[at].strip_prefix("-m").filter(|name| !name.is_empty()) {
        words = Words::of([vec![attached.to_owned()], words.texts].concat());
    }
    invocation.mark_wrapper();
    invocation.start(words);
    true
}

impl Wrapper {
    fn apply(&self, invocation: &mut Invocation, mut at: usize) {
        let arguments = invocation.arguments.clone();
        let valued = [self.valued, self.enters, self.lines, self.writes].join(" ");
        let before = Arguments::parse(&arguments[..at], &valued);
        before.values(self.enters).for_each(|folder| invocation.change_directory(folder));
        if let Some(dashes) = arguments.iter().position(|word| word == "--").filter(|_| self.after_dashes) {
            Arguments::parse(&arguments[at.min(dashes)..dashes], &valued)
                .values(self.enters)
                .for_each(|folder| invocation.change_directory(folder));
            at = dashes;
        }
        let (mut skips, mut wants_shell) = (self.skips, invocation.program == "su");
        let parsed = loop {
            let parsed = Arguments::leading(&arguments[at..], &valued);
            if parsed.has(self.unless) || parsed.has("--help --version") {
                return;
            }
            parsed.values(self.enters).for_each(|folder| invocation.change_directory(folder));
            parsed.values(self.writes).for_each(|path| invocation.writes(path));
            parsed
                .values("--unset -u")
                .filter(|_| self.names == "env")
                .for_each(|name| invocation.shell.set(name, Variable::default()));
            if self.names == "env" && parsed.has("-i --ignore-environment") {
                (invocation.shell.inherited, invocation.shell.loaded) = (Inherited::Nothing, Vec::new());
            }
            wants_shell |= invocation.program == "sudo" && parsed.has("-s -i");
            at += parsed.first_operand;
            let Some(first) = arguments.get(at).filter(|_| !parsed.has(self.lines)) else { break parsed };
            // To a package runner, `ruff==0.9` is a program and its version.
            let is_pinned = |value: &str| value.starts_with('=') && lists("uv uvx pipx", &invocation.program);
            match first.split_once('=').filter(|(name, value)| is_name(name) && !is_pinned(value)) {
                Some((name, value)) => invocation.shell.export(name, value, invocation.given_in(first)),
                // `env $(cat .env) npm test`.
                None if self.names == "env"
                    && partial::is_opaque(first)
                    && at + 1 < arguments.len()
                    && !invocation.carried.is_empty() =>
                {
                    invocation.loads(&invocation.carried.clone());
                    invocation.doubt("the program is only known at run time");
                }
                None if first == "-" => {}
                None if skips > 0 => {
                    skips -= 1;
                    // The lock file is made if it is missing.
                    if invocation.program == "flock" && invocation.kind(first).is_none() && first.parse::<u8>().is_err()
                    {
                        invocation.writes(first);
                    }
                }
                None => break parsed,
            }
            at += 1;
        };
        let mut words = invocation.words_from(at);
        invocation.load_for_child();
        if let Some(line) = parsed.value(self.lines) {
            let rest = if self.names == "env" { words.texts } else { Vec::new() };
            if invocation.program == "script" {
                invocation.writes(parsed.operands.first().unwrap_or(&"typescript"));
            }
            let line = if rest.is_empty() { line.to_owned() } else { format!("{line} \"$@\"") };
            invocation.mark_wrapper();
            return invocation.start_shell(&line, [vec!["sh".to_owned()], rest].concat(), &invocation.inner_frame());
        }
        let Some(first) = words.texts.first_mut().filter(|_| invocation.program != "script") else {
            if wants_shell {
                scripts::run_input(invocation, &[]);
            } else if self.names == "env" {
                invocation.prints_environment(
                    "",
                    if arguments.iter().any(|word| lists("-0 --null", word)) { '\0' } else { '\n' },
                );
            }
            return;
        };
        if self.joins {
            invocation.mark_wrapper();
            return invocation.start_shell(&words.texts.join(" "), Vec::new(), &invocation.inner_frame());
        }
        // A package runner takes `prettier@3` or `ruff==0.9`, and `uv run` takes a script.
        let version = first.rfind('@').or_else(|| ["==", ">=", "~="].iter().find_map(|sign| first.find(sign)));
        if let Some(version) = version.filter(|at| *at > 0 && !first[*at..].contains('/')) {
            first.truncate(version);
        }
        if !self.subcommands.is_empty() && first.ends_with(".py") {
            words = Words::of([vec!["python".to_owned()], words.texts].concat());
        }
        invocation.mark_wrapper();
        invocation.start(words);
    }
}
