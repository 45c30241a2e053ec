//! The plot and the worst errors, for the review page.

use super::{Subject, plot};
use anyhow::{Context, Result};
use model::Model;
use serde_json::{Value, json};

pub fn summary(model: &Model, name: &str) -> Result<Value> {
    let subject = Subject::new(model, name, sfpu::Chip::Wormhole)?;
    let (mut curves, mut rows) = (Vec::new(), Vec::new());
    for (title, format, approx) in subject.modes() {
        let sweep = subject.sweep(format, approx, &subject.params);
        let worst =
            sweep.worst(subject.path.domain).context("`domain` holds none of the inputs")?;
        let bound = subject.bound(format).filter(|_| !approx);
        rows.push(json!({
            "title": title,
            "ulps": format!("{:.2}", worst.ulps),
            "input": number(worst.input.into()),
            "pcc": format!("{:.7}", sweep.pcc(subject.path.domain)),
            "bound": bound.map(|bound| bound.to_string()).unwrap_or_default(),
            "verdict": if subject.holds(&sweep, format) { "ok" } else { "failed" },
        }));
        curves.push((title, sweep.by_binade()));
    }
    let domain = match subject.path.domain.map(|end| end.is_finite().then_some(end)) {
        [Some(low), Some(high)] => format!("inputs from {} to {}", number(low), number(high)),
        [Some(low), None] => format!("inputs from {} up", number(low)),
        [None, Some(high)] => format!("inputs up to {}", number(high)),
        [None, None] => "all finite inputs".to_owned(),
    };
    Ok(json!({ "none": "", "svg": plot::svg(name, &curves)?, "rows": rows, "domain": domain }))
}

fn number(value: f64) -> String {
    let is_plain = value == 0.0 || (1e-4..1e7).contains(&value.abs());
    if is_plain { (value as f32).to_string() } else { format!("{:e}", value as f32) }
}
