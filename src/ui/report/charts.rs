//! The geometry of the page's two charts. Positions are percentages, so they fit any width.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::Report;
use super::plan::RunSpan;
use crate::model::item::Usage;
use crate::model::launch::LaunchRecord;
use crate::model::text;
use crate::ui::view::Tone;

#[derive(Serialize)]
pub struct Tick {
    at: f64,
    label: String,
}

#[derive(Serialize)]
pub struct Lane {
    agent: String,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    x: f64,
    width: f64,
    tone: Tone,
    /// The item's place in the report, to link to.
    item: usize,
    label: String,
    tip: String,
}

#[derive(Serialize)]
pub struct Curve {
    title: &'static str,
    /// An SVG path in a box of 100 by 100.
    path: String,
    levels: Vec<Tick>,
    limit: Option<Tick>,
}

pub struct Charts<'a> {
    pub report: &'a Report,
}

impl Charts<'_> {
    fn percent(&self, time: Duration) -> f64 {
        rounded((time.as_secs_f64() * 1e5 / self.report.millis.max(1) as f64).min(100.0))
    }

    /// The time between runs takes no room.
    fn place(&self, at: DateTime<Utc>) -> f64 {
        let spent = |run: &RunSpan| text::between(run.started, at).min(Duration::from_millis(run.millis));
        self.percent(self.report.runs.iter().map(spent).sum())
    }

    pub(super) fn time_ticks(&self) -> Vec<Tick> {
        const SECONDS: [f64; 18] = [
            0.1, 0.2, 0.5, 1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900., 1800., 3600., 7200.,
            21600.,
        ];
        let total = self.report.millis as f64 / 1e3;
        let step = SECONDS
            .into_iter()
            .find(|step| total / step <= 6.0)
            .unwrap_or((total / 518_400.0).ceil() * 86_400.0);
        let tick = |number: u64| Duration::from_millis(number * (step * 1e3) as u64);
        let tick = |number| Tick {
            at: self.percent(tick(number)),
            label: humantime::format_duration(tick(number)).to_string(),
        };
        (0..=6).map(tick).filter(|tick| tick.at < 95.0).collect()
    }

    pub(super) fn lanes(&self) -> Vec<Lane> {
        let mut lanes: BTreeMap<_, Vec<Bar>> = BTreeMap::new();
        for (item, row) in self.report.items.iter().enumerate() {
            for launch in &row.launches {
                lanes.entry(text::natural(&launch.agent)).or_default().push(self.bar(item, launch));
            }
        }
        lanes.into_iter().map(|((.., agent), bars)| Lane { agent: agent.into(), bars }).collect()
    }

    fn bar(&self, item: usize, launch: &LaunchRecord) -> Bar {
        let x = self.place(launch.started);
        let width = rounded((launch.finished.map_or(100.0, |end| self.place(end)) - x).max(0.2));
        // About a character to each percent of the chart at its usual width.
        let names = [text::join([launch.item.label(), &launch.stage], " "), launch.item.label().into()];
        let label = names.into_iter().find(|name| name.chars().count() as f64 * 0.72 + 1.0 <= width);
        let tip = format!(
            "{} {} [{}]\n{}",
            launch.what(),
            launch.result(),
            launch.who(),
            text::line(&launch.title, 100)
        );
        Bar { x, width, tone: launch.tone(), item, label: label.unwrap_or_default(), tip }
    }

    /// Cost over time, or tokens if no launch told its cost.
    pub(super) fn curve(&self) -> Option<Curve> {
        match (self.report.spend.cost_usd, self.report.spend.tokens()) {
            (Some(cost), _) if cost > 0.0 => {
                Some(self.rising("Cost", "cost_usd", |usage| usage.cost_usd.unwrap_or(0.0), text::dollars))
            }
            (_, Some(1..)) => Some(self.rising(
                "Tokens",
                "tokens",
                |usage| usage.tokens() as f64,
                |sum| text::tokens(sum as u64),
            )),
            _ => None,
        }
    }

    fn rising(
        &self,
        title: &'static str,
        limit: &str,
        amount: fn(&Usage) -> f64,
        show: fn(f64) -> String,
    ) -> Curve {
        let ended = self
            .report
            .launches()
            .into_iter()
            .filter_map(|launch| Some((launch.finished?, amount(&launch.usage))));
        let mut ended: Vec<_> = ended.collect();
        ended.sort_by_key(|(at, _)| *at);
        let total: f64 = ended.iter().map(|(_, amount)| amount).sum();
        // A limit far above the curve would flatten it.
        let limit = self.report.limit_on_all(limit).filter(|each| each.value <= total * 4.0);
        let step = round_step(limit.map_or(total, |limit| limit.value.max(total)) / 4.0);
        let height = |sum: f64| rounded(100.0 - sum * 100.0 / (step * 4.0));
        let (mut path, mut sum) = ("M0 100".to_owned(), 0.0);
        for (at, amount) in ended {
            sum += amount;
            path += &format!("H{}V{}", self.place(at), height(sum));
        }
        let level = |value| Tick { at: height(value), label: show(value) };
        let levels = (0..=4).map(|number| level(step * f64::from(number))).collect();
        Curve { title, path: path + "H100", levels, limit: limit.map(|limit| level(limit.value)) }
    }
}

/// The least of 1, 2, 3, 5 and 10 times a power of ten that is `least` or more.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.max(1e-4).log10().floor());
    [1.0, 2.0, 3.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0) * power
}

fn rounded(percent: f64) -> f64 {
    (percent * 100.0).round() / 100.0
}
