"""Lets a sandboxed program call the run's model with a short-lived token in place of the provider's key."""

from forgehand.gateway.call import Call, Upstream
from forgehand.gateway.recording import Recorder, Replayer
from forgehand.gateway.relay import Relay
from forgehand.gateway.server import Gateway, open_gateway

__all__ = ["Call", "Gateway", "Recorder", "Relay", "Replayer", "Upstream", "open_gateway"]
