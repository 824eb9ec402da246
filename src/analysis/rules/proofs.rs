//! Rules that only `prove` can raise, since they rest on real writes.

use super::Rule;
use crate::analysis::model::RuleId;

pub(super) const RULES: &[Rule] = &[
    Rule {
        id: RuleId::ProveDisagrees,
        level: "error or warning",
        summary: "A real control plane did something other than what the definition predicts",
        explanation: "`prove` takes its verdict from what it observed. When that differs from what `check` reads \
            in the same definition, this finding says so and quotes the server. Trust the server.",
        check: |_, _| {},
    },
    Rule {
        id: RuleId::OperatorNotFollowing,
        level: "error or warning",
        summary: "A running operator does not follow a write through /scale",
        explanation: "`prove --object` scaled a real object, and its current count or its pods did not follow, or \
            something put the old count back. A count of zero that comes back as the default is a known form: a Go \
            field that is `int32` with `omitempty` loses the zero when the controller writes the object. Use `*int32`.",
        check: |_, _| {},
    },
];
