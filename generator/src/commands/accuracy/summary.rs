//! The plot and the worst errors, for the review page.

use super::{Subject, plot};
use crate::model::Model;
use anyhow::{Context, Result};
use serde_json::{Value, json};

pub fn summary(model: &Model, name: &str) -> Result<Value> {
    let subject = Subject::new(model, name)?;
    let (mut curves, mut rows) = (Vec::new(), Vec::new());
    for (title, format, approx) in subject.modes() {
        let sweep = subject.sweep(format, approx, &subject.params);
        let worst =
            sweep.worst(subject.path.domain).context("`domain` holds none of the inputs")?;
        let bound = subject.bound(format).filter(|_| !approx);
        rows.push(json!({
            "title": title,
            "ulps": format!("{:.2}", worst.ulps),
            "input": format!("{:?}", worst.input),
            "pcc": format!("{:.7}", sweep.pcc(subject.path.domain)),
            "bound": bound.map(|bound| bound.to_string()).unwrap_or_default(),
            "verdict": if subject.holds(&sweep, format) { "ok" } else { "failed" },
        }));
        curves.push((title, sweep.by_binade()));
    }
    let domain = format!("{:?}", subject.path.domain);
    Ok(json!({ "none": "", "svg": plot::svg(name, &curves)?, "rows": rows, "domain": domain }))
}
