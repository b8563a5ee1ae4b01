//! Composes shell commands at random, from a seed.

type Choices = &'static [&'static str];

pub struct Grammar {
    /// `@F` is a file, `@N` a new name and `@D` a folder.
    pub actions: Choices,
    /// `@C` is a command, and `@Q` one in quotes.
    pub shapes: Choices,
    pub files: Choices,
    pub folders: Choices,
    pub new: Choices,
}

/// SplitMix64, so that a seed gives the same commands everywhere.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % count as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A number from the environment, for longer runs than the default.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// One of the ways to write a path as a word.
fn spelt(path: &str, random: &mut Random) -> String {
    let (start, end) = path.split_at(1 + random.below(path.len() - 1));
    match random.below(12) {
        0 => format!("\"$PWD/{path}\""),
        1 => format!("~/project/'{path}'"),
        2 => format!("'{start}'\"{end}\""),
        3 => format!("\"${{unset:-{path}}}\""),
        4 => format!("\"$(echo '{path}')\""),
        5 => format!("\"`v='{start}'; echo \"$v\"`{end}\""),
        6 => format!("./$'{path}'"),
        _ => path.replace(' ', "\\ "),
    }
}

impl Grammar {
    pub fn compose(&self, depth: usize, random: &mut Random) -> String {
        let template = random.pick(if depth == 0 { self.actions } else { self.shapes });
        let mut pieces = template.split('@');
        let start = pieces.next().unwrap().to_owned();
        pieces.fold(start, |command, piece| {
            let (kind, rest) = piece.split_at(1);
            let filling = match kind {
                "C" => self.compose(random.below(depth), random),
                "Q" => format!("'{}'", self.compose(random.below(depth), random).replace('\'', r"'\''")),
                "F" => spelt(random.pick(self.files), random),
                "D" => spelt(random.pick(self.folders), random),
                _ => spelt(random.pick(self.new), random),
            };
            command + &filling + rest
        })
    }
}
