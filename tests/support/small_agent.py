"""A script: the least that an agent does, for quick tests. It reaches MCP over standard streams.

With the argument `acp` it speaks the Agent Client Protocol, and otherwise reads its prompt on standard input.
"""

import json
import os
import subprocess
import sys
import urllib.request

SHELL = {"name": "shell", "description": "Run a command.", "inputSchema": {"type": "object"}}


def send(stream, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=stream, flush=True)


class Agent:
    def __init__(self, server):
        self.server = subprocess.Popen(server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.messages = []
        client = {"name": "small", "version": "1"}
        self.mcp("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(self.server.stdin, method="notifications/initialized")
        ours = [tool | {"name": f"forgehand_{tool['name']}"} for tool in self.mcp("tools/list")["tools"]]
        self.tools = [{"name": t["name"], "parameters": t["inputSchema"]} for t in [*ours, SHELL]]

    def mcp(self, method, **params):
        send(self.server.stdin, id=1, method=method, params=params)
        return json.loads(self.server.stdout.readline())["result"]

    def ask(self):
        body = {"messages": self.messages, "tools": [{"type": "function", "function": f} for f in self.tools]}
        headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
        with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)) as reply:
            self.messages.append(json.load(reply)["choices"][0]["message"])
        return self.messages[-1].get("tool_calls")

    def use(self, name, arguments):
        if name == "shell":
            return subprocess.getoutput(arguments["command"])
        if not name.startswith("forgehand_"):
            return f"No tool {name}."
        result = self.mcp("tools/call", name=name.removeprefix("forgehand_"), arguments=arguments)
        return result["content"][0]["text"]

    def work(self, prompt):
        self.messages.append({"role": "user", "content": prompt})
        while calls := self.ask():
            for call in calls:
                text = self.use(call["function"]["name"], json.loads(call["function"]["arguments"]))
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})


def speak_acp():
    for request in map(json.loads, sys.stdin):
        params, result = request["params"], {"protocolVersion": 1}
        if request["method"] == "session/new":
            [server] = params["mcpServers"]
            agent, result = Agent([server["command"], *server["args"]]), {"sessionId": "one"}
        elif request["method"] == "session/prompt":
            options = [
                {"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_once")
            ]
            asking = {"sessionId": "one", "toolCall": {"toolCallId": "one"}, "options": options}
            send(sys.stdout, id=0, method="session/request_permission", params=asking)
            if json.loads(sys.stdin.readline())["result"]["outcome"]["optionId"] == "allow_once":
                agent.work(params["prompt"][0]["text"])
            result = {"stopReason": "end_turn"}
        send(sys.stdout, id=request["id"], result=result)


if __name__ == "__main__":
    if sys.argv[1:] == ["acp"]:
        speak_acp()
    else:
        Agent([sys.executable, os.environ["FORGEHAND_MCP_STDIO"]]).work(sys.stdin.read())
