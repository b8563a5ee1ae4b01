//! Code in other languages than the shell's: Python, Node, Perl, Ruby, PowerShell and cmd.

use denywins::effects::{Access, Doubt, Surroundings, analyse};
use denywins::event::ToolCall;
use denywins::paths::{AbsPath, Disk, Style};
use serde::Deserialize;

use crate::harness::{Project, cases, run_scenarios};

/// `writes` says whether running it on the fixture changed `src/`.
#[derive(Deserialize)]
struct Case {
    id: String,
    command: String,
    writes: bool,
}

fn check(file: &str, tool: &str) {
    let project = Project::with("[policy.src-write-guard]\n");
    let mut wrong = Vec::new();
    let text = std::fs::read_to_string(cases(file)).unwrap();
    let cases: Vec<Case> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let payloads: Vec<_> = cases.iter().map(|case| Project::payload("main", tool, case.command.as_str())).collect();
    for (case, reply) in cases.iter().zip(project.send_all(&payloads)) {
        let is_right = if case.writes { reply.is("stop", &["may not change"]) } else { reply.is("pass", &[]) };
        if !is_right {
            wrong.push(format!("{}: {reply:?}", case.id));
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn interpreters_are_stopped_where_running_them_changed_src() {
    check("inline.jsonl", "Bash");
}

#[test]
fn powershell_is_stopped_where_running_it_changed_src() {
    check("powershell.jsonl", "PowerShell");
}

#[test]
fn powershell_and_cmd_under_each_guard() {
    run_scenarios("powershell.toml");
}

/// What a call does in an empty project, with `…` for what is unknown and `?` for unread code.
fn effects(tool: &str, line: &str) -> Vec<String> {
    let path = |text| AbsPath::parse(text, Style::Posix).unwrap();
    let disk = Disk::new(Style::Posix, Some(path("/absent")));
    let place = Surroundings { disk: &disk, cwd: path("/absent/p"), project: path("/absent/p"), temp: path("/tmp") };
    let found = analyse(&ToolCall { tool: tool.into(), ..ToolCall::shell(line) }, &place);
    let shown = |access: &Access| format!("{} {}", access.kind.name(), access.target.path).replace("/absent/p/", "");
    let doubts = found
        .unresolved
        .iter()
        .filter(|unresolved| !matches!(unresolved.doubt, Doubt::Unread))
        .map(|unresolved| if let Doubt::Access(access) = &unresolved.doubt { shown(access) } else { "?".into() });
    found.accesses.iter().map(shown).chain(doubts).collect()
}

fn fed(interpreter: &str, code: &str) -> Vec<String> {
    effects("Bash", &format!("{interpreter} - <<'THE_END'\n{code}\nTHE_END"))
}

#[test]
fn the_known_part_of_a_path_is_kept() {
    assert_eq!(fed("python3", "open(f'build/{input()}.txt', 'w')"), ["write build/….txt"]);
    assert_eq!(fed("python3", "import os\nos.remove(input())"), ["delete /…"]);
    assert_eq!(fed("node", "fs.rmSync(path.join('out', pick()))"), ["delete out/…"]);
    assert_eq!(fed("perl", "my $n = <STDIN>; unlink \"out/$n\""), ["delete out/…"]);
    assert_eq!(fed("ruby", "File.write(\"out/#{gets}\", '')"), ["write out/…"]);
    assert_eq!(effects("PowerShell", "'x' > \"out\\$(Get-Date).txt\""), ["write out/….txt"]);
}

#[test]
fn code_that_cannot_be_read_is_unresolved() {
    for line in [
        "python3 -c \"$CODE\"",
        "python3 -c 'exec(input())'",
        "python3 -c 'print(('",
        "curl -s https://example.com | python3",
        "node -e 'eval(process.env.CODE)'",
        "pwsh -EncodedCommand '!'",
        "cmd /c 'for %f in (*) do del %f'",
    ] {
        assert!(effects("Bash", line).contains(&"?".to_owned()), "{line}");
    }
    for line in ["Invoke-Thing src", "iex $code", "[Some.Type]::Run()", "$x.Frobnicate()", "& $program", "echo 'open"] {
        assert!(effects("PowerShell", line).contains(&"?".to_owned()), "{line}");
    }
}

#[test]
fn code_is_read_as_windows_saves_it() {
    let project = Project::with("[policy.src-write-guard]\n");
    for (command, file, code) in [
        ("python3 s.py", "s.py", "# café\r\nif True:\r\n\r\n\topen('PATH', \\\r\n 'w')\r\n"),
        ("python3 s.py", "s.py", "# café\ropen('PATH', 'w')\r"),
        ("pwsh s.ps1", "s.ps1", "# café\rSet-Content PATH x\r"),
        ("node s.js", "s.js", "// café\r\nconst p = 'PATH'\r\n\r\nfs.writeFileSync(p, '')\r\n"),
        ("ruby s.rb", "s.rb", "# café\r\nFile.write 'PATH', <<END\r\nit's\r\nEND\r\n"),
        ("pwsh -File s.ps1", "s.ps1", "# café\r\n@'\r\nit's\r\n'@ |\r\n SET-CONTENT `\r\n 'PATH'\r\n"),
    ] {
        for (path, verdict) in [("src/a", "deny"), ("build/a", "pass")] {
            project.write(file, format!("\u{FEFF}{}", code.replace("PATH", path)));
            project.call("main", "Bash", command).expect(verdict, &[]);
        }
    }
}

#[test]
fn nesting_and_growth_are_bounded() {
    for interpreter in ["python3", "node", "perl", "ruby", "pwsh"] {
        assert_eq!(fed(interpreter, &format!("{}{}", "(".repeat(20_000), ")".repeat(20_000))), ["?"], "{interpreter}");
    }
    assert_eq!(fed("python3", &format!("{}1", "a = ".repeat(5_000))), ["?"]);
    let doubling = format!("a = 'x'\nb = [a]\n{}open(a, 'w')", "a = a + a\nb = [b, b]\n".repeat(100));
    assert!(fed("python3", &doubling).concat().starts_with("write /…"));
    let calls: String = (1..60).map(|n| format!("def f{n}(p):\n f{m}(p)\n f{m}(p)\n", m = n - 1)).collect();
    assert!(fed("python3", &format!("def f0(p): open('a', 'w')\n{calls}f59(1)")).contains(&"write a".to_owned()));
    let doubling = format!("$a = 'x'; {}'x' > $a", "$a = \"$a$a\"; ".repeat(100));
    assert!(effects("PowerShell", &doubling).concat().starts_with("write /…"));
    assert!(effects("PowerShell", "$a = 'iex $a; iex $a'; iex $a").contains(&"?".to_owned()));
}

#[test]
fn a_file_that_code_evaluates_is_followed() {
    let project = Project::with("[policy.src-write-guard]\n");
    for (command, verdict) in [
        ("python3 -c \"exec(open('scripts/codegen.py').read())\"", "deny"),
        ("python3 -c \"import os; f = open('scripts/codegen.py'); s = f.read(); os.chdir('docs'); exec(s)\"", "pass"),
        ("node -e \"eval(fs.readFileSync('scripts/bundle.js').toString())\"", "deny"),
        ("python3 -c \"exec(open('src/util.py').read())\"", "pass"),
        ("python3 -c \"exec(open('src/util.py').read().replace('a', 'b'))\"", "ask"),
        ("python3 -c \"exec(open('missing.py').read())\"", "ask"),
        ("python3 -c \"import zipfile; zipfile.ZipFile('build/vendor.zip').open(input())\"", "pass"),
    ] {
        assert!(project.call("main", "Bash", command).is(verdict, &[]), "{command}");
    }
}

#[test]
fn only_what_was_installed_counts_as_an_installed_tool() {
    let project = Project::with("[policy.src-write-guard]\n");
    project.write("node_modules/tool/cli.js", project.read("scripts/bundle.js"));
    for (command, verdict) in [
        ("node node_modules/tool/cli.js", "pass"),
        ("cd docs && node ../node_modules/tool/cli.js", "pass"),
        ("node node_modules/../scripts/bundle.js", "deny"),
        ("cp scripts/bundle.js node_modules/a.js && node node_modules/a.js", "deny"),
    ] {
        assert!(project.call("main", "Bash", command).is(verdict, &[]), "{command}");
    }
}
