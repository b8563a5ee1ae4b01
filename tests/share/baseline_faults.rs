//! Baselines that the hook must refuse, and what an agent may do about it.

use serde_json::{Value, json};

use super::bad_registry::sound;
use super::sample::{Key, Sample};
use super::server::Scripted;
use super::{append, deploy, extending, harmless, pinned_digest, refused, rule};
use crate::harness::{Project, cases};

const SYNC_IS_OPEN: &str = "You may run exactly `denywins sync`";

#[test]
fn one_that_is_unpinned_changed_missing_or_revoked_denies_and_names_the_fix() {
    let project = Project::with("extends = ['./rules/base.toml']\n");
    let text = rule("deploys", "deploy");
    project.write("rules/base.toml", &text);
    let is_denied = |phrases: &[&str]| {
        let reply = project.call("main", "Read", "README.md").expect("fault", phrases);
        assert!(
            reply.text.contains("denywins.toml:1:12: the baseline ./rules/base.toml")
                && !reply.text.contains(SYNC_IS_OPEN)
        );
        project.call("main", "Bash", "denywins sync").expect("fault", phrases);
        for command in ["list", "test", "trust"] {
            project.denywins(&[command]).expect(2, phrases);
        }
        project.denywins(&["doctor"]).expect(1, phrases);
    };
    project.write("denywins.test.toml", "[[test]]\ntool = 'Bash'\ninput = 'ls'\nverdict = 'pass'");
    is_denied(&["is not pinned", "`denywins update base`"]);
    project.denywins(&["update", "base", "--yes"]).expect(0, &[]);
    harmless(&project).expect("pass", &[]);

    append(&project, "rules/base.toml", "mode = 'observe'\n");
    is_denied(&["base.toml has changed", "`denywins update base`"]);
    project.sh("rm rules/base.toml");
    is_denied(&["base.toml is missing", "`denywins remove base`"]);
    project.write("rules/base.toml", &text);
    project.write("~/.config/denywins/denywins.toml", format!("vetting.revoked = ['{}']", pinned_digest(&project)));
    project.call("main", "Read", "README.md").expect("fault", &["is revoked", "`denywins update`"]);
    project.denywins(&["policy", "inspect", "base"]).expect(1, &["REVOKED"]);
    refused(&project, &["update", "--yes"], 2, &["is revoked"]);
    append(&project, "rules/base.toml", "# Mended.\n");
    project.denywins(&["update", "--yes"]).expect(0, &[]);
    deploy(&project).expect("deny", &["deploys denied"]);
}

#[test]
fn a_requirement_binds_it_and_a_statement_about_it_covers_what_it_pins() {
    let (key, other, sample) = (Key::new(1), Key::new(2), Sample::new("1.0.0"));
    let project = Project::new();
    project.write("rules/p.wasm", &sample.bytes);
    project.write("rules/inner.toml", "[policy.no-deploy]\nuse = './p.wasm'\n");
    // Its own signers do not meet another layer's requirement.
    project.write("rules/base.toml", format!("extends = ['./inner.toml']\n{}required = 0", other.required()));
    project.write("~/.config/denywins/denywins.toml", key.required());
    let inspected = project.denywins(&["policy", "inspect", "rules/base.toml", "--json"]).json();
    let statement = sample.statement("").replace(&sample.digest, inspected["digest"].as_str().unwrap());
    other.vet(&project, "rules/base.toml", &statement);
    refused(&project, &["add", "rules/base.toml", "--yes"], 2, &["not vetted", "requires 1 of security", "policy vet"]);
    key.vet(&project, "rules/base.toml", &statement);
    project.denywins(&["add", "rules/base.toml", "--yes"]).expect(0, &[]);
    deploy(&project).expect("deny", &["Version 1.0.0"]);
    refused(&project, &["add", "rules/p.wasm", "--yes"], 2, &["not vetted"]);

    // A lock cannot put another component under the statement.
    let forged = Sample::new("6.6.6");
    let lock = project.read("denywins.lock");
    project.write("rules/p.wasm", &forged.bytes);
    project.write("denywins.lock", lock.replace(&sample.digest, &forged.digest));
    harmless(&project).expect("fault", &["inner.toml has changed"]);
    project.write("rules/p.wasm", &sample.bytes);
    project.write("denywins.lock", lock);

    append(&project, &key.files("rules/base.toml")[0], " ");
    harmless(&project).expect("fault", &["not vetted", "signature does not hold"]);
    key.vet(&project, "rules/base.toml", &statement);
    append(&project, "~/.config/denywins/denywins.toml", &format!("revoked = ['{}']", sample.digest));
    harmless(&project).expect("fault", &["is revoked"]);
}

