//! From an object's bytes to its entry: one projection, then the transforms.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use tributary_client::{Key, Kind, Labels, Resource, Version};
use tributary_json::{
    Capture, Cursor, Extracted, Extractor, Malformed, Pointer, Segment, TooManyBranches, nesting,
    unquote, validated,
};

use crate::budget::{Account, Charge};
use crate::entry::{Body, Entry, FailedTransform, InputHash, Output, captured_bytes};
use crate::metadata::{RawMetadata, Relations, Uid};
use crate::pool::BlockingPool;
use crate::template::{Json, Template};
use crate::timeouts::ListTimeouts;

/// Why a transform gave no result.
pub type TransformError = Box<dyn std::error::Error + Send + Sync>;

/// The [`TransformError`] of a transform that ran out of time.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct TimedOut(pub TransformError);

/// A pure function that rewrites an object before it is cached.
pub trait Transform: Send + Sync {
    /// Equal for two transforms only if they give the same results.
    fn identity(&self) -> String;

    /// What an error message calls it.
    fn name(&self) -> &str;

    /// Returns the JSON to cache for the object with this key, or `None` to leave it out.
    fn apply(&self, key: &Key, object: &str) -> Result<Option<String>, TransformError>;

    /// The JSON that [`apply`](Self::apply) would return, if that is known without calling a plugin. It
    /// runs on the async threads, which saves waking another.
    fn apply_without_plugin(&self, _object: Json) -> Option<String> {
        None
    }
}

/// A top-level field that no object has. A projection that asks for it shows it as `true` on the objects
/// of a kind whose schema has no place for a status.
pub const STATUSLESS: &str = "tributary.dev/statusless";

/// What a store keeps of each object.
pub struct Projection {
    identity: Identity,
    /// The opening of every shown object. Lists omit `apiVersion` and `kind` and watches do not,
    /// so they are never taken from the wire.
    opening: String,
    extractor: Extractor,
    transforms: Vec<Arc<dyn Transform>>,
    asks_statusless: bool,
    /// The captures of `apiVersion` and `kind`, which the items of most lists lack.
    type_captures: Vec<(usize, Box<str>)>,
    metadata_only: bool,
    flow: OnceLock<Arc<dyn BlockingPool>>,
    list_timeouts: ListTimeouts,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Identity {
    kind: Kind,
    fields: Vec<Pointer>,
    captures: Vec<Capture>,
    transforms: Vec<String>,
    shows_managed_fields: bool,
}

/// Deeper results would fail in the aggregator's parser, and be blamed on the aggregator.
const MAX_NESTING: usize = 100;

/// The captures that every projection has, ahead of its own.
const NAME: usize = 0;
const NAMESPACE: usize = 1;
const UID: usize = 2;
const VERSION: usize = 3;
const LABELS: usize = 4;
const OWNERS: usize = 5;
const OWN: usize = 6;

/// An object that has been projected, but not yet transformed.
#[derive(Debug)]
pub struct ProjectedObject {
    pub(crate) version: Version,
    metadata: Arc<RawMetadata>,
    captured: Box<[(usize, Box<str>)]>,
    shown: Template,
    /// Its entry is charged to the same account.
    charge: Charge,
}

impl Projection {
    /// Shows an object's identity and `fields`, through `transforms`, and keeps `captures`.
    pub fn new(
        kind: Kind,
        fields: Vec<Pointer>,
        captures: Vec<Capture>,
        transforms: Vec<Arc<dyn Transform>>,
    ) -> Result<Self, TooManyBranches> {
        Self::build(kind, fields, captures, transforms, false)
    }

    /// Like [`new`](Self::new) for a transform of the host's own, which also sees `managedFields`.
    pub fn with_managed_fields(
        kind: Kind,
        fields: Vec<Pointer>,
        captures: Vec<Capture>,
        transform: Arc<dyn Transform>,
    ) -> Result<Self, TooManyBranches> {
        Self::build(kind, fields, captures, vec![transform], true)
    }

