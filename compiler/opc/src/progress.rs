use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on stderr, which shows only on a terminal and clears itself.
pub fn bar(label: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {elapsed} {wide_msg}");
    ProgressBar::new(steps as u64)
        .with_style(style.expect("the template is valid"))
        .with_prefix(label)
        .with_finish(ProgressFinish::AndClear)
}
