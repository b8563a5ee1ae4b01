//! Components that want too much time, memory, stack or output, in their own code or in the host's.

use serde_json::json;

use super::guest::Guest;
use super::{Arena, assert_contained};

const SPIN: &str = "(loop (br 0))";
/// Fuel or time, whichever this machine reaches first.
const RAN_OUT: &str = "it ran out of";
const MEMORY: &str = "it went past its memory limit";
const TOO_MUCH_DATA: &str = "too much data is being copied";
const TOO_COSTLY: &str = "too costly to match";

fn endlessly(code: &str) -> Guest {
    Guest::judging(&format!("(loop {code} (br 0))"))
}

#[test]
fn a_harmless_guest_passes_so_each_failure_here_is_the_misbehaviour() {
    for component in [Guest::new().build(), Guest::new().build_around("(core module) (core instance (instantiate 0))")]
    {
        let arena = Arena::new(&component);
        arena.safe_call().expect("pass", &[]);
        assert!(!arena.guarded_call().text.contains("rogue"));
    }
}

#[test]
fn an_endless_loop_ends_wherever_it_is() {
    for place in ["ON-JUDGE", "ON-MANIFEST", "ON-VALIDATE"] {
        assert_contained(&Guest::new().with(place, SPIN).build(), RAN_OUT);
    }
    assert_contained(&Guest::new().with("ITEMS", &format!("(func $spin {SPIN}) (start $spin)")).build(), RAN_OUT);
    let after_returning = format!(r#"(func (export "cabi_post_judge") (param i32) {SPIN})"#);
    assert_contained(&Guest::new().with("ITEMS", &after_returning).build(), RAN_OUT);
    assert_contained(&Guest::judging("(call $f)").with("ITEMS", "(func $f (return_call $f))").build(), RAN_OUT);
}

#[test]
fn a_failed_policy_denies_a_safe_call_too() {
    Arena::new(&Guest::judging("unreachable").build()).safe_call().expect("fault", &["rogue", "it trapped"]);
}

#[test]
fn bulk_operations_pay_for_their_size() {
    let fill = "(memory.fill (i32.const 0x800000) (i32.const 1) (i32.const 0x4000000))";
    let guest = Guest::judging(&format!("(drop (memory.grow (i32.const 1024))) (loop {fill} (br 0))"));
    assert_contained(&guest.build(), RAN_OUT);
    let copy = endlessly("(table.copy (i32.const 0) (i32.const 1) (i32.const 199999))");
    assert_contained(&copy.with("ITEMS", "(table 200000 funcref)").build(), RAN_OUT);
    assert_contained(&endlessly("(drop (memory.grow (i32.const 0)))").build(), RAN_OUT);
}

#[test]
fn memory_and_tables_stop_growing() {
    let grow_and_use =
        "(memory.fill (i32.shl (memory.grow (i32.const 256)) (i32.const 16)) (i32.const 1) (i32.const 0x1000000))";
    assert_contained(&endlessly(grow_and_use).build(), MEMORY);
    let grow_table = endlessly("(drop (table.grow (ref.null func) (i32.const 10000)))");
    assert_contained(&grow_table.with("ITEMS", "(table 0 funcref)").build(), MEMORY);
    assert_contained(&Guest::new().with("ITEMS", "(memory 65536)").build(), MEMORY);
    assert_contained(&Guest::new().with("ITEMS", &"(table 200000 funcref)".repeat(2)).build(), MEMORY);
}

#[test]
fn memories_are_summed_and_counted() {
    assert_contained(&Guest::new().with("ITEMS", &"(memory 600)".repeat(5)).build(), MEMORY);
    assert_contained(&Guest::new().with("ITEMS", &"(memory 1)".repeat(90)).build(), "memory count too high");
    let instances =
        |module, count| format!("(core module {module}) {}", "(core instance (instantiate 0))".repeat(count));
    assert_contained(&Guest::new().build_around(&instances("(memory 600)", 5)), MEMORY);
    assert_contained(&Guest::new().build_around(&instances("", 300)), "instance count too high");
}

#[test]
fn deep_recursion_overflows_only_its_own_stack() {
    let guest = Guest::judging("(call $down)").with("ITEMS", "(func $down (call $down) (call $down))");
    assert_contained(&guest.build(), "it overflowed its stack");
}

#[test]
fn handles_are_limited_whoever_makes_them() {
    let own_resources = r#"
        (type $thing (resource (rep i32)))
        (core func $new (canon resource.new $thing))
        (core module $hoarder
          (import "" "new" (func $new (param i32) (result i32)))
          (func $hoard (loop (drop (call $new (i32.const 0))) (br 0)))
          (start $hoard))
        (core instance (instantiate $hoarder (with "" (instance (export "new" (func $new))))))"#;
    for component in
        [Guest::new().build_around(own_resources), endlessly("(drop (call $agent (local.get $event)))").build()]
    {
        let reply = Arena::new(&component).guarded_call();
        assert!(reply.text.contains("handle limit exceeded") || reply.text.contains(RAN_OUT), "{reply:?}");
    }
    assert_contained(&Guest::judging("(drop (call $agent (i32.const 77)))").build(), "unknown handle");
}

#[test]
fn huge_output_is_not_copied() {
    let megabytes = "(i32.const 0) (i32.const 0x600000)";
    assert_contained(&Guest::judging(&format!("(return (call $deny {megabytes}))")).build(), TOO_MUCH_DATA);
    assert_contained(&Guest::judging(&format!("(call $notify {megabytes})")).build(), TOO_MUCH_DATA);
    let manifest = format!("(return (call $string {megabytes}))");
    assert_contained(&Guest::new().with("ON-MANIFEST", &manifest).build(), TOO_MUCH_DATA);
}

#[test]
fn strings_that_share_their_bytes_each_count() {
    let guest = Guest::judging("(drop (call $path-set @aliased))").list("aliased", &"a".repeat(200_000), 20_000);
    assert_contained(&guest.build(), TOO_MUCH_DATA);
}

#[test]
fn a_flood_of_host_calls_ends() {
    for call in [
        "(call $input (local.get $event) (i32.const 0))",
        "(call $notify @word)",
        "(call $read-file @word (i32.const 0))",
        "(call $run @word (i32.const 0))",
        "(call $place @word (i32.const 0))",
    ] {
        assert_contained(&endlessly(call).text("word", "denywins").build(), RAN_OUT);
    }
}

#[test]
fn what_the_host_keeps_for_a_policy_counts_as_its_memory() {
    // Braces make 256 patterns of this one, and the host remembers every folder on the way to each.
    let deep = format!("{}/{}*", "{a,b}".repeat(8), "a/".repeat(1000));
    let guest = Guest::judging("(drop (call $contains (call $path-set @deep) @path))");
    assert_contained(&guest.list("deep", &deep, 1).text("path", "a").build(), MEMORY);
}

#[test]
fn patterns_that_are_slow_to_match_are_refused() {
    let (slow, path) = (format!("*{}b", "a".repeat(4000)), "a".repeat(200_000));
    let guest = Guest::judging("(drop (call $contains (call $path-set @slow) @path))");
    assert_contained(&guest.list("slow", &slow, 100).text("path", &path).build(), TOO_COSTLY);

    // Here each is quick enough, and no loop or function gives the sandbox a place to look at the time.
    let question = "(drop (call $contains (local.get $handle) @path))";
    let guest = Guest::judging(&format!("(local.set $handle (call $path-set @slow)) {}", question.repeat(2000)));
    let slow = format!("*{}?b", "a".repeat(500));
    assert_contained(&guest.list("slow", &slow, 10).text("path", &path[..1000]).build(), RAN_OUT);
}

#[test]
fn patterns_that_are_slow_to_parse_are_refused() {
    let braces = "{a}".repeat(1300) + &"{a,b}".repeat(8);
    let guest = Guest::judging("(call $check-pattern @braces (i32.const 0))").text("braces", &braces);
    assert_contained(&guest.build(), RAN_OUT);
    let declared = Guest::new().declaring("capabilities", json!({ "read": vec![braces; 100] }));
    assert_contained(&declared.build(), "patterns to read");
}

#[test]
fn a_large_set_searches_only_a_small_tree() {
    let guest = || {
        Guest::judging(
            "(call $accesses (local.get $event) (i32.const 0))
         (call $touched-by (call $path-set @many) (i32.load (i32.load (i32.const 0))) (i32.const 0))
         (if (i32.load8_u (i32.const 0)) (then (return (call $tell (i32.const 4)))))",
        )
    };
    let arena = Arena::new(&guest().list("many", "**/*.n?ne", 1000).build());
    arena.0.sh("mkdir few many; touch few/1; cd many; seq 5000 | xargs touch");
    arena.call("Bash", "rm -r few").expect("pass", &[]);
    // The answer is that the tree may hold a match, as it is for any tree too large to search.
    arena.call("Bash", "rm -r many").expect("deny", &["rogue denied this call.\nmany"]);
    // Patterns without wildcards need no search.
    arena.pin(&guest().list("many", "none", 10_000).build());
    arena.call("Bash", "rm -r many").expect("pass", &[]);
}
