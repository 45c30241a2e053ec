//! Each file under `valid/` goes through the passes on its first line, and each under `invalid/`
//! gives the error on its first line.

#[test]
fn files_get_their_verdicts() {
    dialect::testing::files(&generated::dialects::registry(), "tests".as_ref());
}
