"""One model: where it is, what it holds and what it costs."""

from dataclasses import dataclass, field

from genai_prices.types import ModelPrice, Usage

from forgehand.models.providers import Endpoint


@dataclass(frozen=True, slots=True)
class ModelSpec:
    name: str
    """`provider/name`."""
    endpoint: Endpoint
    context_window: int
    max_output_tokens: int
    retry_output_tokens: int
    """The room given to a reply that was cut off once."""
    thinking: str | None
    tool_calls: bool
    price: ModelPrice | None = field(compare=False)
    window_is_assumed: bool
    output_parameter: str
    """What a Chat Completions server calls the output limit."""

    @property
    def provider(self) -> str:
        return self.name.partition("/")[0]

    @property
    def model_id(self) -> str:
        return self.name.partition("/")[2]

    def cost(
        self, input_tokens: int, output_tokens: int, *, cache_read: int = 0, cache_write: int = 0
    ) -> float | None:
        """US dollars, or None for an unpriced model. `input_tokens` includes the cached ones."""
        if self.price is None:
            return None
        usage = Usage(
            input_tokens=max(input_tokens, cache_read + cache_write),
            output_tokens=output_tokens,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
        )
        return float(self.price.calc_price(usage)["total_price"])
