//! A list of texts in one allocation. It takes half the memory of a vector of strings, and far less time to build.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextList {
    text: String,
    /// Where each ends in `text`. The limits on input keep that far below 4 GiB.
    ends: Vec<u32>,
}

impl TextList {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.ends.push(self.text.len() as u32);
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        let start = |index: usize| index.checked_sub(1).map_or(0, |before| self.ends[before] as usize);
        (0..self.len()).map(move |index| &self.text[start(index)..start(index + 1)])
    }

    pub fn contains(&self, text: &str) -> bool {
        self.iter().any(|own| own == text)
    }

    pub fn ends_with(&self, last: &Self) -> bool {
        last.len() <= self.len() && self.iter().rev().zip(last.iter().rev()).all(|(own, other)| own == other)
    }
}

impl<T: AsRef<str>> FromIterator<T> for TextList {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut list = Self::default();
        texts.into_iter().for_each(|text| list.push(text.as_ref()));
        list
    }
}

impl Serialize for TextList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for TextList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

/// A text that is only copied if it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Borrowed<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

impl<'de> Visitor<'de> for TextList {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of strings")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut texts: A) -> Result<Self, A::Error> {
        while let Some(Borrowed(text)) = texts.next_element()? {
            self.push(&text);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_keep_their_bounds_through_json() {
        let texts = ["", "a\"b\n", "é\0", "", "c"];
        let json = serde_json::to_string(&TextList::from_iter(texts)).unwrap();
        assert_eq!(json, serde_json::to_string(&texts).unwrap());
        let list: TextList = serde_json::from_str(&json).unwrap();
        assert_eq!(Vec::from_iter(list.iter()), texts);
        assert!(list.ends_with(&TextList::from_iter(["", "c"])));
        assert!(!list.ends_with(&TextList::from_iter(["é\0c"])));
        assert!(!TextList::from_iter(["c"]).ends_with(&list));
    }
}
