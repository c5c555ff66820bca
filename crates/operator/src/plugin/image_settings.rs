//! Watches the Secrets and ConfigMaps that a pull needs: credentials, authorities and public keys.

use std::error::Error;
use std::future::ready;
use std::sync::Arc;

use futures::future::Either;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use tributary_api::PULL_SECRET_TYPE;
use tributary_reconcile::{ImageRules, VerifyRules};
use tributary_registry::{Access, Authorities, Credentials, Policy, Reference};

use super::context::PluginContext;
use super::error::PluginError;
use crate::namespace::OperatorNamespace;

type Updates<T> = BoxStream<'static, Result<T, PluginError>>;

/// Yields once all the settings are known, and then at each change.
pub(super) fn watch(
    rules: &ImageRules,
    reference: &Reference,
    context: &PluginContext,
) -> Updates<(Access, Option<Policy>)> {
    let namespace = &context.namespace;
    let credentials = match &rules.pull_secret {
        Some(name) => watch_pull_secret(namespace, name, reference.clone()),
        None => constant(Credentials::None("the Plugin has no pullSecret".into())),
    };
    let authorities = match rules.authorities.clone() {
        Some((name, key)) => watch_authorities(namespace, &name, key),
        None => constant(Authorities::default()),
    };
    let policy = match rules.verify.clone() {
        Some(verify) => watch_policy(namespace, verify).map_ok(Some).boxed(),
        None => constant(None),
    };
    let (plain_http, timeout) = (rules.plain_http, context.registry_timeout);
    let access =
        latest_of_both(credentials, authorities).map_ok(move |(credentials, authorities)| Access {
            credentials,
            authorities,
            plain_http,
            timeout,
        });
    latest_of_both(access.boxed(), policy)
}

fn constant<T: Send + 'static>(value: T) -> Updates<T> {
    stream::iter([Ok(value)]).boxed()
}

/// Yields once both have, and then whenever either does.
fn latest_of_both<A, B>(first: Updates<A>, second: Updates<B>) -> Updates<(A, B)>
where
    A: Clone + Send + 'static,
    B: Clone + Send + 'static,
{
    let changes = stream::select(first.map(Either::Left), second.map(Either::Right));
    let (mut first, mut second) = (None, None);
    let pairs = changes.filter_map(move |change| {
        match change {
            Either::Left(new) => first = Some(new),
            Either::Right(new) => second = Some(new),
        }
        ready(first.clone().zip(second.clone()).map(|(first, second)| Ok((first?, second?))))
    });
    pairs.boxed()
}

fn watch_pull_secret(
    namespace: &OperatorNamespace,
    name: &str,
    reference: Reference,
) -> Updates<Credentials> {
    let description = namespace.describe::<Secret>(name);
    let read = move |Secret { type_, data, .. }| {
        let secret = description.clone();
        let found = type_.unwrap_or_else(|| "Opaque".to_owned());
        if found != PULL_SECRET_TYPE {
            return Err(PluginError::PullSecretType { secret, found });
        }
        let config = data.unwrap_or_default().remove(".dockerconfigjson");
        Credentials::from_pull_secret(&config.unwrap_or_default().0, &reference)
            .map_err(|cause| PluginError::PullSecret { secret, cause: Arc::new(cause) })
    };
    namespace.watch::<Secret>(name).map(move |secret| read(secret?)).boxed()
}

fn watch_authorities(
    namespace: &OperatorNamespace,
    name: &str,
    key: String,
) -> Updates<Authorities> {
    let entries = watch_config_map(namespace, name, key.clone());
    parse_each(entries, namespace.describe::<ConfigMap>(name), key, Authorities::from_pem)
}

fn watch_policy(namespace: &OperatorNamespace, rules: VerifyRules) -> Updates<Policy> {
    let VerifyRules { is_in_secret, name, key, identity } = rules;
    let (object, entries) = if is_in_secret {
        (namespace.describe::<Secret>(&name), watch_secret(namespace, &name, key.clone()))
    } else {
        (namespace.describe::<ConfigMap>(&name), watch_config_map(namespace, &name, key.clone()))
    };
    parse_each(entries, object, key, move |content| Policy::new(content, identity.as_ref()))
}

/// Parses each content of an entry. An error names the object and the key.
fn parse_each<T, E: Error + Send + Sync + 'static>(
    entries: Updates<Vec<u8>>,
    object: String,
    key: String,
    parse: impl Fn(&[u8]) -> Result<T, E> + Send + 'static,
) -> Updates<T> {
    let invalid = move |cause: E| PluginError::InvalidEntry {
        object: object.clone(),
        key: key.clone(),
        cause: Arc::new(cause),
    };
    entries.map(move |content| parse(&content?).map_err(&invalid)).boxed()
}

fn watch_secret(namespace: &OperatorNamespace, name: &str, key: String) -> Updates<Vec<u8>> {
    let missing =
        PluginError::NoData { object: namespace.describe::<Secret>(name), key: key.clone() };
    let entries = namespace.watch::<Secret>(name).map(move |secret| {
        let entry = secret?.data.unwrap_or_default().remove(&key);
        entry.map(|bytes| bytes.0).ok_or_else(|| missing.clone())
    });
    entries.boxed()
}

fn watch_config_map(namespace: &OperatorNamespace, name: &str, key: String) -> Updates<Vec<u8>> {
    let missing =
        PluginError::NoData { object: namespace.describe::<ConfigMap>(name), key: key.clone() };
    let entries = namespace.watch::<ConfigMap>(name).map(move |config_map| {
        let entry = config_map?.data.unwrap_or_default().remove(&key);
        entry.map(String::into_bytes).ok_or_else(|| missing.clone())
    });
    entries.boxed()
}
