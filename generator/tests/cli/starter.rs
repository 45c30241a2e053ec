//! `add-op` for a name that has no spec.

use crate::scratch::{PICK, Scratch};

#[test]
fn a_starter_asks_for_its_formula_and_is_sound_once_it_has_one() {
    let scratch = Scratch::new();
    assert!(scratch.succeed(&["add-op", "swish"]).stdout.contains("Wrote specs/new/swish.toml"));
    assert!(scratch.fail(&["add-op", "swish"]).contains("missing key `formula`"));
    let starter = scratch.read("specs/new/swish.toml");
    scratch.write(
        "specs/new/swish.toml",
        &starter.replace("# formula", "formula").replace("# torch", "torch"),
    );
    scratch.succeed(&["check", "swish"]);
}

#[test]
fn like_copies_a_neighbour_and_never_overwrites() {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.succeed(&["add-op", "pluck", "--like", "pick"]);
    assert_eq!(scratch.read("specs/test/pluck.toml"), PICK);
    assert!(scratch.fail(&["add-op", "pluck", "--like", "pick"]).contains("never overwrites"));
    assert!(scratch.fail(&["add-op", "other", "--like", "pikc"]).contains("did you mean `pick`?"));
}

#[test]
fn a_clash_is_warned_of() {
    let scratch = Scratch::with_spec("pick_one", PICK);
    assert!(
        scratch
            .succeed(&["add-op", "gather"])
            .stderr
            .contains("`pick_one` already defines ttnn.gather")
    );
    assert!(scratch.succeed(&["add-op", "pickone"]).stderr.contains("is close to `pick_one`"));
}

#[test]
fn a_name_is_never_a_path() {
    for name in ["/outside", "Upper", "self", ""] {
        assert!(Scratch::new().fail(&["add-op", name]).contains("cannot name an op"));
    }
    assert!(Scratch::new().fail(&["add-op", "../outside"]).contains("is not DIALECT.OP"));
}

#[test]
fn without_ttnn_each_command_says_how_to_get_it() {
    let scratch = Scratch::with_spec("pick", PICK);
    for arguments in
        [&["probe", "pick"][..], &["audit"], &["starters"], &["audit", "--python", "none"]]
    {
        assert!(scratch.fail(arguments).contains("opsmith setup"));
    }
    assert!(scratch.fail(&["probe", "pikc"]).contains("did you mean `pick`?"));
    let outcome = scratch.succeed(&["add-op", "softshrink", "--python", "false"]);
    assert!(outcome.stderr.contains("opsmith setup"), "{}", outcome.stderr);
    assert!(scratch.read("specs/new/softshrink.toml").contains("Say in one sentence"));
}
