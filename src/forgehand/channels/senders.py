from collections.abc import Awaitable, Callable, Mapping

from forgehand.channels import webhook
from forgehand.channels.errand import Errand
from forgehand.config.outputs import Kind
from forgehand.result import Delivery

SENDERS: Mapping[Kind, Callable[[Errand], Awaitable[Delivery]]] = {"webhook": webhook.send}
