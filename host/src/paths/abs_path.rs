//! Absolute, normalised paths.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::syntax::path_pattern::Case;
use crate::text::UNKNOWN;

/// How a machine spells and compares paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Posix,
    /// POSIX spelling, in any letter case.
    Mac,
    /// Backslashes, drive letters, Git Bash's `/d/work`, and any letter case.
    Windows,
}

impl Style {
    pub fn of(root: &str) -> Self {
        if drive(root).is_some() || root.starts_with(r"\\") || cfg!(windows) {
            Self::Windows
        } else if cfg!(target_os = "macos") {
            Self::Mac
        } else {
            Self::Posix
        }
    }

    pub fn folds_case(self) -> bool {
        self != Self::Posix
    }

    pub fn case(self) -> Case {
        if self.folds_case() { Case::Folded } else { Case::Exact }
    }

    pub fn same_name(self, a: &str, b: &str) -> bool {
        self.case().same_name(a, b)
    }

    /// `text` with `/` as its only separator, and a Windows root as `C:/` or `//server/`.
    pub(super) fn respell(self, text: &str) -> Cow<'_, str> {
        if self != Self::Windows {
            return text.into();
        }
        let text = text.replace('\\', "/");
        let text = match ["//?/", "//./"].iter().find_map(|verbatim| text.strip_prefix(verbatim)) {
            Some(rest) => rest.strip_prefix("UNC/").map_or_else(|| rest.to_owned(), |share| format!("//{share}")),
            None => text,
        };
        let mounted = ["/cygdrive/", "/"].iter().find_map(|mount| text.strip_prefix(mount));
        match mounted.map(str::as_bytes) {
            Some([letter] | [letter, b'/', ..]) if letter.is_ascii_alphabetic() => {
                format!("{}:/{}", *letter as char, &mounted.unwrap_or_default()[1..]).into()
            }
            _ => text.into(),
        }
    }

    /// Windows ignores a name's trailing dots and spaces, and `name:stream` is part of `name`.
    pub(super) fn stored_name(self, name: &str) -> &str {
        if self != Self::Windows || name == "." || name == ".." {
            return name;
        }
        name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' '])
    }
}

fn drive(text: &str) -> Option<char> {
    match text.as_bytes() {
        [letter, b':', ..] if letter.is_ascii_alphabetic() => Some(letter.to_ascii_uppercase() as char),
        _ => None,
    }
}

/// A root (`/`, `C:/` or `//`) and names joined by `/`, without `.` or `..`.
///
/// A name may hold [`UNKNOWN`], which stands for any ordinary text, slashes included.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AbsPath(String);

impl AbsPath {
    /// `None` if `text` is relative.
    pub fn parse(text: &str, style: Style) -> Option<Self> {
        let spelt = style.respell(text);
        (spelt.starts_with('/') || style == Style::Windows && drive(&spelt).is_some())
            .then(|| Self("/".to_owned()).join(text, style))
    }

    /// A path of this machine. `None` if it is relative or not Unicode.
    pub fn from_os(path: &Path) -> Option<Self> {
        let text = path.to_str()?;
        Self::parse(text, Style::of(text))
    }

    /// A path of which nothing is known.
    pub fn unknown() -> Self {
        Self(format!("/{UNKNOWN}"))
    }

    /// Where `text` leads from this folder, going by its spelling alone.
    pub fn join(&self, text: &str, style: Style) -> Self {
        let spelt = style.respell(text);
        let (mut path, rest) = self.start_of(&spelt, style);
        path.0.reserve(rest.len() + 1);
        for name in rest.split('/') {
            path.step(style.stored_name(name));
        }
        path
    }

