//! Archivers and compressors. An archive on disk is listed, to tell which paths unpacking it writes.

use std::fs::File;
use std::io::{BufReader, Read, Seek};

use super::super::NameFilter;
use super::super::allowance::{Allowance, Cost};
use super::super::invocation::Invocation;
use super::super::partial::{self, ANYTHING, base_name, inside};
use super::super::stream::{Output, Packed};
use super::super::{glob, limits, wildcard};
use super::walk::{self, Found};
use crate::effects::process::{Process, Touch};
use crate::effects::{AccessKind, Manner};
use crate::paths::Disk;
use crate::syntax::options::{Arguments, lists};

const TAR: &str = "-f --file -C --directory --cd -T --files-from -X --exclude-from --exclude --strip-components \
    --transform --xform -I --use-compress-program -b --owner --group --mode --mtime --format --to-command -g -H";

/// Compressors, the programs that undo them, and their suffix.
const COMPRESSORS: [(&str, &str, &str); 7] = [
    ("gzip pigz", "gunzip unpigz zcat", ".gz"),
    ("bzip2 pbzip2", "bunzip2", ".bz2"),
    ("xz", "unxz", ".xz"),
    ("lzma", "unlzma", ".lzma"),
    ("zstd", "unzstd", ".zst"),
    ("lz4", "unlz4", ".lz4"),
    ("brotli", "unbrotli", ".br"),
];

/// The names in an archive, if it is on disk as it will be unpacked. Those of folders end in `/`.
fn members(invocation: &mut Invocation, archive: &str) -> Option<Vec<String>> {
    invocation.reads(archive);
    let real = match invocation.packed(archive)? {
        Packed::Names(names) => return Some(names.to_vec()),
        Packed::File(real) => real,
    };
    let content =
        invocation.analysis.files.content(&real).filter(|file| file.edits.is_empty() && file.added.text.is_empty())?;
    let mut file =
        Disk::open(content.base.filter(|_| invocation.is_local() && invocation.analysis.files.may_follow())?).ok()?;
    let mut magic = [0; 2];
    file.read_exact(&mut magic).and_then(|()| file.rewind()).ok()?;
    let allowance = &invocation.analysis.allowance;
    match &magic {
        b"PK" => zip_members(file),
        [0x1f, 0x8b] => tar_members(flate2::read::MultiGzDecoder::new(file), allowance),
        _ => tar_members(BufReader::new(file), allowance),
    }
}

fn zip_members(file: File) -> Option<Vec<String>> {
    // The index is read whole, and only the size of the file bounds it.
    file.metadata().ok().filter(|found| found.len() <= limits::ZIP_BYTES)?;
    let archive = zip::ZipArchive::new(BufReader::new(file)).ok()?;
    Some(archive.file_names().map(str::to_owned).collect())
}

fn tar_members(reader: impl Read, allowance: &Allowance) -> Option<Vec<String>> {
    let room = allowance.room(Cost::Unpacked);
    let mut archive = tar::Archive::new(reader.take(room as u64));
    let name = |entry: std::io::Result<tar::Entry<_>>| {
        let entry = entry.ok()?;
        let (name, kind) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
        Some(if kind.is_dir() {
            inside(&name, "")
        } else if kind.is_pax_global_extensions() {
            "./".to_owned()
        } else {
            name
        })
    };
    let names = archive.entries().ok().and_then(|entries| entries.map(name).collect());
    let left = archive.into_inner().limit() as usize;
    allowance.spend(Cost::Unpacked, room - left);
    names.filter(|_| left > 0)
}

/// Reports the members that `chosen` names, or all of them, as written in `folder`.
fn unpack(
    invocation: &mut Invocation,
    folder: &str,
    members: Option<Vec<String>>,
    chosen: &[&str],
    renamed: &dyn Fn(&str) -> Option<String>,
) {
    let guessed = || chosen.iter().map(|name| glob::blurred(name)).collect();
    let members: Vec<String> = match members {
        Some(members) => members
            .into_iter()
            .filter(|name| chosen.is_empty() || chosen.iter().any(|wanted| covers(wanted, name)))
            .collect(),
        None if chosen.is_empty() => return invocation.writes_in(folder),
        None => guessed(),
    };
    invocation.makes_folder(folder);
    let paths = members.iter().filter_map(|name| renamed(name)).map(|name| inside(folder, &name)).collect();
    for path in invocation.analysis.summarise(paths, limits::LISTED_PATHS) {
        if path.ends_with('/') {
            invocation.makes_folder(&path);
        } else {
            invocation.writes(&path);
        }
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.trim_start_matches("./").trim_end_matches('/'), name.trim_start_matches("./"));
    pattern == "."
        || !partial::is_known(pattern)
        || wildcard::matches(pattern, name)
        || wildcard::matches(&format!("{pattern}/*"), name)
}

