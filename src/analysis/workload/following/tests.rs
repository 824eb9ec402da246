use super::*;
use crate::analysis::model::Failure;

/// An object with `selected` pods that its selector matches, and `others` of its own.
fn seen(desired: i64, current: i64, selected: usize, others: usize) -> Observation {
    let pod = |index: usize| ObservedPod {
        name: format!("pod-{index}"),
        namespace: String::new(),
        uid: index.to_string(),
        labels: Default::default(),
        requests_cpu: true,
        is_ready: true,
        is_selected: index < selected,
        owner: Owner::Itself,
    };
    Observation {
        desired: Some(desired),
        current: Some(current),
        writers: Vec::new(),
        selector: Some("app=a".to_owned()),
        pods: (0..selected + others).map(pod).collect(),
        ..Observation::default()
    }
}

/// A check that has seen `rest`, and has reported all that is wrong with it.
fn from(rest: &Observation) -> FollowCheck {
    let mut check = FollowCheck::default();
    check.conclude(rest, &check.failures(rest.desired.unwrap(), rest));
    check
}

fn said(check: &FollowCheck, seen: &Observation) -> String {
    let failures = check.failures(seen.desired.unwrap(), seen);
    Vec::from_iter(failures.iter().map(Failure::to_string)).join("; ")
}

#[test]
fn several_pods_a_replica_are_sound_when_the_selector_matches_one_of_each() {
    assert_eq!(said(&FollowCheck::default(), &seen(3, 3, 3, 9)), "");
    assert_eq!(said(&from(&seen(3, 3, 3, 9)), &seen(5, 5, 5, 15)), "");
}

#[test]
fn pods_that_follow_only_part_of_the_way_are_behind() {
    let check = from(&seen(2, 2, 2, 0));
    assert_eq!(
        said(&check, &seen(4, 4, 3, 0)),
        "the current count says 4, and the selector still matches 3 pods"
    );
    assert_eq!(final_after(&check.failures(4, &seen(4, 4, 3, 0))), None);
}

#[test]
fn a_selected_helper_pod_is_reported_once_and_is_not_expected_to_multiply_or_go() {
    let first = seen(1, 1, 2, 0);
    assert_eq!(
        said(&FollowCheck::default(), &first),
        "it has 1 replica, and its selector app=a matches 2 pods"
    );
    let check = from(&first);
    assert_eq!(said(&check, &seen(3, 3, 4, 0)), "");
    assert_eq!(said(&check, &seen(0, 0, 1, 0)), "");
    assert_ne!(said(&check, &seen(3, 3, 2, 0)), "");
}

#[test]
fn a_slow_scale_down_is_not_taken_for_a_count_of_pods() {
    let check = from(&seen(4, 4, 4, 0));
    assert_eq!(
        check.failures(2, &seen(2, 3, 3, 0)),
        [Failure::CountBehind {
            wrote: 2,
            current: 3
        }]
    );
}

#[test]
fn at_zero_the_count_and_the_selector_may_be_left_out_and_an_old_count_may_not_stay() {
    let check = from(&seen(2, 2, 2, 0));
    let idle = Observation {
        current: None,
        selector: Some(String::new()),
        ..seen(0, 0, 0, 0)
    };
    assert_eq!(said(&check, &idle), "");
    assert_eq!(
        said(&check, &seen(0, 2, 0, 0)),
        "the count was scaled to 0, and the current count is still 2"
    );
}

#[test]
fn pods_are_still_expected_after_a_rest_at_zero() {
    let mut check = from(&seen(2, 2, 2, 0));
    check.conclude(&seen(0, 0, 0, 0), &[]);
    assert_eq!(
        said(&check, &seen(2, 2, 0, 0)),
        "the current count says 2, and the object still has 0 pods"
    );
}

#[test]
fn pods_without_a_selector_are_followed_through_their_owners() {
    let unselected = |count, pods| Observation {
        selector: None,
        ..seen(count, count, 0, pods)
    };
    let check = from(&unselected(2, 2));
    assert_eq!(said(&check, &unselected(4, 4)), "");
    assert_eq!(
        said(&check, &unselected(4, 2)),
        "the current count says 4, and the object still has 2 pods"
    );
}

#[test]
fn only_whole_new_replicas_have_to_be_counted_while_they_are_unready() {
    let check = from(&seen(2, 2, 6, 0));
    let rising = |current, pods| {
        let mut seen = seen(4, current, pods, 0);
        seen.pods[pods - 1].is_ready = false;
        check.leaves_out_unready(4, &seen).is_some()
    };
    assert_eq!(
        [rising(2, 7), rising(2, 9), rising(3, 9)],
        [false, true, false]
    );
}

/// A check that has seen each of `rests` in turn.
fn after(rests: &[Observation]) -> FollowCheck {
    let mut check = FollowCheck::default();
    for rest in rests {
        check.conclude(rest, &check.failures(rest.desired.unwrap(), rest));
    }
    check
}

#[test]
fn workers_that_rose_with_the_count_must_go_with_it_and_come_back() {
    let grown = [seen(2, 2, 2, 4), seen(6, 6, 6, 12)];
    assert_eq!(said(&after(&grown), &seen(4, 4, 4, 8)), "");
    assert!(said(&after(&grown), &seen(4, 4, 4, 12)).contains("still has 12 pods that the"));
    let idle = after(&[&grown[..], &[seen(0, 0, 0, 0)]].concat());
    assert_eq!(said(&idle, &seen(4, 4, 4, 8)), "");
    assert_ne!(said(&idle, &seen(4, 4, 4, 0)), "");
}

#[test]
fn workers_that_lag_are_held_against_the_most_that_were_seen() {
    let mut check = after(&[seen(2, 2, 2, 4), seen(6, 6, 6, 8)]);
    check.notice(&seen(4, 4, 4, 12));
    assert_eq!(said(&check, &seen(4, 4, 4, 8)), "");
}

#[test]
fn a_coordinator_may_come_late_and_stay_at_zero_and_more_pods_than_that_are_named() {
    let check = after(&[seen(2, 2, 2, 0), seen(3, 3, 3, 1)]);
    assert_eq!(said(&check, &seen(2, 2, 2, 1)), "");
    assert_eq!(said(&check, &seen(0, 0, 0, 1)), "");
    assert_eq!(
        said(&check, &seen(0, 0, 0, 3)),
        "the count is 0, and 3 pods of it still run"
    );
}

#[test]
fn each_replica_that_comes_or_goes_takes_a_pod_and_none_is_left_without_one() {
    assert_ne!(said(&from(&seen(2, 2, 6, 0)), &seen(6, 6, 7, 0)), "");
    assert_ne!(said(&from(&seen(6, 6, 18, 0)), &seen(4, 4, 17, 0)), "");
    assert!(said(&from(&seen(8, 8, 8, 0)), &seen(6, 6, 2, 0)).contains("still matches 2 pods"));
}

#[test]
fn an_object_with_no_current_count_is_said_to_be_behind_by_its_pods() {
    let uncounted = |desired, pods| Observation {
        current: None,
        ..seen(desired, 0, pods, 0)
    };
    assert_eq!(
        said(&from(&uncounted(6, 6)), &uncounted(4, 6)),
        "the count was scaled to 4, and it still has 6 pods"
    );
}
