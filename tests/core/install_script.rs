//! The install scripts, against a folder of artifacts.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use crate::harness::{Project, Ran};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/release");

/// A release whose binaries are scripts that print a version. `.ci/run` installs the real one.
fn released() -> Project {
    let project = Project::new();
    project.write("~/built/denywins", "#!/bin/sh\necho denywins 9.9.9\n");
    let linux = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    project.sh(&format!(
        "mkdir ~/dist; cd ~/built; chmod +x denywins; cp denywins denywins.exe
        tar -czf ~/dist/denywins-{linux}.tar.gz denywins; tar -czf ~/dist/denywins-x86_64-pc-windows-msvc.tar.gz denywins.exe
        sh '{SCRIPTS}/seal.sh' ~/dist ~/dist"
    ));
    project
}

fn by_sh(project: &Project) -> Ran {
    project.command("/bin/sh").arg(project.path("~/dist/install.sh")).output().unwrap().into()
}

fn by_powershell(project: &Project) -> Ran {
    let mut powershell = project.command(std::env::var_os("DENYWINS_TEST_POWERSHELL").unwrap());
    let piped = "Get-Content -Raw ~/dist/install.ps1 | Invoke-Expression";
    powershell
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
        .args(["-NoProfile", "-Command", piped])
        .output()
        .unwrap()
        .into()
}

fn expect_installs(install: fn(&Project) -> Ran, binary: &str) {
    let project = released();
    for _ in ["first", "over it"] {
        install(&project).expect(0, &["Installed denywins 9.9.9", "PATH"]);
        let found = project.sh(&format!("ls -A ~/.local/bin; ~/.local/bin/{binary}")).stdout;
        assert_eq!(found, format!("{binary}\ndenywins 9.9.9\n"));
    }
}

fn expect_refuses_damage(install: fn(&Project) -> Ran, binary: &str, status: i32) {
    for (damage, cause) in [
        ("for f in ~/dist/*.gz; do echo >> $f; done", "checksum"),
        (": > ~/dist/SHA256SUMS", "checksum"),
        ("rm ~/dist/*.gz", "cannot fetch"),
    ] {
        let project = released();
        project.write(&format!("~/.local/bin/{binary}"), "old");
        project.sh(damage);
        install(&project).expect(status, &[cause]);
        assert_eq!(project.sh("ls -A ~/.local/bin; cat ~/.local/bin/*").stdout, format!("{binary}\nold"));
    }
}

#[test]
fn the_script_installs_the_archive_for_this_machine() {
    expect_installs(by_sh, "denywins");
}

#[test]
fn a_bad_release_leaves_the_installed_binary_alone() {
    expect_refuses_damage(by_sh, "denywins", 2);
}

#[test]
#[ignore = "needs PowerShell"]
fn the_powershell_script_does_the_same() {
    expect_installs(by_powershell, "denywins.exe");
    expect_refuses_damage(by_powershell, "denywins.exe", 1);
}
