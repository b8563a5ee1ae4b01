#![no_main]

use denywins_sdk::{Policy, Verdict, testing};

libfuzzer_sys::fuzz_target!(|sql: &str| {
    let policy: sql_policy::ReadonlySql = testing::configured("{}").unwrap();
    for dialect in [Some("postgres"), Some("mysql"), Some("sqlite"), None] {
        let passes =
            |sql: &str| policy.before_tool(&testing::sql(sql, dialect), &testing::main_agent()) == Verdict::Pass;
        // SQLite and MySQL run nothing after a comment that is never closed.
        let may_end_in_comment = dialect != Some("postgres") && sql.contains("/*");
        // Any other text that only reads ends outside any quote or comment, so it cannot hide what follows.
        assert!(!passes(sql) || may_end_in_comment || !passes(&format!("{sql}\n;\nDELETE FROM t")), "{dialect:?}");
    }
});
