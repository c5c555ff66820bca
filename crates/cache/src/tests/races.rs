//! Watch events, relists and the responses to writes, in every order.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use tributary_client::{Key, Version};

use super::fixture::{Fixture, NOTHING, PausablePool, settle, until};
use super::server::{bookmark, expired, pod, reset, with};
use crate::{IndexBy, Query};

fn unlabelled(object: Value) -> Value {
    with(object, "labels", json!({}))
}

#[tokio::test(start_paused = true)]
async fn a_response_is_read_back_without_waiting_for_the_watch() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "old")]).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 6, "edited")).await);
    assert_eq!(fixture.held(), "a=edited!@6");
    assert_eq!(
        fixture.changes(),
        ["a=edited!"],
        "the response may be the first to carry a user's edit"
    );

    fixture.put(pod("a", 6, "edited")).await;
    assert_eq!(fixture.changes(), NOTHING);
    assert_eq!(fixture.calls(), ["edited"]);
    assert_eq!(fixture.requests(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_late_response_does_not_replace_a_later_event() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    let epoch = fixture.epoch();
    fixture.put(pod("a", 7, "z")).await;
    assert!(fixture.write_back(epoch, pod("a", 6, "y")).await);
    assert_eq!(fixture.held(), "a=z!@7");
    assert_eq!(fixture.changes(), ["a=z!"]);
}

#[tokio::test(start_paused = true)]
async fn a_late_response_does_not_replace_a_later_response() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 7, "z")).await);
    assert!(fixture.write_back(fixture.epoch(), pod("a", 6, "y")).await);
    assert_eq!(fixture.held(), "a=z!@7");
}

#[tokio::test(start_paused = true)]
async fn no_reader_sees_version_9_after_10_was_written_back() {
    let fixture = Fixture::listed(8, &[pod("a", 8, "eight")]).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 10, "ten")).await);
    fixture.put(pod("a", 9, "nine")).await;
    assert_eq!(fixture.held(), "a=ten!@10");

    fixture.put(pod("a", 10, "ten")).await;
    fixture.put(pod("a", 11, "eleven")).await;
    assert_eq!(fixture.changes(), ["a=ten!", "a=eleven!"]);
}

#[tokio::test(start_paused = true)]
async fn a_response_that_overtakes_an_event_in_its_transform_stays() {
    let fixture = Fixture::listed(8, &[pod("a", 8, "eight")]).await;
    let paused = fixture.pool.0.write().await;
    fixture.put(pod("a", 9, "nine")).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 10, "ten")).await);
    drop(paused);
    settle().await;
    assert_eq!(fixture.calls(), ["nine", "ten"]);
    assert_eq!(fixture.held(), "a=ten!@10");
}

#[tokio::test(start_paused = true)]
async fn a_response_does_not_move_the_watch_past_other_objects() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    fixture.set_objects(10, &[]);
    assert!(fixture.write_back(fixture.epoch(), pod("a", 10, "y")).await);
    fixture.send(reset()).await;
    fixture.until_current().await;
    assert_eq!(fixture.requests(), ["probe", "watch 5"]);
    fixture.put(pod("b", 7, "x")).await;
    assert_eq!(fixture.held(), "a=y!@10 b=x!@7");
}

#[tokio::test(start_paused = true)]
async fn a_response_after_the_delete_leaves_the_object_gone_and_its_name_free() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    let epoch = fixture.epoch();
    fixture.delete(pod("a", 7, "y")).await;
    assert!(fixture.write_back(epoch, pod("a", 6, "y")).await);
    assert_eq!(fixture.held(), "");

    fixture.put(with(pod("a", 8, "new"), "uid", json!("second"))).await;
    assert_eq!(fixture.changes(), ["a gone", "a=new!"]);
    assert_eq!(fixture.get("a").uid(), "second");
}

#[tokio::test(start_paused = true)]
async fn the_delete_of_a_predecessor_spares_an_object_that_was_read_live() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    assert!(
        fixture.write_back(fixture.epoch(), with(pod("a", 7, "new"), "uid", json!("second"))).await
    );
    fixture.delete(pod("a", 6, "x")).await;
    assert_eq!(fixture.held(), "a=new!@7");
}

#[tokio::test(start_paused = true)]
async fn an_object_deleted_while_its_transform_runs_is_absent_after_the_relist() {
    let fixture = Fixture::listed(5, &[]).await;
    let paused = fixture.pool.0.write().await;
    fixture.put(pod("a", 6, "x")).await;
    assert_eq!(fixture.calls(), ["x"]);
    // The watch expires before it has reported the delete.
    let before = fixture.epoch();
    fixture.set_objects(7, &[]);
    fixture.send(expired()).await;
    drop(paused);
    until(|| fixture.epoch() != before).await;
    assert_eq!(fixture.held(), "");
    assert_eq!(fixture.changes(), ["a=x!", "a gone"]);
}

