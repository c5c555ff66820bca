"""The benchmark's WebApp job as a kopf operator.

It applies a WebApp's children when the WebApp is created, changed or found at a start, and when a
child is deleted. The status follows the Deployment, and is written only if it has changed. kopf
has no client for handlers, so requests go through aiohttp, which kopf itself uses.
"""

from datetime import UTC, datetime
from typing import Any, cast

import aiohttp
import kopf

type Json = dict[str, Any]
type Key = tuple[str | None, str | None]
type WebApps = kopf.Index[Key, kopf.Body]
type Rollouts = kopf.Index[Key, bool]

WEBAPPS = "webapps.v1.example.com"
DEPLOYMENTS = "deployments.v1.apps"


@kopf.on.startup()
async def connect(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: object) -> None:
    # The CRD's schema has no place for kopf's progress in the status.
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()
    login = kopf.login_with_kubeconfig(settings=settings)
    if login is None:
        raise kopf.PermanentError("there is no kubeconfig")
    memo.api = aiohttp.ClientSession(
        login.server,
        connector=aiohttp.TCPConnector(limit=8, ssl=login.as_ssl_context()),
        headers=login.as_http_headers(),
        raise_for_status=True,
    )


@kopf.on.cleanup()
async def disconnect(memo: kopf.Memo, **_: object) -> None:
    await memo.api.close()


@kopf.index(WEBAPPS)
async def webapps(body: kopf.Body, **_: object) -> dict[Key, kopf.Body]:
    return {key(body): body}


@kopf.index(DEPLOYMENTS)
async def rollouts(body: kopf.Body, **_: object) -> dict[Key, bool]:
    return {key(body): is_rolled_out(body)}


@kopf.on.create(WEBAPPS)
@kopf.on.update(WEBAPPS)
@kopf.on.resume(WEBAPPS)
async def reconcile(body: kopf.Body, patch: kopf.Patch, memo: kopf.Memo, **_: object) -> None:
    deployment = await apply_children(memo.api, body)
    if status := changed_status(body, is_rolled_out(deployment)):
        patch.status.update(status)


@kopf.on.event("v1", "configmaps")
@kopf.on.event("v1", "services")
@kopf.on.event(DEPLOYMENTS)
async def restore(type: str | None, body: kopf.Body, memo: kopf.Memo, **indices: Any) -> None:
    if type == "DELETED":
        apps: WebApps = indices["webapps"]
        for app in list(apps.get(key(body), [])):
            if app.meta.deletion_timestamp is None:
                await apply_children(memo.api, app)


@kopf.on.event(WEBAPPS)
@kopf.on.event(DEPLOYMENTS)
async def follow_rollout(body: kopf.Body, memo: kopf.Memo, **indices: Any) -> None:
    apps: WebApps = indices["webapps"]
    rollouts: Rollouts = indices["rollouts"]
    for app in list(apps.get(key(body), [])):
        # The first status of each generation is left to `reconcile`.
        if ready(app).get("observedGeneration") != app.meta["generation"]:
            continue
        if status := changed_status(app, any(rollouts.get(key(body), []))):
            path = f"/apis/example.com/v1/namespaces/{app.meta.namespace}/webapps/{app.meta.name}"
            await send_patch(memo.api, f"{path}/status", "merge-patch+json", {"status": status})


async def apply_children(api: aiohttp.ClientSession, app: kopf.Body) -> kopf.Body:
    """Returns the Deployment as the server has it."""

    async def apply(api_version: str, kind: str, content: Json) -> Json:
        metadata = {"name": name, "ownerReferences": [kopf.build_owner_reference(app)]}
        child = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}
        root = "apis" if "/" in api_version else "api"
        path = f"/{root}/{api_version}/namespaces/{app.meta.namespace}/{kind.lower()}s/{name}"
        query = "fieldManager=webapp&force=true"
        return await send_patch(api, f"{path}?{query}", "apply-patch+yaml", child)

    name = app.meta.name
    labels = {"app": name}
    mount = {"name": "pages", "mountPath": "/usr/share/nginx/html"}
    pod = {
        "containers": [{"name": "web", "image": app.spec["image"], "volumeMounts": [mount]}],
        "volumes": [{"name": "pages", "configMap": {"name": name}}],
    }
    spec = {
        "replicas": app.spec["replicas"],
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    await apply("v1", "ConfigMap", {"data": {"index.html": app.spec["greeting"]}})
    deployment = await apply("apps/v1", "Deployment", {"spec": spec})
    await apply("v1", "Service", {"spec": {"selector": labels, "ports": [{"port": 80}]}})
    return kopf.Body(cast(kopf.RawBody, deployment))


async def send_patch(api: aiohttp.ClientSession, path: str, format: str, patch: Json) -> Json:
    headers = {"Content-Type": f"application/{format}"}
    async with api.patch(path, json=patch, headers=headers) as response:
        patched: Json = await response.json()
        return patched


def is_rolled_out(deployment: kopf.Body) -> bool:
    status = deployment.status
    counts = ("replicas", "updatedReplicas", "availableReplicas")
    return status.get("observedGeneration") == deployment.meta["generation"] and all(
        status.get(count, 0) == deployment.spec["replicas"] for count in counts
    )


def changed_status(app: kopf.Body, is_rolled_out: bool) -> Json | None:
    """Returns the status that the WebApp should have, unless it has that already."""
    health, healthy = ("Healthy", 3) if is_rolled_out else ("Progressing", 2)
    earlier = ready(app)
    condition = {
        "type": "Ready",
        "status": str(is_rolled_out),
        "reason": health,
        "message": f"{healthy} of 3 healthy",
        "observedGeneration": app.meta["generation"],
        "lastTransitionTime": earlier.get("lastTransitionTime"),
    }
    if earlier.get("status") != condition["status"]:
        condition["lastTransitionTime"] = datetime.now(UTC).isoformat(timespec="seconds")
    status = {"health": health, "healthy": healthy, "total": 3, "conditions": [condition]}
    return None if status == dict(app.status) else status


def ready(app: kopf.Body) -> Json:
    conditions: list[Json] = app.status.get("conditions", [])
    return next((condition for condition in conditions if condition["type"] == "Ready"), {})


def key(body: kopf.Body) -> Key:
    """A WebApp and its children have the same name."""
    return body.meta.namespace, body.meta.name