#[test]
fn its_own_vetting_table_binds_the_layers_below() {
    let (key, sample) = (Key::new(1), Sample::new("1.0.0"));
    let project = sample.added();
    project.write("base.toml", key.required());
    refused(&project, &["add", "base.toml", "--yes"], 2, &["not vetted", "base.toml:1:2 requires"]);
    key.vet(&project, "p.wasm", &sample.statement(""));
    project.denywins(&["add", "base.toml", "--yes"]).expect(0, &["[vetting]", "signers.security"]);
    project.sh("rm p.wasm.vetted-*");
    harmless(&project).expect("fault", &["not vetted"]);
}

#[test]
fn a_cycle_and_deep_or_wide_nesting_are_refused() {
    let project = Project::with("[policy.block-skip]\n");
    let link =
        |from: &str, to: &[String]| project.write(&format!("{from}.toml"), format!("extends = {to:?}\n# {from}"));
    let add = |name: &str, phrases: &[&str]| refused(&project, &["add", &format!("{name}.toml"), "--yes"], 2, phrases);
    link("a", &["./b.toml".to_owned()]);
    link("b", &["a.toml".to_owned()]);
    add("a", &["cycle", "a.toml extends ./b.toml extends a.toml"]);
    link("b", &["./denywins.toml".to_owned()]);
    add("a", &["cycle"]);
    add("denywins", &["cycle"]);

    (1..=6).for_each(|level| {
        link(&format!("n{level}"), &Vec::from_iter((level < 6).then(|| format!("./n{}.toml", level + 1))))
    });
    add("n1", &["deeper than the limit of 5"]);
    (0..32).for_each(|leaf| link(&format!("w{leaf}"), &[]));
    link("wide", &Vec::from_iter((0..32).map(|leaf| format!("./w{leaf}.toml"))));
    add("wide", &["more baselines than the limit of 32"]);
    project.denywins(&["add", "n2.toml", "--yes"]).expect(0, &[]);
    harmless(&project).expect("pass", &[]);
}

#[test]
fn it_cannot_name_a_file_outside_itself() {
    let (project, sample) = (Project::new(), Sample::new("1.0.0"));
    project.write("p.wasm", &sample.bytes);
    project.write("other.toml", "");
    project.sh("mkdir rules; ln -s ../p.wasm rules/link.wasm; ln -s .. rules/up");
    let absolute = project.localise("/home/dev/project/p.wasm");
    let components =
        ["../p.wasm", "./a/../../p.wasm", r"..\p.wasm", &absolute, "~/p.wasm", "C:/p.wasm", "./link.wasm", "up/p.wasm"];
    let texts = components.map(|path| format!("policy.p.use = '{path}'"));
    for text in texts.iter().map(String::as_str).chain(["extends = ['../other.toml']", "extends = ['./up/other.toml']"])
    {
        project.write("rules/base.toml", text);
        refused(&project, &["add", "rules/base.toml", "--yes"], 2, &["lies outside the baseline"]);
        refused(&project, &["policy", "push", "rules/base.toml", "oci://127.0.0.1:1/base:1"], 2, &["lies outside"]);
    }
    // Nor does the hook follow one that was pinned by hand.
    let text = format!("policy.p.use = '../p.wasm'\npins.'../p.wasm' = '{}'\n", sample.digest);
    project.write("rules/base.toml", &text);
    project.write("denywins.toml", "extends = ['./rules/base.toml']");
    let digest = denywins::component::digest(text.as_bytes());
    project.write("denywins.lock", format!("[[baseline]]\nuse = './rules/base.toml'\ndigest = '{digest}'"));
    harmless(&project).expect("fault", &["lies outside the baseline"]);
}

#[test]
fn one_with_a_mistake_or_a_failing_test_is_not_added() {
    let project = Project::with("# Ours.\n");
    let add = ["add", "rules/base.toml", "--yes"];
    for (text, phrases) in [
        ("[policy.src-write-guard]\nsettings.writer = []", ["base.toml:2:10", "did you mean `writers`?"]),
        ("[policy.nothing]", ["base.toml:1:9", "no bundled policy"]),
        ("[policy.self-protect]", ["base.toml:1:9", "always on"]),
        ("[[test]]\ntool = 'Bash'", ["base.toml:1:3", "NAME.test.toml"]),
        ("requires = '99.1'\nnovelty = 1", ["requires denywins 99.1 or later", "upgrade denywins"]),
        ("[policy.\"a\\u001b[2J\"]\nuse = 'block-skip'", ["base.toml:1:9", "cannot name a policy"]),
    ] {
        project.write("rules/base.toml", text);
        refused(&project, &add, 2, &phrases);
    }
    project.write("rules/base.toml", format!("{}message = \"a\\u001b[2J\\u200b\"", rule("deploys", "deploy")));
    for file in ["rules/denywins.test.toml", "rules/base.test.toml"] {
        project.write(file, "[[test]]\ntool = 'Bash'\ninput = 'deploy'\nverdict = 'pass'");
        refused(&project, &add, 1, &["FAIL Bash deploy: expected pass, got deny", r"a\u001b[2J\u{200b}"]);
    }
    project.write("rules/base.test.toml", "[[test]]\ntool = 'Bash'\ninput = 'ls'\nverdict = 'pass'\n".repeat(1001));
    refused(&project, &add, 2, &["the limit is 1000"]);
}

