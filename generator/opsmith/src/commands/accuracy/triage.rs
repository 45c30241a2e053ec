//! Why a kernel is over its bound. The causes come in the order of tt-emule's bring-up guide.

use super::Subject;
use anstream::println;
use sfpu::accuracy::Format;
use sfpu::{Pattern, Source};

/// The share of results that are roughly right, if only the approximation is at fault.
const MOSTLY: f64 = 0.9;
const ROUGHLY: f64 = 0.02;

pub fn print(subject: &Subject, failed: &[Format]) {
    let (swapped, state) = (parameter_order(subject, failed[0]), state(subject));
    let is_explained = swapped.is_some() || state.is_some();
    let findings = [
        ("signature", signature(subject)),
        ("approximation", approximation(subject, failed[0]).filter(|_| !is_explained)),
        ("parameter order", swapped),
        ("state", state),
        ("dtype", dtype(subject, failed)),
    ];
    println!("\nCauses, in the order to try them");
    for (cause, finding) in &findings {
        println!("  {cause:<16} {}", finding.as_deref().unwrap_or("no sign of it"));
    }
    match findings.iter().find(|(_, finding)| finding.is_some()) {
        Some((cause, _)) => println!("Likely cause: {cause}"),
        None => println!("Likely cause: the formula computes another function"),
    }
}

fn signature(Subject { op, kernel, .. }: &Subject) -> Option<String> {
    let params = kernel.api.params.iter().enumerate();
    let read: Vec<_> = params
        .filter(|(at, _)| kernel.program.reads(Source::Param(*at)))
        .map(|(_, it)| &it.name)
        .collect();
    let lost = op.signature.attrs.iter().find(|attr| !read.contains(&&attr.name))?;
    Some(format!("the attribute `{}` does not reach the formula", lost.name))
}

fn approximation(subject: &Subject, format: Format) -> Option<String> {
    let (sweep, domain) = (subject.sweep(format, false, &subject.params), subject.path.domain);
    let is_near = |actual: f32, expected: f64| {
        (f64::from(actual) - expected).abs() <= ROUGHLY * expected.abs()
    };
    let near = sweep.within(domain).filter(|it| it.ulps <= 1.0 || is_near(it.actual, it.expected));
    let share = near.count() as f64 / sweep.within(domain).count() as f64;
    let bound = subject.bound(format)?;
    let over = || sweep.within(domain).filter(|point| point.ulps > bound).map(|point| point.input);
    let (low, high) = (over().reduce(f32::min)?, over().reduce(f32::max)?);
    (share >= MOSTLY).then(|| {
        format!(
            "most results are near, but {} from {low:?} to {high:?} are over: check the coefficients and splits there",
            over().count()
        )
    })
}

fn parameter_order(subject: &Subject, format: Format) -> Option<String> {
    let params = &subject.kernel.api.params;
    let mut pairs =
        (0..params.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let (first, second) = pairs.find(|&(first, second)| {
        let mut swapped = subject.params.clone();
        swapped.swap(first, second);
        subject.holds(&subject.sweep(format, false, &swapped), format)
    })?;
    Some(format!(
        "the bound holds with `{}` and `{}` exchanged",
        params[first].name, params[second].name
    ))
}

fn state(subject: &Subject) -> Option<String> {
    let read = match subject.kernel.pattern {
        Pattern::Seeded => "`random`",
        Pattern::Running => "`carry` or `first`",
        _ => return None,
    };
    Some(format!("the formula reads {read}, so each result depends on those before it"))
}

fn dtype(subject: &Subject, failed: &[Format]) -> Option<String> {
    let (passed, _) = subject.path.max_ulp.iter().find(|(format, _)| !failed.contains(format))?;
    Some(format!("{} is within its bound: check what depends on `dst32`", passed.name()))
}
