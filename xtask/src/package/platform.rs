//! The platforms that a release has binaries for, as Rust, npm and pip name them.

use anyhow::{Context, Result, ensure};

pub struct Platform {
    pub target: &'static str,
    pub npm_os: &'static str,
    pub npm_cpu: &'static str,
    /// A wheel's tag, or on Linux only its end.
    wheel: &'static str,
}

pub const ALL: [Platform; 5] = [
    Platform { target: "x86_64-unknown-linux-gnu", npm_os: "linux", npm_cpu: "x64", wheel: "x86_64" },
    Platform { target: "aarch64-unknown-linux-gnu", npm_os: "linux", npm_cpu: "arm64", wheel: "aarch64" },
    Platform { target: "x86_64-apple-darwin", npm_os: "darwin", npm_cpu: "x64", wheel: "macosx_10_12_x86_64" },
    Platform { target: "aarch64-apple-darwin", npm_os: "darwin", npm_cpu: "arm64", wheel: "macosx_11_0_arm64" },
    Platform { target: "x86_64-pc-windows-msvc", npm_os: "win32", npm_cpu: "x64", wheel: "win_amd64" },
];

/// The minor version of the oldest glibc that Rust runs on.
const OLDEST_GLIBC: u32 = 17;

impl Platform {
    pub fn of(target: &str) -> Result<&'static Self> {
        let known = || ALL.map(|platform| platform.target).join(", ");
        ALL.iter()
            .find(|platform| platform.target == target)
            .with_context(|| format!("{target} is none of {}", known()))
    }

    pub fn binary(&self) -> &'static str {
        if self.npm_os == "win32" { "denywins.exe" } else { "denywins" }
    }

    /// Whether glibc is inside the binary. One that loads it names the loader in its first page.
    pub fn has_glibc_inside(&self, binary: &[u8]) -> bool {
        self.npm_os == "linux" && !String::from_utf8_lossy(&binary[..binary.len().min(4096)]).contains("/ld-linux")
    }

    pub fn wheel_tags(&self, binary: &[u8]) -> Vec<String> {
        let tag = self.wheel;
        if self.has_glibc_inside(binary) {
            vec![format!("manylinux_2_{OLDEST_GLIBC}_{tag}"), format!("musllinux_1_1_{tag}")]
        } else if self.npm_os == "linux" {
            let needed = binary.split(|byte| *byte == 0).filter_map(|text| text.strip_prefix(b"GLIBC_2."));
            let minors = needed.filter_map(|version| str::from_utf8(version).ok()?.split('.').next()?.parse().ok());
            vec![format!("manylinux_2_{}_{tag}", minors.fold(OLDEST_GLIBC, u32::max))]
        } else {
            vec![tag.to_owned()]
        }
    }
}

/// Strangers' code runs in the process, so it must not lie at a fixed address. Such an ELF file has type 2.
pub fn check_position_independence(binary: &[u8]) -> Result<()> {
    ensure!(!binary.starts_with(b"\x7fELF") || binary.get(16) != Some(&2), "it is not position-independent");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_asks_for_the_glibc_that_its_binary_needs() {
        let tags = |binary: &[u8]| ALL[1].wheel_tags(binary).join(".");
        assert_eq!(tags(b"\0/lib/ld-linux-aarch64.so.1\0GLIBC_2.30\0GLIBC_2.2.5\0"), "manylinux_2_30_aarch64");
        assert_eq!(tags(b"\0GLIBC_2.36\0"), "manylinux_2_17_aarch64.musllinux_1_1_aarch64");
        assert_eq!(ALL[4].wheel_tags(b"MZ"), ["win_amd64"]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_binary_at_a_fixed_address_is_refused() {
        let mut binary = std::fs::read(std::env::current_exe().unwrap()).unwrap();
        assert!(check_position_independence(&binary).is_ok());
        binary[16] = 2;
        assert!(check_position_independence(&binary).is_err());
    }
}
