//! Expands wildcards against the real tree.

use super::files::Files;
use super::state::Options;
use super::{Analysis, choices, partial, wildcard};
use crate::effects::{Choice, ChosenBy, CommandId};
use crate::paths::{AbsPath, FileKind};
use crate::text::UNKNOWN;

impl Analysis<'_> {
    /// Notes that `pattern` matched these paths. `command` expanded it, if the shell did not.
    pub fn choose_by_glob(&mut self, cwd: &AbsPath, pattern: &str, paths: &[String], command: Option<CommandId>) {
        let names: Vec<_> = pattern.trim_end_matches('/').split('/').collect();
        let plain = names.iter().take_while(|name| !wildcard::has_wildcard(name));
        let folder = cwd.join(&plain.map(|name| wildcard::unescape(name) + "/").collect::<String>(), self.style());
        let last = names.last().and_then(|name| choices::selective(name));
        let choice = Choice { by: ChosenBy::Glob, folder, names: last.into_iter().collect(), command };
        self.choices.add(paths.iter().map(String::as_str), &choice.into());
    }
}

impl Files<'_> {
    /// The paths that `pattern` matches, spelt as it spells them. Where they cannot be listed, one
    /// path with unknown parts. `**` always crosses folders, as it does in zsh.
    pub fn glob(&mut self, cwd: &AbsPath, pattern: &str, options: Options) -> Vec<String> {
        let found = partial::is_known(pattern).then(|| self.matching(cwd, pattern, options)).flatten();
        found.unwrap_or_else(|| vec![blurred(pattern)])
    }

    fn matching(&mut self, cwd: &AbsPath, pattern: &str, options: Options) -> Option<Vec<String>> {
        let folds = options.nocaseglob;
        // Each is empty or ends in a slash, until the last name is added.
        let mut paths = vec![String::new()];
        let mut names = pattern.split('/').peekable();
        let mut is_verified = true;
        while let Some(name) = names.next() {
            let slash = if names.peek().is_some() { "/" } else { "" };
            if !wildcard::has_wildcard(name) {
                paths.iter_mut().for_each(|path| *path += &(wildcard::unescape(name) + slash));
                is_verified = name.is_empty() && is_verified;
                continue;
            }
            let name = if folds { name.to_lowercase() } else { name.to_owned() };
            let mut pending = std::mem::take(&mut paths);
            while let Some(folder) = pending.pop() {
                let real = Some(self.resolve(cwd, &folder, true)).filter(AbsPath::is_known)?;
                if name == "**" && !slash.is_empty() {
                    paths.push(folder.clone());
                }
                for entry in self.list(&real, 1)?.iter() {
                    if entry.name.starts_with('.') && !name.starts_with('.') && !options.dotglob {
                        continue;
                    }
                    let path = || format!("{folder}{}", entry.name);
                    if name == "**" {
                        paths.extend(slash.is_empty().then(path));
                        pending.extend((entry.kind == FileKind::Folder).then(|| path() + "/"));
                        continue;
                    }
                    let lowered = folds.then(|| entry.name.to_lowercase());
                    let is_folder = || match entry.kind {
                        FileKind::Symlink => self.kind(&self.resolve(cwd, &path(), true)) == Some(FileKind::Folder),
                        kind => kind == FileKind::Folder,
                    };
                    if wildcard::matches(&name, lowered.as_deref().unwrap_or(&entry.name))
                        && (slash.is_empty() || is_folder())
                    {
                        paths.push(path() + slash);
                    }
                }
            }
            is_verified = true;
        }
        paths.retain(|path| !path.is_empty() && (is_verified || self.kind(&self.resolve(cwd, path, false)).is_some()));
        paths.sort_unstable();
        Some(paths)
    }
}

/// `pattern` with an unknown part in place of its wildcards.
pub fn blurred(pattern: &str) -> String {
    let blur = |name: &str| {
        let start = name.find(['*', '?', '[', '(']).filter(|_| wildcard::has_wildcard(name));
        let Some(start) = start else { return wildcard::unescape(name) };
        let end = name.rfind(['*', '?', ']', ')']).map_or(name.len(), |last| last + 1).max(start);
        let stem = name[..start].trim_end_matches(['!', '@', '+']);
        wildcard::unescape(&format!("{stem}{UNKNOWN}{}", &name[end..]))
    };
    let path = pattern.split('/').map(blur).collect::<Vec<_>>().join("/");
    // A wildcard never makes a path absolute.
    if path.starts_with(UNKNOWN) && !pattern.starts_with(UNKNOWN) { format!("./{path}") } else { path }
}