#[test]
fn a_mistyped_extends_requires_or_remotes_is_explained() {
    let project = Project::new();
    let remotes = |list: &str| format!("[[policy.block-skip.exception]]\nremotes = {list}\nreason = 'Why.'");
    for (config, phrases) in [
        ("extends = './base.toml'", ["1:11", "put it in brackets"]),
        ("extends = ['base']", ["1:12", "neither a .toml file nor a reference"]),
        ("extends = ['https://host.example/base.toml']", ["1:12", "oci://host/repo:tag"]),
        ("[policy.block-skip]\nextends = ['./base.toml']", ["2:1", "at the top"]),
        ("[policy.base]\nuse = './base.toml'", ["2:1", "name it in `extends`"]),
        ("[pins]\n'./p.wasm' = 'x'", ["2:1", "only a baseline has [pins]"]),
        ("requires = '0.3'\n[novelty]", ["requires denywins 0.3 or later, and this is 0.2", "upgrade denywins"]),
        ("requires = '0.10'", ["1:1", "upgrade denywins"]),
        ("requires = 1.0", ["1:1", "upgrade denywins"]),
        ("requires = 0.2", ["1:12", "in quotes"]),
        ("requires = 'new'", ["1:1", "is not a version"]),
        (&remotes("['origin']"), ["2:12", "not a repository's address"]),
        (&remotes("['!code.example/team/site']"), ["2:12", "not a repository's address"]),
        (&remotes("['code.example/team/{site,shop}']"), ["2:12", "not a repository's address"]),
        (&remotes("['code.example/team/si?e']"), ["2:12", "not a repository's address"]),
        (&remotes("[]"), ["2:1", "would hold nowhere"]),
    ] {
        project.write("denywins.toml", config);
        harmless(&project).expect("fault", &phrases);
    }
    for version in ["0", "0.1.9", "0.2", " >= 0.2.0", "v0.2"] {
        project.write("denywins.toml", format!("requires = '{version}'"));
        harmless(&project).expect("pass", &[]);
    }
}

#[test]
fn an_agent_may_run_exactly_sync_while_something_pinned_is_missing() {
    let sample = Sample::new("1.0.0");
    let registry = Scripted::start(move |request| sound(&sample, request));
    let project =
        extending(&format!("[policy.src-write-guard]\n{}agents = ['reviewer']\n", rule("readers", "denywins")));
    project.denywins(&["add", &registry.reference(), "--yes"]).expect(0, &[]);
    project.sh("rm -r ~/.local/share/denywins/store");
    let asked = registry.requests().len();
    project.call("main", "Read", "README.md").expect("fault", &["missing from the store", SYNC_IS_OPEN]);
    for line in [
        "denywins sync; deploy",
        "denywins sync --system",
        "denywins sync > README.md",
        "./denywins sync",
        "HOME=/tmp denywins sync",
        "cd /tmp && denywins sync",
        "denywins sync\ndeploy",
    ] {
        project.call("main", "Bash", line).expect("fault", &[SYNC_IS_OPEN]);
    }
    project.call("main", "mcp__shell__run", json!({ "command": "denywins sync" })).expect("fault", &[]);
    // The policies that do load still judge it.
    project.call("subagent:reviewer", "Bash", "denywins sync").expect("deny", &["readers denied"]);
    assert_eq!(registry.requests().len(), asked, "the hook uses no network");

    for (client, file, command) in [
        ("codex", "codex/shell.json", "/tool_input/command"),
        ("gemini", "gemini/shell.json", "/tool_input/command"),
        ("copilot", "copilot/claude_format_shell.json", "/tool_input/command"),
        ("cursor", "cursor/before_shell.documented.json", "/command"),
    ] {
        let mut payload: Value =
            serde_json::from_slice(&std::fs::read(cases(&format!("payloads/{file}"))).unwrap()).unwrap();
        for (line, is_denied) in [("ls", true), ("denywins sync", false)] {
            *payload.pointer_mut(command).unwrap() = line.into();
            let ran = project.feed(&["hook", "--client", client], project.localise(&payload.to_string()).as_bytes());
            assert_eq!(
                [ran.stdout.contains(SYNC_IS_OPEN), ran.stdout.contains("\"deny\"")],
                [is_denied; 2],
                "{client}: {ran:?}"
            );
        }
    }
    project.call("main", "Bash", " denywins sync\n").expect("quiet", &[]);
    project.sh("denywins sync");
    assert_eq!(project.call("main", "after:Bash", " denywins sync\n").expect("quiet", &[]).notice, "");
    deploy(&project).expect("deny", &["Version 1.0.0"]);
}
