import json
import os
import socket
import sys
from datetime import datetime, timedelta, timezone

from svix import api, models
from svix.exceptions import HttpError, HTTPValidationError, WebhookVerificationError
from svix.webhooks import Webhook

APP = os.environ["APP"]
SINCE = datetime.now(timezone.utc) - timedelta(hours=1)
seen = {}


def connect(token):
    return api.Svix(token, api.SvixOptions(server_url=os.environ["SERVER_URL"]))


def settle():
    """Waits until the server has nothing left to send, and gives the last delivery."""
    with socket.create_connection(("127.0.0.1", int(os.environ["SETTLE_PORT"]))) as connection:
        return json.load(connection.makefile("rb"))


def refusal(call, *args):
    try:
        call(*args)
    except (HttpError, HTTPValidationError) as error:
        return {"status": error.status_code, "body": error.to_dict()}


def verifies(secret, body, headers):
    try:
        Webhook(secret).verify(body.encode(), headers)
        return True
    except WebhookVerificationError:
        return False


def odd_values(svix):
    svix.health.get()
    svix.message.create(APP, models.MessageIn(event_type="invoice.paid", payload={}, event_id="order:1+a", channels=["org:1+eu"]))
    svix.event_type.upsert("invoice.paid", models.EventTypeUpsertIn(description="python"))
    page = svix.message.list(APP, api.MessageListOptions(event_types=["raw", "list"], after=SINCE, with_content=True))
    seen["payloads"] = [message.payload for message in page.data]
    seen["throttleRate"] = svix.endpoint.list(APP).data[0].throttle_rate
    for kind, config in {
        "sqs": models.SqsConfigIn(queue_url="http://127.0.0.1:1/123456789012/q", access_key_id="a", secret_access_key="b"),
        "rabbitMq": models.RabbitMqConfigIn(uri="amqp://a:b@127.0.0.1:1", routing_key="q", mandatory=True),
    }.items():
        svix.destination.create(APP, models.DestinationIn(type=kind, config=config, status="disabled"))
    rabbit, queue = svix.destination.list(APP).data
    assert (rabbit.config.routing_key, queue.config.access_key_id) == ("q", "a")


def applications(svix):
    other = models.ApplicationIn(name="Zoë", uid="other", metadata={"plan": "pro"})
    seen["app"] = svix.application.create(other)
    seen["appConflict"] = refusal(svix.application.create, other)
    seen["appAgain"] = svix.application.get_or_create(other)
    seen["appPatched"] = svix.application.patch("other", models.ApplicationPatch(name="Renamed"))
    first = seen["appPage1"] = svix.application.list(api.ApplicationListOptions(limit=1))
    seen["appPage2"] = svix.application.list(api.ApplicationListOptions(limit=1, iterator=first.iterator))


def event_types(svix):
    schemas = {"1": {"type": "object"}}
    seen["type"] = svix.event_type.create(models.EventTypeIn(name="invoice.paid", description="Paid", schemas=schemas))
    svix.event_type.patch("invoice.paid", models.EventTypePatch(description="Settled"))
    svix.event_type.create(models.EventTypeIn(name="old", description="Old"))
    svix.event_type.delete("old")
    seen["typeArchived"] = svix.event_type.get("old")
    seen["types"] = svix.event_type.list()


def endpoints(svix):
    url, secret = os.environ["RECEIVER_URL"], os.environ["SECRET"]
    seen["endpoint"] = svix.endpoint.create(APP, models.EndpointIn(url=url, uid="main", secret=secret, event_types=["invoice.paid"]))
    seen["endpointInvalid"] = refusal(svix.endpoint.create, APP, models.EndpointIn(url="ftp://127.0.0.1/"))
    svix.endpoint.patch(APP, "main", models.EndpointPatch(description="Billing"))
    seen["endpointPatched"] = svix.endpoint.get(APP, "main")
    svix.endpoint.set_headers(APP, "main", models.EndpointHeadersIn(headers={"x-team": "billing", "authorization": "Bearer t"}))
    svix.endpoint.patch_headers(APP, "main", models.EndpointHeadersPatchIn(headers={"x-region": "eu"}))
    seen["headers"] = svix.endpoint.get_headers(APP, "main")
    seen["secret"] = svix.endpoint.get_secret(APP, "main")
    seen["rotation"] = svix.endpoint.rotate_secret(APP, "main", models.EndpointSecretRotateIn())
    seen["secretRotated"] = svix.endpoint.get_secret(APP, "main")