    /// The folder that a respelt path starts from, and the rest of the path.
    pub(super) fn start_of<'a>(&self, spelt: &'a str, style: Style) -> (Self, &'a str) {
        match drive(spelt).filter(|_| style == Style::Windows) {
            // `C:name` is relative to the current folder of drive C.
            Some(letter) if !spelt[2..].starts_with('/') && drive(&self.0) == Some(letter) => {
                (self.clone(), &spelt[2..])
            }
            Some(letter) => (Self(format!("{letter}:/")), &spelt[2..]),
            None if style == Style::Windows && spelt.starts_with("//") => (Self("//".to_owned()), spelt),
            None if spelt.starts_with('/') && drive(&self.0).is_some() => (Self(self.root().to_owned()), spelt),
            // A path that starts with an unknown part may well be absolute.
            None if spelt.starts_with(['/', UNKNOWN]) => (Self("/".to_owned()), spelt),
            None => (self.clone(), spelt),
        }
    }

    pub(super) fn step(&mut self, name: &str) {
        match name {
            "" | "." => {}
            // The unknown part may be many names deep, so `..` cannot be said to undo it.
            ".." if self.name().contains(UNKNOWN) => {
                self.pop();
                if !self.name().ends_with(UNKNOWN) {
                    self.step(UNKNOWN.encode_utf8(&mut [0; 4]));
                }
            }
            ".." => self.pop(),
            _ => {
                if !self.0.ends_with('/') {
                    self.0.push('/');
                }
                self.0.push_str(name);
            }
        }
    }

    fn pop(&mut self) {
        self.0.truncate(self.0.rfind('/').unwrap_or(0).max(self.root().len()));
    }

    /// The entry of this folder with exactly this name.
    pub fn child(&self, name: &str) -> Self {
        let mut child = Self(String::with_capacity(self.0.len() + 1 + name.len()));
        child.0.push_str(&self.0);
        child.step(name);
        child
    }

    pub fn parent(&self) -> Option<Self> {
        let mut parent = self.clone();
        parent.pop();
        (parent != *self).then_some(parent)
    }

    /// This path, its parent, and so on up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Whether it is longer than Linux takes. Going through each folder of such a path would take too long.
    pub fn is_too_long(&self) -> bool {
        self.0.len() > 4096
    }

    pub fn root(&self) -> &str {
        let length = if drive(&self.0).is_some() { 3 } else { 1 + usize::from(self.0.starts_with("//")) };
        self.0.get(..length).unwrap_or(&self.0)
    }

    /// The last name, or nothing at a root.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The part below `folder`, which is empty for the folder itself.
    pub fn below(&self, folder: &Self, style: Style) -> Option<&str> {
        let folder = folder.0.strip_suffix('/').unwrap_or(&folder.0);
        if !style.folds_case() || self.0.is_ascii() && folder.is_ascii() {
            let (start, rest) = self.0.split_at_checked(folder.len())?;
            let is_same = if style.folds_case() { start.eq_ignore_ascii_case(folder) } else { start == folder };
            return rest.strip_prefix('/').or(rest.is_empty().then_some(rest)).filter(|_| is_same);
        }
        let mut rest = self.0.as_str();
        for expected in folder.split('/') {
            let (name, after) = rest.split_once('/').unwrap_or((rest, ""));
            if !style.same_name(name, expected) {
                return None;
            }
            rest = after;
        }
        Some(rest)
    }

    pub fn is_within(&self, folder: &Self, style: Style) -> bool {
        self.below(folder, style).is_some()
    }

    pub fn is_known(&self) -> bool {
        !self.0.contains(UNKNOWN)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For what [`AbsPath::as_str`] gave.
    pub(super) fn from_own_text(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl AsRef<Path> for AbsPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&crate::text::line(&self.0, 4096))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(base: &str, text: &str) -> String {
        let style = Style::of(base);
        let path = AbsPath::parse(base, style).unwrap().join(&text.replace('§', &UNKNOWN.to_string()), style);
        path.as_str().replace(UNKNOWN, "§")
    }

    #[test]
    #[cfg(unix)]
    fn posix_spellings() {
        for (text, expected) in [
            ("./src//a.py", "/p/src/a.py"),
            ("docs/../src/", "/p/src"),
            ("../../..", "/"),
            ("//etc/x", "/etc/x"),
            (r"src\a.py", r"/p/src\a.py"),
            ("C:/x", "/p/C:/x"),
            ("§/x", "/§/x"),
            ("build/§/../x", "/p/build/§/x"),
        ] {
            assert_eq!(joined("/p", text), expected);
        }
    }

    #[test]
    fn windows_spellings() {
        for (text, expected) in [
            (r"src\a.py", "D:/work/src/a.py"),
            (r"d:\work\..\x", "D:/x"),
            ("/d/work/src", "D:/work/src"),
            ("/cygdrive/c", "C:/"),
            (r"\work\src", "D:/work/src"),
            ("D:src", "D:/work/src"),
            (r"\\?\D:\work\src", "D:/work/src"),
            (r"\\?\UNC\nas\share\x", "//nas/share/x"),
            (r"src. \a.py::$DATA", "D:/work/src/a.py"),
        ] {
            assert_eq!(joined(r"D:\work", text), expected);
        }
    }

    #[test]
    fn containment_goes_by_whole_names() {
        let path = |text| AbsPath::parse(text, Style::Posix).unwrap();
        assert_eq!(path("/p/src/a").below(&path("/p"), Style::Posix), Some("src/a"));
        assert_eq!(path("/p").below(&path("/"), Style::Posix), Some("p"));
        assert_eq!(path("/p/src-old").below(&path("/p/src"), Style::Posix), None);
        assert_eq!(path("/p").below(&path("/p/src"), Style::Posix), None);
        assert_eq!(path("/p/SRC").below(&path("/p/src"), Style::Posix), None);
        assert_eq!(path("/p/SRC").below(&path("/p/src"), Style::Mac), Some(""));
    }
}
