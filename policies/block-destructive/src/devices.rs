//! Writing to a disk below its file system.

use denywins_sdk::{Access, Command, Effect, Interest, Manner, Verdict};

use crate::ASK_THE_USER;

/// How the names of disks and of memory start, below `/dev`.
const DEVICES: &[&str] = &[
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "block/", "md", "dm-", "loop", "mem",
    "kmem", "root",
];

pub const EFFECTS: &[Interest] = &[
    Interest::CommandWith("mkfs*", &[]),
    Interest::CommandWith("mke2fs", &[]),
    Interest::CommandWith("mkswap", &[]),
    Interest::CommandWith("wipefs", &[]),
    Interest::CommandWith("blkdiscard", &[]),
    Interest::CommandWith("shred", &[]),
    Interest::CommandWith("fdisk", &[]),
    Interest::CommandWith("sfdisk", &[]),
    Interest::CommandWith("sgdisk", &[]),
    Interest::CommandWith("parted", &[]),
    Interest::CommandWith("diskutil", &[]),
];

pub fn judge_write(change: &Access) -> Verdict {
    let writes =
        change.kind() == Effect::Write && !matches!(change.manner(), Some(Manner::Permissions | Manner::Metadata));
    if !writes || !is_device(&change.real_path()) {
        return Verdict::Pass;
    }
    refuse(format!("`{}` would write to the raw device {}.", change.origin(), change.shown()))
}

pub fn judge_program(program: &str, command: &Command) -> Verdict {
    let has = |wanted: &[&str]| command.operands().iter().any(|word| wanted.contains(&word.as_str()));
    let writes = match program {
        "mke2fs" | "mkswap" | "blkdiscard" | "shred" => true,
        "fdisk" | "sfdisk" | "parted" => !command.has_any_option(&["-l", "--list", "--dump"]) && !has(&["print"]),
        "sgdisk" => !command.has_any_option(&["-p", "--print"]),
        "wipefs" => command.has_any_option(&["--all", "--offset"]) && !command.has_option("--no-act"),
        "diskutil" => has(&["eraseDisk", "eraseVolume", "zeroDisk", "randomDisk", "secureErase", "partitionDisk"]),
        _ => program.starts_with("mkfs"),
    };
    let names_device = |word: &String| is_device(word) || program == "diskutil" && word.starts_with("disk");
    match writes.then(|| command.arguments().into_iter().find(names_device)).flatten() {
        Some(device) => refuse(format!("`{program}` would write to the raw device {device}.")),
        None => Verdict::Pass,
    }
}

fn is_device(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|name| DEVICES.iter().any(|start| name.starts_with(start)))
        || path
            .rsplit('/')
            .next()
            .is_some_and(|name| name.to_ascii_lowercase().starts_with("physicaldrive") && !name.contains('.'))
}

fn refuse(reason: String) -> Verdict {
    Verdict::deny(reason).instead(format!("Write to an image file. {ASK_THE_USER}"))
}
