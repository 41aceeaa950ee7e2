import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { onTestFinished } from "vitest";

/**
 * Stands before the scripted API as a gateway or a cloud does, and notes the requests that stream. Bedrock and Vertex
 * name the model in the path, and Bedrock wraps each event in a frame of AWS's event stream.
 */
export async function startGateway(t, tls = undefined) {
  const seen = [];
  async function forward(request, response) {
    if (request.method !== "POST") return response.writeHead(404).end("{}");
    const path = decodeURIComponent(request.url);
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    const model = /claude-[a-z]+(-\d\b)+/.exec(body.model ?? path)?.[0];
    const stream = body.stream || path.endsWith("-stream");
    if (!stream) return response.writeHead(404).end("{}");
    seen.push({ path, headers: request.headers, client: request.socket.getPeerCertificate?.().subject.CN });
    const answer = await fetch(`${t.api.url}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": "dummy-key-gateway" },
      body: JSON.stringify({ ...body, model, stream }),
    });
    const text = await answer.text();
    const isBedrock = answer.ok && path.endsWith("-stream");
    const type = isBedrock ? "application/vnd.amazon.eventstream" : answer.headers.get("content-type");
    response.writeHead(answer.status, { "content-type": type });
    response.end(isBedrock ? Buffer.concat([...text.matchAll(/^data: (.*)/gm)].map(([, json]) => frame(json))) : text);
  }
  const server = tls ? https.createServer({ ...tls, ca: tls.cert, requestCert: true }) : http.createServer();
  await once(server.on("request", forward).listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`, seen };
}

function frame(json) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const sealed = (...parts) => Buffer.concat([...parts, number(crc32(Buffer.concat(parts)))]);
  const fields = { ":event-type": "chunk", ":content-type": "application/json", ":message-type": "event" };
  const headers = Buffer.from(
    Object.entries(fields).flatMap(([name, value]) => [
      ...[name.length, ...Buffer.from(name)],
      ...[7, 0, value.length, ...Buffer.from(value)],
    ]),
  );
  const payload = Buffer.from(JSON.stringify({ bytes: Buffer.from(json).toString("base64") }));
  return sealed(sealed(number(16 + headers.length + payload.length), number(headers.length)), headers, payload);
}

/** Makes one certificate that serves as the authority, the server's and the client's. */
export function makeCertificate(folder) {
  const files = { cert: join(folder, "cert.pem"), key: join(folder, "key.pem") };
  const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=desk -days 2";
  const args = [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", files.key];
  execFileSync("openssl", [...args, "-out", files.cert], { stdio: "ignore" });
  return { files, tls: { cert: readFileSync(files.cert), key: readFileSync(files.key) } };
}
