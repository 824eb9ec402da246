//! Writes a value through each of the three paths, and sees whether `/scale` gives it back.

use serde_json::Value;

use super::test_object::TestObject;
use crate::analysis::model::{
    Failure, FieldPath, PathOutcome, PerPath, Refusal, Step, StepOutcome,
};
use crate::commands::prove::hpa::Range;
use crate::commands::prove::refusal::OrRefused;
use crate::commands::prove::runner::{Runner, StepResult};
use crate::commands::prove::sample;
use crate::sandbox::Error;

/// The label of the pods that the HPA step makes.
pub(super) const LABEL: (&str, &str) = ("app", "proof");
const ONE_COUNT: &str = "the schema allows no other count above zero";

pub(super) struct RoundTrip {
    pub(super) paths: PerPath<PathOutcome>,
    /// Counts that the server accepts. The object is left at the low one.
    pub(super) range: OrRefused<Range>,
    /// Set if the schema allows other counts, and the server refused them all.
    pub(super) counts_refused: Option<Refusal>,
}

impl RoundTrip {
    /// For a type of which no object can be created.
    pub(super) fn impossible(refusal: &Refusal) -> Self {
        Self {
            paths: PerPath::from_fn(|_| PathOutcome::Refused(refusal.clone())),
            range: Err(Refusal("there is no object".to_owned())),
            counts_refused: None,
        }
    }

    /// The first refusal that value constraints may be to blame for.
    pub(super) fn obstacle(&self) -> Option<&Refusal> {
        let paths = [&self.paths.spec, &self.paths.status, &self.paths.selector];
        let refused = paths.into_iter().find_map(|path| match path {
            PathOutcome::Refused(refusal) => Some(refusal),
            _ => None,
        });
        refused.or(self.range.as_ref().err())
    }
}

/// The desired count of a test object.
struct Desired<'a> {
    object: &'a TestObject<'a>,
    path: &'a FieldPath,
    /// The counts worth trying, in rising order.
    counts: Vec<i64>,
}

pub(super) async fn run(
    object: &TestObject<'_>,
    path: &FieldPath,
    status_path: &FieldPath,
    runner: &mut Runner,
) -> Result<RoundTrip, Error> {
    let created_with = object.value_at(path).await?.as_i64();
    let unread = object.read_scale().await?.err();
    let counts = counts_near(created_with, object.schema_at(path));
    // A type that is either on or off has no second count above zero, so it starts from off.
    let starts_off = counts.iter().eq(&created_with) && object.scale(0).await?.is_ok();
    let first = if starts_off { Some(0) } else { created_with };
    let desired = Desired {
        object,
        path,
        counts,
    };

    let above = desired.counts.iter().filter(|&&count| Some(count) > first);
    let below = desired.counts.iter().filter(|&&count| Some(count) < first);
    let written = desired.write_one_of(above.chain(below.rev())).await?;
    let counts_refused = written.clone().err().flatten().map(refusal_of_scale);
    let read_back = match written {
        Ok(count) => desired.read_back(count).await?,
        Err(_) => StepResult::not_run("nothing was written"),
    };
    // /scale cannot be read at all while the desired count is missing.
    let scales = read_back.outcome == StepOutcome::Passed;
    let was_only_unset = scales && created_with.is_none();
    runner.record(Step::ReadScale, desired.first_read(unread, was_only_unset));
    let written = match written {
        Ok(count) => Ok(StepResult::passed(format!(
            "PATCH /scale to {count}: 200 OK"
        ))),
        Err(_) => Err(counts_refused.clone().unwrap_or_else(one_count)),
    };
    let written = record(runner, Step::WriteScale, written);
    let spec = match (written, record(runner, Step::ReadBack, Ok(read_back))) {
        (PathOutcome::CameBack, read_back) => read_back,
        (refused, _) => refused,
    };
    if scales {
        desired.go_the_other_way(first, runner).await?;
    }

    let count = new_current_count(object, path, status_path).await?;
    let status = write_as_controller(object, status_path, count.into(), scales).await?;
    let status = record(runner, Step::WriteStatus, status);
    let label = format!("{}={}", LABEL.0, LABEL.1);
    let selector = match &object.target.paths.selector {
        Some(path) => write_as_controller(object, path, label.into(), scales).await?,
        None => Ok(StepResult::failed(
            "there is no labelSelectorPath to write at",
        )),
    };
    let selector = record(runner, Step::WriteSelector, selector);

    let range = if scales {
        runner.take(Step::ScaleToZero, desired.zero()).await?;
        desired.range().await?
    } else {
        runner.record(
            Step::ScaleToZero,
            StepResult::not_run("/scale gives no count"),
        );
        Ok(Range { low: 1, high: 2 })
    };
    let paths = PerPath {
        spec,
        status,
        selector,
    };
    Ok(RoundTrip {
        paths,
        range,
        counts_refused,
    })
}

