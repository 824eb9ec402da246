//! What a schema allows for a count.

/// The counts that a field's schema lets through.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bounds {
    pub(crate) minimum: Option<i64>,
    pub(crate) maximum: Option<i64>,
    pub(crate) multiple_of: Option<i64>,
    /// `enum`.
    pub(crate) choices: Option<Vec<i64>>,
}

impl Bounds {
    /// What both allow.
    pub(crate) fn and(self, other: Self) -> Self {
        let common_step = |(a, b): (i64, i64)| {
            (1..=b.min(1000))
                .filter_map(|times| a.checked_mul(times))
                .find(|step| step % b == 0)
        };
        Self {
            minimum: self.minimum.max(other.minimum),
            maximum: self.maximum.into_iter().chain(other.maximum).min(),
            multiple_of: self
                .multiple_of
                .zip(other.multiple_of)
                .and_then(common_step)
                .or(self.multiple_of.max(other.multiple_of)),
            choices: match (self.choices, other.choices) {
                (Some(own), Some(theirs)) => Some(
                    own.into_iter()
                        .filter(|count| theirs.contains(count))
                        .collect(),
                ),
                (own, theirs) => own.or(theirs),
            },
        }
    }

    /// All that either allows, and the counts between them too.
    pub(crate) fn or(self, other: Self) -> Self {
        let lowest = |it: &Self| {
            it.minimum
                .or_else(|| it.choices.as_ref()?.iter().copied().min())
        };
        Self {
            minimum: lowest(&self).min(lowest(&other)),
            maximum: self
                .highest()
                .zip(other.highest())
                .map(|(own, theirs)| own.max(theirs)),
            multiple_of: self
                .multiple_of
                .filter(|_| self.multiple_of == other.multiple_of),
            choices: self
                .choices
                .zip(other.choices)
                .map(|(own, theirs)| [own, theirs].concat()),
        }
    }

    pub(crate) fn highest(&self) -> Option<i64> {
        let chosen = || self.choices.as_ref()?.iter().copied().max();
        self.maximum.or_else(chosen)
    }

    /// The constraint that forbids `count`, in words.
    pub(crate) fn objection(&self, count: i64) -> Option<String> {
        if let Some(minimum) = self.minimum.filter(|&minimum| count < minimum) {
            return Some(format!("at least {minimum}"));
        }
        if let Some(maximum) = self.maximum.filter(|&maximum| count > maximum) {
            return Some(format!("at most {maximum}"));
        }
        let misses = |step: &i64| count.checked_rem(*step).is_some_and(|rest| rest != 0);
        if let Some(step) = self.multiple_of.filter(misses) {
            return Some(format!("only multiples of {step}"));
        }
        let choices = self
            .choices
            .as_ref()
            .filter(|choices| !choices.contains(&count))?;
        let listed: Vec<String> = choices.iter().map(i64::to_string).collect();
        Some(format!("only {}", listed.join(", ")))
    }

    /// The count that it allows, if there is just one.
    pub(crate) fn only_count(&self) -> Option<i64> {
        match self.choices.as_deref() {
            Some(&[only]) => Some(only),
            _ => self.maximum.filter(|&most| self.minimum == Some(most)),
        }
    }

    pub(crate) fn allows(&self, count: i64) -> bool {
        self.objection(count).is_none()
    }

    /// A count in the range that the schema forbids, the ends first.
    pub(crate) fn first_forbidden(&self, low: i64, high: i64) -> Option<i64> {
        // Between allowed ends, a gap shows within one more step than there are choices.
        let steps = self.choices.as_ref().map_or(0, Vec::len) + 2;
        [high, low]
            .into_iter()
            .chain((low..=high).take(steps))
            .find(|&count| !self.allows(count))
    }

    /// Other counts near `current` to try in a dry run. A pruned write reads back as 0, so a
    /// probe for 0 would always pass.
    pub(crate) fn neighbours_of(&self, current: i64) -> Vec<i64> {
        let usable = |&count: &i64| {
            count > 0 && count <= i32::MAX.into() && count != current && self.allows(count)
        };
        let step = self.multiple_of.unwrap_or(1);
        let near = [step, step.saturating_mul(2), step.saturating_neg()];
        let near: Vec<i64> = near
            .into_iter()
            .map(|by| current.saturating_add(by))
            .filter(usable)
            .collect();
        if !near.is_empty() {
            return near;
        }
        let further = self
            .choices
            .iter()
            .flatten()
            .chain(&self.minimum)
            .chain(&self.maximum);
        further.copied().filter(usable).take(3).collect()
    }
}