#[tokio::test(start_paused = true)]
async fn a_delete_does_not_overtake_the_transform_of_an_earlier_event() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    let paused = fixture.pool.0.write().await;
    fixture.put(pod("a", 6, "y")).await;
    fixture.delete(pod("a", 7, "y")).await;
    drop(paused);
    settle().await;
    assert_eq!(fixture.changes(), ["a=y!", "a gone"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_deleted_while_its_response_is_transformed_stays_gone() {
    for by_relist in [false, true] {
        let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
        let (pool, response) = (PausablePool::default(), pod("a", 6, "y").to_string());
        let paused = pool.0.write().await;
        let delete = async {
            until(|| fixture.calls() == ["y"]).await;
            if by_relist {
                fixture.relist(7, &[]).await;
            } else {
                fixture.delete(pod("a", 7, "y")).await;
            }
            drop(paused);
        };
        let write_back = fixture.store.write_back(fixture.epoch(), response.as_bytes(), &pool);
        assert_eq!(tokio::join!(write_back, delete).0.unwrap().1, !by_relist);
        assert_eq!(fixture.changes(), ["a gone"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_object_that_left_the_selector_is_not_brought_back_by_older_events() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    let response = unlabelled(pod("a", 9, "z")).to_string();
    let taken = fixture.store.write_back(fixture.epoch(), response.as_bytes(), &fixture.pool).await;
    assert!(matches!(taken, Ok((None, true))));
    assert_eq!(fixture.changes(), ["a gone"]);

    fixture.put(pod("a", 6, "y")).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 7, "y")).await);
    fixture.put(pod("a", 7, "y")).await;
    fixture.delete(pod("a", 8, "y")).await;
    assert_eq!(fixture.changes(), NOTHING);

    fixture.put(pod("a", 10, "back")).await;
    assert_eq!(fixture.held(), "a=back!@10");
}

#[tokio::test(start_paused = true)]
async fn a_delete_during_a_gap_in_the_watch_is_reported() {
    let fixture = Fixture::listed(5, &[pod("a", 3, "x"), pod("b", 4, "x"), pod("c", 5, "x")]).await;
    fixture.relist(9, &[pod("b", 4, "x"), pod("c", 8, "y"), pod("d", 9, "x")]).await;
    assert_eq!(fixture.changes(), ["a gone", "c=y!", "d=x!"]);

    fixture.relist(12, &[]).await;
    assert_eq!(fixture.changes(), ["b gone", "c gone", "d gone"]);
    assert!(fixture.store.find(&Query::Name("b"), None).1.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_change_of_label_owner_or_uid_is_reported_although_plugins_see_the_same() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    let changes = [
        ("labels", json!({"app": "web", "of": "p"}), IndexBy::Label("of".into())),
        ("ownerReferences", json!([{"uid": "p"}]), IndexBy::Owners),
        ("uid", json!("p"), IndexBy::Uid),
    ];
    for ((field, value, terms), version) in changes.into_iter().zip([6, 8, 10]) {
        fixture.put(with(pod("a", version, "x"), field, value)).await;
        assert_eq!(
            fixture.store.find(&Query::Terms(&terms, vec!["p".into()]), None).1.len(),
            1,
            "{field}"
        );
        fixture.relist(version + 1, &[pod("a", version + 1, "x")]).await;
        assert_eq!(
            fixture.store.find(&Query::Terms(&terms, vec!["p".into()]), None).1.len(),
            0,
            "{field}"
        );
        assert_eq!(fixture.changes(), ["a=x!", "a=x!"], "{field}");
    }
    assert_eq!(fixture.calls(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_restored_etcd_wins_over_a_response_from_before() {
    let fixture = Fixture::listed(100, &[pod("a", 100, "lost"), pod("b", 90, "lost")]).await;
    let epoch = fixture.epoch();
    assert!(fixture.write_back(epoch, unlabelled(pod("c", 101, "lost"))).await);
    fixture.set_objects(50, &[pod("a", 40, "restored")]);
    fixture.send(reset()).await;
    fixture.until_current().await;
    assert_eq!(fixture.requests(), ["probe", "discover", "list", "watch 50"]);

    assert!(!fixture.write_back(epoch, pod("a", 102, "lost")).await);
    assert_eq!(fixture.held(), "a=restored!@40");
    fixture.put(pod("c", 51, "x")).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 52, "y")).await);
    assert_eq!(fixture.held(), "a=y!@52 c=x!@51");
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_loses_only_our_write_is_noticed() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    assert!(fixture.write_back(fixture.epoch(), pod("a", 6, "lost")).await);
    fixture.send(reset()).await;
    fixture.until_current().await;
    assert_eq!(fixture.held(), "a=x!@5");
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_loses_only_our_delete_is_noticed() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    fixture.store.write_back_deletion(fixture.epoch(), &Key::new("ns", "a"), &Version::new("5"));
    assert_eq!(fixture.held(), "");
    fixture.send(reset()).await;
    fixture.until_current().await;
    assert_eq!(fixture.held(), "a=x!@5");
}

#[tokio::test(start_paused = true)]
async fn a_delete_that_the_watch_has_confirmed_costs_no_relist() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    fixture.store.write_back_deletion(fixture.epoch(), &Key::new("ns", "a"), &Version::new("5"));
    fixture.set_objects(6, &[]);
    fixture.delete(pod("a", 6, "x")).await;
    fixture.send(reset()).await;
    fixture.until_current().await;
    assert_eq!(fixture.requests(), ["probe", "watch 6"]);
}

#[tokio::test(start_paused = true)]
async fn a_response_during_a_relist_is_not_stored() {
    let fixture = Fixture::listed(5, &[pod("a", 5, "x")]).await;
    let paused = fixture.pool.0.write().await;
    fixture.send(expired()).await;
    until(|| fixture.requests().contains(&"list".into())).await;
    assert!(!fixture.write_back(fixture.epoch(), pod("a", 6, "y")).await);
    drop(paused);
    fixture.until_current().await;
    assert_eq!(fixture.changes(), NOTHING, "the list would have set it back");
}

#[tokio::test(start_paused = true)]
async fn versions_that_are_not_decimal_follow_the_watch_alone() {
    let fixture = Fixture::listed("m", &[pod("a", "m", "x")]).await;
    assert!(!fixture.write_back(fixture.epoch(), pod("a", "z", "y")).await);
    assert!(!fixture.write_back(fixture.epoch(), pod("a", 7, "y")).await);
    assert_eq!(fixture.held(), "a=x!@m");

    fixture.put(pod("a", "b", "z")).await;
    assert_eq!(fixture.held(), "a=z!@b");
    fixture.send(reset()).await;
    fixture.until_current().await;
    assert_eq!(fixture.requests(), ["probe", "watch b"]);
    fixture.delete(pod("a", "a", "z")).await;
    assert_eq!(fixture.held(), "");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Write,
    Unlabel,
    Delete,
}

/// Sends a history to a store as watch events, with arbitrary write responses between them.
async fn replay(history: &[(&str, Change)], responses: &[Vec<Index>]) {
    let object = |at: usize| match history[at] {
        (name, Change::Unlabel) => unlabelled(pod(name, at + 1, &at.to_string())),
        (name, _) => pod(name, at + 1, &at.to_string()),
    };
    let fixture = Fixture::listed(0, &[]).await;
    // For each name, this is the latest change that the store has been given, and so must hold.
    let mut latest = BTreeMap::new();
    let mut check = |at: usize| {
        latest.entry(history[at].0).and_modify(|seen| *seen = at.max(*seen)).or_insert(at);
        for (name, &at) in &latest {
            let held = fixture.store.read().version(&Key::new("ns", name)).map(ToString::to_string);
            assert_eq!(held, (history[at].1 == Change::Write).then(|| (at + 1).to_string()));
        }
    };
    for (at, (name, change)) in history.iter().enumerate() {
        let before = history[..at].iter().rfind(|(other, _)| other == name);
        match (change, before) {
            (Change::Write, _) => fixture.put(object(at)).await,
            (_, Some((_, Change::Write))) => fixture.delete(object(at)).await,
            _ => fixture.send(bookmark(at + 1)).await,
        }
        check(at);
        for response in responses[at].iter().map(|index| index.index(history.len())) {
            if history[response].1 != Change::Delete {
                assert!(fixture.write_back(fixture.epoch(), object(response)).await);
                check(response);
            }
        }
    }
}

proptest! {
    #[test]
    fn a_store_holds_the_latest_that_it_was_given_in_any_order(
        history in vec((
            prop_oneof![Just("a"), Just("b")],
            prop_oneof![3 => Just(Change::Write), 1 => Just(Change::Unlabel), 1 => Just(Change::Delete)],
        ), 1..12),
        responses in vec(vec(any::<Index>(), 0..3), 12),
    ) {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_time().start_paused(true).build()?.block_on(replay(&history, &responses));
    }
}
