//! A list of paths that may run to a hundred thousand. Of each, it keeps only what differs from the one before.

use std::rc::Rc;

use super::AbsPath;
use crate::text_list::TextList;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathList(Option<Rc<Differences>>);

#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Differences {
    /// How many bytes each path shares with the start of the one before.
    shared: Vec<u16>,
    rests: TextList,
}

impl PathList {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |paths| paths.shared.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = AbsPath> {
        let differences = self.0.iter().flat_map(|paths| paths.shared.iter().zip(paths.rests.iter()));
        differences.scan(String::new(), |text, (shared, rest)| {
            text.truncate(usize::from(*shared));
            text.push_str(rest);
            Some(AbsPath::from_own_text(text))
        })
    }
}

impl FromIterator<AbsPath> for PathList {
    fn from_iter<T: IntoIterator<Item = AbsPath>>(paths: T) -> Self {
        let (mut list, mut last) = (Differences::default(), None);
        for path in paths {
            let pairs = last.as_ref().map_or("", AbsPath::as_str).bytes().zip(path.as_str().bytes());
            let same = pairs.take(u16::MAX.into()).take_while(|(a, b)| a == b).count();
            let shared = path.as_str().floor_char_boundary(same);
            list.shared.push(shared as u16);
            list.rests.push(&path.as_str()[shared..]);
            last = Some(path);
        }
        Self((!list.shared.is_empty()).then(|| list.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_come_back_as_they_went_in() {
        let long = "/x".repeat(40_000);
        let texts = ["/\u{F8FF}", "/a/b", "/a/b", "/a", "/a/é", "/a/è/c", &long, &format!("{long}/y"), "/"];
        let paths = texts.map(AbsPath::from_own_text);
        assert_eq!(Vec::from_iter(PathList::from_iter(paths.clone()).iter()), paths);
        assert!(PathList::from_iter([]).is_empty());
    }
}
