# When a FIFO group's messages become visible again, moto gives out the last one first, where SQS begins with the first.
# Python loads this file at start-up, and it corrects that by releasing all expired messages before a receive begins.
from moto.sqs.models import SQSBackend

receive_message = SQSBackend.receive_message


def receive_in_order(self, queue_name, *args, **kwargs):
    pending = self.get_queue(queue_name).pending_messages
    pending.difference_update([message for message in pending if message.visible])
    # No other message may expire while the queue is being walked.
    held = [(message, message.visible_at) for message in pending]
    for message, _ in held:
        message.visible_at = float("inf")
    try:
        return receive_message(self, queue_name, *args, **kwargs)
    finally:
        for message, visible_at in held:
            message.visible_at = visible_at


SQSBackend.receive_message = receive_in_order