    fn build(
        kind: Kind,
        mut fields: Vec<Pointer>,
        captures: Vec<Capture>,
        transforms: Vec<Arc<dyn Transform>>,
        shows_managed_fields: bool,
    ) -> Result<Self, TooManyBranches> {
        let metadata = |field| Pointer::to(["metadata", field]);
        fields.extend(["name", "namespace", "generation"].map(metadata));
        fields.sort();
        fields.dedup();
        let last_applied = "kubectl.kubernetes.io/last-applied-configuration";
        let mut hidden = vec![
            Pointer::to(["apiVersion"]),
            Pointer::to(["kind"]),
            Pointer::to([STATUSLESS]),
            metadata("resourceVersion"),
            Pointer::to(["metadata", "annotations", last_applied]),
        ];
        hidden.extend((!shows_managed_fields).then(|| metadata("managedFields")));
        let key = |key: &str| Segment::Key(key.to_owned());
        let owners = [key("metadata"), key("ownerReferences"), Segment::Any, key("uid")];
        let all_captures: Vec<_> = ["name", "namespace", "uid", "resourceVersion", "labels"]
            .map(metadata)
            .into_iter()
            .chain([Pointer::from_segments(owners)])
            .map(Capture::Value)
            .chain(captures.iter().cloned())
            .collect();

        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let type_capture = |(slot, capture): (usize, &Capture)| {
            let Capture::Value(at) = capture else { return None };
            match at.keys().as_deref()? {
                ["apiVersion"] => Some((slot, quoted(&kind.api_version).into())),
                ["kind"] => Some((slot, quoted(&kind.kind).into())),
                _ => None,
            }
        };
        Ok(Self {
            type_captures: captures.iter().enumerate().filter_map(type_capture).collect(),
            opening: format!(
                r#"{{"apiVersion":{},"kind":{},"#,
                quoted(&kind.api_version),
                quoted(&kind.kind)
            ),
            extractor: Extractor::new(&fields, &hidden, &all_captures)?,
            asks_statusless: fields.contains(&Pointer::to([STATUSLESS])),
            identity: Identity {
                kind,
                fields,
                captures,
                transforms: transforms.iter().map(|transform| transform.identity()).collect(),
                shows_managed_fields,
            },
            transforms,
            metadata_only: false,
            flow: OnceLock::new(),
            list_timeouts: ListTimeouts::default(),
        })
    }

    /// Lets an informer ask the server for only the objects' metadata, if nothing else is read.
    pub fn by_metadata_if_possible(self) -> Self {
        let Identity { fields, captures, .. } = &self.identity;
        let captures = captures.iter().map(|(Capture::Value(at) | Capture::Presence(at))| at);
        let metadata_only = fields.iter().chain(captures).all(|pointer| {
            matches!(pointer.segments(), [Segment::Key(key), ..] if ["apiVersion", "kind", "metadata", STATUSLESS].contains(&&**key))
        });
        Self { metadata_only, ..self }
    }

    pub(crate) fn is_metadata_only(&self) -> bool {
        self.metadata_only
    }

    /// The kind of the objects.
    pub fn kind(&self) -> &Kind {
        &self.identity.kind
    }

    /// A projection with the same captures, which shows no field and runs no transform.
    pub fn captures_only(&self) -> Result<Self, TooManyBranches> {
        Self::new(self.kind().clone(), Vec::new(), self.identity.captures.clone(), Vec::new())
    }

    /// Whether the kind's schema must be read. The kinds of Kubernetes itself are known without.
    pub fn needs_schema(&self) -> bool {
        self.asks_statusless && !self.kind().is_built_in()
    }

