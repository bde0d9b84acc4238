//! Mangled, huge and deeply nested calls get a verdict, on a small stack.

use sealtrail_policy::{Decision, Policy};
use serde_json::json;

use crate::{decide, packs, policy};

const PIECES: &[&str] = &[
    "'", "\"", "`", "$(", ")", "(", "((", "${", "}", "{", "\\", "\n", ";", "|", "&", "<<E\n", "<(", ">", " ", "é",
    "🍎", "=", "$'\\x", "*", "[", "]", ",", "..", "/", "~", "-", "$", "@", ":", " do ", " done", "case ", "f() ", "\0",
    "%", "#",
];

#[test]
fn mutated_calls_never_panic() {
    let rounds = std::env::var("SEALTRAIL_FUZZ_ROUNDS").map_or(15_000, |rounds| rounds.parse().unwrap());
    let (policy, seeds) = (policy(""), packs::lines(".txt"));
    let mut state = 0x5eed_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let mut stopped = 0;
    for _ in 0..rounds {
        let (tool, mut args) = packs::call(&seeds[below(seeds.len())]);
        for value in args.as_object_mut().into_iter().flat_map(|args| args.values_mut()) {
            let Some(mut text) = value.as_str().map(str::to_owned) else { continue };
            for _ in 0..=below(4) {
                let start = text.floor_char_boundary(below(text.len() + 1));
                let end = text.floor_char_boundary(start + below(4));
                let piece = if below(8) == 0 { &seeds[below(seeds.len())] } else { PIECES[below(PIECES.len())] };
                text.replace_range(start..end, piece);
            }
            *value = text.into();
        }
        stopped += usize::from(decide(&policy, &tool, args).decision.stops());
    }
    assert!(stopped > 0 && stopped < rounds);
}

#[test]
fn deep_nesting_asks() {
    let policy = policy("");
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("\"${a:-", "}\""),
        ("$((", "))"),
        ("cat <(", ")"),
        ("if a; then ", "; fi"),
        ("case a in a) ", ";; esac"),
        ("a=(", ")"),
        ("f() ", ""),
        ("sudo ", ""),
        ("eval ", ""),
        ("xargs ", ""),
        ("ssh host ", ""),
        ("find -exec ", ""),
        ("python ", ""),
        ("bash <<E\n", ""),
    ] {
        let command = format!("{}ls{}", open.repeat(5000), close.repeat(5000));
        assert_eq!(on_a_small_stack(&policy, &command), Decision::Ask, "{open}");
    }
}

#[test]
fn a_command_that_multiplies_itself_asks() {
    let policy = policy("");
    let functions: String = (0..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}; ", n + 1)).collect();
    for command in [
        format!("a=x; {}", "a=$a$a; ".repeat(64)),
        format!("echo {}", "{a,b}".repeat(64)),
        format!("echo {}", "{a,b}''".repeat(64)),
        format!("{}ls{}", "for a in 1 2 3 4; do ".repeat(20), "; done".repeat(20)),
        format!("{functions} f0"),
        format!("echo x > a; {}", "cat a a > a; ".repeat(64)),
        "echo 'sh a' > a; sh a".to_owned(),
    ] {
        assert_eq!(on_a_small_stack(&policy, &command), Decision::Ask, "{command:.40}");
    }
}

#[test]
fn a_large_document_is_read_to_its_end() {
    let policy = policy("");
    let document =
        format!("cat > notes.md <<E\n{}E\n", "Some notes on `date`.\n".repeat(10) + &"x y z\n".repeat(175_000));
    assert_eq!(on_a_small_stack(&policy, &document), Decision::Allow);
    assert_eq!(on_a_small_stack(&policy, &format!("{document}rm -rf ~")), Decision::Deny);
}

#[test]
fn long_and_nested_sql_keeps_its_meaning() {
    let policy = policy("");
    let nested = format!("{}a{}", "(".repeat(5000), ")".repeat(5000));
    for filter in [nested, format!("{}a", "a + ".repeat(240)), format!("{}a", "not ".repeat(240))] {
        assert_eq!(on_a_small_stack(&policy, &format!("psql -c 'delete from t where {filter} = 1'")), Decision::Allow);
        assert_eq!(on_a_small_stack(&policy, &format!("psql -c 'update t set a = {filter}'")), Decision::Ask);
    }
}

/// The signer's threads have this much.
#[cfg(test)]
fn on_a_small_stack(policy: &Policy, command: &str) -> Decision {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        let decide = || decide(policy, "Bash", json!({ "command": command })).decision;
        thread.spawn_scoped(scope, decide).unwrap().join().unwrap()
    })
}
