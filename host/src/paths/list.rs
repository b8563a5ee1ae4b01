//! A list of paths that may run to a hundred thousand, in half the memory of a vector.

use std::rc::Rc;

use super::AbsPath;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathList(Option<Rc<Packed>>);

#[derive(Debug, Default, PartialEq, Eq, Hash)]
struct Packed {
    text: String,
    /// Where each path ends in `text`.
    ends: Vec<usize>,
}

impl PathList {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |packed| packed.ends.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|packed| {
            let starts = std::iter::once(&0).chain(&packed.ends);
            starts.zip(&packed.ends).map(|(start, end)| &packed.text[*start..*end])
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = AbsPath> {
        self.texts().map(AbsPath::from_own_text)
    }
}

impl FromIterator<AbsPath> for PathList {
    fn from_iter<T: IntoIterator<Item = AbsPath>>(paths: T) -> Self {
        let mut packed = Packed::default();
        for path in paths {
            packed.text.push_str(path.as_str());
            packed.ends.push(packed.text.len());
        }
        Self((!packed.ends.is_empty()).then(|| packed.into()))
    }
}
