//! The largest error in each binade, as SVG.

use anyhow::Result;
use std::fmt::Write;

const COLOURS: [&str; 4] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"];
const LEFT: f64 = 70.0;
const TOP: f64 = 60.0;
const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 300.0;
/// Powers of two. An error outside them is drawn at the edge.
const ERRORS: [f64; 2] = [-4.0, 24.0];

/// Negative inputs run leftwards from the middle.
fn x(is_negative: bool, biased_exponent: u32) -> f64 {
    let offset = f64::from(biased_exponent) / 512.0;
    LEFT + WIDTH * (0.5 + if is_negative { -offset } else { offset })
}

fn y(ulps: f64) -> f64 {
    let [low, high] = ERRORS;
    TOP + HEIGHT * (high - ulps.log2().clamp(low, high)) / (high - low)
}

/// `name` is an op's, so it needs no escaping.
pub fn svg(name: &str, curves: &[(String, Vec<(u32, f64)>)]) -> Result<String> {
    let (right, bottom) = (LEFT + WIDTH, TOP + HEIGHT);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 410" font-family="sans-serif" font-size="12">
<rect width="900" height="410" fill="white"/>
<text x="{LEFT}" y="22" font-size="15">{name}: largest error in ULP, for each power of two of the input</text>
"#
    );
    for power in (0..=24).step_by(4) {
        let (ulps, at) = (1 << power, y(f64::from(1 << power)));
        writeln!(svg, r#"<path d="M{LEFT} {at:.1}H{right}" stroke="gainsboro"/>"#)?;
        writeln!(
            svg,
            r#"<text x="{}" y="{:.1}" text-anchor="end">{ulps}</text>"#,
            LEFT - 6.0,
            at + 4.0
        )?;
    }
    for (sign, exponent) in
        ["-", ""].into_iter().flat_map(|sign| [63, 127, 191, 254].map(|it| (sign, it)))
    {
        let (at, input) = (x(sign == "-", exponent), f32::from_bits(exponent << 23));
        writeln!(svg, r#"<path d="M{at:.1} {TOP}V{bottom}" stroke="gainsboro"/>"#)?;
        writeln!(
            svg,
            r#"<text x="{at:.1}" y="{}" text-anchor="middle">{sign}{input:.0e}</text>"#,
            bottom + 18.0
        )?;
    }
    for (index, ((title, binades), colour)) in curves.iter().zip(COLOURS).enumerate() {
        let mut points: Vec<_> =
            binades.iter().map(|&(bits, ulps)| (x(bits > 255, bits & 255), y(ulps))).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let points = ir::join(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")), " ");
        writeln!(
            svg,
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>"#
        )?;
        writeln!(
            svg,
            r#"<text x="{}" y="45" fill="{colour}">{title}</text>"#,
            LEFT + 150.0 * index as f64
        )?;
    }
    Ok(svg + "</svg>\n")
}
