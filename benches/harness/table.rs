//! The results, as a markdown table.

/// One line of the table.
#[derive(Default)]
pub struct Line {
    work: String,
    ours: String,
    baseline: String,
    ratio: String,
    peer: String,
    target: String,
    is_met: Option<bool>,
    /// What a target is held against, and its unit.
    figure: (f64, &'static str),
}

impl Line {
    /// Two times in seconds. The figure is their ratio.
    pub fn against(work: &str, ours: f64, baseline_name: &str, baseline: f64) -> Self {
        Self::ratio(work, time(ours), format!("{baseline_name}: {}", time(baseline)), ours / baseline)
    }

    pub fn ratio(work: &str, ours: String, baseline: String, ratio: f64) -> Self {
        let (work, figure) = (work.into(), (ratio, "×"));
        Self { work, ours, baseline, ratio: format!("{}×", digits(ratio)), figure, ..Self::default() }
    }

    /// A figure with no baseline. `unit` starts with a space if it needs one.
    pub fn alone(work: &str, figure: f64, unit: &'static str) -> Self {
        let ours = format!("{}{unit}", digits(figure));
        Self { work: work.into(), ours, figure: (figure, unit), ..Self::default() }
    }

    pub fn failed() -> Self {
        Self { work: "Not measured".into(), target: "any".into(), is_met: Some(false), ..Self::default() }
    }

    pub fn at_most(self, target: f64) -> Self {
        self.aim("≤", target, f64::le)
    }

    pub fn under(self, target: f64) -> Self {
        self.aim("<", target, f64::lt)
    }

    pub fn aim(self, sign: &str, target: f64, holds: fn(&f64, &f64) -> bool) -> Self {
        let (figure, unit) = self.figure;
        Self { target: format!("{sign} {target}{unit}"), is_met: Some(holds(&figure, &target)), ..self }
    }

    /// ralphy's figure, in the unit of this line's.
    pub fn peer(self, figure: Option<f64>) -> Self {
        let peer = figure.map(|figure| format!("{}{}", digits(figure), self.figure.1));
        Self { peer: peer.unwrap_or_default(), ..self }
    }

    pub fn is_missed(&self) -> bool {
        self.is_met == Some(false)
    }
}

pub fn render(lines: &[(&str, Line)]) -> String {
    let mut table = String::from("| Row | Work | ralph | Baseline | Ratio | Target | ralphy |\n");
    table += "|---|---|---|---|---|---|---|\n";
    for (row, Line { work, ours, baseline, ratio, peer, target, is_met, .. }) in lines {
        let verdict = is_met.map_or("none", |is_met| if is_met { ", met" } else { ", **missed**" });
        table +=
            &format!("| `{row}` | {work} | {ours} | {baseline} | {ratio} | {target}{verdict} | {peer} |\n");
    }
    table
}

fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", digits(seconds * 1000.0)) } else { format!("{} s", digits(seconds)) }
}

/// Three significant digits; a count stays as it is.
fn digits(figure: f64) -> String {
    let decimals =
        if figure.fract() == 0.0 { 0.0 } else { (2.0 - figure.abs().log10().floor()).clamp(0.0, 3.0) };
    format!("{figure:.*}", decimals as usize)
}
