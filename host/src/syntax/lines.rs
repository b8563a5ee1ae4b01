//! The lines that one text has and another lacks.

use std::collections::HashMap;

/// Lines that follow one another, with the number of the first.
pub type Passage = (u32, String);

/// The lines of `new` that `old` lacks, wherever they stood in it. `first` is the number of `new`'s
/// first line. If that is 0, for unknown, so are all numbers.
pub fn new_lines(old: &str, new: &str, first: u32) -> Vec<Passage> {
    let mut kept: HashMap<&str, usize> = HashMap::new();
    old.lines().for_each(|line| *kept.entry(line).or_default() += 1);
    let (mut passages, mut goes_on) = (Vec::<Passage>::new(), false);
    for (offset, line) in (0..).zip(new.split_inclusive('\n')) {
        let was_there = kept.get_mut(line.trim_end_matches('\n')).filter(|count| **count > 0).map(|count| *count -= 1);
        match passages.last_mut() {
            _ if was_there.is_some() => {}
            Some((_, text)) if goes_on => text.push_str(line),
            _ => passages.push((if first == 0 { 0 } else { first + offset }, line.to_owned())),
        }
        goes_on = was_there.is_none();
    }
    passages
}
