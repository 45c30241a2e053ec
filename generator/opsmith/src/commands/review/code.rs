//! Source text as highlighted HTML.

use regex_lite::Regex;
use std::sync::LazyLock;

/// A longer line is data, such as a dense constant.
const MAX_HIGHLIGHTED_BYTES: usize = 2000;

const STRING: &str = r#"(?<string>"(?:[^"\\]|\\.)*")"#;
const NUMBER: &str = r"(?<digit>\b\d[\w.]*)";
const CALL: &str = r"(?<function>\b[a-z_]\w*)\(|(?<struct>\b[A-Z]\w*)";

/// The extensions of a language's files, and its tokens. Each group is named after a class of the page.
static LANGUAGES: LazyLock<[(&[&str], Regex); 4]> = LazyLock::new(|| {
    let tokens = |parts: &[&str]| Regex::new(&parts.join("|")).expect("the patterns are valid");
    let keywords = |words: &str| format!(r"(?<keyword>\b(?:{})\b)", words.replace(' ', "|"));
    let mlir = r#"(?<comment>//.*)|(?<function>"\w+\.[\w.]+"|@\w+)|(?<reference>%[\w#]+)|(?<attribute>[#!][\w.]+)|(?<struct>\b(?:tensor|memref)<[\w?]*)"#;
    let of_mlir = keywords(r"module func\.\w+ return private attributes array dense");
    let of_c = keywords(
        "as auto const else enum false fn for if impl in let match mod mut namespace pub return self \
         static struct table true union use void",
    );
    let of_python = keywords(
        "and as def elif else False for from if import in is lambda None not or return True",
    );
    [
        (&["mlir"], tokens(&[mlir, STRING, &of_mlir, NUMBER])),
        (
            &["rs", "cpp", "h", "fbs"],
            tokens(&[r"(?<comment>//.*)|(?<attribute>#\w+|#\[.*)", STRING, &of_c, CALL, NUMBER]),
        ),
        (&["py"], tokens(&["(?<comment>#.*)", STRING, &of_python, CALL, NUMBER])),
        (
            &["toml", "lock", "verdicts", "json"],
            tokens(&[
                r"(?<comment>#.*)|(?<struct>^\[.*\]$)|(?<attribute>\b\w+) =",
                STRING,
                &keywords("true false"),
                NUMBER,
            ]),
        ),
    ]
});

/// One entry for each of `lines`, which are of a file with that `extension`.
pub fn highlighted(lines: &[&str], extension: &str) -> Vec<String> {
    let tokens = LANGUAGES.iter().find(|(extensions, _)| extensions.contains(&extension));
    let line = |line: &&str| match tokens.filter(|_| line.len() <= MAX_HIGHLIGHTED_BYTES) {
        Some((_, tokens)) => with_classes(line, tokens),
        None => escaped(line),
    };
    lines.iter().map(line).collect()
}

fn with_classes(line: &str, tokens: &Regex) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for found in tokens.captures_iter(line) {
        let mut classes = tokens.capture_names().flatten();
        let Some((class, token)) = classes.find_map(|it| Some((it, found.name(it)?))) else {
            continue;
        };
        html += &escaped(&line[done..token.start()]);
        html += &format!(r#"<span class="{class}">{}</span>"#, escaped(token.as_str()));
        done = token.end();
    }
    html + &escaped(&line[done..])
}

/// The inside of a `<pre>` with numbered lines.
pub fn listing(text: &str, extension: &str) -> String {
    let lines = highlighted(&text.lines().collect::<Vec<_>>(), extension);
    lines.iter().map(|line| format!("<span class=\"line\">{line}\n</span>")).collect()
}

pub fn escaped(text: &str) -> String {
    let mut html = Vec::new();
    tera::escape_html(text, &mut html).expect("a Vec takes any bytes");
    String::from_utf8_lossy(&html).into_owned()
}