/// Reports the making of an archive, and remembers roughly what it holds.
fn pack(invocation: &mut Invocation, archive: &str, folder: &str, paths: &[&str], excluded: &[&str], removes: bool) {
    // zip's patterns are matched against whole paths.
    let mut filter = NameFilter::default();
    excluded.iter().filter(|_| invocation.program != "zip").for_each(|glob| filter.skip(glob));
    invocation.skipped = filter.skipped;
    let is_new = invocation.kind(archive).is_none() || invocation.program.ends_with("tar");
    let name = |path: &&str| {
        if invocation.is_folder(&partial::joined(folder, path)) { inside(path, ANYTHING) } else { (*path).to_owned() }
    };
    let names: Vec<_> = paths.iter().map(name).collect();
    for path in paths.iter().map(|path| partial::joined(folder, path)) {
        let keeps = |found: &Found| !excluded.iter().any(|glob| covers(glob.trim_start_matches("*/"), &found.path));
        let parts = if excluded.is_empty() { vec![path.clone()] } else { walk::remaining(invocation, &path, &keeps) };
        parts.iter().for_each(|part| invocation.access(AccessKind::Read, part, Some(Manner::Copy), true));
        if removes {
            invocation.access(AccessKind::Delete, &path, Some(Manner::Move), true);
        }
    }
    let output =
        if is_new && !names.is_empty() { Output::packing(Packed::Names(names.into())) } else { Output::unknown() };
    if archive == "-" { invocation.print(output) } else { invocation.writes_text(archive, output, false) }
}

pub fn tar(invocation: &mut Invocation) {
    let mut arguments = invocation.arguments.to_vec();
    // In `tar xfC a.tar out` each letter takes its value in turn.
    if arguments.first().is_some_and(|first| !first.starts_with('-')) {
        let mut rest = arguments.split_off(1).into_iter();
        let option = |letter| {
            [format!("-{letter}")].into_iter().chain("fCTXIbgH".contains(letter).then(|| rest.next()).flatten())
        };
        arguments = arguments[0].chars().flat_map(option).collect();
        arguments.extend(rest);
    }
    let parsed = Arguments::parse(&arguments, TAR);
    let archive = parsed.value("-f --file").unwrap_or("-");
    let folder = parsed
        .values("-C --directory --cd --one-top-level")
        .fold(".".to_owned(), |folder, next| partial::joined(&folder, next));
    let actions = parsed.values("--checkpoint-action").filter_map(|action| action.strip_prefix("exec="));
    actions.chain(parsed.values("--to-command")).for_each(|line| invocation.run_line(line));
    if parsed.has("-c --create -r --append -u --update -A --concatenate --delete") {
        let listed = parsed.has("-T --files-from -r --append -u --update -A").then_some("./\u{F8FF}");
        let paths: Vec<_> = parsed.operands.iter().copied().chain(listed).collect();
        pack(
            invocation,
            archive,
            &folder,
            &paths,
            &parsed.values("--exclude").collect::<Vec<_>>(),
            parsed.has("--remove-files"),
        );
    } else if !parsed.has("-x --extract --get") || parsed.has("-O --to-stdout --to-command") {
        invocation.reads(archive);
    } else {
        let rule = parsed.value("--transform --xform").map(|rule| super::sed::Script::parse(rule, false, false));
        let count = parsed.value("--strip-components").and_then(|count| count.parse::<usize>().ok()).unwrap_or(0);
        let renamed = |name: &str| {
            let is_excluded = |glob: &str| covers(glob, name) || covers(&format!("*/{glob}"), name);
            let name =
                rule.as_ref().map_or(Some(name.to_owned()), |rule| rule.apply(name)).unwrap_or(ANYTHING.to_owned());
            let kept = name
                .trim_end()
                .splitn(count.saturating_add(1), '/')
                .nth(count)
                .or((!partial::is_known(&name)).then_some(ANYTHING));
            kept.filter(|_| !parsed.values("--exclude").any(is_excluded)).map(str::to_owned)
        };
        let members = members(invocation, archive).filter(|names| rule.is_none() || names.len() <= limits::PASSES);
        for name in members.iter().flatten().filter(|name| name.starts_with('/') && parsed.has("-P --absolute-names")) {
            invocation.writes(name);
        }
        unpack(invocation, &folder, members, &parsed.operands, &renamed);
    }
}

pub fn unzip(invocation: &mut Invocation) {
    let all = invocation.arguments.clone();
    let cut = all.iter().position(|word| word == "-x").unwrap_or(all.len());
    let excluded: Vec<_> = all[cut..].iter().skip(1).take_while(|word| !word.starts_with('-')).collect();
    let parsed = Arguments::parse(&all, "-d -P");
    let Some((archive, chosen)) = parsed.operands.split_first() else { return };
    if parsed.has("-l -t -p -c -v -z -Z") {
        return invocation.reads(archive);
    }
    let archive = if invocation.kind(archive).is_none() && !archive.ends_with(".zip") {
        format!("{archive}.zip")
    } else {
        (*archive).to_owned()
    };
    let chosen = &chosen[..chosen.len().saturating_sub(excluded.len())];
    let renamed = |name: &str| match name {
        _ if excluded.iter().any(|glob| covers(glob, name)) => None,
        _ if parsed.has("-j") => name.rsplit('/').next().map(str::to_owned),
        _ => Some(name.replace("../", "")),
    };
    let members = members(invocation, &archive);
    unpack(invocation, parsed.value("-d").unwrap_or("."), members, chosen, &renamed);
}

