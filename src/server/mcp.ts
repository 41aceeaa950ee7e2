import { Hono } from "hono";
import { version } from "../setup/version.ts";
import type { Throughline } from "../throughline.ts";

/**
 * MCP over Streamable HTTP. It keeps no session: each request gets a server with the tools of its own token, so a
 * revocation holds at once and a restart disturbs no client. The SDK loads on first use.
 */
export function mcpRoutes(app: Throughline): Hono {
  return new Hono()
    .post("/", async (c) => {
      const [{ mcpServerOf }, { WebStandardStreamableHTTPServerTransport }] = await Promise.all([
        import("../runtimes/mcp-server.ts"),
        import("@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js"),
      ]);
      const server = mcpServerOf(await app.tools(c.get("access")), version);
      const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
      await server.connect(transport);
      // Closing ends a tool's wait when its client has gone. The turn itself goes on.
      c.req.raw.signal.addEventListener("abort", () => void server.close());
      const parsedBody = await c.req.json().catch(() => null);
      return transport.handleRequest(c.req.raw, { parsedBody }).finally(() => server.close());
    })
    .all("/", (c) => c.body(null, 405, { allow: "POST" }));
}
