//! A Python wheel. Installers put its one script, the binary itself, on the PATH, so no Python starts.

use std::io::{Cursor, Write};

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Contents, File, LICENCE, SUMMARY, VERSION};

pub fn build(Contents { platform, binary, readme, licences }: &Contents) -> Result<(String, Vec<u8>)> {
    let (name, tags) = (format!("denywins-{VERSION}"), platform.wheel_tags(&binary.bytes));
    let info = format!("{name}.dist-info");
    let licence_files: String = licences.iter().map(|file| format!("License-File: {}\n", file.name)).collect();
    let metadata = format!(
        "Metadata-Version: 2.4\nName: denywins\nVersion: {VERSION}\nSummary: {SUMMARY}\nLicense-Expression: {LICENCE}\n\
         {licence_files}Description-Content-Type: text/markdown\n\n{}",
        str::from_utf8(&readme.bytes)?
    );
    let tag_lines: String = tags.iter().map(|tag| format!("Tag: py3-none-{tag}\n")).collect();
    let wheel = format!("Wheel-Version: 1.0\nGenerator: denywins\nRoot-Is-Purelib: false\n{tag_lines}");

    let mut files = vec![binary.in_folder(&format!("{name}.data/scripts"))];
    files.extend(licences.iter().map(|file| file.in_folder(&format!("{info}/licenses"))));
    files.extend([File::text("METADATA", metadata), File::text("WHEEL", wheel)].map(|file| file.in_folder(&info)));
    let row = |File { name, bytes, .. }: &File| {
        format!("{name},sha256={},{}\n", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes)), bytes.len())
    };
    let record = files.iter().map(row).collect::<String>() + &format!("{info}/RECORD,,\n");
    files.push(File::text("RECORD", record).in_folder(&info));

    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Deflated);
        archive.start_file(file.name, options.unix_permissions(file.mode))?;
        archive.write_all(&file.bytes)?;
    }
    Ok((format!("{name}-py3-none-{}.whl", tags.join(".")), archive.finish()?.into_inner()))
}
