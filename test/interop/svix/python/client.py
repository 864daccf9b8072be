import json
import os
from datetime import datetime, timezone

from svix.api import EventTypeUpsertIn, MessageIn, MessageListOptions, Svix, SvixOptions
from svix.models import DestinationIn, RabbitMqConfigIn, SqsConfigIn

svix = Svix(os.environ["TOKEN"], SvixOptions(server_url=os.environ["SERVER_URL"]))
app = os.environ["APP"]

svix.health.get()
svix.message.create(app, MessageIn(event_type="invoice.paid", payload={}, event_id="order:1+a", channels=["org:1+eu"]))
svix.event_type.upsert("invoice.paid", EventTypeUpsertIn(description="python"))
since = datetime(2020, 1, 31, 9, tzinfo=timezone.utc)
page = svix.message.list(app, MessageListOptions(event_types=["raw", "list"], after=since, with_content=True))
rate = svix.endpoint.list(app).data[0].throttle_rate
for kind, config in {
    "sqs": SqsConfigIn(queue_url="http://127.0.0.1:1/123456789012/q", access_key_id="a", secret_access_key="b"),
    "rabbitMq": RabbitMqConfigIn(uri="amqp://a:b@127.0.0.1:1", routing_key="q", mandatory=True),
}.items():
    svix.destination.create(app, DestinationIn(type=kind, config=config, status="disabled"))
rabbit, queue = svix.destination.list(app).data
assert (rabbit.config.routing_key, queue.config.access_key_id) == ("q", "a")
print(json.dumps({"payloads": [message.payload for message in page.data], "throttleRate": rate}))
