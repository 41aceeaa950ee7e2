import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { onTestFinished } from "vitest";

/** Listens on loopback until the test ends, and gives the port. */
export async function listening(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

function joinTo(port, socket) {
  const onward = connect(port, "127.0.0.1").on("error", () => socket.destroy());
  socket.on("error", () => onward.destroy());
  socket.pipe(onward).pipe(socket);
}

/**
 * A company's network: a proxy that wants a password, and an authority of its own. `ports` says which loopback port
 * serves each name, as `vendor` for vendor.corp.invalid. Only the proxy knows those names, and it refuses all others.
 */
export async function startNetwork(ports = {}) {
  const folder = mkdtempSync(join(tmpdir(), "throughline-authority-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const make = (name, more) => {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
    const args = `req -x509 -days 1 -subj /CN=${name} ${key} -out ${name}.pem ${more}`;
    execFileSync("openssl", args.trim().split(" "), { cwd: folder, stdio: "pipe" });
    return { key: readFileSync(join(folder, `${name}.key`)), cert: readFileSync(join(folder, `${name}.pem`)) };
  };
  make("authority", "");
  const names = "-addext subjectAltName=DNS:*.corp.invalid,IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  const identity = make("server", `-CA authority.pem -CAkey authority.key ${names}`);
  const portOf = (host) => ports[host.replace(/\.corp\.invalid(:443)?$/, "")];
  const tlsPort = await listening(
    createTlsServer(identity, (socket) => joinTo(portOf(socket.servername || "direct"), socket)),
  );

  const asked = [];
  const refusalOf = ({ url, headers }, host) => {
    asked.push(url);
    if (headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss")}`) return 407;
    return portOf(host) ? null : 403;
  };
  const proxy = createServer((incoming, response) => {
    const { hostname, pathname, search } = new URL(incoming.url);
    const refusal = refusalOf(incoming, hostname);
    if (refusal) return void response.writeHead(refusal).end();
    const { method, headers } = incoming;
    const onward = request({ host: "127.0.0.1", port: portOf(hostname), path: pathname + search, method, headers });
    onward.on("response", (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
    incoming.pipe(onward.on("error", () => response.destroy()));
  }).on("connect", (incoming, socket) => {
    const refusal = refusalOf(incoming, incoming.url);
    const challenge = 'Proxy-Authenticate: Basic realm="corp"\r\nConnection: close';
    if (refusal) return void socket.on("error", () => {}).end(`HTTP/1.1 ${refusal} No\r\n${challenge}\r\n\r\n`);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    joinTo(tlsPort, socket);
  });
  const proxyUrl = `http://me:p%40ss@127.0.0.1:${await listening(proxy)}`;
  return {
    ports,
    /** What the proxy was asked for. */
    asked,
    /** This leads to `ports.direct`, with the same certificate and no proxy. */
    directUrl: `https://127.0.0.1:${tlsPort}`,
    env: { HTTPS_PROXY: proxyUrl, HTTP_PROXY: proxyUrl, NODE_EXTRA_CA_CERTS: join(folder, "authority.pem") },
  };
}
