//! The git branches on which a policy holds.

use glob::Pattern;

use super::Instance;
use crate::fault::Fault;
use crate::paths::Head;
use crate::text;

const HELP: &str = "write branches' names or globs, such as [\"main\", \"release/*\"]";

#[derive(Clone, Debug, Default)]
pub struct Branches {
    /// Empty for all.
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

impl Branches {
    pub(super) fn read(instance: &Instance, typed: &[String]) -> Result<Self, Fault> {
        if typed.is_empty() {
            let fault = Fault::new("`branches` is empty, so the policy would hold nowhere", "remove the key");
            return Err(fault.at(instance.place(&["branches"])));
        }
        let mut branches = Self::default();
        for (index, whole) in typed.iter().enumerate() {
            let refuse = |why: &str| {
                let problem = format!("`{}` is not a glob on branches: {why}", text::line(whole, 200));
                Fault::new(problem, HELP).at(instance.place(&["branches", &index.to_string()]))
            };
            let (list, glob) = match whole.trim().strip_prefix('!') {
                Some(glob) => (&mut branches.excluded, glob),
                None => (&mut branches.included, whole.trim()),
            };
            if glob.is_empty() || glob.contains(|c: char| c.is_whitespace() || "~^:\\{".contains(c)) {
                return Err(refuse("no branch has such a name"));
            }
            let glob = glob.strip_prefix("refs/heads/").unwrap_or(glob);
            list.push(Pattern::new(glob).map_err(|error| refuse(error.msg))?);
        }
        Ok(branches)
    }

    /// One that is only known at run time may be any.
    pub fn include(&self, head: &Head) -> bool {
        match head {
            Head::Unknown => true,
            Head::Detached => self.included.is_empty(),
            Head::Branch(name) => {
                let lists = |globs: &[Pattern]| globs.iter().any(|glob| glob.matches(name));
                (self.included.is_empty() || lists(&self.included)) && !lists(&self.excluded)
            }
        }
    }
}
