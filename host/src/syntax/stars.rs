//! Globs whose only wildcard is `*`, which is any text.

/// Whether a name fits a glob whose only wildcard is `*`.
pub fn fits(glob: &str, name: &str) -> bool {
    let Some((start, after)) = glob.split_once('*') else { return glob == name };
    let (middle, end) = after.rsplit_once('*').unwrap_or(("", after));
    let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between
        .and_then(|between| middle.split('*').try_fold(between, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}