def messages(svix):
    def event(n):
        return models.MessageIn(event_type="invoice.paid", event_id=f"order-{n}", payload={"n": n, "name": "Zoë ☃"})

    for name in ["message", "messageAgain"]:
        seen[name] = svix.message.create(APP, event(1), api.MessageCreateOptions(idempotency_key="once"))
    seen["messageConflict"] = refusal(svix.message.create, APP, event(1))
    second = svix.message.create(APP, event(2)).id
    svix.message.create(APP, event(3))
    seen["messageRead"] = svix.message.get(APP, "order-2", api.MessageGetOptions(with_content=True))
    first = seen["messagePage1"] = svix.message.list(APP, api.MessageListOptions(limit=2))
    seen["messagePage2"] = svix.message.list(APP, api.MessageListOptions(limit=2, iterator=first.iterator))

    attempts = svix.message_attempt
    settle()
    seen["statsBefore"] = svix.endpoint.get_stats(APP, "main")
    filters = api.MessageAttemptListByEndpointOptions(status=models.MessageStatus.FAIL, with_content=True)
    failed = seen["failedAttempts"] = attempts.list_by_endpoint(APP, "main", filters)
    seen["attempt"] = attempts.get(APP, failed.data[0].msg_id, failed.data[0].id)
    attempts.resend(APP, second, "main")
    settle()
    seen["attempts"] = attempts.list_by_msg(APP, second, api.MessageAttemptListByMsgOptions(with_content=True))
    task = svix.endpoint.recover(APP, "main", models.RecoverIn(since=SINCE))
    last = settle()
    seen["recovery"] = svix.background_task.get(task.id)
    seen["statsAfter"] = svix.endpoint.get_stats(APP, "main")
    seen["attemptStats"] = svix.endpoint.get_attempt_stats(APP, "main")
    seen["attemptedMessages"] = attempts.list_attempted_messages(APP, "main")
    seen["attemptedEndpoints"] = attempts.list_attempted_destinations(APP, second)

    old, new, body, headers = seen["secret"].key, seen["secretRotated"].key, last["body"], last["headers"]
    seen["verified"] = [verifies(old, body, headers), verifies(new, body, headers), verifies(new, body + " ", headers)]


def other_tokens(svix):
    poller = connect(os.environ["POLLER_TOKEN"]).message.poller
    first = seen["poll1"] = poller.consumer_poll(APP, "feed", "billing", api.MessagePollerConsumerPollOptions(limit=2))
    seen["poll2"] = poller.consumer_poll(APP, "feed", "billing", api.MessagePollerConsumerPollOptions(iterator=first.iterator))
    seen["pollerRotation"] = svix.destination.rotate_secret(APP, "feed", models.EndpointSecretRotateIn())

    access = seen["portal"] = svix.authentication.app_portal_access(APP, models.AppPortalAccessIn())
    customer = connect(access.token)
    seen["portalEndpoints"] = customer.endpoint.list(APP)
    seen["portalElsewhere"] = refusal(customer.endpoint.list, "other")
    customer.authentication.logout()
    seen["portalEnded"] = refusal(customer.endpoint.list, APP)


def environment(svix):
    svix.environment.import_(models.EnvironmentIn(event_types=[models.EventTypeIn(name="user.created", description="Imported")]))
    seen["environment"] = svix.environment.export()


def statistics(svix):
    usage = svix.statistics.aggregate_app_stats(models.AppUsageStatsIn(since=SINCE, until=SINCE + timedelta(hours=2)))
    subscribed = svix.statistics.aggregate_event_types()
    settle()
    seen["usage"] = svix.background_task.get(usage.id)
    seen["subscribed"] = svix.background_task.get(subscribed.id)


def deletions(svix):
    svix.endpoint.delete(APP, "main")
    seen["endpointGone"] = refusal(svix.endpoint.get, APP, "main")
    svix.application.delete("other")
    seen["appGone"] = refusal(svix.application.get, "other")


PARTS = {"odd-values": [odd_values], "environment": [environment], "main-calls": [applications, event_types, endpoints, messages, other_tokens, statistics, deletions]}
for part in PARTS[sys.argv[1]]:
    part(connect(os.environ["TOKEN"]))
print(json.dumps(seen, default=lambda model: model.model_dump(mode="json", by_alias=True)))
