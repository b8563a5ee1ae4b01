//! A list of paths that may run to a hundred thousand.

use std::rc::Rc;

use super::AbsPath;
use crate::packed::Packed;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathList(Option<Rc<Packed>>);

impl PathList {
    pub fn len(&self) -> usize {
        self.0.as_deref().map_or(0, Packed::len)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|packed| packed.iter())
    }

    pub fn iter(&self) -> impl Iterator<Item = AbsPath> {
        self.texts().map(AbsPath::from_own_text)
    }
}

impl FromIterator<AbsPath> for PathList {
    fn from_iter<T: IntoIterator<Item = AbsPath>>(paths: T) -> Self {
        let mut packed = Packed::default();
        paths.into_iter().for_each(|path| packed.push(path.as_str()));
        Self((!packed.is_empty()).then(|| packed.into()))
    }
}
