"""A shop's support agent: a model, a prompt and the shop's tools. It needs only Python's standard library."""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

MAX_TURNS = 8
SHOP = os.environ["SHOP_URL"]


def call(url, body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})})
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def ask_model(messages, tools):
    request = {"model": "gpt-4.1-mini", "messages": messages, "tools": tools}
    key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    return call(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", request, key)["choices"][0]["message"]


def use_tool(name, arguments):
    for attempts_left in (2, 1, 0):
        try:
            return call(f"{SHOP}/tools/{name}", arguments)
        except urllib.error.HTTPError as error:
            # The planted fault: a refund that timed out may have gone through, and this sends it again.
            if error.code < 500 or not attempts_left:
                return {"error": error.read().decode()}
    return None


def main(request):
    tools = [{"type": "function", "function": tool} for tool in call(f"{SHOP}/tools")]
    policy = Path(__file__).with_name("policy.md").read_text(encoding="utf-8")
    messages = [{"role": "system", "content": policy}, {"role": "user", "content": request}]
    for _ in range(MAX_TURNS):
        messages.append(reply := ask_model(messages, tools))
        if not reply.get("tool_calls"):
            print(reply["content"])
            return
        for wanted in reply["tool_calls"]:
            result = use_tool(wanted["function"]["name"], json.loads(wanted["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": wanted["id"], "content": json.dumps(result)})
    print("I could not finish this. A colleague will take over.")


if __name__ == "__main__":
    main(sys.argv[1])
