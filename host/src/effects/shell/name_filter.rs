//! The globs with which a search is told which files to take and which to pass over.

use super::braces;
use super::partial::base_name;

/// See [`Target`](crate::paths::Target).
#[derive(Clone, Debug, Default)]
pub struct NameFilter {
    pub names: Vec<String>,
    pub skipped: Vec<String>,
}

impl NameFilter {
    /// Globs as ripgrep takes them, where a leading `!` excludes.
    pub fn of_globs<'g>(globs: impl IntoIterator<Item = &'g str>) -> Self {
        let mut filter = Self::default();
        for glob in globs {
            match glob.strip_prefix('!') {
                Some(excluded) => filter.skip(excluded),
                None => filter.take(glob),
            }
        }
        filter
    }

    /// A later glob that takes files overrules the earlier ones that skip them.
    pub fn take(&mut self, glob: &str) {
        self.skipped.retain(|skipped| skipped.ends_with('/'));
        self.names
            .extend(braces::of_text(&base_name(glob).replace("**", "*")).into_iter().filter(|name| !name.is_empty()));
    }

    /// Passes over files and folders of a name. With a final `/`, only folders.
    pub fn skip(&mut self, glob: &str) {
        let glob = glob.trim_start_matches("**/");
        let folder = glob.strip_suffix("/**").or(glob.strip_suffix('/'));
        self.skip_folders(folder.unwrap_or(glob));
        if folder.is_none() {
            self.skip_files(glob);
        }
    }

    pub fn skip_files(&mut self, glob: &str) {
        self.skipped.extend(is_name(glob).then(|| glob.to_owned()));
    }

    pub fn skip_folders(&mut self, glob: &str) {
        let glob = glob.trim_end_matches('/');
        self.skipped.extend(is_name(glob).then(|| format!("{glob}/")));
    }
}

/// False for a glob on a whole path. Such a glob skips nothing here, so we may report more reads than happen.
fn is_name(glob: &str) -> bool {
    !glob.is_empty() && glob.chars().all(|c| c.is_alphanumeric() || "._-*?@+".contains(c))
}
