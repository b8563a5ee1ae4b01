;; A policy that passes every call. A test fills in the parts in capitals.
(module
  (import "denywins:policy/facts@1.0.0" "[method]event.agent" (func $agent (param i32) (result i32)))
  (import "denywins:policy/facts@1.0.0" "[method]event.input" (func $input (param i32 i32)))
  (import "denywins:policy/facts@1.0.0" "[method]event.accesses" (func $accesses (param i32 i32)))
  (import "denywins:policy/facts@1.0.0" "[method]agent.matches" (func $matches (param i32 i32 i32) (result i32)))
  (import "denywins:policy/facts@1.0.0" "[constructor]path-set" (func $path-set (param i32 i32) (result i32)))
  (import "denywins:policy/facts@1.0.0" "[method]path-set.contains" (func $contains (param i32 i32 i32) (result i32)))
  (import "denywins:policy/facts@1.0.0" "[method]path-set.touched-by" (func $touched-by (param i32 i32 i32)))
  (import "denywins:policy/facts@1.0.0" "check-path-pattern" (func $check-pattern (param i32 i32 i32)))
  (import "denywins:policy/facts@1.0.0" "place" (func $place (param i32 i32 i32)))
  (import "denywins:policy/host@1.0.0" "notify" (func $notify (param i32 i32)))
  (import "denywins:policy/host@1.0.0" "read-file" (func $read-file (param i32 i32 i32)))
  (import "denywins:policy/host@1.0.0" "run" (func $run (param i32 i32 i32)))
  (import "denywins:policy/host@1.0.0" "[method]outcome.output" (func $output (param i32 i32)))
  IMPORTS

  ;; The host's results go to address 0 and ours to 32. Texts start at 64, and the heap at 7 MiB.
  (memory (export "memory") 128)
  (global $heap (mut i32) (i32.const 0))
  ITEMS

  (func (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
    (i32.add (i32.const 0x700000) (global.get $heap))
    (global.set $heap (i32.and (i32.const 0x7fff8) (i32.add (global.get $heap) (i32.add (local.get $size) (i32.const 8))))))

  (func $string (param i32 i32) (result i32)
    (i32.store (i32.const 36) (local.get 0))
    (i32.store (i32.const 40) (local.get 1))
    (i32.const 36))
  (func $verdict (param i32 i32 i32) (result i32)
    (i32.store (i32.const 32) (local.get 0))
    (drop (call $string (local.get 1) (local.get 2)))
    (i32.const 32))
  (func $pass (result i32) (call $verdict (i32.const 0) (i32.const 0) (i32.const 0)))
  (func $approve (result i32) (call $verdict (i32.const 1) (i32.const 0) (i32.const 0)))
  (func $rewrite (param i32 i32) (result i32) (call $verdict (i32.const 2) (local.get 0) (local.get 1)))
  (func $deny (param i32 i32) (result i32) (call $verdict (i32.const 4) (local.get 0) (local.get 1)))
  ;; Denies with a string that the host left at this address.
  (func $tell (param i32) (result i32) (call $deny (i32.load (local.get 0)) (i32.load offset=4 (local.get 0))))

  (func (export "manifest") (result i32) ON-MANIFEST (call $string @manifest))
  (func (export "validate") (param i32 i32) (result i32) ON-VALIDATE (i32.const 56))
  (func (export "canaries") (param i32 i32 i32) (result i32) unreachable)
  (func (export "judge") (param i32 i32) (param $event i32) (result i32) (local $handle i32) ON-JUDGE (call $pass)))
