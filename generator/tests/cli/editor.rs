//! What editors and shells use. `tests/oracles/test_editor.py` gives the schemas to Taplo.

use crate::scratch::{PICK, Scratch, edited};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::process::Command;

fn mistakes(scratch: &Scratch) -> Vec<Value> {
    let outcome = scratch.run(&["check", "--message-format", "json"]);
    assert_eq!(outcome.status, Some(i32::from(!outcome.stdout.is_empty())));
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn json_has_each_mistake_with_its_place() {
    assert_eq!(mistakes(&Scratch::with_spec("pick", PICK)), [] as [Value; 0]);
    let wrong = edited(PICK, "\"take(input,", "\"/* é */ take(inpt,").replace('\n', "\r\n");
    let [mistake] = &mistakes(&Scratch::with_spec("pick", &wrong))[..] else { panic!() };
    let at = |column| json!({ "line": 10, "column": column });
    assert_eq!(
        mistake["span"],
        json!({ "file": "specs/test/pick.toml", "start": at(25), "end": at(29) })
    );
    assert_eq!(mistake["message"], "unknown name `inpt`");
    assert_eq!(mistake["help"], "did you mean `input`?");
    assert!(mistake["rendered"].as_str().unwrap().starts_with("error: unknown name"));
}

#[test]
fn the_schemas_offer_the_choices_that_check_takes() {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.succeed(&["generate"]);
    let mut pending: Vec<Value> = ["op", "types"]
        .map(|it| {
            serde_json::from_str(&scratch.read(&format!("generated/editor/{it}.schema.json")))
                .unwrap()
        })
        .to_vec();
    let mut offered = BTreeSet::new();
    while let Some(node) = pending.pop() {
        let names = Value::as_array(&node["enum"]).into_iter().flatten().filter_map(Value::as_str);
        offered.insert(format!("expected one of: {}", ir::join(BTreeSet::from_iter(names), ", ")));
        pending.extend(node.as_array().into_iter().flatten().cloned());
        pending.extend(node.as_object().into_iter().flat_map(|it| it.values().cloned()));
    }
    let wrong = edited(PICK, "dtypes = [\"ui32\"]", "layout = \"?\", memory = \"?\"");
    let wrong = edited(
        &wrong,
        "cpp = \"int8_t\" }, \"index\"]",
        "only = \"?\" }, \"index\"]\nreturns = \"?\"",
    );
    let tile = "[llk]\nformula = \"input\"\nparams = [{ name = \"a\", lane = \"?\" }]";
    scratch.spec("pick", &format!("custom = \"?\"\n{wrong}{tile}"));
    scratch.write(
        "specs/types.toml",
        &format!("{}\n[cpp.Odd]\nform = \"?\"", scratch.read("specs/types.toml")),
    );
    let found = mistakes(&scratch);
    let helps: Vec<_> = found.iter().filter_map(|mistake| mistake["help"].as_str()).collect();
    assert_eq!(helps.len(), 7, "{found:#?}");
    helps.iter().for_each(|&help| assert!(offered.contains(help), "no schema has: {help}"));
}

#[test]
fn taplo_settings_that_someone_wrote_are_kept() {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.write(".taplo.toml", "# Mine.\n");
    scratch.succeed(&["generate"]);
    assert_eq!(scratch.read(".taplo.toml"), "# Mine.\n");
}

#[test]
fn bash_completes_commands_specs_and_values() {
    let scratch = Scratch::with_spec("pick", PICK);
    scratch.write("completions.bash", &scratch.succeed(&["completions", "bash"]).stdout);
    let completed = |words: &str| {
        let script = format!(
            "source completions.bash; COMP_WORDS=(opsmith {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             $(complete -p opsmith | grep -o '_clap\\w*') opsmith \"${{COMP_WORDS[-1]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let output =
            Command::new("bash").args(["-c", &script]).current_dir(scratch.path("")).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert_eq!(completed("rev"), "review\n");
    assert_eq!(completed("try pi"), "pick\n");
    assert_eq!(completed("review pi"), "pick\n");
    assert_eq!(completed("try pick --emit py"), "python\n");
}
