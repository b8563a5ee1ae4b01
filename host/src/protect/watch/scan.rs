//! Walks the guarded paths of one checkout.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use crate::paths::{AbsPath, Progress};
use crate::protect::guarded::Ground;

/// Tools leave these wherever they run.
const BY_PRODUCTS: [&str; 4] = [".pyc", ".pyo", ".DS_Store", ".coverage"];

pub(super) struct Scan<'s> {
    pub ground: &'s Ground,
    /// The files and folders that need no look.
    pub skipped: &'s HashSet<AbsPath>,
    pub entries_left: usize,
    /// The folders that were passed over, as holding nobody's work.
    pub spared: Vec<AbsPath>,
}

impl Scan<'_> {
    /// Shows `visit` each guarded file, symlink and folder. False if there are too many.
    pub fn run(&mut self, mut visit: impl FnMut(&AbsPath, &Metadata)) -> bool {
        let set = &self.ground.set;
        let mut starts = Vec::from_iter(set.starts().filter(|start| self.ground.is_direct(start)));
        starts.sort();
        starts.dedup();
        let (mut pending, mut seen): (Vec<(PathBuf, AbsPath)>, _) = (Vec::new(), HashSet::new());
        for start in starts.into_iter().filter(|start| start.ancestors().all(|above| !self.skipped.contains(&above))) {
            let (Ok(found), progress) = (fs::symlink_metadata(start), set.progress_at(start)) else { continue };
            if progress == Progress::Covered {
                visit(start, &found);
            }
            if found.is_dir() && progress != Progress::Apart {
                seen.insert(start.clone());
                pending.push((Path::new(start.as_str()).to_owned(), start.clone()));
            }
        }
        while let Some((place, folder)) = pending.pop() {
            let is_inside = set.progress_at(&folder) == Progress::Covered;
            let is_uniform = is_inside && !set.exclusion_below(&folder);
            for entry in fs::read_dir(place).into_iter().flatten().flatten() {
                let Some(left) = self.entries_left.checked_sub(1) else { return false };
                self.entries_left = left;
                let path = folder.child(&entry.file_name().to_string_lossy());
                let progress = if is_uniform { Progress::Covered } else { set.progress_at(&path) };
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let is_by_product = || !is_folder && BY_PRODUCTS.iter().any(|end| path.name().ends_with(end));
                if progress == Progress::Apart || self.skipped.contains(&path) || is_by_product() {
                    continue;
                } else if is_folder && (is_inside || progress == Progress::Above) && self.ground.spares(&path) {
                    self.spared.push(path);
                    continue;
                }
                if progress == Progress::Covered
                    && let Ok(found) = entry.metadata()
                {
                    visit(&path, &found);
                }
                if is_folder && !seen.contains(&path) {
                    pending.push((entry.path(), path));
                }
            }
        }
        true
    }
}
