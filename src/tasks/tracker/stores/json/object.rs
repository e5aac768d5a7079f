//! A JSON object with the place of each member, so that one can be changed and the rest kept.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::tasks::tracker::lines::range;
use crate::tasks::tracker::splice::Splices;

pub struct Object<'a> {
    /// The whole file, of which every `&str` here is a slice.
    file: &'a str,
    pub text: &'a str,
    /// Keys in their quotes, and values.
    members: Vec<(&'a str, &'a str)>,
}

struct Members<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0.push((key.get(), value.get()));
        }
        Ok(self)
    }
}

impl<'a> Object<'a> {
    pub fn parse(file: &'a str, text: &'a str) -> serde_json::Result<Self> {
        Ok(Self { file, text, members: serde_json::from_str::<Members>(text)?.0 })
    }

    /// Of repeated keys the last counts, as it does for other readers.
    fn position(&self, key: &str) -> Option<usize> {
        self.members.iter().rposition(|(quoted, _)| quoted[1..quoted.len() - 1] == *key)
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.position(key).map(|at| self.members[at].1)
    }

    /// Keys without their quotes, and values.
    pub fn members(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.members.iter().map(|&(quoted, value)| (&quoted[1..quoted.len() - 1], value))
    }

    /// The spaces before the last member.
    pub fn gap(&self) -> &'a str {
        self.members.last().map_or("", |(key, _)| gap_before(self.file, key))
    }

    /// Replaces, adds or (for `None`) removes a member. Removing undoes adding exactly.
    pub fn set(&self, key: &str, value: Option<&str>, splices: &mut Splices) {
        let span = |part: &str| -> Range<usize> { range(self.file, part) };
        match (self.position(key), value, self.members.last()) {
            (Some(at), Some(value), _) => splices.replace(span(self.members[at].1), value),
            (None, Some(value), Some((_, last))) => {
                splices.insert(span(last).end, format!(",{}\"{key}\": {value}", self.gap()));
            }
            (Some(0), None, _) => {
                let (key, value) = self.members[0];
                let end = self.members.get(1).map_or(span(value).end, |(next, _)| span(next).start);
                splices.replace(span(key).start..end, "");
            }
            (Some(at), None, _) => {
                splices.replace(span(self.members[at - 1].1).end..span(self.members[at].1).end, "");
            }
            (None, ..) => {}
        }
    }
}

/// The entries of a list, or `None` if this is not one.
pub fn entries(list: &str) -> Option<Vec<&str>> {
    let entries: Vec<&RawValue> = serde_json::from_str(list).ok()?;
    Some(entries.into_iter().map(RawValue::get).collect())
}

pub fn gap_before<'a>(file: &'a str, part: &str) -> &'a str {
    let before = &file[..range(file, part).start];
    &before[before.trim_end().len()..]
}
