//! The object that the operator is to scale, and what is said about it.

use std::collections::HashSet;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;

use super::creation::Source;
use super::plan::Subject;
use super::scaling::Written;
use super::session::Scene;
use super::{Error, complaints};
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, NotChecked, Resource, one_line};
use crate::analysis::workload::following::Observation;
use crate::commands::prove::follow::{Follower, Resets};
use crate::commands::prove::hpa::Range;
use crate::sandbox::{Log, Mark, RequestMark};

/// Its steps are in [`settling`](super::settling), [`scaling`](super::scaling),
/// [`disrupting`](super::disrupting) and [`selecting`](super::selecting).
pub(super) struct TestObject<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) subject: &'a Subject<'a>,
    pub(super) follower: Follower<'a>,
    pub(super) source: Source<'a>,
    /// The desired count now.
    pub(super) count: i64,
    pub(super) range: Range,
    pub(super) rests_at_zero: bool,
    /// As it was when it had settled.
    pub(super) settled: Observation,
    /// From then on.
    pub(super) resets: Option<Resets>,
    /// What came of the write while the operator was down.
    pub(super) written: Option<Result<Written, Error>>,
    pub(super) began: StepStart,
    pub(super) not_checked: Vec<NotChecked>,
}

/// How things stood when the present step began.
pub(super) struct StepStart {
    pub(super) time: Instant,
    pub(super) log: Mark,
    pub(super) requests: RequestMark,
    /// The keys of those in its status and its events.
    pub(super) complaints: HashSet<String>,
}

impl TestObject<'_> {
    pub(super) async fn begin_a_step(&mut self) -> Result<(), Error> {
        let known = self.own_complaints().await?;
        self.began = StepStart {
            time: Instant::now(),
            log: self.scene.log.end(),
            requests: self.scene.end_of_requests()?,
            complaints: known.iter().map(|it| complaints::key(it)).collect(),
        };
        Ok(())
    }

    /// A change to this count is no reset.
    pub(super) fn expect(&mut self, count: i64) {
        self.resets.iter_mut().for_each(|it| it.expect(count));
    }

    /// Objects in other namespaces may have the same names.
    pub(super) fn may_be_about_its_namespace(&self, line: &str) -> bool {
        !self.scene.has_several_subjects
            || complaints::mentions(line, self.follower.target.namespace())
    }

    /// The warning events of its namespace.
    pub(super) async fn warnings(&self) -> Result<Vec<Value>, Error> {
        let target = &self.follower.target;
        let events = Resource::namespaced(GroupKind::new("", "Event"), "v1", "events");
        let (events, query) = (target.beside(events), [("fieldSelector", "type=Warning")]);
        let listed = target
            .connection
            .list(&events, &query, |it| Some(it.clone()));
        Ok(listed.await?.items)
    }

    /// The operator's panics and its errors about this object, and the warnings beside it.
    pub(super) async fn errors(&self) -> Vec<String> {
        let scene = self.scene;
        let mut logged = complaints::in_log(&scene.log.since(self.began.log));
        // A panic seldom says which object it is about, and every operator meets conflicts.
        let name = &self.follower.target.key.name;
        logged.retain(|it| {
            let is_named = complaints::mentions(&it.line, name)
                || complaints::mentions_a_child_of(&it.line, name);
            (is_named || it.is_panic)
                && self.may_be_about_its_namespace(&it.line)
                && !is_a_conflict(&it.line)
        });
        logged.sort_by_key(|it| !it.is_panic);
        // They only add to the account of a step that has failed already.
        let events = self.warnings().await.unwrap_or_default();
        let events = events.iter().filter(|it| {
            // Its time is cut to the second.
            let times = ["lastTimestamp", "eventTime"].map(|key| it.time_at(&[key]));
            let age = times
                .into_iter()
                .flatten()
                .max()
                .map(|it| Timestamp::now().duration_since(it));
            age.is_none_or(|age| age.as_secs_f64() <= self.began.time.elapsed().as_secs_f64() + 1.0)
                && !["HorizontalPodAutoscaler", "IPAddress"]
                    .iter()
                    .any(|kind| it["involvedObject"]["kind"] == *kind)
                && !is_a_conflict(&it.message())
        });
        let events = events.map(|event| {
            let [kind, name] = ["kind", "name"].map(|it| event.string_at(&["involvedObject", it]));
            let said = Log::excerpt(&scene.log.secrets().mask(&one_line(&event.message())));
            format!("event on {kind}/{name}: {said}")
        });
        complaints::each_once(logged.into_iter().map(|it| it.gist).chain(events))
    }
}

fn is_a_conflict(text: &str) -> bool {
    text.contains("the object has been modified")
}
