import { fileURLToPath } from "node:url";

/** The settings of an MCP server whose `forecast` is this word, and on a second line its process id and folder. */
export function weatherServer(forecast) {
  const script = fileURLToPath(new URL("./weather-server.fixture.mjs", import.meta.url));
  return { command: "node", args: [script], env: { FORECAST: forecast } };
}
