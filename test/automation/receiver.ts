import { createDecipheriv, createECDH, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A server on loopback that notes what it is sent. It answers with the next of `statuses`, and then with `usual`. */
export async function startReceiver() {
  const receiver = {
    url: "",
    got: [],
    statuses: [],
    usual: 200,
    json: () => receiver.got.map(({ body }) => JSON.parse(body)),
  };
  const server = createServer(async (request, response) => {
    receiver.got.push({ path: request.url, headers: request.headers, body: await buffer(request) });
    response.writeHead(receiver.statuses.shift() ?? receiver.usual, { location: "/elsewhere" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  receiver.url = `http://127.0.0.1:${server.address().port}`;
  return receiver;
}

/** A receiver that an installation sends signed JSON to. */
export async function listenTo(t, settings = {}) {
  const receiver = await startReceiver();
  receiver.channel = await t.post("/api/channels", { url: `${receiver.url}/in`, ...settings });
  return receiver;
}

/** The headers of Standard Webhooks. */
export function signed(secret, body, { id = "delivery-1", time = Math.floor(Date.now() / 1000) } = {}) {
  const key = Buffer.from(secret.replace("whsec_", ""), "base64");
  const signature = createHmac("sha256", key).update(`${id}.${time}.`).update(body).digest("base64");
  return { "webhook-id": id, "webhook-timestamp": String(time), "webhook-signature": `v1,${signature}` };
}

/** A browser's end of Web Push: its keys, and the decryption of RFC 8291. */
export function pushSubscriber() {
  const ecdh = createECDH("prime256v1");
  const [publicKey, auth] = [ecdh.generateKeys(), randomBytes(16)];
  const derive = (key, salt, info, length) => Buffer.from(hkdfSync("sha256", key, salt, info, length));
  return {
    keys: { p256dh: publicKey.toString("base64url"), auth: auth.toString("base64url") },
    read(body) {
      const [salt, sender, sealed] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
      const info = Buffer.concat([Buffer.from("WebPush: info\0"), publicKey, sender]);
      const secret = derive(ecdh.computeSecret(sender), auth, info, 32);
      const key = derive(secret, salt, "Content-Encoding: aes128gcm\0", 16);
      const decipher = createDecipheriv("aes-128-gcm", key, derive(secret, salt, "Content-Encoding: nonce\0", 12));
      decipher.setAuthTag(sealed.subarray(-16));
      const padded = Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]);
      return JSON.parse(padded.subarray(0, padded.lastIndexOf(2)));
    },
  };
}