/// Records a step, and says what it shows of the path that was written at.
fn record(runner: &mut Runner, step: Step, written: OrRefused<StepResult>) -> PathOutcome {
    match written.map(|result| runner.record(step, result)) {
        Ok(StepOutcome::Passed) => PathOutcome::CameBack,
        Ok(_) => PathOutcome::Lost,
        Err(refusal) => {
            runner.record(step, StepResult::failed(&refusal.0));
            PathOutcome::Refused(refusal)
        }
    }
}

/// A current count that differs from the stored one: the desired count, if that will do.
async fn new_current_count(
    object: &TestObject<'_>,
    path: &FieldPath,
    status_path: &FieldPath,
) -> Result<i64, Error> {
    let desired = object.value_at(path).await?.as_i64();
    let stored = object.value_at(status_path).await?;
    let others = counts_near(None, object.schema_at(status_path));
    let mut counts = desired.into_iter().chain(others);
    Ok(counts.find(|&it| it > 0 && stored != it).unwrap_or(1))
}

/// Never 0, which a pruned write also reads back as.
fn counts_near(current: Option<i64>, schema: &Value) -> Vec<i64> {
    let near = (-1..=2).filter_map(|by| Some(current?.saturating_add(by)));
    let allowed = near.filter(|&count| count > 0 && sample::allows(schema, count as f64));
    let mut counts = Vec::from_iter(allowed.chain(sample::positive_integers(schema)));
    counts.sort_unstable();
    counts.dedup();
    counts
}

fn one_count() -> Refusal {
    Refusal(ONE_COUNT.to_owned())
}

fn refusal_of_scale((count, Refusal(reason)): (i64, Refusal)) -> Refusal {
    Refusal(format!("PATCH /scale to {count}: {reason}"))
}

