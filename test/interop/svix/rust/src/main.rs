use http::{HeaderMap, HeaderName};
use serde_json::{json, Value};
use std::{collections::BTreeMap, env, error::Error, net::TcpStream, time::Duration, time::SystemTime};
use svix::{api::*, models::*, webhooks::Webhook};

type Done<T = ()> = Result<T, Box<dyn Error>>;

fn var(name: &str) -> String {
    env::var(name).expect(name)
}

fn app() -> String {
    var("APP")
}

fn endpoint() -> String {
    "main".into()
}

fn since() -> SystemTime {
    SystemTime::now() - Duration::from_secs(3600)
}

fn texts(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

fn connect(token: String) -> Svix {
    Svix::new(token, Some(SvixOptions { server_url: Some(var("SERVER_URL")), ..Default::default() }))
}

/// Waits until the server has nothing left to send, and gives the last delivery.
fn settle() -> Done<Value> {
    Ok(serde_json::from_reader(TcpStream::connect(("127.0.0.1", var("SETTLE_PORT").parse()?))?)?)
}

fn refusal<T>(result: svix::Result<T>) -> Value {
    match result.err() {
        Some(svix::Error::Http(error)) => json!({ "status": error.status.as_u16(), "body": error.payload }),
        Some(svix::Error::Validation(error)) => json!({ "status": error.status.as_u16(), "body": error.payload }),
        other => json!(format!("{other:?}")),
    }
}

fn verifies(secret: &str, body: &str, given: &Value) -> Done<bool> {
    let mut headers = HeaderMap::new();
    for (name, value) in serde_json::from_value::<BTreeMap<String, String>>(given.clone())? {
        headers.insert(name.parse::<HeaderName>()?, value.parse()?);
    }
    Ok(Webhook::new(secret)?.verify(body.as_bytes(), &headers).is_ok())
}

async fn odd_values(svix: &Svix, seen: &mut Value) -> Done {
    svix.health().get().await?;
    let mut message = MessageIn::new("invoice.paid".into(), json!({}));
    message.event_id = Some("order:1+a".into());
    message.channels = Some(["org:1+eu".into()].into());
    svix.message().create(app(), message, None).await?;
    svix.event_type().upsert("invoice.paid".into(), EventTypeUpsertIn::new("rust".into())).await?;
    let filters = MessageListOptions {
        event_types: Some(["raw".into(), "list".into()].into()),
        after: Some(since().into()),
        with_content: Some(true),
        ..Default::default()
    };
    seen["payloads"] =
        svix.message().list(app(), Some(filters)).await?.data.into_iter().map(|each| each.payload).collect();
    seen["throttleRate"] = json!(svix.endpoint().list(app(), None).await?.data[0].throttle_rate);
    Ok(())
}

async fn applications(svix: &Svix, seen: &mut Value) -> Done {
    let apps = svix.application();
    let other = ApplicationIn {
        uid: Some("other".into()),
        metadata: Some(texts(&[("plan", "pro")])),
        ..ApplicationIn::new("Zoë".into())
    };
    seen["app"] = json!(apps.create(other.clone(), None).await?);
    seen["appConflict"] = refusal(apps.create(other.clone(), None).await);
    seen["appAgain"] = json!(apps.get_or_create(other, None).await?);
    let patch = ApplicationPatch { name: Some("Renamed".into()), ..ApplicationPatch::new() };
    seen["appPatched"] = json!(apps.patch("other".into(), patch).await?);
    let page = |iterator| Some(ApplicationListOptions { limit: Some(1), iterator, ..Default::default() });
    let first = apps.list(page(None)).await?;
    seen["appPage1"] = json!(first);
    seen["appPage2"] = json!(apps.list(page(first.iterator)).await?);
    Ok(())
}

async fn event_types(svix: &Svix, seen: &mut Value) -> Done {
    let types = svix.event_type();
    let paid = EventTypeIn {
        schemas: Some(json!({ "1": { "type": "object" } })),
        ..EventTypeIn::new("invoice.paid".into(), "Paid".into())
    };
    seen["type"] = json!(types.create(paid, None).await?);
    types
        .patch("invoice.paid".into(), EventTypePatch { description: Some("Settled".into()), ..EventTypePatch::new() })
        .await?;
    types.create(EventTypeIn::new("old".into(), "Old".into()), None).await?;
    types.delete("old".into(), None).await?;
    seen["typeArchived"] = json!(types.get("old".into()).await?);
    seen["types"] = json!(types.list(None).await?);
    Ok(())
}

async fn endpoints(svix: &Svix, seen: &mut Value) -> Done {
    let calls = svix.endpoint();
    let wanted = EndpointIn {
        uid: Some(endpoint()),
        secret: Some(var("SECRET")),
        event_types: Some(["invoice.paid".into()].into()),
        ..EndpointIn::new(var("RECEIVER_URL"))
    };
    seen["endpoint"] = json!(calls.create(app(), wanted, None).await?);
    seen["endpointInvalid"] = refusal(calls.create(app(), EndpointIn::new("ftp://127.0.0.1/".into()), None).await);
    calls
        .patch(app(), endpoint(), EndpointPatch { description: Some("Billing".into()), ..EndpointPatch::new() })
        .await?;
    seen["endpointPatched"] = json!(calls.get(app(), endpoint()).await?);
    calls
        .set_headers(
            app(),
            endpoint(),
            EndpointHeadersIn::new(texts(&[("x-team", "billing"), ("authorization", "Bearer t")])),
        )
        .await?;
    calls.patch_headers(app(), endpoint(), EndpointHeadersPatchIn::new(texts(&[("x-region", "eu")]))).await?;
    seen["headers"] = json!(calls.get_headers(app(), endpoint()).await?);
    seen["secret"] = json!(calls.get_secret(app(), endpoint()).await?);
    seen["rotation"] = json!(calls.rotate_secret(app(), endpoint(), EndpointSecretRotateIn::new(), None).await?);
    seen["secretRotated"] = json!(calls.get_secret(app(), endpoint()).await?);
    Ok(())
}

async fn messages(svix: &Svix, seen: &mut Value) -> Done {
    let messages = svix.message();
    let event = |n: u8| MessageIn {
        event_id: Some(format!("order-{n}")),
        ..MessageIn::new("invoice.paid".into(), json!({ "n": n, "name": "Zoë ☃" }))
    };
    for name in ["message", "messageAgain"] {
        let once = MessageCreateOptions { idempotency_key: Some("once".into()), ..Default::default() };
        seen[name] = json!(messages.create(app(), event(1), Some(once)).await?);
    }
    seen["messageConflict"] = refusal(messages.create(app(), event(1), None).await);
    let second = messages.create(app(), event(2), None).await?.id;
    messages.create(app(), event(3), None).await?;
    seen["messageRead"] =
        json!(messages.get(app(), "order-2".into(), Some(MessageGetOptions { with_content: Some(true) })).await?);
    let page = |iterator| Some(MessageListOptions { limit: Some(2), iterator, ..Default::default() });
    let first = messages.list(app(), page(None)).await?;
    seen["messagePage1"] = json!(first);
    seen["messagePage2"] = json!(messages.list(app(), page(first.iterator)).await?);

    let attempts = svix.message_attempt();
    settle()?;
    seen["statsBefore"] = json!(svix.endpoint().get_stats(app(), endpoint(), None).await?);
    let filter = MessageAttemptListByEndpointOptions {
        status: Some(MessageStatus::Fail),
        with_content: Some(true),
        ..Default::default()
    };
    let failed = attempts.list_by_endpoint(app(), endpoint(), Some(filter)).await?;
    seen["failedAttempts"] = json!(failed);
    seen["attempt"] = json!(attempts.get(app(), failed.data[0].msg_id.clone(), failed.data[0].id.clone(), None).await?);
    attempts.resend(app(), second.clone(), endpoint(), None).await?;
    settle()?;
    let content = MessageAttemptListByMsgOptions { with_content: Some(true), ..Default::default() };
    seen["attempts"] = json!(attempts.list_by_msg(app(), second.clone(), Some(content)).await?);
    let task = svix.endpoint().recover(app(), endpoint(), RecoverIn::new(since().into()), None).await?;
    let last = settle()?;
    seen["recovery"] = json!(svix.background_task().get(task.id).await?);
    seen["statsAfter"] = json!(svix.endpoint().get_stats(app(), endpoint(), None).await?);
    seen["attemptStats"] = json!(svix.endpoint().get_attempt_stats(app(), endpoint(), None).await?);
    seen["attemptedMessages"] = json!(attempts.list_attempted_messages(app(), endpoint(), None).await?);
    seen["attemptedEndpoints"] = json!(attempts.list_attempted_destinations(app(), second, None).await?);

    let (old, rotated) = (var("SECRET"), svix.endpoint().get_secret(app(), endpoint()).await?.key);
    let (body, headers) = (last["body"].as_str().ok_or("The delivery has no body.")?, &last["headers"]);
    seen["verified"] = json!([
        verifies(&old, body, headers)?,
        verifies(&rotated, body, headers)?,
        verifies(&rotated, &format!("{body} "), headers)?
    ]);
    Ok(())
}

async fn other_tokens(svix: &Svix, seen: &mut Value) -> Done {
    let reader = connect(var("POLLER_TOKEN"));
    let mut iterator = None;
    for name in ["poll1", "poll2"] {
        let options = MessagePollerConsumerPollOptions { limit: Some(2), iterator };
        let page =
            reader.message().poller().consumer_poll(app(), "feed".into(), "billing".into(), Some(options)).await?;
        seen[name] = json!(page);
        iterator = Some(page.iterator);
    }
    seen["pollerRotation"] =
        json!(svix.destination().rotate_secret(app(), "feed".into(), EndpointSecretRotateIn::new(), None).await?);

    let access = svix.authentication().app_portal_access(app(), AppPortalAccessIn::new(), None).await?;
    seen["portal"] = json!(access);
    let customer = connect(access.token);
    seen["portalEndpoints"] = json!(customer.endpoint().list(app(), None).await?);
    seen["portalElsewhere"] = refusal(customer.endpoint().list("other".into(), None).await);
    customer.authentication().logout(None).await?;
    seen["portalEnded"] = refusal(customer.endpoint().list(app(), None).await);
    Ok(())
}

async fn environment(svix: &Svix, seen: &mut Value) -> Done {
    let event_types = Some(vec![EventTypeIn::new("user.created".into(), "Imported".into())]);
    svix.environment().import(EnvironmentIn { event_types, ..EnvironmentIn::new() }, None).await?;
    seen["environment"] = json!(svix.environment().export(None).await?);
    Ok(())
}

async fn statistics(svix: &Svix, seen: &mut Value) -> Done {
    let period = AppUsageStatsIn::new(since().into(), (since() + Duration::from_secs(7200)).into());
    let usage = svix.statistics().aggregate_app_stats(period, None).await?;
    let subscribed = svix.statistics().aggregate_event_types().await?;
    settle()?;
    seen["usage"] = json!(svix.background_task().get(usage.id).await?);
    seen["subscribed"] = json!(svix.background_task().get(subscribed.id).await?);
    Ok(())
}

async fn deletions(svix: &Svix, seen: &mut Value) -> Done {
    svix.endpoint().delete(app(), endpoint()).await?;
    seen["endpointGone"] = refusal(svix.endpoint().get(app(), endpoint()).await);
    svix.application().delete("other".into()).await?;
    seen["appGone"] = refusal(svix.application().get("other".into()).await);
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Done {
    let (svix, mut seen) = (connect(var("TOKEN")), json!({}));
    let part = env::args().nth(1).unwrap_or_default();
    if part == "odd-values" {
        odd_values(&svix, &mut seen).await?;
    } else if part == "environment" {
        environment(&svix, &mut seen).await?;
    } else {
        applications(&svix, &mut seen).await?;
        event_types(&svix, &mut seen).await?;
        endpoints(&svix, &mut seen).await?;
        messages(&svix, &mut seen).await?;
        other_tokens(&svix, &mut seen).await?;
        statistics(&svix, &mut seen).await?;
        deletions(&svix, &mut seen).await?;
    }
    println!("{seen}");
    Ok(())
}
