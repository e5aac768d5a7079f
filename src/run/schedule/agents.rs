//! The run's agents, and which of them takes which item.

use crate::tasks::board::Entry;

#[derive(Default)]
pub struct Agents {
    pub slots: Vec<AgentSlot>,
}

/// Runs one launch at a time.
pub struct AgentSlot {
    pub name: String,
    pub busy: bool,
    /// False once the user has asked for fewer agents.
    pub wanted: bool,
    /// The group of its last item.
    pub group: Option<String>,
    /// Its last launch was over before anyone could have read its claim.
    pub quick: bool,
}

impl Agents {
    pub fn set_wanted(&mut self, names: Vec<String>) {
        self.slots.iter_mut().for_each(|slot| slot.wanted = names.contains(&slot.name));
        for name in names {
            if self.slots.iter().all(|slot| slot.name != name) {
                self.slots.push(AgentSlot { name, busy: false, wanted: true, group: None, quick: false });
            }
        }
    }

    pub fn wanted(&self) -> usize {
        self.slots.iter().filter(|slot| slot.wanted).count()
    }

    pub fn any_busy(&self) -> bool {
        self.slots.iter().any(|slot| slot.busy)
    }

    pub fn first_free(&self) -> Option<usize> {
        self.slots.iter().position(|slot| slot.wanted && !slot.busy)
    }

    /// An agent gets the item that it claimed for itself, else one of its last group, else one
    /// of a group that no other agent is in.
    pub fn match_up<'b>(&self, candidates: &[Entry<'b>]) -> Option<(Entry<'b>, usize)> {
        let free = || self.slots.iter().enumerate().filter(|(_, slot)| slot.wanted && !slot.busy);
        let claimant =
            |entry: &Entry<'b>| if entry.spec().shares_tracker() { entry.claimed_by() } else { None };
        let is_busy = |name: &str| self.slots.iter().any(|slot| slot.busy && slot.name == name);
        let open = || candidates.iter().copied().filter(|entry| !claimant(entry).is_some_and(is_busy));
        let own_claim = open().find_map(|entry| {
            let name = claimant(&entry)?;
            free().find(|(_, slot)| slot.name == name).map(|(slot, _)| (entry, slot))
        });
        let same_group = || {
            open().find_map(|entry| {
                let group = entry.group()?;
                free().find(|(_, slot)| slot.group.as_deref() == Some(group)).map(|(slot, _)| (entry, slot))
            })
        };
        let unowned = |entry: &Entry<'b>| {
            entry
                .group()
                .is_none_or(|group| self.slots.iter().all(|slot| slot.group.as_deref() != Some(group)))
        };
        own_claim
            .or_else(same_group)
            .or_else(|| Some((open().find(unowned).or_else(|| open().next())?, self.first_free()?)))
    }
}
