//! The release scripts, against a folder of artifacts.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::fs::File;
use std::io::Read;

use crate::harness::{BINARY, Project, Ran};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/release");

/// A release whose binary is a script that prints a version. `.ci/run` installs the real one.
fn released() -> Project {
    let project = Project::new();
    project.write("~/built/denywins", "#!/bin/sh\necho denywins 9.9.9\n");
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    project.sh(&format!(
        "chmod +x ~/built/denywins; sh '{SCRIPTS}/pack.sh' ~/built/denywins {target} ~/dist; sh '{SCRIPTS}/seal.sh' ~/dist ~/dist"
    ));
    project
}

fn install(project: &Project) -> Ran {
    project.command("/bin/sh").arg(project.path("~/dist/install.sh")).output().unwrap().into()
}

#[test]
fn the_script_installs_the_archive_for_this_machine() {
    let project = released();
    install(&project).expect(0, &["Installed denywins 9.9.9", "PATH"]);
    assert_eq!(project.sh("ls -A ~/.local/bin; ~/.local/bin/denywins").stdout, "denywins\ndenywins 9.9.9\n");
}

#[test]
fn a_bad_release_leaves_the_installed_binary_alone() {
    for (damage, cause) in [
        ("for f in ~/dist/*.gz; do echo >> $f; done", "checksum"),
        (": > ~/dist/SHA256SUMS", "checksum"),
        ("rm ~/dist/*.gz", "cannot fetch"),
    ] {
        let project = released();
        project.write("~/.local/bin/denywins", "old");
        project.sh(damage);
        install(&project).expect(2, &[cause]);
        assert_eq!(project.sh("ls -A ~/.local/bin; cat ~/.local/bin/denywins").stdout, "denywins\nold");
    }
}

#[test]
fn a_binary_at_a_fixed_address_is_neither_built_nor_packed() {
    const TYPE: usize = 16;
    let (project, mut header) = (Project::new(), [0; 64]);
    File::open(BINARY).unwrap().read_exact(&mut header).unwrap();
    let pack = |header: [u8; 64]| -> Ran {
        project.write("denywins", header);
        project
            .command("/bin/sh")
            .arg(format!("{SCRIPTS}/pack.sh"))
            .args(["./denywins", "any", "dist"])
            .output()
            .unwrap()
            .into()
    };
    pack(header).expect(0, &[]);
    header[TYPE] -= 1;
    pack(header).expect(2, &["position-independent"]);
}
