//! Rollups with leader election and shards.

use serde_json::json;
use tributary_testkit::proxy::Requests;

use super::{let_rollups_see, of_shop, ready, rollups, set_ready};
use crate::operations::replica::Replica;
use crate::support::{Cluster, merged};

#[test]
fn only_the_leader_of_its_shard_writes_a_rollup_and_a_standby_takes_over() {
    let cluster = Cluster::new();
    let_rollups_see(&cluster, &[""]);
    let shard = |selector| {
        Replica::start(&cluster, &["--shard-selector", selector, "--lease-duration", "1h"])
    };
    let mut leader = shard("!tributary.dev/shard");
    leader.await_lead();
    let (standby, other) = (shard("!tributary.dev/shard"), shard("tributary.dev/shard=b"));
    let (rollups, in_b) =
        (rollups(&cluster), json!({"metadata": {"labels": {"tributary.dev/shard": "b"}}}));
    let writers = |name| {
        [&standby, &other]
            .map(|replica| replica.proxy.count(&Requests::patch("rollups").named(name)) > 0)
    };
    cluster.add_child("web", "shop", 1);
    cluster.create(cluster.make.rollup("plain", of_shop(&cluster, json!({}))));
    cluster
        .create(merged(cluster.make.rollup("sharded", of_shop(&cluster, json!({}))), in_b.clone()));
    for name in ["plain", "sharded"] {
        cluster.await_condition(&rollups, name, ready("False"));
    }
    assert_eq!([writers("plain"), writers("sharded")], [[false, false], [false, true]]);
    assert_eq!(leader.proxy.count(&Requests::patch("rollups").named("sharded")), 0);

    assert!(leader.operator.terminate().unwrap().success());
    set_ready(&cluster.children(), "web", "True");
    cluster.await_condition(&rollups, "plain", ready("True"));
    assert_eq!(writers("plain"), [true, false]);

    rollups.merge_patch("plain", &in_b).unwrap();
    set_ready(&cluster.children(), "web", "False");
    cluster.await_condition(&rollups, "plain", ready("False"));
    set_ready(&cluster.children(), "web", "True");
    cluster.await_condition(&rollups, "plain", ready("True"));
    assert_eq!(writers("plain"), [true, true]);
}
