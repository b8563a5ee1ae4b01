//! Which files the usual test runners pick up, going by their paths.

/// Words for a folder in which tests are put out of the way.
const PARKED: [&str; 14] = [
    "disabled",
    "skip",
    "skipped",
    "off",
    "old",
    "bak",
    "backup",
    "archive",
    "archived",
    "quarantine",
    "ignored",
    "broken",
    "failing",
    "attic",
];

/// `path` is from the project root.
pub fn is_in_suite(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let Some((stem, extension)) = name.rsplit_once('.').filter(|_| !name.starts_with(['.', '_'])) else { return false };
    let ends = |ends: &[&str]| ends.iter().any(|end| stem.ends_with(end));
    let has_name = match extension {
        "py" => stem.starts_with("test_") || ends(&["_test"]) || stem == "tests",
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => {
            ends(&[".test", ".spec", ".cy", "-spec", "_test"]) || folders.rsplit('/').next() == Some("__tests__")
        }
        "go" => ends(&["_test"]),
        "rs" => folders.split('/').any(|folder| folder == "tests"),
        "java" | "kt" | "cs" | "php" => ends(&["Test", "Tests", "IT"]),
        "rb" | "exs" => ends(&["_spec", "_test"]) || stem.starts_with("test_"),
        _ => false,
    };
    has_name && !folders.split('/').any(is_parked)
}

fn is_parked(folder: &str) -> bool {
    let folder = folder.to_ascii_lowercase();
    let mut words =
        folder.split(['.', '_', '-']).filter(|word| !matches!(*word, "" | "test" | "tests" | "spec" | "specs"));
    // `tests.bak` and `disabled` are such folders, while `backup_service` is a part of the program.
    let is_named_so = words.next().is_some_and(|word| PARKED.contains(&word)) && words.next().is_none();
    is_named_so || folder.starts_with(['.', '_']) && folder != "__tests__"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_picked_by_its_name_and_its_folders() {
        for path in [
            "tests/test_a.py",
            "a_test.go",
            "src/a.test.tsx",
            "x/__tests__/a.js",
            "tests/a.rs",
            "backup_service/ATest.java",
        ] {
            assert!(is_in_suite(path), "{path}");
        }
        for path in [
            "tests/test_a.py.off",
            "tests/_test_a.py",
            "a.test.skip.js",
            "tests.bak/test_a.py",
            "tests/disabled/test_a.py",
            "a.go",
        ] {
            assert!(!is_in_suite(path), "{path}");
        }
    }
}