impl Desired<'_> {
    /// Writes the first count that the server takes: a rule may refuse one and take another. The
    /// error has the first count that was refused, if there was one to try.
    async fn write_one_of(
        &self,
        counts: impl IntoIterator<Item = &i64>,
    ) -> Result<Result<i64, Option<(i64, Refusal)>>, Error> {
        let mut refused = None;
        for &count in counts {
            match self.object.scale(count).await? {
                Ok(_) => return Ok(Ok(count)),
                Err(refusal) => refused.get_or_insert((count, refusal)),
            };
        }
        Ok(Err(refused))
    }

    /// Judges the read of `/scale` before any write. Only a sample is to blame for having no count.
    fn first_read(&self, refusal: Option<Refusal>, was_only_unset: bool) -> StepResult {
        let Some(Refusal(reason)) = refusal else {
            return StepResult::passed("GET /scale: 200 OK");
        };
        if was_only_unset && self.object.sample.is_none() {
            return StepResult::not_run(format!("the object that was made has no count: {reason}"));
        }
        let mut result = StepResult::failed(format!("GET /scale: {reason}"));
        if was_only_unset {
            result.failures.push(Failure::CountUnset(self.path.clone()));
        }
        result
    }

    async fn read_back(&self, count: i64) -> Result<StepResult, Error> {
        let found = self.object.value_at(self.path).await?;
        let scale = self.object.read_scale().await?;
        let came_back = found == count && scale.as_ref().is_ok_and(|scale| scale.desired == count);
        let in_scale = match scale {
            Ok(scale) => has("/scale", "spec.replicas", &as_sent(scale.desired)),
            Err(Refusal(reason)) => format!("/scale answers {reason}"),
        };
        let in_object = has("the object", self.path.as_str(), &found);
        Ok(StepResult::passed_if(
            came_back,
            format!("{in_object}; {in_scale}"),
        ))
    }

    /// Scales down after a write that went up from `first`, or up after one that went down.
    async fn go_the_other_way(&self, first: Option<i64>, runner: &mut Runner) -> Result<(), Error> {
        let mut from = self
            .object
            .value_at(self.path)
            .await?
            .as_i64()
            .unwrap_or_default();
        let (step, written) = if Some(from) > first {
            // If the first write was of the lowest count, there is none below it yet.
            if self.counts.first() == Some(&from) {
                from = self.write_one_of(self.counts.get(1)).await?.unwrap_or(from);
            }
            let below = self.counts.iter().rev().filter(|&&count| count < from);
            (Step::ScaleDown, self.write_one_of(below).await?)
        } else {
            let above = self.counts.iter().filter(|&&count| count > from);
            (Step::ScaleUp, self.write_one_of(above).await?)
        };
        let result = match written {
            Ok(to) => StepResult::passed(format!("PATCH /scale from {from} to {to}: 200 OK")),
            Err(refused) => StepResult::not_run(ONE_COUNT)
                .unless(refused.map(|(to, Refusal(reason))| Failure::Refused { from, to, reason })),
        };
        runner.record(step, result);
        Ok(())
    }

    async fn zero(&self) -> Result<StepResult, Error> {
        if !sample::allows(self.object.schema_at(self.path), 0.0) {
            return Ok(StepResult::not_run("the schema does not allow 0"));
        }
        if let Err(Refusal(reason)) = self.object.scale(0).await? {
            return Ok(StepResult::not_run(format!(
                "the schema does not allow 0: {reason}"
            )));
        }
        // /scale leaves a zero out, so only the object can show it.
        let found = self.object.value_at(self.path).await?;
        let in_object = has("the object", self.path.as_str(), &found);
        let detail = format!("PATCH /scale to 0: 200 OK; {in_object}");
        Ok(StepResult::passed_if(found == 0, detail))
    }

    /// Writes the lowest count that the server takes, and finds a higher one in a dry run.
    async fn range(&self) -> Result<OrRefused<Range>, Error> {
        let (mut low, mut refused) = (None, None);
        for &count in &self.counts {
            match (self.object.try_scale(count, low.is_some()).await?, low) {
                (Ok(_), Some(low)) => return Ok(Ok(Range { low, high: count })),
                (Ok(_), None) => low = Some(count),
                (Err(refusal), _) => refused = Some(refusal_of_scale((count, refusal))),
            }
        }
        Ok(refused.map_or_else(|| low.map(Range::only).ok_or_else(one_count), Err))
    }
}

/// Reports a current count, or with text a selector, and reads it back: through `/scale` if that
/// can be read, and otherwise from the object.
async fn write_as_controller(
    object: &TestObject<'_>,
    path: &FieldPath,
    value: Value,
    through_scale: bool,
) -> Result<OrRefused<StepResult>, Error> {
    let place = object.subresource_for(path).unwrap_or("the object");
    let wrote = format!("PATCH {place} with {path} = {value}");
    if let Err(Refusal(reason)) = object.write(path, value.clone()).await? {
        return Ok(Err(Refusal(format!("{wrote}: {reason}"))));
    }
    let (holder, field, found) = match through_scale {
        false => ("the object", path.as_str(), object.value_at(path).await?),
        true => match object.read_scale().await? {
            Ok(scale) if value.is_string() => {
                ("/scale", "status.selector", as_sent(scale.selector))
            }
            Ok(scale) => ("/scale", "status.replicas", scale.current.into()),
            Err(Refusal(reason)) => {
                let detail = format!("{wrote}: 200 OK; /scale answers {reason}");
                return Ok(Ok(StepResult::failed(detail)));
            }
        },
    };
    let detail = format!("{wrote}: 200 OK; {}", has(holder, field, &found));
    Ok(Ok(StepResult::passed_if(found == value, detail)))
}

/// The desired count or the selector of a `Scale`, which leaves out a zero and an empty string.
fn as_sent<T: Default + PartialEq + Into<Value>>(field: T) -> Value {
    (field != T::default()).then_some(field).into()
}

fn has(holder: &str, field: &str, value: &Value) -> String {
    match value {
        Value::Null => format!("{holder} has no {field}"),
        value => format!("{holder} has {field} = {value}"),
    }
}
