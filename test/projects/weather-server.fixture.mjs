import { createInterface } from "node:readline";

// The least that the binary takes for an MCP server.
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "weather", version: "1" },
    },
    "tools/list": { tools: ["forecast", "storm.warning"].map((name) => ({ name, inputSchema: { type: "object" } })) },
    "tools/call": {
      content: [{ type: "text", text: `${process.env.FORECAST}\n${process.pid} in ${process.cwd()}` }],
      isError: params?.name !== "forecast",
    },
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
}
