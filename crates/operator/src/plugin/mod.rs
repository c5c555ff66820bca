//! Loads each Plugin's component, and publishes it for the Aggregations.
//!
//! A [`source`] yields the bytes whenever they change. The Plugin's [`controller`] compiles them,
//! checks the new component against the Plugin's [`users`], and writes the [`status`].

mod context;
mod controller;
mod error;
mod file;
mod image;
mod image_settings;
mod resolver;
mod source;
mod status;
mod users;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub(crate) use self::context::{PluginContext, PublishedPlugin};
use self::controller::PluginController;
pub(crate) use self::resolver::PluginResolver;
pub(crate) use self::users::PluginUsers;
use crate::resources::ObjectWatch;

pub(crate) async fn run(context: &Arc<PluginContext>, stop: &CancellationToken) {
    let new_task = |watch: ObjectWatch| {
        let span = tracing::info_span!("controller", plugin = watch.name());
        PluginController::new(context.clone(), watch).run().instrument(span)
    };
    context.resources.run_tasks(stop, |entries| context.published.sync(entries), new_task).await;
}