    /// Adds [`STATUSLESS`] to what is shown, where it is asked for, holds, and is not there yet.
    pub(crate) fn mark_statusless(
        &self,
        object: ProjectedObject,
        resource: &Resource,
    ) -> ProjectedObject {
        if !self.asks_statusless || !resource.statusless {
            return object;
        }
        let (json, mark) =
            (object.shown.fill(object.key()).to_string(), format!(r#"{{"{STATUSLESS}":true,"#));
        let members = json.strip_prefix(&mark).unwrap_or(&json[1..]);
        ProjectedObject { shown: Template::new(format!("{mark}{members}"), object.key()), ..object }
    }

    /// One flow for all its stores, so that a slow transform gains nothing from many namespaces or
    /// members.
    pub(crate) fn flow(&self, pool: &dyn BlockingPool) -> Arc<dyn BlockingPool> {
        self.flow.get_or_init(|| pool.flow()).clone()
    }

    /// Projects one object. No plugin runs.
    pub fn project(&self, object: &[u8]) -> Result<ProjectedObject, Malformed> {
        let mut cursor = Cursor::new(object);
        let projected = self.project_at(&mut cursor, None)?;
        cursor.end()?;
        Ok(projected)
    }

    /// Moves the cursor over one object, and returns it as each of the projections shows it.
    pub fn project_each(
        projections: &[Arc<Self>],
        cursor: &mut Cursor,
    ) -> Result<Vec<ProjectedObject>, Malformed> {
        let mut objects = Vec::with_capacity(projections.len());
        cursor.read_for_each(projections, |cursor, projection| {
            objects.push(projection.project_at(cursor, objects.first())?);
            Ok(())
        })?;
        Ok(objects)
    }

    /// `other` is the same object through another projection, whose metadata need not be read again.
    fn project_at(
        &self,
        cursor: &mut Cursor,
        other: Option<&ProjectedObject>,
    ) -> Result<ProjectedObject, Malformed> {
        let mut extracted = Extracted::default();
        self.extractor.read(cursor, &mut extracted)?;
        let (metadata, version) = match other {
            Some(other) => (other.metadata.clone(), other.version.clone()),
            None => read_metadata(&extracted)?,
        };
        let is_type = |slot| self.type_captures.iter().any(|(known, _)| *known == slot);
        let captured =
            extracted.captured.iter().filter(|(slot, _)| *slot >= OWN && !is_type(slot - OWN));
        let captured = captured.map(|(slot, text)| Ok((slot - OWN, validated(text)?.into())));
        let captured = captured.chain(self.type_captures.iter().cloned().map(Ok));
        // It has a name, so what is shown is an object with at least `metadata`.
        let members = validated(&extracted.shown)?.get(1..).unwrap_or_default();
        Ok(ProjectedObject {
            captured: captured.collect::<Result<_, Malformed>>()?,
            shown: Template::new([&self.opening, members].concat(), &metadata.key),
            metadata,
            version,
            charge: Charge::default(),
        })
    }

    /// Whether [`entry`](Self::entry) would call a plugin.
    pub(crate) fn must_transform(
        &self,
        object: &ProjectedObject,
        previous: Option<&Entry>,
    ) -> bool {
        !self.transforms.is_empty()
            && previous.is_none_or(|entry| entry.input != self.input_hash(object))
    }

    /// Makes an object's entry, and reuses as much of its `previous` one as is unchanged. A
    /// transform is only ever given projected bytes, so it cannot meet its own output.
    pub fn entry(&self, object: ProjectedObject, previous: Option<&Entry>) -> Entry {
        self.entry_with(object, previous, |key, input| self.transform(key, input))
    }

    /// [`entry`](Self::entry) for an object of a list. While the transforms keep timing out, the
    /// entry fails without a call, so that the list can end.
    pub(crate) fn listed_entry(&self, object: ProjectedObject, previous: Option<&Entry>) -> Entry {
        self.entry_with(object, previous, |key, input| {
            if let Some(error) = self.list_timeouts.reason_to_skip() {
                let failure = FailedTransform { error, input, is_timeout: false };
                return Output::Failed(Box::new(failure));
            }
            let output = self.transform(key, input);
            self.list_timeouts.record(&output);
            output
        })
    }

    fn entry_with(
        &self,
        object: ProjectedObject,
        previous: Option<&Entry>,
        transform: impl FnOnce(&Key, Template) -> Output,
    ) -> Entry {
        let input = self.input_hash(&object);
        let ProjectedObject { metadata, captured, shown, charge, .. } = object;
        let is_same_input = |entry: &&Entry| input.is_some() && entry.input == input;
        let output = match previous.filter(is_same_input) {
            Some(entry) => Cow::Borrowed(&entry.body.output),
            None if input.is_none() => Cow::Owned(Output::Shown(shown)),
            None => Cow::Owned(transform(&metadata.key, shown)),
        };
        let body = match previous.map(|entry| &entry.body) {
            Some(body) if body.captured == captured && body.output == *output => body.clone(),
            _ => Body::intern(captured, output.into_owned(), &charge),
        };
        let metadata = match previous.filter(|entry| metadata.is_same_as(&entry.metadata)) {
            Some(entry) => entry.metadata.clone(),
            None => metadata.intern(&charge),
        };
        Entry { metadata, body, input }
    }

    /// Makes an entry, and leaves the async threads only if a plugin has to run.
    pub(crate) async fn entry_on(
        self: &Arc<Self>,
        pool: &dyn BlockingPool,
        object: ProjectedObject,
        previous: Option<Entry>,
    ) -> Entry {
        if !self.must_transform(&object, previous.as_ref()) {
            return self.entry(object, previous.as_ref());
        }
        if let [only] = &self.transforms[..]
            && let Some(json) = only.apply_without_plugin(object.shown.fill(object.key()))
            && let Ok(json) = require_object(json)
        {
            let shown = Output::Shown(Template::new(json, object.key()));
            return self.entry_with(object, previous.as_ref(), |_, _| shown);
        }
        let projection = self.clone();
        pool.run(move || projection.entry(object, previous.as_ref())).await
    }

    pub(crate) fn transform(&self, key: &Key, input: Template) -> Output {
        let mut object = input.fill(key).to_string();
        for transform in &self.transforms {
            let result = transform.apply(key, &object);
            object = match result.and_then(|object| object.map(require_object).transpose()) {
                Ok(Some(object)) => object,
                Ok(None) => return Output::Omitted,
                Err(cause) => {
                    let error = format!("transform {}: {cause}", transform.name());
                    let is_timeout = cause.is::<TimedOut>();
                    return Output::Failed(Box::new(FailedTransform { error, input, is_timeout }));
                }
            };
        }
        Output::Shown(Template::new(object, key))
    }

    fn input_hash(&self, object: &ProjectedObject) -> Option<InputHash> {
        (!self.transforms.is_empty()).then(|| InputHash::of(&object.shown))
    }
}

fn read_metadata(extracted: &Extracted) -> Result<(Arc<RawMetadata>, Version), Malformed> {
    let values =
        |slot| extracted.captured.iter().filter(move |(at, _)| *at == slot).map(|(_, text)| *text);
    let string = |slot, field: &str| match values(slot).next() {
        None | Some(b"null") => Ok("".into()),
        Some(text) => unquote(text).filter(|text| !text.contains('\0')).ok_or_else(|| {
            Malformed::new(format!("metadata.{field} is not a string; put it in quotes"))
        }),
    };
    let name = string(NAME, "name")?;
    if name.is_empty() {
        return Err(Malformed::new("the object has no metadata.name"));
    }
    let key = Key::new(&string(NAMESPACE, "namespace")?, &name);
    let uid = Uid::new(&string(UID, "uid")?);
    let relations = Relations {
        labels: values(LABELS).next().map(Labels::from_json).transpose()?.unwrap_or_default(),
        owners: values(OWNERS).filter_map(unquote).map(|uid| Uid::new(&uid)).collect(),
    };
    let metadata = RawMetadata::new(key, uid, relations);
    Ok((Arc::new(metadata), Version::new(&string(VERSION, "resourceVersion")?)))
}

fn require_object(text: String) -> Result<String, TransformError> {
    match validated(text.as_bytes()).map(str::trim) {
        Ok(object) if nesting(object) > MAX_NESTING => {
            Err(format!("the result is nested more than {MAX_NESTING} levels deep").into())
        }
        Ok(object) if object.starts_with('{') => Ok(object.to_owned()),
        Ok(_) => Err("the result is not a JSON object".into()),
        Err(error) => Err(format!("the result is not a JSON object: {error}").into()),
    }
}

impl ProjectedObject {
    /// The namespace and name.
    pub fn key(&self) -> &Key {
        &self.metadata.key
    }

    /// The labels.
    pub fn labels(&self) -> &Labels {
        &self.metadata.relations.labels
    }

    /// Charges a store's account for it, and later for its entry.
    pub(crate) fn charged_to(self, account: &Arc<Account>) -> Self {
        let text =
            self.metadata.bytes() + captured_bytes(&self.captured) + self.shown.as_bytes().len();
        Self { charge: Charge::new(account, size_of::<Self>() + text), ..self }
    }
}

impl PartialEq for Projection {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Projection {}

impl Hash for Projection {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl fmt::Debug for Projection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.identity.fmt(f)
    }
}
