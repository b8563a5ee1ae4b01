//! Gives this process a view of the disk in which some paths are read-only, and takes away its power to undo that.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use rustix::fs::{CWD, Mode, OFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::process::{getegid, geteuid};
use rustix::thread::{self, CapabilitySet, UnshareFlags};

use super::{Mounts, Region};
use crate::paths::AbsPath;
use crate::storage::unless_gone;

/// With these, root could mount again, or reach the writable view of another process or through a file's handle.
const WAYS_OUT: [CapabilitySet; 3] =
    [CapabilitySet::SYS_ADMIN, CapabilitySet::SYS_PTRACE, CapabilitySet::DAC_READ_SEARCH];
/// ssh refuses these unless they are root's or the user's, and in a user namespace root's files are nobody's.
const SSH_CONFIGS: &str = "/etc/ssh/ssh_config.d";

/// `scratch` is a folder that the command has no use for, and which gets covered. No other thread may be running.
pub fn enter(mounts: &Mounts, scratch: &Path) -> Result<()> {
    let folder = env::current_dir();
    let is_mapped = unshare()?;
    mount::mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
        .context("cannot keep mounts to this command")?;
    pin(&mounts.regions, scratch)?;
    // A path may go between the judging of a call and its start.
    for region in &mounts.regions {
        unless_gone(protect(region)).with_context(|| format!("cannot make {} read-only", region.root))?;
    }
    cover(scratch)?;
    for (number, index) in mounts.indexes.iter().enumerate() {
        let place = scratch.join(number.to_string());
        unless_gone(freeze(index, &place)).with_context(|| format!("cannot hold git's index, {index}"))?;
    }
    if is_mapped {
        // Without this, only ssh fails, and says why.
        _ = adopt_ssh_configs(&scratch.join("ssh"));
    }
    set_read_only(open(scratch)?)?;
    // Otherwise the working folder would stay on the writable mount below.
    if let Ok(folder) = folder {
        env::set_current_dir(folder).context("cannot enter the working folder again")?;
    }
    give_up_powers().context("cannot give up the power to mount")
}

/// Says whether it took a user namespace too.
fn unshare() -> Result<bool> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    #[allow(unsafe_code)]
    // SAFETY: only `FILES` makes this unsafe, by parting a thread from the others' descriptors.
    let unshare = |flags| unsafe { thread::unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_ok() {
        return Ok(false);
    }
    let map = || -> io::Result<()> {
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
    };
    map().map(|()| true).context("this system refuses user namespaces")
}

/// Keeps the folders above each region from being renamed, which would take the region along. No mount point of this
/// namespace can be, even one that is out of sight. A mount in plain sight would make moves across it fail.
fn pin(regions: &[Region], scratch: &Path) -> Result<()> {
    cover(scratch)?;
    // Or the copy of a folder above it would hold all the earlier copies.
    mount::mount_change(scratch, MountPropagationFlags::UNBINDABLE)?;
    let above = regions.iter().flat_map(|region| region.root.ancestors().skip(1));
    for (number, folder) in BTreeSet::from_iter(above.filter(|folder| folder.parent().is_some())).iter().enumerate() {
        let place = scratch.join(number.to_string());
        fs::create_dir(&place)?;
        // The second is mounted on the folder itself, as the first shows it.
        let twice = (0..2).try_for_each(|_| attach(copy(CWD, folder.as_ref())?, &place));
        unless_gone(twice).with_context(|| format!("cannot keep {folder} in place"))?;
    }
    Ok(())
}

fn protect(Region { root, writable }: &Region) -> io::Result<()> {
    // It leads to the mounts as they were, so that one region cannot undo another.
    let before = open(root.as_ref())?;
    attach(set_read_only(copy(CWD, root.as_ref())?)?, root.as_ref())?;
    for path in writable.iter().map(AsRef::<Path>::as_ref) {
        let below = path.strip_prefix(root).map_err(io::Error::other)?;
        unless_gone(copy(&before, below).and_then(|kept| attach(kept, path)))?;
    }
    Ok(())
}

/// Git takes its lock where a symlink leads. So the index is shown as a symlink to itself in a read-only copy of its
/// folder, and the rest of that folder stays writable.
fn freeze(index: &AbsPath, place: &Path) -> io::Result<()> {
    let (folder, link) = (index.parent().ok_or(io::ErrorKind::NotFound)?, place.with_extension("link"));
    fs::create_dir(place)?;
    attach(set_read_only(copy(CWD, folder.as_ref())?)?, place)?;
    symlink(place.join(index.name()), &link)?;
    attach(copy(CWD, &link)?, index.as_ref())
}

fn adopt_ssh_configs(place: &Path) -> io::Result<()> {
    let files: Vec<PathBuf> = fs::read_dir(SSH_CONFIGS)?.flatten().map(|entry| entry.path()).collect();
    if files.is_empty() {
        return Ok(());
    }
    fs::create_dir(place)?;
    files.iter().for_each(|file| _ = fs::copy(file, place.join(file.file_name().unwrap_or_default())));
    attach(set_read_only(copy(CWD, place)?)?, Path::new(SSH_CONFIGS))
}

fn give_up_powers() -> io::Result<()> {
    let mut sets = thread::capabilities(None)?;
    for power in WAYS_OUT {
        thread::remove_capability_from_bounding_set(power)?;
        sets.inheritable.remove(power);
    }
    Ok(thread::set_capabilities(None, sets)?)
}

fn cover(folder: &Path) -> Result<()> {
    mount::mount("denywins", folder, "tmpfs", MountFlags::empty(), Some(c"mode=700"))
        .with_context(|| format!("cannot mount over {}", folder.display()))
}

fn open(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?)
}

/// The path with the mounts below it, not yet attached anywhere.
fn copy(folder: impl AsFd, path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(mount::open_tree(folder, path, flags | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?)
}

fn attach(tree: OwnedFd, place: &Path) -> io::Result<()> {
    Ok(mount::move_mount(tree, "", CWD, place, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// `mount_setattr`, which is in Linux 5.12 and not in rustix.
fn set_read_only(tree: OwnedFd) -> io::Result<OwnedFd> {
    const ITSELF: &CStr = c"";
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    #[allow(unsafe_code)]
    // SAFETY: these are the arguments of mount_setattr(2). The kernel only reads the two that are pointers.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree.as_raw_fd(), ITSELF.as_ptr(), flags, &change, size_of_val(&change))
    };
    if result == 0 { Ok(tree) } else { Err(io::Error::last_os_error()) }
}