pub fn zip(invocation: &mut Invocation) {
    let all = invocation.arguments.clone();
    let cut = all.iter().position(|word| lists("-x --exclude -i --include", word)).unwrap_or(all.len());
    let parsed = Arguments::parse(&all[..cut], "-P -b -n -t -Z");
    let excludes = all.get(cut).is_some_and(|option| lists("-x --exclude", option));
    let excluded: Vec<_> = all[cut..].iter().skip(1).map(String::as_str).filter(|_| excludes).collect();
    let Some((archive, paths)) = parsed.operands.split_first() else { return };
    let archive = if base_name(archive).contains('.') || *archive == "-" {
        (*archive).to_owned()
    } else {
        format!("{archive}.zip")
    };
    pack(
        invocation,
        &archive,
        ".",
        if parsed.has("-d --delete") { &[] } else { paths },
        &excluded,
        parsed.has("-m --move"),
    );
}

/// `7z`, `unrar`, `jar`, `ar` and `cpio`.
pub fn other(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    if invocation.program == "cpio" {
        let parsed = Arguments::parse(&arguments, "-D --directory -F -O -I -H");
        parsed.values("-O").for_each(|path| invocation.writes(path));
        if parsed.has("-p --pass-through") {
            parsed.operands.iter().for_each(|folder| invocation.writes_in(folder));
        } else if parsed.has("-i --extract") && !parsed.has("-t --list") {
            invocation.writes_in(parsed.value("-D --directory").unwrap_or("."));
        }
        return;
    }
    let Some((mode, rest)) = arguments.split_first().filter(|(mode, _)| !mode.starts_with("--")) else { return };
    let parsed = Arguments::parse(rest, "-o? -p? -C");
    let Some((archive, paths)) = parsed.operands.split_first() else { return };
    if mode.contains('x') || mode == "e" {
        let (folder, chosen) = match paths {
            [chosen @ .., folder] if folder.ends_with('/') && invocation.program == "unrar" => (*folder, chosen),
            _ => (parsed.value("-o").filter(|folder| !folder.is_empty()).unwrap_or("."), paths),
        };
        let members = members(invocation, archive);
        unpack(invocation, folder, members, chosen, &|name| {
            Some(if mode == "e" { base_name(name) } else { name }.to_owned())
        });
    } else if mode.contains(['a', 'c', 'r', 'u', 'd']) {
        pack(invocation, archive, parsed.value("-C").unwrap_or("."), paths, &[], false);
    }
}

/// `python -m zipfile` and `python -m tarfile`.
pub fn module(invocation: &mut Invocation) {
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "--filter");
    let Some((archive, rest)) = parsed.operands.split_first() else { return };
    if parsed.has("-c --create") {
        pack(invocation, archive, ".", rest, &[], false);
    } else if parsed.has("-e --extract") {
        let members = members(invocation, archive);
        unpack(invocation, rest.first().unwrap_or(&"."), members, &[], &|name| Some(name.to_owned()));
    }
}

/// Says whether the program compresses single files.
pub fn compress(name: &str, invocation: &mut Invocation) -> bool {
    let found = COMPRESSORS.iter().find(|(packs, unpacks, _)| lists(packs, name) || lists(unpacks, name));
    let Some((_, unpacks, suffix)) = found else { return false };
    let arguments = invocation.arguments.clone();
    let parsed = Arguments::parse(&arguments, "-o --output -S --suffix -T");
    let expands = lists(unpacks, name) || parsed.has("-d --decompress --uncompress");
    let keeps = parsed.has("-k --keep") || lists(".zst .lz4 .br", suffix) && !parsed.has("--rm");
    for path in parsed.operands_or("-") {
        invocation.reads(path);
        let output = invocation.packed(path).map_or_else(Output::unknown, Output::packing);
        if path == "-" || parsed.has("-c --stdout --to-stdout -l --list -t --test") || name == "zcat" {
            invocation.print(output);
        } else if invocation.is_folder(path) {
            invocation.touch(Touch { tree: true, ..Touch::new(AccessKind::Write, path) });
        } else {
            let made = if expands {
                path.strip_suffix(suffix).unwrap_or(path).replace(".tgz", ".tar")
            } else {
                format!("{path}{suffix}")
            };
            invocation.writes_text(parsed.value("-o --output").unwrap_or(&made), output, false);
            if !keeps && made != path {
                invocation.access(AccessKind::Delete, path, Some(Manner::Move), false);
            }
        }
    }
    true
}
